"""The summary behind naive Bayes: how often each class had each value of each column."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from occamkit._memory import check_memory
from occamkit._types import Array, Indices, Mask
from occamkit.errors import InputError
from occamkit.linear.discriminants._class_moments import ColumnMoments, placed
from occamkit.linear.discriminants._text_columns import Vocabularies, text_mask

# A column of more whole numbers than this is a measurement, unless it is declared categorical.
MAX_CATEGORIES = 32
_BLOCK_DOUBLES = 2**16


@dataclass(frozen=True, eq=False)
class Tally:
    """The weights `counts` (k, m) of m distinct pairs (column, value), in sorted order."""

    columns: Indices
    values: NDArray[Any]
    counts: Array

    @classmethod
    def merged(cls, parts: list["Tally"]) -> "Tally":
        """Return the sum of tallies of the same classes, which need not be sorted."""
        columns = np.concatenate([part.columns for part in parts])
        values = np.concatenate([part.values for part in parts])
        counts = np.hstack([part.counts for part in parts])
        if not len(columns):
            return parts[0]
        order = np.lexsort((values, columns))
        columns, values = columns[order], values[order]
        starts = np.flatnonzero(np.r_[True, (np.diff(columns) != 0) | (values[1:] != values[:-1])])
        return cls(columns[starts], values[starts], np.add.reduceat(counts[:, order], starts, 1))

    @classmethod
    def empty(cls, n_classes: int, dtype: type) -> "Tally":
        return cls(np.zeros(0, np.intp), np.zeros(0, dtype), np.zeros((n_classes, 0)))

    def of(self, columns: Mask) -> "Tally":
        """Return the entries of the flagged columns."""
        kept = columns[self.columns]
        return Tally(self.columns[kept], self.values[kept], self.counts[:, kept])

    def sizes(self, n_columns: int) -> Indices:
        """Return how many values each column has."""
        return np.bincount(self.columns, minlength=n_columns)


@dataclass(frozen=True, eq=False)
class CategoryCounts:
    """Counts for the columns that may prove categorical, and moments for those that may not.

    Keeping both lets the choice wait for all the rows, so it cannot depend on the chunks.

    numbers : counts of the declared columns, and of others with few values, all whole. A column
        of zeros and ones lists both.
    declared : (d,) whether the user named the column as categorical.
    """

    moments: ColumnMoments
    numbers: Tally
    texts: Tally
    declared: Mask

    @classmethod
    def from_data(
        cls,
        X: Array,
        classes: NDArray[Any],
        codes: Indices,
        weights: Array | None,
        *,
        vocabularies: Vocabularies,
        declared: Mask,
    ) -> "CategoryCounts":
        """Summarise rows of positive weight, whose text columns index their vocabularies."""
        k = len(classes)
        moments = ColumnMoments.from_data(X, classes, codes, weights)
        binary, whole = binary_and_whole(X)
        is_text = text_mask(vocabularies, X.shape[1])
        numbers = [_count_binary(X, binary & ~is_text, codes, weights, k)]
        texts = [Tally.empty(k, str)]
        for j in np.flatnonzero(is_text | ~binary & (whole | declared)).tolist():
            values, places = _distinct(np.ascontiguousarray(X[:, j]), bool(whole[j]))
            if not (is_text[j] or declared[j] or len(values) <= MAX_CATEGORIES):
                continue
            m = len(values)
            check_memory(4 * k * m, f"Counting {m:,} categories in column {j}", "Leave it out.")
            counts = np.bincount(codes * m + places, weights, k * m).reshape(k, m).astype(float)
            if is_text[j]:
                texts.append(Tally(np.full(m, j), vocabularies[j][values.astype(int)], counts))
            else:
                numbers.append(Tally(np.full(m, j), values, counts))
        return cls(moments, Tally.merged(numbers), Tally.merged(texts), declared)

    @property
    def classes(self) -> NDArray[Any]:
        return self.moments.classes

    @property
    def weights(self) -> Array:
        return self.moments.weights

    @property
    def is_text(self) -> Mask:
        return self.texts.sizes(len(self.declared)) > 0

    def including(self, classes: NDArray[Any]) -> "CategoryCounts":
        """Return the same summary with these classes too."""
        moments = self.moments.including(classes)
        numbers, texts = (
            Tally(tally.columns, tally.values, placed(tally.counts, self.classes, moments.classes))
            for tally in (self.numbers, self.texts)
        )
        return CategoryCounts(moments, numbers, texts, self.declared)

    def __add__(self, other: "CategoryCounts") -> "CategoryCounts":
        if not isinstance(other, CategoryCounts):
            return NotImplemented
        check_same_text_columns(self.is_text, other.is_text)
        if not np.array_equal(self.declared, other.declared):
            raise InputError("categorical has changed since the earlier rows. Refit with fit.")
        a, b = self.including(other.classes), other.including(self.classes)
        d = len(self.declared)
        numbers = Tally.merged([a.numbers, b.numbers])
        in_both = (a.numbers.sizes(d) > 0) & (b.numbers.sizes(d) > 0)
        # A 0 or 1 that only a chunk of zeros and ones listed is no value of a wider column.
        wider = np.bincount(numbers.columns, ~np.isin(numbers.values, (0, 1)), d) > 0
        real = numbers.counts.any(axis=0) | ~wider[numbers.columns]
        numbers = Tally(numbers.columns[real], numbers.values[real], numbers.counts[:, real])
        numbers = numbers.of(in_both & (self.declared | (numbers.sizes(d) <= MAX_CATEGORIES)))
        texts = Tally.merged([a.texts, b.texts])
        return CategoryCounts(a.moments + b.moments, numbers, texts, self.declared)


def check_same_text_columns(fitted: Mask, new: Mask) -> None:
    """Require each column to hold text now exactly if it did before."""
    if (changed := np.flatnonzero(fitted != new)).size:
        now, before = ("text", "numbers") if new[changed[0]] else ("numbers", "text")
        raise InputError(
            f"Column {changed[0]} of X holds {now}, but earlier rows held {before} there. "
            "Give it the same type throughout."
        )


def binary_and_whole(X: Array) -> tuple[Mask, Mask]:
    """Flag the columns that hold only zeros and ones, and those that hold only whole numbers."""
    binary, whole = np.ones((2, X.shape[1]), dtype=bool)
    size = 1 + _BLOCK_DOUBLES // X.shape[1]
    # The first row alone rules out most measurements.
    for block in X[:1], *(X[start : start + size] for start in range(1, len(X), size)):
        if binary.any():
            binary &= ((block == 0) | (block == 1)).all(axis=0)
        if (whole & ~binary).any():
            whole &= (block == np.rint(block)).all(axis=0)
    return binary, whole


def _count_binary(X: Array, flagged: Mask, codes: Indices, weights: Array | None, k: int) -> Tally:
    columns = np.flatnonzero(flagged)
    if not columns.size:
        return Tally.empty(k, float)
    weights = np.ones(len(X)) if weights is None else weights
    membership = csc_array((weights, codes, np.arange(len(X) + 1)), shape=(k, len(X)))
    ones = membership @ (X if flagged.all() else X[:, columns])
    # Both sums add in the same order, so a column of ones leaves exactly no zeros.
    zeros = np.maximum(membership @ np.ones((len(X), 1)) - ones, 0.0)
    return Tally(np.tile(columns, 2), np.repeat([0.0, 1.0], len(columns)), np.hstack([zeros, ones]))


def _distinct(column: Array, whole: bool) -> tuple[Array, Indices]:
    """Return the sorted distinct values, and each cell's index into them."""
    low = column.min()
    if not whole or column.max() - low > len(column):
        return np.unique(column, return_inverse=True)
    steps = (column - low).astype(np.intp)
    present = np.bincount(steps) > 0
    return low + np.flatnonzero(present), (np.cumsum(present) - 1)[steps]
