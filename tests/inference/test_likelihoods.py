import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax, softmax

from occamkit.inference import BernoulliLogit, Softmax
from occamkit.inference._likelihoods import class_likelihood


@pytest.mark.parametrize("likelihood", [BernoulliLogit(), Softmax(2), Softmax(4)])
def test_derivatives_match_finite_differences(likelihood):
    rng = np.random.default_rng(0)
    m = likelihood.n_latent
    latent, direction = 2 * rng.normal(size=(2, 20, m))
    codes = rng.integers(m + 1, size=20)
    value, gradient, curvature = likelihood.expand(latent, codes)
    up, down = (likelihood.expand(latent + h * direction, codes) for h in (1e-6, -1e-6))

    direct = log_softmax(np.column_stack([np.zeros(20), latent]), axis=1)
    assert_allclose(value, direct[np.arange(20), codes], atol=1e-14)
    assert_allclose(likelihood.log_probabilities(latent), direct, atol=1e-14)
    assert_allclose((gradient * direction).sum(axis=1), (up[0] - down[0]) / 2e-6, atol=1e-8)
    bend = (down[1] - up[1]) / 2e-6
    assert_allclose(curvature.times(direction), bend, atol=1e-8)
    assert_allclose(np.einsum("njk,nk->nj", curvature.dense(), direction), bend, atol=1e-8)


@pytest.mark.parametrize("likelihood", [BernoulliLogit(), Softmax(2)])
def test_confident_rows_keep_their_digits(likelihood):
    value, gradient, curvature = likelihood.expand(np.array([[50.0], [-1e4]]), np.array([1, 1]))
    assert_allclose(value, [-np.exp(-50), -1e4])
    assert_allclose(gradient[:, 0], [np.exp(-50), 1])
    assert_allclose(curvature.diagonal[:, 0], [np.exp(-50), 0])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("size", [0.5, 2.0])
def test_moderated_probabilities_match_quadrature(n_classes, size):
    rng = np.random.default_rng(0)
    m = n_classes - 1
    means, root = 1.5 * rng.normal(size=(8, m)), size * np.array([[1, 0], [0.6, 1]])[:m, :m]
    nodes, masses = np.polynomial.hermite_e.hermegauss(60)
    index = np.indices([60] * m).reshape(m, -1).T
    latent = means[:, None] + nodes[index] @ root.T
    probs = softmax(np.pad(latent, ((0, 0), (0, 0), (1, 0))), axis=2)
    expected = np.average(probs, axis=1, weights=masses[index].prod(axis=1))

    covariance = np.broadcast_to(root @ root.T, (8, m, m))
    found = np.exp(class_likelihood(n_classes).log_probabilities(means, covariance))
    assert_allclose(found, expected, atol=0.01 * n_classes)
