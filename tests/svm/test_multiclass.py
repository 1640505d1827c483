"""Each way of handling more than two classes."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from sklearn import svm as peer
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier

from occamkit import svm
from occamkit.svm._multiclass import output_code

X, y = make_blobs(160, 3, centers=4, cluster_std=4, random_state=1)
X = (X - X.mean(axis=0)) / X.std()
NEW = np.random.default_rng(0).normal(size=(1000, 3))
TIGHT = {"tol": 1e-8, "gamma": 1.0}


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
@pytest.mark.parametrize(
    "options", [{}, {"break_ties": True}, {"decision_function_shape": "ovo"}], ids=str
)
def test_pairs_have_scikit_learns_attributes_and_decisions(name, n_classes, options):
    labels = np.array(["d", "a", "c", "b"])[y % n_classes]
    ours = getattr(svm, name)(**TIGHT, **options).fit(X, labels)
    theirs = getattr(peer, name)(**TIGHT, **options).fit(X, labels)
    exact = "classes_ support_ n_support_ support_vectors_ class_weight_ shape_fit_ fit_status_"
    for attribute in exact.split():
        assert_array_equal(getattr(ours, attribute), getattr(theirs, attribute))
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=2e-3, rtol=1e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)
    assert_allclose(ours.decision_function(NEW), theirs.decision_function(NEW), atol=1e-3)
    assert_array_equal(ours.predict(NEW), theirs.predict(NEW))


def test_linear_pairs_have_scikit_learns_weights():
    ours = svm.SVC(kernel="linear", tol=1e-8).fit(X + 1, y)
    theirs = peer.SVC(kernel="linear", tol=1e-8).fit(X + 1, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)


def test_dag_eliminates_one_class_at_a_time():
    margins = peer.SVC(**TIGHT, decision_function_shape="ovo").fit(X, y).decision_function(NEW)
    expected = []
    for row in margins:
        margin, left = dict(zip(combinations(range(4), 2), row, strict=True)), [0, 1, 2, 3]
        while len(left) > 1:
            left.pop(-1 if margin[left[0], left[-1]] > 0 else 0)
        expected += left
    model = svm.SVC(**TIGHT, multiclass="dag").fit(X, y)
    assert_array_equal(model.predict(NEW), expected)
    assert_array_equal(model.decision_function(NEW).argmax(axis=1), expected)


@pytest.mark.parametrize(("name", "options"), [("SVC", {}), ("NuSVC", {"nu": 0.48})])
def test_one_against_the_rest(name, options):
    ours = getattr(svm, name)(**TIGHT, **options, multiclass="ovr").fit(X, y)
    theirs = OneVsRestClassifier(getattr(peer, name)(**TIGHT, **options)).fit(X, y)
    assert_allclose(ours.decision_function(NEW), theirs.decision_function(NEW), atol=1e-3)


def test_shifted_target_is_an_ordinary_machine_moved_and_scaled():
    # Targets 1 and -1/3 are 1/3 + 2/3 of the targets 1 and -1.
    ours = svm.SVC(**TIGHT, multiclass="ovr_shifted").fit(X, y)
    theirs = OneVsRestClassifier(peer.SVC(**TIGHT, C=1.5)).fit(X, y)
    expected = (1 + 2 * theirs.decision_function(NEW)) / 3
    assert_allclose(ours.decision_function(NEW), expected, atol=1e-4)


def test_output_codes_choose_the_word_of_least_hinge_loss():
    model = svm.SVC(**TIGHT, multiclass="ecoc").fit(X, y)
    code = model.code_book_
    margins = np.column_stack(
        [peer.SVC(**TIGHT).fit(X, column[y]).decision_function(NEW) for column in code.T]
    )
    loss = np.maximum(1 - margins[:, None] * code, 0).mean(axis=2)
    assert code.shape == (4, 7)
    assert_allclose(model.decision_function(NEW), -loss, atol=1e-4)


@pytest.mark.parametrize("n_classes", [4, 5, 6, 7, 10, 26])
def test_output_codes_correct_errors(n_classes):
    code = output_code(n_classes, np.random.default_rng(0))
    assert pdist(code, "cityblock").min() / 2 >= max(3, code.shape[1] / 3)
    assert np.all(np.ptp(code, axis=0) == 2)


def test_nu_margin_without_free_vectors_is_the_middle_of_its_interval():
    # At nu = 0.4 exactly 32 rows of the class are at their bound. Either side, one more is free.
    def margin(library, nu):
        return 1 / np.abs(library.NuSVC(nu=nu, **TIGHT).fit(X, y == 2).dual_coef_).max()

    ends = [margin(peer, 0.4 - 1e-7), margin(peer, 0.4 + 1e-7)]
    assert_allclose(margin(svm, 0.4), np.mean(ends), rtol=1e-4)


def test_joint_machine_matches_liblinear():
    ours = svm.SVC(kernel="linear", multiclass="joint", tol=1e-7).fit(X, y)
    theirs = peer.LinearSVC(multi_class="crammer_singer", tol=1e-4, random_state=0).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
    assert_allclose(ours.decision_function(NEW), theirs.decision_function(NEW), atol=3e-3)


def test_joint_machine_closes_the_duality_gap():
    X, y = make_blobs(800, 3, centers=4, cluster_std=4, random_state=1)
    model = svm.SVC(C=2, gamma=0.05, multiclass="joint").fit(X, y)
    coef, own = model.dual_coef_, np.eye(4, dtype=bool)[y]
    norm = np.trace(coef @ (rbf_kernel(model.support_vectors_, gamma=0.05) + 1) @ coef.T)
    scores = model.decision_function(X)
    primal = norm / 2 + 2 * ((scores + ~own).max(axis=1) - scores[own]).sum()
    dual = coef.T[own[model.support_]].sum() - norm / 2

    assert_allclose(coef.sum(axis=0), 0, atol=1e-10)
    assert np.all(2 * own[model.support_] >= coef.T)
    assert_allclose(dual, primal, rtol=1e-3)
    assert_allclose(model.dual_objective_, dual, rtol=1e-5)


@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
@pytest.mark.parametrize("cache_size", [200, 0.3])
def test_small_and_large_pairs_of_classes_match_libsvm(name, cache_size):
    """Small pairs are solved together if their matrix fits the cache, and large ones alone."""
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat(np.arange(5), [90, 520, 75, 110, 400]))
    X = rng.normal(size=(len(y), 4)) + 1.5 * rng.normal(size=(5, 4))[y]
    options = {"decision_function_shape": "ovo", "gamma": 0.5, "tol": 1e-6}
    options |= {"nu": 0.24} if name == "NuSVC" else {"C": 0.01}
    ours = getattr(svm, name)(cache_size=cache_size, **options).fit(X, y)
    theirs = getattr(peer, name)(**options).fit(X, y)
    assert_allclose(ours.decision_function(X[:50]), theirs.decision_function(X[:50]), atol=1e-3)
