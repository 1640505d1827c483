import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.metrics.pairwise import pairwise_kernels

from occamkit._estimator import _kernel_inputs as inputs
from occamkit.errors import InputError
from occamkit.kernels import SetKernel

X = np.random.default_rng(0).normal(size=(70, 3))


@pytest.mark.parametrize("name", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize(("gamma", "coef0", "degree"), [(0.3, 0, 3), (2, -1.5, 2), (0, 0.5, 1)])
def test_names_mean_what_they_do_in_scikit_learn(name, gamma, coef0, degree):
    options = {"gamma": gamma, "coef0": coef0, "degree": degree}
    expected = pairwise_kernels(X, metric=name, filter_params=True, **options)
    assert_allclose(inputs.as_kernel(name, X, **options)(X), expected, atol=1e-11)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_gamma_scale_counts_weights_as_copies(form):
    weights = np.arange(70) % 3
    expected = 1 / (3 * np.repeat(X, weights, axis=0).var())
    assert_allclose(inputs.resolve_gamma("scale", form(X), weights), expected)


def test_precomputed_points_can_be_subset_and_reordered():
    model = BaseEstimator()
    points = inputs.check_training_points(model, "precomputed", X[:50] @ X[:50].T)[[7, 2, 30]]
    model.kernel_ = kernel = inputs.as_kernel("precomputed", points)
    new = inputs.check_new_points(model, X[50:] @ X[:50].T)
    assert_allclose(kernel.forward(new, points)[0], X[50:] @ X[[7, 2, 30]].T)
    assert_allclose(kernel.forward(points, new)[0], X[[7, 2, 30]] @ X[50:].T)
    assert_allclose(kernel.diagonal(points), np.square(X[[7, 2, 30]]).sum(axis=1))
    with pytest.raises(InputError, match="between new points"):
        kernel.diagonal(new)
    assert inputs.with_kernel_tags(model.__sklearn_tags__(), 2 * kernel).input_tags.pairwise


def test_a_function_is_a_kernel():
    kernel = inputs.as_kernel(lambda A, B: A @ B.T, X)
    assert_allclose(kernel.diag(X), np.square(X).sum(axis=1))
    with pytest.raises(InputError, match="every pair"):
        inputs.as_kernel(lambda A, B: 1.0, X)(X)


def test_equal_sets_become_equal_text():
    points = inputs.check_training_points(BaseEstimator(), SetKernel(), [{2, 1}, [1.0, 2, 2]])
    assert_array_equal(points, ["[1, 2]", "[1, 2]"])


@pytest.mark.parametrize(("matrix", "words"), [(X, "square"), (X[:3], "symmetric")])
def test_data_is_not_taken_for_a_precomputed_matrix(matrix, words):
    with pytest.raises(InputError, match=words):
        inputs.check_training_points(BaseEstimator(), "precomputed", matrix)
