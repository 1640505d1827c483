"""A table whose names and rows are found, but whose cells are not yet interpreted."""

import difflib
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from occamkit._types import Indices
from occamkit.errors import TableError
from occamkit.tables._options import ReadOptions
from occamkit.tables._text import listed, narrow, quoted, tidy_name, unnamed
from occamkit.tables.columns._notation import date_order_shown, decimal_mark_shown

_VOTING_COLUMNS = 200

_Answer = TypeVar("_Answer")


@dataclass(frozen=True, eq=False)
class WholeFile:
    """The file that a batch of rows came from.

    read : goes over the file again, and yields one named column of each batch.
    answers : what has been settled from whole columns, for every batch to use.
    """

    schema: Mapping[str, pl.DataType]
    read: Callable[[str], Iterator["RawTable"]]
    answers: dict[Hashable, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class RawTable:
    """Named columns of cells, and where each row came from.

    cells : every cell as it was typed (String) for a text file, and native types otherwise.
    source : the table's name in messages.
    notes : short sentences on what the reader did. Inferring a column may add to them.
    separator : the separator of a text file.
    lines : (n,) each row's line in a text file or row in a sheet, counted from 1.
    rows_before : the rows of earlier batches, which place a row where there are no `lines`.
    whole : the file, if this is one of several batches of it.
    gaps : (n,) the rows of empty cells just above each row, which a written table repeats.
    for_excel : Excel would show the file's letters rightly, though they are not plain UTF-8.
    image_folder : where the paths of images in its cells start. If None, no such file is opened.
    is_folder : the table lists a folder's images.
    """

    cells: pl.DataFrame
    source: str = "the table"
    options: ReadOptions = field(default_factory=ReadOptions)
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    lines: Indices | None = None
    rows_before: int = 0
    whole: WholeFile | None = None
    gaps: Indices | None = None
    for_excel: bool = False
    image_folder: Path | None = None
    is_folder: bool = False

    def parts(self, name: str) -> Iterable["RawTable"]:
        """Return tables that together hold all of the file's column, even if this is a batch."""
        return self.whole.read(name) if self.whole else [self]

    def settle(self, question: Hashable, answer: Callable[[], _Answer]) -> _Answer:
        """Answer a question about the whole file, only once for all its batches."""
        answers = self.whole.answers if self.whole else {}
        if question not in answers:
            answers[question] = answer()
        return answers[question]

    def without_cells(self) -> "RawTable":
        """Return a table that still places rows, but lets the memory of the cells go."""
        return replace(self, cells=self.cells.clear())

    def place(self, row: int) -> str:
        """Say where the user finds a row of `cells`: "line 17" or "row 17"."""
        return self.place_line(
            self.rows_before + row + 1 if self.lines is None else self.lines[row]
        )

    def place_line(self, number: int) -> str:
        return f"{'line' if self.separator else 'row'} {number}"

    def note(self, sentence: str) -> None:
        """Add a sentence to the notes, once."""
        if sentence not in self.notes:
            self.notes.append(sentence)

    def cell_error(self, name: str, row: int, problem: str) -> TableError:
        """Return an error that names a cell's column, place and value, then the problem."""
        value = quoted(self.cells[name][row])
        return TableError(
            f"Column {quoted(name)} has {value} at {self.place(row)} of {self.source}, {problem}"
        )

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that was given, or else that all the columns with a say agree on."""
        return self.options.decimal or self._agreed(decimal_mark_shown)

    @cached_property
    def date_order(self) -> str | None:
        """The date order that was given, or else that all the columns with a say agree on."""
        return self.options.date_order or self._agreed(date_order_shown)

    def _agreed(self, shown: Callable[[Iterable[pl.Series]], str | None]) -> str | None:
        def vote() -> str | None:
            schema = self.whole.schema if self.whole else self.cells.schema
            names = [name for name, dtype in schema.items() if dtype == pl.String]
            votes = {
                shown(unnamed(part.cells[name]) for part in self.parts(name))
                for name in names[:_VOTING_COLUMNS]
            } - {None}
            return votes.pop() if len(votes) == 1 else None

        return self.settle(shown, vote)

    @cached_property
    def _names_by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.cells.columns:
            names.setdefault(_name_key(name), []).append(name)
        return names


def release_freed_cells() -> None:
    """Return the memory of deleted tables to the system. Arrow keeps it, out of numpy's reach."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()


def _name_key(name: str) -> str:
    # numpy writes # before the first name.
    return narrow(tidy_name(name)).removeprefix("# ").casefold()


def find_column(raw: RawTable, name: str) -> str:
    """Return the table's own spelling of a name, which may differ in letter case and spaces."""
    name = str(name)
    if raw.cells.get_column(name, default=None) is not None:
        return name
    wanted = _name_key(name)
    matches = raw._names_by_key.get(wanted, [])
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise TableError(
            f"{quoted(name)} could mean {listed(matches)} in {raw.source}. Spell the column's "
            "name exactly."
        )
    names, keys = raw.cells.columns, list(raw._names_by_key)
    nearest = difflib.get_close_matches(wanted, keys, n=1) or [
        key for key in keys if len(wanted) > 2 and wanted in key
    ]
    if f"{wanted} (2)" in keys:
        hint = (
            f"The name {quoted(name)} is repeated. Say which column you mean, as in "
            f"{quoted(name + ' (2)')}."
        )
    elif nearest:
        hint = f"Did you mean {quoted(raw._names_by_key[nearest[0]][0])}?"
    elif len(names) == 1 and raw.separator:
        hint = (
            f"Its only column is {listed(names)}; if that should be several columns, give "
            "--separator."
        )
    else:
        hint = f"Its columns are {listed(names)}."
    raise TableError(f"There is no column {quoted(name)} in {raw.source}. {hint}")
