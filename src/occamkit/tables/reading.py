"""Opening a file as a table. The content decides the format, not the extension."""

import gzip
import io
import os
import warnings
import zlib
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from occamkit._files import PathLike
from occamkit._memory import check_memory
from occamkit.errors import DataWarning, InputTypeError, TableError
from occamkit.tables.categories import as_labels, may_be_label
from occamkit.tables.columns import read_column
from occamkit.tables.decoding import to_utf8
from occamkit.tables.delimited import split_text
from occamkit.tables.grid import check_width
from occamkit.tables.layout import find_table
from occamkit.tables.options import ReadOptions
from occamkit.tables.raw import RawTable
from occamkit.tables.sheets import read_sheet
from occamkit.tables.text import blank_out, unnamed, without

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_SIGNATURES = (
    b"%pdf",
    b"<?xml",
    b"<!doctype",
    b"<html",
    b"<table",
    b'{"',
    b"[{",
    b"{\n",
    b"[\n",
)


def open_table(path: PathLike, options: ReadOptions | None = None) -> RawTable:
    """Find the names and rows of a CSV, TSV, Parquet or Excel file, without interpreting cells."""
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"A table's path must be text or a Path, not {type(path).__name__}.")
    options = options or ReadOptions()
    source = os.fspath(path)
    data = _read_bytes(source)
    if data.startswith(b"PAR1") and b"\0" in data:
        return RawTable(_read_parquet(data, source), source, options)
    if data.startswith(_WORKBOOK_SIGNATURES):
        return read_sheet(data, options, source)
    notes: list[str] = []
    data = to_utf8(data, options.encoding, source, notes)
    if not data or data.isspace():
        raise TableError(f"{source} is empty. It needs a row of column names, then the data.")
    if data[:100].lstrip().lower().startswith(_OTHER_SIGNATURES):
        raise TableError(f"{source} is JSON, HTML, XML or PDF. Save the table as CSV or xlsx.")
    return find_table(split_text(data, options, source), source, options, notes)


def read_table(
    path: PathLike,
    *,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
    missing: Sequence[str] | None = None,
    header_line: int | None = None,
) -> pl.DataFrame:
    """Read a CSV, TSV, Parquet or Excel file as columns of numbers, labels, booleans and dates.

    The options are those of `ReadOptions`, and are needed only where a file is ambiguous.
    """
    spellings = (missing,) if isinstance(missing, str) else tuple(missing or ())
    options = ReadOptions(sheet, separator, decimal, encoding, date_order, spellings, header_line)
    raw = open_table(path, options)
    return pl.DataFrame({name: _typed(raw, name) for name in raw.cells.columns})


def _typed(raw: RawTable, name: str) -> pl.Series:
    cells = unnamed(raw.cells[name])
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        return cells
    column, values = read_column(raw, name)
    values = unnamed(values)
    if column.unit:
        warnings.warn(
            f"Column {name!r} is in {column.unit!r}, which a dataframe cannot record. For a model "
            "to check the units of new files, give it occamkit.tables.open_table(path) instead.",
            DataWarning,
            stacklevel=4,
        )
    if column.kind == "category" and cells.dtype != pl.String:
        return values.cast(pl.Categorical)
    if column.kind != "number":
        return values
    if cells.dtype.is_integer():
        return blank_out(cells, values.is_null())
    if cells.dtype != pl.String:
        return values
    if values.count() == 0:
        # A column of only "NA" or "None" stays text: a fitted model may know it as a label.
        labels = without(as_labels(cells), column.missing)
        return labels if may_be_label(labels).any() else values
    if not (values == values.round()).all():
        return values
    integers = cells.str.strip_chars().cast(pl.Int64, strict=False)
    if (integers.is_not_null() | values.is_null()).all():
        return blank_out(integers, values.is_null())
    return values


def _read_bytes(source: str) -> bytes:
    path = Path(os.path.expanduser(source))
    if os.path.isfile(path):
        _check_size(path.stat().st_size, source)
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        raise TableError(f"There is no file {source}. Check its name and folder.") from None
    except (OSError, ValueError) as error:
        if os.path.isdir(path):
            raise TableError(f"{source} is a folder. Name a file in it.") from None
        reason = getattr(error, "strerror", None) or error
        raise TableError(f"Cannot read {source}: {reason}.") from error
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        data = gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise TableError(f"{source} is a damaged gzip file. Copy or export it again.") from error
    _check_size(len(data), source)
    return data


def _check_size(size: int, source: str) -> None:
    # The text, a copy of it, and 16 bytes for each of its short cells.
    check_memory(5 * size / 8, f"Reading {source}", "Use fewer rows or columns.")


def _read_parquet(data: bytes, source: str) -> pl.DataFrame:
    try:
        cells = pl.read_parquet(io.BytesIO(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise TableError(f"{source} is a damaged Parquet file. Copy or export it again.") from error
    if cells.is_empty():
        raise TableError(f"{source} has no rows. Add the data.")
    check_width(cells.width, source)
    return cells
