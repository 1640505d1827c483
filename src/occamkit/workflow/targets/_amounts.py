"""Columns that say how much each row counts, and how well it was measured."""

from dataclasses import replace

import numpy as np

from occamkit._types import Array, Mask
from occamkit.errors import TableError
from occamkit.tables import Column, RawTable, read_column
from occamkit.tables._text import quoted
from occamkit.workflow.targets._cells import numbers_of, refuse_cells

_MOST_COPIES = 1e12


def amount_column(raw: RawTable, name: str) -> Column:
    """Infer the column, less its range, which an equation's file must not hold."""
    return replace(read_column(raw, name, "number")[0], span=None)


def read_amounts(raw: RawTable, column: Column, needed: Mask, noun: str) -> Array:
    """Return numbers that cannot be negative, nor missing where `needed`; 0 where they may be."""
    values = numbers_of(raw, column)
    refuse_cells(raw, column.name, values < 0, f"but {noun} cannot be negative. Correct it.")
    if (empty := needed & np.isnan(values)).any():
        raise TableError(
            f"Column {quoted(column.name)} has no value at {raw.place(int(empty.argmax()))} of "
            f"{raw.source}, but that row needs {noun}. Fill it in, or remove the row."
        )
    return np.nan_to_num(values)


def read_weights(raw: RawTable, column: Column, y: Array) -> Array:
    """Return how many rows each one stands for. A row without a target need not say."""
    counts = read_amounts(raw, column, ~np.isnan(y), "a weight")
    problem = (
        "but a weight is the number of observations that its row stands for, and this is too "
        "large. Correct it."
    )
    refuse_cells(raw, column.name, counts > _MOST_COPIES, problem)
    return counts
