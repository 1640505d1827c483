"""Expectation propagation for a `Family`: each row becomes a noisy observation of f."""

import numpy as np

from occamkit._types import Array
from occamkit.inference.families import Averaged

# Of a site, in units of 1 / spread²: a row that says nothing still has a finite variance.
_LEAST_PRECISION = 1e-4
# A likelihood that is not log-concave can bend the wrong way. A site then pulls as hard as it
# should, but from no further than this many spreads.
_FARTHEST = 1e3


def matched_sites(fit: Averaged, mean: Array, variance: Array, spread: float) -> Array:
    """Return precision and precision times value (2, n) of the sites that match the moments.

    mean, variance : of each row's cavity, over which `fit` was averaged.
    """
    least = np.maximum(_LEAST_PRECISION / spread, np.abs(fit.slope) / _FARTHEST) / spread
    curvature = np.maximum(fit.curvature, least / (1 + variance * least))
    kept = np.maximum(1 - variance * curvature, 1e-12)
    return np.array([curvature, curvature * mean + fit.slope]) / kept


def cavity_of_one_copy(
    mean: Array, variance: Array, sites: Array, weights: Array
) -> tuple[Array, Array]:
    """Add to a cavity that lacks the whole row the sites of all its copies but one."""
    others = np.maximum(weights - 1, 0) * sites
    narrowed = variance / (1 + variance * others[0])
    return mean + narrowed * (others[1] - others[0] * mean), narrowed
