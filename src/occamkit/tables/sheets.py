"""One sheet of a workbook (xlsx, xlsb, xls or ods) as a raw table."""

import datetime

import fastexcel
import numpy as np
import polars as pl

from occamkit.errors import TableError
from occamkit.tables.dates import plainest_dates
from occamkit.tables.error_cells import note_error_cells
from occamkit.tables.grid import Grid, Pages
from occamkit.tables.layout import find_table
from occamkit.tables.notation import TWO_READINGS, with_one_reading
from occamkit.tables.options import ReadOptions
from occamkit.tables.raw import RawTable
from occamkit.tables.text import listed, quoted, unnamed

# fastexcel gives a column one type. Numbers that it turns to text are rounded, and text that it
# turns to numbers is parsed, so a sheet is loaded three ways to learn what each cell holds.
_LOADS = ("string", "float", "boolean")
_SHEET_TIME = r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?$"
# A sheet keeps a time of day or a duration as a moment soon after its day zero.
_DAY_ZERO, _BEFORE_DATES = datetime.datetime(1899, 12, 31), "1900-03"
_TIME_FORMAT = "%Y-%m-%d %H:%M:%S%.f"


def read_sheet(data: bytes, options: ReadOptions, source: str) -> RawTable:
    """Return the chosen sheet, or the only one with a table. Numbers and dates keep their type."""
    notes: list[str] = []
    try:
        workbook = fastexcel.read_excel(data)
        sheet = _choose_sheet(workbook, options.sheet, source, notes)
        text, numbers, flags = (
            workbook.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()  # type: ignore[call-overload]
            for dtype in _LOADS
        )
    except fastexcel.FastExcelError as error:
        raise TableError(
            f"{source} is damaged, protected by a password, or not a workbook. "
            "Save it again as xlsx or CSV."
        ) from error
    note_error_cells(data, sheet, notes)
    cells = pl.DataFrame([_exact_text(*loads) for loads in zip(text, numbers, flags, strict=True)])
    lines = np.arange(1, cells.height + 1)
    grid = Grid(cells, lines, np.full(cells.height, cells.width))
    pages, positions = find_table(Pages.collect([grid]), source, options, notes)
    body = pages.head(len(pages))
    columns = {name: _native(unnamed(body.cells.to_series(i))) for name, i in positions.items()}
    return RawTable(pl.DataFrame(columns), source, options, notes, lines=body.lines)


def _choose_sheet(
    workbook: fastexcel.ExcelReader, wanted: str | int | None, source: str, notes: list[str]
) -> str:
    names = workbook.sheet_names
    if wanted is not None:
        key = str(wanted).strip().casefold()
        by_name = [name for name in names if name.strip().casefold() == key]
        by_number = [name for number, name in enumerate(names, start=1) if str(number) == key]
        matches = by_number + by_name if isinstance(wanted, int) else by_name + by_number
        if not matches:
            raise TableError(
                f"There is no sheet {quoted(wanted)} in {source}. "
                f"Give --sheet one of {listed(names)}."
            )
        return matches[0]
    if len(names) == 1:
        return names[0]
    sheets = [workbook.load_sheet(name, header_row=None, dtypes="string") for name in names]
    filled = [sheet for sheet in sheets if sheet.visible == "visible" and sheet.height]
    tables = [sheet for sheet in filled if sheet.height > 1 and sheet.width > 1] or filled
    if len(tables) > 1:
        raise TableError(
            f"{source} has several sheets with data: {listed(sheet.name for sheet in tables)}. "
            "Choose one with --sheet."
        )
    chosen = tables[0].name if tables else names[0]
    notes.append(f"Read the sheet {quoted(chosen)}.")
    return chosen


def _exact_text(text: pl.Series, numbers: pl.Series, flags: pl.Series) -> pl.Series:
    """Return a column as text, with numbers in full and in a form that no locale misreads."""
    is_number = flags.is_not_null() & ~text.is_in(["true", "false"])
    exact = with_one_reading(numbers.cast(pl.String).str.strip_suffix(".0"))
    return exact.zip_with(is_number.fill_null(False), text).alias(text.name)


def _native(cells: pl.Series) -> pl.Series:
    """Give a column of only numbers, dates or booleans its type back."""
    if cells.count() == 0:
        return cells
    if cells.is_in(["true", "false"]).all():
        return cells == "true"
    is_time = cells.str.contains(_SHEET_TIME)
    if is_time.any() and (cells.filter(is_time) < _BEFORE_DATES).all():
        return _as_clock(cells).fill_null(cells)
    if is_time.all():
        times = cells.str.to_datetime(_TIME_FORMAT, time_unit="us", strict=False)
        if times.count() == cells.count():
            return plainest_dates(times)
    if cells.str.contains(r"^-?(0|[1-9][0-9]{0,17})$").all():
        return cells.cast(pl.Int64)
    is_plain = cells.str.contains(r"^-?(0|[1-9][0-9]{0,15})(\.[0-9]+)?(e[-+]?[0-9]+)?$")
    if (is_plain & ~cells.str.contains(TWO_READINGS)).all():
        return cells.cast(pl.Float64)
    return cells


def _as_clock(cells: pl.Series) -> pl.Series:
    """Return times as the sheet shows them, in hours:minutes:seconds."""
    times = cells.str.to_datetime(_TIME_FORMAT, time_unit="us", strict=False)
    return (times - _DAY_ZERO).dt.total_hours().cast(pl.String) + times.dt.to_string(":%M:%S%.f")
