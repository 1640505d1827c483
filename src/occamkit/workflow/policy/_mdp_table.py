"""A table of transitions, with named states and actions, as a model to plan in."""

from contextlib import suppress
from dataclasses import replace
from decimal import ROUND_UP, Context

import numpy as np
import polars as pl
from scipy.sparse import coo_array

from occamkit._types import Array, Indices
from occamkit.errors import TableError
from occamkit.rl.planning import FiniteMDP, solve
from occamkit.rl.planning._model import SUM_TOLERANCE
from occamkit.tables import RawTable, find_column, read_column
from occamkit.tables._text import first_true, listed, quoted, tidy_name, without
from occamkit.tables.columns._categories import as_labels


class TransitionTable:
    """One row an outcome: state, action, next_state, probability, and reward or cost.

    An action is available where it has rows, and a state with no rows is terminal and worth 0.
    Rows for the same outcome add their probabilities, and may differ in reward.

    Attributes
    ----------
    mdp : FiniteMDP
        Each state numbers its own actions, since a routing problem has as many as it has states.
    numbers : RawTable
        The columns of numbers, which alone show the decimal mark: a state may be named "1,2".
    notes : list of str
    """

    def __init__(self, raw: RawTable, discount: float, *, minimize: bool = False) -> None:
        names = [_column(raw, name) for name in ("state", "action", "next_state")]
        chance_name = _column(raw, "probability", "prob")
        reward_name = _column(raw, *(("cost", "reward") if minimize else ("reward", "cost")))
        if not raw.cells.height:
            raise TableError(f"{raw.source} has no rows. Give one for each outcome of an action.")
        self.minimize = minimize or _key(reward_name) == "cost"
        self.numbers = replace(raw, cells=raw.cells.select(chance_name, reward_name))
        chances, rewards = _chances(self.numbers, chance_name), _numbers(self.numbers, reward_name)
        sources, actions, targets = (_names(raw, name) for name in names)
        self.states = pl.concat([sources, targets]).unique(maintain_order=True)
        here, there = _codes(sources, self.states), _codes(targets, self.states)
        terminal = np.arange(len(self.states)) > here.max()
        _check_spelling(raw, names[2], self.states, here.max() + 1, there)

        slots = _slots(here, _codes(actions, actions.unique(maintain_order=True)))
        shape = (len(self.states), int(slots.max()) + 1)
        rows, size = here * shape[1] + slots, shape[0] * shape[1]
        totals = np.bincount(rows, chances)[rows]
        if (bad := np.flatnonzero(np.abs(totals - 1) > SUM_TOLERANCE)).size:
            row = int(bad[0])
            raise TableError(
                f"The probabilities for state {quoted(sources[row])}, action "
                f"{quoted(actions[row])} sum to {totals[row]:.12g}, not 1, from {raw.place(row)} "
                f"of {raw.source} on. Look for a missing, repeated or misspelled row, or give "
                "more digits."
            )
        chances = chances / totals
        expected = np.bincount(rows, chances * (-rewards if self.minimize else rewards), size)
        available = (np.bincount(rows, minlength=size) > 0).reshape(shape)
        available[terminal, 0] = True
        self.mdp = FiniteMDP(
            coo_array((chances, (rows, there)), shape=(size, shape[0])),
            expected.reshape(shape),
            discount,
            available=available,
            terminal=terminal,
            state_names=self.states.to_list(),
        )
        self._actions = pl.repeat(None, size, dtype=pl.String, eager=True)
        used, earliest = np.unique(rows, return_index=True)
        self._actions.scatter(used, actions.gather(earliest))
        self.notes = list(raw.notes)
        if terminal.any():
            ends = listed(self.states.filter(terminal))
            self.notes.append(
                f"The process ends in the states that have no rows (terminal states): {ends}."
            )
        if repeats := len(rows) - len(np.unique(rows * shape[0] + there)):
            self.notes.append(
                f"Added the probabilities of rows that repeat an outcome ({repeats:,} in all)."
            )

    def solve(self, *, tol: float, horizon: int | None, average: bool) -> tuple[pl.DataFrame, str]:
        """Return the best action and the value of each state, and a sentence on the values."""
        solution = solve(self.mdp, tol=tol, horizon=horizon, average=average)
        policy, values = solution.policy, solution.values
        if solution.step_policies is not None and solution.step_values is not None:
            policy, values = solution.step_policies.ravel(), solution.step_values[:-1].ravel()
        steps, states = np.divmod(np.arange(len(policy)), len(self.states))
        table = pl.DataFrame(
            {
                "state": self.states.gather(states),
                "action": self._actions.gather(states * self.mdp.n_actions + policy),
                # Adding 0 turns -0 into 0.
                "value": (-values if self.minimize else values) + 0.0,
            }
        )
        if horizon is not None:
            table.insert_column(0, pl.Series("step", steps + 1))
        what = "least expected {} cost" if self.minimize else "greatest expected {} reward"
        kind = "average" if average else "total" if self.mdp.discount == 1 else "discounted"
        bound = float(Context(prec=2, rounding=ROUND_UP).create_decimal(solution.error_bound))
        proof = f"proved to within {bound:.2g}" if np.isfinite(bound) else "with no error bound"
        summary = f"Each value is the {what.format(kind)} from that state, {proof}."
        if average and self.mdp.terminal.any():
            summary += (
                " A process that ends has a long-run average of 0, whatever it earned before. To "
                "count those rewards, use --discount."
            )
        return table, summary


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, tidy_name(name).casefold()))


