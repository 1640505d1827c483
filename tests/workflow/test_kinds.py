"""Censored numbers, counts, proportions and grades, through `TableModel`."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import occamkit as ok
from occamkit import metrics
from occamkit.errors import OccamError
from occamkit.report import render_report
from occamkit.tables import as_raw_table

GRADES = ["poor", "fair", "good", "best"]
CUTS = np.array([-1.5, 0, 1.5])
OPTIONS = {
    "lifetime": {"event": "failed"},
    "reading": {},
    "count": {"exposure": "size"},
    "proportion": {"trials": "size"},
    "grade": {"order": GRADES},
}
kinds = pytest.mark.parametrize("kind", OPTIONS)


def draw(kind, n, seed):
    """Return a table, and each row's log score under the process that made it."""
    rng = np.random.default_rng(seed)
    table = {"x": rng.uniform(-2, 2, n), "noise": rng.normal(size=n)}
    f, size = 1.5 * np.sin(2 * table["x"]), rng.integers(2, 20, n)
    if kind == "lifetime":
        law, end = stats.weibull_min(2, scale=100 * np.exp(f)), rng.uniform(20, 400, n)
        y = np.minimum(law.rvs(random_state=rng), end)
        table["failed"], logs = 1 * (y < end), np.where(y < end, law.logpdf(y), law.logsf(y))
    elif kind == "reading":
        law = stats.lognorm(0.5, scale=np.exp(f))
        true = law.rvs(random_state=rng)
        y = np.where(true < 0.5, "<0.5", true.astype(str))
        logs = np.where(true < 0.5, law.logcdf(0.5), law.logpdf(true))
    elif kind == "grade":
        codes = np.digitize(2 * f + rng.logistic(size=n), CUTS)
        probs = np.diff(special.expit(CUTS - 2 * f[:, None]), prepend=0, append=1)
        y, logs = np.array(GRADES)[codes], np.log(probs[np.arange(n), codes])
    else:
        law = stats.nbinom(8, 8 / (8 + 0.3 * size * np.exp(f)))
        if kind == "proportion":
            law = stats.betabinom(size, 15 * special.expit(f), 15 * special.expit(-f))
        table["size"], y = size, law.rvs(random_state=rng)
        logs = law.logpmf(y)
    return pl.DataFrame(table | {"y": y}), logs


@cache
def fitted(kind):
    return ok.TableModel(n_jobs=1).fit(draw(kind, 150, 0)[0], "y", **OPTIONS[kind])


@kinds
def test_it_comes_near_the_true_process_and_its_check_says_so(kind):
    model, (new, best) = fitted(kind), draw(kind, 1500, 1)
    scores, check = model.evaluate(new), model.evaluation_
    assert best.mean() - 0.1 < scores["log_score"] < best.mean() + 0.01
    own_best = draw(kind, 150, 0)[1].mean()
    assert own_best - 0.15 < check["log_score"] < own_best + 0.03
    assert scores["log_score"] > scores["baseline_log_score"] + 0.25
    if kind != "grade":
        assert abs(scores["coverage"] - scores.get("expected_coverage", 0.95)) < 0.03
    about = model.describe()
    assert [one["name"] for one in about["inputs"]] == ["x", "noise"]
    assert [one["name"] for one in about["importance"] if one["clear"]] == ["x"]


@kinds
def test_a_saved_model_predicts_and_reports_alike(kind, tmp_path):
    model, new = fitted(kind), draw(kind, 20, 2)[0]
    ok.save(model, tmp_path / "m.occam")
    loaded = ok.load(tmp_path / "m.occam")
    assert loaded.predict_table(new).equals(model.predict_table(new))
    assert loaded.evaluate(new) == model.evaluate(new)
    assert loaded.summary() == model.summary()
    assert "Which inputs matter?" in render_report(loaded)


