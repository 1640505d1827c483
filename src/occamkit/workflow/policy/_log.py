"""Reading a table of past decisions as steps. Nothing is learned here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from occamkit._numerals import count
from occamkit._types import Array, Indices, Mask
from occamkit.errors import InputError, TableError
from occamkit.rl.experience import Transitions
from occamkit.tables import Column, RawTable, as_raw_table, find_column, parse_column, read_column
from occamkit.tables._text import listed, quoted
from occamkit.workflow.policy._order import in_order, positions_in
from occamkit.workflow.policy._states import StateColumn, codes_of, encode_states, new_labels

_MAX_ACTIONS, _RARE = 100, 3
_COST_LIKE = re.compile(r"(?<![a-z])(costs?|expenses?|loss(es)?|penalty|downtime)(?![a-z])", re.I)


@dataclass(frozen=True, eq=False)
class DecisionLog:
    """A table's steps, in order within each episode.

    transitions : the steps, with encoded states and numbered actions and episodes.
    columns, actions : how the states were encoded, and the name of each action.
    roles : the action's and the reward's `Column`, the reward's sign, and the other names.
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
    reward: str | None = None,
    cost: str | None = None,
    episode: str,
    time: str | None = None,
    terminal: str | None = None,
) -> DecisionLog:
    """Pair each row with the next of its episode, whose state the row's action led to.

    state, action, reward : the columns of what was known, what was done, and what it earned.
    cost : in place of `reward`, the column of what it cost. Its negative is the reward.
    episode : the column that names each history, such as a machine's.
    time : the column that orders an episode's rows. Without it, they are in the table's order.
    terminal : the column that is true where nothing can follow: on the last step, or on a row
        without an action that holds the end itself. Any other last row is only a next state.
    """
    raw = as_raw_table(table)
    names = [find_column(raw, name) for name in ([state] if isinstance(state, str) else state)]
    if (reward is None) == (cost is None):
        raise InputError(
            "Give either --reward (more is better) or --cost (less is better), but not both."
        )
    _check_roles(
        raw, names, action=action, reward=reward, cost=cost, episode=episode, terminal=terminal
    )
    earned, amounts = read_column(raw, str(cost if reward is None else reward), "number")
    if cost is None and _COST_LIKE.search(earned.name) and (amounts >= 0).all() and amounts.sum():
        raise TableError(
            f"Column {quoted(earned.name)} looks like a cost, but as a --reward it would be "
            "maximised. Give it as --cost, or rename it if more is better."
        )
    columns = tuple(StateColumn.learn(raw, name) for name in dict.fromkeys(names))
    roles = {
        "action": _action_column(raw, action),
        "reward": earned,
        "sign": 1 if cost is None else -1,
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
        name, cells = column.column.name, column.parse(raw)
        if labels := column.levels and new_labels(cells, column.levels):
            notes.append(f"The policy has no action where {name} is {listed(labels)}.")
            column = replace(column, column=replace(column.column, levels=column.levels + labels))
        elif not column.levels and (n_outside := sum(map(bool, column.doubts(cells.drop_nulls())))):
            notes.append(
                f"In {count(n_outside, 'row')}, {name} is outside the range of {column.values()} "
                "that the policy was learned on."
            )
        widened.append(column)
    action = roles["action"]
    if labels := new_labels(parse_column(raw, action), action.levels):
        notes.append(
            f"The policy does not know the action {listed(labels)}, so it is used only to value "
            "the logged behaviour. If that is another name for one of its actions, rename it."
        )
        roles = roles | {"action": replace(action, levels=action.levels + labels)}
    return _read(raw, tuple(widened), roles, notes)


def _read(
    raw: RawTable, columns: tuple[StateColumn, ...], roles: dict[str, Any], notes: list[str]
) -> DecisionLog:
    episode, terminal, labels = roles["episode"], roles["terminal"], roles["action"].levels
    names, order, episodes, times = in_order(raw, episode, roles["time"], notes)
    states = encode_states(columns, [column.parse(raw) for column in columns])[order]
    actions = codes_of(parse_column(raw, roles["action"]), labels)
    if rare := [label for i, label in enumerate(labels) if 0 < np.sum(actions == i) < _RARE]:
        notes.append(f"Fewer than {_RARE} rows have the action {listed(rare)}. Check the spelling.")
    rewards = roles["sign"] * parse_column(raw, roles["reward"]).to_numpy()
    ends = np.zeros(len(order), dtype=bool)
    if terminal is not None:
        ends = read_column(raw, terminal, "boolean")[1].fill_null(False).to_numpy()
    actions, rewards, ends = actions[order], rewards[order], ends[order]

    followed = np.append(episodes[1:] == episodes[:-1], False)
    if len(restarts := np.flatnonzero(ends & followed)):
        notes.append(
            f"An episode continues after {count(len(restarts), 'terminal row')}, first at "
            f"{raw.place(order[restarts].min())}. The later rows count as a new episode."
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
            f"The log stops before the end of {count(n_cut, 'episode')}. The last row of each is "
            "used only as the outcome of the row before."
            + (
                ""
                if terminal
                else " If those episodes really end there, mark that with --terminal."
            )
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
    positions = positions_in(episodes)
    lost, total = (np.bincount(positions, rows) for rows in (going_on & ~followed, going_on))
    return (1 - lost / np.maximum(total, 1))[positions]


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
            f"and a policy chooses among 2 to {_MAX_ACTIONS}. Give doing nothing a label of its "
            "own, and round amounts to a few levels."
        )
    return column
