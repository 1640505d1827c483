"""The kernels for tables, against their formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm as peer

import occamkit as ok
from occamkit.errors import InputError
from occamkit.gp import GPRegressor
from occamkit.kernels import Interactions, Matern, MixedMatern, TreeLike
from occamkit.svm import SVC

KINDS = [MixedMatern, TreeLike, Interactions]
WEIGHTS, SCALE = np.array([0.4, 1.3, 0.7]), np.array([2.0, 3.0, 5.0])
OPTIONS = {"weights": WEIGHTS, "categories": (2,), "scale": SCALE}
# The compiled loops have an exponential of their own.
ATOL = 1e-11


def rows(n, seed):
    """Two numbers and a category."""
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.normal(size=(n, 2)), rng.integers(0, 5, n)])


def formula(kernel, X, Y):
    t = np.abs(X[:, None] - Y) / SCALE
    t[..., 2] = X[:, None, 2] != Y[:, 2]
    if isinstance(kernel, TreeLike):
        return np.exp(-t @ WEIGHTS)
    if isinstance(kernel, Interactions):
        additive = np.where(t < 1, (1 - t) ** 3 * (1 + 3 * t), 0) @ WEIGHTS
        return additive + additive**2
    s = np.sqrt(5 * t**2 @ WEIGHTS)
    return (1 + s + s**2 / 3) * np.exp(-s)


@pytest.mark.parametrize("kind", KINDS)
def test_values_match_the_formula(kind):
    kernel, X, Y = kind(**OPTIONS), rows(45, 0), rows(70, 1)
    assert_allclose(kernel(X, Y), formula(kernel, X, Y), atol=ATOL)
    assert_allclose(kernel.diag(X), formula(kernel, X, X).diagonal(), atol=ATOL)


@pytest.mark.parametrize("nu", [1.5, 2.5, np.inf])
def test_on_numbers_mixed_matern_is_matern(nu):
    X, Y = rows(20, 0), rows(30, 1) * np.geomspace(0.1, 100, 30)[:, None]
    mixed = MixedMatern(WEIGHTS, scale=SCALE, nu=nu)
    assert_allclose(mixed(X, Y), Matern(SCALE / np.sqrt(WEIGHTS), nu)(X, Y), atol=ATOL)


@pytest.mark.parametrize("weights", [WEIGHTS, 0.6])
@pytest.mark.parametrize("kernel", [*(kind() for kind in KINDS), MixedMatern(nu=1.5)], ids=repr)
def test_gradients_match_finite_differences(kernel, weights):
    kernel = kernel.with_params(**OPTIONS | {"weights": weights})
    X, Y, cotangent = rows(7, 0), rows(5, 1), np.random.default_rng(2).normal(size=(7, 5))
    Y[0] = X[0]

    def total(step):
        return np.sum(cotangent * kernel.with_theta(kernel.theta + step)(X, Y))

    changes = [(total(h) - total(-h)) / 2e-5 for h in 1e-5 * np.eye(np.size(weights))]
    assert_allclose(kernel.vjp(X, Y)[1](cotangent), changes, rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("spread", [0.1, 1, 10])
def test_the_gram_matrix_is_positive_semidefinite(kind, spread):
    gram = kind(**OPTIONS)(rows(120, 0) * [spread, spread, 1])
    assert_allclose(gram, gram.T, atol=1e-14)
    assert np.linalg.eigvalsh(gram).min() > -1e-12 * gram.trace()


@pytest.mark.parametrize("kind", KINDS)
def test_the_numbering_of_a_category_changes_nothing(kind):
    X = rows(30, 0)
    renumbered = np.column_stack([X[:, :2], np.array([7, -3, 1000, 0, 1])[X[:, 2].astype(int)]])
    assert_array_equal(kind(**OPTIONS)(renumbered), kind(**OPTIONS)(X))


@pytest.mark.parametrize("kind", KINDS)
def test_a_point_that_is_absurdly_far_is_like_any_far_one(kind):
    near, far = kind()([[0.0, 0.0]], [[1e3, 0.0], [1e300, 0.0]])[0]
    assert_allclose([far, near], kind()([[0.0, 0.0]], [[50.0, 0.0]]).item(), atol=ATOL)


def truth(X):
    return np.sin(2 * X[:, 0]) + np.array([0, 2, -1, 1.5, -2])[X[:, 2].astype(int)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_gp_learns_which_columns_matter_in_any_units_and_is_saved(kind, tmp_path):
    X, new, units = rows(100, 0), rows(200, 1), [1e3, 1e-3, 1]
    y = truth(X) + 0.1 * np.random.default_rng(2).normal(size=100)
    model = GPRegressor(kind(categories=(2,))).fit(X * units, y)
    assert np.median(np.abs(model.predict(new * units) - truth(new))) < 0.08
    ok.save(model, tmp_path / "gp.occam")
    loaded = ok.load(tmp_path / "gp.occam")
    assert_array_equal(loaded.predict(new * units), model.predict(new * units))


@pytest.mark.parametrize("kind", KINDS)
def test_an_svm_matches_scikit_learns_on_the_formula(kind):
    kernel, X, new = kind(**OPTIONS), rows(60, 0), rows(20, 1)
    ours = SVC(kernel=kernel, tol=1e-7).fit(X, truth(X) > 0)
    theirs = peer.SVC(kernel="precomputed", tol=1e-7).fit(formula(kernel, X, X), truth(X) > 0)
    expected = theirs.decision_function(formula(kernel, new, X))
    assert_allclose(ours.decision_function(new), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": -1}, "weights"),
        ({"weights": [1, np.nan, 1]}, "weights"),
        ({"weights": [1, 2]}, "weights"),
        ({"scale": 0}, "scale"),
        ({"scale": [1, 2]}, "scale"),
        ({"categories": (-1,)}, "positions counted from 0"),
        ({"categories": ("site",)}, "positions counted from 0"),
        ({"categories": (True, False, True)}, "positions counted from 0"),
        ({"categories": (3,)}, "column 3, but the data has 3"),
        ({"nu": 0.5}, "1.5, 2.5 or inf"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(InputError, match=message):
        MixedMatern(**options)(rows(4, 0))


def test_gradients_in_the_inputs_are_refused():
    with pytest.raises(InputError, match="TreeLike"):
        TreeLike().vjp(rows(4, 0))[1](np.ones((4, 4)), inputs=True)
