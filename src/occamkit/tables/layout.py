"""Finding the names and the data among a file's titles, blank rows and notes."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from occamkit._types import Indices, Mask
from occamkit.errors import TableError
from occamkit.tables import units
from occamkit.tables.grid import Grid, Pages
from occamkit.tables.notation import looks_like_value
from occamkit.tables.options import ReadOptions
from occamkit.tables.raw import check_distinct_names
from occamkit.tables.text import MISSING_SPELLINGS, quoted, tidy_name
from occamkit.tables.totals import without_totals

_SAMPLE_ROWS = 200
_FOOTNOTE = re.compile(
    r"(?i)(sources?|notes?|quelle) ?:.+|(generated|exported|printed) (on|at|by|from) .+"
    r"|[#*©†] ?\D.* .*|[-=_*`]{3,}"
)


def find_table(
    everything: Pages, source: str, options: ReadOptions, notes: list[str]
) -> tuple[Pages, dict[str, int]]:
    """Return the rows of data, and each column's position. Each row left out gets a note."""
    filled = everything.without(_is_blank)[0]
    if len(filled) == 0:
        raise TableError(f"{source} is empty. It needs a row of column names, then the data.")
    line = _header_line(filled, source, options.header_line)
    header = filled.between(line, line).head(1)
    names, header_width = _row(header, 0), int(header.widths[0])
    body = filled.between(line + 1)
    if above := len(filled) - len(body) - 1:
        more = f" and {above - 1} more" if above > 1 else ""
        title = quoted(next((cell for cell in _row(filled.head(1), 0) if cell), ""))
        notes.append(f"Skipped {title}{more} above the names at {header.place(0)}.")
    body = _drop(body, lambda page: _repeats(page, names), None, "the repeated names", notes)
    body = _drop(body, lambda page: _is_comment(page, header_width), [0], "the comment", notes)
    body = _without_units_row(body, notes)
    body = _without_footnotes(body, names, notes)
    if len(body) == 0:
        raise TableError(
            f"{source} has column names at {header.place(0)} but no rows under them. Add the data."
        )
    body = without_totals(body, notes)
    _check_widths(body, names, header_width, source)
    ends = body.head(1).lines[0], body.tail(1).lines[0]
    if blanks := len(everything.between(*ends)) - len(filled.between(*ends)):
        notes.append(f"Skipped {blanks} blank row{'s' * int(blanks > 1)} among the data.")
    return body, _named_columns(body, names, source, notes)


def _row(grid: Grid, row: int) -> list[str]:
    return [tidy_name(cell) for cell in grid.cells.row(row)]


def _is_filled(cells: pl.Series) -> pl.Series:
    return cells.str.contains(r"\S").fill_null(False)


def _is_blank(grid: Grid) -> Mask:
    if grid.cells.width == 1 and grid.separator:
        # In a single column, "" is the only way to write a missing cell.
        cells = grid.cells.to_series()
        return ~(_is_filled(cells) | (cells == "").fill_null(False)).to_numpy()
    blank = np.ones(len(grid), dtype=bool)
    for cells in grid.cells:
        rows = np.flatnonzero(blank)
        if rows.size == 0:
            break
        if cells.count():
            blank[rows] = ~_is_filled(cells[rows]).to_numpy()
    return blank


