"""Learning Q(s, a) = cost + sum over the subtasks j of min_a' Q(s_j, a')."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from occamkit._types import Array
from occamkit.errors import NumericalError
from occamkit.rl.recursive._problem import Call, RecursiveProblem, State, run

_EXPLORATION = 0.3
_MAX_SWEEPS = 100_000


class _Tally:
    """For each state and action: the calls, their own costs, and the states of their subtasks."""

    def __init__(self, n_actions: int) -> None:
        self.n_actions = n_actions
        self.index: dict[State, int] = {}
        self.pairs: list[int] = []
        self.costs: list[float] = []
        self.children: Counter[tuple[int, int]] = Counter()

    def add(self, call: Call) -> None:
        pair = self.index.setdefault(call.state, len(self.index)) * self.n_actions + call.action
        self.pairs.append(pair)
        self.costs.append(call.cost)
        for child in call.children:
            self.children[pair, self.index[child]] += 1

    def q_values(self) -> Array:
        """Return the least solution, by value iteration from zero. Untried actions cost inf."""
        n = len(self.index)
        calls = np.bincount(self.pairs, minlength=n * self.n_actions)
        share = 1 / np.maximum(calls, 1)
        costs = np.where(calls, share * np.bincount(self.pairs, self.costs, len(calls)), np.inf)
        pairs, children = np.array(list(self.children), dtype=np.intp).reshape(-1, 2).T
        counts = share[pairs] * list(self.children.values())
        offspring = csr_array((counts, (pairs, children)), shape=(len(calls), n))
        values = np.zeros(n)
        for _ in range(_MAX_SWEEPS):
            q_values = (costs + offspring @ values).reshape(n, self.n_actions)
            previous, values = values, q_values.min(axis=1)
            if np.all(values - previous <= 1e-10 * values):
                return q_values
        raise NumericalError(
            "The costs did not converge, because tasks almost always lead to tasks in the same "
            "state. Let describe() tell their sizes apart, or use method='rollout'."
        )


def learn_by_bootstrap(
    problem: RecursiveProblem,
    rounds: Iterable[list[Any]],
    timed: bool,
    rng: np.random.Generator,
) -> tuple[list[State], Array]:
    """Return the states seen and their Q, exploring around the last round's best choices."""
    n_actions = len(problem.algorithms)
    tally = _Tally(n_actions)
    best: dict[State, int] = {}
    tries: dict[State, int] = {}

    def choose(state: State) -> int:
        if state in best and tries[state] >= n_actions and rng.random() > _EXPLORATION:
            return best[state]
        # Taking turns leaves no algorithm untried in a rare state.
        tries[state] = tries.get(state, 0) + 1
        return (tries[state] + hash(state)) % n_actions

    q_values = np.empty((0, n_actions))
    for tasks in rounds:
        for task in tasks:
            run(problem, task, choose, timed, record=tally.add)
        if tally.pairs:
            q_values = tally.q_values()
            best = dict(zip(tally.index, q_values.argmin(axis=1).tolist(), strict=True))
    return list(tally.index), q_values
