"""Known cells to hide from an imputation, so that its errors on them can be measured."""

import numpy as np

from occamkit._types import Array, Indices, Mask

_HIDDEN_SHARE = 0.1
# Small tables are hidden afresh until this many cells have been, or this many times.
_ENOUGH_CELLS, _MOST_ROUNDS = 600, 5
_DISTINCT_ROWS = 10
_SHARED_MISSING = 0.25


def find_originals(Z: Array) -> Indices:
    """Return for each row the first that it is a copy of, which may be itself."""
    _, first, group = np.unique(
        np.nan_to_num(Z, nan=np.inf), axis=0, return_index=True, return_inverse=True
    )
    # Where every column has few values, as ratings do, rows are equal by chance.
    are_copies = _DISTINCT_ROWS <= len(first) < len(Z) and any(
        2 * len(np.unique(column)) > len(first) for column in Z[first].T
    )
    return first[group] if are_copies else np.arange(len(Z))


def hidden_cells(
    Z: Array, wanted: Mask, originals: Indices, rng: np.random.Generator
) -> list[Mask]:
    """Return, for each round, a tenth of each wanted column's known cells.

    Columns that go missing together are hidden together, or each would give the other away
    as it never can for a real missing value.
    """
    masks: list[Mask] = []
    columns = np.flatnonzero(wanted)
    leaders = columns[_missing_together(Z[:, columns]).argmax(axis=1)]
    while len(masks) < _MOST_ROUNDS and sum(mask.sum() for mask in masks) < _ENOUGH_CELLS:
        masks.append(np.zeros(Z.shape, dtype=bool))
        for column, leader in zip(columns, leaders, strict=True):
            seen = ~np.isnan(Z[:, column])
            if 0 < np.sum(shared := masks[-1][:, leader] & seen) <= seen.sum() / 2:
                masks[-1][:, column] = shared
                continue
            known = np.unique(originals[seen])
            size = max(int(_HIDDEN_SHARE * len(known)), 1)
            masks[-1][:, column] = np.isin(originals, rng.choice(known, size, replace=False))
    return masks


def _missing_together(Z: Array) -> Mask:
    """Mark the pairs of columns that are missing together far beyond chance, and the diagonal."""
    missing = np.isnan(Z).astype(float)
    counts = missing.sum(axis=0)
    chance = np.outer(counts, counts) / len(Z)
    needed = np.maximum(
        _SHARED_MISSING * (np.maximum.outer(counts, counts) - chance), 3 * np.sqrt(chance)
    )
    return np.logical_or(missing.T @ missing - chance > needed, np.eye(len(counts)))
