from itertools import count

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from occamkit.errors import InputError
from occamkit.rl.domains import Selection, SlidingPuzzle, Sorting
from occamkit.rl.recursive import AlgorithmSelector, RecursiveProblem, _problem


class Halving(RecursiveProblem):
    """Counting to 2^k costs 4^k at once, or 10 and two halves."""

    def __init__(self, overhead=10):
        self.overhead = overhead

    @property
    def algorithms(self):
        return {"direct": lambda k: (2**k, 4**k), "split": self.split}

    def split(self, k):
        return (yield k - 1) + (yield k - 1), self.overhead

    def sample(self, rng):
        return 4

    def describe(self, k):
        return (k,) if k else None

    def answer(self, k):
        return 1


@pytest.mark.parametrize("method", ["bootstrap", "rollout"])
def test_q_is_the_cost_plus_the_best_for_each_subtask(method):
    hybrid = AlgorithmSelector(method=method, n_instances=10, random_state=0).fit(Halving())
    assert_allclose(hybrid.q_values_, [[4, 10], [16, 18], [64, 42], [256, 94]])
    assert Halving().solve(5, hybrid) == (32, 198)


def test_timed_costs_come_from_the_clock(monkeypatch):
    monkeypatch.setattr(_problem, "perf_counter", count().__next__)
    hybrid = AlgorithmSelector(timed=True, n_instances=10, random_state=0).fit(Halving())
    # Each stretch of an algorithm between its recursive calls takes one tick.
    assert_allclose(hybrid.q_values_[-1], [1, 5])


def test_learned_sorting_and_selection_are_nearly_optimal():
    sorter = AlgorithmSelector(random_state=0).fit(Sorting())
    assert Sorting().expected_cost(100, sorter) < 1.03 * 787.65
    assert Sorting().expected_cost(1000, sorter) < Sorting().expected_cost(1000, "quicksort")
    selector = AlgorithmSelector(n_instances=1000, random_state=0).fit(Selection(40))
    assert Selection().expected_cost(40, 20, selector) < 1.02 * Selection().expected_cost(40, 20)
    with pytest.raises(InputError, match="Fit it on this problem"):
        Sorting().solve([2, 1], selector)


def test_learned_search_beats_both_of_its_parts():
    problem, rng = SlidingPuzzle(max_moves=18), np.random.default_rng(1)
    hybrid = AlgorithmSelector(method="rollout", n_instances=150, n_rounds=2, random_state=0)
    hybrid.fit(problem)
    instances = [problem.sample(rng) for _ in range(300)]
    ours, *parts = (problem.costs(instances, p).mean() for p in (hybrid, *problem.algorithms))
    assert ours < min(parts)


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="'insertion', 'quicksort', 'mergesort'"):
        Sorting().solve([2, 1], "heapsort")
    with pytest.raises(InputError, match="finite cost of zero or more"):
        Halving(-1).solve(1, "split")
    with pytest.raises(InputError, match="RecursiveProblem"):
        AlgorithmSelector().fit([[1, 2]])


@pytest.mark.filterwarnings("error")
def test_states_may_be_a_frame():
    selector = AlgorithmSelector(n_instances=50, random_state=0).fit(Sorting())
    assert selector.predict(pl.DataFrame({"length": [2]})).tolist() == [0]
