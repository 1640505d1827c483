"""Putting a log's rows in order, by episode and time."""

import re

import numpy as np
import polars as pl

from occamkit._numerals import count
from occamkit._types import Array, Indices, Mask
from occamkit.errors import TableError
from occamkit.tables import RawTable, read_column
from occamkit.tables._text import quoted
from occamkit.workflow.policy._states import codes_of

_TIME_LIKE = re.compile(r"^(t|step|time|timestamp|date|day|week|month|year|period)$", re.I)


def positions_in(episodes: Indices) -> Indices:
    """Return how many rows of its episode come before each row. `episodes` is sorted."""
    return np.arange(len(episodes)) - np.searchsorted(episodes, episodes)


def in_order(
    raw: RawTable, episode: str, time: str | None, notes: list[str]
) -> tuple[tuple[str, ...], Indices, Indices, Array]:
    """Return the episodes' names, the rows by episode and time, and their episodes and times."""
    column, cells = read_column(raw, episode, "category")
    _require_cells(raw, column.name, cells)
    episodes = codes_of(cells, column.levels)
    if time is None:
        order = np.argsort(episodes, kind="stable")
        _refuse_disorder(raw, order, np.diff(episodes[order]) == 0)
        notes.append("The rows of each episode were taken in the table's order.")
        return column.levels, order, episodes[order], positions_in(episodes[order]).astype(float)
    name, times = _times(raw, time)
    order = np.lexsort((times, episodes))
    within, gaps = np.diff(episodes[order]) == 0, np.diff(times[order])
    if len(ties := np.flatnonzero(within & (gaps == 0))):
        first, second = order[ties[0]], int(order[ties[0] + 1])
        problem = f"as at {raw.place(first)} in the same episode. Give each row its own time."
        raise raw.cell_error(name, second, problem)
    if within.any() and (n_long := np.sum(gaps[within] > 1.5 * np.median(gaps[within]))):
        notes.append(
            f"{name} jumps by more than its usual interval after {count(n_long, 'row')}. Each row "
            "still counts as one step."
        )
    return column.levels, order, episodes[order], times[order]


def _times(raw: RawTable, name: str) -> tuple[str, Array]:
    column, cells = read_column(raw, name)
    if column.kind not in ("number", "date"):
        cells = read_column(raw, name, "number")[1]
    _require_cells(raw, column.name, cells)
    if cells.dtype.is_temporal():
        cells = cells.dt.epoch("us")
    return column.name, cells.to_numpy().astype(np.float64)


def _refuse_disorder(raw: RawTable, order: Indices, within: Mask) -> None:
    """Refuse the table's order if a column that is named like a time contradicts it."""
    for name in filter(_TIME_LIKE.match, raw.cells.columns):
        try:
            steps = np.diff(_times(raw, name)[1][order])[within]
        except TableError:
            continue
        # A day of the week or a month also goes back now and then.
        if np.sum(steps < 0) > 0.25 * len(steps):
            raise TableError(
                f"The rows of an episode are not in order of {quoted(name)} in {raw.source}. "
                f"Give --time {name}, or rename that column if it is not the time."
            )


def _require_cells(raw: RawTable, name: str, cells: pl.Series) -> None:
    if cells.null_count():
        row = cells.is_null().arg_true()[0]
        raise TableError(
            f"Column {quoted(name)} is missing at {raw.place(row)} of {raw.source}, so that row "
            "cannot be placed in an episode. Fill it in."
        )
