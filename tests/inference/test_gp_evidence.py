import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as peer

from occamkit.inference._gp_evidence import GPEvidence, MultiOutputEvidence
from occamkit.kernels import RBF, Exponential, Linear, Matern, Periodic, RationalQuadratic


def data(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 2))
    return X, np.sin(X[:, 0]) + 0.3 * rng.normal(size=n)


@pytest.mark.parametrize("n", [1, 30, 450])
def test_value_and_gradient_match_scikit_learn_across_tiles(n):
    X, y = data(n)
    theirs = 1.5 * peer.Matern([0.8, 2.0], nu=2.5) + peer.WhiteKernel(0.2)
    fitted = GaussianProcessRegressor(theirs, alpha=0, optimizer=None).fit(X, y)
    value, gradient = fitted.log_marginal_likelihood(theirs.theta, eval_gradient=True)

    evidence = GPEvidence(X, y)
    evidence.value_and_gradient(RBF(0.1), 3.0)  # Leaves its traces in the reused array.
    found = evidence.value_and_gradient(1.5 * Matern([0.8, 2.0]), 0.2)

    assert_allclose(found[0], value, rtol=1e-11)
    assert_allclose(found[1], gradient, rtol=1e-8, atol=1e-12)


def test_gradient_of_a_composed_kernel_matches_finite_differences():
    X, y = data(200)
    X[1] = X[0]
    kernel = 0.7 * RBF([1, 2]) * Periodic(1.1, 3) + Linear() * Exponential(2) + RationalQuadratic()

    def density(z):
        cov = kernel.with_theta(z[:-1])(X) + np.exp(z[-1]) * np.eye(len(y))
        return multivariate_normal(cov=cov).logpdf(y)

    z = np.append(kernel.theta, np.log(0.1))
    numeric = (approx_fprime(z, density, 1e-5) + approx_fprime(z, density, -1e-5)) / 2
    assert_allclose(GPEvidence(X, y).value_and_gradient(kernel, 0.1)[1], numeric, rtol=1e-5)


@pytest.mark.parametrize(("n", "n_outputs"), [(6, 1), (6, 20), (400, 3)])
def test_several_outputs_match_the_density_and_its_finite_differences(n, n_outputs):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(n, 2)), rng.normal(size=(n, n_outputs))
    kernel = 0.7 * Matern([1, 2]) + Linear()
    logs = np.append(kernel.theta, np.log(0.3))

    def density(logs, X):
        cov = kernel.with_theta(logs[:-1])(X) + np.exp(logs[-1]) * np.eye(n)
        return multivariate_normal(cov=cov).logpdf(Y.T).sum()

    value, for_logs, for_inputs = MultiOutputEvidence(Y).value_and_gradients(kernel, 0.3, X)

    assert_allclose(value, density(logs, X), rtol=1e-11)
    step = 1e-5 * rng.normal(size=logs.shape)
    change = (density(logs + step, X) - density(logs - step, X)) / 2
    assert_allclose(for_logs @ step, change, rtol=1e-5)
    step = 1e-5 * rng.normal(size=X.shape)
    change = (density(logs, X + step) - density(logs, X - step)) / 2
    assert_allclose(np.sum(for_inputs * step), change, rtol=1e-5)
