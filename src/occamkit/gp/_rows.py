"""Training rows behind one interface, whether they are in memory or in Dask chunks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from occamkit._types import Array, Indices
from occamkit.errors import InputError
from occamkit.inference.chunks import ChunkedRows, Summary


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

    def take(self, positions: Indices) -> "MemoryRows":
        """Return the rows at these increasing positions."""
        return MemoryRows(self.X[positions], self.y[positions])


@dataclass(frozen=True, eq=False)
class DaskRows:
    """Rows that stay with Dask's workers."""

    rows: ChunkedRows

    @classmethod
    def from_input(cls, estimator: Any, X: Any, y: Any) -> "DaskRows":
        if y is None:
            name = type(estimator).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None.")
        return cls(ChunkedRows.from_input(estimator, X, y))

    def __len__(self) -> int:
        return self.rows.n_samples

    def reduce(self, function: Callable[..., Summary], *args: Any) -> Summary:
        """Return the sum of function(X, y, None, *args) over the chunks."""
        return self.rows.reduce(_with_numeric_targets, function, *args)

    def take(self, positions: Indices) -> MemoryRows:
        """Fetch the rows at these increasing positions."""
        parts = DaskRows(self.rows.select(positions)).reduce(lambda X, y, _: [(X, y)])
        return MemoryRows(*map(np.concatenate, zip(*parts, strict=True)))


Rows: TypeAlias = MemoryRows | DaskRows


def random_rows(rows: Rows, size: int, rng: np.random.Generator) -> MemoryRows:
    """Return `size` rows in their order, or all. The choice does not depend on the chunks."""
    if len(rows) <= size:
        return rows.take(np.arange(len(rows)))
    return rows.take(np.sort(rng.choice(len(rows), size, replace=False)))


def _numeric(y: np.ndarray) -> Array:
    if y.size != len(y):
        raise InputError(f"y has shape {y.shape} in one chunk, but needs one number a row.")
    try:
        return y.astype(np.float64).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"y must hold numbers: {error}.") from error


def _with_numeric_targets(
    X: Array, y: np.ndarray, weights: None, function: Callable[..., Summary], *args: Any
) -> Summary:
    return function(X, _numeric(y), weights, *args)
