import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal, ortho_group

from occamkit.errors import ConvergenceWarning, DataWarning, InputError
from occamkit.latent import bayesian_pca_em


def rows(spreads, n=300):
    draws = np.random.default_rng(0).normal(size=(n, len(spreads))) * spreads
    return draws @ ortho_group.rvs(len(spreads), random_state=0) + 5


X = rows([2, 1.5, 1] + [0.5] * 7)


@pytest.mark.parametrize("unit", [1e-100, 1.0, 1e100])
def test_it_keeps_the_directions_that_stand_out(unit):
    found = bayesian_pca_em(X * unit)
    assert found.loadings.shape == (10, 3)
    assert_allclose(np.sqrt(found.noise_variance) / unit, 0.5, rtol=0.05)
    assert_allclose(found.weight_precision, 10 / np.sum(found.loadings**2, axis=0))


def test_the_result_is_a_mode_of_likelihood_times_prior():
    found = bayesian_pca_em(X, tol=1e-10)

    def log_joint(W, noise):
        gaussian = multivariate_normal(found.mean, W @ W.T + noise * np.eye(10))
        return gaussian.logpdf(X).sum() - np.sum(found.weight_precision * W**2) / 2

    W, noise = found.loadings, found.noise_variance
    turn = np.random.default_rng(1).normal(size=W.shape)
    for dW, d_noise in [(1e-5 * W, 0), (1e-5 * turn, 0), (0, 1e-6)]:
        ahead, behind = log_joint(W + dW, noise + d_noise), log_joint(W - dW, noise - d_noise)
        assert_allclose(ahead, behind, atol=1e-9, rtol=0)
        assert ahead < log_joint(W, noise)


def test_noise_alone_keeps_nothing_and_a_limit_holds():
    noise = rows([1.0] * 10)
    found = bayesian_pca_em(noise)
    assert found.loadings.shape == (10, 0)
    assert_allclose(found.noise_variance, noise.var(axis=0).mean())
    assert bayesian_pca_em(X, 2).loadings.shape == (10, 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("noise", [0.1, 0.01, 0.001])
def test_faint_noise_does_not_stall_it(noise):
    found = bayesian_pca_em(rows([2, 1] + [noise] * 8))
    assert found.loadings.shape == (10, 2)
    assert_allclose(np.sqrt(found.noise_variance), noise, rtol=0.05)


def test_failures_are_reported():
    with pytest.warns(ConvergenceWarning):
        bayesian_pca_em(X, max_iter=2)
    with pytest.raises(InputError, match="the same"):
        bayesian_pca_em(np.ones((5, 3)))
    with pytest.raises(InputError, match="NaN at row 1"):
        bayesian_pca_em([[1, 2], [np.nan, 3]])


def test_rows_without_noise_keep_their_whole_subspace():
    flat = rows([2, 1.5, 1] + [0] * 7)
    with pytest.warns(DataWarning, match="3 of its 10 dimensions"):
        found = bayesian_pca_em(flat)
    # The prior shrinks each variance by n / (n + d).
    assert_allclose(found.loadings @ found.loadings.T, np.cov(flat.T, ddof=0) * 300 / 310)
    assert found.noise_variance < 1e-20
