import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from scipy.stats import Covariance, multivariate_normal

from occamkit.gp import _sparse_bound
from occamkit.gp._rows import MemoryRows
from occamkit.gp._sparse_bound import InducingFeatures, bound_and_gradients, feature_sums
from occamkit.gp._sparse_tuning import best_noise_variance
from occamkit.kernels import RBF, Linear, Matern, Periodic, Polynomial

rng = np.random.default_rng(0)
X, Z = rng.normal(size=(300, 2)), rng.normal(size=(5, 2))
Y = 3 + np.sin(X[:, 0]) + 0.3 * rng.normal(size=300)


def dense_bound(kernel, noise_variance, points):
    """Titsias's formula, with every n x n matrix written out."""
    low_rank = kernel(X, points) @ np.linalg.solve(kernel(points), kernel(points, X))
    root = np.linalg.cholesky(low_rank + noise_variance * np.eye(len(X)))
    fit = multivariate_normal(np.full(len(X), 3), Covariance.from_cholesky(root)).logpdf(Y)
    return fit - np.trace(kernel(X) - low_rank) / (2 * noise_variance)


@pytest.mark.parametrize(
    "kernel",
    [
        1.5 * Matern([0.8, 1.7]),
        RBF(1.2) + 0.3 * Linear(0.5),
        0.7 * Periodic(1.3, 4.0) * Polynomial(2),
    ],
    ids=repr,
)
def test_bound_matches_the_dense_formula_and_gradients_match_finite_differences(
    kernel, monkeypatch
):
    monkeypatch.setattr(_sparse_bound, "_BLOCK_VALUES", 1)  # Two blocks.
    size = len(kernel.theta)

    def bound(at):
        settings = kernel.with_theta(at[:size]), np.exp(at[size]), at[size + 1 :].reshape(Z.shape)
        return bound_and_gradients(MemoryRows(X, Y), 3.0, *settings, True)

    start = np.concatenate([kernel.theta, [np.log(0.2)], Z.ravel()])
    value, for_hyperparameters, for_points = bound(start)
    slopes = [(bound(start + h)[0] - bound(start - h)[0]) / 2e-5 for h in 1e-5 * np.eye(len(start))]

    assert_allclose(value, dense_bound(kernel, 0.2, Z), rtol=1e-7)
    assert_allclose(np.append(for_hyperparameters, for_points), slopes, rtol=1e-6, atol=1e-4)


def test_the_noise_from_the_sums_maximises_the_bound():
    kernel = 0.5 * RBF([1.0, 5.0])
    sums = feature_sums(X, Y, None, InducingFeatures.at(kernel, Z), 3.0)
    best = minimize_scalar(lambda noise: -dense_bound(kernel, noise, Z), bounds=(0.01, 2))
    assert_allclose(best_noise_variance(sums, 5.0, 1e-9), best.x, rtol=1e-3)
