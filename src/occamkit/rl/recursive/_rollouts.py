"""Policy iteration that runs every algorithm on the same tasks, each to the end."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from occamkit._types import Array
from occamkit.rl.recursive._problem import Call, RecursiveProblem, State, run

# A state changes its algorithm for a saving of this many standard errors.
_CONFIDENCE = 1.5
_FEWEST_TASKS = 5


class _Reservoir:
    """A uniform sample, of at most `size`, of the tasks met in each state."""

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self.size, self.rng = size, rng
        self.tasks: defaultdict[State, list[Any]] = defaultdict(list)
        self.seen: Counter[State] = Counter()

    def add(self, call: Call) -> None:
        kept = self.tasks[call.state]
        self.seen[call.state] += 1
        if len(kept) < self.size:
            kept.append(call.task)
        elif (place := int(self.rng.random() * self.seen[call.state])) < self.size:
            kept[place] = call.task


def learn_by_rollouts(
    problem: RecursiveProblem,
    rounds: Iterable[list[Any]],
    timed: bool,
    rng: np.random.Generator,
) -> tuple[dict[State, int], dict[State, Array]]:
    """Return each state's algorithm, and the mean cost there of starting with each one."""
    actions = range(len(problem.algorithms))
    policy: dict[State, int] = {}
    q_values: dict[State, Array] = {}
    default = 0

    def choose(state: State) -> int:
        return policy.setdefault(state, default)

    def merit(tasks: list[Any], action: int) -> tuple[bool, float]:
        # An algorithm that makes no recursive call would hide every state but the first.
        recursive: set[bool] = set()

        def note(call: Call) -> None:
            recursive.add(bool(call.children))

        total = sum(run(problem, t, lambda _: action, timed, record=note).cost for t in tasks)
        return True in recursive, -total

    for tasks in rounds:
        if not policy:
            default = max(actions, key=partial(merit, tasks))
        reservoir = _Reservoir(len(tasks), rng)
        for task in tasks:
            run(problem, task, choose, timed, record=reservoir.add)
        # Subtasks finish first, so in this order their states are mostly improved first.
        for state, kept in reservoir.tasks.items():
            costs = np.array(
                [[run(problem, t, choose, timed, first=a).cost for a in actions] for t in kept]
            )
            q_values[state] = costs.mean(axis=0)
            if len(kept) >= _FEWEST_TASKS:
                savings = costs[:, [policy[state]]] - costs
                error = savings.std(axis=0, ddof=1) / np.sqrt(len(kept))
                sure = savings.mean(axis=0) - _CONFIDENCE * error
                if sure.max() > 0:
                    policy[state] = int(sure.argmax())
    return policy, q_values
