"""A policy that knows its columns and actions by name."""

import textwrap
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator

from occamkit._caller import warn
from occamkit._checks import check_fitted
from occamkit._numerals import count, percent
from occamkit._types import Array, Indices
from occamkit.errors import DataWarning
from occamkit.rl.batch._optimism import corrected_values, optimism
from occamkit.tables import as_raw_table
from occamkit.tables._text import quoted
from occamkit.workflow.policy._fingerprints import fingerprints, seen_steps
from occamkit.workflow.policy._learning import check_on_a_part, learn
from occamkit.workflow.policy._log import DecisionLog, read_log, read_log_like
from occamkit.workflow.policy._rules import find_rules
from occamkit.workflow.policy._states import encode_states
from occamkit.workflow.policy._value import no_value, policy_value
from occamkit.workflow.policy._words import printable, value_sentences

_FEW_STEPS = 5


class TablePolicy(BaseEstimator):
    """Learn, from a table of past decisions, the actions that earn most in the long run.

    Parameters
    ----------
    discount : what a reward is worth if it comes one step later, from 0 to 1.

    Attributes
    ----------
    actions_, columns_ : the actions' names, and the state columns.
    agent_ : the `rl.LSPI` of the encoded states.
    optimism_ : the weights of the bias in the agent's Q, which `predict_table` takes off.
    rules_ : which action is taken where, and how much of the log lies there.
    held_out_ : as from `evaluate`, for a policy learned without a third of the log, on that third.
    roles_, fingerprints_ : how to read another log, and how to tell which of its steps are new.
    notes_ : what was assumed or left out.

    >>> from occamkit.workflow.policy import TablePolicy
    >>> rows = []
    >>> for pump in range(12):
    ...     wear = 0
    ...     for week in range(20):
    ...         job = "service" if (pump + week) % (3 + pump % 3) == 0 else "run"
    ...         rows.append((pump, wear, job, 10 - 5 * wear if job == "run" else 0))
    ...         wear = min(wear + 1, 3) if job == "run" else 0
    >>> log = dict(zip(["pump", "wear", "job", "profit"], map(list, zip(*rows))))
    >>> policy = TablePolicy(discount=0.9).fit(
    ...     log, state=["wear"], action="job", reward="profit", episode="pump"
    ... )
    >>> policy.predict_table({"wear": [0, 3]})["predicted"].to_list()
    ['run', 'service']
    """

    optimism_: Array | None = None

    def __init__(self, discount: float = 0.95) -> None:
        self.discount = discount

    def fit(
        self,
        table: Any,
        *,
        state: str | Sequence[str],
        action: str,
        reward: str | None = None,
        cost: str | None = None,
        episode: str,
        time: str | None = None,
        terminal: str | None = None,
    ) -> Self:
        """Learn from any dataframe. `read_log` describes the columns."""
        roles: dict[str, Any] = {
            "action": action,
            "reward": reward,
            "cost": cost,
            "episode": episode,
        }
        return self.fit_log(read_log(table, state=state, **roles, time=time, terminal=terminal))

    def fit_log(self, log: DecisionLog) -> Self:
        """Learn from steps that `read_log` has read."""
        steps = log.transitions
        agent = learn(steps, self.discount)
        chosen = agent.predict(steps.states)
        backing = agent.support(steps.states)[np.arange(len(steps)), chosen]
        self.agent_, self.columns_, self.actions_ = agent, log.columns, log.actions
        self.optimism_ = optimism(agent, steps)
        self.roles_, self.fingerprints_ = log.roles, fingerprints(log)
        self.held_out_ = check_on_a_part(log, chosen, self.discount)
        self.rules_ = find_rules(log.columns, log.actions, steps.states, steps.actions, chosen)
        self.n_steps_, self.n_episodes_ = len(steps), len(np.unique(steps.episodes))
        self.same_as_log_ = float(np.mean(chosen == steps.actions))
        self.well_supported_ = float(np.mean(backing >= _FEW_STEPS))
        doubts = [
            f"The log does not cover {quoted(name)} in {percent(share)} of the states that it "
            "reaches, so the policy does not choose it there."
            for name, share in zip(log.actions, agent.uncovered_, strict=True)
            if share > 0.01
        ]
        if not agent.converged_:
            doubts.append("The values did not converge. Lower the discount, or log more steps.")
        if not np.ptp(steps.rewards) and not steps.terminal.any():
            doubts.append("Every reward is the same, so no action is better than another.")
        for doubt in doubts:
            warn(doubt, DataWarning)
        self.notes_ = (*log.notes, *doubts)
        return self

    def evaluate(self, table: Any) -> dict[str, Any]:
        """Estimate the gain over the behaviour in a log that has the columns of the first.

        Steps that the policy was learned from are left out. The result holds plain values: a
        `verdict`, and the `gain` between `lower` and `upper`, or None and the `reason`.
        `value_sentences` puts it into words.
        """
        check_fitted(self)
        log, discount = read_log_like(table, self.columns_, self.roles_), self.agent_.discount
        steps, notes = log.transitions, list(log.notes)
        new = ~seen_steps(log, self.fingerprints_, notes)
        if not new.any():
            reason = "it was learned from all of these steps. Give it later or other episodes."
            return no_value(log, discount, reason, notes)
        if not new.all():
            notes.append(
                f"Left out {count(int(np.sum(~new)), 'step')} that the policy was learned from, "
                f"in {count(len(np.unique(steps.episodes[~new])), 'episode')}. An episode that "
                "continues counts from its first new step."
            )
        pairs = zip(self.columns_, log.columns, strict=True)
        known = np.concatenate([np.arange(now.width) < then.width for then, now in pairs])
        usable = np.isin(steps.episodes, steps.episodes[~steps.states[:, ~known].any(axis=1)])
        if (new & usable).any() and (n_foreign := len(np.unique(steps.episodes[~usable]))):
            notes.append(
                f"Left out {count(n_foreign, 'episode')} in which the policy never has an action."
            )
            new &= usable

        def act(states: Array) -> Indices:
            return np.where(
                states[:, ~known].any(axis=1), -1, self.agent_.predict(states[:, known])
            )

        return policy_value(log.take(new), act, discount, notes)

    def predict(self, table: Any) -> np.ndarray:
        """Return each row's action by name; None if a state cell is missing or an unknown label."""
        return np.array(self.predict_table(table)["predicted"].to_list(), dtype=object)

    def predict_table(self, table: Any) -> pl.DataFrame:
        """Return `predicted`, a `value_<action>` each, `support` and `warning` for each row.

        A value is the discounted reward to expect from taking the action and then following the
        policy; it is empty where the log does not cover the action. The support is about how many
        logged steps took the predicted action in such a state.
        """
        check_fitted(self)
        raw = as_raw_table(table)
        cells = [column.parse(raw) for column in self.columns_]
        states = encode_states(self.columns_, cells)
        n, known = len(states), np.isfinite(states).all(axis=1)
        values, support = np.full((n, len(self.actions_)), np.nan), np.zeros(n)
        names = np.full(n, None)
        if len(usable := states[known]):
            agent, chosen = self.agent_, self.agent_.predict(usable)
            q_values = corrected_values(agent, self.optimism_, usable, chosen)
            values[known] = np.where(agent.covers(usable), q_values, np.nan)
            support[known] = agent.support(usable)[np.arange(len(usable)), chosen]
            names[known] = np.array(self.actions_, dtype=object)[chosen]
        doubts = [column.doubts(own) for column, own in zip(self.columns_, cells, strict=True)]
        thin = np.where(
            support < 0.5, "the log has no similar step", "few logged steps support this action"
        )
        doubts.append(np.where(known & (support < _FEW_STEPS), thin, "").tolist())
        texts = ["; ".join(filter(None, row)) or None for row in zip(*doubts, strict=True)]
        return pl.DataFrame(
            {
                "predicted": pl.Series(names.tolist(), dtype=pl.String),
                **{
                    f"value_{name}": pl.Series(own, nan_to_null=True)
                    for name, own in zip(self.actions_, values.T, strict=True)
                },
                "support": np.rint(support).astype(np.int64),
                "warning": pl.Series(texts, dtype=pl.String),
            }
        )

    def describe(self) -> dict[str, Any]:
        """Return the inputs, the actions, the rules and their support as plain values."""
        check_fitted(self)
        return {
            "task": "policy",
            "discount": float(self.agent_.discount),
            "steps": self.n_steps_,
            "episodes": self.n_episodes_,
            "inputs": [
                {"name": c.column.name, "kind": c.column.kind, "values": c.values()}
                for c in self.columns_
            ],
            "actions": list(self.actions_),
            "rules": [asdict(rule) | {"untried": list(rule.untried)} for rule in self.rules_],
            "same_as_log": self.same_as_log_,
            "well_supported": self.well_supported_,
            "held_out": deepcopy(self.held_out_),
            "notes": list(self.notes_),
        }

    def summary(self) -> str:
        """Say in words which action is taken where, and how much of the log supports that."""
        check_fitted(self)
        lines = [
            f"Learned from {count(self.n_steps_, 'step')} in {count(self.n_episodes_, 'episode')},"
            f" with a discount of {self.agent_.discount:g} a step.",
            "",
        ]
        for rule in self.rules_:
            where = "Always" if rule.where == "always" else f"When {rule.where}"
            mostly = f" (in {percent(rule.agreement)} of these states)" * (rule.agreement < 1)
            untried = f" It never tried {' or '.join(rule.untried)}." * bool(rule.untried)
            lines += [
                f"{where}: {rule.action}{mostly}.",
                f"    The log took this action in {rule.steps_with_action:,} of its "
                f"{count(rule.steps, 'step')} in these states.{untried}",
            ]
        closing = (
            f"The policy agrees with {percent(self.same_as_log_)} of the logged decisions. In "
            f"{percent(self.well_supported_)} of the logged states, its choice is supported by at "
            f"least {_FEW_STEPS} similar steps. It assumes that the state columns hold everything "
            "on which both the past decisions and their outcomes depended."
        )
        notes = [f"Note: {note}" for note in self.notes_]
        lines += ["", *textwrap.wrap(closing, 100), "", *self._check_lines()]
        lines += ["", *notes] if notes else []
        return "\n".join(map(printable, lines))

    def _check_lines(self) -> list[str]:
        check = self.held_out_
        heading = f"Checked on {check['part']}, with a trial policy learned from the rest:"
        sentences = value_sentences(check)
        if check["same_as_saved"] is not None:
            sentences.append(
                "The saved policy was learned from the whole log. It agrees with the trial "
                f"policy in {percent(check['same_as_saved'])} of the logged states."
            )
        items = (
            textwrap.wrap(s, 100, initial_indent="  - ", subsequent_indent="    ")
            for s in sentences
        )
        return [heading, *(line for item in items for line in item)]
