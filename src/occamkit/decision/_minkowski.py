"""The global minimum of the expected Minkowski loss E|Y - a|^q."""

from functools import partial

import numpy as np

from occamkit._types import Array
from occamkit.decision._line_search import lowest_dip, rising_root
from occamkit.decision._minkowski_risk import components, imbalance, log_distance
from occamkit.distributions import Normal, StudentT
from occamkit.distributions._real import LOWER, UPPER, RealPredictive
from occamkit.errors import NumericalError

# Log probabilities of the tails at whose quantiles the search starts.
_ACROSS_A_PART = np.log([0.4, 0.3, 0.2, 0.1, 0.03, 3e-3, 1e-5, 1e-13])
_INTO_THE_TAILS = -(2.5 ** np.arange(1.0, 9.0))
# Closer than this to divergence, much of the integral lies beyond the largest float.
_TAIL_MARGIN = 0.05
_LEVELS = 6
# On the change in a log moment between two levels of quadrature.
_TOLERANCE = 1e-8


@np.errstate(all="ignore")
def minkowski_point(dist: RealPredictive, q: float) -> Array:
    """Return the a (n,) that minimises E|Y - a|^q.

    Above q = 1 the loss is convex but can be flat to rounding, so the search is for the root of
    its slope. Below, each bump of the density can hold a local minimum, so the search starts from
    the quantiles of every component, and refines each dip that it sees.
    """
    heavy = dist.tail_index() <= q + _TAIL_MARGIN
    if heavy.any():
        raise NumericalError(
            f"The tail of row {heavy.argmax()} is too heavy for a Minkowski loss with q={q:g}. "
            "Lower q, or give the Transformed distribution finite bounds."
        )
    if isinstance(dist, Normal | StudentT):
        # A density that is symmetric about its one mode has its minimum there for every q.
        return dist.loc.copy()
    result, rows = np.empty(len(dist)), np.arange(len(dist))
    if not rows.size:
        return result
    parts = components(dist)
    if q > 1:
        function, search = imbalance, rising_root
        grid = _quantiles(dist, _INTO_THE_TAILS)
    else:
        function, search = log_distance, lowest_dip
        grid = np.vstack([_quantiles(part.dist, _ACROSS_A_PART) for part in parts])
    grid = np.sort(np.clip(grid, -1e300, 1e300), axis=0)
    for level in range(_LEVELS):
        points, values = search(partial(function, parts, q=q, level=level), rows, grid[:, rows])
        result[rows] = points
        finer = function(parts, rows, points, q, level + 1)
        # Far from the origin, the distances themselves are rounded.
        distance = np.exp(log_distance(parts, rows, points, min(q, 1.0), level))
        allowed = max(q, 1.0) * (_TOLERANCE + 100 * np.spacing(np.abs(points)) / distance)
        rows = rows[~((finer == values) | (np.abs(finer - values) <= allowed))]
        if not rows.size:
            return result
    raise NumericalError(
        f"The Minkowski loss of row {rows[0]} with q={q:g} overflows double precision. Bring q "
        "closer to 1, or give the Transformed distribution narrower bounds."
    )


def _quantiles(dist: RealPredictive, log_tails: Array) -> Array:
    ends = [dist._invert_small_tail(log_tails[:, None], side) for side in (LOWER, UPPER)]
    return np.vstack([dist.icdf(0.5), *ends])
