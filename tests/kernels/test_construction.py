import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import pairwise

from occamkit import basis
from occamkit.errors import InputError, NumericalError
from occamkit.kernels import (
    RBF,
    BasisKernel,
    Exp,
    InnerProduct,
    Linear,
    Mapped,
    Modulated,
    OnColumns,
    QuadraticForm,
    SetKernel,
    Sigmoid,
    is_positive_semidefinite,
)

RNG = np.random.default_rng(0)
X, Y, ROOT = RNG.normal(size=(7, 3)), RNG.normal(size=(5, 3)), RNG.normal(size=(3, 2))
BUMPS = basis.Gaussian(4).fit(X)


def rbf(A, B):
    return pairwise.rbf_kernel(A, B, gamma=1 / 8)


def wave(P):
    return np.sin(P.sum(axis=1))


def curl(P):
    return np.tanh(P @ ROOT)


CASES = {
    "exp": (Exp(0.5 * RBF(2)), np.exp(0.5 * rbf(X, Y))),
    "polynomial": (1 + 2 * RBF(2) ** 3, 1 + 2 * rbf(X, Y) ** 3),
    "modulated": (Modulated(3 * RBF(2), wave), 3 * np.outer(wave(X), wave(Y)) * rbf(X, Y)),
    "mapped": (Mapped(RBF([2, 2]), curl), rbf(curl(X), curl(Y))),
    "columns": (
        OnColumns(RBF(2), [2, 0]) * OnColumns(Linear(), 1),
        rbf(X[:, ::2], Y[:, ::2]) * (1 + np.outer(X[:, 1], Y[:, 1])),
    ),
    "quadratic": (QuadraticForm(ROOT @ ROOT.T), X @ ROOT @ ROOT.T @ Y.T),
    "sigmoid": (Sigmoid(0.3, -1), pairwise.sigmoid_kernel(X, Y, 0.3, -1)),
    "inner": (InnerProduct(0.3, -1, 3), pairwise.polynomial_kernel(X, Y, 3, 0.3, -1)),
    "basis": (BasisKernel(BUMPS), BUMPS.transform(X) @ BUMPS.transform(Y).T),
    "function-basis": (BasisKernel(curl), curl(X) @ curl(Y).T),
    "gaussian-by-rules": (
        Modulated(Exp(InnerProduct(1 / 4)), lambda P: np.exp(-np.square(P).sum(axis=1) / 8)),
        rbf(X, Y),
    ),
}


def central_differences(function, at):
    steps = 1e-6 * np.eye(at.size).reshape(at.size, *at.shape)
    return np.reshape([(function(at + h) - function(at - h)) / 2e-6 for h in steps], at.shape)


@pytest.mark.parametrize("name", CASES)
def test_values_diagonal_and_pullback(name):
    kernel, expected = CASES[name]
    weights = np.random.default_rng(1).normal(size=(7, 5))
    gram, pullback = kernel.vjp(X, Y)
    assert_allclose(gram, expected, rtol=1e-11)
    assert_allclose(kernel.diag(X), kernel(X).diagonal(), rtol=1e-11)

    numeric = [
        central_differences(lambda t: np.sum(weights * kernel.with_theta(t)(X, Y)), kernel.theta),
        central_differences(lambda P: np.sum(weights * kernel(P, Y)), X),
        central_differences(lambda P: np.sum(weights * kernel(X, P)), Y),
    ]
    for ours, theirs in zip(pullback(weights, inputs=True), numeric, strict=True):
        assert_allclose(ours, theirs, rtol=1e-6, atol=1e-7)
    assert_allclose(pullback(weights), numeric[0], rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("name", CASES)
def test_amplitude_direction_scales_the_kernel(name):
    kernel = CASES[name][0].with_amplitude(2.0)
    scaled = kernel.with_theta(kernel.theta + np.log(5) * kernel.amplitude_direction())
    assert_allclose(scaled(X, Y), 5 * kernel(X, Y), rtol=1e-11)


def test_wrappers_take_their_length_scales_from_the_columns_they_see():
    spread = np.array([2.0, 30.0, 400.0])
    kernel = Exp(OnColumns(RBF(), [2, 0])) ** 2 + Modulated(OnColumns(RBF(), 1), wave)
    kernel = (kernel + Mapped(RBF(), curl)).for_data(np.zeros(3), spread, standardize=True)
    lengths = [400 * 2**0.5, 2 * 2**0.5, 30]
    assert_allclose(np.exp(kernel.theta), [*lengths, 1])
    assert_allclose(np.exp(kernel.typical_log_lengths(spread)), [*lengths, np.nan])


def test_a_basis_kernel_keeps_its_own_copy():
    bumps = basis.Gaussian(4).fit(X)
    kernel = BasisKernel(bumps)
    bumps.fit(10 * X)
    assert_array_equal(kernel(X), BasisKernel(BUMPS)(X))


def test_positive_semidefiniteness():
    assert is_positive_semidefinite(RBF(100.0), X)
    assert is_positive_semidefinite(np.zeros((2, 2)))
    assert not is_positive_semidefinite(Sigmoid(1, -1), X)
    assert not is_positive_semidefinite([[1, 0.5], [0, 1]])
    assert not is_positive_semidefinite([[1e20, 0, 0], [0, 1, 2], [0, 2, 1]])


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (lambda: RBF() ** 0.5, "whole number"),
        (lambda: OnColumns(RBF(), [True, False]), "positions"),
        (lambda: OnColumns(RBF(), 3)(X), "column 3"),
        (lambda: QuadraticForm([[1, 2], [2, 1]]), "negative eigenvalue"),
        (lambda: BasisKernel(basis.Gaussian()), r"basis\.fit"),
        (lambda: Modulated(RBF(), curl)(X), "one number a point"),
        (lambda: Mapped(RBF(), np.transpose)(X), "3 rows for 7 points"),
        (lambda: RBF() + SetKernel(), "same points"),
        (lambda: is_positive_semidefinite(RBF()), "points"),
    ],
)
def test_bad_arguments_name_their_cause(job, words):
    with pytest.raises(InputError, match=words):
        job()


def test_overflow_is_refused():
    with pytest.raises(NumericalError, match="small number"):
        Exp(Linear())(1e3 * X)


def test_single_precision_rounding_does_not_make_a_matrix_invalid():
    X = np.random.default_rng(0).normal(size=(45, 3)).astype(np.float32)
    gram = X @ X.T
    assert is_positive_semidefinite(gram)
    assert not is_positive_semidefinite(gram, tol=1e-10)
    assert not is_positive_semidefinite(gram - np.float32(0.01) * np.diag(gram.diagonal()))


def test_a_kernel_refuses_dates_whose_unit_it_cannot_know():
    with pytest.raises(InputError, match="dates"):
        RBF()(np.arange(3).astype("datetime64[D]"))
