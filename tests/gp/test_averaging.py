import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from occamkit import _memory, errors
from occamkit.distributions import Mixture, StudentT
from occamkit.gp import GPRegressor, _hyperparameter_draws
from occamkit.kernels import RBF

X = np.array([[0.0], [0.7], [1.9], [2.6], [4.0], [4.4], [6.1]])
Y = np.array([0.1, 0.9, 0.8, 0.6, -0.9, -0.7, -0.3])
NEW = np.array([[1.2], [5.0], [8.0]])


def by_quadrature():
    """Return weights (g,), and means and stds (g, 3), on a grid over the documented priors."""
    grid = np.meshgrid(np.linspace(-10, 9, 32), np.linspace(-4, 11, 48), np.linspace(-13, 3, 36))
    amplitude, length, noise = (axis.ravel() for axis in grid)
    log_prior = -((amplitude / 3) ** 2) / 2 - (length / np.where(length > 0, 3, 1)) ** 2 / 2
    log_prior += noise - np.exp(noise)
    amplitude, noise = Y.var() * np.exp([amplitude, noise])[:, :, None, None]
    length = X.std() * np.exp(length)[:, None, None]

    cov = amplitude * np.exp(-0.5 * ((X - X.T) / length) ** 2) + noise * np.eye(len(X))
    cross = amplitude * np.exp(-0.5 * ((NEW - X.T) / length) ** 2)
    centred = Y - Y.mean()
    dual, gains = np.linalg.solve(cov, centred), np.linalg.solve(cov, cross.mT).mT
    log_evidence = -(dual @ centred + np.linalg.slogdet(cov)[1]) / 2
    variance = (amplitude + noise)[:, 0] - (gains * cross).sum(axis=2)
    mean = Y.mean() + gains @ centred
    return special.softmax(log_prior + log_evidence), mean, np.sqrt(variance)


def test_the_average_matches_quadrature_where_the_mode_does_not():
    averaged = GPRegressor(RBF(), hyperparameter_draws=500).fit(X, Y)
    weights, mean, std = by_quadrature()
    values = np.linspace(-2, 2, 9)
    expected = [weights @ stats.norm.cdf(value, mean, std) for value in values]

    def worst_error(model):
        dist = model.predict_dist(NEW)
        return np.abs(np.subtract([dist.cdf(np.full(3, v)) for v in values], expected)).max()

    assert isinstance(averaged.predict_dist(NEW), Mixture)
    # Monte Carlo error: it falls to 0.005 with 3,000 draws.
    assert worst_error(averaged) < 0.05
    assert worst_error(GPRegressor(RBF()).fit(X, Y)) > 0.2
    assert_allclose(averaged.predict(NEW), weights @ mean, atol=0.08)


def test_every_kind_of_prediction_is_of_the_same_mixture():
    averaged = GPRegressor(RBF(), hyperparameter_draws=10).fit(X, Y)
    dist = averaged.predict_dist(NEW)
    mean, cov = averaged.predict(NEW, return_cov=True)
    assert_allclose([mean, averaged.predict(NEW)], [dist.mean()] * 2)
    assert_allclose(cov.diagonal(), dist.variance())
    assert_allclose(
        averaged.predict_joint(NEW).cov.diagonal(), averaged.predict_latent(NEW).variance()
    )
    draws = averaged.sample(NEW, 40_000, random_state=0, noise=True)
    assert_allclose(np.cov(draws.T), cov, atol=0.05)
    assert_allclose((draws < 0.3).mean(axis=0), dist.cdf(np.full(3, 0.3)), atol=0.01)
    assert isinstance(averaged.leave_one_out(), Mixture)


def test_the_attributes_stay_the_mode_and_a_refit_forgets_the_draws():
    model, plain = GPRegressor(hyperparameter_draws=2).fit(X, Y), GPRegressor().fit(X, Y)
    assert (model.kernel_, model.log_evidence_) == (plain.kernel_, plain.log_evidence_)
    assert isinstance(model.set_params(hyperparameter_draws=0).fit(X, Y).predict_dist(X), StudentT)


def test_exact_data_is_still_interpolated():
    x = np.linspace(0, 10, 40)[:, None]
    model = GPRegressor(RBF(), hyperparameter_draws=10).fit(x, np.sin(x[:, 0]))
    assert_allclose(model.predict(x[:-1] + 0.1), np.sin(x[:-1, 0] + 0.1), atol=1e-4)
    assert len({part.kernel for part in model.posterior_.parts}) > 4


def test_constant_target():
    dist = GPRegressor(hyperparameter_draws=5).fit(X, np.full(7, 0.1)).predict_dist(NEW)
    assert_array_equal(dist.mean(), 0.1)


def test_a_stuck_chain_warns(monkeypatch):
    monkeypatch.setattr(
        _hyperparameter_draws, "_covariance_root", lambda _, z: 1e9 * np.eye(len(z))
    )
    with pytest.warns(errors.ConvergenceWarning, match="accepted 0% of its moves"):
        GPRegressor(hyperparameter_draws=5).fit(X, Y)


def test_impossible_averages_are_refused(monkeypatch):
    with pytest.raises(errors.InputError, match="none to average over"):
        GPRegressor(optimize=False, hyperparameter_draws=5).fit(X, Y)
    monkeypatch.setattr(_memory, "available_bytes", lambda: 10**9)
    with pytest.raises(errors.TooLargeError, match="Lower hyperparameter_draws"):
        GPRegressor(hyperparameter_draws=500).fit(np.arange(1000.0)[:, None], np.arange(1000.0))
