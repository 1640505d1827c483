"""A y of shape (n, 1) gives the shapes, and the warning, of scikit-learn's matching estimator."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import discriminant_analysis, linear_model, naive_bayes
from sklearn.base import clone, is_classifier
from sklearn.exceptions import DataConversionWarning

from occamkit import linear

X = np.random.default_rng(0).normal(size=(30, 3))
PAIRS = [
    (linear.LeastSquares(), linear_model.LinearRegression()),
    (linear.Ridge(), linear_model.RidgeCV()),
    (linear.Ridge(1), linear_model.Ridge()),
    (linear.Lasso(0.1), linear_model.Lasso()),
    (linear.BridgeRegression(alpha=1), linear_model.ElasticNet()),
    (linear.BayesianLinearRegression(), linear_model.BayesianRidge()),
    (linear.ARDRegression(), linear_model.ARDRegression()),
    (linear.GeneralizedLinearModel(), linear_model.TweedieRegressor()),
    (linear.LogisticRegression(), linear_model.LogisticRegression()),
    (linear.BayesianLogisticRegression(), linear_model.LogisticRegression()),
    (linear.Perceptron(), linear_model.Perceptron()),
    (linear.GaussianDiscriminant(), discriminant_analysis.LinearDiscriminantAnalysis()),
    (linear.FisherDiscriminant(), discriminant_analysis.LinearDiscriminantAnalysis()),
    (linear.NaiveBayes(), naive_bayes.GaussianNB()),
]
# Whatever y is, these peers' `intercept_` or `coef_` has another shape than ours.
PREDICTION_PAIRS = [
    (linear.LMSRegressor(random_state=0), linear_model.SGDRegressor()),
    (linear.LeastSquaresClassifier(), linear_model.RidgeClassifier()),
]


def behaviour(model, y, attributes):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X, y)
    shapes = [np.shape(getattr(model, name, None)) for name in attributes]
    return model.predict(X).shape, shapes, sum(w.category is DataConversionWarning for w in caught)


@pytest.mark.parametrize(("model", "peer"), PAIRS + PREDICTION_PAIRS, ids=repr)
def test_one_column_is_treated_as_scikit_learn_treats_it(model, peer):
    y = np.sign(X[:, :1]) if is_classifier(model) else X[:, :1] + np.sin(9 * X[:, 1:2])
    attributes = ("coef_", "intercept_") if (model, peer) in PAIRS else ()
    assert behaviour(model, y, attributes) == behaviour(peer, y, attributes)
    assert_allclose(model.predict(X).ravel(), clone(model).fit(X, y[:, 0]).predict(X))


@pytest.mark.parametrize("model", [linear.LeastSquares(), linear.Ridge(), linear.Lasso()], ids=repr)
def test_later_chunks_keep_the_shapes(model):
    y = X[:, :1] + np.sin(9 * X[:, 1:2])
    whole = clone(model).fit(X, y)
    model.partial_fit(X[:20], y[:20]).partial_fit(X[20:], y[20:])
    assert_allclose(model.predict(X), whole.predict(X), strict=True)
    assert model.intercept_.shape == (1,)
