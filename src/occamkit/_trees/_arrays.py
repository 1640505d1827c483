"""A sum of decision trees, held as arrays that are safe to read from a file."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from occamkit._cores import allowed_cores
from occamkit._types import Array, Mask
from occamkit.errors import InputError

# Rows times trees, below which starting threads costs more than it saves.
_WORK_FOR_THREADS = 1_000_000


@dataclass(frozen=True, eq=False)
class Trees:
    """t trees with m splits in all, whose leaves add up to k outputs.

    A node is numbered i if it is split i, and ~i if it is leaf i.

    roots : (t,) each tree's first node.
    outputs : (t,) the first of the w outputs to which each tree adds.
    columns : (m,) the column of X that each split reads.
    thresholds : (m,) a value goes left if it is at most this, which is -inf for a category,
    level_sets : (m,) or if it is in the set that has this row of `members`, empty for a number.
    members : (s, 1 + levels) whether each set holds any new level, then level 0, and so on.
    children : (m, 2) the left and the right node.
    values : (m + t, w) what each leaf adds.
    offset : (k,) the outputs before any tree.
    """

    n_features: int
    roots: NDArray[np.int32]
    outputs: NDArray[np.int32]
    columns: NDArray[np.int32]
    thresholds: Array
    level_sets: NDArray[np.int32]
    members: Mask
    children: NDArray[np.int32]
    values: NDArray[np.float32]
    offset: Array

    def __post_init__(self) -> None:
        # The compiled loop checks nothing, and these arrays may come from a damaged file.
        if not (self._has_layout() and self._is_in_range() and self._is_forest()):
            raise InputError("The arrays do not describe decision trees. Fit the model again.")

    def __call__(self, X: Array) -> Array:
        """Return the outputs (n, k) for X (n, n_features)."""
        from occamkit._trees._descent import add_leaves

        X = np.ascontiguousarray(X, dtype=np.float64)
        if X.ndim != 2 or X.shape[1] != self.n_features:
            raise InputError(
                f"X has shape {X.shape}, but the trees were fitted on {self.n_features} columns. "
                "Give the same columns."
            )
        sums = np.tile(self.offset, (len(X), 1))
        splits = self.columns, self.thresholds, self.level_sets, self.members, self.children

        def add(rows: Array, out: Array) -> None:
            add_leaves(rows, self.roots, self.outputs, *splits, self.values, out)

        if len(X) * len(self.roots) < _WORK_FOR_THREADS or (cores := allowed_cores()) == 1:
            add(X, sums)
        else:
            with ThreadPoolExecutor(cores) as pool:
                list(pool.map(add, np.array_split(X, cores), np.array_split(sums, cores)))
        return sums

    @classmethod
    def average(cls, parts: Sequence[Self]) -> Self:
        """Return the mean of sums that have the same inputs, outputs and width of leaves."""
        n_slots = max(part.members.shape[1] for part in parts)
        roots, children, level_sets, members = [], [], [], []
        splits = leaves = sets = 0
        for part in parts:
            roots.append(renumbered(part.roots, splits, leaves))
            children.append(renumbered(part.children, splits, leaves))
            level_sets.append(part.level_sets + sets)
            # A level beyond a part's sets is new to it.
            slots = np.arange(n_slots)
            members.append(part.members.take(slots * (slots < part.members.shape[1]), axis=1))
            splits += len(part.columns)
            leaves += len(part.values)
            sets += len(part.members)
        return cls(
            n_features=parts[0].n_features,
            roots=np.concatenate(roots),
            outputs=np.concatenate([part.outputs for part in parts]),
            columns=np.concatenate([part.columns for part in parts]),
            thresholds=np.concatenate([part.thresholds for part in parts]),
            level_sets=np.concatenate(level_sets),
            members=np.concatenate(members),
            children=np.concatenate(children),
            values=np.concatenate([part.values for part in parts]) / np.float32(len(parts)),
            offset=np.mean([part.offset for part in parts], axis=0),
        )

    def _has_layout(self) -> bool:
        t, m = np.size(self.roots), np.size(self.columns)
        return (
            isinstance(self.n_features, int)
            and has_layout(self.roots, np.int32, t)
            and has_layout(self.outputs, np.int32, t)
            and has_layout(self.columns, np.int32, m)
            and has_layout(self.thresholds, np.float64, m)
            and has_layout(self.level_sets, np.int32, m)
            and has_layout(self.members, np.bool_, None, None)
            and has_layout(self.children, np.int32, m, 2)
            and has_layout(self.values, np.float32, m + t, None)
            and has_layout(self.offset, np.float64, None)
        )

    def _is_in_range(self) -> bool:
        return (
            within(self.columns, 0, self.n_features)
            and within(self.level_sets, 0, len(self.members))
            and min(self.members.shape[1], self.values.shape[1]) > 0
            and within(self.outputs, 0, len(self.offset) - self.values.shape[1] + 1)
            and bool(np.isfinite(self.values).all() and np.isfinite(self.offset).all())
        )

    def _is_forest(self) -> bool:
        """With one way into each node, no path from a root can return to a node."""
        nodes = np.sort(np.concatenate([self.roots, self.children.ravel()]))
        return np.array_equal(nodes, np.arange(-len(self.values), len(self.columns)))


def renumbered(nodes: NDArray[Any], splits: Any, leaves: Any) -> NDArray[np.int32]:
    """Return the nodes' numbers once so many splits and leaves are put before them."""
    return np.where(nodes < 0, nodes - leaves, nodes + splits).astype(np.int32)


def has_layout(array: Any, dtype: type, *shape: int | None) -> bool:
    """Return whether this is an array of that type and shape, where None is any length."""
    return (
        isinstance(array, np.ndarray)
        and array.dtype == dtype
        and array.ndim == len(shape)
        and all(wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True))
    )


def within(indices: NDArray[Any], start: int, stop: int) -> bool:
    """Return whether every index lies in range(start, stop)."""
    return not indices.size or start <= int(indices.min()) <= int(indices.max()) < stop
