"""The training table as a network sees it: scaled, without copies, and split for validation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from occamkit._estimator._repeats import has_measurements
from occamkit._memory import check_memory
from occamkit._types import Array, Indices
from occamkit.mlp._network import Floats

_BLOCK_ROWS, _BLOCK_CELLS = 512, 2**16
_MIN_ROWS_TO_SPLIT = 20


def blocks(X: Any, rows: Indices | None = None) -> Iterator[tuple[slice, Floats]]:
    """Yield X[rows] in dense blocks that fit the cache, each with its place among the rows."""
    size = min(_BLOCK_ROWS, max(_BLOCK_CELLS // X.shape[1], 16))
    for start in range(0, X.shape[0] if rows is None else len(rows), size):
        place = slice(start, start + size)
        block = X[place if rows is None else rows[place]]
        yield place, block if isinstance(block, np.ndarray) else block.toarray()


@dataclass(frozen=True, eq=False)
class Scaling:
    """x -> (x - centre) / scale. A constant column has an infinite scale, and so becomes 0."""

    centre: Array
    scale: Array

    def __call__(self, X: Floats) -> Array:
        scaled = X - self.centre
        scaled /= self.scale
        return scaled

    @classmethod
    def of_range(cls, X: Any, rows: Indices) -> Self:
        """Return the map of these rows onto [0, 1]."""
        low, high = np.full(X.shape[1], np.inf), np.full(X.shape[1], -np.inf)
        for _, block in blocks(X, rows):
            low, high = np.minimum(low, block.min(axis=0)), np.maximum(high, block.max(axis=0))
        varies = high - low > 4 * np.finfo(float).eps * np.maximum(-low, high)
        return cls(low, np.where(varies, high - low, np.inf))

    def standardized(self, X: Any, rows: Indices, weights: Array) -> Self:
        """Refine `of_range` to zero mean and a variance of p, the share of rows off the floor.

        p is near 1 for a measurement. For a rare indicator or a mostly blank pixel it is small,
        so that the few rows that differ are not magnified.
        """
        sums, shares = np.zeros((4, X.shape[1])), weights / weights.sum()
        for place, block in blocks(X, rows):
            unit = self(block)
            terms: tuple[Any, ...] = unit, unit * unit, unit > 0, unit < 1
            for total, term in zip(sums, terms, strict=True):
                total += np.einsum("n,nd->d", shares[place], term)
        mean, square, above_floor, below_ceiling = sums
        active = np.maximum(np.minimum(above_floor, below_ceiling), 1e-300)
        spread = np.sqrt(np.maximum(square - mean**2, 1e-16 * active) / active)
        return type(self)(self.centre + self.spread * mean, self.scale * spread)

    @property
    def spread(self) -> Array:
        """The scale, but 0 for a constant column."""
        return np.where(np.isfinite(self.scale), self.scale, 0.0)

    def pooled(self, other: Self, share: float) -> Self:
        """Return the scaling of both sets of rows together, of which `other`'s are this share."""
        if share in (0, 1):
            return other if share else self
        gap = other.centre - self.centre
        within = np.hypot(np.sqrt(1 - share) * self.spread, np.sqrt(share) * other.spread)
        spread = np.hypot(within, np.sqrt(share * (1 - share)) * gap)
        varies = spread > np.finfo(float).eps * np.abs(self.centre)
        return type(self)(self.centre + share * gap, np.where(varies, spread, np.inf))


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows `index` of scaled inputs X and of targets y, with a weight for each of them.

    is_chunk : whether they get a single pass, which must then visit more of their copies.
    """

    X: Floats
    y: NDArray[Any]
    index: Indices
    weights: Array
    is_chunk: bool = False

    def __len__(self) -> int:
        return len(self.index)

    @property
    def targets(self) -> NDArray[Any]:
        """The targets of these rows alone."""
        return self.y[self.index]

    @cached_property
    def epoch_size(self) -> int:
        """The rows in one pass. A few rows of large weight stand for many copies."""
        most = 10_000 if self.is_chunk else min(10 * len(self), 1000)
        return max(len(self), min(round(self.weights.sum()), most))

    def draw(self, size: int, rng: np.random.Generator) -> Indices:
        """Return `size` rows of X, each as often as its weight asks, to within one."""
        edges = np.cumsum(self.weights)
        points = (np.arange(size) + rng.uniform(0.01, 0.99)) * (edges[-1] / size)
        return self.index[np.searchsorted(edges, points)]

    def at_most(self, size: int, rng: np.random.Generator) -> Self:
        """Return up to `size` rows that stand for all of them, with the same total weight."""
        if len(self) <= size:
            return self
        weights = np.full(size, self.weights.sum() / size)
        return replace(self, index=self.draw(size, rng), weights=weights)

    def reweighted(self, weights: Array) -> Self:
        """Return the rows whose new weight is above zero."""
        return replace(self, index=self.index[weights > 0], weights=weights[weights > 0])


def distinct_rows(
    X: Any,
    y: NDArray[Any],
    weights: Array | None,
    earlier: Scaling | None,
    share: float,
    *,
    in_order: bool,
) -> tuple[Rows, Scaling, bool]:
    """Merge equal rows and scale them. Say too whether copies are the table's very nature.

    Unless `in_order`, the result depends neither on the order of the rows, nor on whether a row
    came k times or with weight k. These rows count for `share` beside any `earlier` scaling.
    """
    weights = np.ones(len(y)) if weights is None else weights
    kept = np.flatnonzero(weights)
    unit = Scaling.of_range(X, kept)
    direction, keys = np.random.default_rng(0).uniform(1, 2, X.shape[1]), np.empty(len(kept))
    for place, block in blocks(X, kept):
        # BLAS would round equal rows differently, according to their places.
        keys[place] = (np.ascontiguousarray(unit(block)) * direction).sum(axis=1)
    order = np.arange(len(kept)) if in_order else np.lexsort((y[kept], keys))
    kept, new_input = kept[order], np.diff(keys[order], prepend=np.nan) != 0
    starts = np.flatnonzero(new_input | (np.diff(y[kept], prepend=np.nan) != 0))
    kept, weights = kept[starts], np.add.reduceat(weights[kept], starts)
    del keys, order

    scaling = unit.standardized(X, kept, weights)
    scaling = scaling if earlier is None else earlier.pooled(scaling, share)
    job = f"A network on {len(kept):,} rows of {X.shape[1]:,} columns"
    check_memory(len(kept) * X.shape[1] / 2, job, "Use fewer rows or columns.")
    scaled = np.empty((len(kept), X.shape[1]), np.float32)
    for place, block in blocks(X, kept):
        scaled[place] = scaling(block)
    probe = scaled[:: max(len(kept) // 500, 1)].astype(np.float64)
    are_counts = new_input.sum() < 0.9 * len(kept) or not has_measurements(probe)
    return Rows(scaled, y[kept], np.arange(len(kept)), weights), scaling, bool(are_counts)


def hold_out(
    rows: Rows, fraction: float | None, strata: Indices, are_counts: bool, rng: np.random.Generator
) -> tuple[Rows, Rows]:
    """Return training and held-out rows; the same rows twice if none can be spared.

    A measured row goes to one side with all its copies, which would otherwise hide overfitting.
    Where the rows `are_counts` of recurring settings, each copy goes its own way.
    """
    copies = np.clip(rows.weights, 1, 1e9).astype(np.intp) if are_counts else np.ones_like(strata)
    n = copies.sum()
    if fraction is None:
        fraction = np.clip(0.1 * n, min(0.2 * n, 100), 20_000) / n * (n >= _MIN_ROWS_TO_SPLIT)
    order = rng.permutation(len(rows))
    order = order[np.argsort(strata[order], kind="stable")]
    # Every (1 / fraction)th copy is taken, so each stratum gives up its share.
    taken = np.empty(len(rows))
    taken[order] = np.diff(np.floor(np.cumsum(copies[order]) * fraction), prepend=0)
    taken[(np.bincount(strata, copies - taken) == 0)[strata]] = 0
    if not taken.any():
        return rows, rows
    held = rows.weights * (taken / copies)
    return rows.reweighted(rows.weights - held), rows.reweighted(held)
