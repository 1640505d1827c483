"""Constrained optima, with their Lagrange multipliers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import lsq_linear, minimize

from occamkit import errors
from occamkit._arrays import as_number, as_vector
from occamkit._caller import warn
from occamkit._checks import check_choice, check_count
from occamkit._types import Array, Mask
from occamkit.errors import InputError, InputTypeError, NumericalError

Function: TypeAlias = Callable[[Array], float]

# Lengths, as shares of each variable's size: of a difference, of "on the boundary", and of a nudge.
_STEP, _TOUCHING, _NUDGE = 1e-5, 1e-7, 1e-2


@dataclass(frozen=True, eq=False)
class ConstrainedOptimum:
    """A point at which the Lagrangian is stationary, and the objective's value there.

        to maximise:  L = f + sum of lambda g + sum of mu h
        to minimise:  L = f + sum of lambda g - sum of mu h

    equality_multipliers : lambda, one for each g(x) = 0.
    inequality_multipliers : mu >= 0, one for each h(x) >= 0, and exactly 0 where h(x) > 0. It is
        what the optimum gains for each unit by which that constraint is relaxed.
    """

    point: Array
    value: float
    equality_multipliers: Array
    inequality_multipliers: Array


def constrained_optimum(
    objective: Function,
    start: ArrayLike,
    *,
    equalities: Sequence[Function] = (),
    inequalities: Sequence[Function] = (),
    maximize: bool = False,
    max_iter: int = 500,
) -> ConstrainedOptimum:
    """Return a point near `start` (d,) that meets the Karush-Kuhn-Tucker conditions.

    Each function is smooth, and takes a point (d,) to a number. Sequential quadratic programming
    finds the point, the multipliers are solved from the gradients there, and the conditions are
    checked. The optimum is local, unless the problem is convex. `start` need not be feasible, but
    should have each variable's order of magnitude; 0 stands for 1. The answer is good to about
    1e-7 of that magnitude, so subtract a large offset from a variable, as from a timestamp.
    """
    check_count(max_iter=max_iter)
    check_choice("maximize", maximize, (True, False))
    functions = {"objective": objective}
    for name, group in (("equalities", equalities), ("inequalities", inequalities)):
        if not isinstance(group, Sequence):
            raise InputTypeError(f"{name} must be a list of functions.")
        functions |= {f"{name}[{i}]": function for i, function in enumerate(group)}
    if unfit := [name for name, function in functions.items() if not callable(function)]:
        raise InputTypeError(f"{unfit[0]} must be a function of one point.")
    names, first = list(functions), as_vector(start, "start")
    size = np.where(first != 0, np.abs(first), 1.0)
    is_equality = np.arange(len(names) - 1) < len(equalities)
    sense = np.array([-1.0 if maximize else 1.0, *np.ones(len(is_equality))])

    def values(z: Array) -> Array:
        return sense * [as_number(function(size * z), name) for name, function in functions.items()]

    z = first / size
    # The search may try points at which a function is undefined.
    with np.errstate(all="ignore"):
        if (bad := np.flatnonzero(~np.isfinite(values(z) + _jacobian(values, z).sum(axis=1)))).size:
            raise InputError(f"{names[bad[0]]} is not finite at or beside start. Start elsewhere.")
        # The second search measures each function by its slope near the answer.
        for _ in range(2):
            z = _search(values, z, is_equality, max_iter)
        z = _past_saddle(values, z, is_equality, max_iter)
        units = _slopes(values, z)
        levels, gradients = values(z) / units, _jacobian(values, z) / units[:, None]
    if not (np.isfinite(levels).all() and np.isfinite(gradients).all()):
        raise NumericalError("The search diverged. Bound the objective by further constraints.")
    violation = _violation(levels, z, is_equality)
    if violation.max(initial=0.0) > _TOUCHING:
        raise NumericalError(
            f"No point was found that meets {names[1 + violation.argmax()]}. Check that the "
            "constraints can hold together and that no equality repeats others, try another "
            "start, or raise max_iter."
        )

    multipliers = np.zeros(len(violation))
    if (active := violation >= -_TOUCHING).any():
        bounds = np.where(is_equality[active], -np.inf, 0.0), np.inf
        multipliers[active] = lsq_linear(gradients[1:][active].T, gradients[0], bounds, "bvls").x
    # A large constant in the objective rounds its differences away, and any point looks flat.
    rounding = np.finfo(float).eps * abs(levels[0]) / _STEP
    if np.linalg.norm(gradients[0] - multipliers @ gradients[1:]) + rounding > 1e-3:
        warn(
            "The Lagrangian is not stationary where the search ended. Check that the objective "
            "is smooth, bounded and has no large constant, try another start, or raise max_iter.",
            errors.ConvergenceWarning,
        )
    multipliers *= units[0] / units[1:]
    value = float(sense[0] * values(z)[0])
    lambdas = -sense[0] * multipliers[is_equality]
    return ConstrainedOptimum(size * z, value, lambdas, multipliers[~is_equality])


def _search(values: Callable[[Array], Array], z: Array, is_equality: Mask, max_iter: int) -> Array:
    """Minimise the first of `values`, subject to the others."""
    units = _slopes(values, z)

    def part(row: int) -> dict[str, Callable[[Array], Array]]:
        return {
            "fun": lambda z: values(z)[row] / units[row],
            "jac": lambda z: _jacobian(values, z)[row] / units[row],
        }

    constraints = [
        {"type": "eq" if equal else "ineq", **part(row)} for row, equal in enumerate(is_equality, 1)
    ]
    options = {"maxiter": max_iter, "ftol": 1e-14}
    return minimize(x0=z, method="SLSQP", constraints=constraints, options=options, **part(0)).x


def _past_saddle(
    values: Callable[[Array], Array], z: Array, is_equality: Mask, max_iter: int
) -> Array:
    """Return z, or a better point that a search from beside it finds.

    A saddle and the worst point are stationary too, and a symmetric start leads straight to them.
    """
    units = _slopes(values, z)
    # No two entries are equal or opposite, so the nudge breaks any symmetry among the variables.
    nudge = _NUDGE * np.maximum(np.abs(z), 1.0) * np.cos(np.arange(len(z)))
    # A long search overflows where there is no optimum, but a short one still shows a gain.
    for n_steps, other in product((max_iter, 3), (z + nudge, z - nudge)):
        for _ in range(2):
            other = _search(values, other, is_equality, n_steps)
        gain = (values(z)[0] - values(other)[0]) / units[0]
        violation = _violation(values(other) / _slopes(values, other), other, is_equality)
        if gain > _TOUCHING and (violation <= _TOUCHING).all():
            return other
    return z


def _violation(levels: Array, z: Array, is_equality: Mask) -> Array:
    """Return how far z is outside each constraint, from the functions' values over their slopes."""
    slack = levels[1:] / max(1.0, np.abs(z).max())
    return np.where(is_equality, np.abs(slack), -slack)


def _jacobian(values: Callable[[Array], Array], z: Array) -> Array:
    moves = np.diag(_STEP * np.maximum(np.abs(z), 1.0))
    return np.transpose([values(z + move) - values(z - move) for move in moves]) / (
        2 * moves.sum(0)
    )


def _slopes(values: Callable[[Array], Array], z: Array) -> Array:
    """Return the size of each function's gradient, at z or beside it, since at z it may vanish."""
    beside = z + 1e-2 * np.maximum(np.abs(z), 1.0)
    sizes = np.fmax(*(np.linalg.norm(_jacobian(values, at), axis=1) for at in (z, beside)))
    return np.where(sizes > 0, sizes, 1.0)
