"""Laplace's approximation to any density that can be written as a function."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh

from occamkit import _checks
from occamkit._arrays import as_number, as_vector
from occamkit._types import Array, Mask, Seed
from occamkit.distributions import LogWarp, MultivariateNormal, Normal, Transformed
from occamkit.errors import InputError, InputTypeError, NumericalError
from occamkit.inference._laplace import find_mode

# A difference step bends the log density by about this: 0.03 standard deviations, in any units.
_BEND = 1e-3
# In units of those steps, a smaller curvature is the error of the differences.
_FLAT = 1e-7 * _BEND
_REMEDY = "Try another start, add a prior, or list coordinates that must stay above 0 as positive."


@dataclass(frozen=True, eq=False)
class LaplaceApproximation:
    """A Gaussian at the mode of a density f, and the integral of f that it implies.

    gaussian : over the d coordinates, but over the logarithm of those that are `positive` (d,).
    log_normalizer : the log of the integral. For likelihood times prior, it is the log evidence.
    """

    gaussian: MultivariateNormal
    log_normalizer: float
    positive: Mask
    n_iter: int

    def marginal(self, index: int) -> Normal | Transformed:
        """Return the distribution of one coordinate, in its own units."""
        _checks.check_choice("index", index, range(len(self.positive)))
        normal = self.gaussian.marginal(index).marginals()
        return Transformed(normal, LogWarp()) if self.positive[index] else normal

    def sample(self, size: int = 1, random_state: Seed = None) -> Array:
        """Return joint draws (size, d), in the coordinates' own units."""
        draws = self.gaussian.sample(size, random_state)
        return np.exp(draws, out=draws, where=self.positive)


def laplace_approximation(
    log_density: Callable[[Array], float],
    start: ArrayLike,
    *,
    positive: Any = (),
    max_iter: int = 200,
    tol: float = 1e-5,
) -> LaplaceApproximation:
    """Climb from `start` (d,) to a mode z of f, and return N(z, A^-1), with A = -Hessian of log f.

        log of the integral of f = log f(z) + (d log(2 pi) - log |A|) / 2

    log_density : log f at a point (d,), up to a constant; -inf where f is 0. Each Newton step
        takes differences of about 4 d² of its values.
    positive : the indices of coordinates that live above 0. Their logarithms u are approximated
        in their place, with the density f(exp u) exp u.
    tol : the search ends after a step shorter than this many standard deviations.
    """
    if not callable(log_density):
        raise InputTypeError("log_density must be a function of one point.")
    _checks.check_count(max_iter=max_iter)
    _checks.check_positive(tol=tol)
    point = as_vector(start, "start").copy()
    logged = _as_mask(positive, len(point))
    if (bad := np.flatnonzero(logged & (point <= 0))).size:
        raise InputError(f"start[{bad[0]}] is {point[bad[0]]:g}, but must be positive. Raise it.")
    np.log(point, out=point, where=logged)

    def height(u: Array) -> float:
        value = log_density(np.exp(u, out=u.copy(), where=logged))
        return as_number(value, "log_density") + float(u[logged].sum())

    # The search tries points outside the support, and takes what is not finite as a refusal.
    with np.errstate(all="ignore"):
        if not np.isfinite(first := height(point)):
            raise InputError(
                f"log_density is {first} at start. Start where the density is above 0."
            )
        try:
            mode = find_mode(_Climb(height, max(1 - first, 0.0)), point, max_iter=max_iter, tol=tol)
            steps, _, curvature, doubt = _derivatives(height, mode.point)
        except NumericalError as error:
            raise NumericalError(f"No mode of log_density was found. {_REMEDY}") from error
    sizes, axes = eigh(curvature)
    if sizes[0] <= _FLAT or doubt > 0.05 * _BEND:
        raise NumericalError(
            "The search ended where log_density has no rounded peak: it is flat, kinked, still "
            f"rising or at a saddle. {_REMEDY} If two coordinates nearly stand in for each other, "
            "as a line's intercept and slope do far from 0, centre the inputs."
        )
    if not mode.converged:
        _checks.warn_iteration_cap("The search for the mode", max_iter)
    root = steps[:, None] * axes / np.sqrt(sizes)
    log_volume = np.sum(np.log(steps) + 0.5 * np.log(2 * np.pi / sizes))
    gaussian = MultivariateNormal(mode.point, root @ root.T)
    return LaplaceApproximation(gaussian, height(mode.point) + log_volume, logged, mode.n_iter)


def _as_mask(indices: Any, d: int) -> Mask:
    mask = np.zeros(d, dtype=bool)
    try:
        if np.size(indices):
            mask[np.asarray(indices)] = True
    except IndexError as error:
        raise InputError(f"positive must list indices below {d}, not {indices!r}.") from error
    return mask


@dataclass(frozen=True)
class _Climb:
    """The `NewtonProblem` of a function. `lift` keeps it above 1, where the tolerance is fixed."""

    height: Callable[[Array], float]
    lift: float

    def evaluate(self, point: Array) -> tuple[float, Array]:
        value = self.height(point)
        return value + self.lift if np.isfinite(value) else -np.inf, point

    def newton_step(self, state: Array) -> tuple[Array, float]:
        steps, slope, curvature, _ = _derivatives(self.height, state)
        sizes, axes = eigh(curvature)
        # Far from the mode the function need not be concave. Magnitudes keep the step uphill.
        move = axes @ (axes.T @ slope / np.maximum(np.abs(sizes), _FLAT))
        return steps * move, float(move @ slope)


def _derivatives(f: Callable[[Array], float], point: Array) -> tuple[Array, Array, Array, float]:
    """Return steps (d,), the gradient and negative Hessian in units of them, and its error."""
    steps = np.array([_step(f, point, axis) for axis in np.eye(len(point))])
    wide, narrow = (_differences(f, point, steps, length) for length in (1.0, 0.5))
    # Richardson's extrapolation cancels the leading error of both.
    slope, curvature = ((4 * b - a) / 3 for a, b in zip(wide, narrow, strict=True))
    if not np.isfinite(curvature).all():
        raise NumericalError("The density is 0 or undefined beside the point.")
    return steps, slope, curvature, float(np.abs(wide[1] - narrow[1]).max())


def _step(f: Callable[[Array], float], point: Array, axis: Array) -> float:
    """Return a step along the axis over which f bends by about `_BEND`, or clearly at all."""
    center = f(point)
    goal = max(_BEND, 1e-11 * abs(center))
    step, short, long = 1e-3 * abs(float(point @ axis)) or 1e-3, 0.0, np.inf
    for _ in range(200):
        bend = abs(f(point + step * axis) + f(point - step * axis) - 2 * center)
        if goal / 2 <= bend <= 2 * goal:
            return step
        short, long = (step, long) if bend < goal else (short, step)
        step = np.sqrt(short) * np.sqrt(long) if short and long < np.inf else short * 4 or long / 4
    return short / 2


def _differences(
    f: Callable[[Array], float], point: Array, steps: Array, length: float
) -> tuple[Array, Array]:
    """Return central differences over `length` steps: the gradient and the negative Hessian."""
    moves = np.diag(length * steps)
    ahead, behind = (np.array([f(point + sign * move) for move in moves]) for sign in (1, -1))
    curvature = np.diag(2 * f(point) - ahead - behind)
    for i, j in combinations(range(len(point)), 2):
        along, across = moves[i] + moves[j], moves[i] - moves[j]
        twist = f(point + across) + f(point - across) - f(point + along) - f(point - along)
        curvature[i, j] = curvature[j, i] = twist / 4
    return (ahead - behind) / (2 * length), curvature / length**2
