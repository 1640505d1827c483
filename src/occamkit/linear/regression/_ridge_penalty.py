"""The ridge penalty with the least leave-one-out error, exact or generalised.

With Z = U diag(s) V^T, a penalty a takes the share a / (s^2 + a) off each direction's fit.
A criterion maps log a to its log error and that error's slope.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from occamkit._types import Array
from occamkit.inference._linear_evidence import Spectrum

Criterion = Callable[[float], tuple[float, float]]

_GRID_STEP = 0.5
# Beyond these multiples of the extreme s^2, the fit is least squares or the mean.
_WEAKEST, _STRONGEST = 1e-8, 1e6
# A leverage this close to 1 is a row that least squares fits exactly.
_SATURATED = 1e-10


def best_penalty(spectrum: Spectrum, criterion: Criterion) -> float:
    """Return the penalty at the criterion's lowest minimum."""
    squares = spectrum.singular_values[spectrum.singular_values > 0] ** 2
    if not squares.size:
        return 1.0
    low, high = np.log(_WEAKEST * squares.min()), np.log(_STRONGEST * squares.max())
    grid = np.arange(high, low - _GRID_STEP, -_GRID_STEP)
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.array([criterion(point)[0] for point in grid])
        errors[~np.isfinite(errors)] = np.inf
        # Of equally good points, the first has the strongest penalty.
        best = int(np.argmax(errors <= errors.min() + 1e-11))
        if not 0 < best < len(grid) - 1:
            return float(np.exp(grid[best]))
        weaker, stronger = grid[best + 1], grid[best - 1]
        if not criterion(weaker)[1] < 0 < criterion(stronger)[1]:
            return float(np.exp(grid[best]))
    # A zero of the slope is found to full precision, and a minimum of the error only to half.
    return float(np.exp(brentq(lambda point: criterion(point)[1], weaker, stronger, xtol=1e-13)))


def _shrinkage(squares: Array, log_penalty: float) -> tuple[Array, Array]:
    """Return the share taken off each direction, and its slope."""
    penalty = np.exp(log_penalty)
    share = penalty / (squares + penalty)
    return share, share * squares / (squares + penalty)


def generalized_cross_validation(spectrum: Spectrum) -> Criterion:
    """Return the criterion (squared error) / (observations - effective parameters)^2."""
    seen = spectrum.singular_values > 0
    squares, fits = spectrum.singular_values[seen] ** 2, spectrum.projections[seen] ** 2
    spare = spectrum.n_observations - len(squares)

    def criterion(log_penalty: float) -> tuple[float, float]:
        share, slope = _shrinkage(squares, log_penalty)
        error, freedom = spectrum.residual + fits @ share**2, spare + share.sum()
        change = fits @ (share * slope) / error - slope.sum() / freedom
        return np.log(error) - 2 * np.log(freedom), 2 * change

    return criterion


def leave_one_out(
    spectrum: Spectrum, inputs: Array, target: Array, weights: Array, level_leverage: float
) -> Criterion:
    """Return the exact leave-one-out criterion for centred and scaled rows (n, d) and (n,).

    A row of weight k is k copies, of which one is left out. A lighter row goes whole.
    """
    seen = spectrum.singular_values > 0
    values, projections = spectrum.singular_values[seen], spectrum.projections[seen]
    left = inputs @ (spectrum.directions[:, seen] / values)
    left_out = np.minimum(weights, 1.0)
    leverages = left_out[:, None] * left**2
    # Both ratios' terms are least squares' plus what shrinking adds, so nothing cancels later.
    slack = 1 - left_out * level_leverage - leverages.sum(axis=1)
    residuals = np.where(slack > _SATURATED, target - left @ projections, 0.0)
    slack = np.where(slack > _SATURATED, slack, 0.0)

    def criterion(log_penalty: float) -> tuple[float, float]:
        share, slope = _shrinkage(values**2, log_penalty)
        room = slack + leverages @ share
        errors = (residuals + left @ (share * projections)) / room
        changes = (left @ (slope * projections) - errors * (leverages @ slope)) / room
        total = weights @ errors**2
        return float(np.log(total)), float(2 * (weights @ (errors * changes)) / total)

    return criterion
