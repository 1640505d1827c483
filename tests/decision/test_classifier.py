import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from occamkit.decision import DecisionClassifier, decide, mean_cost
from occamkit.errors import InputError
from occamkit.linear import BayesianLogisticRegression

SCREENING = {"No": {"No": 0, "Yes": 1}, "Yes": {"No": 5, "Yes": 0}}
Y = np.repeat(["No", "Yes"], [60, 30])
X = np.random.default_rng(0).normal(size=(90, 2)) + (Y == "Yes")[:, None]


def test_rule_applies_to_a_pipeline_under_new_priors():
    pipeline = make_pipeline(StandardScaler(), GaussianNB(var_smoothing=0))
    model = DecisionClassifier(pipeline, costs=SCREENING, priors={"Yes": 0.2, "No": 0.8}).fit(X, Y)
    p = GaussianNB(priors=[0.8, 0.2], var_smoothing=0).fit(X, Y).predict_proba(X)[:, 1]
    assert_allclose(model.predict_proba(X)[:, 1], p)
    assert_array_equal(model.predict(X), np.where(p > 1 / 6, "Yes", "No"))
    assert_allclose(model.score(X, Y), -np.where(Y == "Yes", 5 * (p <= 1 / 6), p > 1 / 6).mean())
    model.set_params(refer_cost=0.4)
    assert_array_equal(model.predict(X) == "refer", (p > 0.08) & (p < 0.6))


def test_a_bad_rule_fails_at_fit():
    balanced = LogisticRegression(class_weight="balanced")
    for model, message in [
        (DecisionClassifier(costs={"No": {"No": 0}}), "leaves out"),
        (DecisionClassifier(LinearSVC()), "predict_proba"),
        (DecisionClassifier(balanced, priors={"No": 0.9, "Yes": 0.1}), "training_priors"),
    ]:
        with pytest.raises(InputError, match=message):
            model.fit(X, Y)


def test_costs_on_pima(shared_data):
    train, test = (pl.read_csv(shared_data / f"pima_{part}.csv") for part in ("train", "test"))
    model = BayesianLogisticRegression().fit(train.drop("type"), train["type"])
    dist, labels = model.predict_dist(test.drop("type")), test["type"]
    assert mean_cost(decide(dist, SCREENING), labels, SCREENING) <= 0.45
    referring = decide(dist, SCREENING, refer_cost=0.4)
    assert mean_cost(referring, labels, SCREENING, refer_cost=0.4) <= 0.32
