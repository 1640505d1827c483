import csv
import io
from pathlib import Path

import polars as pl
import pytest

HEADER = "state,action,next_state,probability,reward\n"
ROBOT = HEADER + (
    "high,search,high,0.8,5\nhigh,search,low,0.2,5\nhigh,wait,high,1,1\n"
    "low,search,low,0.6,5\nlow,search,high,0.4,-3\nlow,wait,low,1,1\nlow,recharge,high,1,0\n"
)


@pytest.fixture
def solve(run):
    def solve(text, options):
        Path("model.csv").write_text(text)
        result = run(f"solve model.csv {options}")
        rows = list(csv.reader(io.StringIO(result.out), delimiter=";" if ";" in text else ","))
        result.rows = [(*row[:-1], round(float(row[-1].replace(",", ".")), 6)) for row in rows[1:]]
        return result

    return solve


def test_policy_values_and_bound(solve):
    result = solve(ROBOT, "--discount 0.9")
    assert result.out.startswith("state,action,value\n")
    assert result.rows == [("high", "search", 42.372881), ("low", "recharge", 38.135593)]
    assert 0 < float(result.err.split()[-1].rstrip(".")) <= 1e-6


def test_horizon_and_average(solve):
    assert solve(ROBOT, "--horizon 2").rows == [
        ("1", "high", "search", 9.36),
        ("1", "low", "recharge", 5),
        ("2", "high", "search", 5),
        ("2", "low", "search", 1.8),
    ]
    assert [row[-1] for row in solve(ROBOT, "--average").rows] == [4.166667] * 2


@pytest.mark.parametrize(("column", "option"), [("Cost", ""), ("reward", "--minimize")])
def test_costs_names_repeats_and_terminal_states(solve, column, option):
    result = solve(
        f"State,Action,Next State,Probability,{column}\n007,none,NA,50%,1\n007,none,NA,50%,3\n"
        '007,fly,1.10,100%,9\nNA,=go,1.10,100%,4\n"1,2",walk,007,100%,0.5\n',
        f"--discount 1 {option}",
    )
    assert result.rows == [
        ("007", "none", 6),
        ("NA", "'=go", 4),
        ("1,2", "walk", 6.5),
        ("1.10", "", 0),
    ]
    assert "(terminal states): '1.10'" in result.err
    assert "repeat an outcome (1 in all)" in result.err


def test_decimal_commas_and_parquet(solve):
    text = HEADER.replace(",", ";") + "1.1;a;1.1;0,5;1,5\n1.1;a;2.50;0,5;1,5\n"
    assert solve(text, "--discount 1").rows == [("1.1", "a", 3), ("2.50", "", 0)]
    assert solve(text, "--discount 1 --out policy.parquet").out == ""
    assert pl.read_parquet("policy.parquet")["state"].to_list() == ["1.1", "2.50"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (ROBOT.replace("0.6", "0.5"), "--average", "'search' sum to 0.9, not 1, from line 5"),
        (ROBOT.replace("0.6", "-0.6"), "--average", "'-0.6' at line 5"),
        (ROBOT.replace("0.4,-3", "0.4,"), "--average", "'reward' has no value at line 6"),
        (ROBOT.replace("search,low,0.2", "search,Low,0.2"), "--average", "only 'low' has rows"),
        (ROBOT.replace("next_state", "to"), "--average", "no column 'next_state'"),
        (HEADER, "--average", "no rows"),
        (ROBOT, "--discount 1", "state 'high' is unbounded"),
        (ROBOT, "--discount 95", "from 0 to 1"),
        (ROBOT, "", "Give --discount"),
        (ROBOT, "--average --horizon 3", "cannot be combined"),
        (ROBOT, "--average --out model.csv", "would overwrite"),
    ],
)
def test_bad_input_gets_one_line(solve, text, options, message):
    result = solve(text, options)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
