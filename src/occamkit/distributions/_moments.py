"""The mean and standard deviation of a distribution that has no formula for them."""

import numpy as np

from occamkit._types import Array, Indices
from occamkit.distributions._real import RealPredictive
from occamkit.errors import NumericalError

_ORDERS = (16, 24, 40, 64, 128, 256, 512, 1024)
# On the change between two orders. The error of the higher one is far smaller.
_TOLERANCE = 1e-6
# Rows times order in one step: few enough for the arrays to stay in the processor's cache.
_BLOCK = 2**14
# Within this factor of divergence, much of an integral lies beyond the largest float.
_MARGIN = 1.03


@np.errstate(all="ignore")
def integrate_moments(dist: RealPredictive, degree: int, rounding: Array) -> Array:
    """Return the mean (degree 1), or the mean and standard deviation (2), as shape (degree, n).

    Each row's order is raised until two successive rules agree, as far as the relative
    `rounding` (n,) in its density lets them.
    """
    name = "mean" if degree == 1 else "variance"
    heavy = dist.tail_index() <= degree * _MARGIN
    if heavy.any():
        raise NumericalError(
            f"The tail of row {heavy.argmax()} is too heavy for a finite {name}. Give the "
            "Transformed distribution finite bounds, or use quantiles from icdf."
        )
    result = np.full((2, len(dist)), np.nan)
    rows = np.arange(len(dist))
    for order in _ORDERS:
        step = _BLOCK // order
        settled = np.empty(len(rows), dtype=bool)
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            estimate = _estimate(dist, block, order, degree)
            allowed = (_TOLERANCE + rounding[block]) * estimate[1] + 1e-14 * np.abs(estimate[0])
            change = np.abs(estimate - result[:, block])[:degree].max(axis=0)
            settled[start : start + step] = (change <= allowed) & np.isfinite(allowed)
            result[:, block] = estimate
        rows = rows[~settled]
        if not rows.size:
            return result[:degree]
    raise NumericalError(
        f"The {name} of row {rows[0]} overflows double precision. Give the Transformed "
        "distribution narrower bounds, or use quantiles from icdf."
    )


def _estimate(dist: RealPredictive, rows: Indices, order: int, degree: int) -> Array:
    """Return the mean, and the mean absolute (degree 1) or root mean square (2) deviation."""
    nodes, log_weights = dist._take(rows)._quadrature(-np.inf, np.inf, order, (degree, degree))
    weights = np.exp(log_weights - log_weights.max(axis=0))
    total = weights.sum(axis=0)
    # Summing about the heaviest node keeps a large offset out of the rounding.
    center = nodes[weights.argmax(axis=0), np.arange(len(rows))]
    offsets = np.where(np.isneginf(log_weights), 0.0, nodes - center)
    shift = (weights * offsets).sum(axis=0) / total
    deviations = np.abs(offsets - shift)
    spread = (weights * deviations if degree == 1 else weights * deviations * deviations).sum(0)
    return np.stack([center + shift, (spread / total) ** (1 / degree)])
