"""Reading a table of past decisions as steps. Nothing is learned here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from occamkit._numerals import count
from occamkit._types import Array, Indices, Mask
from occamkit.errors import TableError
from occamkit.rl.experience import Transitions
from occamkit.tables import Column, RawTable, as_raw_table, find_column, parse_column, read_column
from occamkit.tables.text import listed, quoted
from occamkit.workflow.policy._states import StateColumn, codes_of, encode_states, new_labels

_MAX_ACTIONS, _RARE = 100, 3
_TIME_LIKE = re.compile(r"^(t|step|time|timestamp|date|day|week|month|year|period)$", re.I)


@dataclass(frozen=True, eq=False)
class DecisionLog:
    """A table's steps, in order within each episode.

    transitions : the steps, with encoded states and numbered actions and episodes.
    columns, actions : how the states were encoded, and the name of each action.
    roles : the action's and the reward's `Column`, and the names of the other columns.
    episodes, times : the name of each episode, and each step's time or else its position.
    weights : under 1 for a terminal step that would have been lost if it had not been terminal.
    notes : what was assumed or left out.
    """

    transitions: Transitions
    columns: tuple[StateColumn, ...]
    actions: tuple[str, ...]
    roles: dict[str, Any]
    episodes: tuple[str, ...]
    times: Array
    weights: Array
    notes: tuple[str, ...]

    def take(self, steps: Mask) -> "DecisionLog":
        """Return the log of some of the steps."""
        return replace(
            self,
            transitions=self.transitions[steps],
            times=self.times[steps],
            weights=self.weights[steps],
        )


def read_log(
    table: Any,
    *,
    state: str | Sequence[str],
    action: str,
    reward: str,
    episode: str,
    time: str | None = None,
    terminal: str | None = None,
) -> DecisionLog:
    """Pair each row with the next of its episode, whose state the row's action led to.

    state, action, reward : the columns of what was known, what was done, and what it earned.
    episode : the column that names each history, such as a machine's.
    time : the column that orders an episode's rows. Without it, they are in the table's order.
    terminal : the column that is true where nothing can follow: on the last step, or on a row
        without an action that holds the end itself. Any other last row is only a next state.
    """
    raw = as_raw_table(table)
    names = [find_column(raw, name) for name in ([state] if isinstance(state, str) else state)]
    _check_roles(raw, names, action=action, reward=reward, episode=episode, terminal=terminal)
    columns = tuple(StateColumn.learn(raw, name) for name in dict.fromkeys(names))
    roles = {
        "action": _action_column(raw, action),
        "reward": read_column(raw, reward, "number")[0],
        "episode": episode,
        "time": time,
        "terminal": terminal,
    }
    return _read(raw, columns, roles, [])


def read_log_like(table: Any, columns: Sequence[StateColumn], roles: dict[str, Any]) -> DecisionLog:
    """Read another log as an earlier one was read. New labels and actions come after the old."""
    raw, notes, widened = as_raw_table(table), [], []
    if not raw.cells.height:
        raise TableError(f"{raw.source} has no rows. A log needs at least one.")
    for column in columns:
        if labels := column.levels and new_labels(column.parse(raw), column.levels):
            notes.append(
                f"The policy has no action where {column.column.name} is {listed(labels)}."
            )
            column = replace(column, column=replace(column.column, levels=column.levels + labels))
        widened.append(column)
    action = roles["action"]
    if labels := new_labels(parse_column(raw, action), action.levels):
        notes.append(
            f"The policy does not know the action {listed(labels)}, which counts only as logged "
            "behaviour. If that is another name for one of its actions, rename it."
        )
        roles = roles | {"action": replace(action, levels=action.levels + labels)}
    return _read(raw, tuple(widened), roles, notes)


def _read(
    raw: RawTable, columns: tuple[StateColumn, ...], roles: dict[str, Any], notes: list[str]
) -> DecisionLog:
    episode, terminal, labels = roles["episode"], roles["terminal"], roles["action"].levels
    names, order, episodes, times = _in_order(raw, episode, roles["time"], notes)
    states = encode_states(columns, [column.parse(raw) for column in columns])[order]
    actions = codes_of(parse_column(raw, roles["action"]), labels)
    if rare := [label for i, label in enumerate(labels) if 0 < np.sum(actions == i) < _RARE]:
        notes.append(f"Fewer than {_RARE} rows have the action {listed(rare)}. Check the spelling.")
    rewards = parse_column(raw, roles["reward"]).to_numpy()
    ends = np.zeros(len(order), dtype=bool)
    if terminal is not None:
        ends = read_column(raw, terminal, "boolean")[1].fill_null(False).to_numpy()
    actions, rewards, ends = actions[order], rewards[order], ends[order]

    followed = np.append(episodes[1:] == episodes[:-1], False)
    if len(restarts := np.flatnonzero(ends & followed)):
        notes.append(
            f"An episode goes on after {count(len(restarts), 'terminal row')}, first at "
            f"{raw.place(order[restarts].min())}. The later rows count as a fresh start."
        )
    is_end_state = ends & (actions < 0)
    weights = np.where(ends, _share_followed(episodes, ~ends & (actions >= 0), followed), 1.0)
    into_end = followed & ~ends & np.roll(is_end_state, -1)
    rewards = rewards + np.where(into_end, np.nan_to_num(np.roll(rewards, -1)), 0)
    ends = (ends & ~is_end_state) | into_end
    next_states = np.where(ends[:, None], states, np.roll(states, -1, axis=0))
    is_step = (followed | ends) & ~is_end_state
    complete = (actions >= 0) & np.isfinite(rewards) & np.isfinite(states + next_states).all(axis=1)
    if len(gaps := order[is_step & ~complete]):
        notes.append(
            f"Left out {count(len(gaps), 'step')} with a missing state, action, reward or next "
            f"state, first at {raw.place(gaps.min())}."
        )
    if n_cut := int(np.sum(~followed & ~ends & ~is_end_state)):
        notes.append(
            f"The log stops before the end of {count(n_cut, 'episode')}, whose last rows serve "
            "only as next states." + ("" if terminal else " If they do end, give --terminal.")
        )
    if not (kept := is_step & complete).any():
        raise TableError(
            f"{raw.source} has no complete step. A step is a row with a state, an action and a "
            f"reward, and either a later row with the same {quoted(episode)} or a --terminal flag."
        )
    steps = (values[kept] for values in (states, actions, rewards, next_states, ends, episodes))
    log = Transitions(*steps, n_actions=len(labels))  # type: ignore[misc]
    return DecisionLog(
        log, columns, labels, roles, names, times[kept], weights[kept], (*raw.notes, *notes)
    )


def _share_followed(episodes: Indices, going_on: Mask, followed: Mask) -> Array:
    """Return, at each row's position, the share of decisions that go on and have a next row.

    The last decision recorded is a step only if it is terminal. Unless terminal steps are thinned
    as the others are, endings look commoner than they are, the more so in short episodes.
    """
    positions = _positions(episodes)
    lost, total = (np.bincount(positions, rows) for rows in (going_on & ~followed, going_on))
    return (1 - lost / np.maximum(total, 1))[positions]


def _positions(episodes: Indices) -> Indices:
    return np.arange(len(episodes)) - np.searchsorted(episodes, episodes)


def _check_roles(raw: RawTable, states: list[str], **others: str | None) -> None:
    if not states or not raw.cells.height:
        raise TableError("A log needs at least one row, and one column named by --state.")
    roles = dict.fromkeys(states, "state")
    for role, given in others.items():
        if given is not None and roles.setdefault(name := find_column(raw, given), role) != role:
            raise TableError(
                f"Column {quoted(name)} is given as both --{roles[name]} and --{role}. "
                "Give each its own column."
            )


def _action_column(raw: RawTable, name: str) -> Column:
    column = read_column(raw, name, "category")[0]
    if not 2 <= len(column.levels) <= _MAX_ACTIONS:
        raise TableError(
            f"Column {quoted(column.name)} holds {count(len(column.levels), 'different action')}, "
            f"and a policy chooses among 2 to {_MAX_ACTIONS}. Spell out doing nothing as an "
            "action, and round amounts to a few levels."
        )
    return column


def _in_order(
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
        return column.levels, order, episodes[order], _positions(episodes[order]).astype(float)
    name, times = _times(raw, time)
    order = np.lexsort((times, episodes))
    within, gaps = np.diff(episodes[order]) == 0, np.diff(times[order])
    if len(ties := np.flatnonzero(within & (gaps == 0))):
        first, second = order[ties[0]], int(order[ties[0] + 1])
        problem = f"as at {raw.place(first)} in the same episode. Give each row its own time."
        raise raw.cell_error(name, second, problem)
    if within.any() and (n_long := np.sum(gaps[within] > 1.5 * np.median(gaps[within]))):
        notes.append(
            f"{name} jumps by more than is usual after {count(n_long, 'row')}. "
            "Each row still counts as one step."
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
            "has no place in an episode. Fill it in."
        )