@pytest.mark.filterwarnings("ignore::occamkit.errors.DataWarning")
def test_lifetimes_are_predicted_and_scored_as_true_values():
    model, new = fitted("lifetime"), draw("lifetime", 200, 3)[0]
    dist, sides = model.predict_dist(new), 1 - new["failed"].to_numpy()
    columns, scores = model.predict_table(new.drop("y", "failed"), above=150), model.evaluate(new)
    assert columns.columns == ["predicted", "median", "std", "lower", "upper", "p_above", "warning"]
    assert_allclose(dist.cdf(columns["median"]), 0.5)
    assert_allclose(scores["log_score"], metrics.log_score(dist, new["y"], sides))
    assert scores["concordance"] == metrics.concordance(columns["median"], new["y"], sides)
    true = stats.weibull_min(2, scale=100 * np.exp(1.5 * np.sin(2 * new["x"]))).sf(150)
    assert np.abs(columns["p_above"].to_numpy() - true).mean() < 0.07


@pytest.mark.parametrize("kind", ["count", "proportion"])
def test_a_count_is_out_of_the_new_rows_own_size(kind):
    model, row = fitted(kind), {"x": [0.5, 0.5, 0.5], "noise": [0.0] * 3}
    sized, bare = model.predict_table(row | {"size": [10, 1000, None]}), model.predict_table(row)
    assert_allclose(sized["predicted"], np.array([10, 1000, 1]) * bare["predicted"][0])
    assert sized["warning"].to_list() == [None, None, "size is missing, so 1 was used"]
    assert not np.any(sized.select("median", "lower", "upper").to_numpy() % 1)
    assert (0 < bare["lower"][0] < bare["upper"][0] < 1) == (kind == "proportion")
    masses = np.exp(model.predict_dist(row | {"size": [10] * 3}).logpdf(np.arange(400)[:, None]))
    assert_allclose(masses.sum(axis=0), 1)
    tails = model.predict_table(row | {"size": [10] * 3}, above=5, below=5)
    assert_allclose(tails["p_above"], masses[6:].sum(axis=0))
    assert_allclose(tails["p_below"], masses[:5].sum(axis=0))


def test_grades_keep_their_order():
    model, new = fitted("grade"), draw("grade", 5, 2)[0]
    columns = model.predict_table(new, above="Fair", below="fair")
    assert model.classes_.tolist() == GRADES
    assert columns.columns[4:8] == [f"p_{grade}" for grade in GRADES]
    assert_allclose(columns["p_above"], columns["p_good"] + columns["p_best"])
    assert_allclose(columns["p_below"], columns["p_poor"])
    assert_array_equal(model.predict_dist(new).icdf(0.5), columns["median"])
    with pytest.raises(OccamError, match="one of the grades 'poor', 'fair'"):
        model.predict_table(new, above="superb")


def quick(y, task=None, more=None, **options):
    table = {"x": np.sin(np.arange(len(y))), "y": y} | (more or {})
    return ok.TableModel(task=task, models="linear", n_jobs=1).fit(table, "y", **options)


def test_numbered_grades_need_no_order_and_may_have_one_that_no_row_has():
    y = [10, 2, 2, 1, 10, 1, 2, 10, 1, 2] * 2
    assert quick(y, "ordinal").classes_.tolist() == [1, 2, 10]
    model = quick(y, order=["1", "2", "5", "10"])
    assert model.classes_.tolist() == [1, 2, 5, 10]
    row = model.predict_table({"x": [0.1]}, above=2.5)
    assert 0 < row["p_5"][0] < 0.05
    assert_allclose(row["p_above"], row["p_5"] + row["p_10"])


VALUES = [3.5, 7.25, 1.5, 12, 4.5, 2.5, 9, 6.5]


@cache
def scores_with(*limits):
    return quick([*map(str, VALUES), *limits]).evaluation_


@pytest.mark.parametrize(
    ("low", "high", "spell", "options"),
    [
        ("< 1", "≥20", str, {}),
        ("<=1 mg", ">20 mg", lambda v: f"{v} mg".replace(".", ","), {}),
        ("ND", ">20", str, {"detection_limit": 1}),
        ("<1", "20+", str, {}),
        ("<LOD", ">20", str, {"detection_limit": 1}),
        ("0.2", ">20", str, {"detection_limit": 1}),
    ],
)
def test_every_spelling_of_a_limit_gives_one_model(low, high, spell, options):
    model = quick([*map(spell, VALUES), low, low, high], **options)
    assert model.evaluation_ == scores_with("<1", "<1", ">20")
    assert model.evaluation_["censored"] == 3


