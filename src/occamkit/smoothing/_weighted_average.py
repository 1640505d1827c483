"""What Nadaraya-Watson regression and the Parzen classifier share: both average their targets."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from occamkit import _checks
from occamkit._estimator._kernel_blocks import kernel_blocks
from occamkit._estimator._kernel_inputs import Points, as_kernel
from occamkit._types import Array, Indices
from occamkit.errors import InputError
from occamkit.smoothing._bandwidth import Folds, Search, search_bandwidth
from occamkit.smoothing._base import KernelEstimator
from occamkit.smoothing._leave_one_out import Blocks, LeaveOneOut, Task
from occamkit.smoothing._rows import Rows
from occamkit.smoothing._windows import check_bandwidth, shares

# The quantile of the training rows' total weights that marks the edge of the data, and the number
# of rows that place it.
_EDGE, _EDGE_ROWS = 0.05, 100
# The training rows keep enough of a share to say which class is the likeliest.
_LEAST_LOG_SHARE = -20.0


def check_search_arguments(estimator: Any) -> None:
    _checks.check_count(max_iter=estimator.max_iter)
    if estimator.max_tuning_rows is not None:
        _checks.check_count(max_tuning_rows=estimator.max_tuning_rows, minimum=2)


def fit_bandwidth(estimator: Any, rows: Rows, task: Task) -> Search:
    """Return the estimator's own bandwidths, or else the best ones."""
    if estimator.bandwidth is not None:
        n_columns = rows.points.shape[1]
        given = check_bandwidth(estimator.bandwidth, n_columns, finite=task == "density")
        return Search(given, 0, True)
    search = search_bandwidth(rows, task, estimator.max_tuning_rows, estimator.max_iter)
    if not search.converged:
        _checks.warn_iteration_cap(type(estimator).__name__, estimator.max_iter)
    return replace(search, n_iter=max(search.n_iter, 1))


class WeightedAverage(KernelEstimator):
    """Predicts the mean of the training targets under Gaussian windows, or under a kernel."""

    bandwidth: ArrayLike | None
    prior_count: float
    # Where the training rows weigh less than this in all, the prior makes up the difference.
    _least_log_weight_: float = -math.inf

    def _fit_windows(
        self, X: Points, targets: Array, sample_weight: ArrayLike | None, task: Task
    ) -> tuple[Rows, Callable[[Indices], Blocks]]:
        """Return the rows, and `_weights_of_others` for any of them."""
        check_search_arguments(self)
        _checks.check_non_negative(prior_count=self.prior_count)
        kernel = None if self.kernel is None else as_kernel(self.kernel, X)
        if kernel is not None and self.bandwidth is not None:
            raise InputError("Give bandwidth or kernel, not both: a kernel has its own width.")
        rows = Rows.merge(X, targets, sample_weight, kernel)
        folds: Folds = ()
        if kernel is None:
            self.bandwidth_: Array | None
            search = fit_bandwidth(self, rows, task)
            self.bandwidth_, self.n_iter_, folds = search.bandwidth, search.n_iter, search.folds
        else:
            kernel = kernel.for_data(*rows.mean_and_spread(kernel), standardize=True)
            self.bandwidth_, self.n_iter_ = None, 0
        self.kernel_, self.points_, self.weights_ = kernel, rows.points, rows.weights
        if self.prior_count and len(rows) > 1:
            others = self._weights_of_others(rows, (), rows.sample(_EDGE_ROWS))
            if logs := [units + np.log(weights.sum(axis=1)) for _, weights, units in others]:
                edge = np.quantile(np.concatenate(logs), _EDGE, method="lower")
                n = np.sum(rows.weights / rows.left_out)
                self._least_log_weight_ = float(edge + math.log(self.prior_count / n))
        return rows, partial(self._weights_of_others, rows, folds)

    def _weights_of_others(self, rows: Rows, folds: Folds, queries: Indices) -> Blocks:
        """Yield rows, the others' weights there, and the log of each row's unit of weight."""
        if self.kernel_ is None:
            assert self.bandwidth_ is not None
            criterion = LeaveOneOut(rows, "classification")
            for own, bandwidth in folds or [(queries, self.bandwidth_)]:
                yield from criterion.weights(bandwidth, np.intersect1d(own, queries))
            return
        for block, values in kernel_blocks(self.kernel_, rows.points[queries], rows.points):
            own, weights = queries[block], np.maximum(values, 0) * rows.weights
            weights[np.arange(len(own)), own] *= 1 - (rows.left_out / rows.weights)[own]
            if (reached := weights.any(axis=1)).any():
                yield own[reached], weights[reached], np.zeros(reached.sum())

    def _shares(self, X: Points) -> Iterator[tuple[Array, Array]]:
        return shares(X, self.points_, self.weights_, self.bandwidth_, self.kernel_)

    def _prior_shares(self, log_totals: Array) -> Array:
        """Return the prior's share (n, 1) of the weight: 0 near the data, and nearly 1 far away."""
        shortfall = np.clip(log_totals - self._least_log_weight_, _LEAST_LOG_SHARE, 0.0)
        return 1 - np.exp(shortfall)[:, None]
