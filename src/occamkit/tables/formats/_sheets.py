"""One sheet of a workbook as a raw table."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from typing import IO

import numpy as np
import polars as pl

from occamkit._quiet import quiet
from occamkit.errors import OccamError, TableError
from occamkit.tables._limits import MAX_SHEET_CELLS, check_cell_lengths, check_limit
from occamkit.tables._options import ReadOptions
from occamkit.tables._raw import RawTable
from occamkit.tables._text import first_true, listed, quoted, unnamed
from occamkit.tables.columns._dates import plainest_dates
from occamkit.tables.columns._notation import TWO_READINGS, decimal_mark_shown, with_one_reading
from occamkit.tables.formats._workbooks import UNSAVED, Sheet, open_workbook
from occamkit.tables.layout._pages import LINE, QUOTED, WIDTH, Pages, cell_name
from occamkit.tables.layout._table import find_table

_COMMA_LIMIT = r"^\s*([<>≤≥]=?)\s*(-?[0-9]*,[0-9]+)\s*$"


def read_sheet(file: IO[bytes], source: str, options: ReadOptions) -> RawTable:
    """Return the chosen sheet, or the only one with a table. Numbers and dates keep their type."""
    notes: list[str] = []
    try:
        # openpyxl warns of the features, such as validation, that it could not save again.
        with quiet(UserWarning):
            sheet = _choose_sheet(open_workbook(file, source, notes), options.sheet, source, notes)
    except OccamError:
        raise
    # Neither library has one class for the errors of a damaged file.
    except Exception as error:
        raise TableError(
            f"{source} is damaged, protected by a password, not a workbook, or an ods sheet with a "
            "cell very far from the rest. Save it again as xlsx or CSV."
        ) from error
    if sheet.errors:
        (place, error_name), others = next(iter(sheet.errors.items())), len(sheet.errors) - 1
        more = f" and {others:,} more" * bool(others)
        notes.append(f"Read the error {error_name} in cell {cell_name(*place)}{more} as missing.")
    pages = Pages.collect([_as_page(sheet, source)], options)
    (raw,), positions = find_table(pages, RawTable(pl.DataFrame(), source, options, notes))
    assert raw.lines is not None
    for name, cells in zip(positions, raw.cells, strict=True):
        if (row := first_true(unnamed(cells) == UNSAVED)) is not None:
            raise TableError(
                f"Cell {cell_name(raw.lines[row], int(name) + 1)} of {source} has a formula whose "
                "value was not saved. Open the file in a spreadsheet program, and save it again."
            )
    columns = {cells.name: _native(unnamed(cells)) for cells in raw.cells}
    return replace(raw, cells=pl.DataFrame(columns), for_excel=True)


def _choose_sheet(
    book: dict[str, tuple[bool, Callable[[], Sheet]]],
    wanted: str | int | None,
    source: str,
    notes: list[str],
) -> Sheet:
    if wanted is not None:
        key = str(wanted).strip().casefold()
        by_name = [name for name in book if name.strip().casefold() == key]
        by_number = [name for number, name in enumerate(book, start=1) if str(number) == key]
        for name in by_number + by_name if isinstance(wanted, int) else by_name + by_number:
            return book[name][1]()
        raise TableError(
            f"There is no sheet {quoted(wanted)} in {source}. Give --sheet one of {listed(book)}."
        )
    sheets = {name: read() for name, (visible, read) in book.items() if visible or len(book) == 1}
    filled = [name for name, sheet in sheets.items() if sheet.cells]
    tables = [name for name in filled if np.ptp(list(sheets[name].cells), axis=0).all()] or filled
    if len(tables) > 1:
        raise TableError(
            f"{source} has several sheets with data: {listed(tables)}. Choose one with --sheet."
        ).offering("sheet", {name: name for name in tables})
    if tables and len(book) > 1:
        notes.append(f"Read the sheet {quoted(tables[0])}.")
    return sheets[tables[0]] if tables else Sheet()


def _as_page(sheet: Sheet, source: str) -> pl.DataFrame:
    """Lay out the rows and columns that hold something, so that a far cell costs nothing."""
    cells = sheet.cells | dict.fromkeys(sheet.errors)
    rows, columns = (sorted({place[axis] for place in cells}) for axis in (0, 1))
    what = "cells in the rows and columns that it uses"
    check_limit(len(rows) * len(columns), MAX_SHEET_CELLS, source, what, "Save it as CSV.")
    # A cell merged downwards is shown in each row. One merged sideways is a title or a remark.
    for (top, left), (bottom, _) in sheet.merged:
        if (top, left) in cells:
            covered = rows[bisect_right(rows, top) : bisect_right(rows, bottom)]
            cells.update(((row, left), cells[top, left]) for row in covered)
    texts = {str(column - 1): [cells.get((row, column)) for row in rows] for column in columns}
    page = pl.DataFrame(texts, schema=dict.fromkeys(texts, pl.String))
    check_cell_lengths(page, source)
    widths = np.full(len(rows), max(columns, default=0))
    places = {LINE: np.array(rows, dtype=np.intp), WIDTH: widths, QUOTED: widths < 0}
    return pl.DataFrame(places).hstack(page)


def _native(cells: pl.Series) -> pl.Series:
    """Give a column of only numbers, dates or booleans its type back."""
    cells = cells.replace("", None)
    if cells.count() == 0:
        return cells
    if cells.is_in(["true", "false"]).all():
        return cells == "true"
    if cells.str.contains(r"^[0-9]{4}-[0-9-]{5} [0-9:]{8}(\.[0-9]+)?$").all():
        times = cells.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
        return plainest_dates(times) if times.count() == cells.count() else cells
    if cells.str.contains(r"^-?(0|[1-9][0-9]{0,17})$").all():
        return cells.cast(pl.Int64)
    is_plain = cells.str.contains(r"^-?(0|[1-9][0-9]{0,15})(\.[0-9]+)?(e[-+]?[0-9]+)?$")
    is_exact = ~cells.str.contains(TWO_READINGS) & ~cells.str.contains(r"[1-9](\.?[0-9]){17}")
    if (is_plain & is_exact).all():
        return cells.cast(pl.Float64)
    return _with_points(cells) if (is_plain & is_exact & cells.str.contains(r"\.")).any() else cells


def _with_points(cells: pl.Series) -> pl.Series:
    """A sheet's numbers have a point in any language, so give one to limits typed as <0,5."""
    limits = cells.str.extract(_COMMA_LIMIT, 2).drop_nulls()
    if decimal_mark_shown([limits]) != ",":
        return cells
    parts = cells.str.extract_groups(_COMMA_LIMIT).struct
    return (parts[0] + with_one_reading(parts[1].str.replace(",", "."))).fill_null(cells)
