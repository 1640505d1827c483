import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from occamkit.inference.sparse_bayes import maximize_sparse_evidence

pytestmark = pytest.mark.filterwarnings("error::occamkit.errors.OccamWarning")


def kernel_design(n=80):
    rng = np.random.default_rng(0)
    x = rng.uniform(-10, 10, n)
    return np.exp(-((x - x[:, None]) ** 2) / 8), np.sinc(x / np.pi) + 0.1 * rng.normal(size=n)


@pytest.mark.parametrize("noise_precision", [None, 50.0])
def test_no_precision_can_raise_the_direct_marginal(noise_precision):
    Z, y = kernel_design()
    fit = maximize_sparse_evidence(Z.T @ Z, Z.T @ y, y @ y, 80, noise_precision=noise_precision)
    used = Z[:, fit.active]
    marginal = used / fit.weight_precisions @ used.T + np.eye(80) / fit.noise_precision
    assert 2 < len(fit.active) < 12
    assert_allclose(fit.log_evidence, multivariate_normal(cov=marginal).logpdf(y))
    precision = np.diag(fit.weight_precisions) + fit.noise_precision * used.T @ used
    assert_allclose(fit.covariance, np.linalg.inv(precision), atol=1e-10)
    assert_allclose(fit.mean, fit.noise_precision * fit.covariance @ used.T @ y)

    # The slope for the variance of the weight of a column z is z^T (a a^T - C^-1) z / 2.
    inverse = np.linalg.inv(marginal)
    slopes = (Z.T @ inverse @ y) ** 2 / np.diag(Z.T @ inverse @ Z) - 1
    assert_allclose(slopes[fit.active], 0, atol=1e-8)
    assert slopes.max() < 1e-5
    if noise_precision is None:
        assert_allclose(np.sum((inverse @ y) ** 2), np.trace(inverse))


def test_the_columns_in_use_can_be_limited():
    Z, y = kernel_design()
    assert len(maximize_sparse_evidence(Z.T @ Z, Z.T @ y, y @ y, 80, max_active=2).active) == 2


def test_a_target_orthogonal_to_every_column_leaves_only_noise():
    fit = maximize_sparse_evidence(np.eye(3), np.zeros(3), 40.0, 10)
    assert not fit.active.size
    assert_allclose(fit.noise_precision, 0.25)
