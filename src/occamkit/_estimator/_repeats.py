"""Rows that repeat: as settings that recur, as replicates of one specimen, or as mere copies."""

import hashlib
from collections.abc import Set

import numpy as np

from occamkit._estimator._kernel_inputs import Points, has_columns
from occamkit._types import Array, Indices
from occamkit.kernels import Kernel

# An input with this many values is a measurement, which chance would not often repeat.
_MEASURED_VALUES = 20
COPIED_SHARE = 0.9


def has_measurements(X: Array) -> bool:
    """Say whether some input is measured, rather than set to one of a few values."""
    return any(len(np.unique(column)) >= _MEASURED_VALUES for column in X.T)


def replicate_groups(X: Array) -> Indices | None:
    """Number the distinct rows, or return None if none repeats or all inputs are mere settings."""
    if not has_measurements(X):
        return None
    _, first, groups = np.unique(X, axis=0, return_index=True, return_inverse=True)
    # By first appearance, so that the numbers do not depend on the order of the columns.
    return first.argsort().argsort()[groups.ravel()] if len(first) < len(X) else None


def copy_groups(X: Array, y: Array) -> Indices | None:
    """Number the distinct pairs (x, y), if replicates nearly always agree exactly; else None."""
    if (groups := replicate_groups(X)) is None:
        return None
    pairs, copies = np.unique(np.column_stack([groups, y]), axis=0, return_inverse=True)
    n_targets = np.bincount(pairs[:, 0].astype(int))[np.bincount(groups) > 1]
    return copies.ravel() if np.mean(n_targets == 1) >= COPIED_SHARE else None


def comparable_rows(kernel: Kernel | None, X: Points) -> Array:
    """Return rows of numbers that are equal where the points are, whatever kind those are."""
    if X.ndim == 1:
        # Equal sets may list their members in different orders.
        keys = [repr(sorted(map(repr, point)) if isinstance(point, Set) else point) for point in X]
    elif kernel is None or has_columns(kernel, X):
        return X
    else:
        # A precomputed point ends in its own index, which would make every row distinct.
        keys = [hashlib.sha256(row.tobytes()).hexdigest() for row in X[:, :-1]]
    return np.unique(np.array(keys, dtype=object), return_inverse=True)[1][:, None].astype(
        np.float64
    )


def rows_without_copies(kernel: Kernel, X: Points, y: Array) -> Indices:
    """Return the rows to learn from. Copies would prove that there is no noise, so count once."""
    if (groups := copy_groups(comparable_rows(kernel, X), y)) is None:
        return np.arange(len(y))
    return np.sort(np.unique(groups, return_index=True)[1])
