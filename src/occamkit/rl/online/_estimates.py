"""Ways to turn finished episodes into values. Each returns an `Update`."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from occamkit import errors
from occamkit._caller import warn
from occamkit._jit import compiled
from occamkit._memory import check_memory
from occamkit._quiet import quiet
from occamkit._types import Array, Mask
from occamkit.rl.experience import Transitions
from occamkit.rl.online._experience import Experience
from occamkit.rl.online._progress import Progress, settled
from occamkit.rl.online._steps import Memory, Rule, learn, learn_along
from occamkit.rl.online._task import Task, last_steps
from occamkit.rl.online._values import BLOCK_ROWS, Neural, Regressed, Weighted, is_table
from occamkit.rl.planning import evaluate_policy, solve

# Learns from a stage's new episodes. The flag marks the last stage.
Update = Callable[[list[Transitions], Progress, bool], None]

# The returns of episodes that were cut off depend on the fit, so it is repeated.
_MAX_PASSES = 300
# Q-learning goes through a log until it has made both this many passes and this many updates.
_REPLAYS, _REPLAYED_STEPS = 20, 1_000_000


def count_and_solve(
    task: Task, table: Weighted, experience: Experience, allowed: Callable[[], Mask], untried: float
) -> Update:
    """Solve the Bellman equations of the counted model, over the actions that are `allowed()`."""
    if not is_table(table):
        raise errors.InputError(
            "ADP needs discrete states, few enough for a table. Use rl.TD or rl.LSTD for values, "
            "and rl.QLearning or rl.LSPI for a policy."
        )
    n_actions = table.weights.shape[1]

    def update(logs: list[Transitions], _: Progress, last: bool) -> None:
        experience.count(logs, table.basis, n_actions)
        table.counts[:] = experience.visits(table.basis, n_actions)
        model = experience.model(table.basis, allowed(), task.discount, untried)
        try:
            with contextlib.nullcontext() if last else quiet(errors.ConvergenceWarning):
                only = np.zeros(model.n_states, np.intp)
                q = (solve(model) if n_actions > 1 else evaluate_policy(model, only)).q_values[:-1]
            table.weights[:] = np.where(model.available[:-1], q, untried)
        except errors.OccamError:
            # An early model can have an endless loop that more steps will open.
            if last:
                raise

    return update


def replay(
    task: Task,
    values: Weighted,
    experience: Experience,
    learning: tuple[Memory, Rule],
    n_sweeps: int | None,
) -> Update:
    """Take Q-learning's step for each logged step so far, again and again in a random order."""

    def update(logs: list[Transitions], progress: Progress, _: bool) -> None:
        log = experience.extend(logs, task.n_actions)
        width = values.encode(log.states[:1])[0].size
        check_memory(4.0 * len(log) * width, "The features of the log", "Use rl.LSPI.")
        here, ahead = _encoded(values, log, slice(None))
        visits, new = values.counts.copy(), slice(len(log) - sum(map(len, logs)), None)
        np.add.at(visits, (here[0][new], log.actions[new, None]), np.abs(here[1][new]))
        allowed = log.next_available
        if is_table(values):
            # An untried action must not win by keeping its first value.
            tried = allowed & (visits[ahead[0][:, 0]] > 0)
            allowed = np.where(tried.any(axis=1, keepdims=True), tried, allowed)
        steps = log.actions, log.rewards, log.terminal, last_steps(log), allowed
        # Traces need each run of steps in its order.
        runs = log.episodes if learning[1].decay else np.arange(len(log))
        left = n_sweeps or max(_REPLAYS, math.ceil(_REPLAYED_STEPS / len(log)))
        while left:
            passes = min(left, math.ceil(BLOCK_ROWS / len(log)))
            order = task.rng.random((passes, runs[-1] + 1))[:, runs].argsort(axis=1, kind="stable")
            learn_along(*learning, here, ahead, steps, order.ravel())
            progress.check(values(log.states[order[0, -100:]]))
            left -= passes
        values.counts[:] = visits

    return update


def _encoded(values: Weighted, log: Transitions, rows: slice) -> tuple[Any, Any]:
    """Return the features of these steps' states and next states."""
    # What follows a terminal step is not used, and need not be a state.
    ahead = np.where(log.terminal[rows, None], log.states[rows], log.next_states[rows])
    return values.encode(log.states[rows]), values.encode(ahead)


