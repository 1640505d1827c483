"""The four kinds of return, as solving and evaluating both need them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from occamkit import errors
from occamkit._arrays import as_float_array
from occamkit._caller import warn
from occamkit._checks import check_count, check_positive
from occamkit._memory import check_memory
from occamkit._types import Array, Indices
from occamkit.errors import InputError, InputTypeError, NumericalError
from occamkit.rl.planning._average import maximize_average
from occamkit.rl.planning._episodic import maximize_episodic
from occamkit.rl.planning._methods import Estimate
from occamkit.rl.planning._model import FiniteMDP
from occamkit.rl.planning._problem import Problem, largest
from occamkit.rl.planning._total import maximize_total


def check_criterion(
    mdp: FiniteMDP, tol: float, horizon: int | None, average: bool, final_values: ArrayLike | None
) -> None:
    """Require arguments that name one kind of return."""
    if not isinstance(mdp, FiniteMDP):
        hint = "Pass its .mdp." if hasattr(mdp, "mdp") else "Build one from your arrays."
        raise InputTypeError(f"mdp must be a FiniteMDP, not a {type(mdp).__name__}. {hint}")
    check_positive(tol=tol)
    if horizon is not None:
        check_count(horizon=horizon)
        if average:
            raise InputError("The average reward has no horizon. Give only one of the two.")
        check_memory(2 * horizon * mdp.n_states, "A plan for every step", "Shorten the horizon.")
    elif final_values is not None:
        raise InputError("final_values are paid after the last step, so they need a horizon.")


def as_values(mdp: FiniteMDP, values: ArrayLike | None, name: str) -> Array:
    """Return a finite number for each state, by default 0."""
    given = np.zeros(mdp.n_states) if values is None else as_float_array(values).copy()
    if given.shape != (mdp.n_states,) or not np.isfinite(given).all():
        raise InputError(f"{name} must hold a finite number for each of {mdp.n_states} states.")
    return given


def maximize(
    problem: Problem,
    start: Array,
    method: str,
    tol: float,
    max_iter: int,
    *,
    average: bool,
    place: Callable[[int], str],
) -> Estimate:
    """Solve a problem that has no horizon."""
    if average:
        return maximize_average(problem, start, method, tol, max_iter)
    if problem.discount == 1:
        return maximize_episodic(problem, start, method, tol, max_iter, place)
    return maximize_total(problem, start, method, tol, max_iter)


def induct_backwards(
    problem_at: Callable[[int], Problem], horizon: int, final_values: Array
) -> tuple[Estimate, Array, Indices]:
    """Return the first step's solution, and the values and choices of every step."""
    values = np.empty((horizon + 1, len(final_values)))
    choices = np.empty((horizon, len(final_values)), dtype=np.intp)
    values[horizon], error, bound = final_values, 0.0, 0.0
    for step in reversed(range(horizon)):
        problem = problem_at(step)
        values[step], choices[step] = problem.back_up(values[step + 1])
        size = largest(values[step]) + 2 * largest(values[step + 1])
        error = problem.discount * error + problem.rounding * size + problem.reward_error
        bound = max(bound, error)
        if not np.isfinite(error):
            raise NumericalError("The values overflow double precision. Rescale the rewards.")
    first = Estimate(values[0], bound, choices[0], horizon, method="backward_induction")
    return first, values, choices


def results(
    mdp: FiniteMDP, found: Estimate, tol: float, step_values: Array | None
) -> dict[str, Any]:
    """Return the fields of `PolicyValues`, and warn if the bound exceeds `tol`."""
    if found.bias is not None:
        q_values = (mdp.transitions @ found.bias).reshape(mdp.rewards.shape) - found.values[:, None]
    else:
        later = found.values if step_values is None else step_values[1]
        q_values = (mdp.transitions @ (mdp.discount * later)).reshape(mdp.rewards.shape)
    q_values += mdp.rewards
    if note := _shortfall(found, tol):
        warn(note, errors.ConvergenceWarning)
    return {
        "values": found.values,
        "error_bound": float(found.bound),
        "q_values": q_values,
        "note": note,
        "bias": found.bias,
        "step_values": step_values,
    }


def _shortfall(found: Estimate, tol: float) -> str:
    if found.bound <= tol:
        return ""
    outcome = (
        f"the values are proved only to within {found.bound:.2g}, not tol={tol:g}"
        if np.isfinite(found.bound)
        else "the values have no error bound"
    )
    if found.capped:
        return (
            f"{found.method} stopped at max_iter={found.iterations}, so {outcome}. "
            "Raise max_iter, or use another method."
        )
    return (
        f"Rounding in double precision is too coarse for this model, so {outcome}. Raise tol, or "
        "rescale the rewards."
    )
