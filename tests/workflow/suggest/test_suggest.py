import copy
import datetime
from dataclasses import fields

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.spatial.distance import pdist

import occamkit as ok
from occamkit.errors import DataWarning, InputError
from occamkit.linear.columns._constraints import find_constraints

PARTS = ["a", "b", "c", "d"]


def fit(table, models="gp"):
    return ok.TableModel(models=models, effort="quick", n_jobs=1).fit(table, "y")


@pytest.fixture(scope="module")
def mixes():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(10, 30, (2, 40)).round(1)
    c = rng.uniform(5, 15, 40).round(1) * (rng.random(40) < 0.6)
    age = rng.choice([7, 28, 90], 40)
    y = 50 + np.log(age) - (a - 22) ** 2 / 20 + b / 5 - c / 10 + 0.1 * rng.normal(size=40)
    return pl.DataFrame(
        {"a": a, "b": b, "c": c, "d": (100 - a - b - c).round(1), "age": age, "y": y}
    )


@pytest.fixture(scope="module")
def model(mixes):
    return fit(mixes)


@pytest.fixture(scope="module")
def line(mixes):
    return fit(mixes, "linear")


def test_a_few_batches_find_a_minimum_accurately():
    def measured(table):
        bowl = (pl.col("u") - 0.31) ** 2 + 2 * (pl.col("v") - 0.62) ** 2
        return table.select("u", "v", y=-(-3 * bowl).exp())

    table = measured(pl.DataFrame(np.random.default_rng(0).random((12, 2)), schema=["u", "v"]))
    for _ in range(3):
        table = pl.concat([table, measured(fit(table).suggest(minimize=True, count=3))])
    assert_allclose(table.sort("y").row(0)[:2], (0.31, 0.62), atol=0.01)


@pytest.mark.parametrize("name", ["model", "line"])
@pytest.mark.parametrize("goal", [{"maximize": True}, {"below": 55, "fix": {"A": "12.5"}}])
def test_rows_keep_the_tables_habits(name, goal, mixes, request):
    batch = request.getfixturevalue(name).suggest(**goal)
    parts, seen = batch[PARTS].to_numpy(), mixes[PARTS].to_numpy()
    assert_allclose(parts.sum(axis=1), 100, rtol=1e-12)
    # A linear model knows only rounded ranges, as an exact end would be one row's value.
    margin = 1 if name == "line" else 0
    assert np.all((parts >= seen.min(axis=0) - margin) & (parts <= seen.max(axis=0) + margin))
    assert np.array_equal(parts, parts.round(1))
    assert all(c == 0 or c >= 5 for c in batch["c"])
    assert set(batch["age"]) <= {7, 28, 90}
    assert batch["warning"].count() == 0
    assert "fix" not in goal or set(batch["a"]) == {12.5}
    inputs = batch[[*PARTS, "age"]].to_numpy()
    assert pdist(inputs / np.ptp(mixes.drop("y").to_numpy(), axis=0), "chebyshev").min() >= 0.05


def test_rows_come_with_predicts_columns_and_meet_the_limit(model):
    batch = model.suggest(above=55, fix={"age": 28})
    assert_frame_equal(batch[:, 5:], model.predict_table(batch[:, :5], above=55))
    truth = 50 + np.log(28) - (batch["a"] - 22) ** 2 / 20 + batch["b"] / 5 - batch["c"] / 10
    assert batch["p_above"].min() > 0.9
    assert truth.min() > 55


def test_a_sure_model_fills_its_batch_with_good_rows():
    x = np.linspace(0, 1, 12) ** 1.1
    assert fit(pl.DataFrame({"x": x, "y": 3 * x + 1})).suggest(maximize=True)["x"].min() > 0.7


def test_a_saved_model_suggests_the_same(model, tmp_path):
    ok.save(model, tmp_path / "m.occam")
    batch = ok.load(tmp_path / "m.occam").suggest(minimize=True, count=2)
    assert_frame_equal(batch, model.suggest(minimize=True, count=2))


def test_a_linear_models_region_holds_no_row(line, mixes):
    held = [getattr(line.region_, field.name) for field in fields(line.region_)]
    numbers = np.concatenate([np.ravel(x) for x in held if isinstance(x, np.ndarray)])
    assert not np.isin(mixes["a"], numbers).any()
    assert mixes.filter(pl.col("c") > 0)["c"].min() not in numbers
    assert not len(line.region_.tested)


def test_every_kind_of_input_is_suggested_as_it_was_written():
    rng, first = np.random.default_rng(0), datetime.date(2024, 1, 1)
    metal, dose = rng.choice(["Zn", "Cu", "Fe"], 40), 10 ** rng.uniform(-6, -1, 40)
    table = {
        "metal": metal,
        "stirred": rng.choice(["TRUE", "FALSE"], 40),
        "day": [first + datetime.timedelta(int(days)) for days in rng.integers(300, size=40)],
        "time": [f"{h}:{m:02}" for h, m in rng.integers(1, 20, (40, 2))],
        "dose": dose,
        "turns": np.where(rng.random(40) < 0.1, np.nan, 5 * rng.integers(1, 60, 40)),
        "y": 2 * (metal == "Cu") - (np.log10(dose) + 3) ** 2 + 0.1 * rng.normal(size=40),
    }
    model = fit(table)
    batch = model.suggest(maximize=True, count=3)
    assert batch["metal"][0] == "Cu"
    assert 3e-4 < batch["dose"][0] < 3e-3
    assert all(float(f"{dose:.3g}") == dose for dose in batch["dose"])
    assert set(batch["stirred"]) <= {"TRUE", "FALSE"}
    assert batch["day"].is_between(first, datetime.date(2024, 11, 1)).all()
    assert batch["time"].str.contains(r"^\d?\d:\d\d$").all()
    assert set(batch["turns"] % 5) == {0}

    fix = {"metal": "zn", "stirred": True, "day": "2025-03-01", "time": "2:30"}
    row = model.suggest(maximize=True, count=1, fix=fix).row(0)
    assert row[:4] == ("Zn", "TRUE", datetime.date(2025, 3, 1), "2:30")
    assert "day is outside" in row[-1]
    with pytest.raises(InputError, match="knows only 'Cu', 'Fe', 'Zn'"):
        model.suggest(maximize=True, fix={"metal": "Au"})


