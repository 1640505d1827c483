from itertools import product

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

import occamkit as ok
from occamkit.errors import InputError


def fit(table, target="y", models="gp", **options):
    return ok.TableModel(models=models, effort="quick", n_jobs=1).fit(table, target, **options)


def outcomes(table):
    """The front of gain and cost is v = 0.5, along which u trades one for the other."""
    u, off = pl.col("u"), (pl.col("v") - 0.5) ** 2
    return table.select("u", "v", gain=10 * u - 20 * off, cost=5 * u**2 + 10 * off, ph=4 + 6 * u)


@pytest.fixture(scope="module")
def several():
    rng = np.random.default_rng(0)
    table = outcomes(pl.DataFrame(rng.random((24, 2)), schema=["u", "v"]))
    table = table.with_columns(sets=pl.col("u") + 0.05 * rng.normal(size=24) < 0.5)
    return fit(table, ["gain", "cost", "ph", "sets"])


def test_two_aims_spread_a_batch_along_the_front(several):
    batch = several.suggest(goals={"gain": "max", "cost": "min"}, count=6)
    assert_allclose(batch["v"], 0.5, atol=0.06)
    assert np.ptp(batch["u"].to_numpy()) > 0.5
    assert {"gain_predicted", "cost_predicted", "ph_predicted"} < set(batch.columns)
    assert "p_limits" not in batch.columns


@pytest.mark.parametrize(
    ("limit", "u"), [({"cost": "<1.8"}, 0.6), ({"ph": 7}, 0.5), ({"ph": (5, 6.4)}, 0.4)]
)
def test_an_aim_goes_as_far_as_another_targets_goal_allows(several, limit, u):
    first = several.suggest(goals={"gain": "max"} | limit, count=1).row(0)
    assert_allclose(first[:2], (u, 0.5), atol=0.05)


def test_a_class_may_be_a_limit(several):
    batch = several.suggest(goals=["gain=max", "sets=true"], count=2)
    assert 0.25 < batch["u"][0] < 0.6
    assert_allclose(batch["p_limits"], batch["sets_p_true"])


def test_the_joint_chance_is_that_of_the_columns(several):
    batch = several.suggest(goals={"gain": ">4", "cost": "<1.5", "ph": [">=6", "<8"]})
    within = batch["ph_p_above"] + batch["ph_p_below"] - 1
    assert_allclose(batch["p_limits"], batch["gain_p_above"] * batch["cost_p_below"] * within)
    truth = outcomes(batch)
    assert truth["gain"].min() > 4
    assert truth["cost"].max() < 1.5


def test_a_value_is_hit_in_several_ways(several):
    batch = several.suggest(goals={"gain": 3}, count=4)
    assert_allclose(outcomes(batch)["gain"], 3, atol=0.25)
    assert pdist(batch["u", "v"].to_numpy()).min() > 0.05


@pytest.mark.parametrize(
    ("goals", "message"),
    [
        ({"gain": "most"}, "plain number"),
        ({"gain": "<nan"}, "plain number"),
        ({"gain": ["max", "min"]}, "only one aim"),
        ({"gain": (5, 2)}, "No value meets it"),
        ({"sets": "max"}, "name one of 'false', 'true'"),
        ({"sets": ">false"}, "no order"),
        ({"heat": "max"}, "no target 'heat'"),
        (7, "must map targets"),
    ],
)
def test_bad_goals_are_explained(several, goals, message):
    with pytest.raises(InputError, match=message):
        several.suggest(goals=goals)


def test_exploring_fills_the_gaps():
    x = np.r_[np.linspace(0, 0.25, 8), np.linspace(0.48, 0.55, 4), np.linspace(0.9, 1, 4)]
    batch = fit({"x": x, "y": np.sin(12 * x)}).suggest(explore=True, count=2)
    assert_allclose(batch["x"], [0.72, 0.365], atol=0.07)


def test_noise_does_not_make_a_well_known_row_attractive():
    x, rng = np.repeat([0.0, 0.1], 20), np.random.default_rng(0)
    model = fit({"x": x, "y": rng.normal(size=40)})
    batch = model.suggest(maximize=True, candidates={"x": [0, 0.1, 1]}, repeats=True, count=1)
    assert batch["x"][0] == 1


def screen():
    rows = product([f"L{i}" for i in range(10)], ["a", "b", "c"], [20, 40, 60])
    table = pl.DataFrame(list(rows), schema=["ligand", "base", "heat"], orient="row")
    return table.with_columns(size=pl.col("ligand").str.slice(1).cast(float) * 7 % 10)


def measured(table, effects):
    own = effects[table["size"].cast(int).to_numpy()]
    return table.with_columns(y=own + 0.02 * table["heat"] + 0.1 * (table["base"] == "a"))


def test_levels_seen_once_teach_although_the_fit_leaves_them_out():
    candidates = screen().filter(pl.col("size") < 6)
    # Three others had the base and the heat of the one good run.
    runs = measured(candidates[[0, 9, 18, 31, 44, 45]], np.array([0, 0, 0, 9, 0, 0]))
    model = fit(runs.drop("size"))
    assert "ligand" not in model.encoder_.spans()
    batch = model.suggest(maximize=True, candidates=candidates.drop("size"), count=4)
    assert batch["ligand"][0] == "L9"
    assert batch.join(runs, on=["ligand", "base", "heat"]).is_empty()


