"""Weighted sums of the inputs that hardly vary from row to row, such as a mix's total."""

import numpy as np
from scipy import linalg
from scipy.spatial.distance import pdist, squareform

from occamkit._types import Array, Mask

MOST_COLUMNS = 100
# The spread of a sum, as a share of what independent columns would give it.
_EXACT, _LOOSE = 0.01, 0.3
# With fewer rows than the columns plus these, some weighted sum is constant by accident.
SPARE_ROWS = 4


def find_constraints(X: Array) -> tuple[Array, Mask]:
    """Return the weights (r, d) of sums that distinct rows X keep, and which they keep exactly."""
    weights, varies = np.zeros((0, X.shape[1])), np.ptp(X, axis=0) > 0 if len(X) else False
    if len(X) < SPARE_ROWS or np.count_nonzero(varies) < 2:
        return weights, np.zeros(0, dtype=bool)
    centred = X[:, varies] - X[:, varies].mean(axis=0)
    n, d = centred.shape
    if d > MOST_COLUMNS or n < d + SPARE_ROWS:
        exact, loose = _constant_runs(centred), np.zeros((0, d))
    else:
        spreads = centred.std(axis=0)
        _, sizes, axes = linalg.svd(centred / (spreads * np.sqrt(n)), full_matrices=False)
        # The thinnest axis of independent columns has about this spread (Marchenko and Pastur).
        by_chance = 1 - np.sqrt(d / (n - 1))
        exact = _simplest(axes[sizes < _EXACT], centred, spreads)
        loose = axes[(sizes >= _EXACT) & (sizes < _LOOSE * by_chance)] / spreads
    weights = np.zeros((len(exact) + len(loose), X.shape[1]))
    weights[:, varies] = np.vstack([exact, loose])
    return weights, np.arange(len(weights)) < len(exact)


def _simplest(axes: Array, centred: Array, spreads: Array) -> Array:
    """Recombine axes into sums of few columns, with whole weights where those fit as well."""
    if not len(axes):
        return axes
    pivots = linalg.qr(axes, mode="r", pivoting=True)[1][: len(axes)]
    sums = linalg.solve(axes[:, pivots], axes) / spreads * spreads[pivots, None]
    for weights, pivot in zip(sums, pivots, strict=True):
        allowed = 1.5 * np.std(centred @ weights) + 1e-9 * spreads[pivot]
        few = np.where(np.abs(weights) * spreads < _EXACT * spreads[pivot], 0, weights)
        for plainer in (few, np.rint(weights)):
            if np.std(centred @ plainer) <= allowed:
                weights[:] = plainer
    return sums


def _constant_runs(centred: Array) -> Array:
    """Return the runs of neighbouring columns whose plain total is constant."""
    d = centred.shape[1]
    edges = np.arange(d + 1) if d <= MOST_COLUMNS else np.array([0, d])
    totals = np.pad(centred.cumsum(axis=1), ((0, 0), (1, 0)))[:, edges]
    squares = np.append(0, np.square(centred).sum(axis=0).cumsum())[edges]
    misses = squareform(pdist(totals.T, "sqeuclidean")) + 1e-20 * squares[-1]
    starts, stops = np.nonzero(misses < _EXACT**2 * (squares - squares[:, None]))
    runs = np.zeros((0, d))
    # A run stays nearly constant if a small column joins it: take the best, then the shortest.
    for i in np.lexsort((stops - starts, np.rint(np.log10(misses[starts, stops])))):
        run = (edges[starts[i]] <= np.arange(d)) & (np.arange(d) < edges[stops[i]])
        if not runs[:, run].any():
            runs = np.vstack([runs, run])
    return runs
