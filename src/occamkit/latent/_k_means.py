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
from occamkit._memory import check_memory
from occamkit._types import Array, Indices, Seed
from occamkit.errors import InputError
from occamkit.inference._k_means import k_means, nearest_centers

_BLOCK_ROWS = 4096


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """The centres that leave the least sum of squared distances from each row to its nearest.

    standardize : measure each column in its standard deviations, so that units do not matter.
        False takes distances as they are, as scikit-learn does.
    n_init : the number of k-means++ starts. The tightest result is kept.

    Attributes
    ----------
    cluster_centers_ : (n_clusters, d), in the units of X, the heaviest cluster first.
    labels_ : (n,) each training row's cluster.
    inertia_ : the weighted sum of squared distances, in the units of `scale_`.
    mean_, scale_ : (d,), with distances taken between rows of (X - mean_) / scale_.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        standardize: bool = True,
        n_init: int = 10,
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
        check_count(n_clusters=self.n_clusters, n_init=self.n_init, max_iter=self.max_iter)
        check_choice("standardize", self.standardize, (True, False))
        rng = check_random_state(self.random_state)
        X = check_inputs(self, X, reset=True, finite=True)
        given = check_sample_weight(sample_weight, len(X))
        given = np.ones(len(X)) if given is None else given
        # Sorted and merged, so that neither the rows' order nor their copies sway the starts.
        rows, which = np.unique(X[given > 0], axis=0, return_inverse=True)
        weights = np.bincount(which.ravel(), given[given > 0]).astype(np.float64)
        k = min(self.n_clusters, len(rows))
        job = f"{k:,} clusters of {len(rows):,} rows"
        check_memory(len(rows) * (k + 4.0 * X.shape[1]), job, "Use fewer clusters or rows.")

        mean = rows[0] + np.average(rows - rows[0], axis=0, weights=weights)
        reach = np.abs(rows - mean).max(axis=0)
        reach[reach == 0] = np.inf
        scale = np.ones(len(mean))
        if self.standardize:
            squares = np.average(((rows - mean) / reach) ** 2, axis=0, weights=weights)
            scale = reach * np.sqrt(np.where(squares > 0, squares, 1))
        elif reach[np.isfinite(reach)].max(initial=0) > 1e150:
            raise InputError("X is too large to square. Rescale it, or set standardize=True.")
        found = k_means((rows - mean) / scale, k, self.n_init, self.max_iter, rng, weights)
        if not found.converged:
            warn_iteration_cap("k-means", self.max_iter)
        order = np.argsort(-np.bincount(found.labels, weights, k), kind="stable")
        self.cluster_centers_ = mean + found.centers[order] * np.where(scale < np.inf, scale, 0)
        self.mean_, self.scale_, self.n_iter_ = mean, scale, found.n_iter
        self.labels_, self.inertia_ = self._assign(X, given)
        return self

    def predict(self, X: ArrayLike) -> Indices:
        """Return the nearest cluster (n,) of each row."""
        return self._assign(check_new_inputs(self, X), None)[0]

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
        return -self._assign(X, check_sample_weight(sample_weight, len(X)))[1]

    def _assign(self, X: Array, weights: Array | None) -> tuple[Indices, float]:
        """Return the rows' clusters and inertia."""
        points, centers = self._scaled(X)
        blocks = np.split(points, range(_BLOCK_ROWS, len(X), _BLOCK_ROWS))
        labels = np.concatenate([nearest_centers(block, centers) for block in blocks])
        squares = np.sum((points - centers[labels]) ** 2, axis=1)
        return labels, float(np.sum(squares if weights is None else weights * squares))
