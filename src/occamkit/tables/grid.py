"""Rows of text as they lie in a file, before the names and the data are told apart."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import polars as pl

from occamkit._types import Indices, Mask
from occamkit.errors import TableError
from occamkit.tables.spool import Spool, Spooled

MAX_COLUMNS = 50_000


@dataclass(frozen=True)
class Grid:
    """Rows of a text file or a sheet.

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
        if not isinstance(rows, slice) and np.all(np.diff(kept := np.flatnonzero(rows)) == 1):
            # A slice copies nothing.
            rows = slice(int(kept[0]), int(kept[-1]) + 1) if kept.size else slice(0)
        cells = self.cells[rows] if isinstance(rows, slice) else self.cells.filter(pl.Series(rows))
        return Grid(cells, self.lines[rows], self.widths[rows], self.separator)

    def place(self, row: int) -> str:
        """Say where the user finds a row."""
        return f"{'line' if self.separator else 'row'} {self.lines[row]}"


@dataclass(frozen=True)
class Pages:
    """All the rows of a file: one grid in memory, or many in a spool.

    Whatever is decided from them must not depend on where one page ends and the next begins.
    """

    stored: tuple[Grid | Spooled, ...]
    n_rows: int
    width: int
    separator: str | None
    spool: Spool | None = None

    @classmethod
    def collect(cls, grids: Iterable[Grid], *, on_disk: bool = False) -> "Pages":
        grids = iter(grids)
        opening = list(islice(grids, 2 if on_disk else None))
        separator = opening[0].separator if opening else None
        if not on_disk or len(opening) < 2:
            whole = _joined(opening)
            return cls((whole,) if len(whole) else (), len(whole), whole.cells.width, separator)
        spool, stored, n_rows, width = Spool(), [], 0, 0
        for grid in chain(opening, grids):
            stored.append(_spooled(grid, spool))
            n_rows, width = n_rows + len(grid), max(width, grid.cells.width)
        return cls(tuple(stored), n_rows, width, separator, spool)

    def __len__(self) -> int:
        return self.n_rows

    def read(self, positions: Sequence[int] | None = None) -> Iterator[Grid]:
        """Yield each page, with all columns or with those at the given positions."""
        return (self._load(page, positions) for page in self.stored)

    def column(self, position: int) -> Iterator[pl.Series]:
        return (page.cells.to_series() for page in self.read([position]))

    def head(self, n_rows: int) -> Grid:
        return _joined(_enough(self.read(), n_rows)).keep(slice(n_rows))

    def tail(self, n_rows: int) -> Grid:
        backwards = _enough((self._load(page) for page in reversed(self.stored)), n_rows)
        return _joined(backwards[::-1]).keep(slice(-n_rows, None))

    def without(
        self, flag: Callable[[Grid], Mask], positions: Sequence[int] | None = None
    ) -> tuple["Pages", str | None]:
        """Drop the rows flagged in each page of those columns. Also say where the first was."""
        stored, n_rows, first = [], self.n_rows, None
        for page, grid in zip(self.stored, self.read(positions), strict=True):
            rows = flag(grid)
            if not rows.any():
                stored.append(page)
                continue
            n_rows, first = n_rows - int(rows.sum()), first or grid.place(int(rows.argmax()))
            if not rows.all():
                rest = (grid if positions is None else self._load(page)).keep(~rows)
                stored.append(_spooled(rest, self.spool) if self.spool else rest)
        return replace(self, stored=tuple(stored), n_rows=n_rows), first

    def between(self, first_line: float, last_line: float = np.inf) -> "Pages":
        """Keep the rows that start on these lines or between them."""
        return self.without(lambda g: (g.lines < first_line) | (g.lines > last_line), ())[0]

    def _load(self, page: Grid | Spooled, positions: Sequence[int] | None = None) -> Grid:
        if isinstance(page, Grid):
            if positions is None:
                return page
            return replace(page, cells=pl.DataFrame([page.cells.to_series(i) for i in positions]))
        lines, widths = page.column(0).to_numpy(), page.column(1).to_numpy()
        empty = pl.Series(dtype=pl.String).clear(len(lines))
        columns = {
            str(i): page.column(i + 2) if i + 2 < len(page) else empty
            for i in (range(self.width) if positions is None else positions)
        }
        return Grid(pl.DataFrame(columns), lines, widths, self.separator)


def _spooled(grid: Grid, spool: Spool) -> Spooled:
    return spool.add([pl.Series(grid.lines), pl.Series(grid.widths), *grid.cells])


def _enough(grids: Iterator[Grid], n_rows: int) -> list[Grid]:
    taken: list[Grid] = []
    while sum(map(len, taken)) < n_rows and (grid := next(grids, None)) is not None:
        taken.append(grid)
    return taken


def _joined(grids: list[Grid]) -> Grid:
    if len(grids) < 2:
        return grids[0] if grids else Grid(pl.DataFrame(), np.arange(0), np.arange(0))
    return Grid(
        pl.concat([grid.cells for grid in grids], how="diagonal", rechunk=False),
        np.concatenate([grid.lines for grid in grids]),
        np.concatenate([grid.widths for grid in grids]),
        grids[0].separator,
    )


def check_width(width: int, source: str) -> None:
    """Refuse a table that is too wide, before its columns are built."""
    if width > MAX_COLUMNS:
        raise TableError(
            f"{source} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Remove some, or transpose it if each column is one observation."
        )
