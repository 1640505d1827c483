"""Training rows behind one interface, whether they are in memory or in Dask chunks."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any, TypeAlias

import numpy as np

from occamkit._types import Array, Indices
from occamkit.errors import InputError
from occamkit.inference.chunks import ChunkedRows, Summary

# A subset tries to hold this share of rows in which an input differs from its median.
_RARE_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class MemoryRows:
    """Checked inputs (n, d) and targets (n,), as a single chunk."""

    X: Array
    y: Array

    def __len__(self) -> int:
        return len(self.y)

    def reduce(self, function: Callable[..., Summary], *args: Any) -> Summary:
        """Return function(X, y, None, *args)."""
        return function(self.X, self.y, None, *args)

    def select(self, positions: Indices) -> "MemoryRows":
        """Return the rows at these increasing positions."""
        return MemoryRows(self.X[positions], self.y[positions])


Rows: TypeAlias = MemoryRows | ChunkedRows


def chunked_rows(estimator: Any, X: Any, y: Any) -> ChunkedRows:
    """Return rows that stay with Dask's workers, with a number as each one's target."""
    return ChunkedRows.from_training_data(estimator, X, y).map(_with_numeric_targets)


def random_rows(rows: Rows, size: int, rng: np.random.Generator) -> MemoryRows:
    """Fetch `size` rows in their order, or all. The choice does not depend on the chunks.

    An input that is nearly constant, such as a rare indicator, gets a share of rows in which it
    differs. Choosing rows by their inputs does not bias a regression.
    """
    n = len(rows)
    chosen = np.arange(n) if n <= size else np.sort(rng.choice(n, size, replace=False))
    drawn = _fetch(rows, chosen)
    if n <= size or drawn.X.dtype == object:
        return drawn
    usual, least = np.median(drawn.X, axis=0), math.ceil(_RARE_SHARE * size)
    (rare,) = np.nonzero(np.count_nonzero(usual != drawn.X, axis=0) < least)
    if not (unusual := _unusual_rows(rows, rare, usual)):
        return drawn
    # Column by column in turn, so that each keeps some rows if all together are too many.
    turns = zip_longest(*(rng.permutation(positions)[:least].tolist() for positions in unusual))
    added = [row for row in dict.fromkeys(chain(*turns)) if row is not None][: size // 2]
    others = rng.choice(np.setdiff1d(chosen, added), size - len(added), replace=False)
    return _fetch(rows, np.union1d(others, added))


def _fetch(rows: Rows, positions: Indices) -> MemoryRows:
    parts = rows.select(positions).reduce(lambda X, y, _: [(X, y)])
    return MemoryRows(*map(np.concatenate, zip(*parts, strict=True)))


def _unusual_rows(rows: Rows, columns: Indices, usual: Array) -> list[Indices]:
    """Return the positions at which a column is not `usual`, for each of these that has any."""
    if not len(columns):
        return []
    chunks = rows.reduce(
        lambda X, *_: [(len(X), [np.flatnonzero(X[:, j] != usual[j]) for j in columns])]
    )
    sizes, found = zip(*chunks, strict=True)
    starts = np.cumsum(sizes) - sizes
    joined = (np.concatenate(list(map(np.add, starts, one))) for one in zip(*found, strict=True))
    return [positions for positions in joined if len(positions)]


def _with_numeric_targets(X: Array, y: np.ndarray, weights: None) -> tuple[Array, Array, None]:
    if y.size != len(y):
        raise InputError(f"y has shape {y.shape} in one chunk, but needs one number per row.")
    try:
        return X, y.astype(np.float64).ravel(), weights
    except (TypeError, ValueError) as error:
        raise InputError(f"y must hold numbers: {error}.") from error
