import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags

from occamkit.basis import Polynomial
from occamkit.errors import InputError
from occamkit.linear import BayesianLinearRegression
from occamkit.selection import AveragingClassifier, AveragingRegressor


def test_averaging_by_evidence_is_the_conditional_of_the_mixed_marginal():
    x = np.random.default_rng(0).uniform(-1, 1, size=(9, 1))
    y, prior = np.sin(2 * x[:, 0]), np.array([0.2, 0.8])
    bayes = BayesianLinearRegression(weight_precision=1, noise_precision=9, fit_intercept=False)
    models = [make_pipeline(Polynomial(degree), bayes) for degree in (1, 3)]
    average = AveragingRegressor(models, weighting="evidence", prior=prior).fit(x[:8], y[:8])

    def marginals(n):
        designs = [x[:n], x[:n] ** [1, 2, 3]]
        covs = [design @ design.T + np.eye(n) / 9 for design in designs]
        return prior * [stats.multivariate_normal(cov=cov).pdf(y[:n]) for cov in covs]

    seen = marginals(8)
    assert_allclose(average.weights_, seen / seen.sum())
    assert_allclose(average.log_evidence_, np.log(seen.sum()))
    expected = np.log(marginals(9).sum() / seen.sum())
    assert_allclose(average.predict_dist(x[8:]).logpdf(y[8:]), expected)
    assert not hasattr(
        average.set_params(weighting="stacking", prior=None).fit(x, y), "log_evidence_"
    )


def test_stacking_maximises_the_held_out_log_score():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    codes = (X[:, 0] + np.abs(X[:, 1]) + 0.5 * rng.normal(size=200) > 1).astype(int)
    y = np.array(["no", "yes"])[codes]
    models = [LogisticRegression(), DecisionTreeClassifier(random_state=0)]
    linear, tree = (
        cross_val_predict(model, X, y, cv=KFold(4), method="predict_proba")[np.arange(200), codes]
        for model in models
    )
    share = optimize.minimize_scalar(
        lambda w: -np.log(w * linear + (1 - w) * tree).mean(), bounds=(0, 1), method="bounded"
    ).x
    average = AveragingClassifier(models, cv=KFold(4)).fit(X, y)
    assert 0.1 < share < 0.9
    assert_allclose(average.weights_, [share, 1 - share], atol=1e-4)
    linear, tree = (model.fit(X, y).predict_proba(-X) for model in models)
    assert_allclose(average.predict_proba(-X), share * linear + (1 - share) * tree, atol=1e-4)


def test_rows_that_every_model_rules_out_do_not_stop_stacking():
    rng = np.random.default_rng(0)
    trees = [DecisionTreeClassifier(random_state=0)] * 2
    average = AveragingClassifier(trees).fit(rng.normal(size=(40, 2)), np.arange(40) % 2)
    assert_allclose(average.weights_, [0.5, 0.5])


def test_a_constant_target_is_predicted():
    X = np.random.default_rng(0).normal(size=(20, 2))
    average = AveragingRegressor([BayesianLinearRegression()] * 2).fit(X, np.full(20, 0.1))
    assert_allclose(average.predict(X, return_std=True), [[0.1] * 20, [0] * 20], atol=1e-9)


@pytest.mark.parametrize(
    ("average", "message"),
    [
        (AveragingRegressor([LinearRegression()]), "no predict_dist"),
        (AveragingRegressor([GaussianNB()]), "not a regressor"),
        (AveragingClassifier([GaussianNB()], weighting="evidence"), "no evidence"),
        (AveragingClassifier([GaussianNB()], weighting="vote"), "weighting"),
        (AveragingClassifier([GaussianNB()], prior=[1]), "no prior"),
    ],
)
def test_bad_arguments_are_named(average, message):
    with pytest.raises(InputError, match=message):
        average.fit(np.arange(20.0)[:, None], np.arange(20) % 2)


def test_the_tags_promise_only_what_every_member_accepts():
    def accepts(members):
        tags = get_tags(AveragingClassifier(members)).input_tags
        return tags.sparse, tags.allow_nan

    assert accepts([DecisionTreeClassifier()]) == (True, True)
    assert accepts([DecisionTreeClassifier(), LogisticRegression()]) == (True, False)
    for members in ([LogisticRegression(), GaussianNB()], [], None, ["tree"]):
        assert accepts(members) == (False, False)
