import itertools

import numpy as np
import pytest
from polars.testing import assert_frame_equal
from scipy.spatial.distance import pdist
from scipy.stats import qmc

import occamkit as ok
from occamkit.errors import DataWarning, InputError


def information(columns):
    """Return det(F'F / n)^(1/p), whose ratio between two designs is their D-efficiency."""
    F = np.column_stack(columns)
    return np.linalg.det(F.T @ F / len(F)) ** (1 / F.shape[1])


def quadratic(x):
    return information([np.ones(len(x)), *x.T, *(x**2).T])


def test_a_design_estimates_like_a_classical_one_and_spreads_like_a_space_filling_one():
    unit = ok.design(dict.fromkeys("abc", (0, 1)), count=15).to_numpy()
    edges = [x for x in itertools.product([-1, 0, 1], repeat=3) if x.count(0) == 1]
    box_behnken = np.array(edges + [(0, 0, 0)] * 3)
    assert quadratic(2 * unit - 1) > 0.7 * quadratic(box_behnken)

    rng = np.random.default_rng(0)
    hypercubes = [qmc.LatinHypercube(3, seed=rng).random(15) for _ in range(100)]
    assert quadratic(2 * unit - 1) > 1.2 * max(quadratic(2 * x - 1) for x in hypercubes)
    assert pdist(unit).min() > max(pdist(x).min() for x in hypercubes)
    at_random = [qmc.discrepancy(x) for x in rng.random((100, 15, 3))]
    assert qmc.discrepancy(unit) < np.quantile(at_random, 0.1)
    assert np.abs(np.corrcoef(unit.T) - np.eye(3)).max() < 0.2


def test_a_mixture_adds_up_and_nears_the_simplex_lattice():
    parts = ok.design(dict.fromkeys("abc", (0, 100)), "a + b + c = 100", 12).to_numpy()
    assert set(parts.sum(axis=1)) == {100}

    def scheffe(x):
        return information([*x.T, *(x[:, i] * x[:, i - 1] for i in range(3))])

    lattice = np.array([x for x in itertools.product([0, 0.5, 1], repeat=3) if sum(x) == 1])
    assert scheffe(parts / 100) > 0.5 * scheffe(lattice)
    assert np.count_nonzero(parts.min(axis=1) >= 10) >= 3


def test_levels_are_balanced_and_a_log_scale_is_filled():
    factors = {"metal": list("wxyz"), "dry": [True, False], "dose": (1e-4, 1, "log"), "t": (0, 9)}
    runs = ok.design(factors, count=16, target=["yield", "purity"])
    assert set(runs["metal"].value_counts()["count"]) == {4}
    assert runs["dry"].sum() == 8
    assert np.histogram(np.log10(runs["dose"]), 4, (-4, 0))[0].min() >= 2
    assert runs.columns[4:] == ["yield", "purity"]
    assert runs["yield"].null_count() == 16


def test_a_fraction_of_two_level_factors_is_orthogonal():
    x = ok.design([f"{name}=-1,1" for name in "abcd"], count=8).to_numpy()
    assert np.array_equal(x.T @ x, 8 * np.eye(4))


def test_the_seed_decides_and_the_order_is_random():
    runs = [ok.design({"x": (0, 7, 1)}, count=8, random_state=seed) for seed in (0, *range(30))]
    assert_frame_equal(runs[0], runs[1])
    assert len({one["x"][0] for one in runs}) >= 7


def test_too_many_or_too_few_runs_are_warned_of():
    with pytest.warns(DataWarning, match="only 4 different runs"):
        runs = ok.design({"a": ["x", "y"], "b": [1, 2]}, count=10)
    assert sorted(runs.group_by("a", "b").len()["len"]) == [2, 2, 3, 3]
    with pytest.warns(DataWarning, match="takes a count of 7"):
        x = ok.design(dict.fromkeys("abc", (0, 1)), count=4).to_numpy()
    assert np.linalg.matrix_rank(x - x.mean(axis=0)) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"factors": {}}, "needs 1 to 100 factors"),
        ({"count": 0}, "count"),
        ({"count": 501}, "at most 500"),
        ({"target": "A"}, "both a factor and a result"),
        ({"factors": [(0, 1)]}, "must map names"),
        ({"constraints": [3]}, "list of texts"),
    ],
)
def test_bad_requests_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        ok.design(**{"factors": {"a": (0, 1)}} | options)


def test_further_runs_fill_what_the_earlier_ones_left():
    factors = {"a": (0, 1), "b": (0, 1), "k": ["x", "y"]}
    earlier = ok.design({"a": (0, 0.5), "b": (0, 1), "k": ["x", "y"]}, count=8, target="y")
    later = ok.design(factors, count=6, after=earlier)
    assert np.count_nonzero(later["a"].to_numpy() > 0.5) >= 5

    half = {"a": [0, 0, 1, 1, 1, 7], "b": [0, 1, 0, 1, 1, 0], "k": list("xyyxXx")}
    rest = ok.design({"a": [0, 1], "b": [0, 1], "k": ["x", "y"]}, count=4, after=half)
    assert set(rest.rows()) == {(0, 0, "y"), (0, 1, "x"), (1, 0, "x"), (1, 1, "y")}
    with pytest.raises(InputError, match="every run that the factors allow"):
        ok.design({"a": [0, 1]}, after=half)


def test_a_mistyped_number_in_a_list_is_warned_of():
    with pytest.warns(DataWarning, match=r"'O\.3' is not a number"):
        ok.design(["a=0.1,0.2,O.3"], count=3)
