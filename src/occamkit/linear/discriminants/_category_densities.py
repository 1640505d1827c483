"""Smoothed probabilities of each column's categories in each class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._types import Array, Indices
from occamkit.linear.discriminants._category_counts import Tally, binary_and_whole
from occamkit.linear.discriminants._text_columns import Vocabularies


@dataclass(frozen=True, eq=False)
class CategoryTable:
    """log p(value | class), shape (m, k), of m sorted pairs (column, value).

    log_unseen : (m,) the log probability, in every class, of a value that the column never had.
    """

    columns: Indices
    values: NDArray[Any]
    log_probs: Array
    log_unseen: Array

    @classmethod
    def from_tally(cls, tally: Tally, weights: Array, alpha: float) -> "CategoryTable":
        """Add `alpha` to each count, which gives the mean of a Dirichlet posterior."""
        sizes = np.bincount(tally.columns)[tally.columns]
        log_probs = np.log(tally.counts.T + alpha) - np.log(weights + alpha * sizes[:, None])
        log_unseen = np.log(alpha) - np.log(weights.sum() + alpha * (sizes + 1))
        return cls(tally.columns, tally.values, np.ascontiguousarray(log_probs), log_unseen)

    def scores(self, X: Array, vocabularies: Vocabularies) -> tuple[Array, Array, list[int]]:
        """Return the sum over columns of log p(value | class), in two parts.

        They are (n, k) from known values and (n,) from unseen ones, whose columns come third.
        """
        known, unseen = np.zeros((len(X), self.log_probs.shape[1])), np.zeros(len(X))
        if not self.columns.size:
            return known, unseen, []
        columns, starts, sizes = np.unique(self.columns, return_index=True, return_counts=True)
        linear = np.zeros(len(columns), dtype=bool)
        if self.values.dtype.kind == "f":
            linear = (sizes == 2) & (self.values[starts] == 0)
            linear &= self.values[starts + sizes - 1] == 1
        if linear.any():
            # The score is linear in zeros and ones, so one product serves all such columns.
            linear &= binary_and_whole(X)[0][columns]
            at_zero, slopes = self.log_probs[starts[linear]], np.zeros((X.shape[1], known.shape[1]))
            slopes[columns[linear]] = self.log_probs[starts[linear] + 1] - at_zero
            known += X @ slopes + at_zero.sum(axis=0)
        with_unseen = []
        for j, start, size in zip(columns[~linear], starts[~linear], sizes[~linear], strict=True):
            values = self.values[start : start + size]
            if j in vocabularies:
                places = _places(values, vocabularies[j])[X[:, j].astype(np.intp)]
            else:
                places = _places(values, np.ascontiguousarray(X[:, j]))
            table = np.vstack([self.log_probs[start : start + size], np.zeros(known.shape[1])])
            known += table.take(places, axis=0)
            if places.max() == size:
                unseen[places == size] += self.log_unseen[start]
                with_unseen.append(int(j))
        return known, unseen, with_unseen


def _places(values: NDArray[Any], cells: NDArray[Any]) -> Indices:
    """Return each cell's index into the sorted values, or their number if it is not among them."""
    last = len(values) - 1
    if values.dtype.kind == "f" and values[-1] - values[0] == last:
        # Consecutive codes need no search.
        places = np.clip(cells - values[0], 0, last).astype(np.intp)
        if (values[places] == cells).all():
            return places
    places = np.minimum(np.searchsorted(values, cells), last)
    return np.where(values[places] == cells, places, len(values))
