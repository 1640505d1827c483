"""Dataframes of any library, and dicts of columns, as raw tables."""

import datetime
import json
from collections.abc import Iterable, Mapping, Set
from os import PathLike
from typing import Any

import narwhals
import polars as pl
import pyarrow as pa

from occamkit.errors import InputTypeError, TableError
from occamkit.tables._raw import RawTable
from occamkit.tables._text import quoted

_PERIOD_UNITS = {"Y": "y", "Q": "q", "M": "mo", "D": "d", "h": "h", "min": "m", "s": "s"}


def as_raw_table(data: Any) -> RawTable:
    """Wrap a dataframe of any library, or a dict of columns. A RawTable is returned as it is."""
    if isinstance(data, RawTable):
        return data
    cells = data if isinstance(data, pl.DataFrame) else _as_polars(data)
    if cells.width == 0:
        raise TableError("The table has no columns.")
    return RawTable(cells)


def from_arrow(table: pa.Table) -> pl.DataFrame:
    """Convert what polars has no type for: a zone such as +05:30, and pandas' periods."""
    fields = (
        field.with_type(pa.timestamp(field.type.unit, "UTC"))
        if (getattr(field.type, "tz", None) or "").startswith(("+", "-"))
        else field
        for field in table.schema
    )
    return pl.DataFrame([_plain(cells) for cells in pl.DataFrame(table.cast(pa.schema(fields)))])


def _plain(cells: pl.Series) -> pl.Series:
    if not isinstance(cells.dtype, pl.Extension):
        return cells
    is_period, stored = cells.dtype.ext_name() == "pandas.period", cells.alias("").ext.storage()
    frequency = json.loads(cells.dtype.ext_metadata() or "")["freq"] if is_period else ""
    if unit := _PERIOD_UNITS.get(frequency.removesuffix("-DEC")):
        start = pl.lit(datetime.datetime(1970, 1, 1))
        stored = pl.select(start.dt.offset_by(pl.lit(stored.cast(pl.String) + unit))).to_series()
    return stored.alias(cells.name)


def _as_polars(data: Any) -> pl.DataFrame:
    data = narwhals.to_native(data, pass_through=True)
    # pandas, like a dict, may have any object as a name or in a column.
    if isinstance(data, Mapping) or narwhals.dependencies.is_pandas_dataframe(data):
        return _from_columns(data.items())
    frame = narwhals.from_native(data, pass_through=True)
    if isinstance(frame, narwhals.DataFrame | narwhals.LazyFrame):
        return _from_columns(frame.lazy().collect().to_dict(as_series=True).items())
    remedy = "Name the columns, as in {'x': [1, 2], 'y': [3, 4]}."
    if isinstance(data, str | PathLike):
        remedy = "Read a file with occamkit.read_table first."
    raise InputTypeError(
        f"A table must be a dataframe or a dict of columns, not {type(data).__name__}. {remedy}"
    )


def _from_columns(items: Iterable[tuple[Any, Any]]) -> pl.DataFrame:
    columns: dict[str, pl.Series] = {}
    for key, values in items:
        if (name := str(key)) in columns:
            raise TableError(f"The name {quoted(name)} is repeated. Rename or delete one column.")
        columns[name] = _as_series(name, narwhals.to_native(values, pass_through=True))
        if len(columns[name]) != len(columns[first := next(iter(columns))]):
            raise TableError(
                f"Column {quoted(name)} has {len(columns[name])} values but {quoted(first)} "
                f"has {len(columns[first])}. Give every column one value a row."
            )
    return pl.DataFrame(columns)


def _as_series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    is_list = isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping | Set)
    if not is_list or getattr(values, "ndim", 1) != 1:
        raise InputTypeError(
            f"Column {quoted(name)} must be a list with one value a row, as in {{{name!r}: [1.5]}}."
        )
    values = values if hasattr(values, "__len__") else list(values)
    try:
        array = pa.array(values, from_pandas=True)
        if pa.types.is_dictionary(array.type):
            return pl.Series(array.cast(pa.string())).cast(pl.Categorical)
    except (pa.ArrowException, OverflowError):
        # Values of no one type are read as a file's text is.
        return pl.Series(
            [None if value is None else str(value) for value in values], dtype=pl.String
        )
    return from_arrow(pa.table({"": array})).to_series()