def test_candidates_keep_their_cells_and_none_is_tested_or_repeated(model, mixes):
    new = mixes.head(3).with_columns(age=pl.lit(56, pl.Int64))
    table = pl.concat([mixes, new, new]).with_row_index("id").rename({"y": "predicted"})
    with pytest.warns(DataWarning, match="Only 3 rows could be suggested, not 5"):
        batch = model.suggest(maximize=True, candidates=table)
    assert_frame_equal(batch[:, :7].sort("id"), table[40:43])
    assert batch.columns[7] == "occam_predicted"

    with pytest.raises(InputError, match="fitted on every candidate"):
        model.suggest(maximize=True, candidates=mixes)
    assert model.suggest(maximize=True, candidates=mixes, repeats=True)["y"][0] > 58


def test_fix_selects_candidates_or_supplies_their_column(model, mixes):
    options = {"minimize": True, "count": 2, "repeats": True}
    assert set(model.suggest(candidates=mixes, fix={"age": 90}, **options)["age"]) == {90}
    assert set(model.suggest(candidates=mixes.drop("age"), fix={"age": 3}, **options)["age"]) == {3}
    with pytest.raises(InputError, match="No row of the table has the fixed age"):
        model.suggest(candidates=mixes, fix={"age": 3}, **options)


def test_an_older_model_needs_candidates(model, mixes):
    older = copy.copy(model)
    older.region_ = older.runs_ = None
    assert older.suggest(maximize=True, candidates=mixes)["y"][0] > 58
    with pytest.raises(InputError, match="--candidates, or fit it again"):
        older.suggest(maximize=True)


def test_a_small_grid_runs_out():
    table = {"a": list("xxy") * 4, "b": [10, 20, 10] * 4, "y": np.random.default_rng(0).random(12)}
    model = fit(table)
    with pytest.warns(DataWarning, match="Only 1 row"):
        assert model.suggest(maximize=True)["a", "b"].rows() == [("y", 20)]
    with pytest.raises(InputError, match="No untested row"):
        model.suggest(maximize=True, fix={"a": "x"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one goal"),
        ({"maximize": True, "above": 0}, "exactly one goal"),
        ({"above": float("nan")}, "finite number"),
        ({"above": 1, "count": 0}, "count"),
        ({"above": 1, "count": 501}, "at most 500"),
        ({"above": 1, "fix": {"agee": 7}}, "Did you mean 'age'"),
        ({"above": 1, "fix": {"age": "old"}}, r"Cannot fix age at 'old'.*not a number\.$"),
        ({"above": 1, "fix": {"age": 7, "Age": 8}}, "fixed twice"),
        ({"above": 1, "fix": "age=7"}, "must map columns"),
        ({"above": 1, "fix": {"a": 30, "b": 30, "d": 60}}, r"a \+ b \+ c \+ d is 100"),
        ({"above": 1, "candidates": {"a": [1]}}, "no column 'b'"),
    ],
)
def test_bad_requests_are_explained(model, options, message):
    with pytest.raises(InputError, match=message):
        model.suggest(**options)


def test_a_classifier_is_refused(mixes):
    classifier = fit(mixes.with_columns(y=pl.col("y") > 55), "logistic")
    with pytest.raises(InputError, match="y is a class"):
        classifier.suggest(maximize=True)


@pytest.mark.parametrize("n", [6, 60])
def test_totals_are_found_and_none_is_made_up(n):
    rng = np.random.default_rng(0)
    mixtures = [100 * rng.dirichlet(np.ones(3), n), rng.dirichlet(np.ones(2), n)]
    weights, exact = find_constraints(np.hstack([rng.random((n, 1)), *mixtures]).round(3))
    assert exact.all()
    assert sorted(weights.tolist()) == [[0, 0, 0, 0, 1, 1], [0, 1, 1, 1, 0, 0]]
    assert not len(find_constraints(rng.random((n, 6)))[0])


def test_a_weighted_total_that_holds_roughly_is_kept():
    rng, densities = np.random.default_rng(0), np.array([3.1, 1.0, 2.6])
    masses = densities * rng.dirichlet([6, 6, 6], 50) * rng.normal(1000, 8, (50, 1))
    table = pl.DataFrame(masses, schema=["a", "b", "c"]).with_columns(y=masses.sum(axis=1))
    batch = fit(table, "linear").suggest(maximize=True)
    assert_allclose(batch["a", "b", "c"].to_numpy() @ (1 / densities), 1000, atol=25)
