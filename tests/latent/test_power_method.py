import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ortho_group
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA

from occamkit.errors import ConvergenceWarning, InputError
from occamkit.latent import power_eigenpairs


@pytest.mark.parametrize("unit", [1e-200, 1.0, 1e200])
def test_it_finds_the_principal_components(unit):
    X = load_iris().data
    values, vectors = power_eigenpairs(unit * np.cov(X.T), 3)
    peer = PCA(3).fit(X)
    assert_allclose(values / unit, peer.explained_variance_)
    assert_allclose(vectors, peer.components_, atol=1e-7)


@pytest.mark.parametrize("spectrum", [[3, 3, 1, 0, 0], [-5, 2, 1, 0.5, 0], [0] * 5])
def test_repeated_negative_and_zero_eigenvalues(spectrum):
    axes = ortho_group.rvs(5, random_state=0)
    matrix = axes * spectrum @ axes.T
    values, vectors = power_eigenpairs(matrix, 5)
    assert_allclose(values, spectrum, atol=1e-9)
    assert_allclose(vectors @ vectors.T, np.eye(5), atol=1e-12)
    assert_allclose(vectors.T * values @ vectors, matrix, atol=1e-8)


def test_failures_are_reported():
    with pytest.warns(ConvergenceWarning, match="eigenvector 0"):
        power_eigenpairs(np.diag([1, 0.9999]), max_iter=50)
    with pytest.raises(InputError, match="not the rows"):
        power_eigenpairs(np.ones((3, 2)))
    with pytest.raises(InputError, match="only 2"):
        power_eigenpairs(np.eye(2), 3)


def test_one_column_in_large_units_does_not_spoil_the_smaller_values():
    rows = np.random.default_rng(0).normal(size=(99, 4)) * [1e6, 5, 3, 1]
    rows -= rows.mean(axis=0)
    expected = np.linalg.svd(rows, compute_uv=False) ** 2
    assert_allclose(power_eigenpairs(rows.T @ rows, 4)[0], expected, rtol=1e-7)
