import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamkit.errors import ConvergenceWarning
from occamkit.smoothing import (
    KernelFisher,
    KernelRidge,
    NadarayaWatson,
    NeighborsClassifier,
    ParzenClassifier,
    ParzenDensity,
)

REGRESSORS = [KernelRidge, NadarayaWatson]
CLASSIFIERS = [KernelFisher, ParzenClassifier, NeighborsClassifier]
UNITS = np.array([1e-9, 1, 1e9])


def plane():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3))
    return X, X @ [1, 2, 3] + 0.1 * rng.normal(size=100)


def two_classes():
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) % 2
    X[:, 0] += 2 * y
    return X, y


def sine(x):
    return x[:, None], np.sin(x) + 0.1 * np.random.default_rng(0).normal(size=len(x))


def output(model, X):
    names = ("predict_proba", "predict", "score_samples")
    return getattr(model, next(name for name in names if hasattr(model, name)))(X)


def data_for(model):
    return two_classes() if model in CLASSIFIERS else plane()


def assert_same_after(change, model, tolerance):
    X, y = data_for(model)
    expected = output(model().fit(X, y), X + 0.1)
    found = output(model().fit(change(X), y), change(X + 0.1))
    assert_allclose(found, expected, atol=tolerance * y.std())


@pytest.mark.parametrize("model", REGRESSORS)
def test_column_units(model):
    assert_same_after(lambda X: X * UNITS, model, 1e-6)


@pytest.mark.parametrize("model", REGRESSORS)
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_target_units(model, unit):
    X, y = plane()
    plain, scaled = model().fit(X, y), model().fit(X, y * unit)
    assert_allclose(scaled.predict(X) / unit, plain.predict(X), atol=1e-6)
    if model is NadarayaWatson:
        assert_allclose(scaled.predict_dist(X).std() / unit, plain.predict_dist(X).std(), 1e-6)


@pytest.mark.parametrize("model", REGRESSORS)
def test_timestamp(model):
    assert_same_after(lambda X: X * [1e7, 1, 1] + [1.7e9, 0, 0], model, 1e-6)


@pytest.mark.parametrize("model", [*REGRESSORS, ParzenDensity])
def test_offset(model):
    assert_same_after(lambda X: X + 1.7e9, model, 1e-5)


@pytest.mark.parametrize("model", REGRESSORS)
def test_constant_target(model):
    X, _ = plane()
    fitted = model().fit(X, np.full(100, 0.1))
    assert_allclose(fitted.predict(X + 1), 0.1, atol=1e-9)
    if model is NadarayaWatson:
        assert_allclose(fitted.predict_dist(X).std(), 0, atol=1e-9)


@pytest.mark.parametrize("model", [*REGRESSORS, KernelFisher, ParzenClassifier, ParzenDensity])
def test_weights(model):
    X, y = data_for(model)
    copies = np.arange(len(y)) % 3
    weighted = model().fit(X, y, sample_weight=copies)
    repeated = model().fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert_allclose(output(weighted, X), output(repeated, X), atol=1e-6)


@pytest.mark.parametrize("model", [NadarayaWatson, ParzenClassifier, ParzenDensity])
def test_iteration_cap(model):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model(max_iter=1).fit(*data_for(model))


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_class_units(model):
    assert_same_after(lambda X: X * UNITS, model, 1e-5)
    assert_same_after(lambda X: X + 1.7e9, model, 1e-5)


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_class_timestamp(model):
    X, y = two_classes()
    X = np.column_stack([X, 1.7e9 + 86400 * np.arange(200)])
    assert model().fit(X, y).score(X, y) >= 0.78


@pytest.mark.parametrize("model", CLASSIFIERS + REGRESSORS)
def test_constant_column(model):
    assert_same_after(lambda X: np.column_stack([X, np.full(len(X), 0.1)]), model, 1e-6)


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_no_signal(model):
    X = np.ones((200, 3))
    assert_allclose(model().fit(X, np.arange(200) % 2).predict_proba(X), 0.5)


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_separable(model):
    x = np.linspace(-1, 1, 40)[:, None]
    assert model().fit(x, x[:, 0] > 0).score(x, x[:, 0] > 0) == 1


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_quasi_separable(model):
    x, y = np.repeat([[0], [1]], [30, 10], axis=0), np.r_[np.arange(30) % 2, np.ones(10)]
    even, sure = model().fit(x, y).predict_proba([[0], [1]])[:, 1]
    assert 0.45 < even < 0.6
    assert 0.75 < sure < 1


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_argmax(model):
    X, y = two_classes()
    fitted = model().fit(X[:10], y[:10])
    assert_array_equal(fitted.predict(X), fitted.predict_proba(X).argmax(axis=1))


@pytest.mark.parametrize("model", REGRESSORS)
def test_gp_units(model):
    x, y = sine(np.linspace(0, 10, 60))
    for X in (1.7e9 + 86400 * x, 1e-9 * x):
        assert np.sqrt(np.mean((model().fit(X, y).predict(X) - np.sin(x[:, 0])) ** 2)) < 0.1


def test_gp_duplicates():
    x, y = sine(np.linspace(0, 10, 20).repeat(5))
    assert np.sqrt(np.mean((KernelRidge().fit(x, y).predict(x) - np.sin(x[:, 0])) ** 2)) < 0.05
    # A Parzen density adds its window to the noise, so only the lower limit of a GP applies.
    assert NadarayaWatson().fit(x, y).predict_dist(x).std().min() > 0.08


def test_knn_offset():
    X = np.random.default_rng(0).normal(size=(100, 20)) + 1.7e9
    for options in ({}, {"normalize": False}, {"kernel": "linear"}):
        model = NeighborsClassifier(1, **options).fit(X, np.arange(100) % 7)
        assert_array_equal(model.kneighbors(X, return_distance=False)[:, 0], np.arange(100))
        assert_array_equal(model.predict(X), np.arange(100) % 7)


def test_nw_far():
    x, y = sine(np.linspace(0, 10, 60))
    found = NadarayaWatson(bandwidth=0.1).fit(x, y).predict([[100], [-1e30]])
    assert_allclose(found, y[[-1, 0]], atol=1e-9)
