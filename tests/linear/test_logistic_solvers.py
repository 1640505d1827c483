"""Every solver and kind of input reaches the same optimum, on hard inputs too."""

import tracemalloc
import warnings

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from sklearn import linear_model
from sklearn.datasets import load_iris
from sklearn.metrics import log_loss

from occamkit.errors import ConvergenceWarning, InputError
from occamkit.linear import BayesianLogisticRegression, LogisticRegression

pytestmark = pytest.mark.filterwarnings("error::occamkit.errors.OccamWarning")

FORMS = {"dense": np.asarray, "sparse": sparse.csr_array, "dask": lambda X: da.from_array(X, 120)}
WAYS = [
    ("newton-cholesky", "sparse"),
    ("newton-cholesky", "dask"),
    ("lbfgs", "dense"),
    ("lbfgs", "sparse"),
    ("sgd", "dense"),
]


@pytest.fixture(params=WAYS, ids="-".join)
def fit(request):
    solver, form = request.param

    def fit(X, y, weights=None, **arguments):
        model = LogisticRegression(solver=solver, random_state=0, **arguments)
        return model.fit(FORMS[form](X), y, weights)

    return fit


def classes(k=2):
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) % k
    X[:, 0] += 2 * y
    return X, y


def exact(X, y, weights=None, **arguments):
    model = linear_model.LogisticRegression(solver="newton-cg", tol=1e-11, **arguments)
    return model.fit(X, y, weights)


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize(
    "arguments", [{"C": 0.1, "class_weight": "balanced"}, {"C": np.inf}, {"fit_intercept": False}]
)
def test_matches_scikit_learn(fit, k, arguments):
    X, y = classes(k)
    X[X < -0.5] = 0
    weights = 1.0 + np.arange(200) % 4
    model, peer = fit(X, y, weights, **arguments), exact(X, y, weights, **arguments)
    assert_allclose(model.coef_, peer.coef_, atol=1e-5)
    assert_allclose(model.predict_proba(sparse.coo_matrix(X)), peer.predict_proba(X), atol=1e-6)


def test_what_bic_needs(fit):
    X, y = classes(3)
    counts = np.arange(200) % 4
    model = fit(np.column_stack([X, np.full(200, 0.1)]), y, counts)
    loss = log_loss(y, exact(X, y, counts).predict_proba(X), sample_weight=counts, normalize=False)
    assert model.log_likelihood_ == pytest.approx(-loss, abs=1e-4)
    assert (model.n_parameters_, model.n_samples_seen_) == (8, 300)


@pytest.mark.parametrize(("unit", "offset"), [([1e-9, 1, 1e9], 0), (1, 1.7e9), (1e-200, 0)])
def test_class_units(fit, unit, offset):
    X, y = classes()
    changed = X * unit + offset
    expected = exact(X, y, C=np.inf).predict_proba(X)
    assert_allclose(fit(changed, y, C=np.inf).predict_proba(changed), expected, atol=1e-5)


def test_class_timestamp(fit):
    X, y = classes()
    X = np.column_stack([X, 1.7e9 + 86400 * np.arange(200)])
    assert fit(X, y).score(X, y) >= 0.78


@pytest.mark.parametrize("C", [1.0, np.inf])
def test_constant_column_and_weights(fit, C):
    X, y = classes()
    counts, padded = np.arange(200) % 3, np.column_stack([X, np.full(200, 0.1)])
    expected = exact(X.repeat(counts, axis=0), y.repeat(counts), C=C).predict_proba(X)
    assert_allclose(fit(padded, y, counts, C=C).predict_proba(padded), expected, atol=1e-6)


@pytest.mark.parametrize("C", [1.0, np.inf])
def test_no_signal(fit, C):
    X, y = np.ones((200, 3)), classes()[1]
    assert_allclose(fit(X, y, C=C).predict_proba(X), 0.5)


