"""Tables on which a default fit could be wrong or too sure."""

import warnings
from types import SimpleNamespace

import numpy as np
import polars as pl
import psutil
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose
from scipy import special, stats

import occamkit as ok
from occamkit import _memory, errors


def fit(table, models=None):
    return ok.TableModel(models=models, n_jobs=1).fit(table, "y")


def with_inputs(X, y):
    return pl.DataFrame(X, schema=[f"x{j}" for j in range(X.shape[1])]).with_columns(y=y)


@pytest.mark.parametrize("n", [8, 15])
def test_skill_is_seldom_claimed_on_pure_noise(n):
    claims = 0
    for rng in map(np.random.default_rng, range(20)):
        model = fit(with_inputs(rng.uniform(-1, 1, (n, 3)), rng.normal(size=n)))
        claimed = model.describe()["beats_guessing"]
        assert claimed or "matters most" not in model.summary().lower()
        assert claimed or not any(one.clear for one in model.insights_.importances)
        claims += claimed
    # At a rate of 5%, more than this would happen once in sixty times.
    assert claims <= 3


def test_the_mean_of_a_skewed_target_is_seldom_far_too_high():
    too_high, warned = [], []
    for rng in map(np.random.default_rng, range(6)):
        X = rng.uniform(size=(230, 3))
        logs = 12 * X[:, 0] - 6.7
        table = with_inputs(X, np.exp(logs + 0.4 * rng.normal(size=230)))
        found = fit(table[:30]).predict_table(table[30:])
        too_high.append(found["predicted"].to_numpy() > 3 * np.exp(logs[30:] + 0.4**2 / 2))
        warned.append(found["warning"].fill_null("").str.contains("long tail").to_numpy())
    assert np.mean(too_high) <= 0.02
    assert not np.any(warned)


@pytest.mark.parametrize("seed", range(3))
def test_a_temperature_that_was_never_below_zero_may_be(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, 120).round(2)
    y = (20 - 2 * x + rng.normal(size=120)).round(1)
    new = np.array([10.2, 11.0])
    found = fit({"x": x[y > 0], "y": y[y > 0]}).predict_table({"x": new}, below=0)
    assert_allclose(found["p_below"], stats.norm.cdf(2 * new - 20), atol=0.35)


def test_a_share_stays_between_zero_and_one():
    rng = np.random.default_rng(0)
    age = np.r_[9.2, np.linspace(10.2, 15.8, 23), 17.6]
    y = rng.binomial(100, special.expit(1.63 * (age - 13))) / 100
    y[:3], y[-3:] = 0, [0.97, 0.98, 1]
    found = fit({"age": age, "y": y}).predict_table({"age": np.linspace(9, 18, 40)})
    assert found["lower"].min() >= 0
    assert found["upper"].max() <= 1


def test_a_target_far_from_a_hundred_gets_no_ceiling():
    rng = np.random.default_rng(0)
    x = np.linspace(0, 10, 25)
    model = fit({"x": x, "y": 2 + 5 * x + x / 3 * rng.normal(size=25)})
    assert not any("above" in note for note in model.notes_)
    with pytest.warns(errors.DataWarning):
        assert model.predict_dist({"x": [25.0]}).cdf(100.0) < 0.7


@pytest.mark.parametrize("models", [None, "linear"])
def test_intervals_widen_with_distance_until_they_hold(models):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 40)
    model, new = fit({"x": x, "y": x**2 + rng.normal(size=40)}, models), np.array([5, 15, 20, 30.0])
    with pytest.warns(errors.DataWarning, match="x is outside the training range"):
        lower, upper = model.predict_dist({"x": new}).interval(0.95)
    assert np.all(np.diff(upper - lower) > 0)
    assert np.all((lower < new**2) & (new**2 < upper))
    with warnings.catch_warnings(action="error"):
        model.predict_dist({"x": [5.0]})


@pytest.mark.parametrize("models", [None, "linear", "ard", "boosting"])
def test_a_new_level_is_as_uncertain_as_levels_vary_and_a_lone_row_teaches(models):
    rng = np.random.default_rng(0)
    effects, level = np.append(2 * rng.normal(size=12), 4), np.append(np.arange(96) % 12, 12)
    x, noise = rng.normal(size=(2, 97))
    table = {"x": x, "site": [f"s{i}" for i in level], "y": x + effects[level] + 0.2 * noise}
    found = fit(table, models).predict_table({"x": [0.0] * 3, "site": ["s0", "s12", "new"]})
    assert found["std"][0] < 0.5
    # An equation has no term for one row, which would give that row away, and a tree has no leaf.
    if models not in ("linear", "boosting"):
        assert_allclose(found["predicted"][1], 4, atol=1)
    assert_allclose(found["predicted"][2], effects.mean(), atol=1)
    assert 0.7 < found["std"][2] / effects.std() < 1.5


def wave(n, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, n))
    return pl.DataFrame({"x": x, "y": np.exp(1 + np.sin(2 * x) + 0.5 * noise)})


