import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import occamkit as ok
from occamkit.linear import BayesianLinearRegression

X = np.linspace(-1, 1, 30)[:, None]
y = X[:, 0] ** 2 + 0.1 * np.random.default_rng(0).normal(size=30)


def test_predict_dist_reaches_through_searches_and_pipelines():
    steps = make_pipeline("passthrough", FunctionTransformer(np.square), BayesianLinearRegression())
    dist = ok.predict_dist(GridSearchCV(steps, {}).fit(X, y), X)
    expected = BayesianLinearRegression().fit(X**2, y).predict(X**2, return_std=True)
    assert_allclose([dist.mean(), dist.std()], expected)


def test_any_classifier_gives_a_categorical():
    model = GaussianNB().fit(X, np.where(y > 0.3, "high", "low"))
    assert_allclose(ok.predict_dist(model, X).logpdf("low"), model.predict_log_proba(X)[:, 1])


def test_a_model_without_a_distribution_is_named():
    with pytest.raises(ok.errors.InputError, match="LinearRegression gives no"):
        ok.predict_dist(LinearRegression().fit(X, y), X)
