import io
import json
import shutil
from contextlib import chdir, redirect_stderr, redirect_stdout
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from occamkit.cli import main


@pytest.fixture(scope="module")
def first_fit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("several")
    rng = np.random.default_rng(0)
    heat, time, noise = rng.normal(size=(3, 40))
    columns = {"heat": heat, "time": time, "yield": 3 * heat + 0.1 * noise, "a=b": time - noise / 9}
    pl.DataFrame(columns | {"ok": heat + noise > 0}).write_csv(folder / "runs.csv")
    line = "fit runs.csv --target yield --target a=b,ok --models gp --positive ok=false"
    with (
        chdir(folder),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
    ):
        status = main(line.split())
    assert status == 0, err.getvalue()
    return SimpleNamespace(folder=folder, out=out.getvalue(), err=err.getvalue())


@pytest.fixture
def fitted(first_fit, tmp_path):
    shutil.copytree(first_fit.folder, tmp_path, dirs_exist_ok=True)
    return first_fit


def test_fit_and_describe_cover_every_target(run, fitted):
    assert "A model of a=b from 2 inputs" in fitted.out
    assert fitted.err.count("Plan:") == 1
    about = json.loads(run("describe runs.occam --json").out)
    assert about["target"] == list(about["targets"]) == ["yield", "a=b", "ok"]
    assert about["targets"]["ok"]["evaluation"]["positive_class"] == "false"
    assert run("describe runs.occam").out.count("Log evidence") == 3


def test_predict_names_columns_by_target(run, fitted):
    result = run("predict runs.occam runs.csv --above yield=0 --below a=b=1 --refer-cost ok=0.1")
    assert pl.read_csv(io.StringIO(result.out)).columns[5:] == [
        *(f"yield_{name}" for name in ("predicted", "std", "lower", "upper", "p_above")),
        *(f"a=b_{name}" for name in ("predicted", "std", "lower", "upper", "p_below")),
        *(f"ok_{name}" for name in ("predicted", "p_false", "p_true", "decision")),
        "warning",
    ]


def test_evaluate_scores_those_that_are_there(run, fitted):
    pl.read_csv("runs.csv").drop("a=b").write_csv("new.csv")
    result = run("evaluate runs.occam new.csv --json")
    assert list(json.loads(result.out)) == ["yield", "ok"]
    assert "a=b is missing in 40 of 40 rows" in result.err
    assert run("evaluate runs.occam runs.csv").out.count("Tested on 40 rows") == 3


def test_suggest_takes_a_target(run, fitted):
    result = run("suggest runs.occam --target yield --above 99 --count 1")
    assert "yield_p_above" in result.out
    assert "under a 5% chance" in result.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("suggest runs.occam --maximize", "Choose with --target yield."),
        ("predict runs.occam runs.csv --above yeild=3", "one of 'yield', 'a=b', 'ok'"),
        ("predict runs.occam runs.csv --above high", "--above cannot take 'high'"),
        ("fit runs.csv --target yield,ok --keep ok", "'ok' cannot be kept"),
    ],
)
def test_a_mistake_gets_one_line(run, fitted, line, message):
    result = run(line)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err


@pytest.mark.usefixtures("blank_figures")
def test_each_target_gets_its_equation(run):
    x, z = np.random.default_rng(0).normal(size=(2, 40))
    pl.DataFrame({"x": x, "up": 2 * x + z / 1e3, "down": z / 1e3 - x}).write_csv("lines.csv")
    run("fit lines.csv --target up,down --models linear --no-compare")
    each = json.loads(run("describe lines.occam --json").out)["targets"].values()
    slopes = [one["equation"]["outputs"][0]["terms"][1]["coefficient"] for one in each]
    assert slopes == pytest.approx([2, -1], abs=1e-3)
    assert run("describe lines.occam").out.count("The equation:") == 2


@pytest.mark.usefixtures("blank_figures")
def test_weights_errors_and_bounds_may_each_be_for_one_target(run):
    x = np.linspace(-1, 1, 20)
    columns = {"x": x, "a": np.sin(9 * x) / 9 + x, "b": x**2, "sd": 0.1 + 0 * x, "n": 3 + 0 * x}
    pl.DataFrame(columns).write_csv("t.csv")
    line = "fit t.csv --target a,b --models gp --json --weights b=n --errors a=sd --bounds"
    each = json.loads(run(f"{line} -2: --bounds b=0:1").out)["targets"]
    assert [(one["rows"], len(one["inputs"])) for one in each.values()] == [(20, 1), (60, 1)]
    assert "a is never below -2, so the predictions stay in that range." in each["a"]["notes"]
    assert (
        "b is never below 0 or above 1, so the predictions stay in that range."
        in each["b"]["notes"]
    )
    assert not run("evaluate t.occam t.csv").err
    assert "as in 0:100" in run(f"{line} 0-1").err
    assert "'a' has '-1.04" in run(f"{line} 0:1").err
