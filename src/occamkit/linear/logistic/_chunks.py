"""Training data for the logistic models on Dask. Every sum over rows runs on the workers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import type_of_target

from occamkit._arrays import as_input_errors, is_dask
from occamkit._checks import check_choice, class_factors
from occamkit._types import Array, Indices
from occamkit.errors import InputError
from occamkit.inference._weight_prior import HessianFactor, WeightPrior
from occamkit.inference.chunks import ChunkedRows
from occamkit.linear.logistic._design import ColumnSummary
from occamkit.linear.logistic._encoding import Encoding, counted_classes
from occamkit.linear.logistic._labelled_rows import LabelledRows, without_weightless

Summary = TypeVar("Summary")


@dataclass(frozen=True, eq=False)
class _ClassTotals:
    """Sorted labels and the weight of each. Merged by `+`."""

    labels: NDArray[Any]
    totals: Array

    @classmethod
    def of(cls, labels: NDArray[Any], weights: Array | None) -> "_ClassTotals":
        with as_input_errors():
            labels, codes = np.unique(labels, return_inverse=True)
        return cls(labels, np.bincount(codes, weights).astype(np.float64))

    def __add__(self, other: "_ClassTotals") -> "_ClassTotals":
        return self.of(np.append(self.labels, other.labels), np.append(self.totals, other.totals))


@dataclass(frozen=True, eq=False)
class LabelledChunks:
    """What `LabelledRows` offers, for rows that stay on the workers."""

    encoding: Encoding
    class_totals: Array
    chunks: ChunkedRows

    @classmethod
    def from_input(cls, estimator: Any, X: Any, y: Any, sample_weight: Any) -> "LabelledChunks":
        """Find the classes in one pass, and the columns' scale in another."""
        check_choice("fit_intercept", estimator.fit_intercept, (True, False))
        chunks = ChunkedRows.from_training_data(estimator, X, y, sample_weight)
        seen = chunks.reduce(_count_classes)
        factors = class_factors(estimator.class_weight, seen.labels, seen.totals)
        totals = seen.totals * factors
        classes = counted_classes(seen.labels, totals)
        chunks = chunks.map(_with_codes, seen.labels, factors, classes)
        columns = chunks.reduce(_summarize_columns)
        encoding = Encoding(classes, columns, bool(estimator.fit_intercept))
        return cls(encoding, totals[totals > 0], chunks)

    @property
    def n_samples(self) -> int:
        return self.chunks.n_samples

    def reduce(self, function: Callable[..., Summary], *args: Any) -> Summary:
        """Return the sum of function(rows, *args) over the chunks, each as `LabelledRows`."""
        return self.chunks.reduce(_on_chunk, self.encoding, function, *args)

    def select(self, chosen: Indices) -> "LabelledChunks":
        """Return the rows at these sorted positions."""
        return replace(self, chunks=self.chunks.select(chosen))

    def problem(self, precision: Array, mixing: Array | None = None) -> "ChunkedWeightSpace":
        """Return the log joint of the weights on the design, or on design @ mixing."""
        return ChunkedWeightSpace(self, precision, mixing)


Rows: TypeAlias = LabelledRows | LabelledChunks


def prepare_rows(estimator: Any, X: Any, y: Any, sample_weight: Any) -> Rows:
    """Validate the data for an estimator that has `fit_intercept` and `class_weight`."""
    kind = LabelledChunks if is_dask(X) else LabelledRows
    return kind.from_input(estimator, X, y, sample_weight)


@dataclass(frozen=True, eq=False)
class SummedExpansion:
    """A log density near one point: its value, gradient, and the data's share of its Hessian."""

    value: float
    gradient: Array
    total_curvature: float
    blocks: Array

    def __add__(self, other: "SummedExpansion") -> "SummedExpansion":
        return SummedExpansion(
            self.value + other.value,
            self.gradient + other.gradient,
            self.total_curvature + other.total_curvature,
            self.blocks + other.blocks,
        )


class ChunkedWeightSpace(WeightPrior):
    """`WeightSpace` on Dask. One pass gives the value, gradient and Hessian together."""

    is_sketched = False

    def __init__(self, rows: LabelledChunks, precision: Array, mixing: Array | None) -> None:
        super().__init__(rows.encoding.likelihood, precision)
        self.rows, self.mixing = rows, mixing
        self.with_hessian = True

    def evaluate(self, point: Array) -> tuple[float, SummedExpansion]:
        """Return the log joint at the weights `point`, and its expansion there."""
        data = self.rows.reduce(_expand, point, self.mixing, self.with_hessian)
        value = data.value + self.log_prior(point)
        return value, replace(data, value=value, gradient=data.gradient - self.prior_times(point))

    def newton_step(self, state: SummedExpansion) -> tuple[Array, float]:
        """Return the Newton step and decrement."""
        step = self.factor(state).solve(state.gradient)
        return step, float(np.sum(step * state.gradient))

    def factor(self, state: SummedExpansion, *, exact: bool = True) -> HessianFactor:
        """Factorise the negative Hessian, which is always exact."""
        return self.factor_with_prior(state.blocks.copy())


def _count_classes(X: Array, y: NDArray[Any], weights: Array | None) -> _ClassTotals:
    if y.size != len(y):
        raise InputError(f"y has {y.shape[1]} columns, but needs one label a row.")
    seen = _ClassTotals.of(y.ravel(), weights)
    # Repeated, because scikit-learn warns of a target whose values are mostly distinct.
    with as_input_errors():
        kind = type_of_target(seen.labels.repeat(3), input_name="y")
    if kind not in ("binary", "multiclass"):
        raise InputError(f"Unknown label type: {kind}. Give y as text or whole numbers.")
    return seen


def _with_codes(
    X: Array,
    y: NDArray[Any],
    weights: Array | None,
    labels: NDArray[Any],
    factors: Array,
    classes: NDArray[Any],
) -> tuple[Array, Indices, Array]:
    """Replace labels by their places in `classes`, and apply each label's factor to the weights."""
    factors = factors[np.searchsorted(labels, y.ravel())]
    return X, np.searchsorted(classes, y.ravel()), factors if weights is None else factors * weights


def _summarize_columns(X: Array, codes: Indices, weights: Array) -> ColumnSummary:
    X, _, weights = without_weightless(X, codes, weights)
    return ColumnSummary.from_data(X, weights)


def _on_chunk(
    X: Array,
    codes: Indices,
    weights: Array,
    encoding: Encoding,
    function: Callable[..., Any],
    *args: Any,
) -> Any:
    X, codes, weights = without_weightless(X, codes, weights)
    if not len(codes):
        return None
    return function(LabelledRows(encoding, encoding.design(X), codes, weights), *args)


def _expand(
    rows: LabelledRows, point: Array, mixing: Array | None, with_hessian: bool
) -> SummedExpansion:
    problem = rows.problem(np.zeros(point.shape[1]), mixing)
    value, state = problem.evaluate(point)
    blocks = problem.data_hessian(state) if with_hessian else np.zeros(0)
    return SummedExpansion(value, state.gradient, state.total_curvature, blocks)
