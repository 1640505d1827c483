"""`explain`, given stand-in blends whose true behaviour is known."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from occamkit.distributions import Categorical, Normal
from occamkit.tables import as_raw_table
from occamkit.workflow._training_data import read_training_data
from occamkit.workflow.insights import _explain, explain
from occamkit.workflow.stacking._check import Check
from occamkit.workflow.stacking._scores import Batch, HeldOut


class Blend:
    def __init__(self, predict):
        self.predict, self.seen = predict, []

    def expected(self, design):
        self.seen.append(design.plain)
        dist = self.predict(design.plain)
        return dist.probs if isinstance(dist, Categorical) else dist.mean()[:, None]


def training_data(columns, groups=None):
    return read_training_data(as_raw_table(pl.DataFrame(columns)), "y", None, groups, None, None)


def folds(data):
    return [np.arange(k, len(data.y), 5) for k in range(5)]


def explain_blends(data, checks, final, seed=0, has_skill=True):
    dists = [blend.predict(data.design.plain[rows]) for blend, rows in checks]
    held_out = [rows for _, rows in checks]
    batches = [Batch(data.y[r], d, None, None) for r, d in zip(held_out, dists, strict=True)]
    rows, rng = np.concatenate(held_out), np.random.default_rng
    parts = [data.target.held_out_columns(one.dist, one.y, rng(0)) for one in batches]
    columns = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    check = Check(rows, None, batches, dists, HeldOut(data.y[rows], **columns))
    return explain(data, check, checks, final, rng(seed), has_skill=has_skill)


def explain_known(data, predict, **options):
    blend = Blend(predict)
    checks = [(blend, rows) for rows in folds(data)]
    return explain_blends(data, checks, blend, **options), blend


def explain_least_squares(data, seed=0):
    def fit(rows):
        X = np.column_stack([data.design.plain[rows], np.ones(len(rows))])
        weights = np.linalg.lstsq(X, data.y[rows])[0]
        return Blend(lambda X: Normal(X @ weights[:-1] + weights[-1], 1.0))

    everything = np.arange(len(data.y))
    checks = [(fit(np.delete(everything, rows)), rows) for rows in folds(data)]
    return explain_blends(data, checks, fit(everything), seed)


def raw(column, standardised):
    return column.mean() + column.std() * standardised


def test_importance_is_the_rise_in_error_of_a_linear_function():
    a, b, idle, noise = np.random.default_rng(0).normal(size=(4, 600))
    data = training_data({"idle": idle, "b": b, "a": a, "y": 3 * a + b + noise})
    found = explain_least_squares(data)

    assert [(one.name, one.clear) for one in found.importances] == [("a", 1), ("b", 1), ("idle", 0)]
    # Shuffling an input of unit variance and slope w adds 2 w^2 to the squared error.
    for one, slope in zip(found.importances[:2], (3, 1), strict=True):
        assert (
            abs(one.loss - (np.sqrt(1 + 2 * slope**2) - 1)) < 3 * one.standard_error < one.loss / 3
        )
    assert found.unshuffled == pytest.approx(noise.std(), rel=0.02)


def test_no_input_matters_to_a_model_without_skill():
    x, noise = np.random.default_rng(0).normal(size=(2, 100))
    data = training_data({"x": x, "y": x + noise})
    for has_skill in (True, False):
        found = explain_known(data, lambda X: Normal(X[:, 0], 1.0), has_skill=has_skill)[0]
        assert found.importances[0].clear == has_skill


def test_errors_and_false_alarms_over_many_tables():
    losses, errors, inside, alarms = [], [], [], []
    for seed in range(40):
        a, idle, noise = np.random.default_rng(seed).normal(size=(3, 100))
        data = training_data({"a": a, "z": idle, "y": a + noise})
        found = explain_least_squares(data, seed)
        second, effect = found.importances[1], found.effects[0]
        # The error of an importance is that of a given model, so the true one stands in.
        first = explain_known(data, lambda X, a=a: Normal(raw(a, X[:, 0]), 1.0))[0].importances[0]
        losses.append(first.loss)
        errors.append(first.standard_error)
        alarms.append((second.clear, found.n_odd_rows > 0))
        gap = np.ptp(effect.change) - np.ptp(effect.points)
        inside.append(gap / effect.standard_error[[0, -1]].sum())
    assert 0.75 < np.mean(errors) / np.std(losses) < 1.3
    assert 0.7 < np.median(np.abs(inside)) / 0.74 < 1.4  # The median of |t| on 4 degrees.
    assert np.mean(alarms, axis=0).max() <= 0.15


def test_repeats_of_a_specimen_are_not_new_evidence():
    a, b, noise = np.repeat(np.random.default_rng(0).normal(size=(3, 30)), 10, axis=1)
    columns = {"a": a, "b": b, "y": a + b + 2 * noise}
    apart = explain_least_squares(training_data(columns))
    columns["specimen"] = np.repeat(np.arange(30), 10)
    together = explain_least_squares(training_data(columns, "specimen"))
    assert together.importances[0].standard_error > 2 * apart.importances[0].standard_error


def test_effects_follow_the_curve_without_impossible_rows():
    a, wobble, noise = np.random.default_rng(0).uniform(-1, 1, size=(3, 500))
    twin = a + 0.05 * wobble
    data = training_data({"a": a, "twin": twin, "y": a**2 + 0.01 * noise})

    def predict(X):
        # Far from the data the model is absurd, as a flexible one may be.
        absurd = np.abs(raw(a, X[:, 0]) - raw(twin, X[:, 1])) > 0.5
        return Normal(raw(a, X[:, 0]) ** 2 + 100 * absurd, 1.0)

    found = explain_known(data, predict)[0]
    effects = {effect.name: effect for effect in found.effects}
    curve = effects["a"]
    assert_allclose(curve.change[:, 0], curve.points**2 - np.mean(a**2), atol=0.02)
    assert_allclose(effects["twin"].change, 0, atol=1e-12)
    assert curve.counts.sum() + curve.n_left_out == 500
    assert {(one.name, one.tied_to) for one in found.importances} == {("a", "twin"), ("twin", "a")}


def test_levels_are_compared_on_rows_that_could_have_either():
    size = np.random.default_rng(0).uniform(0, 1, 400) + np.repeat([0, 0.7], 200)
    data = training_data({"size": size, "site": np.repeat(["p", "q"], 200), "y": size})

    def predict(X):
        is_q, x = X[:, 1] < 0, raw(size, X[:, 0])
        return Normal(2 * is_q + 100 * np.where(is_q, x < 0.5, x > 1.2), 1.0)

    effect = next(e for e in explain_known(data, predict)[0].effects if e.name == "site")
    assert dict(zip(effect.levels, effect.change[:, 0], strict=True)) == {"p": -1, "q": 1}


def test_dates_levels_and_missing_cells_in_the_users_units():
    rng = np.random.default_rng(0)
    days, site = rng.integers(0, 300, 300), rng.choice(["p", "q", "r"], 300)
    days[0] = 150
    y = 0.1 * days + 10 * (site == "q") + 0.1 * rng.normal(size=300)
    dates = [date(1971, 1, 1) + timedelta(int(n)) for n in days]
    data = training_data({"day": [None, *dates[1:]], "site": site.tolist(), "y": y})
    day, level = explain_least_squares(data).effects

    assert (day.kind, level.kind) == ("date", "category")
    assert 365 <= day.points[0] < day.points[-1] < 665
    assert_allclose(np.diff(day.change[:, 0]), 0.1 * np.diff(day.points), rtol=0.01)
    expected = [10 * ((name == "q") - np.mean(site == "q")) for name in level.levels]
    assert_allclose(level.change[:, 0], expected, atol=0.05)
    assert level.counts.tolist() == [np.sum(site == name) for name in level.levels]


def test_odd_rows_allow_for_the_number_checked():
    x, noise = np.random.default_rng(0).normal(size=(2, 500))
    y = x + noise.clip(-3, 3)
    y[0], y[41], y[7] = np.nan, x[41] - 6, x[7] + 3.2
    found = explain_known(
        training_data({"x": x, "y": y}), lambda X: Normal(raw(x[1:], X[:, 0]), 1)
    )[0]

    (odd,) = found.odd_rows
    assert (odd.place, odd.observed, found.n_rows_checked) == ("row 42", y[41], 499)
    assert_allclose([odd.expected, *odd.interval], x[41] + np.array([0, -1.96, 1.96]), atol=1e-3)
    assert odd.probability == pytest.approx(1.973e-9, rel=1e-3)
    assert found.next_rows[0].place == "row 8"


def test_classes():
    rng = np.random.default_rng(0)
    x, idle = rng.normal(size=(2, 400))
    is_yes = rng.random(400) < expit(5 * x)
    is_yes[x.argmax()] = False
    data = training_data({"x": x, "idle": idle, "y": np.where(is_yes, "yes", "no").tolist()})
    found = explain_known(data, lambda X: Categorical(expit(np.outer(raw(x, X[:, 0]), [-5, 5]))))[0]

    first, second = found.importances
    # With x shuffled, the true class gets one half on average.
    assert abs(first.loss - (found.unshuffled - 0.5)) < 3 * first.standard_error
    assert (first.clear, second.clear) == (True, False)
    effect = found.effects[0]
    assert_allclose(np.diff(effect.change[:, 1]), np.diff(expit(5 * effect.points)), atol=1e-9)
    assert [(row.place, row.observed, row.expected) for row in found.odd_rows] == [
        (f"row {x.argmax() + 1}", "no", "yes")
    ]


def test_a_wide_table_keeps_to_its_budget_and_finds_a_bend(monkeypatch):
    monkeypatch.setattr(_explain, "_MOST_BUDGET", 1000)
    monkeypatch.setattr(_explain, "_LEAST_BUDGET", 1000)
    X = np.random.default_rng(0).normal(size=(600, 60))
    data = training_data({**{f"x{i}": x for i, x in enumerate(X.T)}, "y": X[:, 40] ** 2})
    found, blend = explain_known(data, lambda X: Normal(X[:, 40] ** 2, 1.0))

    assert sum(map(len, blend.seen)) <= 1000 + 25
    assert len(found.importances) < 60
    assert (found.importances[0].name, found.n_rows_checked) == ("x40", 600)


def test_rows_that_are_already_certain_do_not_flatten_a_class_effect():
    rng = np.random.default_rng(0)
    side = rng.choice([-1, 1], 400)
    a, b = side + 0.3 * rng.normal(size=(2, 400))
    data = training_data({"a": a, "b": b, "y": np.where(side > 0, "yes", "no").tolist()})

    def truth(X):
        return Categorical(expit(np.outer(6 * raw(a, X[:, 0]) + 3 * raw(b, X[:, 1]), [-1, 1])))

    effect = next(one for one in explain_known(data, truth)[0].effects if one.name == "a")
    swept = expit(6 * effect.points[:, None] + 3 * b).mean(axis=1)
    assert_allclose(np.ptp(effect.change[:, 1]), np.ptp(swept), atol=0.03)


def test_log_odds_that_level_off_do_not_flatten_a_class_effect():
    a, b = np.random.default_rng(0).uniform(-1, 1, size=(2, 400))
    data = training_data({"a": a, "b": b, "y": np.where(a + 2 * b > 0, "yes", "no").tolist()})

    def chance(a, b):
        return expit(7 * np.tanh(3 * (a + 2 * b)))

    def predict(X):
        yes = chance(raw(a, X[:, 0]), raw(b, X[:, 1]))
        return Categorical(np.column_stack([1 - yes, yes]))

    effect = next(one for one in explain_known(data, predict)[0].effects if one.name == "a")
    swept = chance(effect.points[:, None], b).mean(axis=1)
    assert np.ptp(effect.change[:, 1]) == pytest.approx(np.ptp(swept), abs=0.1)
