"""Training data for the logistic models, in memory: checked, weighted, centred and scaled."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from occamkit._arrays import check_finite
from occamkit._checks import (
    check_choice,
    check_classification_data,
    check_new_inputs,
    check_sample_weight,
    class_factors,
)
from occamkit._types import Array, Indices
from occamkit.inference._weight_space import WeightSpace
from occamkit.linear.logistic._design import ColumnSummary, ScaledDesign
from occamkit.linear.logistic._encoding import Encoding, counted_classes

Summary = TypeVar("Summary")


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """Rows of positive weight, with each label as an index into `encoding.classes`."""

    encoding: Encoding
    design: ScaledDesign
    codes: Indices
    weights: Array

    @classmethod
    def from_input(
        cls, estimator: Any, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> "LabelledRows":
        """Validate the data for an estimator that has `fit_intercept` and `class_weight`."""
        X, labels, codes, weights = check_labelled_data(estimator, X, y, sample_weight)
        totals = np.bincount(codes, weights).astype(np.float64)
        factors = class_factors(estimator.class_weight, labels, totals)
        classes = counted_classes(labels, totals * factors)
        codes, weights = np.searchsorted(classes, labels)[codes], weights * factors[codes]
        X, codes, weights = without_weightless(X, codes, weights)
        columns = ColumnSummary.from_data(X, weights)
        encoding = Encoding(classes, columns, bool(estimator.fit_intercept))
        return cls(encoding, encoding.design(X), codes, weights)

    @property
    def n_samples(self) -> int:
        return len(self.codes)

    @property
    def class_totals(self) -> Array:
        """The weight of each class."""
        return np.bincount(self.codes, self.weights, len(self.encoding.classes)).astype(np.float64)

    def reduce(self, function: Callable[..., Summary], *args: Any) -> Summary:
        """Return function(self, *args), which rows on Dask sum over their chunks."""
        return function(self, *args)

    def select(self, chosen: Indices) -> "LabelledRows":
        """Return the rows at these sorted positions."""
        return LabelledRows(
            self.encoding, self.design[chosen], self.codes[chosen], self.weights[chosen]
        )

    def problem(self, precision: Array, mixing: Array | None = None) -> WeightSpace:
        """Return the log joint of the weights on the design, or on design @ mixing."""
        design = self.design if mixing is None else self.design.mixed(mixing)
        return WeightSpace(self.encoding.likelihood, design, self.codes, self.weights, precision)


def check_labelled_data(
    estimator: Any, X: Any, y: Any, sample_weight: Any, *, reset: bool = True
) -> tuple[Any, NDArray[Any], Indices, Array]:
    """Return X as an array or CSR matrix, the labels, codes and weights. X may yet hold NaN."""
    check_choice("fit_intercept", estimator.fit_intercept, (True, False))
    X, labels, codes = check_classification_data(
        estimator, X, y, reset=reset, finite=False, accept_sparse="csr"
    )
    if sparse.issparse(X) and not (X := sparse.csr_array(X)).has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    weights = check_sample_weight(sample_weight, len(codes))
    return X, labels, codes, np.ones(len(codes)) if weights is None else weights


def check_new_rows(estimator: Any, X: Any) -> Any:
    """Return X as a finite array or CSR matrix, once it matches what the estimator saw."""
    if sparse.issparse(X) and X.ndim == 2:
        check_finite(X, "X")
    return check_new_inputs(estimator, X, accept_sparse="csr")


def without_weightless(X: Any, codes: Indices, weights: Array) -> tuple[Any, Indices, Array]:
    """Drop the rows of weight zero."""
    if weights.all():
        return X, codes, weights
    # Now, while a bad value can still be named by its own row.
    check_finite(X, "X")
    counted = np.flatnonzero(weights)
    return X[counted], codes[counted], weights[counted]
