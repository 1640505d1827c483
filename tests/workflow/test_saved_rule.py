import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn import metrics
from statsmodels.emplike.descriptive import DescStat

from occamkit.decision import LossMatrix
from occamkit.metrics._intervals import area_under_curve, mean_of_outcomes
from occamkit.workflow.decisions._rule import Rule
from occamkit.workflow.decisions._scores import rule_scores
from occamkit.workflow.text._rule_words import rule_sentences, score_sentences

TWO, THREE = ("No", "Yes"), ("a", "b", "c")
SCREENING = LossMatrix([[0, 1], [5, 0]], TWO)
ACTIONS = LossMatrix([[0, 0.5, 4], [10, 2, 0]], TWO, ["wait", "test", "treat"])
UNEVEN = LossMatrix([[0, 1, 1], [2, 0, 1], [4, 4, 0]], THREE)


def rule(costs=None, refer_cost=None, positive="Yes"):
    return Rule(TWO, costs, refer_cost, positive)


def cases(n=400):
    rng = np.random.default_rng(0)
    p = special.expit(rng.normal(-1, 2, n)).round(2)
    return np.column_stack([1 - p, p]), 1.0 * (rng.random(n) < p)


def ends(scores, name):
    return [scores[name + end] for end in ("", "_lower", "_upper")]


@pytest.mark.parametrize(
    ("chosen", "words"),
    [
        (rule(SCREENING, 0.4), "“No” below 8%, refer between 8% and 60%, decide “Yes” above 60%."),
        (rule(SCREENING, 0.4, "No"), "of “No”: decide “Yes” below 40%, refer between 40% and 92%"),
        (rule(SCREENING), "decide “No” below 16.7%, decide “Yes” above 16.7%."),
        (rule(SCREENING, 0.9), "16.7%. Referral never pays at a cost of 0.9. Rows would be"),
        (rule(SCREENING, 2), "less than 0.833."),
        (rule(None, 0.5), "never pays"),
        (rule(None, 0.0), "always refer"),
        (rule(None, 1e-5), "refer between 0.001% and 99.999%"),
        (rule(ACTIONS), "decide “test” between 5.88% and 63.6%, decide “treat” above"),
        (rule(LossMatrix([[1, 0], [5, 0]], TWO)), "always decide “Yes”"),
        (Rule(THREE, None, 0.2), "likeliest class, but refer unless its probability is above 80%."),
        (
            Rule(THREE, None, 0.7),
            "never pays at a cost of 0.7. Rows would be referred if it cost less than 0.667.",
        ),
        (Rule(THREE, UNEVEN, 0.5), "least expected cost, but refer unless that is below 0.5."),
    ],
)
def test_a_rule_in_words(chosen, words):
    assert words in " ".join(rule_sentences(chosen.describe()))


def test_scores_agree_with_scikit_learn_and_scipy():
    probs, y = cases()
    scores, p = rule_scores(rule(SCREENING, 0.405), probs, y), probs[:, 1]
    kept, called = (p < 0.081) | (p > 0.595), p > 0.595
    tn, fp, fn, tp = metrics.confusion_matrix(y[kept], called[kept]).ravel()
    for name, hits, rows in [
        ("sensitivity", tp, tp + fn),
        ("specificity", tn, tn + fp),
        ("positive_predictive_value", tp, tp + fp),
        ("negative_predictive_value", tn, tn + fn),
        ("referral_rate", np.sum(~kept), len(y)),
    ]:
        interval = stats.binomtest(hits, rows).proportion_ci(method="wilson")
        assert_allclose(ends(scores, name), [hits / rows, *interval])
    assert_allclose(scores["auc"], metrics.roc_auc_score(y, p))
    paid = np.where(kept, np.where(called, 1 - y, 5 * y), 0.405)
    assert fn > 0
    assert_allclose(ends(scores, "mean_cost"), [paid.mean(), *DescStat(paid).ci_mean()], rtol=1e-4)


def test_the_interval_of_the_auc_agrees_with_the_bootstrap():
    probs, y = cases()
    p, rng = probs[:, 1], np.random.default_rng(0)
    drawn = (rng.choice(p[y == k], (2000, np.sum(y == k))) for k in (1, 0))
    areas = stats.mannwhitneyu(*drawn, axis=1).statistic / (y.sum() * (1 - y).sum())
    assert_allclose(area_under_curve(p, y == 1)[1:], np.quantile(areas, [0.025, 0.975]), atol=0.008)


def test_a_perfect_record_on_few_rows_claims_no_certainty():
    assert area_under_curve(np.arange(10.0), np.arange(10) > 4)[1] < 0.7
    # With no mistake in n rows, the likelihood ratio of a rate r is (1 - r)^n.
    upper = 5 * (1 - np.exp(-stats.chi2.ppf(0.95, 1) / 40))
    found = mean_of_outcomes(np.array([0.0, 1, 5]), np.array([20, 0, 0]))
    assert_allclose(found, [0, 0, upper], rtol=1e-5)


def test_shares_of_no_rows_are_undefined():
    scores = rule_scores(rule(SCREENING), np.array([[0.99, 0.01]] * 3), np.zeros(3)) | {"rows": 3}
    for name in ("sensitivity", "positive_predictive_value", "auc"):
        assert ends(scores, name) == [None] * 3
    assert scores["specificity"] == 1
    assert "sensitivity undefined" in score_sentences(scores)[0]


def test_an_action_speaks_for_the_class_that_it_suits_best():
    probs, y = cases()
    scores, p = rule_scores(rule(ACTIONS), probs, y) | {"rows": len(y)}, probs[:, 1]
    kept = (p < 0.0588) | (p > 0.636)
    assert_allclose(scores["sensitivity"], metrics.recall_score(y[kept], p[kept] > 0.5))
    assert scores["referral_rate"] == 0
    assert f"stands for no class ({np.sum(~kept)})" in " ".join(score_sentences(scores))


def test_several_classes_are_each_scored_against_the_rest():
    rng = np.random.default_rng(0)
    probs = rng.dirichlet([0.5] * 3, 200)
    y = (probs.cumsum(axis=1) < rng.random((200, 1))).sum(axis=1)
    found = rule_scores(Rule(THREE), probs, y)["by_class"]
    for name, expected in {
        "sensitivity": metrics.recall_score(y, probs.argmax(axis=1), average=None),
        "positive_predictive_value": metrics.precision_score(y, probs.argmax(axis=1), average=None),
        "auc": metrics.roc_auc_score(y, probs, multi_class="ovr", average=None),
    }.items():
        assert_allclose([one[name] for one in found], expected)


def test_copies_of_a_row_in_one_group_narrow_no_interval():
    probs, y = cases()
    chosen, groups = rule(SCREENING, 0.405), np.repeat(np.arange(len(y)), 5)
    once = rule_scores(chosen, probs, y)
    assert rule_scores(chosen, probs, y, np.arange(len(y))) == once | {"groups": len(y)}
    copied = rule_scores(chosen, probs[groups], y[groups], groups)
    for name in [key.removesuffix("_lower") for key in once if key.endswith("_lower")]:
        assert_allclose(ends(copied, name), ends(once, name), atol=0.005, err_msg=name)
