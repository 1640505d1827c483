"""k-means: Lloyd's iteration, and the search for a good start.

Points are (n, d) and lie about 0. The private functions work on s sets of centres at once,
(s, k, d), so that several starts on a small table cost little more than one.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from occamkit._linalg import matmul
from occamkit._types import Array, Indices

_BLOCK_DOUBLES = 2**15
# Any step of under twice the way to the means lowers the inertia. Long ones need fewer iterations,
# and pass over shallow minima.
_STRIDE = 1.8
# The search ends when the centres' squared moves add up to this share of a column's variance.
_TOLERANCE = 1e-4
_MOST_STARTS, _MOST_RACING_CENTERS, _RACE_STEPS = 10, 64, 3
_LEAST_SAMPLE, _SAMPLE_A_CLUSTER = 200, 25


class Clustering(NamedTuple):
    """Each centre is the mean of the points that have its label. An empty one is left in place."""

    centers: Array
    labels: Indices
    n_iter: int
    converged: bool


def inertia(points: Array, centers: Array, labels: Indices, weights: Array | None = None) -> float:
    """Return the weighted sum of squared distances from the points to their centres."""
    squares = np.empty(len(points))
    for rows in _blocks(len(points), points.shape[1], least=1):
        offsets = centers.take(labels[rows], axis=0)
        offsets -= points[rows]
        squares[rows] = np.einsum("ij,ij->i", offsets, offsets)
    return float(np.sum(squares if weights is None else weights * squares))


def lloyd(
    points: Array,
    start: Array,
    max_iter: int,
    weights: Array | None = None,
    *,
    tie: float = 0.0,
    stride: float = 1.0,
    tol: float = 0.0,
) -> Clustering:
    """Label the points and move the centres (k, d), until their squared moves add up to `tol`.

    tie : a point takes the first centre within this of its least squared distance.
    stride : how far a centre moves, as a multiple of the way to its points' mean.
    """
    weights = np.ones(len(points)) if weights is None else weights
    centers = start[None].copy()
    labels, n_iter, converged = _iterate(points, weights, centers, max_iter, tie, stride, tol)
    means = _means(points, weights, labels[0], centers[0], len(start))
    return Clustering(means, labels[0].astype(np.intp), n_iter, converged)


def k_means(
    points: Array,
    k: int,
    n_starts: int | None,
    max_iter: int,
    rng: np.random.Generator,
    weights: Array | None = None,
    rows: Indices | None = None,
) -> Clustering:
    """Return the tightest clustering from k-means++ starts.

    n_starts : how many run to the end. None races several on a sample, and finishes the leader.
    rows : the points to cluster, if not all. The weights and the labels belong to these.
    """
    weights = np.ones(len(points)) if weights is None else weights / weights.max()
    if len(points) < min(points.shape[1], 2 * _LEAST_SAMPLE):
        found = k_means(_in_fewest_columns(points), k, n_starts, max_iter, rng, weights, rows)
        all_weights, labels = np.zeros(len(points)), np.zeros(len(points), np.intp)
        places = slice(None) if rows is None else rows
        all_weights[places], labels[places] = weights, found.labels
        return found._replace(centers=_means(points, all_weights, labels, points[0], k))
    points = points if rows is None else points.take(rows, axis=0)
    norms = np.einsum("ij,ij->i", points, points)
    tol = _TOLERANCE * np.sum(weights * norms) / weights.sum() / points.shape[1]

    def run() -> Clustering:
        n_racing = 1 if n_starts else min(_MOST_RACING_CENTERS // k, _MOST_STARTS)
        if n_racing > 1:
            start = _race(points, norms, weights, k, n_racing, rng)
        else:
            start = _seeds(points, norms, weights, k, 1, rng)[0]
        for _ in range(k):
            found = lloyd(points, start, max_iter, weights, stride=_STRIDE, tol=tol)
            if (sizes := np.bincount(found.labels, minlength=k)).all():
                break
            # An empty cluster starts again at the point that is served worst.
            start = found.centers.copy()
            gaps = norms + _nearest(points, start[None, sizes > 0])[1][0]
            start[sizes.argmin()] = points[np.argmax(weights * gaps)]
        return found

    runs = [run() for _ in range(n_starts or 1)]
    if len(runs) == 1:
        return runs[0]
    return min(runs, key=lambda found: inertia(points, found.centers, found.labels, weights))


def _race(
    points: Array, norms: Array, weights: Array, k: int, n_starts: int, rng: np.random.Generator
) -> Array:
    """Return the centres (k, d) of the start that leads after a few iterations on a sample."""
    if len(points) > 2 * (size := max(_LEAST_SAMPLE, _SAMPLE_A_CLUSTER * k)):
        rows, weights = _sample(points, norms, weights, k, size, rng)
        points, norms = points[rows], norms[rows]
    short = _in_fewest_columns(points)
    centers = _seeds(short, norms, weights, k, n_starts, rng)
    _iterate(short, weights, centers, _RACE_STEPS)
    labels, excess = _nearest(short, centers)
    return _means(points, weights, labels[matmul(excess, weights).argmin()], points[0], k)


def _sample(
    points: Array, norms: Array, weights: Array, k: int, size: int, rng: np.random.Generator
) -> tuple[Indices, Array]:
    """Return some rows, with weights that make their inertia an estimate of the whole's.

    Rows that are far from a rough clustering, or in a light cluster of it, are drawn more often,
    so that no small, distant cluster is missed.
    """
    (labels,), (excess,) = _nearest(points, _seeds(points, norms, weights, k, 1, rng, greedy=False))
    costs = weights * np.maximum(norms + excess, 0)
    odds = costs / (costs.sum() or 1) + weights / (k * np.bincount(labels, weights)[labels])
    edges = odds.cumsum()
    spots = (np.arange(size) + rng.random()) * (edges[-1] / size)
    rows, counts = np.unique(edges[:-1].searchsorted(spots), return_counts=True)
    return rows, weights[rows] * counts / odds[rows]


def _in_fewest_columns(points: Array) -> Array:
    """Return points with the same lengths and distances, and no more columns than rows."""
    if len(points) >= points.shape[1]:
        return points
    root, order, rank, _ = lapack.dpstrf(blas.dsyrk(1.0, points.T, trans=1, lower=1), lower=1)
    return np.tril(root)[order.argsort(), : max(rank, 1)]


def _seeds(
    points: Array,
    norms: Array,
    weights: Array,
    k: int,
    n_starts: int,
    rng: np.random.Generator,
    *,
    greedy: bool = True,
) -> Array:
    """Return k-means++ centres (s, k, d), drawn in proportion to squared distance from the rest.

    greedy : draw a few points for each centre, and keep the one that lowers the inertia most.
    """
    n, starts = len(points), np.arange(n_starts)
    n_trials = 2 + int(math.log(k)) if greedy else 1
    chosen, gaps = np.empty((n_starts, k), dtype=np.intp), np.ones((n_starts, n))
    for j in range(k):
        # The floor leaves something to draw once every point is a centre.
        edges = (weights * np.maximum(gaps, 1e-200)).cumsum(axis=1)
        spots = rng.random((n_starts, n_trials if j else 1)) * edges[:, -1:]
        trials = np.array([edges[s, :-1].searchsorted(spots[s]) for s in starts])
        after = matmul(points, -2 * points[trials.ravel()].T).T.reshape(n_starts, -1, n)
        after += norms
        after += norms[trials, None]
        if j:
            np.minimum(after, gaps[:, None], out=after)
        best = matmul(after.reshape(-1, n), weights).reshape(n_starts, -1).argmin(axis=1)
        chosen[:, j], gaps = trials[starts, best], after[starts, best]
    return points[chosen]


def _iterate(
    points: Array,
    weights: Array,
    centers: Array,
    max_iter: int,
    tie: float = 0.0,
    stride: float = 1.0,
    tol: float = 0.0,
) -> tuple[Indices, int, bool]:
    """Move the centres in place. Return the labels (s, n), the iterations, and if they settled."""
    s, k, d = centers.shape
    flat, names = centers.reshape(s * k, d), np.arange(k, dtype=np.min_scalar_type(k))[:, None]
    sums, totals = np.zeros((s * k, d)), np.zeros((s * k, 1))
    labels, rounding = np.full((s, len(points)), k, names.dtype), 1e-12 * weights.sum()
    for n_iter in range(1, max_iter + 1):
        labels, before = _nearest(points, centers, tie)[0], labels
        # Only the points that changed cluster change the sums, and soon they are few.
        moved = np.flatnonzero((labels != before).any(axis=0))
        rows = slice(None) if n_iter == 1 else moved
        joined, left = labels[:, None, rows] == names, before[:, None, rows] == names
        change = (joined.view(np.int8) - left.view(np.int8)).reshape(s * k, -1) * weights[rows]
        sums += matmul(points[rows].T, change.T).T
        totals += change.sum(axis=1, keepdims=True)
        steps = np.divide(sums, totals, out=flat.copy(), where=totals > rounding) - flat
        flat += stride * steps if n_iter > 1 and len(moved) else steps
        if np.einsum("ij,ij->", steps, steps) <= tol or (stride == 1 and not len(moved)):
            return labels, n_iter, True
    return labels, max_iter, False


def _nearest(points: Array, centers: Array, tie: float = 0.0) -> tuple[Indices, Array]:
    """Return each point's nearest centre, and its squared distance less |point|²; both (s, n)."""
    s, k, d = centers.shape
    doubled, norms = -2 * centers.reshape(s * k, d).T, np.vecdot(centers, centers)[..., None]
    countdown = np.arange(k, 0, -1, dtype=np.min_scalar_type(k))[:, None]
    labels, least = np.empty((s, len(points)), countdown.dtype), np.empty((s, len(points)))
    for rows in _blocks(len(points), s * k, least=256):
        excess = matmul(points[rows], doubled).T.reshape(s, k, -1)
        excess += norms
        least[:, rows] = lowest = excess.min(axis=1)
        # Over a few centres, this is several times as fast as argmin.
        is_nearest = excess <= (lowest + tie if tie else lowest)[:, None]
        labels[:, rows] = k - (is_nearest.view(np.uint8) * countdown).max(axis=1, initial=1)
    return labels, least


def _means(points: Array, weights: Array, labels: Indices, if_empty: Array, k: int) -> Array:
    members = (labels == np.arange(k)[:, None]) * weights
    totals = members.sum(axis=1, keepdims=True)
    members /= np.where(totals > 0, totals, 1)
    return np.where(totals > 0, matmul(points.T, members.T).T, if_empty)


def _blocks(n: int, width: int, least: int) -> list[slice]:
    size = max(_BLOCK_DOUBLES // width, least)
    return [slice(start, start + size) for start in range(0, n, size)]
