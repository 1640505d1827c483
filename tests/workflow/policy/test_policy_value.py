import json
import runpy
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import occamkit as ok
from occamkit.cli import main
from occamkit.workflow.policy import TablePolicy, value_sentences

STUDY = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/reproduce/_replacement.py"))
DISCOUNT, ROLES, Plant = STUDY["DISCOUNT"], STUDY["ROLES"], STUDY["Plant"]
DISCRETE, CONTINUOUS, FATAL = Plant(), Plant(continuous=True), Plant(fatal=True)


@pytest.fixture(scope="module")
def first():
    return DISCRETE.log(100, 60, 40)


@pytest.fixture(scope="module")
def policy(first):
    return DISCRETE.learn(first)


def words(value):
    return " ".join(value_sentences(value))


@pytest.mark.parametrize("plant", [DISCRETE, CONTINUOUS])
def test_the_interval_covers_the_exact_gain_and_is_no_wider_than_it_must_be(plant):
    policy = plant.learn(plant.log(100, 60, 40))
    values = pl.DataFrame([policy.evaluate(plant.log(seed, 30, 40)) for seed in range(25)])
    gain, lower, upper = values.select("gain", "lower", "upper").to_numpy().T
    truth = plant.true_gain(policy)
    assert np.sum((lower <= truth) & (truth <= upper)) >= 20
    assert np.median(upper - lower) < 1.5 * 3.29 * np.sqrt(np.mean((gain - truth) ** 2))
    for habit in (np.zeros_like, lambda wear: 1.0 * (wear >= 6)):
        value = policy.evaluate(plant.log(0, 60, 40, habit))
        assert (value["verdict"], value["gain"], value["lower"]) == ("cannot tell", None, None)
        assert "'replace' where wear is" in value["reason"]


def test_with_few_states_the_values_are_those_of_the_counted_model(policy):
    log = DISCRETE.log(1, 60, 40).sort("machine", "week")
    steps = log.with_columns(to=pl.col("wear").shift(-1).over("machine")).drop_nulls()

    def counted(rows):
        here, there = (rows[name].cast(int).to_numpy() for name in ("wear", "to"))
        moves = np.zeros((9, 9))
        np.add.at(moves, (here, there), 1)
        system = np.diag(moves.sum(axis=1)) - DISCOUNT * moves
        return np.linalg.solve(system, np.bincount(here, rows["profit"]))[0]

    value = policy.evaluate(log)
    own = counted(steps.filter(steps["job"].to_numpy() == policy.predict(steps)))
    assert_allclose([value["policy_value"], value["logged_value"]], [own, counted(steps)], 1e-6)
    assert_allclose(value["gain"], own - counted(steps), 1e-6)


