from collections import deque
from itertools import permutations, product
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from occamkit.errors import InputError
from occamkit.rl.domains import Satisfiability, Selection, SlidingPuzzle, Sorting


def policies(problem):
    """Each algorithm alone, and mixtures that change with the state."""
    n = len(problem.algorithms)
    mixtures = [lambda s, k=k: (s.sum(axis=1).astype(int) + k) % n for k in range(n)]
    return [*problem.algorithms, *(SimpleNamespace(predict=mixture) for mixture in mixtures)]


def test_exact_costs():
    sorting, selection = Sorting(), Selection()
    costs = [sorting.expected_cost(100, name) for name in (*sorting.algorithms, None)]
    assert_allclose(costs, [2569.812622, 1178.516925, 1669.840681, 787.646963], rtol=0, atol=1e-6)
    cut_off = SimpleNamespace(predict=lambda sizes: 1 * (sizes[:, 0] > 13))
    assert sorting.expected_cost(100, cut_off) == costs[-1]
    costs = [selection.expected_cost(100, 50, name) for name in (*selection.algorithms, None)]
    assert_allclose(costs, [3725, 368.416188, 345.897856], rtol=0, atol=1e-6)


def test_counted_operations_average_to_the_exact_costs():
    orders = list(permutations(range(6)))
    for policy in policies(Sorting()):
        assert_allclose(Sorting().costs(orders, policy).mean(), Sorting().expected_cost(6, policy))
    for policy, rank in product(policies(Selection()), (1, 3, 5)):
        counted = Selection().costs([(order, rank) for order in orders], policy).mean()
        assert_allclose(counted, Selection().expected_cost(6, rank, policy))


@pytest.mark.parametrize("size", [0, 1, 2, 7, 40])
def test_sorting_is_stable_and_selection_agrees_with_it(size):
    draws = np.random.default_rng(size).integers(9, size=size).tolist()
    items = [float(draw) if k % 2 else draw for k, draw in enumerate(draws)]
    for policy in policies(Sorting()):
        assert repr(Sorting().solve(items, policy).result) == repr(sorted(items))
    for policy in policies(Selection()):
        found = [Selection().solve((items, k + 1), policy).result for k in range(size)]
        assert found == sorted(items)


def test_deep_recursion_needs_no_stack():
    assert Sorting().solve(range(1500), "quicksort") == (
        list(range(1500)),
        8 * 1499 + 1500 * 1499 / 2,
    )


def test_satisfiability_agrees_with_brute_force():
    problem, rng = Satisfiability(8, ratio=5), np.random.default_rng(0)
    formulas = [problem.sample(rng) for _ in range(25)] + [[], [[]], [[1], [-1]], [[2, -2]]]
    for _ in range(40):
        lengths = rng.integers(1, 6, size=14)
        formulas.append([rng.integers(1, 7, k) * rng.choice([-1, 1], k) for k in lengths])
    worlds = [set(signs * np.arange(1, 9)) for signs in product((-1, 1), repeat=8)]
    verdicts = [any(not any(map(w.isdisjoint, f)) for w in worlds) for f in formulas]
    assert 10 < sum(verdicts) < len(formulas) - 10
    for (formula, possible), policy in product(
        zip(formulas, verdicts, strict=True), policies(problem)
    ):
        model = problem.solve(formula, policy).result
        assert (model is not None) == possible
        if possible:
            assert not any(map(set(model).isdisjoint, formula))
            assert [abs(v) for v in model] == sorted({abs(v) for c in formula for v in c})


def test_a_branching_pays_for_its_reads_and_visits():
    # Each value of the variable visits four clauses, and the forced one two more.
    formula = [[1, 2], [1, -2], [-1, 2], [-1, -2]]
    assert Satisfiability().solve(formula, "first") == (None, 1 + 12)
    assert Satisfiability().solve(formula, "moms") == (None, 8 + 12)


def slide(tiles, tile, size):
    (r, c), (r0, c0) = divmod(tiles.index(tile), size), divmod(tiles.index(0), size)
    if abs(r - r0) + abs(c - c0) == 1:
        return tuple({0: tile, tile: 0}.get(t, t) for t in tiles)
    return None


@pytest.mark.parametrize(("size", "depth"), [(2, 6), (3, 16), (4, 8)])
def test_solutions_are_as_short_as_breadth_first_searchs(size, depth):
    goal = tuple(range(size**2))
    distance, queue = {goal: 0}, deque([goal])
    while queue and distance[tiles := queue.popleft()] < depth:
        for moved in filter(None, (slide(tiles, tile, size) for tile in goal)):
            if moved not in distance:
                distance[moved] = distance[tiles] + 1
                queue.append(moved)
    problem = SlidingPuzzle(size)
    for start, policy in product(list(distance)[:: len(distance) // 40 + 1], policies(problem)):
        tiles, moves = start, problem.solve(start, policy).result
        for tile in moves:
            tiles = slide(tiles, tile, size)
        assert (tiles, len(moves)) == (goal, distance[start])


@pytest.mark.parametrize(
    ("problem", "instance", "message"),
    [
        (Sorting(), [1, np.nan], "Item 1 is NaN"),
        (Selection(), ([3, 1], 3), "rank is 3"),
        (Selection(), [3, 1], "a pair"),
        (Satisfiability(), [[1], [2, 0]], "Clause 1"),
        (SlidingPuzzle(2), [0, 1, 3, 2], "No moves solve"),
        (SlidingPuzzle(2), [0, 1, 1, 2], "once"),
    ],
)
def test_bad_instances_are_refused(problem, instance, message):
    with pytest.raises(InputError, match=message):
        problem.solve(instance, next(iter(problem.algorithms)))
