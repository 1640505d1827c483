"""Opening a file as a table. The content decides the format, not the extension."""

import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import IO

import polars as pl

from occamkit._files import PathLike
from occamkit.errors import DataWarning, TableError
from occamkit.tables.categories import as_labels, may_be_label
from occamkit.tables.columns import read_column
from occamkit.tables.decoding import find_encoding, text_blocks
from occamkit.tables.delimited import split_text
from occamkit.tables.files import opened
from occamkit.tables.layout import find_table
from occamkit.tables.options import ReadOptions
from occamkit.tables.parquet import parquet_batches, read_parquet
from occamkit.tables.raw import RawTable, WholeFile
from occamkit.tables.sheets import read_sheet
from occamkit.tables.text import blank_out, unnamed, without

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_SIGNATURES = ("%pdf", "<?xml", "<!doctype", "<html", "<table", '{"', "[{", "{\n", "[\n")
BATCH_ROWS = 20_000


def open_table(path: PathLike, options: ReadOptions | None = None) -> RawTable:
    """Find the names and rows of a CSV, TSV, Parquet or Excel file, without interpreting cells."""
    (raw,) = _open(path, options or ReadOptions(), in_batches=False)
    return raw


def open_batches(path: PathLike, options: ReadOptions | None = None) -> Iterator[RawTable]:
    """Yield the rows of `open_table` a batch at a time, in memory that does not grow with the file.

    `parse_column` gives each batch the values that it has in the whole table. The batches share
    one list of notes. A workbook is read whole, and is one batch.
    """
    return _open(path, options or ReadOptions(), in_batches=True)


def _open(path: PathLike, options: ReadOptions, *, in_batches: bool) -> Iterator[RawTable]:
    with opened(path, whole=not in_batches) as file:
        source, start = os.fspath(path), file.read(4096)
        file.seek(0)
        if start.startswith(b"PAR1") and b"\0" in start:
            if in_batches:
                yield from parquet_batches(file, source, options, BATCH_ROWS)
            else:
                yield read_parquet(file, source, options)
        elif start.startswith(_WORKBOOK_SIGNATURES):
            yield read_sheet(file.read(), options, source)
        else:
            yield from _text_tables(file, source, options, in_batches=in_batches)


def _text_tables(
    file: IO[bytes], source: str, options: ReadOptions, *, in_batches: bool
) -> Iterator[RawTable]:
    notes: list[str] = []
    read = partial(text_blocks, file, find_encoding(file, options.encoding, source, notes), source)
    if next(read(), "")[:100].lstrip().lower().startswith(_OTHER_SIGNATURES):
        raise TableError(f"{source} is JSON, HTML, XML or PDF. Save the table as CSV or xlsx.")
    body, positions = find_table(
        split_text(read, options, source, on_disk=in_batches), source, options, notes
    )

    def tables(*names: str) -> Iterator[RawTable]:
        for page in body.read([positions[name] for name in names]):
            cells = pl.DataFrame(dict(zip(names, page.cells, strict=True)))
            yield RawTable(cells, source, options, notes, page.separator, page.lines, whole=whole)

    is_split = in_batches and (len(body.stored) > 1 or len(body) > BATCH_ROWS)
    whole = WholeFile(pl.Schema(dict.fromkeys(positions, pl.String)), tables) if is_split else None
    size = BATCH_ROWS if is_split else len(body)
    for raw in tables(*positions):
        assert raw.lines is not None
        for start in range(0, raw.cells.height, size):
            yield replace(raw, cells=raw.cells.slice(start, size), lines=raw.lines[start:][:size])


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
    if column.unit and not column.clock:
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
