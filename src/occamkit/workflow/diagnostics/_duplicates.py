"""Rows that were entered twice, as against replicates and repeats that chance explains."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from occamkit._types import Array, Indices
from occamkit.workflow._hashing import GOLDEN
from occamkit.workflow._notes import Note

_SAMPLE_ROWS = 5000
# Copies must be this many times commoner than chance. Columns of few values get more room,
# since they agree far more often than independent ones would.
_BEYOND_CHANCE, _BEYOND_CHANCE_IF_DISCRETE, _MEASURED_VALUES = 10, 1000, 20
_WORRYING_SHARE = 0.1


def notes_on_duplicates(
    inputs: Sequence[pl.Series], y: Array, target_name: str, place: Callable[[int], str]
) -> list[Note]:
    n, key = len(y), np.zeros(len(y), dtype=np.uint64)
    for count, cells in enumerate(inputs, start=1):
        key = _extended(key, cells)
        # The first few columns often tell all rows apart.
        if count in (2, 8, 32, len(inputs)) and np.all(np.diff(np.sort(key))):
            return []
    _, input_counts = np.unique(key, return_counts=True)
    _, first, which, counts = np.unique(
        _extended(key, pl.Series(y)), return_index=True, return_inverse=True, return_counts=True
    )
    n_copies, n_replicates = n - len(first), len(first) - len(input_counts)
    if not n_copies or _by_chance([*inputs, pl.Series(y)], _pairs(counts), _pairs(input_counts)):
        return []

    row = int(np.argmax(first[which] != np.arange(n)))
    rows = "1 row is an exact copy" if n_copies == 1 else f"{n_copies:,} rows are exact copies"
    note = (
        f"{rows} of an earlier row, {target_name} included: {place(row)} repeats "
        f"{place(int(first[which[row]]))}. The copies were kept, but add no information. Remove "
        "any that were entered twice."
    )
    if n_replicates:
        note += (
            f" Replicates, with the same inputs but another {target_name}, are fine "
            f"({n_replicates:,} here)."
        )
    return [Note("copies", note, "warning" if n_copies >= _WORRYING_SHARE * n else "info")]


def _extended(key: NDArray[np.uint64], cells: pl.Series) -> NDArray[np.uint64]:
    return key * GOLDEN + cells.hash().to_numpy()


def _pairs(counts: Indices) -> float:
    return float(np.sum(counts * (counts - 1.0)) / 2)


def _by_chance(columns: list[pl.Series], copied_pairs: float, input_pairs: float) -> bool:
    """Compare the equal pairs of rows with those of independent columns; the last is the target."""
    n = len(columns[0])
    rows = np.random.default_rng(0).choice(n, min(n, _SAMPLE_ROWS), replace=False)
    counts = [cells.gather(rows).hash().unique_counts().to_numpy() for cells in columns]
    agreement = [np.sum((each / len(rows)) ** 2) for each in counts]
    expected_inputs = n * (n - 1) / 2 * np.prod(agreement[:-1])
    # Settings that recur by chance, with a target that they determine.
    if 0.7 * expected_inputs < input_pairs < min(3 * expected_inputs, 1.1 * copied_pairs):
        return True
    measured = max(map(len, counts)) >= min(_MEASURED_VALUES, n / 2)
    margin = _BEYOND_CHANCE if measured else _BEYOND_CHANCE_IF_DISCRETE
    return bool(copied_pairs < margin * expected_inputs * agreement[-1])
