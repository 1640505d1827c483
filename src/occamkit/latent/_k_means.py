"""Clustering by k-means."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)

from occamkit._checks import (
    check_choice,
    check_count,
    check_inputs,
    check_new_inputs,
    check_random_state,
    check_sample_weight,
    forget_fit,
    warn_iteration_cap,
)
from occamkit._estimator._fitting import threads_by_size
from occamkit._linalg import matmul
from occamkit._memory import check_memory
from occamkit._types import Array, Indices, Seed
from occamkit.errors import InputError
from occamkit.inference._k_means import inertia, k_means
from occamkit.latent._scores import project


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Split the rows into clusters, so that each row is as near as possible to its cluster's mean.

    Parameters
    ----------
    n_clusters : the number of clusters. There is at most one for each distinct row.
    standardize : measure each column in its standard deviations, so that units do not matter.
        False takes distances as they are, as scikit-learn does.
    n_init : the number of k-means++ starts, of which the one with the least inertia is kept.
        "auto" compares up to ten on a sample of the rows, and runs only the best to the end.
    max_iter : the most iterations of one start. Reaching it gives a warning.
    random_state : seeds the starts.

    Attributes
    ----------
    cluster_centers_ : (n_clusters, d), in the units of X, the heaviest cluster first.
    labels_ : (n,) each training row's cluster.
    inertia_ : the weighted sum of squared distances, in the units of `scale_`.
    mean_, scale_ : (d,), with distances taken between rows of (X - mean_) / scale_.

    Examples
    --------
    >>> from occamkit.latent import KMeans
    >>> model = KMeans(2, random_state=0).fit([[1.0], [2.0], [3.0], [10.0], [12.0]])
    >>> model.cluster_centers_.round(1).tolist()
    [[2.0], [11.0]]
    >>> model.predict([[0.0], [9.0]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        standardize: bool = True,
        n_init: int | str = "auto",
        max_iter: int = 300,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.standardize = standardize
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state

    @threads_by_size
    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the clusters, at most one for each distinct row. A weight of k is k copies."""
        forget_fit(self)
        check_count(n_clusters=self.n_clusters, max_iter=self.max_iter)
        if isinstance(self.n_init, str):
            check_choice("n_init, unless a number,", self.n_init, ("auto",))
            n_starts = None
        else:
            check_count(n_init=(n_starts := self.n_init))
        check_choice("standardize", self.standardize, (True, False))
        rng = check_random_state(self.random_state)
        X = check_inputs(self, X, reset=True, finite=True)
        given = check_sample_weight(sample_weight, len(X))
        job = f"{min(self.n_clusters, len(X)):,} clusters of {len(X):,} rows"
        needed = len(X) * (1.5 * min(self.n_clusters, len(X)) + 2.0 * X.shape[1])
        check_memory(needed, job, "Use fewer clusters or rows.")
        if given is None:
            rows, weights = X, np.ones(len(X))
        else:
            rows, weights = X[given > 0], given[given > 0]
        points, mean, scale = _standardized(rows, weights / weights.sum(), each=self.standardize)
        distinct, weights = _distinct_rows(points, weights)
        k = min(self.n_clusters, len(distinct))
        found = k_means(points, k, n_starts, self.max_iter, rng, weights, distinct)
        if not found.converged:
            warn_iteration_cap("k-means", self.max_iter)
        order = np.argsort(-np.bincount(found.labels, weights, k), kind="stable")
        centers = found.centers[order]
        self.cluster_centers_ = mean + centers * np.where(scale < np.inf, scale, 0)
        self.mean_, self.scale_, self.n_iter_ = mean, scale, found.n_iter
        self.labels_ = self._nearest(X)
        if given is None:
            self.inertia_ = inertia(points, centers, self.labels_)
        else:
            self.inertia_ = inertia(points, centers, self.labels_[given > 0], given[given > 0])
        return self

    def predict(self, X: ArrayLike) -> Indices:
        """Return the nearest cluster (n,) of each row."""
        return self._nearest(check_new_inputs(self, X))

    def transform(self, X: ArrayLike) -> Array:
        """Return each row's distance (n, n_clusters) from each centre, in the units of `scale_`."""
        X = check_new_inputs(self, X)
        job = f"The distances of {len(X):,} rows"
        check_memory(len(X) * len(self.cluster_centers_), job, "Transform them in parts.")
        return cdist(*self._scaled(X))

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _scaled(self, X: Array) -> tuple[Array, Array]:
        """Return the rows and the centres, in the units of the distances."""
        return (X - self.mean_) / self.scale_, (self.cluster_centers_ - self.mean_) / self.scale_

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the inertia of these rows."""
        X = check_new_inputs(self, X)
        weights = check_sample_weight(sample_weight, len(X))
        return -inertia(*self._scaled(X), self._nearest(X), weights)

    def _nearest(self, X: Array) -> Indices:
        centers = (self.cluster_centers_ - self.mean_) / self.scale_
        # The nearest centre c has the greatest x.c - |c|² / 2.
        squares = np.vecdot(centers, centers)
        closeness = project(X, self.mean_, (centers / self.scale_).T, squares.max())
        closeness -= squares / 2
        return closeness.argmax(axis=1)


def _standardized(X: Array, shares: Array, *, each: bool) -> tuple[Array, Array, Array]:
    """Return (X - mean) / scale, the mean and the scale, which is 1 unless `each` column has one.

    A constant column has an infinite scale, so that new values in it do not count.
    """
    # Subtracting a row is exact for a constant column or a large offset.
    points = np.subtract(X, X[0], order="C")
    shift = matmul(points.T, shares)
    points -= shift
    with np.errstate(over="ignore"):
        weighted = len(X) * shares[:, None] * points if np.ptp(shares) else points
        scale = np.sqrt(np.einsum("ij,ij->j", weighted, points) / len(X))
    if (unsquarable := ~((scale > 1e-140) & (scale < 1e140))).any():
        scale[unsquarable] = np.hypot.reduce(np.sqrt(shares)[:, None] * points[:, unsquarable])
    if each:
        scale[scale == 0] = np.inf
        points *= 1 / scale
    elif scale.max() > 1e140 or 0 < scale.max() < 1e-140:
        raise InputError(
            "The values of X are too large or too small to square. Rescale them, or set "
            "standardize=True."
        )
    return points, X[0] + shift, scale if each else np.ones(len(scale))


def _distinct_rows(points: Array, weights: Array) -> tuple[Indices, Array]:
    """Sort the rows and merge copies, so that neither their order nor copies sway the starts."""
    # One number tells rows apart, and sorts far faster than they do. BLAS could round copies apart.
    keys = np.einsum("ij,j->i", points, np.sin(np.arange(1.0, points.shape[1] + 1)))
    order = keys.argsort()
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-np.inf))
    return order[firsts], np.add.reduceat(weights[order], firsts)
