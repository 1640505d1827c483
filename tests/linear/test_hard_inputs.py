"""Ordinary inputs on which similar libraries fail."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from occamkit.errors import ConvergenceWarning
from occamkit.linear import BayesianLinearRegression, BayesianLogisticRegression, LogisticRegression

pytestmark = pytest.mark.filterwarnings("error::occamkit.errors.OccamWarning")

UNPENALISED = LogisticRegression(C=np.inf)
CLASSIFIERS = [LogisticRegression(), UNPENALISED, BayesianLogisticRegression()]


def regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3))
    return X, X @ [1, 2, 3] + 0.1 * rng.normal(size=100)


def classes():
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) % 2
    X[:, 0] += 2 * y
    return X, y


def mean_and_std(X, y):
    return np.array(BayesianLinearRegression().fit(X, y).predict(X, return_std=True))


def probabilities(model, X, y):
    return clone(model).fit(X, y).predict_proba(X)


def test_column_units():
    X, y = regression()
    assert_allclose(mean_and_std(X * [1e-9, 1, 1e9], y), mean_and_std(X, y), atol=1e-10)
    assert BayesianLinearRegression().fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_target_units(unit):
    X, y = regression()
    assert_allclose(mean_and_std(X, y * unit) / unit, mean_and_std(X, y), atol=1e-10)
    plain, scaled = (BayesianLinearRegression().fit(X, t).log_evidence_ for t in (y, y * unit))
    assert scaled == pytest.approx(plain - 100 * np.log(unit))


def test_timestamp():
    X, y = regression()
    assert_allclose(mean_and_std(X * [1e7, 1, 1] + [1.7e9, 0, 0], y), mean_and_std(X, y), atol=1e-9)


def test_offset():
    X, y = regression()
    assert_allclose(mean_and_std(X + 1.7e9, y), mean_and_std(X, y), atol=1e-5)


def test_collinear():
    X, y = regression()
    padded = np.column_stack([X, X[:, 0], np.full(100, 0.1)])
    # The copy doubles that column's prior variance, as stretching it would.
    stretched = X / X.std(axis=0) * [np.sqrt(2), 1, 1]
    expected = BayesianLinearRegression(normalize=False).fit(stretched, y).predict(stretched, True)
    assert_allclose(mean_and_std(padded, y), expected, atol=1e-8)


@pytest.mark.parametrize("value", [0.0, 0.1])
@pytest.mark.parametrize("given", [{}, {"weight_precision": 1}, {"noise_precision": 1}])
def test_constant_target(value, given):
    X, _ = regression()
    mean, std = BayesianLinearRegression(**given).fit(X, np.full(100, value)).predict(X, True)
    assert_allclose(mean, value, atol=1e-9)
    assert np.isfinite(std).all()


def test_wide_coverage():
    covered = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(530, 100))
        y = X @ rng.normal(0, 0.1, 100) + 0.5 * rng.normal(size=530)
        model = BayesianLinearRegression().fit(X[:30], y[:30])
        lower, upper = model.predict_dist(X[30:]).interval(0.9)
        covered.append((lower < y[30:]) & (y[30:] < upper))
    assert 0.85 < np.mean(covered) < 0.95


@pytest.mark.parametrize("model", [BayesianLinearRegression(), *CLASSIFIERS])
def test_weights(model):
    is_classifier = hasattr(model, "predict_proba")
    X, y = classes() if is_classifier else regression()
    counts = np.arange(len(y)) % 3
    weighted = clone(model).fit(X, y, counts)
    repeated = clone(model).fit(X.repeat(counts, axis=0), y.repeat(counts))
    if is_classifier:
        assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-8)
    else:
        assert_allclose(weighted.predict(X, True), repeated.predict(X, True), atol=1e-8)


@pytest.mark.parametrize("model", [BayesianLinearRegression(), *CLASSIFIERS])
def test_iteration_cap(model):
    X, y = classes() if hasattr(model, "predict_proba") else regression()
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        clone(model).set_params(max_iter=1).fit(X, y)


@pytest.mark.parametrize("model", CLASSIFIERS[1:])
@pytest.mark.parametrize(("unit", "offset"), [(1e-3, 0), ([1e-9, 1, 1e9], 0), (1, 1.7e9)])
def test_class_units(model, unit, offset):
    X, y = classes()
    changed = probabilities(model, X * unit + offset, y)
    assert_allclose(changed, probabilities(model, X, y), atol=1e-5)


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_class_timestamp(model):
    X, y = classes()
    X = np.column_stack([X, 1.7e9 + 86400 * np.arange(200)])
    assert clone(model).fit(X, y).score(X, y) >= 0.78


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_constant_column(model):
    X, y = classes()
    padded = np.column_stack([X, np.full(200, 0.1)])
    assert_allclose(probabilities(model, padded, y), probabilities(model, X, y), atol=1e-8)


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_no_signal(model):
    X, y = classes()
    assert_allclose(probabilities(model, np.ones_like(X), y), 0.5)


def test_separable():
    X = np.linspace(-1, 1, 40)[:, None]
    y = X[:, 0] > 0
    with pytest.warns(ConvergenceWarning, match="separation"):
        clone(UNPENALISED).fit(X, y)
    model = BayesianLogisticRegression().fit(X, y)
    assert np.isfinite(model.coef_).all()
    assert model.score(X, y) == 1


def test_quasi_separable():
    X = np.repeat([[0.0], [1.0]], [30, 10], axis=0)
    y = np.append(np.arange(30) % 2, np.ones(10, dtype=int))
    with pytest.warns(ConvergenceWarning, match="separation"):
        clone(UNPENALISED).fit(X, y)


@pytest.mark.parametrize("model", [LogisticRegression(), BayesianLogisticRegression()])
def test_argmax(model):
    X, y = classes()
    fitted = clone(model).fit(X[:10], y[:10])
    assert_array_equal(fitted.predict(X), fitted.predict_proba(X).argmax(axis=1))
