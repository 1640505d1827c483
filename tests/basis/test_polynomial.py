import json
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import qr, solve_triangular
from sklearn.preprocessing import PolynomialFeatures

from occamkit.basis import Polynomial
from occamkit.errors import InputError, NumericalError, TooLargeError


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
@pytest.mark.parametrize("interaction_only", [False, True])
@pytest.mark.parametrize("include_bias", [False, True])
def test_features_and_names_match_scikit_learn(degree, interaction_only, include_bias):
    X = np.random.default_rng(0).normal(size=(3000, 4))
    X[0, 1] = 0
    options = {"interaction_only": interaction_only, "include_bias": include_bias}
    ours, peer = Polynomial(degree, **options).fit(X), PolynomialFeatures(degree, **options).fit(X)
    assert_allclose(ours.transform(X), peer.transform(X), rtol=1e-14)
    assert_array_equal(ours.get_feature_names_out(), peer.get_feature_names_out())


def test_every_product_is_correctly_rounded():
    X = np.random.default_rng(0).normal(size=(30, 2)) * [1e-20, 1e25]
    powers = PolynomialFeatures(10, include_bias=False).fit(X).powers_.tolist()
    exact = [[float(Fraction(a) ** i * Fraction(b) ** j) for i, j in powers] for a, b in X]
    assert_array_equal(Polynomial(10).fit_transform(X), exact)


def test_a_fit_on_the_powers_gives_certified_digits(shared_data):
    x, y = np.loadtxt(shared_data / "nist" / "Filip.csv", delimiter=",", skiprows=1).T
    certified = json.loads((shared_data / "nist" / "certified.json").read_text())["Filip"]
    design = Polynomial(10).fit_transform(x[:, None])
    q, r = qr(design - design.mean(axis=0), mode="economic")
    coef = solve_triangular(r, q.T @ (y - y.mean()))
    assert_allclose(coef, np.array(certified["estimate"][1:], dtype=float), rtol=1e-6)


def test_normalize_takes_powers_of_standard_scores():
    x = np.random.default_rng(0).normal(size=(50, 1))
    z = (x - x.mean()) / x.std()
    assert_allclose(Polynomial(3, normalize=True).fit_transform(x), z ** [1, 2, 3], atol=1e-13)


def test_degree_zero_is_the_bias_alone():
    assert_array_equal(Polynomial(0, include_bias=True).fit_transform([[2.0], [3.0]]), [[1], [1]])
    with pytest.raises(InputError, match="include_bias"):
        Polynomial(0).fit([[2.0]])


def test_overflow_names_the_feature_and_row():
    with pytest.raises(NumericalError, match=r"x0\^4 overflows at row 1"):
        Polynomial(4).fit_transform([[1.0], [1e100]])


@pytest.mark.parametrize("degree", [10, 2000])
def test_too_many_monomials_are_refused(degree):
    with pytest.raises(TooLargeError, match="GPRegressor"):
        Polynomial(degree).fit(np.ones((2, 500)))
