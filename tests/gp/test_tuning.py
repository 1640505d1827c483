import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize_scalar
from scipy.spatial.distance import pdist
from scipy.stats import multivariate_normal, norm, t

from occamkit.gp import GeneralizedGPRegressor, GPClassifier, GPRegressor, SparseGPRegressor
from occamkit.gp._evidence import PairwiseEvidence, fastest_evidence
from occamkit.gp._kernel_prior import KernelPrior
from occamkit.gp._optimism import left_out_errors
from occamkit.kernels import RBF, Exponential, Linear, Matern

RNG = np.random.default_rng(0)
X, Y, FACTORS = RNG.normal(size=(12, 3)), RNG.normal(size=12), RNG.uniform(0.5, 2, 12)
X[1] = X[0]


@pytest.mark.parametrize(
    ("kernel", "is_pairwise"),
    [
        (2.0 * Matern([1, 2, 3]), True),
        (0.5 * RBF(1.5), True),
        (1.0 * Exponential([1, 2, 3]), True),
        (2.0 * RBF([1, 2, 3]) + Linear(), False),
    ],
    ids=repr,
)
def test_the_evidence_and_its_derivatives_match_the_density(kernel, is_pairwise):
    def covariance(z):
        return kernel.with_theta(z[:-1])(X) + np.diag(np.exp(z[-1]) * FACTORS)

    def density(z, log_factor=0.0):
        return multivariate_normal(cov=np.exp(log_factor) * covariance(z)).logpdf(Y)

    evidence = fastest_evidence(kernel, X, Y, FACTORS)
    z = np.append(kernel.theta, -1) + np.linspace(-0.5, 0.5, len(kernel.theta) + 1)
    value, gradient = evidence.value_and_gradient(z)
    best = minimize_scalar(lambda log_factor: -density(z, log_factor))

    assert isinstance(evidence, PairwiseEvidence) == is_pairwise
    assert_allclose(value, density(z))
    assert_allclose(gradient, approx_fprime(z, density), atol=1e-5)
    assert_allclose(evidence.best_rescaling(z), (-best.fun, np.exp(best.x)), rtol=1e-6)
    expected = approx_fprime(z, lambda z: covariance(z) @ Y)
    assert_allclose(evidence.derivatives_times(z, Y), expected, atol=3e-3)


def test_with_known_hyperparameters_the_inflation_is_that_of_refitting_without_each_row():
    kernel, y, squares = 0.3 * RBF(1.0), Y - Y.mean(), []
    for i in range(len(y)):
        model = GPRegressor(kernel, 0.2, optimize=False).fit(np.delete(X, i, 0), np.delete(y, i))
        mean, std = model.predict(X[[i]], return_std=True)
        squares.append(((y[i] - mean) / std) ** 2)
    evidence, z = fastest_evidence(kernel, X, y, 1.0), np.log([0.3, 1.0, 0.2])
    found, _ = left_out_errors(evidence, z, 1e12 * np.eye(3), centered=True)
    assert_allclose(found, np.ravel(squares), rtol=1e-6)


def test_the_prior_pools_each_terms_length_scales_and_no_constant_column():
    def density(offset):
        total = norm.logpdf(offset[[0, 4, 5, 9]], scale=3).sum()
        for u in offset[1:4], offset[6:9]:
            overall = -np.log(np.exp(-2 * u).mean()) / 2
            total -= (overall / (3 if overall > 0 else 1)) ** 2 / 2
            total += t.logpdf(pdist(u[:, None]), 3, scale=3**-0.5).sum() / 3
        return total

    inputs = np.column_stack([X, np.ones(12)])
    prior = KernelPrior(2 * RBF(np.ones(4)) + 3 * Matern(np.ones(4)), inputs, inputs.std(axis=0))
    offset = np.array([1, -2, 0.5, 3, 1, -1, 1, 2, 4, 2])
    value, gradient = prior.log_density(offset)
    assert_allclose(value, density(offset) - density(0 * offset))
    assert_allclose(gradient, approx_fprime(offset, density), atol=1e-6)


def test_intervals_hold_with_more_inputs_than_rows():
    rng, shares = np.random.default_rng(0), []
    for _ in range(30):
        inputs = rng.normal(size=(209, 25))
        y = inputs[:, 0] + 0.5 * rng.normal(size=209)
        dist = GPRegressor().fit(inputs[:9], y[:9]).predict_dist(inputs[9:])
        shares.append(np.mean(np.abs(dist.cdf(y[9:]) - 0.5) < 0.475))
    assert 0.92 < np.mean(shares) < 0.98


@pytest.mark.parametrize("model", [GPRegressor(), GPClassifier()], ids=repr)
def test_useless_inputs_usually_give_flat_predictions(model):
    rng, spreads = np.random.default_rng(0), []
    for _ in range(5):
        inputs = rng.normal(size=(80, 20))
        model.fit(inputs[:30], np.arange(30) % 2)
        spreads.append(model.predict_latent(inputs[30:]).mean().std())
    assert np.median(spreads) < 0.05


@pytest.mark.parametrize("model", [GPRegressor(), GeneralizedGPRegressor()], ids=repr)
def test_one_wavy_input_is_found_among_many(model):
    rng = np.random.default_rng(0)
    inputs = rng.random((150, 20))
    truth = np.sin(9 * inputs[:, 0])
    model.fit(inputs[:50], truth[:50] + 0.2 * rng.normal(size=50))
    assert np.std(model.predict(inputs[50:]) - truth[50:]) < 0.2


def test_on_few_rows_the_sparse_model_allows_for_tuning_as_the_exact_one_does():
    # Its tol is for each thousand rows, so this is the exact model's.
    models = GPRegressor(), SparseGPRegressor(tol=0.1)
    exact, sparse = (model.fit(X[1:], Y[1:]).predict_dist(X + 0.3) for model in models)
    assert_allclose(sparse.interval(0.95), exact.interval(0.95), atol=0.02)


@pytest.mark.filterwarnings("error")
def test_one_column_of_targets_is_taken_as_scikit_learn_takes_it():
    column, flat = (GPRegressor().fit(X, y).predict(X, return_std=True) for y in (Y[:, None], Y))
    assert np.shape(column) == (2, len(X))
    assert_allclose(column, flat)
