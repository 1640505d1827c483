from dataclasses import replace
from datetime import date, timedelta
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import occamkit as ok
from occamkit import errors, metrics, mlp
from occamkit.workflow.candidates._candidate import EFFORTS


def curve(n, seed=0):
    rng = np.random.default_rng(seed)
    x, site = rng.uniform(-3, 3, n), rng.choice(["north", "south", "east"], n)
    truth = np.sin(2 * x) + (site == "south")
    return pl.DataFrame({"x": x, "site": site, "y": truth + 0.2 * rng.normal(size=n)})


def linear_model(table, target="y", **options):
    return ok.TableModel(models="linear").fit(table, target, **options)


@pytest.fixture(scope="module")
def model():
    return ok.TableModel().fit(curve(200), target="y")


def test_regression_nears_the_truth_and_its_check_foretells_new_data(model):
    fresh = model.evaluate(curve(3000, seed=1))
    assert fresh.keys() == model.evaluation_.keys()
    assert fresh["log_score"] > stats.norm(0, 0.2).logpdf(0) - 0.5 - 0.15
    assert 0.92 < fresh["coverage"] < 0.98
    assert_allclose(model.evaluation_["rmse"], fresh["rmse"], rtol=0.15)
    assert_allclose(fresh["baseline_rmse"], curve(3000, seed=1)["y"].std(), rtol=0.02)
    assert model.evaluation_["rows"] == 200


def test_every_way_to_predict_agrees(model):
    new = curve(20, seed=2)
    dist, columns = model.predict_dist(new), model.predict_table(new, level=0.8)
    assert_array_equal(model.predict(new), columns["predicted"])
    assert_allclose([dist.cdf(columns["lower"]) + 0.8, dist.cdf(columns["upper"])], 0.9)
    assert_allclose(model.evaluate(new)["log_score"], dist.logpdf(new["y"]).mean())


def test_columns_are_found_by_name_in_any_dataframe(model):
    new = curve(5, seed=2)
    shuffled = pd.DataFrame({"extra": 1, "site": list(new["site"]), " X ": list(new["x"])})
    assert_array_equal(model.predict(shuffled), model.predict(new))


def test_doubtful_rows_carry_a_warning(model):
    new = {"x": [0.0, 9.0, None, 0.0], "site": ["east", "east", None, "west"]}
    fine, far, missing, unseen = model.predict_table(new)["warning"]
    assert fine is None
    assert far.startswith("x is outside the training range")
    assert missing == "x is missing; site is missing"
    assert unseen == "site has a category that was unseen or rare in training"


def test_the_check_is_not_fooled_by_wide_noise():
    rng = np.random.default_rng(0)
    table = {f"x{j}": rng.normal(size=40) for j in range(30)} | {"y": rng.normal(size=40)}
    fitted = ok.TableModel().fit(table, "y")
    assert fitted.evaluation_["rmse"] > 0.9 * fitted.evaluation_["baseline_rmse"]
    assert "no better than guessing" in fitted.summary()


@pytest.mark.parametrize("scatter", [0, 0.05])
def test_replicates_cannot_be_looked_up(scatter):
    rng = np.random.default_rng(0)
    a, b, y = np.tile(rng.normal(size=(3, 50)), 2)
    table = {"Sample ID": np.arange(100), "a": a, "b": b, "y": y + scatter * rng.normal(size=100)}
    fitted = ok.TableModel().fit(table, "y")
    assert fitted.evaluation_["log_score"] < stats.norm(0, y.std()).logpdf(y).mean() + 0.1
    assert fitted.notes_[0] == (
        "Sample ID was left out: it only numbers the rows. "
        'If it is an input after all, use keep="Sample ID".'
    )
    assert any("exact copies" in note for note in fitted.notes_) == (scatter == 0)


def test_unknown_cells_widen_the_interval_by_what_they_could_have_been():
    rng = np.random.default_rng(0)
    # Each x occurs with both labels, so that neither says anything of the other.
    x, c = np.repeat(rng.normal(size=100), 2), np.arange(200) % 2 == 0
    y = 10 * x + 8 * c + 0.1 * rng.normal(size=200)
    fitted = linear_model({"x": x, "c": np.where(c, "a", "b"), "y": y})
    dist = fitted.predict_dist({"x": [0.0, None, 0.0], "c": ["a", "a", "new"]})
    assert_allclose(dist.std(), [0.1, 10 * x.std(), 4], rtol=0.15)
    assert_allclose(dist.mean(), [8, 8 + 10 * x.mean(), 4], atol=0.2)


