"""Training data for the logistic models on Dask. Every sum over rows runs on the workers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import type_of_target

from occamkit._checks import as_input_errors, check_choice, class_factors, is_dask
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
class _Weighting:
    """Every label's factor from `class_weight`, and the classes that are left with some weight."""

    labels: NDArray[Any]
    factors: Array
    classes: NDArray[Any]

    def apply(self, X: Array, y: NDArray[Any], weights: Array | None) -> tuple[Any, Indices, Array]:
        factors = self.factors[np.searchsorted(self.labels, y.ravel())]
        codes = np.searchsorted(self.classes, y.ravel())
        return without_weightless(X, codes, factors if weights is None else factors * weights)


@dataclass(frozen=True, eq=False)
class DaskRows:
    """What `LabelledRows` offers, for rows that stay on the workers."""

    encoding: Encoding
    class_totals: Array
    chunks: ChunkedRows
    weighting: _Weighting

    @classmethod
    def from_input(cls, estimator: Any, X: Any, y: Any, sample_weight: Any) -> "DaskRows":
        """Find the classes in one pass, and the columns' scale in another."""
        check_choice("fit_intercept", estimator.fit_intercept, (True, False))
        if y is None:
            name = type(estimator).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None.")
        chunks = ChunkedRows.from_input(estimator, X, y, sample_weight)
        seen = chunks.reduce(_count_classes)
        factors = class_factors(estimator.class_weight, seen.labels, seen.totals)
        totals = seen.totals * factors
        weighting = _Weighting(seen.labels, factors, counted_classes(seen.labels, totals))
        columns = chunks.reduce(_summarize_columns, weighting)
        encoding = Encoding(weighting.classes, columns, bool(estimator.fit_intercept))
        return cls(encoding, totals[totals > 0], chunks, weighting)

    @property
    def n_samples(self) -> int:
        return self.chunks.n_samples

    def reduce(self, function: Callable[..., Summary], *args: Any) -> Summary:
        """Return the sum of function(rows, *args) over the chunks, each as `LabelledRows`."""
        parts = self.chunks.reduce(_on_chunk, self.encoding, self.weighting, function, args)
        return parts.total

    def select(self, chosen: Indices) -> "DaskRows":
        """Return the rows at these sorted positions."""
        return replace(self, chunks=self.chunks.select(chosen))

    def problem(self, precision: Array, mixing: Array | None = None) -> "ChunkedWeightSpace":
        """Return the log joint of the weights on the design, or on design @ mixing."""
        return ChunkedWeightSpace(self, precision, mixing)


Rows: TypeAlias = LabelledRows | DaskRows


def prepare_rows(estimator: Any, X: Any, y: Any, sample_weight: Any) -> Rows:
    """Validate the data for an estimator that has `fit_intercept` and `class_weight`."""
    return (DaskRows if is_dask(X) else LabelledRows).from_input(estimator, X, y, sample_weight)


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

    def __init__(self, rows: DaskRows, precision: Array, mixing: Array | None) -> None:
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


@dataclass(frozen=True, eq=False)
class _Partial:
    """A sum of which any term may be absent, as is that of a chunk with no weight."""

    total: Any = None

    def __add__(self, other: "_Partial") -> "_Partial":
        if self.total is None or other.total is None:
            return other if self.total is None else self
        return _Partial(self.total + other.total)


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


def _summarize_columns(
    X: Array, y: NDArray[Any], weights: Array | None, weighting: _Weighting
) -> ColumnSummary:
    X, _, weights = weighting.apply(X, y, weights)
    return ColumnSummary.from_data(X, weights)


def _on_chunk(
    X: Array,
    y: NDArray[Any],
    weights: Array | None,
    encoding: Encoding,
    weighting: _Weighting,
    function: Callable[..., Any],
    args: tuple[Any, ...],
) -> _Partial:
    X, codes, weights = weighting.apply(X, y, weights)
    if not len(codes):
        return _Partial()
    return _Partial(function(LabelledRows(encoding, encoding.design(X), codes, weights), *args))


def _expand(
    rows: LabelledRows, point: Array, mixing: Array | None, with_hessian: bool
) -> SummedExpansion:
    problem = rows.problem(np.zeros(point.shape[1]), mixing)
    value, state = problem.evaluate(point)
    blocks = problem.data_hessian(state) if with_hessian else np.zeros(0)
    return SummedExpansion(value, state.gradient, state.total_curvature, blocks)
