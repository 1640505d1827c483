"""Four ways to turn a fixed policy's episodes into its values. Each returns an `Update`."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from occamkit import errors
from occamkit._jit import compiled
from occamkit._types import Array, Mask
from occamkit.rl.experience import Transitions
from occamkit.rl.online._progress import Progress, settled
from occamkit.rl.online._steps import Memory, Rule, learn, predict_along
from occamkit.rl.online._task import StateIndex, Task, last_steps
from occamkit.rl.online._values import BLOCK_ROWS, Regressed, Weighted
from occamkit.rl.planning import FiniteMDP, evaluate_policy

# Learns from a stage's new episodes. The flag marks the last stage.
Update = Callable[[list[Transitions], Progress, bool], None]

# The returns of episodes that were cut off depend on the fit, so it is repeated.
_MAX_PASSES = 300


def count_and_solve(task: Task, table: Weighted) -> Update:
    """Solve the Bellman equations of the counted model. One more state stands for the end."""
    end = len(table.weights)
    pairs, paid = sparse.csr_array((end + 1, end + 1)), np.zeros(end + 1)

    def update(logs: list[Transitions], _: Progress, last: bool) -> None:
        nonlocal pairs, paid
        for log in logs:
            here = table.basis(log.states)
            there = np.full(len(log), end)
            there[~log.terminal] = table.basis(log.next_states[~log.terminal])
            pairs = pairs + sparse.csr_array((np.ones(len(log)), (here, there)), pairs.shape)
            paid = paid + np.bincount(here, log.rewards, end + 1)
        visits = pairs.sum(axis=1)
        table.counts[:, 0] = visits[:end]
        share = 1 / np.maximum(visits, 1)
        chances = sparse.diags_array(share) @ pairs
        model = FiniteMDP(chances, paid * share, task.discount, terminal=visits == 0)
        try:
            table.weights[:, 0] = evaluate_policy(model, np.zeros(end + 1, np.intp)).values[:end]
        except errors.OccamError:
            # An early model can have an endless loop that more steps will open.
            if last:
                raise

    return update


def follow_differences(values: Any, memory: Memory, rule: Rule) -> Update:
    """Take a TD(λ) step for each sample in turn."""

    def linear(log: Transitions, last: Mask, progress: Progress) -> None:
        for start in range(0, len(log), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            states, terminal = log.states[block], log.terminal[block]
            # What follows a terminal step is not used, and need not be a state.
            here = values.encode(states)
            ahead = values.encode(np.where(terminal[:, None], states, log.next_states[block]))
            predict_along(memory, rule, here, ahead, log.rewards[block], terminal, last[block])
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


def fit_returns(task: Task, values: Weighted) -> Update:
    """Fit a table or linear weights to the returns by least squares."""
    seen: list[Transitions] = []
    designs: list[Any] = []
    weights = values.weights[:, 0]

    def update(logs: list[Transitions], progress: Progress, last_stage: bool) -> None:
        seen.extend(logs)
        for log in logs:
            rows, entries = values.encode(log.states)
            pointers = rows.shape[1] * np.arange(len(log) + 1)
            shape = len(log), len(weights)
            designs.append(sparse.csr_array((entries.ravel(), rows.ravel(), pointers), shape))
        design = sparse.vstack(designs, format="csr")
        counts = values.counts[:, 0] = abs(design).sum(axis=0)
        episodes, targets = _Episodes(seen, task.discount, 1.0), None
        for _pass in range(_MAX_PASSES):
            targets, previous = episodes.returns(values), targets
            progress.check(targets)
            if settled(targets, previous):
                return
            if isinstance(values.basis, StateIndex):
                weights[:] = design.T @ targets / np.maximum(counts, 1)
            else:
                # Columns of one size keep the iteration short, and free of their units.
                scales = 1 / np.sqrt(np.maximum(design.power(2).sum(axis=0), 1e-300)) * (counts > 0)
                scaled = design @ sparse.diags_array(scales)
                weights[:] += scales * lsqr(scaled, targets - design @ weights, iter_lim=200)[0]
        if last_stage:
            warnings.warn(
                "Monte Carlo's values did not settle, because too much of the return lies beyond "
                "the point where episodes are cut off. Raise max_steps, or lower the discount.",
                errors.ConvergenceWarning,
                stacklevel=5,
            )

    return update


def regress_returns(
    task: Task, values: Regressed, regressor: Any, trace_decay: float, n_sweeps: int
) -> Update:
    """Refit a regressor to the λ-returns that its own last fit implies."""
    seen: list[Transitions] = []

    def update(logs: list[Transitions], progress: Progress, _: bool) -> None:
        seen.extend(logs)
        episodes = _Episodes(seen, task.discount, trace_decay)
        states = np.vstack([log.states for log in seen])
        targets = None
        for _sweep in range(n_sweeps):
            targets, previous = episodes.returns(values), targets
            progress.check(targets)
            if settled(targets, previous):
                return
            values.refit(regressor, states, np.zeros(len(states), np.intp), targets)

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
