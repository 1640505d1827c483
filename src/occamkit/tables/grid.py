"""Rows of text as they lie in a file, before the names and the data are told apart."""

from dataclasses import dataclass

import polars as pl

from occamkit._types import Indices, Mask
from occamkit.errors import TableError

MAX_COLUMNS = 50_000


@dataclass(frozen=True)
class Grid:
    """Every row of a text file or a sheet.

    cells : String columns, padded with null to the longest row.
    lines : (n,) the line or sheet row on which each row starts, counted from 1.
    widths : (n,) the number of fields in each row.
    separator : that of a text file; a sheet has none.
    """

    cells: pl.DataFrame
    lines: Indices
    widths: Indices
    separator: str | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def keep(self, rows: Mask | slice) -> "Grid":
        """Return only the given rows."""
        cells = self.cells[rows] if isinstance(rows, slice) else self.cells.filter(pl.Series(rows))
        return Grid(cells, self.lines[rows], self.widths[rows], self.separator)

    def place(self, row: int) -> str:
        """Say where the user finds a row."""
        return f"{'line' if self.separator else 'row'} {self.lines[row]}"


def check_width(width: int, source: str) -> None:
    """Refuse a table that is too wide, before its columns are built."""
    if width > MAX_COLUMNS:
        raise TableError(
            f"{source} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Remove some, or transpose it if each column is one observation."
        )
