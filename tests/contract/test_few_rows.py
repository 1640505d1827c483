"""Intervals that allow for a tuned noise and prior."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from occamkit.distributions import Normal
from occamkit.gp import GeneralizedGPRegressor, GPRegressor
from occamkit.linear import ARDRegression, BayesianLinearRegression, GeneralizedLinearModel
from occamkit.rvm import RVMRegressor

TUNED = [BayesianLinearRegression, ARDRegression, GPRegressor, RVMRegressor]
pytestmark = pytest.mark.filterwarnings("ignore::occamkit.errors.DataWarning")


def plane(rng, n, d=3, used=3):
    X = rng.normal(size=(n, d))
    return X, X[:, :used].sum(axis=1) + 0.7 * rng.normal(size=n)


def coverage(model, n, tables, **shape):
    rng, shares = np.random.default_rng(0), []
    for _ in range(tables):
        X, y = plane(rng, n + 100, **shape)
        lower, upper = model.fit(X[:n], y[:n]).predict_dist(X[n:]).interval(0.95)
        shares.append(np.mean((lower < y[n:]) & (y[n:] < upper)))
    return np.mean(shares)


@pytest.mark.parametrize("estimator", [*TUNED, GeneralizedLinearModel, GeneralizedGPRegressor])
def test_intervals_from_nine_rows_hold(estimator):
    assert 0.92 < coverage(estimator(), 9, 80) < 0.98


def test_a_choice_among_more_columns_than_rows_is_allowed_for():
    assert 0.92 < coverage(ARDRegression(), 25, 30, d=80) < 0.98


@pytest.mark.parametrize("estimator", TUNED)
def test_plug_in_gives_the_same_means_in_a_narrower_normal(estimator):
    X, y = plane(np.random.default_rng(1), 12)
    wide, narrow = (estimator(plug_in=flag).fit(X, y).predict_dist(X) for flag in (False, True))
    assert isinstance(narrow, Normal)
    assert_allclose(wide.mean(), narrow.mean())
    assert np.all(wide.std() > narrow.std())


def test_the_linear_model_has_the_variance_of_an_integral_over_both_precisions():
    rng = np.random.default_rng(2)
    X, y = plane(rng, 10, d=1, used=1)
    x, new, n = X[:, 0] - X.mean(), 3.0 - X.mean(), len(y)
    # A flat prior on the log of the noise, and Beta(1/4, 1) on its share of the variance.
    share = np.linspace(0, 1, 2001)[1:-1, None] ** 4
    noise = np.geomspace(1e-2, 1e3, 150)
    prior = noise * (1 - share) / share / x.var(ddof=1)
    slope, residual = x @ y / (x @ x), np.var(y - x * (x @ y) / (x @ x)) * n
    chance = stats.norm.pdf(slope, 0, np.sqrt(prior + noise / (x @ x)))
    chance *= noise ** (1 - n / 2) * np.exp(-residual / (2 * noise))
    variance = 1 / (1 / prior + x @ x / noise)
    model = BayesianLinearRegression().fit(X, y)
    apart = new * (variance * (x @ y) / noise - model.coef_[0])
    expected = np.sum(chance * (noise * (1 + 1 / n) + new**2 * variance + apart**2)) / chance.sum()
    assert_allclose(model.predict_dist([[3.0]]).variance(), expected, rtol=0.01)


def test_a_process_has_one_spread_in_its_marginals_covariance_and_draws():
    X, y = plane(np.random.default_rng(3), 14)
    gp = GPRegressor().fit(X[:12], y[:12])
    dist, draws = gp.predict_dist(X[12:]), gp.sample(X[12:], 40_000, 0, noise=True)
    assert_allclose(gp.predict(X[12:], return_cov=True)[1].diagonal(), dist.variance())
    assert_allclose((draws < dist.icdf(0.01)).mean(axis=0), 0.01, atol=0.002)