def test_episodes_that_end_on_the_last_row_recorded_do_not_bias_the_values():
    # One step in five is the last, and each earns 1. Only the first of two rows can be followed.
    rows = [(m, 0, 0, "ab"[m % 2], 1, m % 5 == 0) for m in range(100)]
    rows += [(m, 1, 0, "ab"[m % 2], 1, m // 5 % 5 == 0) for m in range(100) if m % 5]
    log = pl.DataFrame(rows, ["machine", "week", "wear", "job", "profit", "end"], orient="row")
    policy = TablePolicy(1).fit(log, **ROLES, terminal="end")
    value = policy.evaluate(log.with_columns(pl.col("machine") + 100))
    assert_allclose([value["policy_value"], value["logged_value"]], 5, 1e-6)


def test_short_episodes_give_the_gain_over_a_whole_life():
    policy = FATAL.learn(FATAL.log(100, 60, 40))
    value = policy.evaluate(FATAL.log(0, 4000, 8))
    assert abs(value["gain"] - FATAL.true_gain(policy)) < value["upper"] - value["lower"] < 2.5


def test_steps_that_the_policy_was_learned_from_are_left_out(policy, first):
    renamed = first.with_columns(pl.col("machine") + 1000)
    rounded = first.cast({"profit": pl.Float32}).reverse()
    later = first.filter(pl.col("week") > 20).cast({"machine": pl.String})
    for known in (first, renamed, rounded, later):
        assert "it was learned from all of these steps" in policy.evaluate(known)["reason"]
    other = DISCRETE.log(1, 60, 40)
    alone, mixed = policy.evaluate(other), policy.evaluate(pl.concat([other, renamed]))
    assert (alone["steps"], mixed["gain"]) == (60 * 39, pytest.approx(alone["gain"]))
    assert "but different values, so they count as new" in words(alone)
    assert "Left out 2,340 steps that the policy was learned from, in 60 episodes" in words(mixed)
    assert policy.evaluate(DISCRETE.log(100, 60, 55))["steps"] == 60 * 15


def test_a_date_is_known_again_as_a_time_of_day(first):
    dated = first.with_columns(week=date(2024, 1, 1) + pl.duration(weeks=pl.col("week").cast(int)))
    part = dated.filter(pl.col("week") > date(2024, 2, 1)).cast({"week": pl.Datetime("ms")})
    assert "learned from all" in DISCRETE.learn(dated).evaluate(part)["reason"]


def test_one_long_episode_is_cut_into_stretches_and_a_few_short_ones_cannot_tell(policy):
    long = DISCRETE.learn(DISCRETE.log(0, 1, 3001)).held_out_
    assert (long["part"], long["steps"]) == ("the last third of each episode", 1000)
    assert long["verdict"] == "better"
    assert "cut into 40 segments" in words(long)
    assert "too few episodes" in policy.evaluate(DISCRETE.log(0, 4, 30))["reason"]


def test_unknown_actions_labels_and_ranges_are_noted(first):
    policy = TablePolicy(DISCOUNT).fit(
        first.with_columns(site=pl.lit("north")), **ROLES | {"state": ["site", "wear"]}
    )
    log = DISCRETE.log(1, 60, 40).with_columns(site=pl.lit("north"))

    def changed(where, **cells):
        new = {name: pl.when(where).then(pl.lit(v)).otherwise(name) for name, v in cells.items()}
        return policy.evaluate(log.with_columns(**new))

    oiled = changed((pl.col("week") == 5) & (pl.col("job") == "run"), job="oil")
    assert "does not know the action 'oil'" in words(oiled)
    assert oiled["logged_value"] == pytest.approx(policy.evaluate(log)["logged_value"])
    assert changed(pl.col("machine") < 7, site="east")["episodes"] == 53
    assert "site is east" in changed(pl.col("week") > 9, site="east")["reason"]
    rare = changed((pl.col("week") > 30) & (pl.col("machine") < 5), site="east")
    assert rare["verdict"] == "better"
    assert "the policy reaches states that the log does not cover" in words(rare)
    assert "outside the range of 0 to 8" in words(changed(pl.col("wear") == 8, wear=80))


def test_a_log_of_the_policy_itself_shows_no_gain_and_a_wrong_policy_a_loss(policy, first):
    def habit(wear):
        return 1.0 * (policy.predict({"wear": wear}) == "replace")

    assert "gains nothing" in words(policy.evaluate(DISCRETE.log(1, 30, 20, habit)))
    wrong = DISCRETE.learn(first.with_columns(-pl.col("profit")))
    assert wrong.evaluate(DISCRETE.log(1, 60, 40))["verdict"] == "worse"


def test_a_state_that_hides_something_is_noticed(policy):
    log = DISCRETE.log(1, 60, 40)
    assert "miss something" not in words(policy.evaluate(log))
    hidden = log.with_columns(pl.col("profit") + 10 * (pl.col("machine") % 2))
    assert "miss something" in words(policy.evaluate(hidden))


def test_evaluate_needs_no_flags(policy, tmp_path, capsys):
    model, table, log = tmp_path / "p.occam", tmp_path / "log.csv", DISCRETE.log(1, 30, 40)
    ok.save(policy, model)
    log.write_csv(table)
    assert main(["evaluate", str(model), str(table), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == policy.evaluate(log)