def _header_line(filled: Pages, source: str, header_line: int | None) -> int:
    if header_line is not None:
        if not any(header_line in page.lines for page in filled.read(())):
            raise TableError(
                f"--header-line is {header_line}, but {source} has no names there. "
                "Count lines from 1, blank ones included."
            )
        return header_line
    grid = filled.head(min(_SAMPLE_ROWS, max(10, 50_000 // filled.width)))
    rows = [_row(grid, row) for row in range(len(grid))]
    header = _skip_titles(rows, grid.widths, grid.lines)
    if _is_data(rows[header], rows[header + 1 :]):
        raise TableError(
            f"{source} seems to have no column names: {grid.place(header)} looks like data. "
            f"Add a row of names, or give --header-line {grid.lines[header]} if these are names."
        )
    return int(grid.lines[header])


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


def _drop(
    body: Pages,
    flag: Callable[[Grid], Mask],
    positions: Sequence[int] | None,
    what: str,
    notes: list[str],
) -> Pages:
    rest, first = body.without(flag, positions)
    if first:
        others = len(body) - len(rest) - 1
        notes.append(f"Skipped {what} at {first}{f' and {others} more' if others else ''}.")
    return rest


def _repeats(page: Grid, names: list[str]) -> Mask:
    """Flag the names where they recur, as they do when files are joined end to end."""
    repeats = np.full(len(page), sum(map(bool, names)) > 1)
    for cells, name in zip(page.cells, names, strict=True):
        if not repeats.any() or looks_like_value(name):
            return np.zeros_like(repeats)
        repeats &= (cells.fill_null("").str.strip_chars(" \t\ufeff") == name).to_numpy()
    return repeats


def _is_comment(page: Grid, header_width: int) -> Mask:
    is_remark = page.cells.to_series().str.contains(r"^#\s*\pL.*\s|^# ").fill_null(False).to_numpy()
    return is_remark & (page.widths < header_width)


def _without_units_row(body: Pages, notes: list[str]) -> Pages:
    """Drop a first row that has only units, each on top of numbers."""
    if len(body) < 2:
        return body
    head = body.head(50)
    cells = _row(head, 0)
    stated = {i: cell for i, cell in enumerate(cells) if cell.lower() not in MISSING_SPELLINGS}
    if not stated or not all(
        (re.fullmatch(r"\(\D.*\)|\[.+\]", cell) or units.is_common_unit(cell))
        and _holds_values([tidy_name(below) for below in head.cells[1:, position]])
        for position, cell in stated.items()
    ):
        return body
    return _drop(body, lambda page: page.lines == head.lines[0], (), "the row of units", notes)


def _without_footnotes(body: Pages, names: list[str], notes: list[str]) -> Pages:
    """Drop last rows that hold one remark each. A lone name or number may be data, and stays."""
    if sum(map(bool, names)) < 2:
        return body
    first_column = next(position for position, name in enumerate(names) if name)
    tail = body.tail(31)
    end = start = len(tail)
    while start > 1:
        cells = _row(tail, start - 1)
        in_one_cell = sum(map(bool, cells)) == 1 and any(cells[: first_column + 1])
        remark = next(filter(None, cells), "")
        is_split_by_commas = tail.widths[start - 1] < len(names) and _FOOTNOTE.fullmatch(remark)
        if not (in_one_cell or is_split_by_commas) or looks_like_value(remark):
            break
        start -= 1
        is_set_apart = tail.lines[start] > tail.lines[start - 1] + 1 or tail.widths[start] == 1
        head = body.head(min(len(body) - len(tail) + start, 50))
        above = [tidy_name(cell) for cell in head.cells[:, first_column]]
        if _FOOTNOTE.fullmatch(remark) or (
            " " in remark and remark not in above and (is_set_apart or _holds_values(above))
        ):
            end = start
    return _drop(body, lambda page: np.isin(page.lines, tail.lines[end:]), (), "the note", notes)


def _check_widths(body: Pages, names: list[str], header_width: int, source: str) -> None:
    """Require a field for each name in each row, and beyond them only empty fields."""
    named = max((position for position, name in enumerate(names, start=1) if name), default=1)
    counts = sum(np.bincount(page.widths, minlength=body.width + 1) for page in body.read(()))
    widest = body.width
    if np.count_nonzero(counts) > 1 and not all(
        _is_filled(c).all() for c in body.column(named - 1)
    ):
        # A last cell that can be empty would hide a row that an unquoted separator has shifted.
        widest = max(header_width, int(np.searchsorted(np.cumsum(counts), len(body) / 2)))
    for page in body.read(range(header_width, body.width)):
        wrong = (page.widths < named) | (page.widths > widest)
        for cells in page.cells:
            wrong |= _is_filled(cells).to_numpy()
        if not wrong.any():
            continue
        row = int(wrong.argmax())
        fields = int(page.widths[row])
        remedy = (
            "Keep a separator for each empty cell"
            if fields < named
            else f"Put quotes around cells that contain {body.separator!r}"
        )
        raise TableError(
            f"The header of {source} has {named} name{'s' * (named != 1)}, but {page.place(row)} "
            f"has {fields} field{'s' * (fields != 1)}. {remedy}, or give --separator or "
            "--header-line if the header was misread."
        )


def _named_columns(body: Pages, names: list[str], source: str, notes: list[str]) -> dict[str, int]:
    columns = []
    for position, name in enumerate(names):
        if not name:
            if not any(_is_filled(cells).any() for cells in body.column(position)):
                continue
            name = f"column_{position + 1}"
            while name in names:
                name += "_"
            notes.append(f"Column {position + 1} has no name, so it is called {name!r}.")
        columns.append((name, position))
    check_distinct_names([name for name, _ in columns], source)
    return dict(columns)
