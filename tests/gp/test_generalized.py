"""Gaussian processes for censored numbers, counts, successes and grades."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from occamkit import errors, metrics
from occamkit.gp import GeneralizedGPRegressor, GPOrdinalClassifier
from occamkit.kernels import RBF, FunctionKernel, Precomputed
from occamkit.linear import GeneralizedLinearModel, OrdinalRegression


def wave(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (n, 2))
    return rng, X, 1 + 1.5 * np.sin(2 * X[:, 0])


def test_without_censoring_it_is_the_exact_gp():
    rng, X, f = wave(40, 0)
    y = f + rng.normal(0, 0.3, 40)
    model = GeneralizedGPRegressor().fit(X, y)
    gram, mean = model.kernel_(X, X), model.posterior_.prior_mean
    covariance = gram + model.scale_**2 * np.eye(40)
    evidence = stats.multivariate_normal(np.full(40, mean), covariance).logpdf(y)
    assert_allclose(model.log_evidence_, evidence, atol=1e-4)
    assert_allclose(
        model.predict(X), mean + gram @ np.linalg.solve(covariance, y - mean), atol=1e-3
    )
    assert 0.2 < model.scale_ < 0.4


@pytest.mark.parametrize("n", [1, 6])
def test_a_constant_target_gets_an_interval_around_it(n):
    X = np.arange(n)[:, None]
    lower, upper = GeneralizedGPRegressor().fit(X, np.full(n, 2.0)).predict_dist(X).interval(0.95)
    assert np.all((lower <= 2) & (upper >= 2) & np.isfinite(upper - lower))


def test_evidence_and_posterior_of_weighted_counts_match_sampling_from_the_prior():
    X, y, copies = np.arange(5.0)[:, None], np.array([0, 1, 4, 6, 2]), np.array([1, 3, 1, 2, 1])
    model = GeneralizedGPRegressor("poisson").fit(X, y, copies)
    prior = np.full(5, model.posterior_.prior_mean), model.kernel_(X, X)
    draws = np.random.default_rng(0).multivariate_normal(*prior, 300_000)
    heights = np.exp(stats.poisson.logpmf(y, np.exp(draws)) @ copies)
    assert_allclose(model.log_evidence_, np.log(heights.mean()), atol=0.04)
    assert_allclose(model.predict_latent(X).mean(), heights @ draws / heights.sum(), atol=0.03)


@pytest.mark.parametrize("family", ["weibull", "negative_binomial", "beta_binomial", "grades"])
def test_it_learns_a_curve_that_a_line_cannot(family):
    rng, X, f = wave(700, 1)
    given, new, sides = {}, {}, None
    if family == "weibull":
        true = np.exp(f) * rng.weibull(2, len(f))
        y, sides = true.clip(max=8), 1 * (true > 8)
        given, sides = {"censoring": sides[:100]}, sides[100:]
    elif family == "negative_binomial":
        y = rng.poisson(3 * np.exp(f) * rng.gamma(5, 0.2, len(f)))
        given = new = {"exposure": 3}
    elif family == "beta_binomial":
        y = rng.binomial(12, rng.beta(10 * special.expit(f), 10 * special.expit(-f)))
        given = new = {"trials": 12}
    else:
        y = np.digitize(2 * f + rng.logistic(size=len(f)), [0, 2, 4])
    models = GeneralizedGPRegressor(family), GeneralizedLinearModel(family)
    if family == "grades":
        models = GPOrdinalClassifier(), OrdinalRegression()
    dists = [one.fit(X[:100], y[:100], **given).predict_dist(X[100:], **new) for one in models]
    curve, line = (metrics.log_score(dist, y[100:], sides) for dist in dists)
    assert curve > line + 0.15
    assert models[0].log_evidence_ > models[1].log_evidence_


def test_a_poisson_mean_from_few_overdispersed_rows_is_of_the_counts_order():
    rng = np.random.default_rng(24)
    X = rng.normal(size=(212, 3))
    y = rng.poisson(np.exp(1.5 + X[:, 0]) * rng.gamma(1, 1, 212))
    model = GeneralizedGPRegressor("poisson").fit(X[:12], y[:12])
    low, high = model.predict_dist(X[12:]).interval(0.95)
    assert model.predict(X[12:]).mean() < 10 * y.mean()
    assert np.mean((low <= y[12:]) & (y[12:] <= high)) > 0.9


def test_a_precomputed_matrix_is_refused_and_its_function_is_not():
    X, y = wave(8, 0)[1], np.arange(8)
    with pytest.raises(errors.InputError, match="precomputed"):
        GeneralizedGPRegressor("poisson", kernel=Precomputed()).fit(RBF()(X, X), y)
    model = GeneralizedGPRegressor("poisson", kernel=FunctionKernel(RBF())).fit(X, y)
    assert np.isfinite(model.predict(X)).all()