def test_repeated_zeros_do_not_ruin_the_mean():
    rng = np.random.default_rng(0)
    x = rng.normal(size=80)
    y = 10 * np.maximum(0, x + 0.3 * rng.normal(size=80))
    assert_allclose(ok.TableModel().fit({"x": x, "y": y}, "y").predict({"x": [1.5]}), 15, atol=2.5)


def test_growth_is_followed_far_beyond_the_largest_target():
    x = np.linspace(0, 4, 40)
    y = np.exp(x + 0.05 * np.random.default_rng(0).normal(size=40))
    fitted = ok.TableModel(models="linear-log").fit({"x": x, "y": y}, "y")
    assert_allclose(fitted.predict({"x": [2, 6, 8, 12]}), np.exp([2, 6, 8, 12]), rtol=0.15)


def test_an_absurd_input_is_warned_of_and_spoils_no_other_row(model):
    columns = model.predict_table({"x": [1e200, 0.5], "site": ["east", "east"]})
    assert "outside the training range" in columns["warning"][0]
    assert_allclose(columns["predicted"][1], np.sin(1), atol=0.15)


@pytest.mark.parametrize("name", ["x", "y"])
def test_a_slip_is_pointed_at(name):
    table = curve(40)
    table[6, name] = -9999
    assert linear_model(table).notes_[0].startswith(f"{name} is -9999 at row 7")


def test_a_misspelt_label_is_pointed_at():
    table = curve(40)
    table[3, "site"] = "north."
    (note,) = linear_model(table).notes_
    assert note.endswith("occur once: 'north.' (a misspelling of 'north'?).")


def test_the_order_of_the_columns_changes_nothing():
    table = pl.concat([curve(40), curve(40)[:5]])
    forward, backward = (
        linear_model(t).evaluation_ for t in (table, table.select("y", "site", "x"))
    )
    assert forward == pytest.approx(backward, rel=1e-4)


def test_five_noisy_rows_do_not_give_false_confidence():
    coverages = []
    for seed in range(12):
        a, b, c, noise = np.random.default_rng(seed).normal(size=(4, 305))
        table = pl.DataFrame({"a": a, "b": b, "c": c, "y": a + noise})
        dist = ok.TableModel().fit(table[:5], "y").predict_dist(table[5:])
        coverages.append(metrics.coverage(dist, table["y"][5:]))
    assert np.mean(coverages) > 0.85


def test_groups_are_held_out_whole_and_are_no_input():
    rng = np.random.default_rng(0)
    specimen = np.repeat(np.arange(30), 4)
    table = {
        "specimen": specimen,
        "x": rng.uniform(size=30)[specimen],
        "z": rng.uniform(size=30)[specimen],
        "y": rng.normal(size=30)[specimen] + 0.01 * rng.normal(size=120),
    }
    by_name = ok.TableModel(models="gp").fit(table, "y", groups="specimen")
    by_inputs = ok.TableModel(models="gp").fit(table, "y", ["x", "z"], ignore="specimen")
    for fitted in (by_name, by_inputs):
        assert fitted.evaluation_["rmse"] > 0.6
        assert [column["name"] for column in fitted.describe()["inputs"]] == ["x", "z"]


def test_time_checks_the_future_from_the_past():
    order = np.random.default_rng(0).permutation(100)
    table = {
        "day": [date(2020, 1, 1) + timedelta(days=int(i)) for i in order],
        "y": np.maximum(order - 89.5, 0),
    }
    fitted = linear_model(table, time="day")
    assert fitted.evaluation_["rows"] == 50
    # Nothing before the last block hints at its rise.
    assert_allclose(fitted.evaluation_["rmse"], np.sqrt(np.sum(table["y"] ** 2) / 50), rtol=1e-6)


