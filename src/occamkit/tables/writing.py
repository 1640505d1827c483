"""Writing tables that read back right, and that no spreadsheet executes."""

import datetime
import io
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from occamkit._files import PathLike, atomic_write, check_writable
from occamkit.errors import InputError, OutputError, TableError
from occamkit.tables.columns import read_column
from occamkit.tables.notation import digits_pattern, with_one_reading
from occamkit.tables.numbers import are_padded_codes
from occamkit.tables.parquet import write_parquet
from occamkit.tables.raw import RawTable
from occamkit.tables.text import quoted, tidy, unnamed

_FORMATS = {".tsv": "tsv", ".tab": "tsv", ".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx"}
# A CSV file under one of these names would mislead the program that opens it.
_UNWRITTEN = (".xls", ".xlsm", ".xlsb", ".ods", ".json", ".html", ".gz", ".zip", ".occam")
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL_LENGTH = 1_048_575, 16_384, 32_767

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_DIGITS = f"(?:{digits_pattern('.')}|{digits_pattern(',')})"
# A signed number, perhaps with a unit, or a lone sign: neither can call a function or a cell.
_HARMLESS = rf"^\s*(?:[-+]+|[-+]?[$€£¥]?{_DIGITS}\s?(?:[%‰€$£]|°?\pL{{0,8}}[²³]?))\s*$"


def append_columns(raw: RawTable, new: pl.DataFrame) -> pl.DataFrame:
    """Return the table's cells, then the new columns. A taken name gains the prefix `occam_`."""
    if new.width and new.height != raw.cells.height:
        raise InputError(f"Cannot add {new.height} rows of results to {raw.cells.height} rows.")
    taken, wanted = set(raw.cells.columns), set(new.columns)
    columns = []
    for column in new:
        name = column.name
        while name in taken or (name != column.name and name in wanted):
            name = f"occam_{name}"
        taken.add(name)
        columns.append(column.alias(name))
    return raw.cells.hstack(columns)


def check_table_path(path: PathLike) -> None:
    """Fail now, before any long work, if `write_table` could not write to `path`."""
    _format_of(path)
    check_writable(path)


def write_table(frame: pl.DataFrame, path: PathLike | None, like: RawTable | None = None) -> None:
    """Write a table atomically, in the format of the extension, or as CSV to standard output.

    like : the table whose cells `frame` repeats. If it has decimal commas, so has the output.
    """
    write_batches([(frame, like)], path)


def write_batches(
    batches: Iterable[tuple[pl.DataFrame, RawTable | None]], path: PathLike | None
) -> None:
    """Write as one table each frame, given with its `like`, holding one at a time.

    A file appears only once every batch is written.
    """
    if path is None:
        for number, (frame, like) in enumerate(batches):
            _print_utf8(_as_delimited(frame, "csv", like, with_names=number == 0))
        return
    file_format = _format_of(path)
    with atomic_write(path) as file:
        if file_format == "parquet":
            write_parquet((_with_numbers(*batch) for batch in batches), file)
        elif file_format == "xlsx":
            _write_sheet((_with_numbers(*batch) for batch in batches), file, path)
        else:
            for number, (frame, like) in enumerate(batches):
                file.write(_as_delimited(frame, file_format, like, with_names=number == 0))


def _format_of(path: PathLike) -> str:
    extension = Path(path).suffix.lower()
    if extension in _UNWRITTEN:
        raise OutputError(f"Cannot write {path}: use .csv, .tsv, .parquet or .xlsx for a table.")
    return _FORMATS.get(extension, "csv")


def _print_utf8(text: bytes) -> None:
    # A redirected stream on Windows has a code page that cannot hold every cell.
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(text)
    else:
        sys.stdout.write(text.decode())
    sys.stdout.flush()


def _as_delimited(
    frame: pl.DataFrame, file_format: str, like: RawTable | None, *, with_names: bool
) -> bytes:
    decimal_comma = like is not None and like.decimal == ","
    separator = "\t" if file_format == "tsv" else ";" if decimal_comma else ","
    file = io.BytesIO()
    if with_names:
        names = _guarded(pl.Series(frame.columns, dtype=pl.String))
        header = pl.DataFrame([names], orient="col").transpose()
        header.write_csv(file, include_header=False, separator=separator)
    cells = pl.DataFrame({cells.name: _csv_cells(unnamed(cells), decimal_comma) for cells in frame})
    # A blank line would not read back as a row.
    null = '""' if frame.width == 1 else ""
    cells.write_csv(file, include_header=False, separator=separator, null_value=null)
    return file.getvalue()


