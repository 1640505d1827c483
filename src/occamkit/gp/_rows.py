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

    def select(self, positions: Indices) -> "MemoryRows":
        """Return the rows at these increasing positions."""
        return MemoryRows(self.X[positions], self.y[positions])


Rows: TypeAlias = MemoryRows | ChunkedRows


def chunked_rows(estimator: Any, X: Any, y: Any) -> ChunkedRows:
    """Return rows that stay with Dask's workers, with a number as each one's target."""
    return ChunkedRows.from_training_data(estimator, X, y).map(_with_numeric_targets)


def random_rows(rows: Rows, size: int, rng: np.random.Generator) -> MemoryRows:
    """Fetch `size` rows in their order, or all. The choice does not depend on the chunks."""
    n = len(rows)
    chosen = np.arange(n) if n <= size else np.sort(rng.choice(n, size, replace=False))
    parts = rows.select(chosen).reduce(lambda X, y, _: [(X, y)])
    return MemoryRows(*map(np.concatenate, zip(*parts, strict=True)))


def _with_numeric_targets(X: Array, y: np.ndarray, weights: None) -> tuple[Array, Array, None]:
    if y.size != len(y):
        raise InputError(f"y has shape {y.shape} in one chunk, but needs one number per row.")
    try:
        return X, y.astype(np.float64).ravel(), weights
    except (TypeError, ValueError) as error:
        raise InputError(f"y must hold numbers: {error}.") from error