def follow_differences(values: Any, memory: Memory, rule: Rule) -> Update:
    """Take a TD(λ) step for each sample in turn."""

    def linear(log: Transitions, last: Mask, progress: Progress) -> None:
        for start in range(0, len(log), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            here, ahead = _encoded(values, log, block)
            n = len(here[0])
            outcomes = log.rewards[block], log.terminal[block], last[block]
            steps = np.zeros(n, np.intp), *outcomes, np.ones((n, 1), bool)
            learn_along(memory, rule, here, ahead, steps, np.arange(n))
            with np.errstate(over="ignore", invalid="ignore"):
                progress.check(np.sum(here[1] * memory.weights[here[0]], axis=1))

    def nonlinear(log: Transitions, last: Mask, progress: Progress) -> None:
        for t, reward in enumerate(log.rewards):
            point = values.at(log.states[t : t + 1])
            ahead = 0.0 if log.terminal[t] else values(log.next_states[t : t + 1])[0, 0]
            value = point.values()[0]
            progress.check_step(reward, value, 0)
            error = reward + rule.discount * ahead - value
            entries, slope = point.gradient(0)
            learn(memory, rule, entries, slope, 0.0, error, not last[t])
            memory.clock[1] += last[t]

    def update(logs: list[Transitions], progress: Progress, _: bool) -> None:
        for log in logs:
            (linear if isinstance(values, Weighted) else nonlinear)(log, last_steps(log), progress)

    return update


def fit_returns(task: Task, values: Weighted, experience: Experience) -> Update:
    """Fit a table or linear weights to the returns by least squares.

    The states of an earlier fit take part with their fitted values as targets, which gives the
    same normal equations as their returns did.
    """
    seen: list[Transitions] = []
    weights, earlier_counts = values.weights[:, 0], values.counts[:, 0].copy()
    earlier_sums = earlier_counts * weights

    def design_of(states: Array) -> Any:
        rows, entries = values.encode(states)
        pointers = rows.shape[1] * np.arange(len(states) + 1)
        shape = len(states), len(weights)
        return sparse.csr_array((entries.ravel(), rows.ravel(), pointers), shape)

    earlier = sparse.csr_array((0, len(weights)))
    if experience.states is not None:
        earlier = sparse.diags_array(np.sqrt(experience.counts)) @ design_of(experience.states)
    designs, earlier_targets = [earlier], earlier @ weights

    def update(logs: list[Transitions], progress: Progress, last_stage: bool) -> None:
        seen.extend(logs)
        designs.extend(design_of(log.states) for log in logs)
        design = sparse.vstack(designs, format="csr")
        counts = values.counts[:, 0] = earlier_counts + abs(design[earlier.shape[0] :]).sum(axis=0)
        if last_stage and not is_table(values):
            experience.count_states(np.vstack([log.states for log in seen]))
        episodes, targets = _Episodes(seen, task.discount, 1.0), None
        for _pass in range(_MAX_PASSES):
            targets, previous = episodes.returns(values), targets
            progress.check(targets)
            if settled(targets, previous):
                return
            if is_table(values):
                weights[:] = (earlier_sums + design.T @ targets) / np.maximum(counts, 1)
            else:
                # Columns of one size keep the iteration short, and free of their units.
                scales = 1 / np.sqrt(np.maximum(design.power(2).sum(axis=0), 1e-300)) * (counts > 0)
                scaled = design @ sparse.diags_array(scales)
                misses = np.append(earlier_targets, targets) - design @ weights
                weights[:] += scales * lsqr(scaled, misses, iter_lim=200)[0]
        if last_stage:
            warn(
                "Monte Carlo's values did not converge, because too much of the return lies "
                "beyond the point where episodes are cut off. Raise max_steps, or lower the "
                "discount.",
                errors.ConvergenceWarning,
            )

    return update


def regress_returns(
    task: Task,
    values: Regressed,
    experience: Experience,
    regressor: Any,
    trace_decay: float,
    n_sweeps: int,
) -> Update:
    """Refit a regressor to the λ-returns that its own last fit implies."""

    def update(logs: list[Transitions], progress: Progress, _: bool) -> None:
        log = experience.extend(logs, 1)
        episodes, targets = _Episodes([log], task.discount, trace_decay), None
        for _sweep in range(n_sweeps):
            targets, previous = episodes.returns(values), targets
            progress.check(targets)
            if settled(targets, previous) and not isinstance(values, Neural):
                return
            values.refit(regressor, log.states, log.actions, targets)

    return update


class _Episodes:
    """Logs end to end. `estimated` marks the steps whose next state's value enters a return."""

    def __init__(self, logs: list[Transitions], discount: float, trace_decay: float) -> None:
        self.discount = discount
        self.rewards = np.concatenate([log.rewards for log in logs])
        self.carried = trace_decay * ~np.concatenate([last_steps(log) for log in logs])
        self.estimated = (self.carried < 1) & ~np.concatenate([log.terminal for log in logs])
        self.next_states = np.vstack([log.next_states for log in logs])[self.estimated]

    def returns(self, values: Callable[[Array], Array]) -> Array:
        ahead = np.zeros(len(self.rewards))
        if len(self.next_states):
            ahead[self.estimated] = values(self.next_states)[:, 0]
        own = self.rewards + self.discount * (1 - self.carried) * ahead
        return _sum_backwards(own, self.discount * self.carried)


@compiled()
def _sum_backwards(sums: Array, factors: Array) -> Array:
    for t in range(len(sums) - 2, -1, -1):
        sums[t] += factors[t] * sums[t + 1]
    return sums
