"""Summaries of each class's rows, which `+` merges exactly whichever classes each side holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._arrays import check_finite
from occamkit._linalg import binary_size, column_norms
from occamkit._types import Array, Indices
from occamkit.errors import InputError, NumericalError
from occamkit.inference._moments import Moments, _exact_sum

_BLOCK_DOUBLES = 2**16


def class_union(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """Return the sorted labels of both. numpy alone would turn numbers into text to merge them."""
    samples = first[:1].tolist() + second[:1].tolist()
    if len({isinstance(label, str) for label in samples}) > 1:
        raise InputError(
            f"The labels mix text and numbers, such as {samples[0]!r} and {samples[1]!r}. "
            "Give labels of one type in every chunk."
        )
    return np.union1d(first, second)


def placed(values: Array, classes: NDArray[Any], wider: NDArray[Any]) -> Array:
    """Return `values`, one row a class, with rows of zeros for the other classes of `wider`."""
    result = np.zeros((len(wider), *values.shape[1:]))
    result[np.searchsorted(wider, classes)] = values
    return result


def _class_members(codes: Indices, n_classes: int) -> Iterator[Indices]:
    # A stable sort of 16-bit integers is a radix sort.
    order = np.argsort(codes.astype(np.uint16) if n_classes < 2**16 else codes, kind="stable")
    return iter(np.split(order, np.cumsum(np.bincount(codes, minlength=n_classes))[:-1]))


@dataclass(frozen=True, eq=False)
class ColumnMoments:
    """Each column's mean and spread in each class, without the correlations.

    weights : (k,) total weight of each class; 0 for one that is declared but not yet seen.
    means, mean_remainders : (k, d) the means, and what rounding took from them.
    norms : (k, d) square root of the sum of w (x - mean)^2.
    """

    classes: NDArray[Any]
    weights: Array
    means: Array
    mean_remainders: Array
    norms: Array

    @classmethod
    def from_data(
        cls, X: Array, classes: NDArray[Any], codes: Indices, weights: Array | None
    ) -> "ColumnMoments":
        """Summarise rows of positive weight, refusing NaN and infinity."""
        k, d = len(classes), X.shape[1]
        means, remainders, norms = np.zeros((3, k, d))
        with np.errstate(invalid="ignore", over="ignore"):
            for i, rows in enumerate(_class_members(codes, k)):
                counts = np.ones(len(rows)) if weights is None else weights[rows]
                means[i], remainders[i], norms[i] = _mean_and_norm(X, rows, counts)
        if not np.isfinite(norms).all():
            check_finite(X, "X")
            raise NumericalError("The data is too large for double precision. Rescale it.")
        return cls(classes, np.bincount(codes, weights).astype(float), means, remainders, norms)

    def including(self, classes: NDArray[Any]) -> "ColumnMoments":
        """Return the same summary with these classes too."""
        wider = class_union(self.classes, classes)
        fields = (self.weights, self.means, self.mean_remainders, self.norms)
        return ColumnMoments(wider, *(placed(field, self.classes, wider) for field in fields))

    def __add__(self, other: "ColumnMoments") -> "ColumnMoments":
        if not isinstance(other, ColumnMoments):
            return NotImplemented
        a, b = self.including(other.classes), other.including(self.classes)
        weights = a.weights + b.weights
        share = (b.weights / np.where(weights > 0, weights, 1.0))[:, None]
        gap = (b.means - a.means) + (b.mean_remainders - a.mean_remainders)
        # Stepping from the heavier side leaves a class that only one side holds untouched.
        from_b = share > 0.5
        step = np.where(from_b, b.mean_remainders, a.mean_remainders) + (share - from_b) * gap
        means, remainders = _exact_sum(np.where(from_b, b.means, a.means), step)
        between = np.sqrt(a.weights[:, None] * share) * gap
        norms = np.hypot(np.hypot(a.norms, b.norms), between)
        return ColumnMoments(a.classes, weights, means, remainders, norms)

    def center_and_offsets(self) -> tuple[Array, Array]:
        """Return the mean (d,) of all rows, and each class's mean less it (k, d), to all digits."""
        anchor = self.means[self.weights.argmax()]
        shares = self.weights / self.weights.sum()
        center = anchor + shares @ ((self.means - anchor) + self.mean_remainders)
        offsets = (self.means - center) + self.mean_remainders
        return center, np.where(shares[:, None] > 0, offsets, 0.0)

    def spreads(self) -> tuple[Array, Array]:
        """Return each column's standard deviation within the classes, and over all rows.

        Both are 0 in a column that varies only by rounding.
        """
        center, offsets = self.center_and_offsets()
        shares = self.weights / self.weights.sum()
        within = column_norms(self.norms) / np.sqrt(self.weights.sum())
        total = np.hypot(within, column_norms(np.sqrt(shares)[:, None] * offsets))
        rounding = 4 * np.finfo(float).eps * np.abs(center)
        return np.where(within > rounding, within, 0.0), np.where(total > rounding, total, 0.0)

    def select(self, columns: Indices) -> "ColumnMoments":
        """Return the summary of these columns alone."""
        fields = (self.means, self.mean_remainders, self.norms)
        return ColumnMoments(self.classes, self.weights, *(field[:, columns] for field in fields))


