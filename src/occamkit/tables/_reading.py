"""Opening a file as a table. The content decides the format, not the extension."""

import os
from collections.abc import Iterator, Sequence

import polars as pl

from occamkit._caller import warn
from occamkit._files import PathLike
from occamkit.errors import DataWarning, TableError
from occamkit.tables._options import ReadOptions
from occamkit.tables._raw import RawTable
from occamkit.tables._text import any_match, blank_out, unnamed, without
from occamkit.tables.columns._categories import as_labels, may_be_label
from occamkit.tables.columns._column import read_column
from occamkit.tables.columns._notation import LIMIT
from occamkit.tables.formats._files import opened
from occamkit.tables.formats._plain_text import text_tables
from occamkit.tables.formats._sheets import read_sheet
from occamkit.tables.formats._workbooks import NO_FORMATS

BATCH_ROWS = 20_000


def open_table(path: PathLike, options: ReadOptions | None = None) -> RawTable:
    """Find the names and rows of a CSV, TSV, Parquet or Excel file, without interpreting cells.

    Pass the result to a `TableModel`, which then sees units and limits such as `<0.5` as typed.

    options : a `ReadOptions`, needed only where the file is ambiguous.
    """
    (raw,) = _open(path, options or ReadOptions(), None)
    return raw


def open_batches(path: PathLike, options: ReadOptions | None = None) -> Iterator[RawTable]:
    """Yield the rows of `open_table` a batch at a time, in memory that does not grow with the file.

    `parse_column` gives each batch the values that it has in the whole table. The batches share
    one list of notes. A workbook is read whole, and is one batch.
    """
    return _open(path, options or ReadOptions(), BATCH_ROWS)


def _open(path: PathLike, options: ReadOptions, batch_rows: int | None) -> Iterator[RawTable]:
    with opened(path) as file:
        source, start = os.fspath(path), file.read(4096)
        if start.startswith(b"PAR1") and b"\0" in start:
            from occamkit.tables.formats._parquet import parquet_tables

            yield from parquet_tables(file, source, options, batch_rows)
        elif start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            yield read_sheet(file, source, options)
        else:
            yield from text_tables(file, source, options, batch_rows)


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
    cells: str | None = None,
) -> pl.DataFrame:
    """Read a CSV, TSV, Parquet or Excel file as columns of numbers, labels, booleans and dates.

    The result is a polars DataFrame. The options are needed only where a file is ambiguous.

    sheet : a workbook's sheet, by name or by number from 1.
    separator : the character between the fields of a text file.
    decimal : the decimal mark, "." or ",".
    encoding : the text encoding, such as "cp1252".
    date_order : "dmy", "mdy" or "ymd", for dates such as 01/02/2024.
    missing : further cells that mean no value, such as ["?", "-999"].
    header_line : the line that holds the column names, counted from 1.
    cells : the range that holds the table with its names, such as "A5:F40".

    >>> from pathlib import Path
    >>> from occamkit import read_table
    >>> _ = Path("soil.csv").write_text("site;ph\\nnorth;6,5\\nsouth;?\\neast;7,1\\n")
    >>> read_table("soil.csv", missing=["?"])["ph"].to_list()
    [6.5, None, 7.1]
    """
    spellings = (missing,) if isinstance(missing, str) else tuple(missing or ())
    options = ReadOptions(
        sheet, separator, decimal, encoding, date_order, spellings, header_line, cells
    )
    raw = open_table(path, options)
    if NO_FORMATS in raw.notes:
        warn(NO_FORMATS, DataWarning)
    return pl.DataFrame({name: _typed(raw, name) for name in raw.cells.columns})


def _typed(raw: RawTable, name: str) -> pl.Series:
    cells = unnamed(raw.cells[name])
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        return cells
    try:
        column, values = read_column(raw, name)
    except TableError as error:
        if cells.dtype != pl.String or not any_match(cells, LIMIT):
            raise
        raise TableError(
            f"{error} To fit a model to that column, give the model "
            "occamkit.tables.open_table(path)."
        ) from None
    values = unnamed(values)
    if column.unit and not column.clock:
        warn(
            f"Column {name!r} is in {column.unit!r}, which a dataframe cannot record. For a model "
            "to check the units of new files, give it occamkit.tables.open_table(path) instead.",
            DataWarning,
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
