"""With more columns than rows, the fits work in the span of the rows and give the same answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model

from occamkit import linear


def wide(n=15, d=50, *, spread_of_units=0.3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    y = X[:, :3].sum(axis=1) + 0.3 * rng.normal(size=n)
    X[:, 7] = 0
    return (X + 1) * 10 ** rng.uniform(-spread_of_units, spread_of_units, d), y


@pytest.mark.parametrize("spread_of_units", [0, 1, 3])
@pytest.mark.parametrize("alpha", [0, 1e-6, 1])
def test_ridge_and_least_squares_match_the_svd(spread_of_units, alpha):
    X, y = wide(spread_of_units=spread_of_units)
    left, values, right = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    left, values, right = left[:, :-1], values[:-1], right[:-1]
    model = (linear.Ridge(alpha) if alpha else linear.LeastSquares()).fit(X, y)
    expected = (y @ left * values / (values**2 + alpha)) @ right
    assert_allclose(model.coef_, expected, atol=1e-10 * np.abs(expected).max())
    effective = model.effective_parameters_ if alpha else model.rank_
    assert_allclose(effective, np.sum(values**2 / (values**2 + alpha)))


@pytest.mark.parametrize("q", [1.2, 1.5, 3])
def test_the_bridge_fit_is_stationary(q):
    X, y = wide()
    model = linear.BridgeRegression(q, alpha=0.5).fit(X, y)
    slope = 0.5 * q * np.sign(model.coef_) * np.abs(model.coef_) ** (q - 1)
    assert_allclose(2 * (y - model.predict(X)) @ X, slope, atol=1e-8)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_logistic_regression_matches_scikit_learn(n_classes, fit_intercept):
    (X, y), weights = wide(), np.linspace(0.5, 2, 15)
    y, options = y.argsort().argsort() % n_classes, {"C": 3, "fit_intercept": fit_intercept}
    model = linear.LogisticRegression(warm_start=True, **options).fit(X, y, weights)
    peer = linear_model.LogisticRegression(solver="newton-cg", tol=1e-12, **options)
    assert_allclose(model.coef_, peer.fit(X, y, weights).coef_, atol=1e-7)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-7)
    assert model.fit(X, y, weights).n_iter_ == 1


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("options", [{}, {"weight_precision": 2}, {"fit_intercept": False}])
def test_the_posterior_is_the_one_found_with_all_the_columns(n_classes, options):
    X, y = wide(20)
    y = y.argsort().argsort() * n_classes // 20
    # Sparse input keeps its columns.
    short, full = (
        linear.BayesianLogisticRegression(tol=1e-7, **options).fit(rows, y[:15])
        for rows in (X[:15], sparse.csr_array(X[:15]))
    )
    assert short.posterior_.covariance.size < full.posterior_.covariance.size / 4
    for name in ("coef_", "intercept_", "coef_cov_", "log_evidence_", "effective_parameters_"):
        assert_allclose(getattr(short, name), getattr(full, name), rtol=1e-6, atol=1e-8)
    assert_allclose(short.predict_proba(X), full.predict_proba(X), rtol=1e-6)
