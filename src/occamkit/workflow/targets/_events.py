"""The column that says whether a lifetime was seen to end."""

import re

import numpy as np
import polars as pl

from occamkit._types import Array
from occamkit.errors import TableError
from occamkit.tables import Column, RawTable, find_column
from occamkit.tables._text import quoted, tidy, unnamed
from occamkit.workflow.targets._cells import numbers_of, with_cells

_SEEN = "dead|died|death|deceased|fail|failed|failure|event|relapsed?"
_RUNNING = "alive|living|censored|running|suspended|suspension|survived|run-?out"
_MEANING = "an event column is 1 where the event was seen, and 0 where the unit was still running"
_TIES_AT_THE_END = 3


def read_events(raw: RawTable, column: Column) -> Array:
    """Return 1 where the event was seen, 0 where the unit was still running, or NaN."""
    cells = _text(raw, column.name)
    flags = cells.str.replace(f"(?i)^({_SEEN})$", "1").str.replace(f"(?i)^({_RUNNING})$", "0")
    try:
        return numbers_of(with_cells(raw, column.name, flags), column)
    except TableError as error:
        place = str(error).rpartition(raw.source)[0]
        raise TableError(f"{place}{raw.source}, but {_MEANING}. Recode it.") from None


def refuse_reversed_events(raw: RawTable, name: str, y: Array, sides: Array) -> None:
    """Refuse a flag that marks the units still running, by its name or by where it is set."""
    if _text(raw, name).str.contains(f"(?i)^({_RUNNING})$").any():
        return
    seen = y[sides == 0]
    if len(seen) >= _TIES_AT_THE_END and np.all(seen == y.max()):
        reason, remedy = "It is set only at the longest time", "Swap its values."
    elif re.fullmatch(rf"(?i)((is|right|still)[\W_]?)?({_RUNNING})\??", name):
        reason, remedy = "Its name suggests that", "Swap its values if it does, and rename it."
    else:
        return
    raise TableError(
        f"Column {quoted(name)} of {raw.source} seems to mark the units that were still running. "
        f"{reason}, but {_MEANING}. {remedy}"
    )


def _text(raw: RawTable, name: str) -> pl.Series:
    return tidy(unnamed(raw.cells[find_column(raw, name)]).cast(pl.String))
