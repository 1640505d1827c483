import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.svm import SVC

from occamkit.errors import ConvergenceWarning, InputError, NumericalError
from occamkit.inference import constrained_optimum


@pytest.mark.parametrize("start", [[0, 0], [0.5, 0.5], [-40, 900]])
@pytest.mark.parametrize(("gain", "weight"), [(1, 1), (1e9, 1e-6), (-1, 1)])
def test_a_dome_on_a_line(start, gain, weight):
    found = constrained_optimum(
        lambda x: gain * (1 - x @ x),
        start,
        equalities=[lambda x: weight * (x.sum() - 1)],
        maximize=gain > 0,
    )
    assert_allclose(found.point, 0.5, rtol=1e-6)
    assert_allclose(found.value, gain / 2, rtol=1e-8)
    assert_allclose(found.equality_multipliers, [gain / weight], rtol=1e-5)


@pytest.mark.parametrize("start", [0.0, 3.0, 1e4])
@pytest.mark.parametrize(("limit", "point", "multiplier"), [(1.0, 1.0, 4.0), (5.0, 3.0, 0.0)])
def test_only_an_active_inequality_has_a_multiplier(start, limit, point, multiplier):
    found = constrained_optimum(lambda x: (x - 3) ** 2, start, inequalities=[lambda x: limit - x])
    assert_allclose(found.point, point, rtol=1e-6)
    assert_allclose(found.inequality_multipliers, multiplier, rtol=1e-6)


def test_the_multipliers_of_the_widest_margin_are_the_dual_coefficients():
    rng = np.random.default_rng(0)
    signs = np.repeat([-1.0, 1.0], 8)
    X = rng.normal(size=(16, 2)) + 2 * signs[:, None]
    margins = [lambda w, i=i: signs[i] * (X[i] @ w[:2] + w[2]) - 1 for i in range(16)]
    found = constrained_optimum(lambda w: w[:2] @ w[:2] / 2, np.zeros(3), inequalities=margins)
    peer = SVC(kernel="linear", C=1e6, tol=1e-9).fit(X, signs)
    dual = np.zeros(16)
    dual[peer.support_] = np.abs(peer.dual_coef_[0])
    assert_allclose(found.inequality_multipliers, dual, rtol=1e-4)
    assert_allclose(found.point, [*peer.coef_[0], *peer.intercept_], atol=1e-5)


def test_the_die_of_greatest_entropy_is_exponential_in_its_multiplier():
    faces = np.arange(1, 7)
    found = constrained_optimum(
        lambda p: -p @ np.log(p),
        np.full(6, 1 / 6),
        equalities=[lambda p: p.sum() - 1, lambda p: p @ faces - 4.5],
        maximize=True,
    )
    assert_allclose(found.point, softmax(found.equality_multipliers[1] * faces), rtol=1e-5)
    assert_allclose(found.point @ faces, 4.5)


def test_failures_are_reported():
    with pytest.raises(NumericalError, match=r"meets inequalities\["):
        constrained_optimum(lambda x: x**2, 0, inequalities=[lambda x: x - 2, lambda x: 1 - x])
    with pytest.warns(ConvergenceWarning, match="not stationary"):
        constrained_optimum(lambda x: x, 0, max_iter=3)
    with pytest.raises(InputError, match="objective is not finite"):
        constrained_optimum(np.log, -1.0)
    with pytest.raises(InputError, match="list of functions"):
        constrained_optimum(np.square, 1.0, equalities=np.sin)
    with pytest.raises(InputError, match=r"equalities\[0\] must return one"):
        constrained_optimum(np.sum, [1.0, 2.0], equalities=[np.sin])


@pytest.mark.parametrize("start", [[0.5, 0.5], [1, 1]])
def test_a_symmetric_start_does_not_end_at_the_worst_point(start):
    found = constrained_optimum(np.sum, start, equalities=[lambda x: 2 - x @ x])
    assert_allclose(found.point, -1, rtol=1e-6)
    assert_allclose(found.equality_multipliers, -0.5, rtol=1e-5)


def test_a_saddle_is_no_optimum():
    found = constrained_optimum(np.prod, [0, 0], inequalities=[lambda x: 2 - x @ x], maximize=True)
    assert_allclose([found.value, *found.inequality_multipliers], [1, 0.5], rtol=1e-6)
    with pytest.warns(ConvergenceWarning, match="bounded"):
        constrained_optimum(np.prod, [0, 0], equalities=[lambda x: x.sum() - 2])


def test_a_constant_that_rounds_the_slope_away_warns():
    with pytest.warns(ConvergenceWarning, match="large constant"):
        constrained_optimum(lambda x: 1e12 + (x - 3) ** 2, 0)
