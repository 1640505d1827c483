"""Nadaraya-Watson regression: the conditional of a Parzen density over inputs and target."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from occamkit._checks import check_non_negative, forget_fit
from occamkit._estimator._fitting import weighted_fit
from occamkit._estimator._kernel_inputs import (
    check_new_points,
    check_regression_points,
    weighted_mean_and_spread,
)
from occamkit._linalg import matmul
from occamkit._memory import check_memory
from occamkit._scoring import Regressor
from occamkit._types import Array
from occamkit.distributions import Mixture, Normal
from occamkit.smoothing._target_bandwidth import search_target_bandwidth
from occamkit.smoothing._weighted_average import WeightedAverage

# This many rows are enough to set one number.
_TARGET_SEARCH_ROWS = 500
# Up to this many distinct targets, each is a component of the predictive mixture.
_EXACT_COMPONENTS = 300
# Beyond, they share a grid of this spacing in target bandwidths. That keeps the mean, and adds
# at most a four-hundredth to each window's variance.
_GRID_SPACING = 0.1


class NadarayaWatson(Regressor, WeightedAverage):
    """Predicts a weighted mean of the training targets, in which nearer rows count for more.

    Parameters
    ----------
    bandwidth : the standard deviation of the Gaussian window, in the units of X: one number, or one
        for each column. By default each column's is chosen to minimise the leave-one-out squared
        error.
    target_bandwidth : the same for y, which only `predict_dist` uses. By default it maximises the
        leave-one-out log density.
    kernel : a kernel with no negative values, to weight the rows by in place of `bandwidth`. It is
        not tuned.
    prior_count : the weight of a prior pseudo-observation, which widens `predict_dist` far
        from the data. A higher count brings it in sooner, and 0 gives the textbook's estimate.
    max_iter : the limit on the steps of the search for the bandwidths.
    max_tuning_rows : the search scores at most this many rows, each against all the others.

    Attributes
    ----------
    bandwidth_ : (d,) the bandwidths in use; infinite for a constant column, and None with a kernel.
    target_bandwidth_, kernel_, n_iter_ : the values in use, and the steps of the search.
    points_, targets_, weights_ : the distinct training rows, and the total weight of each.

    Examples
    --------
    >>> import numpy as np
    >>> from occamkit.smoothing import NadarayaWatson
    >>> X = np.linspace(0, 6, 40)[:, None]
    >>> model = NadarayaWatson().fit(X, np.sin(X[:, 0]))
    >>> model.predict([[1.5], [4.5]]).round(1).tolist()
    [1.0, -1.0]
    """

    def __init__(
        self,
        bandwidth: ArrayLike | None = None,
        *,
        target_bandwidth: float | None = None,
        kernel: Any = None,
        prior_count: float = 1.0,
        max_iter: int = 200,
        max_tuning_rows: int | None = 2000,
    ) -> None:
        self.bandwidth = bandwidth
        self.target_bandwidth = target_bandwidth
        self.kernel = kernel
        self.prior_count = prior_count
        self.max_iter = max_iter
        self.max_tuning_rows = max_tuning_rows

    @weighted_fit
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Keep the rows, and choose the bandwidths that were not given."""
        if self.target_bandwidth is not None:
            check_non_negative(target_bandwidth=self.target_bandwidth)
        forget_fit(self)
        X, y = check_regression_points(self, self.kernel, X, y)
        rows, weights_of_others = self._fit_windows(X, y[:, None], sample_weight, "regression")
        self.targets_ = rows.targets[:, 0]
        if self.target_bandwidth is None:
            self.target_bandwidth_ = search_target_bandwidth(
                rows, lambda: weights_of_others(rows.sample(_TARGET_SEARCH_ROWS))
            )
        else:
            self.target_bandwidth_ = float(self.target_bandwidth)
        return self

    def predict(self, X: Any) -> Array:
        """Return the conditional mean (n,). Far from the data it is the nearest row's target."""
        parts = self._shares(check_new_points(self, X))
        return np.concatenate([matmul(share, self.targets_) for share, _ in parts])

    def predict_dist(self, X: Any) -> Mixture:
        """Return the conditional density: a mixture of normals about the training targets.

        Far from the data, one wide normal about the prediction takes over.
        """
        X = check_new_points(self, X)
        centers, assignment = _components(self.targets_, self.target_bandwidth_)
        check_memory(
            6 * len(X) * len(centers),
            f"A mixture of {len(centers):,} components for {len(X):,} rows",
            "Call predict_dist on fewer rows at a time.",
        )
        parts = [(share @ assignment, log_totals) for share, log_totals in self._shares(X)]
        weights, log_totals = map(np.concatenate, zip(*parts, strict=True))
        normals = [Normal(np.full(len(X), center), self.target_bandwidth_) for center in centers]
        if (prior := self._prior_shares(log_totals)).any():
            # The prediction's error, if the target there could be any of the training targets.
            predicted = matmul(weights, centers)
            (mean,), (spread,) = weighted_mean_and_spread(self.targets_[:, None], self.weights_)
            error = np.hypot(predicted - mean, np.hypot(spread, self.target_bandwidth_))
            normals.append(Normal(predicted, error))
            weights = np.hstack([(1 - prior) * weights, prior])
        return Mixture(normals, weights)


def _components(targets: Array, bandwidth: float) -> tuple[Array, sparse.csr_array]:
    """Return the mixture's centres (k,), and each training row's division among them (n, k)."""
    n = len(targets)
    centers, columns = np.unique(targets, return_inverse=True)
    spacing = _GRID_SPACING * bandwidth
    if len(centers) > _EXACT_COMPONENTS and np.ptp(centers) < 1e12 * spacing:
        below, fractions = np.divmod((targets - centers[0]) / spacing, 1)
        nodes, grid_columns = np.unique(np.append(below, below + 1), return_inverse=True)
        if len(nodes) < len(centers):
            places = np.tile(np.arange(n), 2), grid_columns
            division = sparse.csr_array((np.append(1 - fractions, fractions), places))
            return centers[0] + spacing * nodes, division
    return centers, sparse.csr_array((np.ones(n), (np.arange(n), columns)))
