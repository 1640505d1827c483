"""Order statistics, by any mixture of scanning and quickselect."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from occamkit._checks import check_count
from occamkit.errors import InputError
from occamkit.rl.domains._sorting import CALL_COST, ordered_items, partition
from occamkit.rl.recursive import RecursiveProblem, State, Steps

Task: TypeAlias = tuple[list[Any], int]


def _scan(task: Task) -> tuple[Any, float]:
    items, rank = list(task[0]), task[1]
    extreme = min if 2 * rank <= len(items) + 1 else max
    comparisons = 0
    for _ in range(min(rank, len(items) + 1 - rank)):
        comparisons += len(items) - 1
        found = items.pop(extreme(range(len(items)), key=items.__getitem__))
    return found, comparisons


def _quickselect(task: Task) -> Steps:
    items, rank = task
    below, rest = partition(items)
    found = items[0]
    if rank <= len(below):
        found = yield below, rank
    elif rank > len(below) + 1:
        found = yield rest, rank - len(below) - 1
    return found, CALL_COST + len(items) - 1


def _check_rank(rank: int, size: int) -> None:
    check_count(rank=rank)
    if rank > size:
        raise InputError(f"rank is {rank}, but there are {size} items. The smallest has rank 1.")


@dataclass(frozen=True)
class Selection(RecursiveProblem):
    """Find the item of a given rank, from 1. An instance is (items, rank).

    The state is the length n, and d, the rank counted from the nearer end. Scanning removes the
    extreme item d times. Both algorithms pay 1 for a comparison, and quickselect pays 8 for a
    call. Random instances are permutations of 2 to `max_size` items, with any rank.
    """

    max_size: int = 100

    def __post_init__(self) -> None:
        check_count(minimum=2, max_size=self.max_size)

    @property
    def algorithms(self) -> Mapping[str, Any]:
        return {"scanning": _scan, "quickselect": _quickselect}

    def sample(self, rng: np.random.Generator) -> Task:
        size = int(rng.integers(2, self.max_size + 1))
        return rng.permutation(size).tolist(), int(rng.integers(1, size + 1))

    def prepare(self, instance: tuple[Iterable[Any], int]) -> Task:
        if not (isinstance(instance, tuple) and len(instance) == 2 and np.iterable(instance[0])):
            raise InputError(f"An instance is a pair (items, rank), not {instance!r:.60}.")
        items, rank = ordered_items(instance[0]), instance[1]
        _check_rank(rank, len(items))
        return items, rank

    def describe(self, task: Task) -> State | None:
        n, rank = len(task[0]), task[1]
        return (n, min(rank, n + 1 - rank)) if n > 1 else None

    def answer(self, task: Task) -> Any:
        return task[0][0]

    def expected_cost(self, size: int, rank: int, policy: Any = None) -> float:
        """Return the exact mean cost on a random permutation; without `policy`, the least one."""
        check_count(size=size)
        _check_rank(rank, size)
        choose = None if policy is None else self._chooser(policy)
        # costs[i, j] is for an item with i smaller and j larger ones.
        costs = np.zeros((rank, size - rank + 1))
        for i, j in list(np.ndindex(costs.shape))[1:]:
            n, d = i + j + 1, min(i, j) + 1
            options = (
                d * n - d * (d + 1) / 2,
                CALL_COST + n - 1 + (costs[:i, j].sum() + costs[i, :j].sum()) / n,
            )
            costs[i, j] = options[choose((n, d))] if choose else min(options)
        return float(costs[-1, -1])
