import numpy as np
import pytest
from numpy.linalg import inv
from numpy.testing import assert_allclose
from scipy import stats

from occamkit.distributions import MultivariateNormal, kl_divergence
from occamkit.errors import OccamError

ROOT, OTHER = np.random.default_rng(0).normal(size=(2, 4, 4))
MEAN, COV, POINT = np.arange(4.0), ROOT @ ROOT.T + np.eye(4), np.array([0.3, -1, 2, 5])
DIST, REFERENCE = MultivariateNormal(MEAN, COV), stats.multivariate_normal(MEAN, COV)


def test_matches_scipy():
    assert_allclose(DIST.logpdf(POINT), REFERENCE.logpdf(POINT))
    assert_allclose(DIST.logpdf(OTHER), REFERENCE.logpdf(OTHER))
    assert_allclose(DIST.entropy(), REFERENCE.entropy())
    assert_allclose(DIST.marginals().variance(), COV.diagonal())


def test_joint_is_marginal_times_conditional():
    given = [3, 1]
    marginal = stats.multivariate_normal(MEAN[given], COV[given][:, given]).logpdf(POINT[given])
    conditional = DIST.conditional(given, POINT[given]).logpdf(POINT[[0, 2]])
    assert_allclose(DIST.marginal(given).logpdf(POINT[given]), marginal)
    assert_allclose(marginal + conditional, REFERENCE.logpdf(POINT))
    assert_allclose(DIST.conditional([], []).cov, COV)


def test_conditioning_does_not_depend_on_units():
    units = np.array([1e-9, 1, 1e9, 1])
    scaled = MultivariateNormal(MEAN * units, COV * np.outer(units, units))
    result = scaled.conditional([0, 2], (POINT * units)[[0, 2]])
    assert_allclose(result.mean, DIST.conditional([0, 2], POINT[[0, 2]]).mean)


@pytest.mark.parametrize("noise", [0.5, [0.5, 0.5], 0.5 * np.eye(2)])
def test_linear_gaussian_matches_the_precision_form(noise):
    matrix, offset, y = OTHER[:2], np.array([1.0, -2]), POINT[:2]
    cov = inv(inv(COV) + 2 * matrix.T @ matrix)
    posterior = DIST.linear_posterior(matrix, noise, y, offset=offset)
    assert_allclose(posterior.cov, cov)
    assert_allclose(posterior.mean, cov @ (2 * matrix.T @ (y - offset) + inv(COV) @ MEAN))
    likelihood = stats.norm.logpdf(y, matrix @ POINT + offset, np.sqrt(0.5)).sum()
    evidence = REFERENCE.logpdf(POINT) + likelihood - posterior.logpdf(POINT)
    assert_allclose(DIST.linear_marginal(matrix, noise, offset=offset).logpdf(y), evidence)


@pytest.mark.parametrize("rank", [4, 2, 0])
def test_samples_have_the_covariance_whatever_its_rank(rank):
    root = ROOT[:, :rank]
    draws = MultivariateNormal(MEAN, root @ root.T).sample(40_000, 0) - MEAN
    assert_allclose(draws.T @ draws / len(draws), root @ root.T, atol=0.15)
    assert np.linalg.matrix_rank(draws, tol=1e-9) == rank


def test_exact_and_repeated_observations():
    posterior = DIST.linear_posterior(np.eye(4)[[0, 0, 2]], 0.0, [5, 5, 7])
    assert_allclose(posterior.mean[[1, 3]], DIST.conditional([0, 2], [5, 7]).mean)
    assert_allclose(posterior.sample(5, 0)[:, [0, 2]], [[5, 7]] * 5, atol=1e-6)
    determined = DIST.linear_posterior(OTHER, 0.0, OTHER @ POINT)
    assert_allclose(determined.sample(5, 0), [POINT] * 5, atol=1e-5)


def test_kl_divergence_matches_sampling():
    other_cov = OTHER @ OTHER.T + np.eye(4)
    x = REFERENCE.rvs(100_000, random_state=0)
    expected = np.mean(REFERENCE.logpdf(x) - stats.multivariate_normal(POINT, other_cov).logpdf(x))
    assert_allclose(kl_divergence(DIST, MultivariateNormal(POINT, other_cov)), expected, rtol=0.02)
    assert kl_divergence(DIST, DIST) < 1e-14


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MultivariateNormal(MEAN, np.eye(3)), r"needs \(4, 4\)"),
        (lambda: MultivariateNormal(MEAN, np.linalg.cholesky(COV)), "not symmetric"),
        (lambda: MultivariateNormal([0, 0], -np.eye(2)), "negative variance"),
        (lambda: MultivariateNormal([0, 0], [[1, 2], [2, 1]]).sample(), "semidefinite"),
        (lambda: MultivariateNormal([0, 0], np.ones((2, 2))).logpdf([0, 0]), "no density"),
        (lambda: DIST.logpdf([0, 0]), "4 coordinates"),
        (lambda: DIST.marginal([4]), "Cannot select"),
        (lambda: DIST.conditional([0], [1, 2]), "values"),
        (lambda: DIST.linear_marginal(np.eye(3)), "matrix"),
        (lambda: kl_divergence(DIST, DIST.marginal([0])), "agree"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(OccamError, match=message):
        call()
