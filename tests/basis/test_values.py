import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import trapezoid
from sklearn.preprocessing import SplineTransformer

from occamkit.basis import Fourier, Gaussian, Sigmoid, Spline, Wavelet
from occamkit.errors import InputError

X = np.random.default_rng(0).normal(size=(60, 2))


def test_gaussians_are_normal_densities_of_height_one():
    centers, width = np.array([[0, 1], [2, -1], [1, 1]]), np.array([0.5, 3])
    bumps = [stats.multivariate_normal(center, width**2) for center in centers]
    expected = np.column_stack([bump.pdf(X) / bump.pdf(bump.mean) for bump in bumps])
    assert_allclose(Gaussian(centers=centers, width=width).fit_transform(X), expected)


def test_gaussians_of_one_column_are_a_spacing_wide():
    fitted = Gaussian(5).fit([[2.0], [3.0], [10.0]])
    assert_allclose(fitted.centers_[:, 0], [2, 4, 6, 8, 10])
    assert_allclose(fitted.width_, [2])


def test_gaussians_find_clusters_among_many_cycling_rows():
    means = np.array([[0.0, 0], [5, 9], [10, 0]])
    rows = np.tile(means, (5000, 1)) + 0.1 * np.random.default_rng(0).normal(size=(15000, 2))
    centers = Gaussian(3).fit(rows).centers_
    assert_allclose(centers[centers[:, 0].argsort()], means, atol=0.02)
    assert Gaussian(10).fit(np.tile(means, (9, 1))).n_features_out_ == 3


def test_gaussians_reach_the_rows_in_many_dimensions():
    rows = np.random.default_rng(0).normal(size=(500, 100))
    assert Gaussian().fit_transform(rows).max(axis=1).min() > 0.3


def test_sigmoids_are_logistic_distribution_functions():
    design = Sigmoid(centers=[-1, 0, 2], width=[0.5, 2]).fit_transform(X)
    assert_allclose(design[:, :3], stats.logistic([-1, 0, 2], 0.5).cdf(X[:, :1]))
    assert_allclose(design[:, 3:], stats.logistic([-1, 0, 2], 2).cdf(X[:, 1:]))


def test_fourier_features_give_the_discrete_transform_at_any_offset():
    y = X[:24, 0]
    seconds = 3600.0 * np.arange(24)[:, None] + 86400 * 20000
    sums = y @ Fourier(4, period=86400).fit_transform(seconds)
    assert_allclose(sums[1::2] - 1j * sums[::2], np.fft.rfft(y)[1:5], atol=1e-13)


def test_interactions_multiply_the_functions_that_they_name():
    fitted = Fourier(1, period=2 * np.pi, interactions=True).fit(X)
    columns = dict(
        zip(fitted.get_feature_names_out(["a", "b"]), fitted.transform(X).T, strict=True)
    )
    assert len(columns) == 8
    assert_allclose(columns["sin1(a) cos1(b)"], np.sin(X[:, 0]) * np.cos(X[:, 1]))
    assert_allclose(columns["sin1(b)"], np.sin(X[:, 1]))


@pytest.mark.parametrize("degree", [2, 3])
@pytest.mark.parametrize("knots", ["uniform", "quantile", [[-2, -1], [-1, 0], [0, 0.2], [2, 1]]])
@pytest.mark.parametrize("extrapolation", ["constant", "linear", "continue", "periodic"])
@pytest.mark.parametrize("include_bias", [False, True])
def test_splines_match_scikit_learn(degree, knots, extrapolation, include_bias):
    options = {"knots": knots, "extrapolation": extrapolation, "include_bias": include_bias}
    ours, peer = Spline(6, degree, **options).fit(X), SplineTransformer(6, degree, **options).fit(X)
    assert_allclose(ours.transform(2 * X), peer.transform(2 * X), atol=1e-10)


def test_linear_splines_interpolate():
    knots, heights = [-1, 0, 0.5, 2], [3, 1, 4, 1]
    design = Spline(degree=1, knots=knots, include_bias=True).fit_transform(X[:, :1])
    assert_allclose(design @ heights, np.interp(X[:, 0], knots, heights))


def test_tied_quantiles_give_distinct_knots():
    x = np.concatenate([np.zeros(90), np.arange(1, 9)])[:, None]
    assert_allclose(Spline(knots="quantile").fit(x).knots_[:, 0], [0, 2, 4, 6, 8])


def test_splines_can_refuse_to_extrapolate():
    fitted = Spline(extrapolation="error").fit(X)
    fitted.transform(X)
    with pytest.raises(InputError, match="Column 1 holds 9"):
        fitted.transform([[0, 9]])


def test_haar_wavelets_are_orthonormal_on_a_lattice():
    design = Wavelet(4).fit_transform(np.arange(32.0)[:, None])
    full = np.column_stack([np.ones(32), design])
    assert_allclose(full.T @ full / 32, np.eye(16), atol=1e-14)
    first = Wavelet(2, bounds=(0, 8)).fit_transform([[1], [3], [4], [9]])
    r = np.sqrt(2)
    assert_allclose(first, [[1, r, 0], [1, -r, 0], [-1, 0, r], [-1, 0, -r]])


def test_ricker_wavelets_have_no_mean_and_unit_energy():
    u = np.linspace(-9, 10, 3801)
    design = Wavelet(3, family="ricker", bounds=(0, 1)).fit_transform(u[:, None])
    assert_allclose(trapezoid(design, u, axis=0), 0, atol=1e-10)
    assert_allclose(trapezoid(design**2, u, axis=0), 1)
    assert_allclose(u[design.argmax(axis=0)], np.array([4, 2, 6, 1, 3, 5, 7]) / 8)