def _csv_cells(cells: pl.Series, decimal_comma: bool) -> pl.Series:
    if cells.dtype.is_float() or cells.dtype == pl.Decimal:
        numbers = cells.fill_nan(None) if cells.dtype.is_float() else cells
        if not decimal_comma:
            return numbers
        return with_one_reading(numbers.cast(pl.String).str.replace(".", ",", literal=True))
    if cells.dtype.is_integer() or cells.dtype in (pl.Boolean, pl.Date, pl.Datetime):
        return cells
    return _guarded(_as_text(cells))


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Duration:
        return (cells.dt.total_microseconds() / 1e6).cast(pl.String)
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        return pl.Series([None if v is None else str(v) for v in cells.to_list()], dtype=pl.String)
    return cells.cast(pl.String)


def _guarded(text: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would execute."""
    executes = (text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)).fill_null(False)
    return ("'" + text).zip_with(executes, text) if executes.any() else text


def _with_numbers(frame: pl.DataFrame, like: RawTable | None) -> pl.DataFrame:
    """Turn the columns that repeat a file's bare numbers as text into numbers."""
    if like is None:
        return frame
    repeated = [
        cells.name for cells in frame if cells.dtype == pl.String and cells.name in like.cells
    ]
    raw = replace(
        like, cells=pl.DataFrame([frame[name] for name in repeated]), notes=[], lines=None
    )
    columns = {cells.name: cells for cells in frame}
    for name in repeated:
        if dtype := raw.settle(("type", name), partial(_number_type, raw, name)):
            columns[name] = unnamed(read_column(raw, name, "number")[1]).cast(dtype)
    return pl.DataFrame(columns)


def _number_type(raw: RawTable, name: str) -> type[pl.DataType] | None:
    """Return the type that holds all of a column's cells, or None unless they are bare numbers."""
    greatest, is_whole = 0.0, True
    for part in raw.parts(name):
        try:
            column, values = read_column(replace(part, notes=[]), name, "number")
        except TableError:
            return None
        if column.unit:
            return None
        greatest = max(greatest, column.span[1] if column.span else 0)
        is_whole &= not np.any(values.to_numpy() % 1 > 0)
    # Doubles would round long identifiers.
    if not 0 < greatest < 1e15 or are_padded_codes(
        tidy(unnamed(part.cells[name])) for part in raw.parts(name)
    ):
        return None
    return pl.Int64 if is_whole else pl.Float64


def _write_sheet(frames: Iterable[pl.DataFrame], file: BinaryIO, path: PathLike) -> None:
    import xlsxwriter

    held: list[pl.DataFrame] = []
    for frame in frames:
        held.append(frame)
        if sum(one.height for one in held) > _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
            raise OutputError(
                f"Cannot write {path}: a sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} "
                "columns. Write CSV or Parquet instead."
            )
    frame = pl.concat(held)
    columns = {cells.name: _sheet_cells(unnamed(cells), cells.name, path) for cells in frame}
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        bold = workbook.add_format({"bold": True})
        date_formats = {
            datetime.date: workbook.add_format({"num_format": "yyyy-mm-dd"}),
            datetime.datetime: workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        sheet.freeze_panes(1, 0)
        for position, cells in enumerate(frame):
            least = 19 if cells.dtype == pl.Datetime else 11
            sheet.set_column(position, position, min(40, max(least, len(cells.name) + 2)))
            sheet.write_string(0, position, cells.name, bold)
        for row, values in enumerate(pl.DataFrame(columns).iter_rows(), start=1):
            for position, value in enumerate(values):
                # The general `write` would make a formula of "=1+1" and a link of an address.
                if isinstance(value, str):
                    sheet.write_string(row, position, value)
                elif isinstance(value, datetime.date):
                    sheet.write_datetime(row, position, value, date_formats[type(value)])
                elif value is not None:
                    sheet.write(row, position, value)


def _sheet_cells(cells: pl.Series, name: str, path: PathLike) -> pl.Series:
    """Return the cells in a type that a sheet holds exactly, or else as text."""
    if cells.dtype.is_numeric():
        numbers = cells.cast(pl.Float64).fill_nan(None)
        limit = 1e15 if cells.dtype.is_integer() else float("inf")
        if (numbers.abs() < limit).all():
            return numbers
    elif cells.dtype == pl.Boolean or _is_sheet_date(cells):
        return cells
    text = _as_text(cells)
    if (text.str.len_chars() > _SHEET_CELL_LENGTH).any():
        raise OutputError(
            f"Cannot write {path}: column {quoted(name)} has text longer than a sheet's "
            f"{_SHEET_CELL_LENGTH:,} characters. Write CSV or Parquet instead."
        )
    return text


def _is_sheet_date(cells: pl.Series) -> bool:
    # A sheet's dates have no time zone, and are only right from March 1900.
    is_local = cells.dtype in (pl.Date, pl.Datetime) and not getattr(cells.dtype, "time_zone", None)
    return is_local and bool((cells.dt.year() > 1900).all())
