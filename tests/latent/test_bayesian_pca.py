import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from occamkit.latent.probabilistic._bayesian_pca import BayesianPCA


def hide(X, share, rng):
    return np.where(rng.random(X.shape) < share, np.nan, X)


def three_of_ten(seed, missing):
    rng = np.random.default_rng(seed)
    rotation = np.linalg.qr(rng.normal(size=(10, 10)))[0]
    return hide(rng.normal(size=(300, 10)) * ([1] * 3 + [0.5] * 7) @ rotation, missing, rng)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_finds_three_dimensions_of_ten(missing):
    models = [BayesianPCA().fit(three_of_ten(seed, missing)) for seed in range(10)]
    assert sum(model.n_components_ == 3 for model in models) >= 9
    assert_allclose(np.mean([model.noise_variance_ for model in models]), 0.25, rtol=0.05)
    assert min(np.diff(model.lower_bound_path_).min() for model in models) > -1e-8


def test_n_components_is_a_limit():
    assert BayesianPCA(2).fit(three_of_ten(0, 0)).n_components_ == 2


@pytest.mark.parametrize(("n", "d", "q"), [(30, 400, 3), (400, 60, 30)])
def test_finds_the_dimension_of_wide_and_of_rich_data(n, d, q):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, q)) @ rng.normal(size=(q, d)) + 0.3 * rng.normal(size=(n, d))
    assert BayesianPCA().fit(X).n_components_ == q


def test_noise_has_no_components_and_its_bound_is_the_evidence():
    rng = np.random.default_rng(0)
    X = hide(7 * rng.normal(size=(100, 4)), 0.2, rng)
    model = BayesianPCA(tol=1e-12).fit(X)
    assert model.transform(X).shape == (100, 0)
    prior_variance, evidence = np.nanvar(X, axis=0).max(), 0.0
    for column in X.T:
        x = column[~np.isnan(column)]
        cov = prior_variance + model.noise_variance_ * np.eye(len(x))
        evidence += multivariate_normal(cov=cov).logpdf(x - x.mean())
    assert_allclose(model.lower_bound_, evidence, rtol=1e-8)


def test_imputation_matches_draws_of_the_parameters_and_the_latent_point():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12, 1)) * [2, 1, -2, 3] + 0.5 * rng.normal(size=(12, 4))
    X[0, 0] = np.nan
    model = BayesianPCA(1).fit(X)
    z_mean, z_cov = model.latent_posterior(X[:1])
    z = rng.normal(z_mean.item(), np.sqrt(z_cov.item()), 200_000)
    center = [model.loadings_[0, 0], model.mean_[0]]
    w, mean = rng.multivariate_normal(center, model.parameter_cov_[0], len(z)).T
    draws = rng.normal(mean + w * z, np.sqrt(model.noise_variance_))
    filled, std = model.impute(X, return_std=True)
    assert_allclose([filled[0, 0], std[0, 0]], [draws.mean(), draws.std()], atol=0.005)


def test_intervals_are_honest_on_small_tables():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(20):
        truth = rng.normal(size=(25, 2)) @ rng.normal(size=(2, 8)) + 0.5 * rng.normal(size=(25, 8))
        X = hide(truth, 0.3, rng)
        filled, std = BayesianPCA().fit(X).impute(X, return_std=True)
        covered.extend((np.abs(filled - truth) < 1.96 * std)[np.isnan(X)])
    assert 0.92 < np.mean(covered) < 0.98