def _mean_and_norm(X: Array, rows: Indices, weights: Array) -> tuple[Array, Array, Array]:
    """Return the mean of these rows, its remainder, and the norm of their deviations from it."""
    stride = 1 + len(rows) // 256
    # Averaging differences leaves a constant column exactly zero.
    differences, counts = X[rows[::stride]] - X[rows[0]], weights[::stride]
    shift = X[rows[0]] + (counts / counts.sum()) @ differences
    unit = binary_size(np.abs(differences).max(axis=0))
    sums, squares = np.zeros((2, X.shape[1]))
    size = 1 + _BLOCK_DOUBLES // X.shape[1]
    for start in range(0, len(rows), size):
        block = X[rows[start : start + size]]
        block -= shift
        block /= unit
        sums += weights[start : start + size] @ block
        squares += weights[start : start + size] @ np.square(block, out=block)
    step = sums / weights.sum()
    return *_exact_sum(shift, step * unit), unit * np.sqrt(np.maximum(squares - step * sums, 0.0))


@dataclass(frozen=True, eq=False)
class ClassMoments:
    """The Moments of each class. One that is declared but not yet seen has weight 0."""

    classes: NDArray[Any]
    moments: tuple[Moments, ...]

    @classmethod
    def from_data(
        cls, X: Array, classes: NDArray[Any], codes: Indices, weights: Array | None
    ) -> "ClassMoments":
        """Summarise rows of positive weight, refusing NaN and infinity."""
        try:
            moments = tuple(
                Moments.from_data(X[rows], None, None if weights is None else weights[rows])
                for rows in _class_members(codes, len(classes))
            )
        except InputError:
            # The row that Moments names is counted within its class.
            check_finite(X, "X")
            raise
        return cls(classes, moments)

    @property
    def weights(self) -> Array:
        """The total weight (k,) of each class."""
        return np.array([moments.weight for moments in self.moments])

    def including(self, classes: NDArray[Any]) -> "ClassMoments":
        """Return the same summary with these classes too."""
        wider = class_union(self.classes, classes)
        empty = Moments.from_data(np.empty((0, self.moments[0].n_features)))
        known = dict(zip(self.classes.tolist(), self.moments, strict=True))
        return ClassMoments(wider, tuple(known.get(label, empty) for label in wider.tolist()))

    def __add__(self, other: "ClassMoments") -> "ClassMoments":
        if not isinstance(other, ClassMoments):
            return NotImplemented
        a, b = self.including(other.classes), other.including(self.classes)
        pairs = zip(a.moments, b.moments, strict=True)
        return ClassMoments(a.classes, tuple(mine + theirs for mine, theirs in pairs))

    def by_column(self) -> ColumnMoments:
        """Return the summary without the correlations."""
        return ColumnMoments(
            self.classes,
            self.weights,
            np.array([moments.mean for moments in self.moments]),
            np.array([moments.mean_remainder for moments in self.moments]),
            np.array([column_norms(each.root) for each in self.moments]),
        )
