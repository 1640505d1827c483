"""Small steps in reading a target's cells, and the columns that describe it."""

from dataclasses import replace

import polars as pl

from occamkit._types import Array, Mask
from occamkit.tables import Column, RawTable, find_column, parse_column
from occamkit.tables._text import unnamed


def refuse_cells(raw: RawTable, name: str, bad: Mask, problem: str) -> None:
    """Name the first of these cells, if there is one."""
    if bad.any():
        raise raw.cell_error(find_column(raw, name), int(bad.argmax()), problem)


def with_cells(raw: RawTable, name: str, cells: pl.Series) -> RawTable:
    """Return the table with other cells in this column."""
    name = find_column(raw, name)
    return replace(raw, cells=pl.DataFrame(raw.cells.to_dict() | {name: cells}), whole=None)


def numbers_of(raw: RawTable, column: Column) -> Array:
    """Return the column's numbers; NaN where the cell is missing."""
    return unnamed(parse_column(raw, column)).cast(pl.Float64).to_numpy()