@pytest.mark.parametrize("C", [1.0, np.inf])
def test_iteration_cap(fit, C):
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        fit(*classes(), C=C, max_iter=1)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (np.linspace(-1, 1, 40), np.arange(40) >= 20),
        (np.repeat([0.0, 1.0], [30, 10]), np.append(np.arange(30) % 2, [1] * 10)),
    ],
    ids=["complete", "quasi"],
)
def test_separable(fit, x, y):
    with pytest.warns(ConvergenceWarning, match="separation"):
        fit(x[:, None], y, C=np.inf, max_iter=100)


@pytest.mark.parametrize("solver", ["newton-cholesky", "lbfgs"])
@pytest.mark.parametrize("tol", [1.0, 1e-4, 1e-10])
def test_separation_of_one_class_shows_at_any_tolerance(solver, tol):
    with pytest.warns(ConvergenceWarning, match="separation"):
        LogisticRegression(C=np.inf, solver=solver, tol=tol).fit(*load_iris(return_X_y=True))


def test_a_signal_in_the_gap_between_two_columns_is_found(fit):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y, close = X[:, 1] + rng.logistic(size=200) > 0, X @ [[1, 1], [0, 1e-7]]
    expected = exact(X, y, C=np.inf).predict_proba(X)
    assert_allclose(fit(close, y, C=np.inf).predict_proba(close), expected, atol=1e-5)


def test_a_bad_value_is_placed(fit):
    X, y = classes()
    X[150, 2] = np.nan
    with pytest.raises(InputError, match="NaN at row 150, column 2"):
        fit(X, y, np.arange(200) % 2 + (np.arange(200) < 9))


def test_lbfgs_does_not_take_an_outlier_for_separation():
    X, y = classes()
    plain = exact(X, y, C=np.inf)
    X, y = np.vstack([X, 1e4 * plain.coef_]), np.append(y, 1)
    model = LogisticRegression(C=np.inf, solver="lbfgs").fit(X, y)
    assert_allclose(model.coef_, plain.coef_, atol=1e-4)


@pytest.mark.parametrize("solver", ["lbfgs", "sgd"])
def test_nearly_collinear_columns_give_the_optimum_or_a_warning(solver):
    rng = np.random.default_rng(0)
    common, hidden = rng.normal(size=(2, 300))
    X, y = np.column_stack([common, common + 1e-3 * hidden]), hidden + rng.logistic(size=300) > 0
    model = LogisticRegression(C=1e6, solver=solver, max_iter=200, random_state=0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X, y)
    if solver == "sgd":
        assert "max_iter=200" in str(caught[0].message)
    else:
        assert_allclose(model.predict_proba(X), exact(X, y, C=1e6).predict_proba(X), atol=1e-5)


def test_lbfgs_on_dask():
    X, y = classes(3)
    model = LogisticRegression(solver="lbfgs").fit(da.from_array(X, 70), y)
    assert_allclose(model.coef_, exact(X, y).coef_, atol=1e-5)


@pytest.mark.parametrize("solver", ["newton-cg", "sag", "saga"])
def test_other_solver_names_reach_the_optimum(solver):
    X, y = classes()
    assert_allclose(LogisticRegression(solver=solver).fit(X, y).coef_, exact(X, y).coef_, atol=1e-7)


@pytest.mark.parametrize("solver", ["auto", "sgd"])
def test_wide_sparse_input_is_never_made_dense(solver):
    rng = np.random.default_rng(0)
    X = sparse.random_array((1000, 10_000), density=5e-4, format="csr", rng=rng)
    y = X @ rng.normal(size=10_000) + rng.logistic(size=1000) > 0
    tracemalloc.start()
    model = LogisticRegression(solver=solver, random_state=0).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * 8 * np.prod(X.shape)
    assert model.solver_ == {"auto": "lbfgs"}.get(solver, solver)
    assert_allclose(model.coef_, exact(X, y).coef_, atol=1e-5)


