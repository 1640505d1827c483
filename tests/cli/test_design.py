from pathlib import Path

import polars as pl
import pytest

import occamkit as ok
from occamkit.tables import write_table

DESIGN = "design --factor a=0:10 --factor b=0:10:0.5 --factor k=x,y --constraint a+b<=12"


def test_the_printed_design_keeps_its_constraint(run):
    runs = pl.read_csv(run(f"{DESIGN} --count 9 --target y,z").out.encode())
    assert runs.columns == ["a", "b", "k", "y", "z"]
    assert runs.height == 9
    assert (runs["a"] + runs["b"]).max() <= 12


@pytest.mark.parametrize("name", ["runs.csv", "runs.xlsx"])
def test_only_a_design_without_results_is_replaced(run, name):
    line = f"{DESIGN} --target y --out {name}"
    run(line)
    assert "replaces" in run(f"{line} --seed 1").err
    write_table(ok.read_table(name).with_columns(y=pl.col("a") - pl.col("b") ** 2), name)
    before = Path(name).read_bytes()
    result = run(line)
    assert (result.status, Path(name).read_bytes()) == (2, before)
    assert "may hold results" in result.err


def test_an_empty_space_gets_one_line(run):
    result = run(f"{DESIGN} --constraint a>=9 --constraint b>=4")
    assert result.status == 2
    assert result.err.splitlines() == [
        "Error: No row can meet all of these: a+b<=12; a>=9; b>=4. Loosen one."
    ]


def test_more_runs_follow_the_earlier_ones(run):
    Path("first.csv").write_text("a;y\n0,5;failed\n1,5;failed\n")
    line = "design --factor a=0.5:2:0.5 --count 2 --after first.csv"
    assert sorted(run(line).out.split()) == ["1.0", "2.0", "a"]
    assert "would overwrite the earlier runs" in run(f"{line} --out first.csv").err
