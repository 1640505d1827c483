"""The width of the windows about the targets, which make Nadaraya-Watson a density."""

import math
from collections.abc import Callable

import numpy as np

from occamkit._estimator._kernel_inputs import weighted_mean_and_spread
from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.smoothing._bandwidth import resolution
from occamkit.smoothing._leave_one_out import Blocks
from occamkit.smoothing._rows import Rows

# The bandwidths tried: each is the one before over sqrt(2).
_N_TARGET_WIDTHS = 16


def search_target_bandwidth(rows: Rows, others: Callable[[], Blocks]) -> float:
    """Return the width of the target's windows with the best leave-one-out log density.

    `others()` yields some rows, and the weight at each of every training point but itself.
    """
    (mean,), (spread,) = weighted_mean_and_spread(rows.targets, rows.weights)
    if not spread:
        return 0.0
    y = (rows.targets[:, 0] - mean) / spread
    parts = [(own, matmul(weights, y) / weights.sum(axis=1)) for own, weights, _ in others()]
    if not parts:
        return float(spread)
    own, predicted = map(np.concatenate, zip(*parts, strict=True))
    errors = predicted - y[own]
    finest = resolution(y)
    widest = max(2 * math.sqrt(np.average(errors**2, weights=rows.weights[own])), finest)

    densities = np.hstack(
        [
            _window_means(weights, y[part, None] / widest - y / widest)
            for part, weights, _ in others()
        ]
    )
    widths = widest * 2 ** (-np.arange(_N_TARGET_WIDTHS) / 2)
    densities /= widths[:, None]
    # A little of a broad density keeps one outlier from setting the width for all.
    densities += 0.01 / (len(rows) * widest)
    scores = np.average(np.log(densities), axis=1, weights=rows.weights[own])
    best = int(scores.argmax())
    width = widths[best]
    if 0 < best < len(widths) - 1:
        wider, top, narrower = scores[best - 1 : best + 2]
        width *= 2 ** ((narrower - wider) / (4 * (wider - 2 * top + narrower)))
    return float(max(width, finest) * spread)


def _window_means(weights: Array, gaps: Array) -> Array:
    """Return each row's mean of exp(-(gaps / width)^2 / 2) for widths 1, 1 / sqrt(2), 1 / 2, ..."""
    gaps *= gaps
    gaps *= -0.5
    windows = np.exp(gaps.clip(-50.0, 0.0, out=gaps), out=gaps)
    sums = []
    for step in range(_N_TARGET_WIDTHS):
        sums.append(np.vecdot(weights, windows))
        # Three squarings cannot take this floor to subnormal numbers, which are slow.
        if step % 3 == 0:
            windows.clip(1e-20, 1.0, out=windows)
        # Squaring a Gaussian divides its width by sqrt(2).
        windows *= windows
    return np.array(sums) / weights.sum(axis=1)
