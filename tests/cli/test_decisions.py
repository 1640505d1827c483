from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import occamkit as ok


@pytest.fixture
def screening(run):
    """Fit a classifier with these labels, a third of the rows positive; return its predictor."""

    def fit(no="No", yes="Yes"):
        ill = np.arange(90) % 3 == 0
        marker = np.random.default_rng(0).normal(size=90) + 1.5 * ill
        lines = [f"{x},{yes if y else no}" for x, y in zip(marker, ill, strict=True)]
        Path("cases.csv").write_text("\n".join(["marker,ill", *lines]))
        ok.save(ok.TableModel(models="logistic").fit(ok.tables.open_table("cases.csv"), "ill"), "m")

        def predict(options=""):
            result = run(f"predict m cases.csv {options}")
            assert result.status == 0, result.err
            return pl.read_csv(result.out.encode(), infer_schema=False)

        return predict

    return fit


@pytest.mark.parametrize(
    ("no", "yes", "costs"),
    [
        ("No", "Yes", "truth,No,Yes\nNo,0,1\nYes,5,0"),
        ("No", "Yes", ",yes,no\n YES,0,5\nno,1,0"),
        ("No", "Yes", "truth;No;Yes\r\nNo;0,0;1,0\r\nYes;5,0;0,0"),
        ("0", "1", "truth,0,1\n0,0,1\n1,5,0"),
        ("0", "1", ",0,1\n0.0,0,1\n1.0,5,0"),
        ("FALSE", "TRUE", "truth,false,true\nfalse,0,1\ntrue,5,0"),
    ],
)
def test_costs_and_referral_set_the_thresholds(screening, no, yes, costs):
    predict = screening(no, yes)
    Path("costs.csv").write_text(costs)
    table = predict("--costs costs.csv")
    p = table[f"p_{yes}"].cast(float).to_numpy()
    assert table.columns[-2:] == ["decision", "warning"]
    assert_array_equal(table["decision"], np.where(p > 1 / 6, yes, no))
    referred = predict("--costs costs.csv --refer-cost 0.4")["decision"]
    assert_array_equal(referred, np.select([p < 0.08, p > 0.6], [no, yes], "refer"))
    assert referred.n_unique() == 3


def test_referral_alone_prices_a_mistake_at_one(screening):
    table = screening()("--refer-cost 0.2")
    p = table["p_Yes"].cast(float).to_numpy()
    assert_array_equal(table["decision"] == "refer", (p > 0.2) & (p < 0.8))


def test_decisions_need_not_be_classes(screening):
    predict = screening()
    Path("costs.csv").write_text("truth,wait,treat\nNo,0,1\nYes,1,0")
    table = predict("--costs costs.csv")
    assert_array_equal(table["decision"] == "treat", table["predicted"] == "Yes")


@pytest.mark.parametrize("priors", ["No=0.9,Yes=0.1", "yes=10%,no=90%"])
def test_priors_multiply_the_odds(screening, priors):
    predict = screening()
    before, after = (predict(o)["p_Yes"].cast(float).to_numpy() for o in ("", f"--priors {priors}"))
    assert_allclose(after / (1 - after), before / (1 - before) * (1 / 9) / (1 / 2))


@pytest.mark.parametrize(
    ("options", "costs", "message"),
    [
        ("--costs costs.csv", "truth,No,Yes\nNo,0,1", "'Yes'"),
        ("--costs costs.csv", "truth,No,Yes\nNo,0,1\nYse,5,0", "'Yse'"),
        ("--costs costs.csv", "truth,No,Yes\nNo,,1\nYes,5,0", "empty at line 2"),
        ("--costs costs.csv", "truth,No,Yes\nNo,0,1\nYes,high,0", "'high'"),
        ("--refer-cost -1", "", "refer_cost must be"),
        ("--priors No=0.9", "", "'Yes'"),
        ("--priors No=0.9,Yes=0.9", "", "sum to 1.8"),
        ("--priors No=0.5,Yes", "", "name each class once"),
    ],
)
def test_bad_costs_and_priors_are_named(screening, run, options, costs, message):
    screening()
    Path("costs.csv").write_text(costs)
    result = run(f"predict m cases.csv {options}")
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err


def test_the_decimal_mark_settles_ambiguous_costs(screening):
    predict = screening()
    Path("costs.csv").write_text('truth,No,Yes\nNo,0,1000\nYes,"5,000",0\n')
    table = predict("--costs costs.csv --decimal .")
    p = table["p_Yes"].cast(float).to_numpy()
    assert_array_equal(table["decision"], np.where(p > 1 / 6, "Yes", "No"))
