"""A table whose names and rows are found, but whose cells are not yet interpreted."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import polars as pl

from occamkit._types import Indices
from occamkit.errors import TableError
from occamkit.tables.notation import date_order_shown, decimal_mark_shown
from occamkit.tables.options import ReadOptions
from occamkit.tables.text import listed, quoted, tidy_name, unnamed

_VOTING_COLUMNS = 200


@dataclass(frozen=True, eq=False)
class RawTable:
    """Named columns of cells, and where each row came from.

    cells : every cell as it was typed (String) for a text file, and native types otherwise.
    source : the table's name in messages.
    notes : short sentences on what the reader did. Inferring a column may add to them.
    separator : the separator of a text file.
    lines : (n,) each row's line in a text file or row in a sheet, counted from 1.
    """

    cells: pl.DataFrame
    source: str = "the table"
    options: ReadOptions = field(default_factory=ReadOptions)
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    lines: Indices | None = None

    def place(self, row: int) -> str:
        """Say where the user finds a row of `cells`: "line 17" or "row 17"."""
        number = row + 1 if self.lines is None else self.lines[row]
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
        return self.options.decimal or _agreed(
            [decimal_mark_shown(cells) for cells in self._text_columns()]
        )

    @cached_property
    def date_order(self) -> str | None:
        """The date order that was given, or else that all the columns with a say agree on."""
        return self.options.date_order or _agreed(
            [date_order_shown(cells) for cells in self._text_columns()]
        )

    def _text_columns(self) -> list[pl.Series]:
        columns = (unnamed(cells) for cells in self.cells if cells.dtype == pl.String)
        return list(islice(columns, _VOTING_COLUMNS))


def _agreed(votes: list[str | None]) -> str | None:
    cast = set(votes) - {None}
    return cast.pop() if len(cast) == 1 else None


def check_distinct_names(names: Sequence[str], source: str) -> None:
    """Refuse a table in which two columns have one name."""
    seen: dict[str, int] = {}
    for position, name in enumerate(names, start=1):
        if seen.setdefault(name, position) != position:
            raise TableError(
                f"The name {quoted(name)} is repeated in {source}, in columns {seen[name]} and "
                f"{position}. Rename or delete one of them."
            )


def find_column(raw: RawTable, name: str) -> str:
    """Return the table's own spelling of a name, which may differ in letter case and spaces."""
    name = str(name)
    if name in raw.cells:
        return name
    names = raw.cells.columns
    keys = [tidy_name(one).casefold() for one in names]
    wanted = tidy_name(name).casefold()
    matches = [one for one, key in zip(names, keys, strict=True) if key == wanted]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise TableError(
            f"{quoted(name)} could mean {listed(matches)} in {raw.source}. Spell it exactly."
        )
    nearest = difflib.get_close_matches(wanted, keys, n=1) or [
        key for key in keys if len(wanted) > 2 and wanted in key
    ]
    if nearest:
        hint = f"Did you mean {quoted(names[keys.index(nearest[0])])}?"
    elif len(names) == 1 and raw.separator:
        hint = f"Its only column is {listed(names)}; if that is several, give --separator."
    else:
        hint = f"Its columns are {listed(names)}."
    raise TableError(f"There is no column {quoted(name)} in {raw.source}. {hint}")
