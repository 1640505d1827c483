import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from occamkit.distributions import (
    IdentityWarp,
    LogWarp,
    Mixture,
    Normal,
    SqrtWarp,
    StudentT,
    Transformed,
)
from occamkit.errors import InputError, NumericalError

Q = np.array([[1e-4], [0.1], [0.5], [0.8], [1 - 1e-4]])


def assert_same(dist, reference, moments=True):
    y = reference.ppf(Q)
    assert_allclose(dist.icdf(Q), y, rtol=1e-8)
    assert_allclose(dist.cdf(y) / Q, 1, rtol=1e-7)
    assert_allclose(dist.logpdf(y), reference.logpdf(y), atol=1e-8)
    assert stats.kstest(reference.cdf(dist.sample(500, 0)).ravel(), "uniform").pvalue > 0.001
    if moments:
        assert_allclose(dist.mean(), reference.mean(), rtol=1e-8)
        assert_allclose(dist.variance(), reference.var(), rtol=1e-7)
        assert_array_equal(dist[::-1].mean(), dist.mean()[::-1])


def moments_by_quad(log_density, inverse, low, high, center):
    """Return the mean and variance of inverse(z) on [low, high], by adaptive quadrature."""
    steps = 10.0 ** np.arange(-4, 2)
    breaks = np.unique(np.clip([low, high, *(center + steps), *(center - steps)], low, high))

    def expect(function):
        def integrand(z):
            return function(inverse(z)) * np.exp(log_density(z) - log_density(center))

        return sum(
            integrate.quad(integrand, a, b, epsabs=1e-20, epsrel=1e-9)[0]
            for a, b in pairwise(breaks)
        )

    mass = expect(lambda y: 1.0)
    mean = expect(lambda y: y + 1) / mass - 1
    return mean, expect(lambda y: (y - mean) ** 2) / mass


def student_kernel(loc, scale, df):
    return lambda z: -(df + 1) / 2 * np.log1p(((z - loc) / scale) ** 2 / df)


def test_log_normal():
    loc, scale = np.array([0.0, 3, -2, 1]), np.array([1e-3, 0.5, 2, 6])
    assert_same(Transformed(Normal(loc, scale), LogWarp()), stats.lognorm(scale, 0, np.exp(loc)))
    assert_same(Transformed(Normal(0, 1), LogWarp(2)), stats.lognorm(1, -2))


def test_square_of_a_half_normal_is_chi_squared():
    assert_same(Transformed(Normal(0, 1), SqrtWarp(3)), stats.chi2(1, -3))


def test_square_of_a_half_student_is_f_even_when_the_variance_is_barely_finite():
    df = np.array([4.2, 6, 200])
    assert_same(Transformed(StudentT(0, 1, df), SqrtWarp()), stats.f(1, df))


def test_mean_of_a_half_student_that_is_barely_finite():
    df = np.array([1.05, 1.5, 3])
    mean = 2 * df / (df - 1) * stats.t.pdf(0, df)
    assert_allclose(Transformed(StudentT(0, 1, df), IdentityWarp(), (0, np.inf)).mean(), mean)


@pytest.mark.parametrize("bounds", [(-1, 2), (9, 10), (-np.inf, -12), (60, np.inf), (-301, -300)])
def test_truncated_normal_however_little_mass_is_inside(bounds):
    dist = Transformed(Normal(0, 1), IdentityWarp(), bounds)
    assert_same(dist, stats.truncnorm(*bounds), moments=False)
    low, high = np.clip(bounds, -400, 400)
    expected = moments_by_quad(lambda z: -z * z / 2, float, low, high, np.clip(0, low, high))
    assert_allclose(np.ravel([dist.mean(), dist.variance()]), expected, rtol=1e-8)
    assert_array_equal(dist.icdf([0, 1]), bounds)


@pytest.mark.parametrize(
    ("loc", "scale", "df"), [(1, 0.01, 3), (2, 0.5, 1), (0, 0.2, 30), (0, 3, 5), (15, 0.02, 5000)]
)
def test_student_on_a_log_target_with_bounds(loc, scale, df):
    low, high = np.log([1e-3, 1e6])
    dist = Transformed(StudentT(loc, scale, df), LogWarp(), (1e-3, 1e6))
    expected = moments_by_quad(student_kernel(loc, scale, df), np.exp, low, high, min(loc, high))
    assert_allclose(np.ravel([dist.mean(), dist.variance()]), expected, rtol=1e-7)
    assert_allclose(dist.cdf(dist.icdf(Q)), Q, rtol=1e-7)
    start, end = dist.icdf([0.4, 0.7])
    assert_allclose(
        integrate.fixed_quad(lambda y: np.exp(dist.logpdf(y)), start, end, n=40)[0], 0.3
    )


