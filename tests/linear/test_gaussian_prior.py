import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_expit, logsumexp

from occamkit.distributions import MultivariateNormal
from occamkit.errors import InputError
from occamkit.linear import update_logistic, update_regression

MEAN, COV = np.array([0.5, -1.0]), np.array([[2.0, 0.9], [0.9, 1.0]])
PRIOR = MultivariateNormal(MEAN, COV)
RNG = np.random.default_rng(0)
X = np.column_stack([np.ones(200), RNG.normal(size=200)])
Y = X @ [1.0, 0.7] + RNG.normal(0, 0.5, 200)
LABELS = RNG.random(200) < expit(X @ [1.0, 0.7])


def marginal_likelihood(n, beta):
    cov = X[:n] @ COV @ X[:n].T + np.eye(n) / beta
    return stats.multivariate_normal(X[:n] @ MEAN, cov).logpdf(Y[:n])


@pytest.mark.parametrize("n", [1, 30])
def test_regression_matches_the_closed_form(n):
    found = update_regression(PRIOR, pd.DataFrame(X[:n]), Y[:n], 4.0)
    cov = np.linalg.inv(np.linalg.inv(COV) + 4 * X[:n].T @ X[:n])
    mean = cov @ (np.linalg.solve(COV, MEAN) + 4 * X[:n].T @ Y[:n])
    assert_allclose(found.weights.mean, mean)
    assert_allclose(found.weights.cov, cov)
    assert_allclose(found.log_evidence, marginal_likelihood(n, 4.0))
    assert_allclose(found.predict_dist(X).mean(), X @ mean)
    assert_allclose(found.predict_dist(X).variance(), 0.25 + np.sum(X @ cov * X, axis=1))


def test_row_by_row_equals_all_at_once():
    belief, log_evidence = PRIOR, 0.0
    for i in range(20):
        step = update_regression(belief, X[[i]], Y[i], 4.0)
        belief, log_evidence = step.weights, log_evidence + step.log_evidence
    assert_allclose(belief.cov, update_regression(PRIOR, X[:20], Y[:20], 4.0).weights.cov)
    assert_allclose(log_evidence, marginal_likelihood(20, 4.0))


def test_the_noise_maximises_the_evidence():
    best = minimize_scalar(lambda b: -marginal_likelihood(30, b), bounds=(0.1, 100))
    assert_allclose(update_regression(PRIOR, X[:30], Y[:30]).noise_precision, best.x, rtol=1e-4)


def test_a_vague_prior_and_a_certain_one():
    found = update_regression(MultivariateNormal([0, 0.7], np.diag([1e30, 0])), X, Y, 4.0)
    assert_allclose(found.weights.mean, [np.mean(Y - 0.7 * X[:, 1]), 0.7])
    assert_allclose(found.weights.cov, np.diag([1 / 800, 0]))


def test_logistic_is_the_mode_and_its_curvature():
    weights = update_logistic(PRIOR, X, LABELS).weights
    p = expit(X @ weights.mean)
    assert_allclose(X.T @ (LABELS - p), np.linalg.solve(COV, weights.mean - MEAN), atol=1e-8)
    assert_allclose(np.linalg.inv(weights.cov), np.linalg.inv(COV) + X.T * p * (1 - p) @ X)


def test_logistic_is_close_to_quadrature():
    found, axis = update_logistic(PRIOR, X, LABELS), np.linspace(-1, 3, 81)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    joint = log_expit(grid @ X.T * np.where(LABELS, 1, -1)).sum(axis=1)
    joint += stats.multivariate_normal(MEAN, COV).logpdf(grid)
    assert_allclose(found.log_evidence, logsumexp(joint) + 2 * np.log(0.05), atol=0.02)
    far = np.array([[1.0, -8.0], [1.0, 0.0], [1.0, -4.0]])
    expected = np.exp(joint - logsumexp(joint)) @ expit(grid @ far.T)
    assert_allclose(found.predict_dist(far).probs[:, 1], expected, atol=0.01)


def test_three_heads_do_not_make_a_coin_certain():
    found = update_logistic(MultivariateNormal(0, 1), np.ones((3, 1)), [1, 1, 1])
    assert 0.6 < found.predict_dist([[1]]).probs[0, 1] < 0.8


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: update_regression(PRIOR, X[:, :1], Y), "1 columns, but there are 2"),
        (lambda: update_regression(PRIOR, X, Y[:5]), r"needs \(200,\)"),
        (lambda: update_regression(PRIOR, X[:1], Y[:1]), "Give noise_precision"),
        (lambda: update_regression(PRIOR, X, Y, -1), "noise_precision must"),
        (lambda: update_regression(PRIOR, X, Y * np.nan), "y contains NaN at row 0"),
        (lambda: update_regression(update_regression(PRIOR, X, Y), X, Y), "pass its weights"),
        (lambda: update_logistic(PRIOR, X, LABELS * 2), "as 0 and 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("offset", [0.0, 1.7e9])
def test_a_vague_prior_updated_row_by_row_gives_least_squares(offset):
    design, weights = X + np.array([0, offset]), MultivariateNormal([0, 0], np.diag([1e24, 1e18]))
    for row in range(30):
        update = update_regression(weights, design[[row]], Y[[row]], noise_precision=4.0)
        weights = update.weights
    hat, latent = X[:30] @ np.linalg.pinv(X[:30]), update.predict_latent(design[:30])
    assert_allclose(latent.mean(), hat @ Y[:30], atol=1e-3)
    assert_allclose(latent.variance(), hat.diagonal() / 4, rtol=1e-3)
