"""Parquet files, read whole or in batches."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import polars as pl
import pyarrow as pa
import pyarrow.parquet

from occamkit.errors import TableError
from occamkit.tables._limits import check_cell_lengths, check_size, check_width
from occamkit.tables._options import ReadOptions
from occamkit.tables._raw import RawTable, WholeFile
from occamkit.tables.formats._frames import from_arrow


def parquet_tables(
    file: IO[bytes], source: str, options: ReadOptions, batch_rows: int | None
) -> Iterator[RawTable]:
    if options.cells:
        raise TableError(
            f"{source} is a Parquet file, which has no cell ranges. Leave out --cells."
        )
    # A batch may go over the file again after `file` is closed.
    own = pa.OSFile(os.dup(file.fileno()))
    with _as_table_error(source):
        parquet = pyarrow.parquet.ParquetFile(own, buffer_size=1 << 20, pre_buffer=False)
        schema = from_arrow(parquet.schema_arrow.empty_table()).schema
    # pandas stores row labels that have no name in such columns.
    names = [name for name in schema if not re.fullmatch(r"__index_level_\d+__", name)]
    if not (names and (n_rows := parquet.metadata.num_rows)):
        raise TableError(f"{source} has no rows. Add the data.")
    check_width(len(names), source)
    size = min(batch_rows or n_rows, n_rows)
    check_size(16 * size * len(names), source)
    notes: list[str] = []

    def tables(*wanted: str) -> Iterator[RawTable]:
        before = 0
        with _as_table_error(source):
            batches = parquet.iter_batches(size, columns=wanted)
            groups = ([batch] for batch in batches) if whole else [list(batches)]
            for group in groups:
                cells = from_arrow(pa.Table.from_batches(group).select(wanted))
                check_cell_lengths(cells, source)
                yield RawTable(cells, source, options, notes, rows_before=before, whole=whole)
                before += cells.height

    whole = WholeFile({name: schema[name] for name in names}, tables) if size < n_rows else None
    return tables(*names)


@contextmanager
def _as_table_error(source: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError, UnicodeError) as error:
        raise TableError(f"{source} is a damaged Parquet file. Copy or export it again.") from error
