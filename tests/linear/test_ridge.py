import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model

from occamkit.errors import InputError
from occamkit.linear import Ridge
from occamkit.linear.regression import _ridge


def make_data(n=30, d=6):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) + 2 * rng.normal(size=(n, 1))
    return X * rng.uniform(0.5, 3, d) + 2, X @ rng.normal(size=d) + 3 * rng.normal(size=n)


def hat_matrix(Z, alpha):
    design = np.column_stack([Z, np.ones(len(Z))])
    penalty = np.diag([alpha] * Z.shape[1] + [0.0])
    return design @ np.linalg.solve(design.T @ design + penalty, design.T)


@pytest.mark.parametrize("shape", [(30, 6), (8, 20)])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"positive": True}])
def test_given_penalties_match_scikit_learn(shape, options):
    X, y = make_data(*shape)
    Y, weights, alpha = np.column_stack([y, -y]), np.linspace(0.5, 2, len(y)), np.array([0.5, 20])
    model = Ridge(alpha, **options).fit(X, Y, weights)
    peer = linear_model.Ridge(alpha, tol=1e-12, **options).fit(X, Y, weights)
    tolerance = 1e-3 if "positive" in options else 1e-10
    assert_allclose(model.coef_, peer.coef_, atol=tolerance)
    assert_allclose(model.predict(X), peer.predict(X), atol=tolerance)
    assert model.rows_ is None


def test_no_penalty_is_least_squares_of_least_norm():
    X, y = make_data(8, 20)
    assert_allclose(Ridge(0, fit_intercept=False).fit(X, y).coef_, np.linalg.pinv(X) @ y)


def error_of_refits(X, y, alpha):
    """Leave each row out in turn. Normal equations would be too rough for a tiny alpha."""
    Z, total = X / X.std(axis=0), 0
    for i in range(len(y)):
        rest, targets = np.delete(Z, i, axis=0), np.delete(y, i)
        design = np.vstack([rest - rest.mean(axis=0), np.sqrt(alpha) * np.eye(Z.shape[1])])
        coef = np.linalg.lstsq(design, np.r_[targets - targets.mean(), np.zeros(Z.shape[1])])[0]
        total += (targets.mean() + (Z[i] - rest.mean(axis=0)) @ coef - y[i]) ** 2
    return total


@pytest.mark.parametrize("shape", [(30, 6), (20, 40)])
def test_the_default_penalty_minimises_the_error_of_real_refits(shape):
    X, y = make_data(*shape)
    model = Ridge().fit(X, y)
    others = [error_of_refits(X, y, model.alpha_ * f) for f in (0.01, 0.999, 1.001, 100)]
    assert error_of_refits(X, y, model.alpha_) < min(others)
    assert_allclose(model.predict(X), hat_matrix(X / X.std(axis=0), model.alpha_) @ y)


def test_the_default_penalty_vanishes_where_interpolation_predicts_best():
    X, y = make_data(20, 24)
    model = Ridge().fit(X, y)
    others = [error_of_refits(X, y, alpha) for alpha in np.logspace(-7, 5, 13)]
    assert error_of_refits(X, y, model.alpha_) < min(others)
    assert_allclose(model.predict(X), y, atol=1e-5)


def test_many_rows_are_dropped_for_generalised_cross_validation(monkeypatch):
    monkeypatch.setattr(_ridge, "_MAX_KEPT_VALUES", 7 * 20)
    X, y = make_data()
    model, streamed = Ridge().fit(X, y), Ridge().fit(X[10:], y[10:])
    assert streamed.rows_.shape == (20, 8)
    streamed.partial_fit(X[:10], y[:10])
    assert model.rows_ is streamed.rows_ is None
    assert_allclose(streamed.alpha_, model.alpha_, rtol=1e-9)

    def score(alpha):
        hat = hat_matrix(X / X.std(axis=0), alpha)
        return np.sum((y - hat @ y) ** 2) / (30 - np.trace(hat)) ** 2

    assert all(score(model.alpha_) < score(model.alpha_ * f) for f in (0.01, 0.999, 1.001, 100))


def test_penalties_must_match_the_outputs():
    with pytest.raises(InputError, match="2 values but y has 1"):
        Ridge([1, 2]).fit(*make_data())
