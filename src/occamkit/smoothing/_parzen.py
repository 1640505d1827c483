"""Parzen's density estimate, and the classifier that Bayes' rule makes of it."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin

from occamkit import _checks
from occamkit._classifier import ProbabilityClassifier
from occamkit._estimator import _kernel_inputs as kernel_inputs
from occamkit._estimator._fitting import weighted_fit
from occamkit._linalg import column_mean_and_spread, matmul
from occamkit._types import Array, Seed
from occamkit.errors import InputError
from occamkit.smoothing._rows import Rows, central_point, indicators
from occamkit.smoothing._weighted_average import (
    WeightedAverage,
    check_search_arguments,
    fit_bandwidth,
)
from occamkit.smoothing._windows import GaussianWindows


class ParzenDensity(DensityMixin, BaseEstimator):
    """A kernel density estimate: the mean of normal densities, one centred on each training row.

    Parameters
    ----------
    bandwidth : the standard deviation of the Gaussian window, in the units of X: one number, or one
        for each column. By default each column's is chosen to maximise the leave-one-out
        likelihood.
    max_iter : the limit on the steps of the search for the bandwidths.
    max_tuning_rows : the search scores at most this many rows, each against all the others.

    Attributes
    ----------
    bandwidth_, n_iter_ : the bandwidths (d,) in use, and the steps of the search.
    points_, weights_ : the distinct training rows, and the total weight of each.

    Examples
    --------
    >>> from occamkit.smoothing import ParzenDensity
    >>> model = ParzenDensity(bandwidth=1.0).fit([[0.0], [1.0], [5.0]])
    >>> model.score_samples([[0.5], [3.0]]).round(2).tolist()
    [-1.45, -3.28]
    """

    def __init__(
        self,
        bandwidth: ArrayLike | None = None,
        *,
        max_iter: int = 200,
        max_tuning_rows: int | None = 2000,
    ) -> None:
        self.bandwidth = bandwidth
        self.max_iter = max_iter
        self.max_tuning_rows = max_tuning_rows

    @weighted_fit
    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Keep the rows, and choose the bandwidths unless they were given. y is ignored."""
        check_search_arguments(self)
        _checks.forget_fit(self)
        X = kernel_inputs.check_training_points(self, None, X)
        rows = Rows.merge(X, np.empty((len(X), 0)), sample_weight)
        if self.bandwidth is None:
            check_columns_vary(rows.points, "Remove the column, or give bandwidth.")
        search = fit_bandwidth(self, rows, "density")
        self.bandwidth_, self.n_iter_ = search.bandwidth, search.n_iter
        self.points_, self.weights_ = rows.points, rows.weights
        return self

    def score_samples(self, X: ArrayLike) -> Array:
        """Return the log density at each row, shape (n,)."""
        X = _checks.check_new_inputs(self, X)
        shares, points = self.weights_ / self.weights_.sum(), self.points_
        windows = GaussianWindows.of(points, shares, self.bandwidth_, central_point(points))
        logs = [top + np.log(weights.sum(axis=1)) for _, weights, top in windows.weights_at(X)]
        return np.concatenate(logs) - np.log(math.sqrt(2 * math.pi) * self.bandwidth_).sum()

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return the sum of the log densities."""
        return float(self.score_samples(X).sum())

    def sample(self, size: int = 1, random_state: Seed = None) -> Array:
        """Draw rows from the density, shape (size, d)."""
        _checks.check_fitted(self)
        _checks.check_count(size=size)
        rng = _checks.check_random_state(random_state)
        centers = rng.choice(self.points_, size, p=self.weights_ / self.weights_.sum())
        return rng.normal(centers, self.bandwidth_)


def check_columns_vary(X: Array, remedy: str) -> None:
    """Refuse a constant column, along which a density would be infinite."""
    if len(X) == 1:
        raise InputError("A density cannot be estimated from 1 sample. Give more distinct rows.")
    if not (spread := column_mean_and_spread(X)[1]).all():
        raise InputError(f"Column {spread.argmin()} is constant, so it has no density. {remedy}")


class ParzenClassifier(ProbabilityClassifier, WeightedAverage):
    """Classifies by Bayes' rule, with a kernel density estimate for each class.

    A class's probability is its share of the training rows, when nearer rows count for more.

    Parameters
    ----------
    bandwidth : the standard deviation of the Gaussian window, in the units of X: one number, or one
        for each column. By default each column's is chosen to minimise the leave-one-out log loss.
    kernel : a kernel with no negative values, to weight the rows by in place of `bandwidth`. It is
        not tuned.
    prior_count : the weight of a prior pseudo-observation, which evens the probabilities far
        from the data. A higher count brings it in sooner, and 0 gives the textbook's estimate.
    max_iter : the limit on the steps of the search for the bandwidths.
    max_tuning_rows : the search scores at most this many rows, each against all the others.

    Attributes
    ----------
    classes_ : the sorted labels.
    bandwidth_, kernel_, n_iter_ : the values in use, and the steps of the search.
    points_, codes_, weights_ : the distinct training rows, their indices into `classes_`, and the
        total weight of each.

    Examples
    --------
    >>> from occamkit.smoothing import ParzenClassifier
    >>> X, y = [[0.0], [1.0], [2.0], [6.0], [7.0], [8.0]], ["low"] * 3 + ["high"] * 3
    >>> ParzenClassifier().fit(X, y).predict([[1.5], [6.5]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        bandwidth: ArrayLike | None = None,
        *,
        kernel: Any = None,
        prior_count: float = 1.0,
        max_iter: int = 200,
        max_tuning_rows: int | None = 2000,
    ) -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.prior_count = prior_count
        self.max_iter = max_iter
        self.max_tuning_rows = max_tuning_rows

    @weighted_fit
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Keep the rows, and choose the bandwidths unless they were given."""
        _checks.forget_fit(self)
        X, classes, codes = kernel_inputs.check_classification_points(self, self.kernel, X, y)
        targets = indicators(codes, len(classes))
        rows, _ = self._fit_windows(X, targets, sample_weight, "classification")
        self.classes_, self.codes_ = classes, rows.targets.argmax(axis=1)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class, shape (n, k)."""
        X = kernel_inputs.check_new_points(self, X)
        labels = indicators(self.codes_, len(self.classes_))
        parts = [(matmul(share, labels), log_totals) for share, log_totals in self._shares(X)]
        sums, log_totals = map(np.concatenate, zip(*parts, strict=True))
        sums += self._prior_shares(log_totals) * (1 / len(self.classes_) - sums)
        return sums / sums.sum(axis=1, keepdims=True)
