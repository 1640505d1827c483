"""Centres that cover a cloud of points, found without randomness."""

import numpy as np
from scipy.spatial import KDTree

from occamkit._types import Array
from occamkit.inference._k_means import inertia, lloyd

_MAX_ROWS = 5000
_LLOYD_STEPS = 10
# Distances this close count as equal, or rounding would settle ties differently in other units.
_TIE = 1e-6


def cover(points: Array, size: int) -> tuple[Array, float]:
    """Return up to `size` distinct centres for standardised points, and their usual reach.

    The centres are k-means from farthest-point seeds. The reach is the root mean square distance
    from a point to its centre.
    """
    if len(points) > (limit := max(_MAX_ROWS, size)):
        # Multiples of the golden ratio spread evenly, and cannot fall in step with a cycle.
        spread = np.arange(limit) * (np.sqrt(5) - 1) / 2 % 1
        points = points[(spread * len(points)).astype(np.intp)]
    found = lloyd(points, _farthest_points(points, size), _LLOYD_STEPS, tie=_TIE)
    return found.centers, float(np.sqrt(inertia(points, found.centers, found.labels) / len(points)))


def mean_spacing(centers: Array) -> float:
    """Return the mean distance from a centre to the nearest other, or 0 if all coincide."""
    distinct = np.unique(centers, axis=0)
    if len(distinct) < 2:
        return 0.0
    return float(KDTree(distinct).query(distinct, k=2)[0][:, 1].mean())


def _farthest_points(points: Array, size: int) -> Array:
    from_middle = np.linalg.norm(points, axis=1)
    chosen = [(from_middle <= from_middle.min() + _TIE).argmax()]
    gaps = np.full(len(points), np.inf)
    while len(chosen) < size:
        gaps = np.minimum(gaps, np.linalg.norm(points - points[chosen[-1]], axis=1))
        if gaps.max() <= _TIE:
            break
        chosen.append((gaps >= gaps.max() - _TIE).argmax())
    return points[chosen]
