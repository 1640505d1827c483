import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import occamkit as ok
from occamkit.cli import main
from occamkit.errors import DataWarning, InputError, TableError
from occamkit.rl.batch._optimism import corrected_values, optimism
from occamkit.workflow.policy import TablePolicy, read_log

ROLES = {"action": "job", "reward": "profit", "episode": "pump"}


@pytest.fixture(scope="module")
def pumps():
    """Running earns 10 - 3 wear and adds to the wear. Mending costs 2, or 12 at a remote site."""
    rng, rows = np.random.default_rng(0), []
    for pump in range(40):
        wear, site = 0, ("near", "remote")[pump % 2]
        for week in range(30):
            mend = rng.random() < 0.25
            profit = (-2, -12)[pump % 2] if mend else 10 - 3 * wear
            rows.append((f"P{pump}", week, wear, site, "mend" if mend else "run", profit))
            wear = 0 if mend else min(wear + 1, 7)
    names = ["pump", "week", "wear", "site", "job", "profit"]
    return pl.DataFrame(rows, names, orient="row").sample(fraction=1, shuffle=True, seed=0)


@pytest.fixture(scope="module")
def learned(pumps):
    return TablePolicy(0.9).fit(pumps, state=["wear", "site"], **ROLES, time="week")


def exact_q(cost):
    wear, values = np.arange(8), np.zeros(8)
    for _ in range(400):
        run = 10 - 3 * wear + 0.9 * values[np.minimum(wear + 1, 7)]
        q = np.c_[np.full(8, 0.9 * values[0] - cost), run]
        values = q.max(axis=1)
    return q


@pytest.mark.parametrize(("site", "cost"), [("near", 2), ("remote", 12)])
def test_a_shuffled_log_gives_the_optimal_policy(learned, site, cost, tmp_path):
    ok.save(learned, tmp_path / "policy.occam")
    table = {"site": [site] * 8, "wear": np.arange(8)}
    added = ok.load(tmp_path / "policy.occam").predict_table(table)
    assert_allclose(added.select("value_mend", "value_run"), exact_q(cost), atol=1e-3)
    assert list(learned.predict(table)) == [("mend", "run")[a] for a in exact_q(cost).argmax(1)]


def test_rules_count_the_rows_that_they_describe(learned, pumps):
    steps = pumps.filter(pl.col("week") < 29)
    last_run = np.flatnonzero(exact_q(2).argmax(axis=1))[-1]
    there = steps.filter(pl.col("wear") <= last_run)
    first = learned.rules_[0]
    assert (first.where, first.action) == (f"wear is at most {last_run}", "run")
    assert (first.steps, first.steps_with_action) == (there.height, (there["job"] == "run").sum())
    assert sum(rule.steps for rule in learned.rules_) == steps.height
    assert f"When wear is at most {last_run}: run." in learned.summary()


def test_strange_rows_are_flagged(learned):
    added = learned.predict_table({"wear": [0, 50, None, 1], "site": ["near"] * 3 + ["moon"]})
    assert added["predicted"].to_list() == ["run", "mend", None, None]
    assert added["support"].to_list()[1:] == [0, 0, 0]
    assert added["warning"].to_list() == [
        None,
        "wear is outside the log's range of 0 to 7; the log has no similar step",
        "wear is missing",
        "site 'moon' is not in the log",
    ]


def test_an_action_is_not_chosen_where_it_was_never_tried(pumps):
    untried = (pl.col("wear") == 3) & (pl.col("job") == "mend")
    table = pumps.with_columns(job=pl.when(~untried).then("job"))
    with pytest.warns(DataWarning, match="does not cover 'mend'"):
        fitted = TablePolicy(0.9).fit(table, state=["wear", "site"], **ROLES, time="week")
    row = fitted.predict_table({"wear": [3], "site": ["near"]}).row(0, named=True)
    assert (row["predicted"], row["value_mend"]) == ("run", None)


def test_a_stray_action_is_noted_and_shown_as_text(pumps):
    stray = (pl.col("pump") == "P0") & (pl.col("week") == 0)
    table = pumps.with_columns(job=pl.when(stray).then(pl.lit("\x1b[1mrun")).otherwise("job"))
    with pytest.warns(DataWarning):
        summary = TablePolicy(0.9).fit(table, state="wear", **ROLES, time="week").summary()
    assert "Check the spelling" in summary
    assert "\x1b" not in summary


