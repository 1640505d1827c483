import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.metrics.pairwise import rbf_kernel

from occamkit.errors import DataWarning, InputError, TooLargeError
from occamkit.rvm import RVMClassifier, RVMRegressor

GAMMA = 0.5


@pytest.fixture(scope="module")
def waves():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 10, size=(80, 1))
    return X, 7 + 3 * np.exp(np.sin(X[:, 0])) + 0.3 * rng.normal(size=80)


@pytest.fixture(scope="module")
def model(waves):
    return RVMRegressor(gamma=GAMMA, tol=1e-10).fit(*waves)


def basis(X, centers):
    return np.column_stack([rbf_kernel(X, centers, gamma=GAMMA), np.ones(len(X))])


def prior_variances(model, n):
    variances = np.zeros(n + 1)
    variances[model.relevance_] = 1 / model.weight_precisions_
    variances[-1] = 1 / model.intercept_precision_
    return variances


def marginal_covariance(design, variances, noise):
    return design * variances @ design.T + noise * np.eye(len(design))


def test_evidence_is_the_gaussian_marginal(waves, model):
    X, y = waves
    cov = marginal_covariance(basis(X, X), prior_variances(model, 80), model.noise_variance_)
    assert_allclose(model.log_evidence_, multivariate_normal(cov=cov).logpdf(y - y.mean()))
    assert 2 <= len(model.relevance_) <= 12
    assert_array_equal(model.relevance_vectors_, X[model.relevance_])


def test_every_precision_and_the_noise_are_stationary(waves, model):
    X, y = waves
    design, variances = basis(X, X), prior_variances(model, 80)
    inverse = np.linalg.inv(marginal_covariance(design, variances, model.noise_variance_))
    dual = inverse @ (y - y.mean())
    # The evidence's derivative in a weight's prior variance is (Q^2 - S) / 2.
    ratio = (design.T @ dual) ** 2 / np.einsum("nc,nc->c", design, inverse @ design)
    assert_allclose(ratio[variances > 0], 1, rtol=1e-3)
    assert ratio[variances == 0].max() < 1 + 1e-3
    assert_allclose(dual @ dual, np.trace(inverse), rtol=1e-4)


def test_textbook_predictions_condition_the_joint_gaussian(waves):
    X, y = waves
    model = RVMRegressor(gamma=GAMMA, augment=False).fit(X, y)
    new = np.array([[-1.0], [2.2], [5.0], [40.0]])
    design, variances, at_new = basis(X, X), prior_variances(model, 80), basis(new, X)
    cross = at_new * variances @ design.T
    gain = cross @ np.linalg.inv(marginal_covariance(design, variances, model.noise_variance_))
    variance = at_new**2 @ variances - np.sum(gain * cross, axis=1)

    assert_allclose(model.predict(new), y.mean() + gain @ (y - y.mean()))
    assert_allclose(model.predict_latent(new).variance(), variance, rtol=1e-6, atol=1e-10)
    assert_allclose(model.predict_dist(new).variance(), variance + model.noise_variance_, 1e-6)
    coefficients = np.append(model.dual_coef_, model.intercept_)
    assert_allclose(model.predict(new), basis(new, model.relevance_vectors_) @ coefficients)


@pytest.mark.parametrize("x", [-2.0, 0.1, 5.0, 11.0, 40.0])
def test_augmented_variance_is_that_of_a_model_with_one_more_basis_function(waves, model, x):
    X, y = waves
    model = clone(model).set_params(plug_in=True).fit(X, y)
    faded = model.predict(X) - model.intercept_
    centers, variances = (
        np.vstack([[x], X]),
        np.append(np.mean(faded**2), prior_variances(model, 80)),
    )
    design, (at_new,) = basis(X, centers), basis([[x]], centers)
    cross = design @ (at_new * variances)
    cov = marginal_covariance(design, variances, model.noise_variance_)
    expected = at_new**2 @ variances - cross @ np.linalg.solve(cov, cross)
    assert_allclose(model.predict_latent([[x]]).variance(), expected, rtol=1e-6)


