import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model

from occamkit.errors import DataWarning, InputError
from occamkit.linear import BridgeRegression, Lasso

pytestmark = pytest.mark.filterwarnings("error::occamkit.errors.OccamWarning")


def make_data(n=60, d=8, shared=1.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) + shared * rng.normal(size=(n, 1))
    return X * rng.uniform(0.5, 3, d) + 2, X[:, :3] @ [3, -2, 1] + rng.normal(size=n)


def assert_lasso_optimal(X, y, coef, intercept, alpha):
    pulls = (X - X.mean(axis=0)).T @ (y - X @ coef - intercept) / len(y)
    assert np.abs(pulls).max() <= alpha * (1 + 1e-6)
    assert_allclose(pulls[coef != 0], alpha * np.sign(coef[coef != 0]), rtol=1e-6)


@pytest.mark.parametrize("shape", [(60, 8), (20, 50)])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"positive": True}])
def test_lasso_matches_scikit_learn(shape, options):
    X, y = make_data(*shape)
    weights = np.linspace(0.5, 2, len(y))
    model = Lasso(0.1, **options).fit(X, y, weights)
    peer = linear_model.Lasso(0.1, tol=1e-13, max_iter=10**5, **options).fit(X, y, weights)
    assert_allclose([*model.coef_, model.intercept_], [*peer.coef_, peer.intercept_], atol=1e-8)


@pytest.mark.parametrize(("shape", "shared"), [((60, 8), 300), ((20, 80), 1), ((20, 80), 30)])
def test_lasso_is_optimal_on_correlated_copied_and_surplus_columns(shape, shared):
    X, y = make_data(*shape, shared)
    X = np.column_stack([X, X[:, 0], np.eye(4)[np.arange(len(y)) % 4]])
    model = Lasso(1e-3).fit(X, y)
    assert_lasso_optimal(X, y, model.coef_, model.intercept_, 1e-3)


@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"positive": True}])
def test_screening_equals_the_fit_from_all_moments(options):
    X, y = make_data(600, 512, shared=0.1)
    X, weights = X - 1.9, np.arange(600) % 3
    screened = Lasso(0.2, **options).fit(X, y, weights)
    whole = Lasso(0.2, precompute=True, **options).fit(X, y, weights)
    assert_allclose(screened.coef_, whole.coef_, atol=1e-10)
    assert_allclose(screened.intercept_, whole.intercept_, atol=1e-10)
    with pytest.raises(InputError, match="precompute=True"):
        screened.partial_fit(X, y)


def test_screening_survives_an_offset_and_names_a_missing_value():
    X, y = make_data(600, 512, shared=0.1)
    assert_allclose(Lasso(0.2).fit(X + 1.7e9, y).coef_, Lasso(0.2).fit(X, y).coef_, atol=1e-6)
    X[5, 400] = np.nan
    with pytest.raises(InputError, match="row 5, column 400"):
        Lasso(0.2).fit(X, y)


def test_the_path_is_optimal_throughout_and_the_default_has_its_lowest_aicc():
    X, y = make_data()
    model, path = Lasso().fit(X, y), Lasso().regularization_path(X, y)
    scale = X.std(axis=0)
    assert not path.coefs[0].any()
    assert path.coefs[1].any()
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        assert_lasso_optimal(X / scale, y, coef * scale, intercept, alpha)
    k = np.count_nonzero(path.coefs, axis=1) + 2
    errors = np.sum((y - path.coefs @ X.T - path.intercepts[:, None]) ** 2, axis=1)
    best = np.argmin(60 * np.log(errors) + 2 * k + 2 * k * (k + 1) / (60 - k - 1))
    assert_allclose([model.alpha_, *model.coef_], [path.alphas[best], *path.coefs[best]])


def test_a_given_path_matches_scikit_learn():
    X, y = make_data()
    path = Lasso(fit_intercept=False).regularization_path(X, y, alphas=[0.1, 3, 0.5])
    alphas, coefs, _ = linear_model.lasso_path(X, y, alphas=[0.1, 3, 0.5], tol=1e-13)
    assert_allclose(path.alphas, alphas)
    assert_allclose(path.coefs, coefs.T, atol=1e-8)


