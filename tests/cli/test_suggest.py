import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import occamkit as ok


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    rng = np.random.default_rng(0)
    heat, ratio = rng.integers(20, 90, 25), rng.random(25).round(2)
    y = 10 * ratio - (heat - 60) ** 2 / 100 + 0.1 * rng.normal(size=25)
    table = {"heat": [f"{value} °C" for value in heat], "a=b": ratio, "y": y}
    path = tmp_path_factory.mktemp("suggest") / "model.occam"
    ok.save(ok.TableModel(models="gp", n_jobs=1).fit(table, "y"), path)
    return path


def test_a_batch_is_printed_and_can_be_predicted(run, model):
    result = run(f"suggest {model} --maximize --count 2 --fix a=b=0,5 --decimal ,")
    batch = pl.read_csv(io.StringIO(result.out))
    assert batch.columns == ["heat", "a=b", "predicted", "std", "lower", "upper", "warning"]
    assert batch["a=b"].to_list() == [0.5, 0.5]
    assert abs(batch["heat"][0] - 60) <= 3

    assert run(f"suggest {model} --below 3 --fix heat=40°C --out next.csv").err.startswith(
        "Wrote 5"
    )
    again = pl.read_csv(io.StringIO(run(f"predict {model} next.csv --below 3").out))
    assert np.allclose(again["occam_p_below"], again["p_below"])


def test_goals_factors_constraints_and_a_shared_input(run, model):
    space = "--factor heat=30:100:5 --constraint heat<=75 --same heat"
    result = run(f"suggest {model} --goal y=max --goal y>5 {space} --count 3")
    batch = pl.read_csv(io.StringIO(result.out))
    assert batch.columns[-3:] == ["p_above", "p_limits", "warning"]
    assert set(batch["heat"]) in ({55}, {60}, {65})
    assert batch["a=b"].n_unique() == 3
    assert len(run(f"suggest {model} --explore").out.splitlines()) == 6


def test_candidates_come_back_as_they_were_typed(run, model):
    Path("new.csv").write_text("id;heat;a=b\n007;25;0,125\n=1+1;60,0;0,955\nx;61;0,1\n")
    result = run(f"suggest {model} --maximize --candidates new.csv --count 1")
    assert result.out.splitlines()[1].startswith("'=1+1;60,0;0,955;9,")
    assert "Only 3 rows" in run(f"suggest {model} --minimize --candidates new.csv").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "exactly one goal"),
        ("--maximize --fix heat", "--fix takes a name and a value"),
        ("--maximize --fix heat=1 --fix heat=2", "heat is fixed twice"),
        ("--goal y", "--goal takes a target and a goal"),
        ("--goal y=max --maximize", "--goal names its own target"),
        ("--goal z=max", "no target 'z'"),
        ("--maximize --same time", "cannot be kept the same"),
        ("--maximize --fix heat=", "Give it a value"),
        ("--maximize --fix heat=300K", "fitted in '°C'"),
        ("--maximize --candidates a.csv --out a.csv", "would overwrite the candidates"),
    ],
)
def test_bad_input_gets_one_line(run, model, options, message):
    result = run(f"suggest {model} {options}")
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_a_limit_out_of_reach_gets_a_note(run, model):
    Path("new.csv").write_text("heat;a=b\n25;0,125\n60;0,955\n")
    for limit, is_noted in [("--above 5", False), ("--above 50", True), ("--below -90", True)]:
        result = run(f"suggest {model} {limit} --candidates new.csv --count 2")
        assert (result.status, "under a 5% chance" in result.err) == (0, is_noted)


def test_a_table_of_results_is_not_overwritten_but_an_earlier_batch_is(run, model):
    line = f"suggest {model} --maximize --count 1 --out runs.csv"
    for text, status in [("30,0.5,4,\n40,0.5,6,5.5\n", 2), ("40,0.5,6,5.5\n", 0)]:
        Path("runs.csv").write_text(f"heat,a=b,y,predicted\n{text}")
        assert run(line).status == status
        assert (text in Path("runs.csv").read_text()) == bool(status)


def test_a_range_may_surround_its_target_and_an_empty_candidate_is_passed_over(run, model):
    Path("new.csv").write_text("id,heat,a=b\n1,,\n2,25,0.125\n3,60,0.955\n")
    line = f"suggest {model} --candidates new.csv --goal"
    assert run(f"{line} 2<=y<=9").out == run(f"{line} y=2:9").out
    assert sorted(pl.read_csv(run(f"{line} y=max").out.encode())["id"]) == [2, 3]
