from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.model_selection import cross_val_score

from occamkit.kernels import RBF, Matern, SetKernel, SpectrumKernel
from occamkit.rvm import RVMClassifier, RVMRegressor


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 2))
    return X[:70], np.sin(2 * X[:70, 0]) + X[:70, 1] + 0.2 * rng.normal(size=70), 2 * X[70:]


@pytest.mark.parametrize("name", ["rbf", "linear", "poly", "sigmoid"])
def test_names_mean_what_they_do_in_scikit_learn(data, name):
    X, y, new = data
    arguments = {"gamma": 0.4, "degree": 2, "coef0": 0.5}
    matrix = partial(pairwise_kernels, metric=name, filter_params=True, **arguments)
    named = RVMRegressor(name, **arguments).fit(X, y)
    given = RVMRegressor("precomputed").fit(matrix(X), y)
    assert_allclose(named.predict(new), given.predict(matrix(new, X)), atol=1e-6)
    assert np.isfinite(given.predict_dist(matrix(new, X)).std()).all()


def test_every_form_of_one_kernel_gives_one_distribution(data):
    X, y, new = data
    matrix = partial(rbf_kernel, gamma=0.5)
    expected = RVMRegressor(gamma=0.5).fit(X, y).predict(new, return_std=True)
    for kernel in (RBF(1.0), 1e6 * RBF(1.0), matrix):
        found = RVMRegressor(kernel).fit(X, y).predict(new, return_std=True)
        assert_allclose(found, expected, atol=1e-6)
    given = RVMRegressor("precomputed").fit(matrix(X), y)
    assert_allclose(given.predict(matrix(new, X), return_std=True), expected, atol=1e-6)


def test_precomputed_matrix_is_split_both_ways(data):
    X, y, _ = data
    given = cross_val_score(RVMClassifier("precomputed"), rbf_kernel(X, gamma=0.5), y > 0, cv=2)
    assert_array_equal(given, cross_val_score(RVMClassifier(gamma=0.5), X, y > 0, cv=2))


def test_only_open_length_scales_are_tuned(data):
    X, y, _ = data
    kernel = RVMRegressor(RBF(30.0) + Matern()).fit(X, y).kernel_
    assert kernel.left == RBF(30.0)
    assert_allclose(np.divide(*kernel.right.length_scale), np.divide(*X.std(axis=0)))


def test_strings():
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("ACGT"), 12)) + "GATTACA" * (i % 2) for i in range(80)]
    y = np.arange(80) % 2
    model = RVMClassifier(SpectrumKernel(4)).fit(texts[:50], y[:50])
    assert model.score(texts[50:], y[50:]) >= 0.9
    assert list(model.relevance_vectors_) == [texts[i] for i in model.relevance_]


def test_sets():
    rng = np.random.default_rng(0)
    sets = [set(np.flatnonzero(rng.random(4) < 0.5).tolist()) for _ in range(120)]
    y = np.array([len(members & {0, 1}) for members in sets]) + 0.05 * rng.normal(size=120)
    assert RVMRegressor(SetKernel()).fit(sets[:90], y[:90]).score(sets[90:], y[90:]) > 0.95
