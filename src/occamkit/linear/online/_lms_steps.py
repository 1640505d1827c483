"""The compiled row-by-row updates of least mean squares. Importing this loads numba."""

import numpy as np

from occamkit._jit import compiled
from occamkit._types import Array, Indices

# The step falls as 1 / sqrt(1 + t / (this many rows for each weight)).
_DECAY_ROWS = 100.0
# The average gives row t the weight t^this, so that it forgets the start.
_AVERAGE_POWER = 3.0
_ROUNDING = 4 * float(np.finfo(np.float64).eps)


@compiled()
def plain_steps(
    X: Array, y: Array, order: Indices, coef: Array, intercept: float, rate: float, bias: bool
) -> float:
    """Apply coef += rate * error * x to each row, in place, and return the new intercept."""
    for i in order:
        error = y[i] - intercept
        for j in range(len(coef)):
            error -= coef[j] * X[i, j]
        for j in range(len(coef)):
            coef[j] += rate * error * X[i, j]
        intercept += rate * error * bias
    return intercept


@compiled()
def _add_row(x: Array, y: float, seen: int, mean: Array, spread: Array, bias: bool) -> None:
    kept = np.sqrt(1 - 1 / seen)
    gain = (kept if bias else 1.0) / np.sqrt(seen)
    for j in range(len(mean)):
        gap = (x[j] if j < len(x) else y) - mean[j]
        mean[j] += bias * gap / seen
        # Welford's update, on the root so that no square can overflow or vanish.
        spread[j] = np.hypot(kept * spread[j], gain * gap)


@compiled(fastmath={"reassoc"})
def _dot(a: Array, b: Array) -> float:
    # In a loop that also wrote to memory, the order of the sum would depend on the addresses.
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@compiled()
def standardized_steps(
    X: Array,
    y: Array,
    order: Indices,
    seen: int,
    mean: Array,
    spread: Array,
    weights: Array,
    average: Array,
    bias: bool,
    adapt: bool,
) -> None:
    """Apply the rule in place, to rows standardised by the mean and spread (d + 1,) of [x, y].

    adapt : whether each row first updates that mean and spread.
    """
    d = len(weights)
    z, factors, stale = np.empty(d), np.empty(d), True
    for i in order:
        seen += 1
        if adapt:
            _add_row(X[i], y[i], seen, mean, spread, bias)
        if adapt or stale:
            stale = False
            for j in range(d):
                factors[j] = 1 / spread[j] if spread[j] > _ROUNDING * abs(mean[j]) else 0.0
        for j in range(d):
            z[j] = (X[i, j] - mean[j]) * factors[j]
        error, length = y[i] - mean[d] - _dot(weights, z), _dot(z, z)
        # A step of 1 / length would fit this row exactly, so no larger one is ever taken.
        step = 1 / max(length, (d + 1) * np.sqrt(1 + seen / (_DECAY_ROWS * d)))
        share = (_AVERAGE_POWER + 1) / (seen + _AVERAGE_POWER)
        for j in range(d):
            weights[j] += step * error * z[j]
            average[j] += share * (weights[j] - average[j])