def test_interleaved_episodes_end_or_are_cut_off():
    table = {
        "pump": ["a", "b", "c", "a", "b", "c"],
        "wear": [1, 2, 3, 4, 5, 6],
        "job": ["run", "run", "run", "mend", "mend", None],
        "profit": [1, 2, 3, 4, 5, -10],
        "broke": ["no", "no", "no", "yes", "no", "yes"],
    }
    cut = read_log(table, state="wear", **ROLES).transitions
    assert (cut.next_states.ravel().tolist(), cut.terminal.any()) == ([4, 5, 6], False)
    ended = read_log(table, state="wear", **ROLES, terminal="broke").transitions
    assert ended.rewards.tolist() == [1, 4, 2, -7]
    assert ended.terminal.tolist() == [False, True, False, True]


@pytest.mark.parametrize(
    ("change", "roles", "message"),
    [
        ({}, {"time": None}, "Give --time week"),
        ({"week": 1}, {}, "in the same episode"),
        ({"pump": None}, {}, "'pump' is missing at row 1"),
        ({"job": "run"}, {}, "1 different action"),
        ({"profit": None}, {}, "no complete step"),
        ({}, {"state": "job"}, "both --state and --action"),
        ({"cost": 3}, {"reward": "cost"}, "Give it as --cost"),
        ({}, {"state": "waer"}, "Did you mean 'wear'"),
    ],
)
def test_bad_logs_are_refused(pumps, change, roles, message):
    table = pumps.with_columns(**{name: pl.lit(value) for name, value in change.items()})
    with pytest.raises(TableError, match=message):
        read_log(table, **{"state": "wear", "time": "week", **ROLES, **roles})


def test_the_command_saves_and_describes_the_policy(pumps, learned, tmp_path, capsys):
    pumps.write_csv(tmp_path / "pumps.csv", separator=";")
    options = "--state wear,site --action job --reward profit --episode pump --time week"
    arguments = [str(tmp_path / "pumps.csv"), *options.split(), "--discount", "0.9", "--json"]
    assert main(["policy", *arguments]) == 0
    assert json.loads(capsys.readouterr().out)["rules"] == learned.describe()["rules"]
    assert ok.load(tmp_path / "pumps.occam").rules_ == learned.rules_


def test_predict_and_describe_take_a_policy(learned, tmp_path, capsys):
    model, today, out = (str(tmp_path / name) for name in ("p.occam", "today.csv", "out.csv"))
    ok.save(learned, model)
    pl.DataFrame({"id": range(8), "wear": range(8), "site": "remote"}).write_csv(today)
    assert main(["predict", model, today, "--out", out]) == 0
    best = [("mend", "run")[a] for a in exact_q(12).argmax(axis=1)]
    assert pl.read_csv(out).select("id", "predicted").rows() == list(enumerate(best))
    capsys.readouterr()
    assert main(["describe", model]) == 0
    printed = capsys.readouterr().out
    assert "Checked on 13 of the 40 episodes, with a trial policy" in printed
    assert "The saved policy was learned from the whole log" in printed
    assert main(["describe", model, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["held_out"]["verdict"] == "better"


def test_a_cost_is_made_small(pumps, learned):
    costs = pumps.with_columns(cost=-pl.col("profit"))
    roles = ROLES | {"reward": None, "cost": "cost", "time": "week"}
    thrifty = TablePolicy(0.9).fit(costs, state=["wear", "site"], **roles)
    assert thrifty.rules_ == learned.rules_
    assert "the policy's costs add up to -" in thrifty.summary()
    with pytest.raises(InputError, match="either --reward"):
        read_log(costs, state="wear", **ROLES, cost="cost")


def test_values_do_not_count_on_lucky_actions():
    # No action earns anything on average, so every true value is 0.
    rng, plain, corrected = np.random.default_rng(0), [], []
    states = np.arange(12.0)[:, None]
    for _ in range(8):
        where, jobs = rng.integers(12, size=601), rng.integers(3, size=600)
        rewards = rng.normal(size=600)
        steps = ok.rl.Transitions(where[:-1], jobs, rewards - rewards.mean(), where[1:])
        agent = ok.rl.LSPI(discount=0.9).fit(steps)
        values = corrected_values(agent, optimism(agent, steps), states, agent.predict(states))
        assert (values[np.arange(12), agent.predict(states)] == values.max(axis=1)).all()
        plain.append(agent.q_values(states).max(axis=1))
        corrected.append(values.max(axis=1))
    assert np.mean(plain) > 1.5
    assert abs(np.mean(corrected)) < np.mean(plain) / 2