def test_dates_carry_trend_and_season():
    days = np.arange(0, 1500, 10)
    y = 0.01 * days + np.sin(2 * np.pi * days / 365.25)
    table = pl.DataFrame({"day": [date(2020, 1, 1) + timedelta(int(d)) for d in days], "y": y})
    assert_allclose(linear_model(table[:120]).predict(table[120:]), y[120:], atol=0.01)


def test_a_power_law_is_found_on_the_log_scale():
    rng = np.random.default_rng(0)
    x = np.exp(rng.uniform(0, 6, 1120))
    table = pl.DataFrame({"x": x, "y": x**1.5 * np.exp(0.1 * rng.normal(size=1120))})
    fitted = ok.TableModel().fit(table[:120], "y")
    best = stats.lognorm(0.1, scale=x[120:] ** 1.5).logpdf(table["y"][120:]).mean()
    assert fitted.evaluate(table[120:])["log_score"] > best - 0.1
    assert fitted.predict_table(table[120:])["lower"].min() > 0
    assert max(fitted.candidates_, key=lambda c: c.log_evidence or -np.inf).name.endswith("-log")
    assert np.isfinite(fitted.evaluate({"x": [0.0, 5.0], "y": [-1.0, 0.0]})["log_score"])


def test_units_change_nothing_but_the_units():
    table = curve(80)
    moved = table.with_columns(pl.col("x") * 1e-9, pl.col("y") * 1e9)
    plain, scaled = (ok.TableModel().fit(t, "y").predict_dist(t) for t in (table, moved))
    assert_allclose(
        [scaled.mean() / 1e9, scaled.std() / 1e9], [plain.mean(), plain.std()], atol=1e-3
    )


def test_missing_and_useless_columns_are_handled_and_reported():
    rng = np.random.default_rng(0)
    x, lost = rng.normal(size=60), np.arange(60) % 4 == 0
    y = np.where(lost, 5, 2 * x) + 0.01 * rng.normal(size=60)
    y[1] = np.nan
    table = {
        "x": np.where(lost, np.nan, x),
        "id": [f"s{i}" for i in range(60)],
        "same": [3.0] * 60,
        "blank": [None] * 60,
        "y": y,
    }
    fitted = linear_model(table)
    assert_allclose(fitted.predict({"x": [1.0, None]}), [2, 5], atol=0.02)
    assert fitted.notes_[:4] == (
        "1 row has no y, and was left out.",
        "id was left out: nearly every row has its own value, as identifiers do.",
        "same was left out: it is the same in every row.",
        "blank was left out: it is empty.",
    )
    assert not fitted.describe()["contains_training_rows"]


def test_a_curved_boundary_gets_calibrated_probabilities():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 2400))
    chance = special.expit(3 * (a**2 + b**2 - 1.4))
    table = pl.DataFrame({"a": a, "b": b, "y": np.where(rng.random(2400) < chance, "yes", "no")})
    fitted = ok.TableModel().fit(table[:400], "y")
    assert list(fitted.classes_) == ["no", "yes"]
    assert np.abs(fitted.predict_proba(table[400:])[:, 1] - chance[400:]).mean() < 0.07
    assert fitted.predict_table(table[:2]).columns == ["predicted", "p_no", "p_yes", "warning"]


@pytest.mark.parametrize("labels", [[False, True], [0, 1], [-1.5, 2.0], ["0", "1"], [1, 2, 3]])
def test_labels_keep_their_type(labels):
    codes = np.arange(60) % len(labels)
    y = [labels[code] for code in codes]
    table = {"x": codes + np.linspace(0, 0.1, 60), "y": y}
    fitted = ok.TableModel(models="logistic").fit(table, "y")
    predicted = fitted.predict(table).tolist()
    assert (predicted, type(predicted[0])) == (y, type(y[0]))
    assert metrics.accuracy(fitted.predict_dist(table), y) == 1


@pytest.mark.parametrize("others", ["a", "ab"])
def test_a_class_with_one_row_is_survived(others):
    y = [others[i % len(others)] for i in range(19)] + ["rare"]
    fitted = ok.TableModel().fit({"x": np.arange(20.0), "y": y}, "y")
    assert -3 < fitted.evaluation_["log_score"] < 0
    assert any(note.endswith("classes well: rare.") for note in fitted.notes_)


