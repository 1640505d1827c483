"""Named state columns as a matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.errors import TableError
from occamkit.tables import Column, RawTable, parse_column, read_column
from occamkit.tables._text import listed, quoted, unnamed

_SLACK = 0.05


@dataclass(frozen=True)
class StateColumn:
    """A number, which has a logged range, or labels, which are a flag each."""

    column: Column
    low: float = 0.0
    high: float = 1.0

    @classmethod
    def learn(cls, raw: RawTable, name: str) -> "StateColumn":
        column, cells = read_column(raw, name)
        if column.kind == "date":
            raise TableError(
                f"The state column {quoted(name)} holds dates, which never recur. Use a number, "
                "such as an age in days; to put the rows in order, give it as --time."
            )
        if not cells.count():
            raise TableError(f"The state column {quoted(name)} is empty. Leave it out.")
        if column.kind != "number":
            return cls(column)
        values = cells.drop_nulls().to_numpy()
        return cls(column, float(values.min()), float(values.max()))

    @property
    def levels(self) -> tuple[str, ...]:
        return self.column.levels

    @property
    def width(self) -> int:
        return len(self.levels) or 1

    def parse(self, raw: RawTable) -> pl.Series:
        cells = unnamed(parse_column(raw, self.column))
        if self.column.kind == "boolean":
            return pl.Series(self.levels).gather(cells.cast(pl.UInt8))
        return cells

    def encode(self, cells: pl.Series) -> Array:
        """Return (n, width), with NaN for a cell that is missing or an unknown label."""
        if not self.levels:
            return cells.to_numpy().astype(np.float64)[:, None]
        codes = codes_of(cells, self.levels)[:, None]
        return np.where(codes < 0, np.nan, codes == np.arange(self.width))

    def doubts(self, cells: pl.Series) -> list[str | None]:
        """Return what is wrong with each cell, or None."""
        name, slack = self.column.name, _SLACK * (self.high - self.low)

        def doubt(cell: float | str | None) -> str | None:
            if cell is None:
                return f"{name} is missing"
            if isinstance(cell, str):
                return None if cell in self.levels else f"{name} {quoted(cell)} is not in the log"
            inside = self.low - slack <= cell <= self.high + slack
            return None if inside else f"{name} is outside the log's range of {self.values()}"

        return list(map(doubt, cells))

    def values(self) -> str:
        return listed(self.levels) if self.levels else f"{self.low:,.6g} to {self.high:,.6g}"


def codes_of(cells: pl.Series, levels: Sequence[str]) -> np.ndarray:
    """Return each label's position among the levels, or -1."""
    return cells.replace_strict(levels, range(len(levels)), default=-1).to_numpy().astype(np.intp)


def new_labels(cells: pl.Series, levels: Sequence[str]) -> tuple[str, ...]:
    """Return the labels that are not among the levels."""
    return tuple(sorted(set(cells.drop_nulls().unique()) - set(levels)))


def encode_states(columns: Sequence[StateColumn], cells: Sequence[pl.Series]) -> Array:
    """Return the columns' parsed cells as one matrix."""
    n, width = len(cells[0]), sum(column.width for column in columns)
    check_memory(
        8.0 * n * width,
        f"Encoding {n:,} states as {width:,} numbers each",
        "Leave out state columns that have many different labels, such as identifiers.",
    )
    return np.hstack([column.encode(own) for column, own in zip(columns, cells, strict=True)])
