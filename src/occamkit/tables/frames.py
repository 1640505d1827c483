"""Dataframes of any library, and dicts of columns, as raw tables."""

import datetime
import sys
from collections.abc import Iterable, Mapping, Set
from decimal import Decimal
from numbers import Integral, Real
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from occamkit.errors import InputTypeError, TableError
from occamkit.tables.raw import RawTable, check_distinct_names
from occamkit.tables.text import quoted

_SOURCE = "the table"


def as_raw_table(data: Any) -> RawTable:
    """Wrap a dataframe of any library, or a dict of columns. A RawTable is returned as it is."""
    if isinstance(data, RawTable):
        return data
    cells = _as_polars(data)
    if cells.width == 0:
        raise TableError("The table has no columns.")
    return RawTable(cells, _SOURCE)


def _as_polars(data: Any) -> pl.DataFrame:
    if isinstance(data, pl.DataFrame):
        return data
    if isinstance(data, pl.LazyFrame):
        return data.collect()
    # polars needs pyarrow for most pandas columns, so they are converted here.
    if isinstance(data, Mapping) or _is_pandas(data, "DataFrame"):
        return _from_columns(list(data.items()))

    import narwhals

    frame = narwhals.from_native(data, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, narwhals.DataFrame):
        native = frame.to_native()
        return _as_polars(native) if _is_pandas(native, "DataFrame") else frame.to_polars()
    if isinstance(data, str | PathLike):
        remedy = "Read a file with occamkit.read_table first."
    else:
        remedy = "Name the columns, as in {'x': [1, 2], 'y': [3, 4]}."
    raise InputTypeError(
        f"A table must be a dataframe or a dict of columns, not {type(data).__name__}. {remedy}"
    )


def _is_pandas(data: Any, *class_names: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and any(isinstance(data, getattr(pandas, n)) for n in class_names)


def _from_columns(items: list[tuple[Any, Any]]) -> pl.DataFrame:
    names = [str(name) for name, _ in items]
    check_distinct_names(names, _SOURCE)
    columns = [_as_series(str(name), values) for name, values in items]
    for name, column in zip(names, columns, strict=True):
        if len(column) != len(columns[0]):
            raise TableError(
                f"Column {quoted(name)} has {len(column)} values but {quoted(names[0])} "
                f"has {len(columns[0])}. Give every column one value a row."
            )
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _as_series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if _is_pandas(values, "Series", "Index", "Categorical"):
        return _from_pandas(values)
    is_array = isinstance(values, np.ndarray)
    is_list = isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping | Set)
    if not is_list or (is_array and values.ndim != 1):
        raise InputTypeError(
            f"Column {quoted(name)} must be a list with one value a row, as in {{{name!r}: [1.5]}}."
        )
    if is_array and not np.ma.isMaskedArray(values):
        return _from_numpy(values)
    return _from_objects(values.tolist() if is_array else list(values))


def _from_pandas(values: Any) -> pl.Series:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
        return _from_numpy(values.to_numpy())
    values = sys.modules["pandas"].Series(values)
    if values.dtype.name == "category":
        # The code of a missing cell, -1, takes the null at the end.
        labels = _from_pandas(values.array.categories).cast(pl.String).extend_constant(None, 1)
        return labels.gather(values.array.codes.astype(np.int64)).cast(pl.Categorical)
    if getattr(values.dtype, "tz", None) is not None:
        return _from_numpy(values.dt.tz_convert(None).to_numpy()).dt.replace_time_zone("UTC")
    return _from_objects(values.astype(object).to_numpy(na_value=None).tolist())


def _from_numpy(values: np.ndarray) -> pl.Series:
    kind = values.dtype.kind
    if kind in "mM":
        return pl.Series(values.astype(f"{kind}8[us]"))
    if kind == "f":
        return pl.Series(values.astype(np.float64), nan_to_null=True)
    return pl.Series(values) if kind in "biu" else _from_objects(values.tolist())


def _from_objects(values: list[Any]) -> pl.Series:
    """Return the values in their common type, or as text when they have none."""
    if not set(map(type, values)) <= {str, type(None)}:
        values = [_plain_value(value) for value in values]
    types = set(map(type, values)) - {type(None)}
    if types == {int, float} or (types == {int} and any(v and abs(v) >= 2**63 for v in values)):
        return pl.Series([None if value is None else float(value) for value in values])
    plain = {bool, int, float, str, datetime.date, datetime.datetime, datetime.timedelta}
    if len(types) <= 1 and types <= plain:
        return pl.Series(values)
    if types & {list, tuple, dict, set, np.ndarray}:
        return pl.Series(values, dtype=pl.Object)
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def _plain_value(value: Any) -> Any:
    """Return a built-in value, with None for every library's way of saying missing."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return value.astype(f"{value.dtype.kind}8[us]").item()
    if isinstance(value, np.generic):
        value = value.item()
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, datetime.datetime):
        moment = value.astimezone(datetime.UTC) if value.tzinfo else value
        return datetime.datetime.combine(moment.date(), moment.time())
    if isinstance(value, Real | Decimal) and not isinstance(value, Integral):
        return None if value != value else float(value)
    return value
