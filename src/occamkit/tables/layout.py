"""Finding the names and the data among a file's titles, blank rows and notes."""

import re
from collections import Counter

import numpy as np
import polars as pl

from occamkit._types import Indices, Mask
from occamkit.errors import TableError
from occamkit.tables import units
from occamkit.tables.grid import Grid
from occamkit.tables.notation import looks_like_value
from occamkit.tables.options import ReadOptions
from occamkit.tables.raw import RawTable, check_distinct_names
from occamkit.tables.text import MISSING_SPELLINGS, quoted, tidy_name
from occamkit.tables.totals import without_totals

_SAMPLE_ROWS = 200
_FOOTNOTE = re.compile(
    r"(?i)(sources?|notes?|quelle) ?:.+|(generated|exported|printed) (on|at|by|from) .+"
    r"|[#*©†] ?\D.* .*|[-=_*`]{3,}"
)


def find_table(grid: Grid, source: str, options: ReadOptions, notes: list[str]) -> RawTable:
    """Return the grid's data under its names. Every row that is left out gets a note."""
    all_lines = grid.lines
    grid = _without_blank_rows(grid)
    if len(grid) == 0:
        raise TableError(f"{source} is empty. It needs a row of column names, then the data.")
    header = _header_row(grid, source, options.header_line)
    if header:
        more = f" and {header - 1} more" if header > 1 else ""
        title = quoted(next((cell for cell in _row(grid, 0) if cell), ""))
        notes.append(f"Skipped {title}{more} above the names at {grid.place(header)}.")
    names = _row(grid, header)
    body = grid.keep(slice(header + 1, None))
    body = _without_repeated_header(body, names, notes)
    body = _without_comments(body, int(grid.widths[header]), notes)
    body = _without_units_row(body, notes)
    body = _without_footnotes(body, names, notes)
    body = without_totals(body, notes)
    if len(body) == 0:
        raise TableError(
            f"{source} has column names at {grid.place(header)} but no rows under them. "
            "Add the data."
        )
    _check_widths(body, names, int(grid.widths[header]), source)
    inside = [
        np.ptp(np.searchsorted(lines, body.lines[[0, -1]])) for lines in (all_lines, grid.lines)
    ]
    if blanks := inside[0] - inside[1]:
        notes.append(f"Skipped {blanks} blank row{'s' * int(blanks > 1)} among the data.")
    cells = _named_columns(body, names, source, notes)
    return RawTable(cells, source, options, notes, grid.separator, body.lines)


def _row(grid: Grid, row: int) -> list[str]:
    return [tidy_name(cell) for cell in grid.cells.row(row)]


def _is_filled(cells: pl.Series) -> pl.Series:
    return cells.str.contains(r"\S").fill_null(False)


def _without_blank_rows(grid: Grid) -> Grid:
    if grid.cells.width == 1 and grid.separator:
        # In a single column, "" is the only way to write a missing cell.
        cells = grid.cells.to_series()
        return grid.keep((_is_filled(cells) | (cells == "").fill_null(False)).to_numpy())
    filled = np.zeros(len(grid), dtype=bool)
    for cells in grid.cells:
        filled |= _is_filled(cells).to_numpy()
        if filled.all():
            return grid
    return grid.keep(filled)