@pytest.mark.parametrize("kind", ["plain", "rare columns", "uneven weights", "rare class"])
def test_the_short_cut_for_many_rows_reaches_the_optimum(kind):
    rng = np.random.default_rng(0)
    n, d = 24_000, 24
    X = rng.normal(size=(n, d)) @ (np.eye(d) + 0.3) + 2
    y = ((X - 2) @ rng.normal(size=d) + rng.logistic(size=n) > 0).astype(int)
    weights = rng.pareto(0.8, n) if kind == "uneven weights" else None
    if kind == "rare columns":
        X[:, :12] = 30 * (rng.uniform(size=(n, 12)) < 2e-4)
    if kind == "rare class":
        y[0] = 2
    peer = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-13).fit(X, y, weights)
    assert_allclose(LogisticRegression().fit(X, y, weights).coef_, peer.coef_, atol=1e-5)


@pytest.mark.parametrize("form", ["sparse", "dask"])
@pytest.mark.parametrize("k", [2, 3])
def test_bayesian_fit_is_the_same_in_every_form(form, k):
    X, y = classes(k)
    X[:, 0] += 3 * y
    X[X < 0] = 0
    weights = 1.0 * (np.arange(200) < 110)
    expected = BayesianLogisticRegression().fit(X, y, weights)
    model = BayesianLogisticRegression().fit(FORMS[form](X), y, weights)
    assert expected.variance_scale_ < 1
    assert model.log_evidence_ == pytest.approx(expected.log_evidence_, abs=1e-9)
    assert_allclose(model.predict_proba(sparse.csr_array(X)), expected.predict_proba(X), atol=1e-9)


def test_bayesian_log_likelihood_is_that_of_the_mode():
    X, y = classes()
    model = BayesianLogisticRegression().fit(X, y)
    loss = log_loss(y, expit(X @ model.coef_[0] + model.intercept_), normalize=False)
    assert model.log_likelihood_ == pytest.approx(-loss, abs=1e-9)


@pytest.mark.parametrize(
    ("y", "message"),
    [(None, "requires y"), (np.linspace(0, 1, 200), "continuous"), (np.ones(200), "one class")],
)
def test_bad_labels_on_dask(y, message):
    with pytest.raises(InputError, match=message):
        LogisticRegression().fit(FORMS["dask"](classes()[0]), y)


@pytest.mark.parametrize("likeness", [0, 30, 3000])
@pytest.mark.parametrize("d", [50, 80])
def test_correlated_columns_take_few_steps(likeness, d):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, d)) * np.geomspace(1, 1 / (1 + likeness), d)
    y = X[:, ::9] @ (1 / X[:, ::9].std(axis=0)) + 3 * rng.logistic(size=600) > 0
    X = X @ np.linalg.qr(rng.normal(size=(d, d)))[0] * (1 + likeness)
    model = LogisticRegression().fit(X, y)
    assert model.n_iter_ < 25
    peer = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-11).fit(X, y)
    assert_allclose(model.coef_, peer.coef_, atol=1e-6)


@pytest.mark.parametrize("kind", ["plain", "repeated row", "huge column"])
def test_wide_tables_of_many_classes_reach_the_optimum(kind):
    X, y = np.random.default_rng(0).normal(size=(50, 70)), np.arange(50) % 5
    if kind == "repeated row":
        X[1] = X[2]
    X[:, 0] *= 1e5 if kind == "huge column" else 1
    model = LogisticRegression().fit(X, y)
    # At the optimum the penalty's gradient balances that of the log loss.
    errors = np.eye(5)[y] - model.predict_proba(X)
    assert_allclose((errors.T @ X - model.coef_) / X.std(axis=0), 0, atol=model.tol)


@pytest.mark.parametrize("shape", [(150, 170, 8), (300, 35, 30)], ids=["low rank", "whole"])
def test_many_weights_on_correlated_columns_take_few_steps(shape):
    (n, d, k), rng = shape, np.random.default_rng(0)
    X, y = rng.normal(size=(n, d)) + 3 * rng.normal(size=(n, 1)), np.arange(n) % k
    X[:, 0], X[:, 1] = 7.0, X[:, 2]
    model = LogisticRegression().fit(X, y)
    assert model.n_iter_ < 100
    errors = np.eye(k)[y] - model.predict_proba(X)
    assert_allclose(errors.T @ (X - X.mean(axis=0)), model.coef_, atol=1e-3)