def test_untried_levels_are_tried_if_levels_matter():
    runs = measured(screen().filter(pl.col("size") < 4), np.array([0, 5, 1, 4]))[::2]
    batch = fit(runs.drop("size")).suggest(maximize=True, candidates=screen().drop("size"))
    assert len(set(batch["ligand"]) - set(runs["ligand"])) >= 3


@pytest.mark.parametrize("fitted_with_it", [True, False])
def test_a_descriptor_tells_which_untried_level_is_promising(fitted_with_it):
    runs = measured(screen().filter(pl.col("size").is_between(2, 7)), np.arange(10.0))[::4]
    model = fit(runs if fitted_with_it else runs.drop("size"))
    for goal, best in (("max", 9), ("min", 0)):
        assert model.suggest(goals={"y": goal}, candidates=screen(), count=1)["size"][0] == best


def test_a_batch_of_candidates_shares_an_input_and_keeps_a_constraint():
    model = fit(measured(screen(), np.arange(10.0))[::4])
    stated = {"same": "base", "constraints": "heat + 10 * size <= 120"}
    batch = model.suggest(maximize=True, candidates=screen(), **stated)
    assert (batch.height, batch["base"].n_unique()) == (5, 1)
    assert (batch["heat"] + 10 * batch["size"]).max() <= 120


@pytest.mark.parametrize("n", [40, 220])
@pytest.mark.parametrize("kind", ["number", "count", "proportion", "censored"])
def test_every_kind_of_target_is_raised_and_hit(kind, n):
    rng = np.random.default_rng(0)
    x = rng.random(n).round(3)
    rate = 40 * np.exp(-12 * (x - 0.7) ** 2)
    noisy = rate * np.exp(0.05 * rng.normal(size=n))
    columns, options = {
        "number": ({"y": noisy}, {}),
        "count": ({"y": rng.poisson(rate * 9), "days": [9] * n}, {"exposure": "days"}),
        "proportion": ({"y": rng.binomial(400, rate / 50), "of": [400] * n}, {"trials": "of"}),
        "censored": ({"y": [f"{y:.2f}" if y > 3 else "<3" for y in noisy]}, {}),
    }[kind]
    model = fit({"x": x} | columns, **options)
    assert (model.runs_ is None) == (n > 200)
    assert_allclose(model.suggest(maximize=True, count=1)["x"], 0.7, atol=0.07)
    half = model.suggest(goals={"y": 0.4 if kind == "proportion" else 20}, count=1)["x"][0]
    assert_allclose(abs(half - 0.7), 0.24, atol=0.03)


def hill():
    x = np.r_[np.linspace(0, 0.3, 6), np.linspace(0.9, 1, 3)].round(3)
    return pl.DataFrame({"x": x, "y": np.exp(-8 * (x - 0.6) ** 2) + 0.1 * np.sin(40 * x)})


@pytest.mark.parametrize("result", [None, "failed"])
def test_a_run_without_a_result_keeps_others_from_its_surroundings(result):
    first = fit(hill()).suggest(maximize=True, count=1)["x"][0]
    again = pl.DataFrame({"x": [first], "y": pl.Series([result], dtype=pl.String)})
    model = fit(pl.concat([hill().cast({"y": pl.String}), again]))
    # Candidates, since within a region any two runs are kept apart anyway.
    others = {"x": (first + np.array([-0.15, -0.01, 0, 0.01, 0.15])).round(3)}
    assert abs(model.suggest(maximize=True, count=1, candidates=others)["x"][0] - first) > 0.1


def test_blank_rows_that_are_all_the_candidates_are_not_in_progress():
    table = pl.concat([hill(), pl.DataFrame({"x": [0.15, 0.6, 0.97]})], how="diagonal")
    assert fit(table).suggest(maximize=True, count=1, candidates=table)["x"][0] == 0.6


def test_a_new_level_of_an_input_that_never_varied_makes_old_settings_new():
    runs = measured(screen().filter(ligand="L1", heat=20), np.ones(10))
    runs = pl.concat([runs, runs]).select("ligand", "base", y=pl.col("y") + np.arange(6) / 100)
    batch = fit(runs).suggest(maximize=True, factors={"ligand": ["L1", "L2"]}, count=3)
    assert sorted(batch["ligand", "base"].rows()) == [("L2", "a"), ("L2", "b"), ("L2", "c")]


def test_one_result_among_zeros_is_an_amount_and_the_search_starts_from_it():
    model = fit({"x": [0, 0.2, 0.5, 0.8, 1], "y": [0, 0, 0, 75.4, 0]}, models=None)
    assert 0.6 < model.suggest(maximize=True, count=1)["x"][0] < 0.95


@pytest.mark.parametrize(
    ("best", "task"), [(12.5, "regression"), ("40%", "regression"), (40, None)]
)
def test_results_with_only_two_values_take_a_numeric_goal(best, task):
    x = np.linspace(0, 1, 10)
    y = [best if 0.6 < one < 0.95 else type(best)(0) for one in x]
    model = fit({"x": x, "y": y})
    assert model.task_ == (task or "classification")
    offered = {"candidates": {"x": [0.15, 0.8]}, "count": 1}
    for goal in ({"maximize": True}, {"above": 10}, {"goals": "y=max"}, {"goals": "y=5:50"}):
        assert model.suggest(**goal, **offered)["x"][0] == 0.8
    if not task:
        assert model.suggest(goals="y=min", **offered)["x"][0] == 0.15
        assert any('task="regression"' in note for note in model.notes_)
        with pytest.raises(InputError, match="neither meets the goal"):
            model.suggest(above=50)