def test_bridge_contains_ridge_and_the_lasso():
    X, y = make_data()
    ridge, lasso = linear_model.Ridge(12), linear_model.Lasso(0.1, tol=1e-13)
    assert_allclose(BridgeRegression(2, alpha=12).fit(X, y).coef_, ridge.fit(X, y).coef_)
    assert_allclose(BridgeRegression(1, alpha=12).fit(X, y).coef_, lasso.fit(X, y).coef_, atol=1e-8)


@pytest.mark.parametrize("q", [0.05, 0.5, 0.99, 1.01, 1.5, 4, 30])
@pytest.mark.parametrize("shape", [(60, 8), (15, 25)])
def test_no_change_of_one_weight_improves_a_bridge_fit(q, shape):
    X, y = make_data(*shape)
    model = BridgeRegression(q, alpha=5).fit(X, y)
    residual, moves = y - model.predict(X), np.geomspace(1e-6, 10, 200)
    assert model.coef_.any()
    for column, weight in zip((X - X.mean(axis=0)).T, model.coef_, strict=True):
        change = np.concatenate([moves, -moves, [-weight]])
        misfit = change**2 * (column @ column) - 2 * change * (column @ residual)
        assert (misfit + 5 * (np.abs(weight + change) ** q - abs(weight) ** q)).min() > -1e-11


@pytest.mark.parametrize("q", [0.1, 1, 1.01, 2, 10])
def test_the_chosen_bridge_penalty_predicts_well(q):
    X, y = make_data(1080)
    assert np.std(y[80:] - BridgeRegression(q).fit(X[:80], y[:80]).predict(X[80:])) < 1.15


def test_a_concave_penalty_does_not_chase_noise_among_many_columns():
    X, y = make_data(50, 150, shared=0)
    coef = BridgeRegression(0.5).fit(X, y).coef_
    assert coef[:3].all()
    assert np.count_nonzero(coef[3:]) <= 2


@pytest.mark.parametrize("model", [Lasso(), BridgeRegression(), BridgeRegression(0.5)], ids=repr)
def test_too_little_weight_to_choose_a_penalty_warns(model):
    x = np.arange(5.0)[:, None]
    y = 2 * x[:, 0] + [0.01, -0.01, 0, -0.01, 0.01]
    with pytest.warns(DataWarning, match="total weight of 0.5,"):
        model.fit(x, y, np.full(5, 0.1))
    with pytest.warns(DataWarning, match="total weight of 4,"):
        model.fit(x[:4], y[:4])
    assert_allclose(model.fit(x, y).coef_, [2], rtol=1e-2)


@pytest.mark.parametrize("q", [1, 1.5, 2, 8])
@pytest.mark.parametrize("unit", [1e8, 1e40])
def test_a_negligible_penalty_still_chooses_among_exact_fits(q, unit):
    X, y = make_data(10, 30)
    model = BridgeRegression(q, alpha=1.0).fit(X * unit, y)
    assert_allclose(model.predict(X * unit), y, atol=1e-6)
    # Lagrange: the penalty's slope is a combination of the rows.
    coef = model.coef_ * unit
    slope, rows = np.sign(coef) * np.abs(coef) ** (q - 1), (X - X.mean(axis=0)).T
    spanned = rows @ np.linalg.lstsq(rows[coef != 0], slope[coef != 0], rcond=1e-10)[0]
    assert_allclose(spanned[coef != 0], slope[coef != 0], atol=1e-5 * np.abs(slope).max())
    assert np.abs(spanned).max() < 1.0001 * np.abs(slope).max()


def test_a_negligible_penalty_still_shares_a_weight_among_copied_columns():
    X, y = make_data(40, 4)
    X = 1e8 * np.column_stack([X, 2 * X[:, 0]])
    coef = BridgeRegression(2, alpha=1.0).fit(X, y).coef_
    assert coef[4] / coef[0] == pytest.approx(2, rel=1e-3)


def test_screening_copes_with_columns_that_all_pull():
    X, y = make_data(520, 512, shared=2)
    model = Lasso(0.2).fit(X, y)
    assert not hasattr(model, "moments_")
    assert_lasso_optimal(X, y, model.coef_, model.intercept_, 0.2)
