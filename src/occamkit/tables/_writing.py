"""Writing tables that read back right, and that no spreadsheet executes."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from occamkit._files import PathLike, atomic_write, check_writable
from occamkit._terminal import escape_controls
from occamkit._types import Mask
from occamkit.errors import InputError, OutputError, TableError
from occamkit.tables._raw import RawTable
from occamkit.tables._text import any_match, as_text, tidy, unnamed
from occamkit.tables.columns._column import read_column
from occamkit.tables.columns._notation import digits_pattern, with_one_reading
from occamkit.tables.columns._numbers import are_padded_codes
from occamkit.tables.formats._xlsx import write_xlsx

_FORMATS = {".tsv": "tsv", ".tab": "tsv", ".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx"}
# A CSV file under one of these names would mislead the program that opens it.
_UNWRITTEN = (".xls", ".xlsm", ".xlsb", ".ods", ".json", ".html", ".gz", ".zip", ".occam")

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

    like : the table whose cells `frame` repeats. The output keeps its decimal commas, its rows of
        empty cells, and what Excel needs to show its letters.
    """
    write_batches([(frame, like)], path)


def write_batches(
    batches: Iterable[tuple[pl.DataFrame, RawTable | None]], path: PathLike | None
) -> None:
    """Write as one table each frame, given with its `like`, holding one at a time.

    A file appears only once every batch is written.
    """
    if path is None:
        for text in _delimited(batches, "csv", is_file=_prints_to_file()):
            _print(text)
        return
    file_format = _format_of(path)
    frames = (_with_gaps(_with_numbers(frame, like), like) for frame, like in batches)
    with atomic_write(path) as file:
        if file_format == "parquet":
            _write_parquet(frames, file)
        elif file_format == "xlsx":
            write_xlsx(frames, file, path)
        else:
            file.writelines(
                text.encode() for text in _delimited(batches, file_format, is_file=True)
            )


def _format_of(path: PathLike) -> str:
    extension = Path(path).suffix.lower()
    if extension in _UNWRITTEN:
        raise OutputError(f"Cannot write {path}: use .csv, .tsv, .parquet or .xlsx for a table.")
    return _FORMATS.get(extension, "csv")


def _prints_to_file() -> bool:
    return sys.stdout is sys.__stdout__ and os.path.isfile("/dev/stdout")


def _print(text: str) -> None:
    sys.stdout.flush()
    if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):
        sys.stdout.write(escape_controls(text) if sys.stdout.isatty() else text)
    else:
        # A redirected stream on Windows has a code page that cannot hold every cell.
        sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()


def _write_parquet(frames: Iterator[tuple[pl.DataFrame, Mask]], file: BinaryIO) -> None:
    import pyarrow.parquet

    first = next(frames)[0].to_arrow()
    with pyarrow.parquet.ParquetWriter(file, first.schema, compression="zstd") as writer:
        for table in chain([first], (frame.to_arrow() for frame, _ in frames)):
            writer.write_table(table)


def _with_gaps(frame: pl.DataFrame, like: RawTable | None) -> tuple[pl.DataFrame, Mask]:
    """Put back the rows of empty cells, so that results line up with the file. Flag the others."""
    gaps = None if like is None else like.gaps
    if gaps is None or len(gaps) != frame.height or not gaps.any():
        return frame, np.ones(frame.height, dtype=bool)
    rows = np.full(frame.height + gaps.sum(), frame.height)
    rows[np.cumsum(gaps + 1) - 1] = np.arange(frame.height)
    columns = {cells.name: unnamed(cells).extend_constant(None, 1)[rows] for cells in frame}
    return pl.DataFrame(columns), rows < frame.height


def _delimited(
    batches: Iterable[tuple[pl.DataFrame, RawTable | None]], file_format: str, *, is_file: bool
) -> Iterator[str]:
    for number, (frame, like) in enumerate(batches):
        like = like or RawTable(frame.clear())
        # Excel expects semicolons wherever it writes them, and mostly decimal commas with them.
        is_local = like.for_excel and like.separator == ";"
        decimal_comma = like.decimal == "," or (is_local and like.decimal is None)
        separator = "\t" if file_format == "tsv" else ";" if decimal_comma or is_local else ","
        frame, is_row = _with_gaps(frame, like)
        columns = [_csv_cells(unnamed(cells), decimal_comma) for cells in frame]
        # A row of missing cells begins with "", which tells it from a row that only separates.
        is_empty = np.logical_and.reduce(
            [is_row, *(cells.is_null().to_numpy() for cells in columns)]
        )
        if is_empty.any():
            columns[0] = columns[0].cast(pl.String).set(pl.Series(is_empty), "")
        text = _as_csv(columns, separator)
        if number == 0:
            text = (
                _as_csv([_guarded(pl.Series([name])) for name in frame.columns], separator) + text
            )
            # Without the mark, Excel takes UTF-8 for the local code page.
            text = (
                "\ufeff" * (is_file and like.for_excel and bool(like.whole or not text.isascii()))
                + text
            )
        yield text


def _as_csv(columns: list[pl.Series], separator: str) -> str:
    # Quotes around all text show that a cell of several lines, or with other separators, is meant.
    marks = "[\n\t;|,]" if len(columns) == 1 else "\n"
    risky = any(cells.dtype == pl.String and any_match(cells, marks) for cells in columns)
    return pl.DataFrame({str(i): cells for i, cells in enumerate(columns)}).write_csv(
        include_header=False, separator=separator, quote_style="non_numeric" if risky else None
    )


def _csv_cells(cells: pl.Series, decimal_comma: bool) -> pl.Series:
    if cells.dtype.is_float() or cells.dtype == pl.Decimal:
        numbers = cells.fill_nan(None) if cells.dtype.is_float() else cells
        if not decimal_comma:
            return numbers
        return with_one_reading(numbers.cast(pl.String).str.replace(".", ",", literal=True))
    if cells.dtype.is_integer() or cells.dtype in (pl.Boolean, pl.Date, pl.Datetime):
        return cells
    return _guarded(as_text(cells))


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
        # Doubles would round long identifiers and long decimals.
        if column.unit or any_match(unnamed(part.cells[name]), r"[1-9]([.,]?[0-9]){17}|±|\+/?-"):
            return None
        greatest = max(greatest, column.span[1] if column.span else 0)
        is_whole &= not np.any(values.to_numpy() % 1 > 0)
    if not 0 < greatest < 1e15 or are_padded_codes(
        tidy(unnamed(part.cells[name])) for part in raw.parts(name)
    ):
        return None
    return pl.Int64 if is_whole else pl.Float64
