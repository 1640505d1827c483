import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import quad
from scipy.optimize import minimize_scalar

from occamkit.decision import best_point
from occamkit.distributions import IdentityWarp, LogWarp, Mixture, Normal, StudentT, Transformed
from occamkit.errors import InputError, NumericalError


def test_closed_forms_for_a_log_normal():
    dist = Transformed(Normal(1.0, 0.5), LogWarp())
    assert_allclose(best_point(dist), np.exp(1.125))
    assert_allclose(best_point(dist, "absolute"), np.e)
    assert_allclose(best_point(dist, "quantile", q=0.9), stats.lognorm.ppf(0.9, 0.5, scale=np.e))


@pytest.mark.parametrize("sigma", [0.1, 1.0, 5.0])
def test_fourth_power_solves_the_cubic_in_the_moments(sigma):
    m1, m2, m3 = np.exp((np.arange(1, 4) * sigma) ** 2 / 2)
    roots = np.roots([1, -3 * m1, 3 * m2, -m3])
    found = best_point(Transformed(Normal(0, sigma), LogWarp()), "minkowski", q=4)
    assert_allclose(found, roots[np.abs(roots.imag).argmin()].real, rtol=1e-8)


@pytest.mark.parametrize("q", [1e-3, 0.3, 0.8, 1.5, 7])
def test_global_minimum_of_a_multimodal_mixture_by_quadrature(q):
    parts = [(0.5, 0.0, 1.0), (0.2, 4.0, 0.003), (0.3, 9.0, 0.4)]
    dist = Mixture([Normal(m, s) for _, m, s in parts], [w for w, _, _ in parts])

    def risk(a):
        total = 0.0
        for w, m, s in parts:

            def integrand(t, m=m, s=s):
                return np.expm1(q * np.log(abs(m + s * t - a) + 1e-300)) * np.exp(-t * t / 2) / q

            cusp = np.clip((a - m) / s, -11, 11)
            total += w * quad(integrand, -12, 12, points=[cusp], epsabs=1e-11, limit=200)[0]
        return total

    edges = [-2, 2, 3.99, 4.01, 7, 11]
    options = {"xatol": 1e-7}
    minima = [minimize_scalar(risk, bounds=b, options=options) for b in itertools.pairwise(edges)]
    expected = min(minima, key=lambda found: found.fun).x
    assert_allclose(best_point(dist, "minkowski", q=q), expected, atol=2e-5)


@pytest.mark.parametrize("q", [0.2, 1.3, 3, 200])
def test_two_point_masses(q):
    share = np.array([0.0, 0.3, 0.501, 0.9])
    dist = Mixture(
        [Normal(np.zeros(4), 0), Normal(np.ones(4), 0)], np.column_stack([1 - share, share])
    )
    expected = share > 0.5
    if q > 1:
        expected = share ** (1 / (q - 1)) / (share ** (1 / (q - 1)) + (1 - share) ** (1 / (q - 1)))
    assert_allclose(best_point(dist, "minkowski", q=q), expected, atol=1e-6)


@pytest.mark.parametrize("q", [0.5, 3])
def test_a_truncated_mixture_against_a_fine_grid(q):
    base = Mixture([StudentT(0, 1, 1.5), Normal(3, 0.3), Normal(50, 0)], [0.5, 0.3, 0.2])
    y = np.linspace(-1, 4, 5001)[:-1] + 5e-4
    density = 0.5 * stats.t.pdf(y, 1.5) + 0.3 * stats.norm.pdf(y, 3, 0.3)
    points = np.linspace(-1, 4, 501)
    expected = points[(np.abs(points[:, None] - y) ** q @ density).argmin()]
    found = best_point(Transformed(base, IdentityWarp(), (-1, 4)), "minkowski", q=q)
    assert_allclose(found, expected, atol=0.006)


def test_search_meets_the_mean_under_heavy_tails_in_any_units():
    for scale, offset in [(1, 0), (1e-30, 0), (1, 1e6)]:
        parts = [StudentT(offset, scale, 2.5), Normal(offset + 4 * scale, scale)]
        found = best_point(Mixture(parts, [0.75, 0.25]), "minkowski", q=2 + 1e-9)
        assert_allclose((found - offset) / scale, 1, rtol=1e-7)


def test_bad_input_is_named():
    with pytest.raises(NumericalError, match="too heavy"):
        best_point(StudentT(0, 1, 3), "minkowski", q=4)
    for loss, q in [("squared", 3), ("quantile", None), ("quantile", 1), ("minkowski", 0)]:
        with pytest.raises(InputError, match="q"):
            best_point(Normal(0, 1), loss, q=q)
