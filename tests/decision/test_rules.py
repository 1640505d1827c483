import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamkit.decision import LossMatrix, decide, expected_costs, mean_cost, referral_curve
from occamkit.distributions import Categorical, Normal
from occamkit.errors import InputError

SCREENING = {"No": {"No": 0, "Yes": 1}, "Yes": {"No": 5, "Yes": 0}}
EVEN = Categorical([[0.5, 0.5]], ["No", "Yes"])


def binary(p, classes=("No", "Yes")):
    return Categorical(np.column_stack([1 - np.asarray(p), p]), classes)


def test_decisions_match_brute_force_in_any_order_of_rows():
    rng = np.random.default_rng(0)
    dist = Categorical(rng.dirichlet(np.ones(3), 50), list("abc"))
    costs = {k: {j: rng.normal() for j in "wxyz"} for k in "abc"}
    sums = [
        {j: sum(p * costs[k][j] for k, p in zip("abc", row, strict=True)) for j in "wxyz"}
        for row in dist.probs
    ]
    for order in itertools.permutations("abc"):
        loss = LossMatrix([list(costs[k].values()) for k in order], order, list("wxyz"))
        assert loss == LossMatrix.from_mapping(costs)
        assert decide(dist, loss).tolist() == [min(row, key=row.get) for row in sums]
        assert_allclose(expected_costs(dist, loss)["y"], [row["y"] for row in sums])


def test_ties_do_not_depend_on_the_order_of_the_matrix():
    for classes in (["No", "Yes"], ["Yes", "No"]):
        assert decide(EVEN, LossMatrix.zero_one(classes)).tolist() == ["No"]
    dist = Categorical(np.random.default_rng(0).multinomial(10, [1 / 7] * 7, 500) / 10)
    assert_array_equal(decide(dist), dist.mode())


def test_costs_of_5_1_and_04_refer_between_8_and_60_percent():
    dist = binary([0.079, 0.081, 0.599, 0.601])
    assert decide(dist, SCREENING, refer_cost=0.4).tolist() == ["No", "refer", "refer", "Yes"]
    assert decide(binary([0.166, 0.167]), SCREENING).tolist() == ["No", "Yes"]
    assert_allclose(expected_costs(dist, refer_cost=0.4)["refer"], 0.4)


def test_threshold_is_the_referral_cost_under_zero_one_loss():
    dist = Categorical(np.random.default_rng(0).dirichlet(np.ones(3), 200), [1, 2, 10])
    expected = [[1, 2, 10][p.argmax()] if p.max() > 0.6 else "refer" for p in dist.probs]
    assert decide(dist, refer_threshold=0.6).tolist() == expected
    assert decide(dist, refer_cost=0.4).tolist() == expected
    assert decide(EVEN, refer_threshold=0.5).tolist() == ["refer"]


def test_mean_cost_by_hand():
    made, truth = ["No", "Yes", "refer", "Yes"], ["Yes", "No", "No", "Yes"]
    assert mean_cost(made, truth, SCREENING, refer_cost=0.4) == pytest.approx(6.4 / 4)
    weighted = mean_cost(made, truth, refer_cost=0.4, sample_weight=[3, 0, 1, 1])
    assert weighted == pytest.approx(3.4 / 5)
    assert mean_cost([1, "refer", 0], [1, 1, 1], refer_cost=0.5) == pytest.approx(0.5)


def test_each_point_of_the_curve_is_a_rule():
    rng = np.random.default_rng(0)
    dist, labels = binary(rng.integers(1, 16, 60) / 16), rng.choice(["No", "Yes"], 60)
    weights = rng.integers(0, 4, 60)
    curve = referral_curve(dist, labels, SCREENING, sample_weight=weights)
    assert curve.referral_rate[[0, -1]].tolist() == [0, 1]
    for i, cutoff in enumerate(np.minimum(curve.cutoff, 99)):
        made = decide(dist, SCREENING, refer_cost=cutoff)
        assert_allclose(curve.referral_rate[i], np.average(made == "refer", weights=weights))
        paid = mean_cost(made, labels, SCREENING, refer_cost=0.4, sample_weight=weights)
        assert_allclose(curve.mean_cost(0.4)[i], paid)
    assert_allclose(referral_curve(binary([0.1, 0.7])).cost_per_decision(), [0.2, 0.1, np.nan])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: decide(EVEN, {"No": {"a": 1}}), "leaves out 'Yes'"),
        (lambda: decide(EVEN, {"No": {"a": 1}, "yes": {"a": 1}}), "names 'yes'"),
        (lambda: decide(EVEN, {"No": {"a": 1}, "Yes": {"b": 1}}), "no cost for deciding 'b'"),
        (lambda: decide(EVEN, [[0, 1], [5, 0]]), "Name the rows"),
        (lambda: decide(Normal(0, 1)), "must be a Categorical"),
        (lambda: decide(EVEN, refer_cost=-1), "refer_cost"),
        (lambda: decide(EVEN, refer_threshold=90), "probability"),
        (lambda: decide(EVEN, refer_cost=1, refer_threshold=0.9), "Give only one"),
        (lambda: decide(binary([0.5], ["keep", "refer"]), refer_cost=1), "already"),
        (lambda: LossMatrix([[0, np.nan], [1, 0]], ["a", "b"]), "deciding 'b' when"),
        (lambda: LossMatrix(np.eye(2), ["a", "a"]), "more than once"),
        (lambda: LossMatrix(np.eye(3), ["a", "b"]), "shape"),
        (lambda: mean_cost(["refer"], ["No"]), "cost of a referral is not known"),
        (lambda: mean_cost(["1"], [1]), "same type"),
        (lambda: mean_cost([1.0], [np.nan]), "missing"),
        (lambda: mean_cost(["No"], ["Maybe"], SCREENING), "'Maybe'"),
        (lambda: referral_curve(EVEN, ["No", "No"]), "one label per row"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
