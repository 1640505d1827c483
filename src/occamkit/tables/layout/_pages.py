"""The rows of a text file or a sheet, before the names and the data are told apart.

A page is a frame of rows. Its cells are in String columns named "0", "1", ... by position. Before
them are each row's line, its number of fields, whether it opens with a quotation mark, and the
number of rows of empty cells above it in the file.
"""

import io
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import numpy as np
import polars as pl

from occamkit._types import Mask
from occamkit.errors import TableError
from occamkit.tables._options import ReadOptions

LINE, WIDTH, QUOTED, EMPTY_ABOVE = "line", "width", "quoted", "empty_above"

_Page = dict[str, Callable[[], pl.Series]]


@dataclass(frozen=True)
class Pages:
    """All the rows that are not blank, in memory or on disk.

    Whatever is decided from them must not depend on where one page ends and the next begins.
    """

    stored: tuple[_Page, ...]
    columns: list[str]
    kept: pl.Expr | None = None

    @classmethod
    def collect(
        cls, pages: Iterable[pl.DataFrame], options: ReadOptions, *, on_disk: bool = False
    ) -> "Pages":
        """Keep the rows within `options.cells`: on disk if asked to, unless they are one page."""
        filled = _without_blank_rows(_within(page, options) for page in pages)
        opening = list(islice(filled, 2 if on_disk else None))
        if on_disk and len(opening) > 1:
            stored = tuple(map(_Spool().add, chain(opening, filled)))
        else:
            whole = [pl.concat(opening, how="diagonal", rechunk=False)] if opening else []
            stored = tuple({cells.name: cells.clone for cells in page} for page in whole)
        names = {name for page in stored for name in page if name.isdigit()}
        return cls(stored, sorted(names, key=int))

    def where(self, kept: pl.Expr) -> "Pages":
        """Keep the rows whose line meets a condition."""
        return replace(self, kept=kept if self.kept is None else self.kept & kept)

    def without(self, lines: Sequence[int]) -> "Pages":
        return self.where(~pl.col(LINE).is_in(lines)) if lines else self

    def count(self) -> int:
        return sum(page.height for page in self.read(()))

    def read(self, columns: Iterable[str], *, backwards: bool = False) -> Iterator[pl.DataFrame]:
        """Yield the line and these columns of each page that has rows."""
        names = list(dict.fromkeys([LINE, *columns]))
        for page in reversed(self.stored) if backwards else self.stored:
            lines = page[LINE]().to_frame()
            kept = None if self.kept is None else lines.select(self.kept).to_series()
            frame = pl.DataFrame(
                {name: page[name]() if name in page else _nulls(lines.height) for name in names}
            )
            rows = np.arange(lines.height) if kept is None else np.flatnonzero(kept.to_numpy())
            # A slice copies nothing.
            if rows.size and rows[-1] - rows[0] == rows.size - 1:
                yield frame.slice(rows[0], rows.size)
            elif rows.size:
                yield frame[rows]

    def end(self, n_rows: int, *, last: bool = False) -> pl.DataFrame:
        """Return the first rows, or the last."""
        taken = pl.DataFrame()
        for page in self.read([WIDTH, QUOTED, *self.columns], backwards=last):
            wanted = n_rows - taken.height
            parts = [page.tail(wanted), taken] if last else [taken, page.head(wanted)]
            if (taken := pl.concat([part for part in parts if part.height])).height == n_rows:
                break
        return taken


class _Spool:
    """Pages set aside on disk, so that a long table can be gone over again in little memory."""

    def __init__(self) -> None:
        # Without a name, it goes however the process ends. Without a buffer, no later close fails.
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, page: pl.DataFrame) -> _Page:
        readers: _Page = {}
        for cells in page:
            data = cells.to_frame().write_ipc_stream(None).getbuffer()
            readers[cells.name] = partial(self._read, self._file.seek(0, io.SEEK_END), len(data))
            try:
                while data:
                    data = data[self._file.write(data) :]
            except OSError as error:
                raise TableError(
                    f"Cannot keep a working copy of the table in {tempfile.gettempdir()}: "
                    f"{error.strerror}. Set TMPDIR to a folder with more room."
                ) from error
        return readers

    def _read(self, start: int, size: int) -> pl.Series:
        self._file.seek(start)
        return pl.read_ipc_stream(self._file.read(size)).to_series()


def _nulls(n_rows: int) -> pl.Series:
    return pl.Series(dtype=pl.String).clear(n_rows)


def is_filled(cells: pl.Series) -> Mask:
    return cells.str.contains(r"\S").fill_null(False).to_numpy()


def cell_name(row: int, column: int) -> str:
    """Return a name such as B7, given numbers from 1."""
    letters = ""
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row}"


def _within(page: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    if options.cells is None:
        return page
    top, left, bottom, right = options.corners()
    outside = [
        name for name in page.columns if name.isdigit() and not left <= int(name) + 1 <= right
    ]
    page = page.drop(outside).filter(pl.col(LINE).is_between(top, bottom))
    return page.with_columns(pl.col(WIDTH).clip(upper_bound=right))


def _without_blank_rows(pages: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    n_empty = 0
    for page in pages:
        columns = [cells for cells in page if cells.name.isdigit()]
        blank = np.ones(page.height, dtype=bool)
        for cells in columns:
            if (rows := np.flatnonzero(blank)).size and cells.count():
                blank[rows] = ~is_filled(cells if blank.all() else cells[rows])
        if columns and blank.any():
            # A row with only "" in its first cell is how a row of missing cells is written.
            others = columns[1].is_null() if len(columns) > 1 else True
            blank &= ~((columns[0] == "") & others).fill_null(False).to_numpy()
        counts = n_empty + np.cumsum(blank & (page[WIDTH].to_numpy() > 0))
        n_empty = counts.max(initial=n_empty)
        if not blank.all():
            page = page.with_columns(pl.Series(EMPTY_ABOVE, counts))
            yield page.filter(~blank) if blank.any() else page
