import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg
from sklearn import kernel_ridge
from sklearn.datasets import load_iris, make_circles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss

from occamkit.errors import DataWarning, InputError, TooLargeError
from occamkit.kernels import RBF
from occamkit.smoothing import KernelFisher, KernelRidge, _dual
from occamkit.smoothing._rows import Rows

RNG = np.random.default_rng(0)
X, NEW, Y = RNG.random((30, 3)), RNG.random((6, 3)), RNG.normal(size=(30, 2))
WEIGHTS = RNG.uniform(0.5, 2, size=30)


@pytest.mark.parametrize(
    "options",
    [
        *({"kernel": k} for k in ("linear", "rbf", "polynomial", "laplacian", "cosine")),
        {"kernel": "chi2", "gamma": 0.5},
        {"kernel": "poly", "gamma": 0.5, "degree": 2, "coef0": 0},
        {"kernel": lambda x, y, c: c * np.minimum(x, y).sum(), "kernel_params": {"c": 2}},
    ],
)
def test_ridge_matches_scikit_learn(options):
    ours = KernelRidge([0.1, 2], **options).fit(X, Y, WEIGHTS)
    theirs = kernel_ridge.KernelRidge(np.array([0.1, 2]), **options).fit(X, Y, WEIGHTS)
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, rtol=1e-7)
    assert_allclose(ours.predict(NEW), theirs.predict(NEW), rtol=1e-7)


@pytest.mark.filterwarnings("ignore:Singular matrix")
def test_an_indefinite_kernel_matches_scikit_learn():
    options = {"alpha": 0.1, "kernel": "sigmoid", "gamma": 2, "coef0": -2}
    theirs = kernel_ridge.KernelRidge(**options).fit(X, Y)
    assert_allclose(KernelRidge(**options).fit(X, Y).predict(NEW), theirs.predict(NEW))


def test_the_intercept_has_no_penalty():
    ours = KernelRidge(0.3, kernel="linear", fit_intercept=True).fit(X, Y + 100, WEIGHTS)
    assert_allclose(ours.predict(NEW), Ridge(0.3).fit(X, Y + 100, WEIGHTS).predict(NEW))


@pytest.mark.parametrize("intercept", [False, True])
def test_closed_form_leave_one_out_matches_refitting(intercept):
    rows = Rows(X, Y[:, :1], WEIGHTS, np.minimum(WEIGHTS, 1))

    def refitted(alpha):
        model = KernelRidge(alpha, kernel=RBF(0.5), fit_intercept=intercept)
        kept = WEIGHTS - np.diag(rows.left_out)
        return np.array([Y[i, 0] - model.fit(X, Y[:, 0], kept[i]).predict(X)[i] for i in range(30)])

    alphas, errors = _dual.leave_one_out_errors(RBF(0.5), rows, None, intercept=intercept)
    light, heavy = refitted(alphas[20]), refitted(alphas[8])
    assert_allclose(errors[20] / errors[8], (WEIGHTS @ light**2) / (WEIGHTS @ heavy**2))

    solution = _dual.solve(RBF(0.5), rows, alphas[20], intercept=intercept, leverages=True)
    residuals = alphas[20] * solution.coefficients[:, 0] / WEIGHTS
    assert_allclose(residuals / _dual.held_out_factors(rows, solution.unexplained), light)


def test_a_given_width_is_kept():
    assert KernelRidge(kernel=RBF(0.7)).fit(X, Y).kernel_ == RBF(0.7)
    assert KernelRidge(gamma=2).fit(X, Y).kernel_ == RBF(0.5)


def test_a_singular_system_warns_and_gives_least_squares():
    with pytest.warns(DataWarning, match="Raise alpha"):
        model = KernelRidge(0, kernel="linear").fit(X, Y)
    assert_allclose(model.predict(NEW), NEW @ np.linalg.lstsq(X, Y)[0])


def test_a_matrix_too_large_is_refused(monkeypatch):
    monkeypatch.setattr("occamkit._memory.available_bytes", lambda: 10**6)
    with pytest.raises(TooLargeError, match="SparseGPRegressor"):
        KernelRidge(1, kernel="rbf").fit(np.arange(3000.0)[:, None], np.zeros(3000))


def test_fisher_solves_the_penalised_eigenproblem():
    X, y = (part[20:] for part in load_iris(return_X_y=True))
    model = KernelFisher(alpha=5.0, kernel="linear").fit(X, y)
    within = len(X) * LinearDiscriminantAnalysis(store_covariance=True).fit(X, y).covariance_
    between = len(X) * np.cov(X.T, bias=True) - within
    values, vectors = linalg.eigh(between, within + 5 * np.eye(4))
    expected = (X - X.mean(axis=0)) @ vectors[:, :1:-1] * np.sqrt(len(X))
    expected *= -np.sign(expected[y == 0].mean(axis=0))
    assert_allclose(model.eigenvalues_, values[:1:-1])
    assert_allclose(model.transform(X), expected, atol=1e-8)
    assert_allclose(model.means_, [expected[y == k].mean(axis=0) for k in range(3)], atol=1e-8)


def test_fisher_gives_honest_probabilities_on_rings_and_on_noise():
    X, y = make_circles(600, noise=0.15, factor=0.4, random_state=0)
    model = KernelFisher().fit(X[:150], y[:150])
    assert log_loss(y[150:], model.predict_proba(X[150:])) < 0.15
    y = np.random.default_rng(0).permutation(y)
    model = KernelFisher(alpha=1e-3, gamma=30).fit(X[:150], y[:150])
    assert log_loss(y[150:], model.predict_proba(X[150:])) < 0.75


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (KernelRidge(-1), "alpha"),
        (KernelRidge(kernel="gauss"), "one of"),
        (KernelRidge(kernel=RBF(), gamma=1), "by name"),
        (KernelFisher(2), "at most 1"),
    ],
)
def test_bad_arguments_name_their_cause(model, words):
    with pytest.raises(InputError, match=words):
        model.fit(X, np.arange(30) % 2)