def _column(raw: RawTable, *names: str) -> str:
    """Find the first of `names`, in any case and with any punctuation: "Next State" will do."""
    for name in names:
        matches = [column for column in raw.cells.columns if _key(column) == _key(name)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            break
    return find_column(raw, names[0])


def _names(raw: RawTable, name: str) -> pl.Series:
    """Return labels as they are spelled. "none" and "NA" are names like any other."""
    labels = without(as_labels(raw.cells[name]), raw.options.missing or ())
    _check_filled(raw, name, labels)
    return labels


def _numbers(raw: RawTable, name: str) -> Array:
    values = read_column(raw, name, "number")[1]
    _check_filled(raw, name, values)
    return values.to_numpy()


def _chances(raw: RawTable, name: str) -> Array:
    column, values = read_column(raw, name, "number")
    _check_filled(raw, name, values)
    chances = values.to_numpy() / (100 if column.unit == "%" else 1)
    if (bad := np.flatnonzero((chances < 0) | (chances > 1 + SUM_TOLERANCE))).size:
        problem = "which is not a probability. Give a number from 0 to 1, or write its % sign."
        raise raw.cell_error(name, int(bad[0]), problem)
    return chances


def _check_filled(raw: RawTable, name: str, values: pl.Series) -> None:
    if (row := first_true(values.is_null())) is not None:
        raise TableError(
            f"Column {quoted(name)} has no value at {raw.place(row)} of {raw.source}. Fill every "
            "cell. A state in which the process ends needs no row of its own."
        )


def _codes(labels: pl.Series, levels: pl.Series) -> Indices:
    return labels.replace_strict(levels, np.arange(len(levels))).to_numpy().astype(np.intp)


def _slots(states: Indices, actions: Indices) -> Indices:
    """Number the actions of each state from 0."""
    width = actions.max() + 1
    pairs, pair_of_row = np.unique(states * width + actions, return_inverse=True)
    return pair_of_row - np.searchsorted(pairs, states * width)


def _check_spelling(
    raw: RawTable, name: str, states: pl.Series, n_with_rows: int, reached: Indices
) -> None:
    """Refuse a state that would be terminal only because it is spelled in a second way."""

    def meaning(label: str) -> float | str:
        with suppress(ValueError):
            return float(label)
        return label.casefold().replace(" ", "").replace("_", "")

    known = {meaning(label): label for label in states[:n_with_rows]}
    for state, label in enumerate(states[n_with_rows:], start=n_with_rows):
        if twin := known.get(meaning(label)):
            raise raw.cell_error(
                name,
                int((reached == state).argmax()),
                f"but only {quoted(twin)} has rows. Spell them alike, or if the process ends "
                "there, give that state a clearly different name.",
            )