@pytest.mark.parametrize("free", [3e6, 3e7])
def test_less_free_memory_gives_the_same_model_or_a_refusal(free, monkeypatch):
    table = wave(400)
    expected = fit(table).predict_table(table)
    real = psutil.virtual_memory()._asdict()
    scarce = SimpleNamespace(**real | {"available": int(free)})
    monkeypatch.setattr(psutil, "virtual_memory", lambda: scarce)
    assert _memory.available_bytes() <= free
    try:
        found = fit(table)
    except errors.TooLargeError:
        return
    monkeypatch.undo()
    assert found.predict_table(table).equals(expected)


@pytest.mark.parametrize("models", ["linear", "linear-log", "gp-sqrt"])
def test_guessing_the_average_errs_as_the_training_mean_does(models):
    table, new = wave(60), wave(200, seed=1)
    expected = np.sqrt(((new["y"] - table["y"].mean()) ** 2).mean())
    assert_allclose(fit(table, models).evaluate(new)["baseline_rmse"], expected, rtol=1e-12)


def test_warnings_survive_a_fit_in_threads(dask_threads):
    client = dask_threads(4)
    with client, parallel_config("dask"), warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        model = ok.TableModel(models=["linear", "ard", "gp"]).fit(wave(60), "y")
        assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        heard.clear()
        model.predict_dist({"x": [50.0]})
        warnings.warn("still heard", errors.OccamWarning, stacklevel=1)
    assert [one.category for one in heard] == [errors.DataWarning, errors.OccamWarning]


def test_a_target_that_is_mostly_zero_neither_leaks_nor_collapses():
    coverages, claims = [], []
    for rng in map(np.random.default_rng, range(4)):
        X, present = rng.uniform(size=(1100, 3)), rng.random(1100) < 0.25
        counts = pl.DataFrame(X).with_columns(y=1.0 * rng.poisson(np.exp(4 * X[:, 0])) * present)
        fitted = ok.TableModel(task="regression").fit(counts[:100], "y")
        coverages.append(fitted.evaluate(counts[100:])["coverage"])
        noise = counts.with_columns(y=rng.exponential(10, 1100).round(1) * present)
        claims.append(ok.TableModel().fit(noise[:100], "y").describe()["beats_guessing"])
    assert np.mean(coverages) > 0.91
    assert not any(claims)


@pytest.mark.parametrize("factor", [10, 100, 1000])
def test_one_slipped_decimal_in_the_target_spoils_no_other_row(factor):
    for rng in map(np.random.default_rng, range(3)):
        X = rng.uniform(size=(140, 3))
        truth = 10 + 3 * X[:, 0]
        y = (truth + 0.1 * rng.normal(size=140)) * np.where(np.arange(140), 1, factor)
        table = pl.DataFrame(X).with_columns(y=y)
        errors = ok.TableModel().fit(table[:40], "y").predict(table[40:]) - truth[40:]
        assert np.sqrt(np.mean(errors**2)) < 0.12


@pytest.mark.parametrize("bounds", [None, (0, None)])
def test_a_target_that_is_mostly_zero_keeps_its_mean_and_its_share_of_zeros(bounds):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 300)
    y = (rng.random(300) < 0.25) * rng.gamma(2, np.exp(x / 2))
    model = ok.TableModel(models=["linear", "ard"]).fit({"x": x, "y": y}, "y", bounds=bounds)
    dist = model.predict_dist({"x": x})
    assert_allclose(dist.mean().mean(), y.mean(), rtol=0.08)
    assert_allclose(dist.cdf(0.0).mean(), np.mean(y == 0), atol=0.04)


@pytest.mark.parametrize("errors", [None, "e"])
def test_a_bound_gets_its_probability_with_few_rows_off_it_or_known_errors(errors):
    rng = np.random.default_rng(0)
    x, e = rng.uniform(size=60), rng.uniform(0.2, 0.8, 60)
    y = (np.arange(60) % (3 if errors else 10) == 0) * rng.gamma(2, size=60)
    table = {"x": x, "y": y} | ({"e": e} if errors else {})
    dist = (
        ok.TableModel(models=["linear", "ard"]).fit(table, "y", errors=errors).predict_dist(table)
    )
    assert_allclose(dist.mean().mean(), y.mean(), rtol=0.15)
    assert_allclose(dist.cdf(0.0).mean(), np.mean(y == 0), atol=0.05)


def test_counts_that_vary_less_than_a_poisson_get_their_own_variance():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 700)
    trials = np.round(20 * np.exp(x / 2)).astype(int)
    table = pl.DataFrame({"x": x, "y": rng.binomial(trials, 0.8)})
    dist = ok.TableModel(task="count", models="linear").fit(table[:150], "y").predict_dist(table)
    assert_allclose(dist.variance().mean(), np.mean(trials * 0.8 * 0.2), rtol=0.25)
    (lower, upper), y = dist.interval(0.95), table["y"].to_numpy()
    assert np.mean((lower <= y) & (y <= upper)) > 0.94
    assert np.isfinite(dist.logpdf(3.0 * trials)).all()