@pytest.mark.parametrize(
    ("name", "seen", "running"),
    [("seen", "yes", "no"), ("status", "Dead", "Alive"), ("censored", "failed", "censored")],
)
def test_an_event_column_means_what_signs_do(name, seen, running):
    flags = quick([*VALUES, 20, 8], more={name: [seen] * 8 + [running] * 2}, event=name)
    assert flags.evaluation_ == scores_with(">20", ">8")


def test_a_plus_after_some_of_many_numbers_means_still_running():
    model = quick([*map(str, VALUES), "5.5", "8.5", "20+", "8+"])
    assert model.evaluation_["censored"] == 2


@pytest.mark.parametrize(
    "labels", [["<=50K", ">50K"], ["<30", "30-40", ">40"], ["ND", "NY", "TX"], ["0", "1+", "2+"]]
)
def test_labels_that_look_like_limits_stay_classes(labels):
    model = ok.TableModel(models="quadratic").fit(
        {"x": np.sin(range(24)), "y": labels * (24 // len(labels))}, "y"
    )
    assert model.task_ == "classification"


def test_a_column_that_looks_like_an_event_flag_is_pointed_out():
    def warnings(flag):
        table = {"x": np.sin(range(8)), "hours": VALUES, flag: [1, 0, 1, 1] * 2}
        return ok.TableModel(models="linear").fit(table, "hours").describe()["warnings"]

    assert any('event="cens"' in text for text in warnings("cens"))
    assert not any("event" in text for text in warnings("coated"))


def test_a_proportion_without_trials_is_a_number_from_0_to_1():
    row = quick([v / 12.5 for v in VALUES], "proportion").predict_table({"x": [0.3]}, 0.999)
    assert 0 <= row["lower"][0] < row["upper"][0] <= 1


def test_a_bound_of_0_keeps_a_censored_number_positive():
    line = 10 * np.sin(np.arange(40)) + 10.3 + 0.3 * np.cos(7 * np.arange(40))
    y, row = [">19" if v > 19 else str(v) for v in line], {"x": [-1.0]}
    assert quick(y).predict_table(row, 0.999)["lower"][0] < 0
    assert quick(y, bounds=(0, None)).predict_table(row, 0.999)["lower"][0] > 0


@kinds
def test_a_weight_counts_a_row_that_many_times(kind):
    table = draw(kind, 40, 7)[0].with_columns(n=1 + 4 * (pl.int_range(40) % 3))
    copies = table[np.repeat(np.arange(40), table["n"])].drop("n")
    models = (
        ok.TableModel(models="linear").fit(table, "y", weights="n", **OPTIONS[kind]),
        ok.TableModel(models="linear").fit(copies, "y", **OPTIONS[kind]),
    )
    ours, theirs = (one.ensemble_.members[0].model for one in models)
    slopes = [
        np.ptp(line.predict(one.encoder_.encode(one.encoder_.parse(as_raw_table(table))).plain))
        for one, line in zip(models, (ours, theirs), strict=True)
    ]
    assert ours.log_likelihood == pytest.approx(theirs.log_likelihood, abs=0.1)
    assert slopes[0] == pytest.approx(slopes[1], rel=0.05)


COUNTS = [3, 0, 1, 12, 4, 2, 9, 6]


@pytest.mark.parametrize(
    ("y", "given", "words"),
    [
        ([*COUNTS, -2], {"task": "count"}, "'-2' at row 9.*negative"),
        ([*COUNTS, 2.5], {"task": "count"}, "'2.5' at row 9.*whole number"),
        (
            COUNTS,
            {"trials": "n", "more": {"n": [10] * 8}},
            "'12' at row 4.*more than the 10 trials",
        ),
        (COUNTS, {"trials": "n", "more": {"n": [20.5] * 8}}, "'n' has '20.5' at row 1"),
        (COUNTS, {"exposure": "t", "more": {"t": [0] + [1] * 7}}, "'3' at row 1.*'t' is 0"),
        (COUNTS, {"exposure": "t", "more": {"t": [1, -1] * 4}}, "'-1' at row 2.*negative"),
        (COUNTS, {"task": "proportion"}, "'3' at row 1.*trials="),
        (COUNTS, {"exposure": "y"}, "'y' is the target"),
        (COUNTS, {"exposure": "x", "task": "ordinal"}, "another kind of target"),
        (GRADES * 3, {"order": GRADES[:3]}, "'best' at row 4.*not in order="),
        (GRADES * 3, {"order": [*GRADES, "Poor"]}, "each grade once"),
        (GRADES * 3, {"task": "ordinal"}, "order is not known"),
        ([f">{k + 1}" for k in COUNTS], {}, "'>4' at row 1.*every row"),
        (VALUES, {"event": "e", "more": {"e": [0] * 8}}, "'e' has '0' at row 1.*every row"),
        (VALUES, {"event": "e", "more": {"e": [1, 2] * 4}}, "'2' at row 2.*1 where the event"),
        (VALUES, {"event": "censored", "more": {"censored": [0, 1] * 4}}, "Its name suggests"),
        ([*VALUES, 20, 20, 20], {"event": "e", "more": {"e": [0] * 8 + [1] * 3}}, "longest time"),
        ([*map(str, VALUES), *["ND"] * 12], {}, "'ND' at row 9.*detection_limit"),
    ],
)
def test_a_kind_that_does_not_fit_gets_one_line_that_names_the_cell(y, given, words):
    with pytest.raises(OccamError, match=words) as caught:
        quick(y, **given)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("kind", ["lifetime", "count"])
def test_known_and_new_groups_are_predicted_in_one_table(kind):
    table = draw(kind, 60, 4)[0].with_columns(site=pl.int_range(60) % 12)
    model = ok.TableModel(models=["linear", "gp"], n_jobs=1).fit(
        table, "y", "site", **OPTIONS[kind]
    )
    new = table[:6].with_columns(site=pl.Series([0, 99, 1, 98, 97, 2]))
    alone = pl.concat([model.predict_table(new[i]) for i in range(6)], how="vertical_relaxed")
    assert_allclose(model.predict_table(new)["upper"], alone["upper"])
    each = [model.evaluate(new[i])["log_score"] for i in range(6)]
    assert_allclose(model.evaluate(new)["log_score"], np.mean(each))


@pytest.mark.parametrize("kind", ["lifetime", "count"])
@pytest.mark.parametrize("goal", [{"maximize": True}, {"above": 3}])
def test_suggestions_go_to_the_peak(kind, goal):
    best = fitted(kind).suggest(count=1, **goal)["x"][0]
    assert np.sin(2 * float(best)) > 0.7


@kinds
def test_trees_learn_the_latent_function(kind):
    model = ok.TableModel(models="boosting", n_jobs=1).fit(
        draw(kind, 400, 5)[0], "y", **OPTIONS[kind]
    )
    new, best = draw(kind, 1000, 6)
    assert model.evaluate(new)["log_score"] > best.mean() - 0.15


def test_the_check_does_not_charge_a_stack_for_being_one():
    gaps = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        table = {"x": (x := rng.normal(size=40)), "y": rng.poisson(np.exp(2 + 0.7 * x))}
        line, stack = (
            ok.TableModel(task="count", models=models, n_jobs=1).fit(table, "y").evaluation_
            for models in ("linear", ["linear", "linear-flat"])
        )
        gaps.append(stack["log_score"] - line["log_score"])
    # The two members are all but the same model.
    assert abs(np.mean(gaps)) < 0.025


def test_a_row_without_exposure_is_not_said_to_have_a_count_of_0():
    notes = quick([*COUNTS, 0], more={"t": [1, 2] * 4 + [0]}, exposure="t").notes_
    assert "1 row has no usable count of y, and was left out." in notes


def test_read_table_says_how_a_censored_file_reaches_a_model(tmp_path):
    rows = "".join(f"{k % 5},{k if k > 2 else '<3'}\n" for k in range(40))
    (path := tmp_path / "t.csv").write_text(f"x,y\n{rows}")
    with pytest.raises(OccamError, match=r"'<3' at line 2.*open_table\(path\)"):
        ok.read_table(path)
    model = ok.TableModel(models="linear").fit(ok.tables.open_table(path), "y")
    assert model.evaluation_["censored"] == 3
