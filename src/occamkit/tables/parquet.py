"""Parquet files, read whole or in batches, and written from batches."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO

import polars as pl
from polars.io.plugins import register_io_source

from occamkit.errors import TableError
from occamkit.tables.files import check_size
from occamkit.tables.grid import check_width
from occamkit.tables.options import ReadOptions
from occamkit.tables.raw import RawTable, WholeFile
from occamkit.tables.spool import Spool

# A read may have to decode a row group from its start, so reads are longer than batches.
_BATCHES_A_READ = 5
_ROW_GROUP = 20_000


def read_parquet(file: IO[bytes], source: str, options: ReadOptions) -> RawTable:
    scan, schema, n_rows = _scan(file, source)
    check_size(16 * n_rows * len(schema), source)
    with _as_table_error(source):
        return RawTable(scan.collect(), source, options)


def parquet_batches(
    file: IO[bytes], source: str, options: ReadOptions, size: int
) -> Iterator[RawTable]:
    scan, schema, n_rows = _scan(file, source)
    notes: list[str] = []

    def tables(name: str | None = None) -> Iterator[RawTable]:
        chosen = scan if name is None else scan.select(pl.nth(schema.names().index(name)))
        for start in range(0, n_rows, _BATCHES_A_READ * size):
            with _as_table_error(source):
                cells = chosen.slice(start, _BATCHES_A_READ * size).collect()
            for row in range(0, cells.height, size):
                batch = cells.slice(row, size)
                yield RawTable(batch, source, options, notes, rows_before=start + row, whole=whole)

    whole = WholeFile(schema, tables) if n_rows > size else None
    return tables()


def write_parquet(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Write one or more frames of the same columns as one table."""
    frames = iter(frames)
    first, second = next(frames), next(frames, None)
    if second is None:
        first.write_parquet(file)
        return
    # polars pulls rows from another thread, where neither an error nor Ctrl-C would come through.
    spool = Spool()
    stored = [spool.add(frame) for frame in chain([first, second], frames)]

    def replay(*_: object) -> Iterator[pl.DataFrame]:
        for page in stored:
            yield pl.DataFrame({name: page.column(i) for i, name in enumerate(first.columns)})

    register_io_source(replay, schema=first.schema).sink_parquet(file, row_group_size=_ROW_GROUP)


def _scan(file: IO[bytes], source: str) -> tuple[pl.LazyFrame, pl.Schema, int]:
    with _as_table_error(source):
        scan = pl.scan_parquet(file)
        schema, n_rows = scan.collect_schema(), scan.select(pl.len()).collect().item()
    if not (n_rows and schema):
        raise TableError(f"{source} has no rows. Add the data.")
    check_width(len(schema), source)
    return scan, schema, n_rows


@contextmanager
def _as_table_error(source: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise TableError(f"{source} is a damaged Parquet file. Copy or export it again.") from error
