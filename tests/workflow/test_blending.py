"""What the blend adds to its candidates: an honest check, shaped noise and natural limits."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import occamkit as ok
from occamkit import metrics
from occamkit.distributions import LogWarp, Mixture, Normal, Transformed
from occamkit.smoothing._noise import fit_student
from occamkit.workflow.stacking._folds import plan_folds
from occamkit.workflow.targets._number import NumberTarget


def fit(table, models, **options):
    return ok.TableModel(models=models, **options).fit(table, "y")


@pytest.mark.parametrize("n", [5, 40, 400, 2000, 9000])
@pytest.mark.parametrize("scheme", ["rows", "groups", "time"])
def test_neither_the_fit_nor_the_weights_behind_a_score_saw_the_scored_rows(n, scheme):
    rng = np.random.default_rng(0)
    order = rng.permutation(n)
    data = SimpleNamespace(
        y=np.zeros(n),
        design=SimpleNamespace(plain=rng.normal(size=(n, 1)), source=None),
        target=NumberTarget(None),
        groups=order // 2 if scheme == "groups" else None,
        dependences=(),
        ties=None,
        times=order if scheme == "time" else None,
    )
    folds = plan_folds(data, 1200, rng)
    split_of = np.repeat(np.arange(len(folds.tests)), [len(test) for test in folds.tests])
    scored = [folds.held_out[check.scored] for check in folds.checks]
    assert len(set(np.concatenate(scored))) == sum(map(len, scored)) > 0
    for check, rows in zip(folds.checks, scored, strict=True):
        assert len(check.weighing)
        assert not set(rows) & set(folds.held_out[check.weighing])
        assert set(split_of[check.scored]) == {check.split}
        if scheme == "groups":
            assert not set(data.groups[rows]) & set(data.groups[folds.held_out[check.weighing]])
        if scheme == "time":
            assert order[folds.held_out[check.weighing]].max() < order[rows].min()
        # Only in time are the fits that predict the weighing rows blind to the scored ones too.
        for split in {check.split, *(split_of[check.weighing] if scheme == "time" else ())}:
            seen = np.delete(np.arange(n), folds.hidden[split])
            assert not set(rows) & set(seen)
            if scheme == "groups":
                assert not set(data.groups[rows]) & set(data.groups[seen])
            if scheme == "time":
                assert order[seen].max() < order[rows].min()


@pytest.mark.parametrize(("scale", "df"), [(0.3, 3), (1, 6), (40, 100)])
def test_width_and_tails_are_as_likely_as_scipys(scale, df):
    errors = stats.t(df, scale=scale).rvs(3000, random_state=0)
    ours, best = fit_student(errors), stats.t.fit(errors, floc=0)
    found = stats.t(ours[1], scale=ours[0]).logpdf(errors).mean()
    assert found > stats.t(*best).logpdf(errors).mean() - 0.002


def test_the_interval_follows_noise_that_varies_with_an_input():
    rng = np.random.default_rng(0)
    x, z = rng.uniform(-1, 1, (2, 600))
    fitted = fit({"x": x, "z": z, "y": x + np.exp(1.2 * z) * rng.normal(size=600)}, "linear")
    z = np.array([-0.7, 0, 0.7])
    assert_allclose(fitted.predict_dist({"x": 0 * z, "z": z}).std(), np.exp(1.2 * z), rtol=0.25)


def test_even_noise_gets_an_even_interval():
    X = np.random.default_rng(0).normal(size=(300, 5))
    table = pl.DataFrame(X[:, :4]).with_columns(y=X[:, 0] + X[:, 4])
    assert_allclose(fit(table, "linear").predict_dist(table).std(), 1, rtol=0.2)


@pytest.mark.parametrize("name", ["gp-robust", "additive"])
def test_outliers_do_not_drag_the_curve(name):
    rng = np.random.default_rng(0)
    x = np.linspace(-3, 3, 100)
    y = np.sin(x) + 0.05 * rng.normal(size=100) + 8 * (np.arange(100) % 20 == 7)
    errors = [fit({"x": x, "y": y}, one).predict({"x": x}) - np.sin(x) for one in (name, "gp")]
    assert np.abs(errors[0]).mean() < 0.04 < 0.2 < np.abs(errors[1]).mean()


def test_an_amount_is_never_negative():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 2, 200)
    fitted = fit({"x": x, "y": np.abs(x + 0.5 * rng.normal(size=200))}, "ard")
    assert fitted.predict_table({"x": [-1e30, -5, 0, 0.1]})["lower"][1:].min() > 0
    assert np.isfinite(fitted.evaluate({"x": [0.0], "y": [-0.2]})["log_score"])


@pytest.mark.parametrize("name", ["ard", "gp-sqrt"])
def test_rows_that_sit_on_an_end_are_inside_the_interval(name):
    rng = np.random.default_rng(0)
    x = rng.normal(size=2200)
    table = pl.DataFrame({"x": x, "y": np.clip(50 + 35 * x + 15 * rng.normal(size=2200), 0, 100)})
    fitted, new = fit(table[:200], name), table[200:]
    dist = fitted.predict_dist(new)
    lower, upper = dist.interval(0.95)
    assert (lower.min(), upper.max()) == (0, 100)
    assert 0.92 < metrics.coverage(dist, new["y"]) < 0.985
    if name == "ard":  # The truth is a line, cut off.
        assert_allclose(dist.cdf(0.0).mean(), (new["y"] == 0).mean(), atol=0.04)
    assert stats.kstest(fitted.held_out_.pit, "uniform").pvalue > 0.01


def test_a_count_is_scored_like_its_probability():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2300)
    rate = np.exp(0.5 + 0.8 * x)
    table = pl.DataFrame({"x": x, "y": rng.poisson(rate)})
    scores = fit(table[:300], "additive", task="regression").evaluate(table[300:])
    assert_allclose(scores["log_score"], stats.poisson(rate).logpmf(table["y"]).mean(), atol=0.15)
    assert scores["coverage"] > 0.93


def test_a_curve_is_found_among_more_inputs_than_rows():
    X = np.random.default_rng(0).normal(size=(400, 120))
    table = pl.DataFrame(X[:, 1:]).with_columns(y=X[:, 5] ** 2 + X[:, 9] + 0.1 * X[:, 0])
    assert fit(table[:80], "gp-few").evaluate(table[80:])["rmse"] < 0.5


def test_additive_log_odds_near_the_truth():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 1500))
    chance = special.expit(2 * np.cos(2 * a) + b)
    table = pl.DataFrame({"a": a, "b": b, "c": c, "y": rng.random(1500) < chance})
    found = fit(table[:600], "additive").predict_proba(table[600:])[:, 1]
    assert np.abs(found - chance[600:]).mean() < 0.06


def test_heavy_tails_do_not_hide_the_slips_that_caused_them():
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    y = x + 0.1 * rng.normal(size=600) + 1.5 * (np.arange(600) % 50 == 0)
    odd = fit({"x": x, "y": y}, "linear").insights_.odd_rows
    assert {row.place for row in odd} >= {f"row {i + 1}" for i in range(0, 600, 50)}
    assert len(odd) <= 14


@pytest.mark.parametrize("name", ["a", "b"])
@pytest.mark.parametrize("noise", [0, 1])
def test_a_blank_cell_keeps_the_interval_honest(name, noise):
    rng = np.random.default_rng(0)
    a, b = rng.uniform(size=(2, 520))
    y = np.sin(4 * a) + b - 1 + noise * (0.05 + 2 * (2 * b - 1) ** 2) * rng.normal(size=520)
    table = pl.DataFrame({"a": a, "b": b, "y": y})
    blank = table[120:].with_columns(pl.lit(None, pl.Float64).alias(name))
    assert metrics.coverage(fit(table[:120], "gp").predict_dist(blank), y[120:]) > 0.88


def test_few_groups_count_as_few_errors():
    def table(n_groups, size, rng):
        group = np.repeat(np.arange(n_groups), size)
        x, shift = rng.normal(size=len(group)), rng.normal(size=n_groups)[group]
        return {"g": group, "x": x, "y": x + shift + 0.15 * rng.normal(size=len(x))}

    coverages = []
    for rng in map(np.random.default_rng, range(10)):
        fitted = ok.TableModel(models="linear").fit(table(5, 10, rng), "y", "g")
        new = table(200, 1, rng)
        coverages.append(metrics.coverage(fitted.predict_dist(new), new["y"]))
    assert np.mean(coverages) > 0.92
    assert any(
        note.startswith("Warning: cross-validation held out only 5") for note in fitted.notes_
    )


def test_ties_win_no_score_by_a_spike():
    x = np.random.default_rng(0).normal(size=50)
    fitted = fit({"x": x, "y": [7.0] * 48 + [8.0, 9.0]}, "gp-robust", task="regression")
    # No density on values a unit apart should average much above 1.
    assert fitted.evaluation_["log_score"] < 0.35


def test_an_assumed_end_is_announced():
    x = np.arange(40.0)
    assert "above 100" in fit({"x": x, "y": np.minimum(24.5 + 2 * x, 100)}, "gp").notes_[-1]


def test_a_running_number_can_be_a_measurement():
    table = {"atomic_no": np.arange(1, 31), "S. No.": np.arange(30), "y": np.sqrt(np.arange(30))}
    assert [c["name"] for c in fit(table, "linear").describe()["inputs"]] == ["atomic_no"]


def test_rare_gross_errors_do_not_widen_the_interval_for_all():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 6000))
    table = pl.DataFrame({"x": x, "y": x + noise * np.where(np.arange(6000) % 50, 0.1, 30)})
    assert 0.93 < fit(table[:1000], "additive").evaluate(table[1000:])["coverage"] < 0.97


def tail_warnings(dist, level=0.95, said=None):
    said = pl.Series(said or [None] * len(dist), dtype=pl.String)
    return NumberTarget(None).columns(dist, said, level, None, None)["warning"].to_list()


@pytest.mark.parametrize("level", [0.5, 0.95])
def test_a_row_is_warned_of_when_a_long_tail_sways_its_moments(level):
    # By scipy's lognorm, std over the 95% interval's width is 0.26, 0.54 and 22.6, and
    # the shares above the mean are 40%, 21% and 6.7%.
    dist = Transformed(Normal(np.full(3, np.log(20)), [0.5, 1.6, 3.0]), LogWarp())
    assert tail_warnings(dist, level, ["a", None, "c"]) == [
        "a",
        None,
        "c; a long tail inflates predicted and std: rely on lower, upper and the median, 20",
    ]
    # A rare, wide part leaves the mean in place. The std is 10, and the interval under 5 wide.
    dist = Mixture([Normal([7.0], 1.0), Normal([7.0], 100.0)], [0.99, 0.01])
    assert tail_warnings(dist, level) == [
        "a long tail inflates std: rely on lower, upper and the median, 7"
    ]


def test_a_count_that_is_mostly_zero_has_no_long_tail():
    dist = Mixture([Normal([0.0], 0.0), Normal([3.0], 0.5)], [0.99, 0.01])
    assert tail_warnings(dist) == [None]


@pytest.mark.parametrize("noise", [0.2, 6])
def test_a_std_beyond_the_whole_interval_never_comes_without_a_warning(noise):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 8, 60)
    table = pl.DataFrame({"x": x, "y": np.exp(x + noise * rng.standard_t(3, 60))})
    found = fit(table, ["linear", "linear-log"]).predict_table(table)
    swayed = found.filter(pl.col("std") > pl.col("upper") - pl.col("lower"))
    assert swayed.height > 0 if noise > 1 else found["warning"].count() < 60
    assert swayed["warning"].str.contains("long tail").sum() == swayed.height