def test_a_normal_cut_very_far_out_is_exponential():
    scale = np.geomspace(1e-6, 1e-4, 50)
    dist = Transformed(Normal(-1, scale), IdentityWarp(), (0, np.inf))
    assert_allclose([dist.mean(), dist.std()], [scale**2] * 2, rtol=1e-3)


def test_truncating_a_mixture_reweights_its_components():
    base = Mixture([Normal(-1, 1), Transformed(Normal(0, 0.5), LogWarp())], [0.7, 0.3])
    dist = Transformed(base, IdentityWarp(), (0.1, 3))

    def log_density(y):
        return np.log(0.7 * np.exp(-((y + 1) ** 2) / 2) + 0.6 * np.exp(-2 * np.log(y) ** 2) / y)

    expected = moments_by_quad(log_density, float, 0.1, 3, 1.0)
    assert_allclose(np.ravel([dist.mean(), dist.variance()]), expected, rtol=1e-8)
    y = dist.icdf(Q)
    assert_allclose((base.cdf(y) - base.cdf(0.1)) / (base.cdf(3) - base.cdf(0.1)), Q, rtol=1e-8)


@pytest.mark.parametrize("df", [3, 1e6])
def test_an_infinite_mean_is_refused(df):
    dist = Transformed(StudentT(0, 0.01, df), LogWarp())
    for moment in (dist.mean, dist.variance, Mixture([dist], [1]).mean):
        with pytest.raises(NumericalError, match="finite bounds"):
            moment()
    assert_allclose(dist.icdf(0.5), 1)


def test_moments_beyond_reach_are_refused():
    with pytest.raises(NumericalError, match="double precision"):
        Transformed(Normal(0, 60), LogWarp()).mean()
    with pytest.raises(NumericalError, match="finite bounds"):
        Transformed(Transformed(Normal(0, 0.1), LogWarp()), LogWarp()).mean()


@pytest.mark.parametrize("warp", [LogWarp(), SqrtWarp(), IdentityWarp()])
def test_outside_the_support(warp):
    dist = Transformed(StudentT(1, 1, 3), warp, (0, 5))
    assert (dist.logpdf([-np.inf, -1, 6, np.inf]) == -np.inf).all()
    assert_array_equal(dist.cdf([-np.inf, -1, 0, 5, 6, np.inf]), [0, 0, 0, 1, 1, 1])


def test_point_masses_inside_and_on_the_edges():
    dist = Transformed(Normal([0, 1, 2], 0), SqrtWarp(), (0, 4))
    assert_array_equal([dist.mean(), dist.icdf(0.3), dist.icdf(0.9)], [[0, 1, 4]] * 3)
    assert_array_equal(dist.variance(), 0)
    assert_array_equal(dist.cdf([0, 1, 4]), 1)


def test_moments_take_memory_in_proportion_to_the_rows_alone():
    dist = Transformed(Normal(np.zeros(30_000), 0.3), LogWarp())
    tracemalloc.start()
    mean = dist.mean()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(mean, np.exp(0.045))
    assert peak < 6e6


@pytest.mark.parametrize("warp", [LogWarp(2), SqrtWarp(2), IdentityWarp()])
def test_warps_invert_and_match_finite_differences(warp):
    y = np.array([-1.5, 0, 30])
    assert_allclose(warp.inverse(warp.forward(y)), y, atol=1e-14)
    slope = (warp.forward(y + 1e-5) - warp.forward(y - 1e-5)) / 2e-5
    assert_allclose(np.exp(warp.log_derivative(y)), slope)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Transformed(Normal(0, 1), np.log), "Warp"),
        (lambda: Transformed(Normal(0, 1), LogWarp(), (2, 1)), "low < high"),
        (lambda: Transformed(Normal(0, 1), LogWarp(), (-2, -1)), "outside"),
        (lambda: Transformed(Normal([1, -1], 0), SqrtWarp()), "Row 1 .* no probability"),
        (lambda: LogWarp().forward([1, -1]), "raise the shift"),
        (lambda: LogWarp(np.nan), "finite"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
