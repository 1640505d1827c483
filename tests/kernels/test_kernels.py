import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import kernels as peer

from occamkit.errors import InputError
from occamkit.kernels import (
    RBF,
    Constant,
    Exponential,
    Linear,
    Matern,
    Periodic,
    Polynomial,
    RationalQuadratic,
)

ARD = [0.7, 1.9, 1.2]
PAIRS = [
    (RBF(), peer.RBF()),
    (RBF(1.3), peer.RBF(1.3)),
    (RBF(ARD), peer.RBF(ARD)),
    (Exponential(ARD), peer.Matern(ARD, nu=0.5)),
    *((Matern(ARD, nu), peer.Matern(ARD, nu=nu)) for nu in (0.5, 0.8, 1.5, 2.5, 4, np.inf)),
    (RationalQuadratic(1.4, 0.6), peer.RationalQuadratic(1.4, 0.6)),
    (Linear(0.49), peer.DotProduct(0.7)),
    (Polynomial(3, 0.25), peer.DotProduct(0.5) ** 3),
    (Constant(2.5), peer.ConstantKernel(2.5)),
    (2 * RBF(ARD) + 0.5, 2 * peer.RBF(ARD) + 0.5),
    (
        (RBF(2) + Linear()) * Matern(ARD) * 3,
        (peer.RBF(2) + peer.DotProduct()) * peer.Matern(ARD, nu=2.5) * 3,
    ),
]
KERNELS = [
    *(ours for ours, _ in PAIRS),
    Periodic(0.9, 2.3),
    Periodic(ARD, [2.0, 3.1, 4.5]),
    RationalQuadratic(ARD, 2.0),
    Polynomial(2, center=(1, 2, 3), spread=(2, 0.5, 3)),
]


@pytest.fixture
def points():
    rng = np.random.default_rng(0)
    return rng.normal(size=(7, 3)), rng.normal(size=(5, 3))


def central_differences(function, at):
    steps = 1e-6 * np.eye(at.size).reshape(-1, *at.shape)
    return np.reshape([(function(at + h) - function(at - h)) / 2e-6 for h in steps], at.shape)


@pytest.mark.parametrize(("ours", "theirs"), PAIRS, ids=repr)
def test_values_match_scikit_learn(ours, theirs, points):
    X, Y = points
    assert_allclose(ours(X, Y), theirs(X, Y), rtol=1e-11)
    assert_allclose(ours(X), theirs(X), rtol=1e-11)


def test_periodic_matches_scikit_learn_on_a_line(points):
    X, Y = (P[:, :1] for P in points)
    assert_allclose(Periodic(0.8, 1.7)(X, Y), peer.ExpSineSquared(0.8, 1.7)(X, Y), rtol=1e-11)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_gram_matrix_is_positive_semidefinite_with_the_stated_diagonal(kernel):
    X = np.random.default_rng(1).normal(size=(40, 3))
    gram = kernel(X)
    assert_allclose(kernel.diag(X), gram.diagonal(), rtol=1e-12)
    assert np.linalg.eigvalsh(gram).min() > -1e-12 * gram.trace()


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_pullback_matches_finite_differences(kernel, points):
    X, Y = points
    weights = np.random.default_rng(2).normal(size=(7, 5))
    gram, pullback = kernel.vjp(X, Y)
    gram[:] = np.nan  # The matrix is the caller's to overwrite.
    found = pullback(weights, inputs=True)

    expected = [
        central_differences(lambda t: np.sum(weights * kernel.with_theta(t)(X, Y)), kernel.theta),
        central_differences(lambda P: np.sum(weights * kernel(P, Y)), X),
        central_differences(lambda P: np.sum(weights * kernel(X, P)), Y),
    ]
    for ours, numeric in zip(found, expected, strict=True):
        assert_allclose(ours, numeric, rtol=1e-6, atol=1e-7)
    assert_array_equal(pullback(weights), found.theta)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_pullback_without_y_moves_both_sides(kernel, points):
    X, _ = points
    weights = np.random.default_rng(3).normal(size=(7, 7))
    found = kernel.vjp(X)[1](weights, inputs=True)
    numeric = central_differences(lambda P: np.sum(weights * kernel(P)), X)
    assert_allclose(found.X, numeric, rtol=1e-6, atol=1e-6)
    assert found.Y is None


@pytest.mark.parametrize("n_copies", [2, 40])
def test_rough_kernel_is_exact_for_repeated_and_offset_points(n_copies):
    X = np.random.default_rng(4).normal(size=(80, 2)) * 1e3 + 1.7e9
    X[:n_copies] = X[0]
    X[-1] = X[-2] + 1e-4
    assert_allclose(Exponential(500.0)(X), np.exp(-cdist(X, X) / 500), rtol=1e-10)


def test_a_far_point_is_unrelated_and_disturbs_no_other(points):
    X, Y = points
    far = np.vstack([X, [1e300, 0, 0]])
    assert_allclose(Matern(1.0)(far, Y), np.vstack([Matern(1.0)(X, Y), np.zeros(5)]), atol=1e-14)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_amplitude_direction_scales_the_kernel(kernel, points):
    kernel = kernel.with_amplitude(3.0)
    doubled = kernel.with_theta(kernel.theta + np.log(2) * kernel.amplitude_direction())
    assert_allclose(doubled(*points), 2 * kernel(*points), rtol=1e-12)


def test_kernels_are_values():
    lengths = np.array([1.0, 2.0])
    kernel = np.float64(2) * RBF(lengths)
    lengths[0] = 9
    kernel.with_theta([1, 1, 1])
    assert {kernel} == {Constant(2) * RBF([1, 2])}
    assert repr(sum([kernel, Linear()]) * Matern(3)) == (
        "(Constant(value=2) * RBF(length_scale=[1, 2]) + Linear(offset=1))"
        " * Matern(length_scale=3, nu=2.5)"
    )


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: RBF(0), "length_scale must be a positive"),
        (lambda: RBF([1, np.nan]), "length_scale must be a positive"),
        (lambda: RBF("wide"), "length_scale must be a positive"),
        (lambda: -1 * RBF(), "value must be a positive"),
        (lambda: Matern(nu=0), "nu must be above 0"),
        (lambda: Polynomial(1.5), "degree must be a whole number"),
        (lambda: RBF([1, 2])(np.ones((2, 3))), "2 values, but the data has 3 columns"),
        (lambda: RBF()(np.ones((2, 3)), np.ones((2, 2))), "3 columns but Y has 2"),
        (lambda: RBF()([[np.nan]]), "X contains NaN at row 0"),
        (lambda: RBF().with_theta([0, 0]), r"needs \(1,\)"),
        (lambda: RBF().vjp(np.ones((2, 1)))[1](np.ones(2)), r"K has shape \(2, 2\)"),
    ],
)
def test_bad_input_is_named(action, message):
    with pytest.raises(InputError, match=message):
        action()
