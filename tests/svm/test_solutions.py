"""The optimum of each machine, against libsvm, the KKT conditions and closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm as peer
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_info, threadpool_limits

from occamkit import svm
from occamkit.errors import ConvergenceWarning, DataWarning
from occamkit.kernels import RBF
from occamkit.svm._cache import RowCache
from occamkit.svm._matrix import _ENTRIES_PER_THREAD, Centers

pytestmark = pytest.mark.filterwarnings("error::occamkit.errors.OccamWarning")

KERNELS = {
    "rbf": {"gamma": 0.2},
    "linear": {},
    "poly": {"gamma": 0.1, "degree": 3, "coef0": 1.0},
    "sigmoid": {"gamma": 0.01, "coef0": -0.5},
}
NAMES = ["SVC", "NuSVC", "SVR", "NuSVR"]


def data(name, n):
    if name.endswith("C"):
        X, y = make_classification(n, 6, n_informative=4, flip_y=0.05, random_state=0)
        return scale(X), y
    return tuple(map(scale, make_friedman1(n, 6, noise=1, random_state=0)))


def dual_objective(name, model, gram, y):
    """The textbook dual, from nothing but the fitted coefficients."""
    coef, support = model.dual_coef_[0], model.support_
    quadratic = coef @ gram[np.ix_(support, support)] @ coef / 2
    if name == "SVC":
        return np.abs(coef).sum() - quadratic
    if name == "NuSVC":
        return -quadratic * (model.nu / np.abs(coef).sum()) ** 2
    return coef @ y[support] - getattr(model, "epsilon", 0) * np.abs(coef).sum() - quadratic


def all_coefficients(model, n):
    coef = np.zeros(n)
    coef[model.support_] = model.dual_coef_[0]
    return coef


# 120 rows are one working set, and 700 need the decomposition.
@pytest.mark.parametrize("n", [120, 700])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", NAMES)
def test_dual_objective_matches_libsvm(name, kernel, n):
    X, y = data(name, n)
    weights = np.random.default_rng(0).uniform(0.5, 2, n)
    options = {"kernel": kernel, **KERNELS[kernel], **({"nu": 0.7} if name == "NuSVC" else {})}
    ours = getattr(svm, name)(**options).fit(X, y, weights)
    theirs = getattr(peer, name)(**options, tol=1e-5).fit(X, y, weights)
    gram = pairwise_kernels(X, metric=kernel, **KERNELS[kernel])

    objective = dual_objective(name, ours, gram, y)
    assert_allclose(objective, dual_objective(name, theirs, gram, y), rtol=1e-4)
    assert_allclose(ours.dual_objective_, objective, rtol=1e-5)
    method = "decision_function" if name.endswith("C") else "predict"
    assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=2e-2)


@pytest.mark.parametrize(("tol", "cache_size"), [(1e-3, 200), (1e-9, 200), (1e-3, 0.05)])
def test_classifier_meets_the_kkt_conditions(tol, cache_size):
    X, y = data("SVC", 900)
    model = svm.SVC(C=3, gamma=0.2, tol=tol, cache_size=cache_size, class_weight={1: 2}).fit(X, y)
    sign, limit, coef = 2 * y - 1, 3.0 * (1 + y), all_coefficients(model, len(y))
    margin = sign * (pairwise_kernels(X, metric="rbf", gamma=0.2) @ coef + model.intercept_)
    multiplier = sign * coef

    assert abs(coef.sum()) < 1e-9
    assert np.all((multiplier >= 0) & (multiplier <= limit))
    assert np.all(margin[multiplier < limit] >= 1 - tol)
    assert np.all(margin[multiplier > 0] <= 1 + tol)


@pytest.mark.parametrize("model", [svm.SVR(C=2, gamma=0.2), svm.NuSVR(C=2, gamma=0.2)], ids=repr)
def test_regressor_meets_the_kkt_conditions(model):
    X, y = data("SVR", 700)
    coef = all_coefficients(model.fit(X, y), len(y))
    error = y - pairwise_kernels(X, metric="rbf", gamma=0.2) @ coef - model.intercept_

    assert abs(coef.sum()) < 1e-9
    assert np.abs(coef).max() <= 2
    assert np.all(np.abs(error[np.abs(coef) < 2]) <= model.epsilon_ + model.tol)
    assert np.all((np.sign(coef) * error)[coef != 0] >= model.epsilon_ - model.tol)


@pytest.mark.parametrize("nu", [0.15, 0.5, 0.9])
def test_nu_bounds_the_fractions_of_errors_and_support_vectors(nu):
    X, y = data("SVC", 400)
    classifier = svm.NuSVC(nu=nu, gamma=1.0).fit(X, y)
    inside_margin = (2 * y - 1) * classifier.decision_function(X) < 1 - classifier.tol
    assert inside_margin.mean() <= nu <= len(classifier.support_) / len(y)

    X, y = data("SVR", 400)
    regressor = svm.NuSVR(nu=nu).fit(X, y)
    outside_tube = np.abs(y - regressor.predict(X)) > regressor.epsilon_ + regressor.tol
    assert outside_tube.mean() <= nu <= len(regressor.support_) / len(y)


def test_nu_regressor_is_the_regressor_with_its_tube():
    X, y = data("SVR", 150)
    model = svm.NuSVR(nu=0.3, tol=1e-8).fit(X, y)
    theirs = peer.SVR(epsilon=model.epsilon_, tol=1e-8).fit(X, y)
    assert_allclose(model.predict(X), theirs.predict(X), atol=1e-5)


def test_nu_at_its_limit_makes_the_smaller_class_all_support_vectors():
    X, y = data("SVC", 100)
    model = svm.NuSVC(nu=2 * np.bincount(y).min() / 100, probability=True).fit(X, y)
    assert model.n_support_.min() == np.bincount(y).min()
    assert model.score(X, y) > 0.7


def test_nu_below_the_overlap_warns():
    X, y = data("SVC", 100)
    with pytest.warns(DataWarning, match="Raise nu"):
        svm.NuSVC(nu=0.05, kernel="linear").fit(X, y)


def test_hard_margin_has_its_closed_form():
    X, y = [[0, 0], [-1, 5], [2, 0], [4, -3]], [0, 0, 1, 1]
    model = svm.SVC(C=np.inf, kernel="linear", tol=1e-10).fit(X, y)
    assert_allclose(model.coef_, [[1, 0]], atol=1e-9)
    assert_allclose(model.intercept_, [-1])
    assert_array_equal(model.support_, [0, 2])


def test_hard_margin_on_overlapping_classes_warns():
    with pytest.warns(ConvergenceWarning, match="lower C"):
        svm.SVC(C=np.inf, kernel="linear", max_iter=1000).fit([[0], [1], [2]], [0, 1, 0])


def test_intercept_without_free_vectors_is_the_middle_of_its_interval():
    X, y = data("SVC", 60)
    y = np.arange(60) % 2
    ours, theirs = svm.SVC(C=1e-3).fit(X, y), peer.SVC(C=1e-3).fit(X, y)
    assert_array_equal(np.abs(ours.dual_coef_), 1e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-9)


def test_narrow_kernel_on_spread_out_clusters_stays_exact():
    X, y = data("SVC", 700)
    X[::2, 0] += 1e6
    model = svm.SVC(gamma=0.2).fit(X, y)
    gram = np.exp(-0.2 * np.square(X[:, None] - X).sum(axis=2))
    theirs = peer.SVC(kernel="precomputed", tol=1e-5).fit(gram, y)
    assert_allclose(model.decision_function(X), theirs.decision_function(gram), atol=5e-3)


def test_threads_reach_libsvms_optimum_and_leave_blas_as_it_was():
    X, y = data("SVC", 4001)
    with threadpool_limits(2):
        before = threadpool_info()
        ours = svm.SVC().fit(X, y)
        assert threadpool_info() == before
    expected = peer.SVC().fit(X, y).decision_function(X[:200])
    assert_allclose(ours.decision_function(X[:200]), expected, atol=1e-2)


def test_threads_predict_every_row_and_leave_blas_as_it_was():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(600, 3)), rng.normal(size=(5001, 3))
    model = svm.SVR(gamma=0.5, epsilon=0).fit(X, rng.normal(size=600))
    assert len(model.support_) * len(new) > 2 * _ENTRIES_PER_THREAD
    with threadpool_limits(2):
        before = threadpool_info()
        predicted = model.predict(new)
        assert threadpool_info() == before
    gram = pairwise_kernels(new, model.support_vectors_, metric="rbf", gamma=0.5)
    assert_allclose(predicted, gram @ model.dual_coef_[0] + model.intercept_, atol=1e-10)


def test_a_tolerance_below_rounding_warns():
    with pytest.warns(ConvergenceWarning, match="raise tol"):
        svm.SVC(tol=1e-18).fit(*data("SVC", 60))


def test_cache_stays_within_its_bound_and_gives_the_same_sums():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 3))
    gram = pairwise_kernels(X, metric="rbf", gamma=0.5)
    cache = RowCache(Centers(RBF(1.0), X, None).against(X), max_bytes=3000)
    assert 0 < cache.rows.nbytes <= 3000
    for size in rng.integers(0, 15, 40):
        rows, weights = rng.permutation(20)[:size], rng.normal(size=(size, 2))
        total = cache.weighted_sum(rows, weights, rng.random(size) < 0.7)
        assert_allclose(total, weights.T @ gram[rows], atol=1e-12)
