"""What a regression keeps of its rows, whether they come in memory, in chunks or from Dask."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import column_or_1d

from occamkit._arrays import (
    as_array,
    as_checked_array,
    as_float_array,
    check_finite,
    is_dask,
)
from occamkit._checks import check_regression_data, check_sample_weight
from occamkit._estimator._outputs import SeveralOutputs
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.inference import Moments
from occamkit.inference.chunks import ChunkedRows


@dataclass(frozen=True, eq=False)
class RegressionSummary:
    """The Moments of some rows, merged by `+`.

    y_is_vector : whether y was (n,), so that results have no axis for the outputs.
    rows : (n, d + k + 1) each row's [x, y, weight], if they were asked for and are few enough.
    limit : the most values of X and y that `rows` may hold.
    """

    moments: Moments
    y_is_vector: bool
    rows: Array | None = None
    limit: int = 0

    def __add__(self, other: "RegressionSummary") -> "RegressionSummary":
        moments, rows, limit = self.moments + other.moments, None, max(self.limit, other.limit)
        if self.rows is not None and other.rows is not None:
            weights = np.concatenate([self.rows[:, -1], other.rows[:, -1]])
            if _few_enough(weights, len(moments.mean), limit):
                rows = np.vstack([self.rows, other.rows])
        return RegressionSummary(moments, self.y_is_vector, rows, limit)


def _few_enough(weights: Array, width: int, limit: int) -> bool:
    # A weight of k counts as k rows, so that copies of a row fall on the same side of the limit.
    return bool(np.maximum(weights, weights > 0).sum() * width <= limit)


def summarize_arrays(
    X: Array, y: Array, sample_weight: Array | None, limit: int = 0
) -> RegressionSummary:
    """Summarise X (n, d) and y (n,) or (n, k), and keep rows of up to `limit` values."""
    y = as_float_array(y)
    moments, rows = Moments.from_data(X, y, sample_weight), None
    if limit:
        weights = np.ones(len(X)) if sample_weight is None else sample_weight
        if _few_enough(weights, len(moments.mean), limit):
            counted = weights > 0
            rows = np.column_stack([X[counted], y[counted], weights[counted]])
    return RegressionSummary(moments, y.ndim == 1, rows, limit)


def check_rows(
    estimator: Any, X: Any, y: Any, sample_weight: Any, *, reset: bool
) -> tuple[Array, Array, Array | None]:
    """Return X, y and the weights as float64. X is not searched for NaN, which Moments finds."""
    if y is not None and getattr(y, "ndim", 2) != 1 and _takes_many_outputs(estimator):
        y = as_checked_array(y, "y", ensure_2d=False)
        check_finite(y, "y")
        first_output = y if y.ndim == 1 else y[:, 0]
        if y.shape[1:] == (1,) and isinstance(estimator, SeveralOutputs):
            # Like scikit-learn's BayesianRidge, such a model takes one column for a vector.
            y = column_or_1d(y, warn=True)
        X, _ = check_regression_data(estimator, X, first_output, reset=reset, finite=False)
    else:
        X, y = check_regression_data(estimator, X, y, reset=reset, finite=False)
    if not reset and np.shape(sample_weight) == (len(y),) and not np.any(as_array(sample_weight)):
        # A later chunk may be all zeros, because the rows before it carry weight.
        return X, y, np.zeros(len(y))
    return X, y, check_sample_weight(sample_weight, len(y))


def summarize(
    estimator: Any, X: Any, y: Any, sample_weight: Any, *, reset: bool, keep: int = 0
) -> RegressionSummary:
    """Check and summarise a user's input, on the workers if it is a Dask collection."""
    if not is_dask(X):
        return summarize_arrays(*check_rows(estimator, X, y, sample_weight, reset=reset), keep)
    name = type(estimator).__name__
    chunks = ChunkedRows.from_training_data(estimator, X, y, sample_weight, reset)
    summary = chunks.reduce(summarize_arrays, keep)
    if summary.moments.n_outputs != 1 and not _takes_many_outputs(estimator):
        raise InputError(
            f"y has {summary.moments.n_outputs} columns, but {name} takes one. "
            "Fit a model to each column."
        )
    return summary


def _takes_many_outputs(estimator: Any) -> bool:
    return bool(estimator.__sklearn_tags__().target_tags.multi_output)


def centred_problem(moments: Moments, fit_intercept: bool) -> Moments:
    """Return the moments that a fit sees: about the origin without an intercept, and with exact
    zeros for each column that varies only by rounding."""
    if not fit_intercept:
        moments = moments.about_origin()
    if (varies := moments.spread() > 0).all():
        return moments
    root = np.where(varies, moments.root, 0.0)
    return Moments(moments.weight, moments.mean, moments.mean_remainder, root, moments.n_features)
