import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, gammaln, log_expit

from occamkit.errors import ConvergenceWarning, InputError, NumericalError
from occamkit.inference import laplace_approximation


@pytest.mark.parametrize("units", [[1, 1, 1], [1e-9, 1, 1e9]])
@pytest.mark.parametrize("constant", [0.0, -1e5])
@pytest.mark.parametrize("start", [0.0, 300.0])
def test_a_gaussian_is_recovered_in_any_units(units, constant, start):
    units, mean = np.array(units), np.array([3.0, 0.0, -50.0])
    cov = np.array([[1, 0.99, 0], [0.99, 1, 0.1], [0, 0.1, 4]])
    exact = stats.multivariate_normal(mean, cov)
    found = laplace_approximation(lambda z: exact.logpdf(z / units) + constant, start * units)
    assert_allclose(found.gaussian.mean / units, mean, atol=1e-5)
    assert_allclose(found.gaussian.cov / np.outer(units, units), cov, atol=2e-4)
    assert_allclose(found.log_normalizer - constant, np.log(units).sum(), atol=1e-4)


def test_a_skewed_density_gets_its_mode_and_curvature():
    found = laplace_approximation(lambda z: -(z**2) / 2 + log_expit(20 * z + 4), -3.0)
    mode = brentq(lambda z: -z + 20 * expit(-20 * z - 4), -1, 1)
    p = expit(20 * mode + 4)
    assert_allclose(found.marginal(0).mean(), mode, atol=1e-5)
    assert_allclose(found.marginal(0).variance(), 1 / (1 + 400 * p * (1 - p)), rtol=1e-3)


def test_the_integral_of_a_gamma_density_is_stirlings_formula():
    found = laplace_approximation(lambda x: 9 * np.log(x) - x, 100.0)
    assert_allclose(found.log_normalizer, 9 * np.log(9) - 9 + np.log(18 * np.pi) / 2, rtol=1e-7)
    assert_allclose(found.log_normalizer, gammaln(10), atol=0.01)


def test_a_log_normal_is_exact_on_the_log_scale():
    exact = stats.lognorm(0.8, scale=5.0)
    found = laplace_approximation(
        lambda z: stats.norm.logpdf(z[0], -2) + exact.logpdf(z[1]), [0.0, 1.0], positive=[1]
    )
    assert_allclose(found.log_normalizer, 0, atol=1e-7)
    assert_allclose(np.ravel(found.marginal(1).interval(0.9)), exact.interval(0.9), rtol=1e-6)
    draws = found.sample(4000, random_state=0)
    assert stats.kstest(draws[:, 1], exact.cdf).pvalue > 0.01
    assert stats.kstest(draws[:, 0], stats.norm(-2).cdf).pvalue > 0.01


def test_the_search_crosses_a_region_that_is_not_concave():
    found = laplace_approximation(lambda z: stats.t.logpdf(z - 7, 3), 500.0)
    assert_allclose([found.gaussian.mean[0], found.gaussian.cov[0, 0]], [7, 3 / 4], rtol=1e-5)


@pytest.mark.parametrize(
    ("log_density", "start"),
    [
        (lambda z: z, 1.0),
        (lambda z: z**2, 1.0),
        (lambda z: 0.0, 1.0),
        (lambda z: -np.exp(-z), 1.0),
        (lambda z: -np.abs(z), 1.0),
        (lambda z: -(z**4), 1.0),
        (lambda z: stats.expon.logpdf(z), 1.0),
        (lambda z: -((z[0] - z[1]) ** 2), [1.0, 0.0]),
        (lambda z: -((z**2 - 1) ** 2), 0.0),
    ],
)
def test_a_density_without_a_rounded_peak_is_refused(log_density, start):
    with pytest.raises(NumericalError, match="Try another start"):
        laplace_approximation(log_density, start, max_iter=30)


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="-inf at start"):
        laplace_approximation(stats.expon.logpdf, -1.0)
    with pytest.raises(InputError, match=r"start\[0\] is -1"):
        laplace_approximation(stats.expon.logpdf, -1.0, positive=0)
    with pytest.raises(InputError, match="indices below 1"):
        laplace_approximation(stats.expon.logpdf, 1.0, positive=[3])
    with pytest.raises(InputError, match="one real number"):
        laplace_approximation(lambda z: -(z**2), [1.0, 2.0])
    with pytest.warns(ConvergenceWarning):
        laplace_approximation(lambda x: 9 * np.log(x) - x, 1.0, max_iter=2)
