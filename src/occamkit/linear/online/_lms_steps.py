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
) -> None:
    """Apply the rule to rows standardised by the running mean and spread (d + 1,), in place."""
    d = len(weights)
    z = np.empty(d + 1)
    for i in order:
        seen += 1
        kept = np.sqrt(1 - 1 / seen)
        gain = (kept if bias else 1.0) / np.sqrt(seen)
        for j in range(d + 1):
            value = X[i, j] if j < d else y[i]
            gap = value - mean[j]
            mean[j] += bias * gap / seen
            # Welford's update, on the root so that no square can overflow or vanish.
            spread[j] = np.hypot(kept * spread[j], gain * gap)
            z[j] = value - mean[j]
        error, length = z[d], 0.0
        for j in range(d):
            z[j] = z[j] / spread[j] if spread[j] > _ROUNDING * abs(mean[j]) else 0.0
            error -= weights[j] * z[j]
            length += z[j] ** 2
        # A step of 1 / length would fit this row exactly, so no larger one is ever taken.
        step = 1 / max(length, (d + 1) * np.sqrt(1 + seen / (_DECAY_ROWS * d)))
        share = (_AVERAGE_POWER + 1) / (seen + _AVERAGE_POWER)
        for j in range(d):
            weights[j] += step * error * z[j]
            average[j] += share * (weights[j] - average[j])