def test_five_rows_on_a_line_are_enough():
    fitted = ok.TableModel().fit({"x": [1, 2, 3, 4, 5], "y": [2.5, 4.5, 6.5, 8.5, 10.5]}, "y")
    assert_allclose(fitted.predict({"x": [3.5]}), 7.5, atol=0.01)


def limit_the_gp_to_100_rows(monkeypatch):
    monkeypatch.setitem(EFFORTS, "quick", replace(EFFORTS["quick"], gp_rows=100))


def test_other_models_take_the_rows_that_the_gp_cannot(monkeypatch):
    limit_the_gp_to_100_rows(monkeypatch)
    # Two inputs need no network of the default size.
    monkeypatch.setattr(mlp, "MLPRegressor", partial(mlp.MLPRegressor, (32, 32), max_steps=1000))
    fitted = ok.TableModel(effort="quick", n_jobs=1).fit(curve(3000), "y")
    rows = {c.name: c.rows for c in fitted.candidates_}
    assert rows == {name: 100 if name.startswith("gp") else 3000 for name in rows}
    assert {"linear", "boosting", "mlp"} <= set(rows)
    assert 100 in rows.values()
    assert fitted.evaluation_["rmse"] < 0.215


def test_the_gp_never_gets_more_rows_than_the_effort_allows(monkeypatch):
    limit_the_gp_to_100_rows(monkeypatch)
    alone = ok.TableModel(effort="quick", models="gp").fit(curve(3000), "y")
    assert "gp was fitted to 100 rows" in alone.notes_[0]


def test_a_few_inputs_are_found_among_more_than_there_are_rows():
    rng = np.random.default_rng(0)
    table = {f"x{j}": rng.normal(size=50) for j in range(100)}
    table["y"] = 3 * table["x7"] - 2 * table["x99"] + 0.3 * rng.normal(size=50)
    assert ok.TableModel().fit(table, "y").evaluation_["rmse"] < 0.6


@pytest.mark.parametrize(
    ("target", "name"),
    [("y", name) for name in ("gp-shared", "gp-steps", "gp-pairs", "gp-sparse", "boosting", "rvm")]
    + [
        ("side", name)
        for name in ("gp", "gp-steps", "gp-tree", "forest", "quadratic", "svm", "rvm")
    ],
)
def test_each_candidate_learns_a_curve_and_survives_saving(target, name, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 90)
    table = {"x": x, target: x**2 > 1 if target == "side" else x**2 + 0.1 * rng.normal(size=90)}
    fitted = ok.TableModel(models=name).fit(table, target)
    scores = fitted.evaluation_
    assert scores["log_score"] > scores["baseline_log_score"] + 0.3
    ok.save(fitted, tmp_path / "model.occam")
    assert (
        ok.load(tmp_path / "model.occam").predict_table(table).equals(fitted.predict_table(table))
    )


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        ({}, {"target": "sitee"}, "Did you mean 'site'"),
        ({"y": [0.1] * 30}, {}, "is constant"),
        ({"y": [0.3, 0.1 + 0.2] * 15}, {}, "is constant"),
        ({"y": [1.0, 2.0] + [None] * 28}, {}, "has a value in 2 rows"),
        ({"y": [f"s{i}" for i in range(30)]}, {}, "too many for classes"),
        ({"y": [date(2020, 1, 1 + i) for i in range(30)]}, {}, "holds dates"),
        ({}, {"ignore": ["x", "site"]}, "No column is left"),
        ({}, {"groups": "y"}, "is the target"),
        ({}, {"time": "site"}, "must hold dates or numbers"),
        ({"site": ["a", "b"] * 15}, {"groups": "site"}, "only 2 groups"),
        ({}, {"target": np.zeros(30)}, "name of a column"),
    ],
)
def test_bad_tables_are_named(change, arguments, message):
    with pytest.raises(errors.InputError, match=message):
        ok.TableModel().fit(curve(30).to_dict() | change, **{"target": "y", **arguments})


def test_an_unknown_model_lists_the_known():
    with pytest.raises(errors.InputError, match=r"Choose from linear, .*gp, "):
        ok.TableModel(models="jungle").fit(curve(30), "y")


def test_an_unfitted_model_says_so():
    with pytest.raises(errors.NotFittedError):
        ok.TableModel().predict(curve(3))
