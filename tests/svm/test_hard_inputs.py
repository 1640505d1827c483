"""Ordinary inputs on which other implementations go wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier

from occamkit.errors import ConvergenceWarning, DataWarning
from occamkit.kernels import RBF
from occamkit.svm import SVC, SVR, NuSVC, NuSVR

pytestmark = pytest.mark.filterwarnings("error::occamkit.errors.OccamWarning")
every_machine = pytest.mark.parametrize("machine", [SVC, NuSVC, SVR, NuSVR])


def data_for(model):
    g = np.random.default_rng(0)
    if is_classifier(model):
        X, y = g.normal(size=(200, 3)), np.arange(200) % 2
        X[:, 0] += 2 * y
        return X, y
    X = g.normal(size=(100, 3))
    return X, X @ [1, 2, 3] + 0.1 * g.normal(size=100)


def outputs(model, X):
    return model.decision_function(X) if is_classifier(model) else model.predict(X)


@every_machine
@pytest.mark.parametrize("kernel", ["rbf", RBF()], ids=repr)
def test_weights(machine, kernel):
    model = machine(kernel=kernel, probability=True)
    X, y = data_for(model)
    weights = np.arange(len(y)) % 3
    weighted = clone(model).fit(X, y, weights)
    repeated = model.fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert weights[weighted.support_].all()
    assert_allclose(outputs(weighted, X), outputs(repeated, X), atol=1e-2)
    if is_classifier(model):
        assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-2)
    else:
        assert_allclose(weighted.predict_dist(X).std(), repeated.predict_dist(X).std(), atol=1e-2)


@every_machine
def test_iteration_cap(machine):
    model = machine(max_iter=1)
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model.fit(*data_for(model))
    assert model.fit_status_ == 1
    assert model.n_iter_ == 1


@pytest.mark.parametrize("machine", [SVR, NuSVR])
def test_constant_target(machine):
    model = machine(probability=True)
    X, _ = data_for(model)
    dist = model.fit(X, np.full(100, 0.1)).predict_dist(X)
    assert_allclose(dist.mean(), 0.1, atol=1e-9)
    assert np.isfinite(dist.std()).all()


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_target_units(unit):
    X, y = data_for(SVR())
    scaled = SVR(C=unit, epsilon=0.1 * unit).fit(X, unit * (y + 1e3))
    assert_allclose(scaled.predict(X) / unit - 1e3, SVR().fit(X, y).predict(X), atol=1e-2)


def test_target_units_within_the_tube():
    X, y = data_for(SVR())
    with pytest.warns(DataWarning, match="Lower epsilon"):
        SVR().fit(X, 1e-9 * y)


def test_no_signal():
    X, y = data_for(SVC())
    model = SVC(probability=True).fit(np.ones_like(X), y)
    assert_allclose(model.predict_proba(np.ones_like(X)), 0.5)


@pytest.mark.parametrize("machine", [SVC, NuSVC])
def test_argmax(machine):
    model = machine(probability=True)
    X, y = data_for(model)
    model.fit(X[:10], y[:10])
    assert_array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))


@every_machine
@pytest.mark.parametrize(("kernel", "offset"), [("linear", 1e4), ("linear", 1.7e9), ("rbf", 1.7e9)])
def test_svm_offset(machine, kernel, offset):
    model = machine(kernel=kernel)
    X, y = data_for(model)
    moved = clone(model).fit(X + offset, y)
    assert_allclose(outputs(moved, X + offset), outputs(model.fit(X, y), X), atol=1e-2)
    if kernel == "linear":
        assert_allclose(moved.coef_, model.coef_, atol=1e-2)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_svm_offset_in_a_sparse_matrix(kernel):
    X, y = data_for(SVC())
    moved = sparse.hstack([sparse.csr_array(X + 1.7e9), sparse.csr_array((200, 500))])
    model = SVC(kernel=kernel, gamma=0.3)
    expected = model.fit(X, y).decision_function(X)
    assert_allclose(model.fit(moved, y).decision_function(moved), expected, atol=1e-2)


def test_svm_offset_that_a_polynomial_cannot_bear():
    X, y = data_for(SVC())
    with pytest.warns(ConvergenceWarning, match="(?i)standardise the inputs"):
        SVC(kernel="poly", max_iter=10_000).fit(X + 1e6, y)


def test_svm_stall():
    X, y = data_for(SVC())
    with pytest.warns(ConvergenceWarning, match="scale of the inputs"):
        model = SVC(kernel="linear").fit(X * 1e3, y)
    assert model.n_iter_ <= 3_000_000


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_column_that_drowns_the_others_is_named(layout):
    signal = np.random.default_rng(0).normal(size=60)
    stamped = np.column_stack([signal, 1.7e9 + 86400 * np.arange(60)])
    with pytest.warns(DataWarning, match="Column 1 is on so large a scale"):
        SVC().fit(layout(stamped), signal > 0)
    assert SVC(kernel=RBF()).fit(layout(stamped), signal > 0).score(stamped, signal > 0) > 0.9
