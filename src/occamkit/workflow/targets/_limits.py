"""Cells that show a limit in place of a value, and columns that look like an event flag."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from occamkit._types import Array, Mask
from occamkit.tables import Column, RawTable, find_column
from occamkit.tables._text import blank_out, tidy, unnamed, without
from occamkit.tables.columns._notation import OPEN_ENDED, UNDETECTED
from occamkit.workflow._notes import Note
from occamkit.workflow.targets._cells import with_cells

_SIGN = r"^(?:(?<below>[<≤⩽])|(?<above>[>≥⩾]))=?\s*(?<rest>.*\d.*)$"
_EVENT_NAME = re.compile(r"(?i)(^|[\W_])(event|cens|fail|dead|death|died|relapse)")
_STATUS_NAME = re.compile(r"(?i)stat(us|e)?$|delta|observed")
_TIME_NAME = re.compile(r"(?i)time|life|surv|duration|hours|days|weeks|months|years|cycles|follow")
_TIES_AT_THE_END = 3


class Limits(NamedTuple):
    """bare : the table, with 0.5 in place of <0.5, and nothing in place of ND.
    sides : 1 for >, -1 for <, and otherwise 0.
    undetected : the cell is a word such as ND or <LOD. `word` is the first of them.
    """

    bare: RawTable
    sides: Array
    undetected: Mask
    word: str = ""

    @property
    def marked(self) -> Mask:
        return (self.sides != 0) | self.undetected


def read_limits(raw: RawTable, name: str, missing: Iterable[str] = ()) -> Limits:
    """missing : spellings of a missing cell, beside those that the table was read with."""
    cells, n = unnamed(raw.cells[find_column(raw, name)]), raw.cells.height
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return Limits(raw, np.zeros(n), np.zeros(n, dtype=bool))
    text = without(tidy(cells.cast(pl.String)), (*missing, *(raw.options.missing or ())))
    signed = text.str.replace(OPEN_ENDED, ">$1")
    below, above, rest = signed.str.extract_groups(_SIGN).struct.unnest()
    undetected = text.str.contains(UNDETECTED).fill_null(False)
    sides = above.is_not_null().to_numpy() - below.is_not_null().to_numpy().astype(float)
    if not (sides.any() or undetected.any()):
        return Limits(raw, sides, undetected.to_numpy())
    bare = with_cells(raw, name, blank_out(unnamed(rest).fill_null(text), undetected))
    return Limits(bare, sides, undetected.to_numpy(), next(iter(text.filter(undetected)), ""))


def notes_on_event_flags(
    inputs: Iterable[tuple[Column, pl.Series]], target: str, y: Array
) -> list[Note]:
    """Point out an input of two values that may say whether the time y ran to its end."""
    if y.min() < 0:
        return []
    for column, cells in inputs:
        if cells.drop_nulls().n_unique() != 2 or column.kind == "date":
            continue
        name, is_time = column.name, bool(_TIME_NAME.search(target))
        # Where a test was stopped, all that were still running share the longest time.
        longest = cells.filter(pl.Series(y == y.max()))
        stopped = len(longest) >= _TIES_AT_THE_END and longest.n_unique() == 1
        stopped = stopped and 2 * len(longest) > cells.eq_missing(longest[0]).sum()
        named = _EVENT_NAME.search(name) or _STATUS_NAME.search(name)
        if bool(named) + is_time + bool(stopped) >= 2 or re.match(r"(?i)(event|cens\w*)$", name):
            text = (
                f"{name} looks like an event flag. If some units were still running when {target} "
                f"was recorded, this model underestimates how long they last. If {name} is 1 "
                "where the event was seen and 0 where it was not, use"
            )
            return [Note("event-flag", text, "warning", option=("event", name))]
    return []
