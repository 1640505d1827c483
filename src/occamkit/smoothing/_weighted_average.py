"""What Nadaraya-Watson regression and the Parzen classifier share: both average their targets."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from occamkit import _checks
from occamkit._estimator._kernel_inputs import Points, as_kernel
from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.smoothing._bandwidth import search_bandwidth
from occamkit.smoothing._base import KernelEstimator
from occamkit.smoothing._leave_one_out import Task
from occamkit.smoothing._rows import Rows
from occamkit.smoothing._windows import check_bandwidth, shares


def check_search_arguments(estimator: Any) -> None:
    _checks.check_count(max_iter=estimator.max_iter)
    if estimator.max_tuning_rows is not None:
        _checks.check_count(max_tuning_rows=estimator.max_tuning_rows, minimum=2)


def fit_bandwidth(estimator: Any, rows: Rows, task: Task) -> tuple[Array, int]:
    """Return the estimator's own bandwidths, or else the best ones, and the steps taken."""
    if estimator.bandwidth is not None:
        n_columns = rows.points.shape[1]
        return check_bandwidth(estimator.bandwidth, n_columns, finite=task == "density"), 0
    search = search_bandwidth(rows, task, estimator.max_tuning_rows, estimator.max_iter)
    if not search.converged:
        _checks.warn_iteration_cap(type(estimator).__name__, estimator.max_iter)
    return search.bandwidth, max(search.n_iter, 1)


class WeightedAverage(KernelEstimator):
    """Predicts the mean of the training targets under Gaussian windows, or under a kernel."""

    bandwidth: ArrayLike | None

    def _fit_windows(
        self, X: Points, targets: Array, sample_weight: ArrayLike | None, task: Task
    ) -> Rows:
        check_search_arguments(self)
        kernel = None if self.kernel is None else as_kernel(self.kernel, X)
        if kernel is not None and self.bandwidth is not None:
            raise InputError("Give bandwidth or kernel, not both: a kernel has its own width.")
        rows = Rows.merge(X, targets, sample_weight, kernel)
        if kernel is None:
            self.bandwidth_: Array | None
            self.bandwidth_, self.n_iter_ = fit_bandwidth(self, rows, task)
        else:
            kernel = kernel.for_data(*rows.mean_and_spread(kernel), standardize=True)
            self.bandwidth_, self.n_iter_ = None, 0
        self.kernel_, self.points_, self.weights_ = kernel, rows.points, rows.weights
        return rows

    def _shares(self, X: Points) -> Iterator[tuple[slice, Array]]:
        return shares(X, self.points_, self.weights_, self.bandwidth_, self.kernel_)

    def _average(self, X: Points, targets: Array) -> Array:
        return np.concatenate([matmul(share, targets) for _, share in self._shares(X)])
