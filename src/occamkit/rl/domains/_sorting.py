"""Sorting, by any mixture of insertion sort, quicksort and mergesort."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from occamkit._checks import check_count
from occamkit.errors import InputError
from occamkit.rl.recursive import RecursiveProblem, State, Steps

CALL_COST = 8


def ordered_items(items: Iterable[Any]) -> list[Any]:
    """Return the items as a list, refusing NaN, which has no place in an order."""
    items = list(items)
    for place, item in enumerate(items):
        if item != item:
            raise InputError(f"Item {place} is NaN, which cannot be ordered. Remove it.")
    return items


def partition(items: list[Any]) -> tuple[list[Any], list[Any]]:
    """Split the items after the first into those below it and the rest, keeping their order."""
    pivot = items[0]
    below: list[Any] = []
    rest: list[Any] = []
    for item in items[1:]:
        (below if item < pivot else rest).append(item)
    return below, rest


def _insertion_sort(items: list[Any]) -> tuple[list[Any], float]:
    result: list[Any] = []
    comparisons = 0
    for n, item in enumerate(items):
        place = n
        while place and item < result[place - 1]:
            place -= 1
        comparisons += n - place + (place > 0)
        result.insert(place, item)
    return result, comparisons


def _quicksort(items: list[Any]) -> Steps:
    below, rest = partition(items)
    return [*(yield below), items[0], *(yield rest)], CALL_COST + len(items) - 1


def _mergesort(items: list[Any]) -> Steps:
    left = yield items[: len(items) // 2]
    right = yield items[len(items) // 2 :]
    merged, i, j = [], 0, 0
    while i < len(left) and j < len(right):
        if right[j] < left[i]:
            merged.append(right[j])
            j += 1
        else:
            merged.append(left[i])
            i += 1
    return merged + left[i:] + right[j:], CALL_COST + len(items) / 2 + i + j


@dataclass(frozen=True)
class Sorting(RecursiveProblem):
    """Sort a sequence, stably. The state is its length n.

    Every algorithm pays 1 for a comparison. Quicksort, whose pivot is the first item, pays 8
    for a call. Mergesort pays that too, and n / 2 for copying. Random instances are
    permutations of 2 to `max_size` items.
    """

    max_size: int = 100

    def __post_init__(self) -> None:
        check_count(minimum=2, max_size=self.max_size)

    @property
    def algorithms(self) -> Mapping[str, Any]:
        return {"insertion": _insertion_sort, "quicksort": _quicksort, "mergesort": _mergesort}

    def sample(self, rng: np.random.Generator) -> list[int]:
        return rng.permutation(int(rng.integers(2, self.max_size + 1))).tolist()

    def prepare(self, instance: Iterable[Any]) -> list[Any]:
        return ordered_items(instance)

    def describe(self, task: list[Any]) -> State | None:
        return (len(task),) if len(task) > 1 else None

    def answer(self, task: list[Any]) -> list[Any]:
        return task

    def expected_cost(self, size: int, policy: Any = None) -> float:
        """Return the exact mean cost on a random permutation; without `policy`, the least one."""
        check_count(minimum=0, size=size)
        choose = None if policy is None else self._chooser(policy)
        costs = np.zeros(size + 1)
        harmonic = 1.0
        for n in range(2, size + 1):
            harmonic += 1 / n
            p, q = n // 2, n - n // 2
            options = (
                n * (n - 1) / 4 + n - harmonic,
                CALL_COST + n - 1 + 2 * costs[:n].mean(),
                CALL_COST + 1.5 * n - p / (q + 1) - q / (p + 1) + costs[p] + costs[q],
            )
            costs[n] = options[choose((n,))] if choose else min(options)
        return float(costs[size])
