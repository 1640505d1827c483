"""Rows that are not independent: both checks, and the interval that each new row gets."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import occamkit as ok
from occamkit._numerals import amount
from occamkit.errors import DataWarning
from occamkit.report import render_report
from occamkit.workflow.encoding._cycles import find_cycles

pytestmark = pytest.mark.filterwarnings("ignore::occamkit.errors.DataWarning")
SPREAD, NOISE = 2.0, 0.5


def checks(model):
    return {one["kind"]: one["evaluation"] for one in model.describe()["checks"]}


def widths(model, table):
    lower, upper = model.predict_dist(table).interval(0.95)
    return upper - lower


def subjects(who, seed, name="subject"):
    rng, effects = np.random.default_rng(seed), np.random.default_rng(9).normal(size=2000)
    x = rng.uniform(-2, 2, len(who))
    y = x + SPREAD * effects[who] + NOISE * rng.normal(size=len(who))
    return pd.DataFrame({name: [f"S{i}" for i in who], "x": x, "y": y})


SEEN = np.repeat(np.arange(40), np.tile([1, 2, 4, 9], 10))
TRAIN, KNOWN, NEW = subjects(SEEN, 0), subjects(np.tile(SEEN, 3), 1), subjects(np.r_[40:600], 2)


@pytest.fixture(scope="module", params=[None, "subject"])
def grouped(request):
    return ok.TableModel().fit(TRAIN, "y", groups=request.param)


def test_both_errors_are_stated_and_hold_on_fresh_rows(grouped):
    # A subject's own mean is uncertain too, and it has four rows on average.
    known = NOISE * np.sqrt(1 + 1 / 4)
    for kind, fresh, least in (("seen", KNOWN, known), ("new-group", NEW, np.hypot(SPREAD, NOISE))):
        scores = grouped.evaluate(fresh)
        assert scores["rmse"] < 1.25 * least
        assert_allclose(checks(grouped)[kind]["rmse"], scores["rmse"], rtol=0.35)
        assert scores["coverage"] > 0.9
        assert np.median(widths(grouped, fresh)) < 1.6 * 3.92 * least
    page = render_report(grouped)
    for one in checks(grouped).values():
        assert amount(one["rmse"]) in page
    assert grouped.summary().count("typical error") == 2


def test_the_named_check_is_the_evaluation():
    for groups, kind in ((None, "seen"), ("subject", "new-group")):
        model = ok.TableModel(models="gp").fit(TRAIN, "y", groups=groups)
        assert model.evaluation_ == checks(model)[kind]


def test_a_subjects_effect_is_shrunk_as_in_a_mixed_model():
    from statsmodels.formula.api import mixedlm

    table = TRAIN.assign(y=TRAIN["y"] + 2 * np.random.default_rng(3).normal(size=len(TRAIN)))
    fit = mixedlm("y ~ x", table, groups="subject").fit()
    theirs = np.array([own.iloc[0] for own in fit.random_effects.values()])
    new = pd.DataFrame({"subject": list(fit.random_effects), "x": 0.0})
    model = ok.TableModel().fit(table, "y", groups="subject")
    ours = model.predict(new) - model.predict(new[["x"]])
    assert_allclose(np.polyfit(theirs, ours, 1)[0], 1, atol=0.15)
    assert np.corrcoef(theirs, ours)[0, 1] > 0.98


def test_a_subject_seen_once_is_less_sure_than_one_seen_often(grouped):
    once, often, new = widths(grouped, {"subject": ["S0", "S3", "S99"], "x": [0.0] * 3})
    assert often < once < new / 2


def test_a_table_without_the_column_is_of_new_subjects(grouped):
    without = grouped.predict_table(NEW.drop(columns="subject")[:20])
    assert_allclose(without["upper"], grouped.predict_table(NEW[:20])["upper"])
    assert not without["warning"].str.contains("subject").any()


def test_a_row_is_predicted_alike_in_any_company(grouped, tmp_path):
    ok.save(grouped, tmp_path / "m.occam")
    mixed = pd.concat([KNOWN[:7], NEW[:5]]).sample(frac=1, random_state=0)
    mixed.iloc[[2, 3, 4], 1] = np.nan
    together = ok.load(tmp_path / "m.occam").predict_table(mixed)
    for name in ("predicted", "lower"):
        alone = [grouped.predict_table(mixed[i : i + 1])[name][0] for i in range(len(mixed))]
        assert_allclose(together[name], alone, rtol=1e-6)
    parts = grouped.evaluate(mixed)["checks"]
    assert {one["kind"]: one["evaluation"]["rows"] for one in parts} == {"seen": 7, "new-group": 5}


def test_more_groups_than_a_category_has_levels():
    who = np.repeat(np.arange(260), 2)
    model = ok.TableModel(models="gp").fit(subjects(who, 0), "y")
    assert model.evaluate(subjects(np.arange(260), 1))["rmse"] < 1.4 * NOISE


def test_rows_without_a_label_are_no_group_together():
    table = subjects(SEEN, 0)
    table.loc[SEEN < 8, ["subject", "y"]] = None, 6.0
    model = ok.TableModel(models="gp").fit(table, "y", groups="subject")
    blank, new = model.predict({"subject": [None, "S99"], "x": [0.0, 0.0]})
    assert blank == new < 3


def test_classes_of_a_new_subject_are_not_as_sure():
    train, known, new = (t.assign(y=t["y"] > 0) for t in (TRAIN, KNOWN, NEW))
    model = ok.TableModel().fit(train, "y")
    assert model.evaluate(known)["accuracy"] > 0.85
    probs = model.predict_proba(pd.concat([new, known]))[: len(new)]
    assert_allclose(probs.max(axis=1).mean(), model.evaluate(new)["accuracy"], atol=0.08)


@pytest.mark.parametrize(("name", "levels"), [("treatment", 6), ("batch", 3)])
def test_a_few_levels_are_an_ordinary_input(name, levels):
    table = subjects(np.arange(90) % levels, 0, name)
    assert not checks(ok.TableModel(models="gp").fit(table, "y"))


def series(n, freq, shape, seed=0):
    steps, rng = np.arange(n), np.random.default_rng(seed)
    dates = pd.date_range("2001-01-01", periods=n, freq=freq)
    return pd.DataFrame({"date": dates, "y": shape(steps) + 0.3 * rng.normal(size=n)})


@pytest.mark.parametrize(
    ("freq", "period", "n"),
    [
        ("h", 24, 300),
        ("D", 7, 150),
        ("B", 5, 150),
        ("W", 52.18, 260),
        ("ME", 12, 120),
        ("QS", 4, 100),
    ],
)
def test_a_forecast_keeps_growing_through_its_seasons(freq, period, n):
    table = series(n, freq, lambda t: 20 * t / n + 2 * np.sin(2 * np.pi * t / period + 1))
    past, future = table[: -n // 6], table[-n // 6 :]
    # With a gap, and in no order.
    model = ok.TableModel().fit(past.drop(range(20, 26)).sample(frac=1, random_state=0), "y")
    scores = model.evaluate(future)
    assert scores["rmse"] < 0.55
    assert scores["coverage"] >= 0.85


def test_a_random_walk_gets_an_interval_that_widens_as_it_should():
    found = []
    for steps in np.random.default_rng(1).normal(size=(5, 240)):
        table = series(240, "D", lambda _, steps=steps: steps.cumsum())
        model = ok.TableModel().fit(table[:200], "y")
        assert checks(model)["later"]["rmse"] > 2 * checks(model)["seen"]["rmse"]
        found.append(widths(model, table[200:]))
    assert np.all(np.diff(np.array(found)[:, ::7]) > 0)
    assert_allclose(np.median(found, axis=0), 3.92 * np.sqrt(np.arange(1, 41)), rtol=0.4)


def test_only_a_far_forecast_gets_a_warning():
    table = series(120, "MS", lambda t: 0.1 * t)
    model = ok.TableModel().fit(table[:60], "y")
    assert model.predict_table(table[60:])["warning"].is_null().to_numpy()[
        [0, 15, 40]
    ].tolist() == [
        True,
        True,
        False,
    ]
    with pytest.warns(DataWarning, match="date is outside"):
        model.predict_dist(table[-1:])


def test_irregular_numeric_times_with_other_inputs():
    rng = np.random.default_rng(0)
    year, x = np.sort(rng.uniform(2000, 2010, 240)), rng.uniform(-2, 2, 240)
    site = rng.integers(3, size=240)
    y = year - 2000 + 2 * np.sin(2 * np.pi * year) + x**2 + 2 * site + 0.3 * rng.normal(size=240)
    table = pd.DataFrame({"year": year, "x": x, "site": np.array(list("abc"))[site], "y": y})
    model = ok.TableModel().fit(table[:200], "y", time="year")
    assert model.evaluation_ == checks(model)["later"]
    assert model.evaluate(table[200:])["rmse"] < 0.5


def test_a_date_with_no_bearing_is_checked_once():
    once = []
    for seed in range(6):
        x = np.random.default_rng([seed, 1]).uniform(size=80)
        table = series(80, "9D", lambda t, x=x: np.sin(6 * x), seed).assign(x=x)
        model = ok.TableModel(models=["gp", "linear"]).fit(table, "y")
        once.append(not checks(model) and "No drift with date" in model.summary())
    assert sum(once) >= 5


def test_a_drift_beneath_stronger_inputs_is_found():
    x = np.random.default_rng(1).uniform(size=150)
    table = series(150, "D", lambda t: 30 * np.sin(6 * x) + t / 100).assign(x=x)
    assert "later" in checks(ok.TableModel(models="gp").fit(table, "y"))


@pytest.mark.parametrize(("freq", "period", "words"), [("D", 7, "week"), ("h", 24, "time of day")])
def test_every_kind_of_target_learns_a_short_cycle(freq, period, words):
    table = series(300, freq, lambda t: 1.0 * (t % period < 0.3 * period))
    table["y"] = np.where(table["y"] > 0.5, "busy", "quiet")
    model = ok.TableModel(models=["logistic", "gp"]).fit(table[:200], "y")
    assert words in model.describe()["inputs"][0]["values"]
    assert model.evaluate(table[200:])["accuracy"] > 0.88


def test_a_random_walk_shows_no_cycle():
    dates, rng = pl.Series(np.arange(400).astype("datetime64[D]")), np.random.default_rng(0)
    assert sum(bool(find_cycles(dates, rng.normal(size=400).cumsum())) for _ in range(200)) <= 3


def test_no_forecast_in_the_check_has_seen_its_future():
    table = series(100, "MS", lambda t: 10.0 * (t >= 90))
    scores = checks(ok.TableModel().fit(table, "y"))["later"]
    # The last 10 of the 50 scored rows jump, and nothing before them hints at it.
    assert_allclose(scores["rmse"], np.sqrt(10 * 10**2 / 50), rtol=0.05)


def test_a_growing_series_is_not_held_below_100():
    table = series(120, "MS", lambda t: 20 + 0.8 * t + 2 * np.sin(t * np.pi / 6))
    assert ok.TableModel().fit(table[:100], "y").evaluate(table[100:])["rmse"] < 1


def test_classes_are_checked_on_later_dates_too():
    table = series(200, "D", lambda t: np.sin(t / 6))
    model = ok.TableModel().fit(table.assign(y=table["y"] > 0)[:160], "y")
    assert checks(model)["seen"]["accuracy"] > 0.8
    assert model.predict_proba(table[170:]).max(axis=1).mean() < 0.75


def test_a_panel_has_three_checks():
    who, month = np.tile(np.arange(12), 24), np.repeat(np.arange(24), 12)
    table = subjects(who, 0).assign(date=pd.date_range("2001", periods=24, freq="MS")[month])
    table["y"] += 0.5 * month
    model = ok.TableModel().fit(table[month < 20], "y", groups="subject")
    assert set(checks(model)) == {"seen", "later", "new-group"}
    assert model.evaluate(table[month >= 20])["rmse"] < 1.5 * NOISE
