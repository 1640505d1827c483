"""The estimators' contract: scikit-learn's checks, kinds of input, and errors."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm as peer
from sklearn.base import is_classifier
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from occamkit import kernels, svm
from occamkit.errors import DataWarning, InputError, NotFittedError, NumericalError

X, y = make_classification(90, 5, n_informative=4, n_redundant=0, n_classes=3, random_state=0)
NAMES = ["SVC", "NuSVC", "SVR", "NuSVR"]


def outputs(model, X):
    return model.decision_function(X) if is_classifier(model) else model.predict(X)


def waivers(model):
    reason = "the calibration folds follow the rows' order, which the check shuffles"
    return {f"check_sample_weight_equivalence_on_{x}_data": reason for x in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore::occamkit.errors.OccamWarning")
@parametrize_with_checks([svm.SVC(probability=True)], expected_failed_checks=waivers)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", NAMES)
def test_scikit_learns_arguments_are_accepted_with_the_same_defaults(name):
    theirs = getattr(peer, name)().get_params()
    ours = getattr(svm, name)().get_params()
    assert {key for key in theirs if ours[key] != theirs[key]} <= {"probability", "random_state"}
    model = getattr(svm, name)(**theirs).fit(X, y)
    assert not hasattr(model, "predict_dist")
    assert_allclose(outputs(model, X), outputs(getattr(peer, name)().fit(X, y), X), atol=1e-2)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3.0, 2: 0.2}])
def test_class_weights(class_weight):
    labels = np.where(np.arange(90) < 30, 1, y)
    options = {"class_weight": class_weight, "tol": 1e-8, "decision_function_shape": "ovo"}
    ours, theirs = svm.SVC(**options).fit(X, labels), peer.SVC(**options).fit(X, labels)
    assert_allclose(ours.class_weight_, theirs.class_weight_)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-5)


def test_class_weights_that_leave_no_room_for_nu_warn():
    with pytest.warns(DataWarning, match="leaves no room"):
        model = svm.NuSVC(class_weight={0: 100}).fit(X, y)
    assert_array_equal(model.predict(X[y == 0]), 0)


def test_a_class_without_weight_is_no_class():
    model = svm.SVC(tol=1e-8).fit(X, y, y != 1)
    theirs = peer.SVC(tol=1e-8).fit(X[y != 1], y[y != 1])
    assert_array_equal(model.classes_, [0, 2])
    assert_allclose(model.decision_function(X), theirs.decision_function(X), atol=1e-5)


@pytest.mark.parametrize("density", [0.03, 0.6])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("name", ["SVC", "SVR"])
def test_sparse_input(name, kernel, density):
    rng = np.random.default_rng(0)
    n = 650 if kernel == "rbf" else 150
    points = rng.normal(size=(n, 200)) * (rng.random((n, 200)) < density) / 4
    labels, matrix = points[:, :50].sum(axis=1) > 0, sparse.csr_matrix(points)
    options = {"kernel": kernel, "coef0": 1.0, "tol": 1e-6}
    ours = getattr(svm, name)(**options).fit(matrix, labels)
    theirs = getattr(peer, name)(**options).fit(points, labels)
    expected = outputs(theirs, points[:50])

    assert_allclose(outputs(ours, matrix[:50].tocoo()), expected, atol=1e-4)
    assert_allclose(outputs(ours, points[:50]), expected, atol=1e-4)
    assert_array_equal(ours.support_vectors_.toarray(), points[ours.support_])
    if kernel == "linear":
        assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
        assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_every_way_of_giving_a_kernel_agrees(name):
    def fit(kernel, points):
        model = getattr(svm, name)(kernel=kernel, gamma=0.125, tol=1e-8, probability=True)
        return model.fit(points, y, np.arange(90) % 4)

    def summary(model, new):
        return model.predict_proba(new) if is_classifier(model) else model.predict_dist(new).cdf(1)

    new = X[:20] + 0.3
    expected = summary(fit("rbf", X), new)
    for kernel in (kernels.RBF(2.0), 1.0 * kernels.RBF(2.0), lambda A, B: rbf_kernel(A, B, 0.125)):
        assert_allclose(summary(fit(kernel, X), new), expected, atol=1e-5)
    precomputed = fit("precomputed", rbf_kernel(X, gamma=0.125))
    assert_allclose(summary(precomputed, rbf_kernel(new, X, 0.125)), expected, atol=1e-5)


def test_splitters_cut_a_precomputed_matrix_both_ways():
    scores = cross_val_score(svm.SVC(kernel="precomputed"), rbf_kernel(X, gamma=0.2), y)
    assert_array_equal(scores, cross_val_score(peer.SVC(gamma=0.2), X, y))


def test_strings_and_sets():
    rng = np.random.default_rng(0)
    labels = np.arange(80) % 2
    strings = ["".join(rng.choice(list("ACGT"), 12)) + "GATTACA" * label for label in labels]
    sets = [{*rng.choice(20, 2).tolist(), 100 + label, 200 + label} for label in labels.tolist()]
    for kernel, points in ((kernels.SpectrumKernel(), strings), (kernels.SetKernel(), sets)):
        model = svm.SVC(kernel=kernel, probability=True).fit(points[:60], labels[:60])
        theirs = peer.SVC(kernel="precomputed").fit(kernel(points[:60]), labels[:60])
        expected = theirs.decision_function(kernel(points[60:], points[:60]))
        assert_allclose(model.decision_function(points[60:]), expected, atol=1e-2)
        assert model.score(points[60:], labels[60:]) >= 0.9


@pytest.mark.parametrize("name", NAMES)
def test_fitted_state_is_plain(name):
    def is_plain(value):
        if dataclasses.is_dataclass(value):
            return all(is_plain(getattr(value, f.name)) for f in dataclasses.fields(value))
        return value is None or type(value) in (bool, int, float, str, tuple, np.ndarray)

    model = getattr(svm, name)(probability=True).fit(sparse.csr_array(X), y)
    assert [key for key, value in vars(model).items() if not is_plain(value)] == []


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (svm.SVC(C=0), "C must be"),
        (svm.NuSVR(C=np.inf), "C must be"),
        (svm.SVC(kernel="gauss"), "kernel must be"),
        (svm.SVC(gamma=-1), "gamma must be"),
        (svm.SVC(gamma=None), "gamma must be"),
        (svm.SVC(max_iter=0), "max_iter must be"),
        (svm.SVC(cache_size=0), "cache_size must be"),
        (svm.SVC(probability="yes"), "probability must be"),
        (svm.SVC(class_weight={7: 2}), "class_weight names 7"),
        (svm.SVC(class_weight={0: 0, 1: 0}), "one class"),
        (svm.SVC(multiclass="ovr", decision_function_shape="ovo"), "a score for each pair"),
        (svm.SVC(kernel="precomputed"), "not a square matrix"),
        (svm.NuSVC(multiclass="joint"), "multiclass must be"),
        (svm.NuSVC(nu=0.9, multiclass="ovr"), "infeasible.*at most 0.6"),
        (svm.NuSVR(nu=1.5), "at most 1"),
        (svm.SVR(epsilon=-1), "epsilon must be"),
    ],
)
def test_bad_arguments_are_named(model, words):
    with pytest.raises(InputError, match=words):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_overflow_is_an_error():
    with pytest.raises(NumericalError, match="overflow"):
        svm.SVC(kernel="linear").fit(X * 1e200, y)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_inputs_whose_variance_is_out_of_range_are_refused(unit):
    with pytest.raises(InputError, match="Rescale"):
        svm.SVC().fit(X * unit, y)


def test_weights_exist_only_for_the_linear_kernel():
    assert not hasattr(svm.SVC().fit(X, y), "coef_")
    assert not hasattr(svm.SVC(kernel="linear"), "coef_")


def test_only_verbose_prints(capsys):
    svm.SVC().fit(X, y)
    assert capsys.readouterr().out == ""
    svm.SVC(verbose=True).fit(X, y)
    assert capsys.readouterr().out.count("support vectors") == 3
