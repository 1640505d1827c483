"""Writing a table as one sheet, whose text is never a formula."""

import datetime
import io
import re
import tempfile
from collections.abc import Iterable
from functools import cache
from typing import Any, BinaryIO

import polars as pl

from occamkit._files import PathLike
from occamkit._types import Mask
from occamkit.errors import OutputError
from occamkit.tables._text import as_text, quoted, unnamed

_ROWS, _COLUMNS, _CELL_LENGTH = 1_048_575, 16_384, 32_767
_PERCENT = re.compile(r"-?(?:0|[1-9][0-9]{0,5})(?:\.([0-9]{1,8}))?%")


def write_xlsx(frames: Iterable[tuple[pl.DataFrame, Mask]], file: BinaryIO, path: PathLike) -> None:
    """Write frames, each with a flag for the rows that are more than a gap."""
    import xlsxwriter

    held, is_row = [], []
    for frame, flags in frames:
        held.append(frame)
        is_row += flags.tolist()
        if len(is_row) > _ROWS or frame.width > _COLUMNS:
            raise OutputError(
                f"Cannot write {path}: a sheet holds at most {_ROWS:,} rows and {_COLUMNS:,} "
                "columns. Write CSV or Parquet instead."
            )
    frame = pl.concat(held)
    frame = pl.DataFrame({one.name: _sheet_cells(unnamed(one), one.name, path) for one in frame})
    # The folder takes xlsxwriter's working files with it, however this ends.
    with tempfile.TemporaryDirectory() as folder:
        packed = io.BytesIO()
        workbook = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": folder})
        _fill(workbook, frame, is_row)
        try:
            workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    file.write(packed.getbuffer())


def _fill(workbook: Any, frame: pl.DataFrame, is_row: list[bool]) -> None:
    sheet, bold = workbook.add_worksheet(), workbook.add_format({"bold": True})
    style = cache(lambda number_format: workbook.add_format({"num_format": number_format}))
    sheet.freeze_panes(1, 0)
    for position, cells in enumerate(frame):
        least = 19 if cells.dtype == pl.Datetime else 11
        sheet.set_column(position, position, min(40, max(least, len(cells.name) + 2)))
        sheet.write_string(0, position, cells.name, bold)
    for row, values in enumerate(frame.iter_rows(), start=1):
        if is_row[row - 1] and values.count(None) == len(values):
            sheet.write_string(row, 0, "")
        for position, value in enumerate(values):
            if isinstance(value, str) and (percent := _PERCENT.fullmatch(value)):
                shown = f"{0:.{len(percent[1] or '')}f}%"
                sheet.write_number(row, position, float(f"{value[:-1]}e-2"), style(shown))
            # The general `write` would make a formula of "=1+1" and a link of an address.
            elif isinstance(value, str):
                sheet.write_string(row, position, value)
            elif isinstance(value, datetime.date):
                shown = "yyyy-mm-dd" + " hh:mm:ss" * isinstance(value, datetime.datetime)
                sheet.write_datetime(row, position, value, style(shown))
            elif value is not None:
                sheet.write(row, position, value)


def _sheet_cells(cells: pl.Series, name: str, path: PathLike) -> pl.Series:
    """Return the cells in a type that a sheet holds exactly, or else as text."""
    if cells.dtype.is_numeric():
        numbers = cells.cast(pl.Float64).fill_nan(None)
        digits = cells.cast(pl.String).str.contains(r"[1-9](\.?[0-9]){14}[0-9.]*[1-9]|^-?[0-9]{16}")
        if numbers.is_finite().all() and (cells.dtype.is_float() or not digits.any()):
            return numbers
    # A sheet's dates have no time zone, and are only right from March 1900.
    is_local = cells.dtype in (pl.Date, pl.Datetime) and not getattr(cells.dtype, "time_zone", None)
    if cells.dtype == pl.Boolean or (is_local and (cells.dt.year() > 1900).all()):
        return cells
    text = as_text(cells)
    if (text.str.len_chars() > _CELL_LENGTH).any():
        raise OutputError(
            f"Cannot write {path}: column {quoted(name)} has text longer than a sheet's "
            f"{_CELL_LENGTH:,} characters. Write CSV or Parquet instead."
        )
    return text
