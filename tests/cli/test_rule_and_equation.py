import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import occamkit as ok
from occamkit.report import render_report
from occamkit.workflow import _fit

FIT = "fit t.csv --target ill --models logistic --no-compare"
BANDS = "refer between 8% and 60%"


@pytest.fixture(autouse=True)
def table(tmp_path):
    ill = np.arange(90) % 3 == 0
    marker = np.random.default_rng(0).normal(size=90) + 1.5 * ill
    columns = {"<i>marker": marker, "ill": np.where(ill, "<b>case", "control")}
    pl.DataFrame(columns).write_csv(tmp_path / "t.csv")
    (tmp_path / "costs.csv").write_text("truth,control,<b>case\ncontrol,0,1\n<b>case,5,0\n")


def words(result):
    assert result.status == 0, result.err
    return " ".join(result.out.split())


def test_a_saved_rule_is_told_applied_and_overridden(run):
    assert BANDS in words(run(f"{FIT} --costs costs.csv --refer-cost 0.4"))
    assert BANDS in words(run("evaluate t.occam t.csv"))
    described = words(run("describe t.occam"))
    assert all(part in described for part in (BANDS, "× <i>marker", "Odds ratio of “<b>case”"))

    for flags, low, high in [
        ("", 0.08, 0.6),
        ("--refer-cost 0.5", 0.1, 0.5),
        ("--refer-cost inf", 1 / 6, 1 / 6),
    ]:
        result = run(f"predict t.occam t.csv {flags}")
        assert ("the saved rule was changed" in result.err) == bool(flags)
        rows = pl.read_csv(result.out.encode())
        p, made = rows["p_<b>case"].to_numpy(), rows["decision"]
        assert_array_equal(made, np.select([p < low, p > high], ["control", "<b>case"], "refer"))
        scores = json.loads(run(f"evaluate t.occam t.csv --json {flags}").out)
        assert scores["referral_rate"] == (made == "refer").mean()
        assert scores["true_positives"] == ((made == rows["ill"]) & (made == "<b>case")).sum()
    assert scores.keys() == ok.load("t.occam").evaluation_.keys()
    flipped = json.loads(
        run("evaluate t.occam t.csv --json --refer-cost inf --positive CONTROL").out
    )
    assert flipped["specificity"] == scores["sensitivity"]

    at_fit, later = Path("t.html").read_text(encoding="utf-8"), render_report(ok.load("t.occam"))
    for page, shows_rows in ((at_fit, True), (later, False)):
        assert all(part in page for part in (BANDS, "× &lt;i&gt;marker", "Referral rate"))
        assert "<b>case" not in page
        assert ("this page shows values" in page) == ("<svg" in page) == shows_rows


@pytest.mark.parametrize(
    ("flags", "costs", "message"),
    [
        ("--costs costs.csv", "truth,control,case\ncontrol,0,1\ncase,5,0", "'case'"),
        ("--costs absent.csv", "", "absent.csv"),
        ("--costs costs.csv --refer-cost 1", "truth,refer\ncontrol,1\n<b>case,1", "'refer'"),
        ("--refer-cost -1", "", "refer_cost must be"),
        ("--positive sick", "", "no class 'sick'"),
        ("--refer-cost 1 --target <i>marker", "", "<i>marker is a number"),
    ],
)
def test_a_bad_rule_is_refused_before_any_fit(run, monkeypatch, flags, costs, message):
    monkeypatch.setattr(_fit, "fit_table", None)
    Path("costs.csv").write_text(costs)
    result = run(f"{FIT.replace('--target ill', '') if '--target' in flags else FIT} {flags}")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err


def test_limits_are_strict_where_rows_sit_on_them(run):
    x, noise = np.random.default_rng(0).normal(size=(2, 120))
    table = pl.DataFrame({"x": x, "y": np.clip(50 + 45 * x + 15 * noise, 0, 100)})
    model = ok.TableModel(models="ard").fit(table[:100], "y")
    ok.save(model, "m")
    table[100:].write_csv("new.csv")
    draws = model.predict_dist(table[100:]).sample(4000, 0)
    assert min(np.mean(draws == 0), np.mean(draws == 100)) > 0.02
    for limit in (0, 35, 100):
        rows = pl.read_csv(run(f"predict m new.csv --above {limit} --below {limit}").out.encode())
        assert rows.columns[-4:] == ["upper", "p_above", "p_below", "warning"]
        assert_allclose(rows["p_above"], np.mean(draws > limit, axis=0), atol=0.035)
        assert_allclose(rows["p_below"], np.mean(draws < limit, axis=0), atol=0.035)
    assert "finite number" in run("predict m new.csv --above nan").err
    ok.save(ok.TableModel(models="logistic").fit(ok.read_table("t.csv"), "ill"), "m")
    assert "holds classes" in run("predict m t.csv --below 1").err


@pytest.mark.usefixtures("blank_figures")
def test_doubtful_costs_are_questioned_once(run):
    words(run(f"{FIT} --refer-cost 0.4"))
    for costs, status, message in [
        ("decision,control,<b>case\ncontrol,0,5\n<b>case,1,0", 0, "transpose the table"),
        ("do,control,<b>case\nwait,0,5\ntreat,1,0", 2, "transpose the table"),
        ("truth,control,<b>csae\ncontrol,0,1\n<b>case,5,0", 0, "no column '<b>case'"),
        ("truth,control\ncontrol,0\n<b>case,5", 0, "no column '<b>case'"),
    ]:
        Path("costs.csv").write_text(costs)
        result = run("predict t.occam t.csv --costs costs.csv")
        assert (result.status, result.err.count(message)) == (status, 1), result.err


@pytest.mark.usefixtures("blank_figures")
def test_a_column_of_referral_costs_replaces_the_saved_price(run):
    words(run(f"{FIT} --costs costs.csv --refer-cost 0.1"))
    expected = json.loads(run("evaluate t.occam t.csv --refer-cost 0.4 --json").out)
    for name in ("refer", "Refer"):
        Path("own.csv").write_text(f"truth,control,<b>case,{name}\ncontrol,0,1,.4\n<b>case,5,0,.4")
        assert BANDS in words(run("evaluate t.occam t.csv --costs own.csv"))
        assert json.loads(run("evaluate t.occam t.csv --costs own.csv --json").out) == expected


def test_the_log_odds_are_not_named_like_an_input(run):
    pl.read_csv("t.csv").rename({"<i>marker": "z"}).write_csv("t.csv")
    words(run(FIT))
    described = words(run("describe t.occam"))
    assert all(part in described for part in (" zz = ", " × z ", "exp(-zz)"))


def test_policy_says_once_what_the_log_does_not_cover(run):
    steps = np.arange(120)
    log = {"unit": steps // 10, "wear": steps % 2, "job": np.where(steps % 2, "mend", "run")}
    pl.DataFrame(log | {"profit": steps % 2}).write_csv("log.csv")
    command = (
        "policy log.csv --state wear --action job --reward profit --episode unit --discount 0.9"
    )
    result, gap = run(command), "does not cover 'mend'"
    assert (result.out + result.err).count(gap) == 1
    assert run(f"{command} --json").err.count(gap) == 1
