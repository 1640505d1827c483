"""The base of classifiers that see their rows only through a summary of each class."""

from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from occamkit._arrays import as_float_array, as_input_errors, check_finite, is_dask
from occamkit._checks import (
    check_classification_data,
    check_fitted,
    check_new_inputs,
    check_sample_weight,
    forget_fit,
)
from occamkit._estimator._fitting import weighted_fit
from occamkit._scoring import Classifier
from occamkit._types import Array, Indices
from occamkit.errors import InputError, NotFittedError
from occamkit.inference.chunks import ChunkedRows
from occamkit.linear._light_weights import warn_if_shares
from occamkit.linear.discriminants._class_moments import class_union

# Takes X, the classes, each row's index into them, and positive weights or None. The summary has
# `classes`, their `weights`, `including(classes)` and `+`.
Summarizer: TypeAlias = Callable[[Array, NDArray[Any], Indices, Array | None], Any]


class SummaryClassifier(Classifier, BaseEstimator):
    """Sample weights, `partial_fit` and Dask input, which all reduce to adding summaries."""

    classes_: NDArray[Any]
    summary_: Any

    def _check_arguments(self) -> None:
        """Refuse bad constructor arguments before any data is read."""

    def _summarizer(self) -> Summarizer:
        raise NotImplementedError

    def _check_summary(self, summary: Any) -> None:
        """Refuse, in `fit` alone, what later chunks could still put right in `partial_fit`."""

    def _fit_summary(self, summary: Any) -> None:
        """Set the model's own attributes from a summary of at least two classes."""
        raise NotImplementedError

    @weighted_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to arrays or dataframes, in memory or on Dask. A weight of k is k copies of a row."""
        self._check_arguments()
        forget_fit(self)
        summary = self._summarize(X, y, sample_weight, reset=True)
        if len(summary.classes) < 2:
            raise InputError(
                f"The rows of positive weight hold only one class, {summary.classes.tolist()[0]!r}."
                " At least 2 are needed."
            )
        self._check_summary(summary)
        return self._adopt(summary)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add rows. The result is that of `fit` on all rows so far, whatever their order.

        A class may first appear in any chunk. Listing `classes` gives each its column from the
        start; one that has no rows yet is never predicted.
        """
        self._check_arguments()
        warn_if_shares(sample_weight, getattr(self, "n_samples_seen_", 0.0))
        earlier = getattr(self, "summary_", None)
        if earlier is not None and not is_dask(X) and _all_zero(sample_weight):
            # The rows are checked like any others, and add nothing.
            self._summarize(X, y, np.ones(np.asarray(sample_weight).shape), reset=False)
            if classes is None:
                return self
            return self._adopt(earlier.including(declared_classes(classes, earlier.classes[:0])))
        summary = self._summarize(X, y, sample_weight, reset=earlier is None)
        if classes is not None:
            summary = summary.including(declared_classes(classes, summary.classes))
        if earlier is None:
            return self._adopt(summary)
        if type(earlier) is not type(summary):
            raise InputError(
                "covariance has changed to or from 'diagonal' since the earlier rows, which were "
                "not kept. Change it back, or start again with fit."
            )
        return self._adopt(earlier + summary)

    def _adopt(self, summary: Any) -> Self:
        if np.count_nonzero(summary.weights) > 1:
            self._fit_summary(summary)
        self.summary_ = summary
        self.classes_ = summary.classes
        self.n_samples_seen_ = float(summary.weights.sum())
        return self

    def _summarize(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> Any:
        summarize = self._summarizer()
        if is_dask(X):
            return summarize_chunks(self, X, y, sample_weight, summarize, reset=reset)
        # The summaries find NaN and infinity without a pass of their own.
        X, classes, codes = check_classification_data(self, X, y, reset=reset, finite=False)
        weights = check_sample_weight(sample_weight, len(X))
        return summarize(*counted_rows(X, classes, codes, weights))

    def _check_ready(self) -> None:
        check_fitted(self)
        if np.count_nonzero(self.summary_.weights) < 2:
            raise NotFittedError(
                f"This {type(self).__name__} has seen only one class so far. "
                "Call partial_fit with rows of another."
            )

    def _check_new(self, X: ArrayLike) -> Any:
        self._check_ready()
        return check_new_inputs(self, X)


def _all_zero(sample_weight: ArrayLike | None) -> bool:
    return sample_weight is not None and not as_float_array(sample_weight).any()


def declared_classes(classes: ArrayLike, seen: NDArray[Any]) -> NDArray[Any]:
    """Return partial_fit's `classes` sorted, once they hold every label that was seen."""
    with as_input_errors():
        declared = np.unique(classes)
    if len(class_union(declared, seen)) > len(declared):
        label = np.setdiff1d(seen, declared).tolist()[0]
        raise InputError(f"y holds the label {label!r}, which is not in classes. Add it there.")
    return declared


def counted_rows(
    X: Array, classes: NDArray[Any], codes: Indices, weights: Array | None
) -> tuple[Array, NDArray[Any], Indices, Array | None]:
    """Drop the rows of weight zero, and the classes that have no others."""
    if weights is None or weights.all():
        return X, classes, codes, weights
    # Checked while the rows still have the user's numbering.
    check_finite(X, "X")
    counted = weights > 0
    present, codes = np.unique(codes[counted], return_inverse=True)
    return X[counted], classes[present], codes, weights[counted]


def summarize_chunks(
    estimator: Any, X: Any, y: Any, sample_weight: Any, summarize: Summarizer, *, reset: bool
) -> Any:
    """Return the summary of Dask input, added up on the workers."""
    rows = ChunkedRows.from_training_data(estimator, X, y, sample_weight, reset)
    return rows.reduce(_summarize_chunk, summarize)


def _summarize_chunk(X: Any, y: NDArray[Any], weights: Array | None, summarize: Summarizer) -> Any:
    if weights is not None and not weights.any():
        return None
    with as_input_errors():
        y = column_or_1d(y)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
    return summarize(*counted_rows(X, classes, codes, weights))