def test_error_bars_grow_away_from_the_data(waves, model):
    X, y = waves
    mean, std = model.predict([[1e3]], return_std=True)
    assert model.predict_dist(X).std().max() < 0.45
    assert std > 0.9 * y.std()
    assert np.mean(np.abs(y - mean) < 2 * std) > 0.9


@pytest.mark.parametrize("frequency", [1, 10])
def test_width_follows_the_signal(frequency):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, size=(250, 1))
    truth = x[:, 0] + np.sin(frequency * x[:, 0])
    model = RVMRegressor().fit(x, truth + 0.1 * rng.normal(size=250))
    assert np.sqrt(np.mean((model.predict(x) - truth) ** 2)) < 0.06
    assert 0.5 < frequency * model.kernel_.length_scale[0] < 6


@pytest.mark.parametrize("case", ["step", "heavy tails", "copies"])
def test_width_search_does_not_memorise(case):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(560, 1 if case == "step" else 3))
    y = {
        "step": 1.0 * (X[:, 0] > 0),
        "heavy tails": 3 * X[:, 0] + rng.standard_t(2, size=560),
        "copies": X[:, 0] + 0.5 * rng.normal(size=560),
    }[case]
    rows = np.tile(np.arange(60), 2 if case == "copies" else 1)
    model = RVMRegressor().fit(X[rows], y[rows])
    # With heavy tails the true function scores 0.53, and local maxima 0.34 to 0.43.
    assert model.score(X[60:], y[60:]) > (0.3 if case == "heavy tails" else 0.4)
    assert case != "heavy tails" or len(model.relevance_) <= 6
    assert model.noise_variance_ > 1e-3 * y.var()


def test_wide_kernel_is_not_stuck_at_a_smooth_trend():
    x = np.linspace(0, 10, 60)[:, None]
    model = RVMRegressor(gamma=0.03).fit(x, np.sin(x[:, 0]))
    assert model.score(x, np.sin(x[:, 0])) > 0.95


def test_repeated_rows_give_one_vector(waves):
    X, y = waves
    noise = 0.3 * np.random.default_rng(1).normal(size=160)
    model = RVMRegressor(gamma=GAMMA).fit(np.tile(X, (2, 1)), np.tile(y, 2) + noise)
    assert len(np.unique(model.relevance_vectors_)) == len(model.relevance_)


def test_memorising_is_reported():
    rng = np.random.default_rng(0)
    with pytest.warns(DataWarning, match="memorised"):
        RVMRegressor(gamma=100, plug_in=True).fit(
            rng.normal(size=(20, 5)), rng.choice([-1, 1], 20) * np.geomspace(1e-2, 1e2, 20)
        )


def test_kernel_that_cannot_tell_rows_apart_is_reported(waves):
    X, y = waves
    with pytest.warns(DataWarning, match="nearly the same value"):
        RVMRegressor("linear").fit(X + 1.7e9, y)


@pytest.mark.parametrize("machine", [RVMRegressor, RVMClassifier])
def test_refuses_what_cannot_fit(machine):
    with pytest.raises(TooLargeError, match=r"2,000,000 rows.*TableModel"):
        machine().fit(np.zeros((2_000_000, 1)), np.arange(2_000_000) % 2)


@pytest.mark.parametrize(
    "argument", [{"gamma": -1}, {"kernel": "rfb"}, {"tol": 0}, {"max_iter": 0}, {"augment": "no"}]
)
def test_bad_argument_is_named(waves, argument):
    with pytest.raises(InputError, match=next(iter(argument))):
        RVMRegressor(**argument).fit(*waves)


def test_intervals_cover_with_hundreds_of_rows_and_many_vectors():
    X, y = make_friedman1(3500, 8, noise=0.3, random_state=0)
    model = RVMRegressor(gamma=0.5).fit(X[:500], y[:500])
    lower, upper = model.predict_dist(X[500:]).interval(0.95)
    assert len(model.relevance_) > 60
    assert 0.93 < np.mean((lower < y[500:]) & (y[500:] < upper)) < 0.98
