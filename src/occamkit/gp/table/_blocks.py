"""Cut the inputs' space into boxes of few rows, across the columns that matter most."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from occamkit._types import Array, Indices

_LEAST_SHARE = 0.15


@dataclass(frozen=True)
class Box:
    """The points with low < x[column] <= high, for each (column, low, high) of `sides`."""

    sides: tuple[tuple[int, float, float], ...] = ()

    def rows_of(self, X: Array) -> Indices:
        inside = np.ones(len(X), dtype=bool)
        for column, low, high in self.sides:
            inside &= (low < X[:, column]) & (X[:, column] <= high)
        return np.flatnonzero(inside)


def partition(
    X: Array, rows: Indices, spreads: Array, most: int, overlap: float = 0.0, box: Box | None = None
) -> Iterator[tuple[Box, Indices]]:
    """Yield boxes that tile the space, each with at most `most` rows, which should be shuffled.

    spreads : (d,) what a unit of each column counts for.
    overlap : the share of the rows that each side of a cut borrows from just beyond it.
    """
    box = box or Box()
    if len(rows) <= most:
        yield box, rows
        return
    sample = X[rows[:2000]]
    for column in np.argsort(-sample.std(axis=0) * spreads).tolist():
        x = X[rows, column]
        values, counts = np.unique(x, return_counts=True)
        shares = counts.cumsum() / len(x)
        middle = int(np.abs(shares - 0.5).argmin())
        if not _LEAST_SHARE <= shares[middle] <= 1 - _LEAST_SHARE:
            continue
        cut, order = float(values[middle : middle + 2].mean()), x.argsort(kind="stable")
        n_below, extra = np.count_nonzero(x <= cut), int(overlap * len(x))
        for side, own in (
            ((column, -np.inf, cut), order[: n_below + extra]),
            ((column, cut, np.inf), order[n_below - extra :]),
        ):
            half = Box((*box.sides, side))
            yield from partition(X, rows[np.sort(own)], spreads, most, overlap, half)
        return
    # Nearly all of these rows are alike, so some of them stand for the rest.
    yield box, rows[:most]
