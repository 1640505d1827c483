"""The nearest-neighbour density estimate and classifier."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin

from occamkit import _checks
from occamkit._classifier import ProbabilityClassifier
from occamkit._estimator import _kernel_inputs as kernel_inputs
from occamkit._estimator._fitting import threads_by_size
from occamkit._linalg import column_mean_and_spread
from occamkit._types import Array, Indices
from occamkit.errors import InputError
from occamkit.smoothing._base import KernelEstimator
from occamkit.smoothing._nearest import NeighborIndex
from occamkit.smoothing._parzen import check_columns_vary
from occamkit.smoothing._rows import Rows, blocks, identifying_values, indicators, number_rows

# The numbers of neighbours among which leave-one-out chooses, and the rows that it scores.
_CANDIDATES = (1, 3, 5, 7, 11, 15, 21, 31, 45, 63, 91, 127)
_TUNING_ROWS = 2000
# Rows searched at once, which bounds the tables of neighbours.
_BLOCK_ROWS = 2048


class NeighborsClassifier(ProbabilityClassifier, KernelEstimator):
    """The k-nearest-neighbour classifier: a class's probability is its share of the neighbours.

    Parameters
    ----------
    n_neighbors : how many neighbours vote. By default it is the number, up to 127, with the best
        leave-one-out Brier score.
    kernel : measure distance in this kernel's feature space, instead of the Euclidean distance.
    normalize : divide each column by its standard deviation. With a kernel, this applies to
        `Linear` and `Polynomial`.
    prior_count : extra votes, divided equally among the classes, so that no probability is 0.

    Attributes
    ----------
    classes_, n_neighbors_, kernel_ : the sorted labels, and the values in use.
    index_ : the distinct training points.
    places_ : (n,) each training row's position in `index_`.
    counts_ : the number of rows of each class at each distinct point.

    Examples
    --------
    >>> from occamkit.smoothing import NeighborsClassifier
    >>> X, y = [[0.0], [1.0], [2.0], [6.0], [7.0], [8.0]], ["low"] * 3 + ["high"] * 3
    >>> NeighborsClassifier(3).fit(X, y).predict([[1.5], [6.5]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        kernel: Any = None,
        normalize: bool = True,
        prior_count: float = 1.0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.kernel = kernel
        self.normalize = normalize
        self.prior_count = prior_count

    @threads_by_size
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Keep the rows, and choose the number of neighbours unless it was given."""
        _checks.check_choice("normalize", self.normalize, (True, False))
        _checks.check_non_negative(prior_count=self.prior_count)
        _checks.forget_fit(self)
        X, classes, codes = kernel_inputs.check_classification_points(self, self.kernel, X, y)
        if self.n_neighbors is not None:
            _check_n_neighbors(self.n_neighbors, len(X))
        kernel, scale = None, None
        if self.kernel is None:
            scale = _column_scale(X, self.normalize)
        else:
            kernel = kernel_inputs.as_kernel(self.kernel, X)
            columns = kernel_inputs.mean_and_spread(kernel, X)
            kernel = kernel.for_data(*columns, standardize=self.normalize)

        places = number_rows(identifying_values(X, kernel))
        index = NeighborIndex(X[np.unique(places, return_index=True)[1]], scale, kernel)
        counts = np.zeros((len(index.points), len(classes)))
        np.add.at(counts, (places, codes), 1)
        self.n_neighbors_ = self.n_neighbors or _best_n_neighbors(
            index,
            counts,
            Rows.merge(X, indicators(codes, len(classes)), None, kernel),
            self.prior_count,
        )
        self.classes_, self.kernel_ = classes, kernel
        self.index_, self.places_, self.counts_ = index, places, counts
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class, shape (n, k)."""
        X = kernel_inputs.check_new_points(self, X)
        count, parts = min(self.n_neighbors_, len(self.counts_)), []
        for block in blocks(len(X), count * len(self.classes_), least=256):
            counts = self.counts_[self.index_.nearest(X[block], count)]
            parts.append(_vote(counts, self.n_neighbors_, self.prior_count))
        return np.concatenate(parts)

    def kneighbors(
        self, X: Any, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Array, Indices] | Indices:
        """Return the distances to the nearest training rows, and their row numbers."""
        X = kernel_inputs.check_new_points(self, X)
        count = self.n_neighbors_ if n_neighbors is None else n_neighbors
        _check_n_neighbors(count, len(self.places_))
        index = replace(self.index_, points=self.index_.points[self.places_])
        found = index.nearest(X, count)
        return (index.distances(X, found), found) if return_distance else found


def _vote(counts: Array, n_neighbors: int, prior_count: float) -> Array:
    """Return probabilities (n, k) from the class counts (n, points, k) at the nearest points.

    Rows at one point are equally near, so they share the votes that remain when it is reached.
    """
    sizes = counts.sum(axis=2)
    taken = np.clip(n_neighbors - (sizes.cumsum(axis=1) - sizes), 0, sizes)
    votes = np.einsum("ij,ijk->ik", taken / np.maximum(sizes, 1), counts)
    votes += prior_count / counts.shape[2]
    return votes / votes.sum(axis=1, keepdims=True)


def _best_n_neighbors(index: NeighborIndex, counts: Array, rows: Rows, prior_count: float) -> int:
    """Return the candidate with the least leave-one-out Brier score."""
    candidates = [k for k in _CANDIDATES if k <= rows.weights.sum() - rows.left_out.max()]
    if len(candidates) < 2:
        return 1
    count = min(candidates[-1] + 1, len(counts))
    places = number_rows(identifying_values(rows.points, index.kernel))
    queries, scores = rows.sample(_TUNING_ROWS), np.zeros(len(candidates))
    for block in blocks(len(queries), count * counts.shape[1], least=256):
        own = queries[block]
        found = index.nearest(rows.points[own], count)
        removed = rows.left_out[own, None] * rows.targets[own]
        others = counts[found] - (found == places[own, None])[:, :, None] * removed[:, None]
        for i, k in enumerate(candidates):
            errors = _vote(others[:, : k + 1], k, prior_count) - rows.targets[own]
            scores[i] += np.sum(rows.weights[own, None] * errors**2)
    return candidates[int(scores.argmin())]


class NeighborsDensity(DensityMixin, BaseEstimator):
    """The k-nearest-neighbour density estimate, for ranking rows by how unusual they are.

    p(x) = k / (n V), where V is the volume of the ball about x that reaches k of the n training
    rows. It adapts to the local density, but its integral is infinite rather than 1.

    Parameters
    ----------
    n_neighbors : k; by default the square root of the number of rows.
    normalize : divide each column by its standard deviation to find the neighbours. The density is
        still in the units of X.

    Attributes
    ----------
    n_neighbors_ : the k in use.
    index_, counts_ : the distinct training points, and the number of rows at each.

    Examples
    --------
    >>> from occamkit.smoothing import NeighborsDensity
    >>> model = NeighborsDensity(2).fit([[0.0], [1.0], [2.0], [10.0]])
    >>> model.score_samples([[0.5], [6.0]]).round(2).tolist()
    [-0.69, -2.77]
    """

    def __init__(self, n_neighbors: int | None = None, *, normalize: bool = True) -> None:
        self.n_neighbors = n_neighbors
        self.normalize = normalize

    @threads_by_size
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Keep the rows. y is ignored."""
        _checks.check_choice("normalize", self.normalize, (True, False))
        _checks.forget_fit(self)
        X = kernel_inputs.check_training_points(self, None, X)
        n_neighbors = round(math.sqrt(len(X))) if self.n_neighbors is None else self.n_neighbors
        _check_n_neighbors(n_neighbors, len(X))
        rows = Rows.merge(X, np.empty((len(X), 0)))
        if self.normalize or len(rows) == 1:
            check_columns_vary(rows.points, "Remove the column, or set normalize=False.")
        self.index_ = NeighborIndex(rows.points, _column_scale(X, self.normalize))
        self.n_neighbors_, self.counts_ = n_neighbors, rows.weights
        return self

    def score_samples(self, X: ArrayLike) -> Array:
        """Return the log density (n,). Where k rows lie at x itself, the ball reaches one more."""
        X = _checks.check_new_inputs(self, X)
        starts = range(0, len(X), _BLOCK_ROWS)
        return np.concatenate([self._log_density(X[i : i + _BLOCK_ROWS]) for i in starts])

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return the sum of the log densities."""
        return float(self.score_samples(X).sum())

    def _log_density(self, X: Array) -> Array:
        k, d = self.n_neighbors_, X.shape[1]
        found = self.index_.nearest(X, min(max(k, 2), len(self.counts_)))
        at_x = self.counts_[found[:, 0]] * (self.index_.distances(X, found[:, :1])[:, 0] == 0)
        inside = np.maximum(k, at_x + 1)
        last = (self.counts_[found].cumsum(axis=1) >= inside[:, None]).argmax(axis=1)
        radius = self.index_.distances(X, np.take_along_axis(found, last[:, None], axis=1))[:, 0]
        assert self.index_.scale is not None
        log_unit_ball = d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1)
        log_volume = log_unit_ball + d * np.log(radius) + np.log(self.index_.scale).sum()
        return np.log(inside / self.counts_.sum()) - log_volume


def _column_scale(X: Array, normalize: bool) -> Array:
    """Return the unit of each column. An infinite one switches a constant column off."""
    if not normalize:
        return np.ones(X.shape[1])
    spread = column_mean_and_spread(X)[1]
    return np.where(spread > 0, spread, np.inf)


def _check_n_neighbors(n_neighbors: int, n_rows: int) -> None:
    _checks.check_count(n_neighbors=n_neighbors)
    if n_neighbors > n_rows:
        raise InputError(
            f"n_neighbors={n_neighbors}, but there are only n_samples={n_rows} rows. Lower it."
        )