def _header_row(grid: Grid, source: str, header_line: int | None) -> int:
    if header_line is not None:
        if header_line not in grid.lines:
            raise TableError(
                f"--header-line is {header_line}, but {source} has no names there. "
                "Count lines from 1, blank ones included."
            )
        return int(np.searchsorted(grid.lines, header_line))
    sample = min(len(grid), _SAMPLE_ROWS, max(10, 50_000 // grid.cells.width))
    rows = [_row(grid, row) for row in range(sample)]
    header = _skip_titles(rows, grid.widths[:sample], grid.lines[:sample])
    if _is_data(rows[header], rows[header + 1 :]):
        raise TableError(
            f"{source} seems to have no column names: {grid.place(header)} looks like data. "
            f"Add a row of names, or give --header-line {grid.lines[header]} if these are names."
        )
    return header


def _skip_titles(rows: list[list[str]], widths: Indices, lines: Indices) -> int:
    """Return the first row that is as wide as the table, unless a narrower one holds the names."""
    filled = np.array([[bool(cell) for cell in row] for row in rows])
    counts = filled.sum(axis=1)
    full = int(np.sort(counts)[-max(1, len(rows) // 4)])
    usual_width = max(Counter(widths.tolist()).items(), key=lambda item: item[::-1])[0]
    first_column = int(filled.any(axis=0).argmax())
    narrow: list[int] = []
    for row, cells in enumerate(rows):
        is_lone = counts[row] == 1 and full > 1 and (filled[row, first_column] or full > 2)
        is_comment = cells[0].startswith("#") and widths[row] != usual_width
        if is_lone or is_comment:
            continue
        # A gap in the first column is a row label's missing name, not a sign of a title.
        is_wide = counts[row] + (not filled[row, first_column]) >= full
        if not narrow and is_wide and widths[row] >= usual_width:
            return row
        if counts[row] > full / 2 or is_wide:
            after_gap = row > 0 and lines[row] > lines[row - 1] + 1
            wider = all(counts[row] > counts[above] for above in narrow)
            if narrow and wider and _is_header(cells, rows[row + 1 :], after_gap):
                return row
            if is_wide:
                break
        narrow.append(row)
    named = [row for row in narrow if not any(map(looks_like_value, rows[row]))]
    return (named or narrow or [0])[0]


def _is_header(cells: list[str], below: list[list[str]], after_gap: bool) -> bool:
    """Tell whether a row is surely names: text on top of numbers, or text set apart by a gap."""
    if any(looks_like_value(cell) for cell in cells):
        return False
    return after_gap or any(
        cell.lower() not in MISSING_SPELLINGS and _holds_values([row[position] for row in below])
        for position, cell in enumerate(cells)
    )


def _holds_values(column: list[str]) -> bool:
    present = [cell for cell in column if cell.lower() not in MISSING_SPELLINGS]
    return 2 * sum(map(looks_like_value, present)) > len(present)


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    """Tell whether a row has numbers, and otherwise only labels that recur under it."""
    names = [cell for cell in cells if cell]
    counting = ([str(start + i) for i in range(len(names))] for start in (0, 1))
    if not any(map(looks_like_value, names)) or (names in counting and len(names) > 1):
        return False
    return all(
        looks_like_value(cell)
        or cell.lower() in MISSING_SPELLINGS
        or any(row[position] == cell for row in below)
        for position, cell in enumerate(cells)
    )


def _drop(body: Grid, rows: Mask, what: str, notes: list[str]) -> Grid:
    found = np.flatnonzero(rows)
    if found.size == 0:
        return body
    more = f" and {found.size - 1} more" if found.size > 1 else ""
    notes.append(f"Skipped {what} at {body.place(found[0])}{more}.")
    return body.keep(~rows)


def _without_repeated_header(body: Grid, names: list[str], notes: list[str]) -> Grid:
    """Drop the names where they recur, as they do when files are joined end to end."""
    repeats = np.full(len(body), sum(map(bool, names)) > 1)
    for cells, name in zip(body.cells, names, strict=True):
        if not repeats.any() or looks_like_value(name):
            return body
        repeats &= (cells.fill_null("").str.strip_chars(" \t\ufeff") == name).to_numpy()
    return _drop(body, repeats, "the repeated names", notes)


def _without_comments(body: Grid, header_width: int, notes: list[str]) -> Grid:
    is_remark = body.cells.to_series().str.contains(r"^#\s*\pL.*\s|^# ").fill_null(False).to_numpy()
    return _drop(body, is_remark & (body.widths < header_width), "the comment", notes)


def _without_units_row(body: Grid, notes: list[str]) -> Grid:
    """Drop a first row that has only units, each on top of numbers."""
    if len(body) < 2:
        return body
    cells = _row(body, 0)
    stated = {i: cell for i, cell in enumerate(cells) if cell.lower() not in MISSING_SPELLINGS}
    if not stated or not all(
        (re.fullmatch(r"\(\D.*\)|\[.+\]", cell) or units.is_common_unit(cell))
        and _holds_values([tidy_name(below) for below in body.cells[1:50, position]])
        for position, cell in stated.items()
    ):
        return body
    return _drop(body, np.arange(len(body)) == 0, "the row of units", notes)


def _without_footnotes(body: Grid, names: list[str], notes: list[str]) -> Grid:
    """Drop last rows that hold one remark each. A lone name or number may be data, and stays."""
    if sum(map(bool, names)) < 2:
        return body
    first_column = next(position for position, name in enumerate(names) if name)
    end = start = len(body)
    while start > max(1, len(body) - 30):
        cells = _row(body, start - 1)
        in_one_cell = sum(map(bool, cells)) == 1 and any(cells[: first_column + 1])
        remark = next(filter(None, cells))
        is_split_by_commas = body.widths[start - 1] < len(names) and _FOOTNOTE.fullmatch(remark)
        if not (in_one_cell or is_split_by_commas) or looks_like_value(remark):
            break
        start -= 1
        is_set_apart = body.lines[start] > body.lines[start - 1] + 1 or body.widths[start] == 1
        above = [tidy_name(cell) for cell in body.cells[: min(start, 50), first_column]]
        if _FOOTNOTE.fullmatch(remark) or (
            " " in remark and remark not in above and (is_set_apart or _holds_values(above))
        ):
            end = start
    return _drop(body, np.arange(len(body)) >= end, "the note", notes)


def _check_widths(body: Grid, names: list[str], header_width: int, source: str) -> None:
    """Require a field for each name in each row, and beyond them only empty fields."""
    named = max((position for position, name in enumerate(names, start=1) if name), default=1)
    wrong = body.widths < named
    for cells in body.cells[:, header_width:]:
        wrong |= _is_filled(cells).to_numpy()
    if np.ptp(body.widths) and not _is_filled(body.cells[:, named - 1]).all():
        # A last cell that can be empty would hide a row that an unquoted separator has shifted.
        wrong |= body.widths > max(header_width, int(np.median(body.widths)))
    if wrong.any():
        row = int(wrong.argmax())
        fields = int(body.widths[row])
        remedy = (
            "Keep a separator for each empty cell"
            if fields < named
            else f"Put quotes around cells that contain {body.separator!r}"
        )
        raise TableError(
            f"The header of {source} has {named} name{'s' * (named != 1)}, but {body.place(row)} "
            f"has {fields} field{'s' * (fields != 1)}. {remedy}, or give --separator or "
            "--header-line if the header was misread."
        )


def _named_columns(body: Grid, names: list[str], source: str, notes: list[str]) -> pl.DataFrame:
    columns = []
    for position, (cells, name) in enumerate(zip(body.cells, names, strict=True), start=1):
        if not name:
            if not _is_filled(cells).any():
                continue
            name = f"column_{position}"
            while name in names:
                name += "_"
            notes.append(f"Column {position} has no name, so it is called {name!r}.")
        columns.append(cells.alias(name))
    check_distinct_names([cells.name for cells in columns], source)
    return pl.DataFrame(columns)
