import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamkit.errors import ConvergenceWarning
from occamkit.rvm import RVMClassifier, RVMRegressor

pytestmark = pytest.mark.filterwarnings("error")


def plane():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3))
    return X, X @ [1, 2, 3] + 0.1 * rng.normal(size=100)


def classes():
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) % 2
    X[:, 0] += 2 * y
    return X, y


def sine():
    x = np.linspace(0, 10, 60)
    return x[:, None], np.sin(x) + 0.1 * np.random.default_rng(0).normal(size=60)


def summary(X, y, **arguments):
    return np.array(RVMRegressor(**arguments).fit(X, y).predict(X, return_std=True))


def test_rvm_pruned():
    x, _ = sine()
    model = RVMRegressor().fit(x, 5 + 0.1 * (-1) ** np.arange(60))
    mean, std = model.predict(x, return_std=True)
    assert model.relevance_vectors_.shape == (0, 1)
    assert_allclose(mean, 5, atol=0.05)
    assert np.all((std >= 0.08) & (std <= 0.15))


@pytest.mark.parametrize("gamma", [None, 0.5])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_rvm_units(unit, gamma):
    x, y = sine()
    assert_allclose(summary(x, unit * y, gamma=gamma) / unit, summary(x, y, gamma=gamma), atol=1e-4)


@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 86400), (0, 1e-9)])
def test_gp_units(offset, unit):
    x, y = sine()
    changed = summary(offset + unit * x, y)
    assert np.sqrt(np.mean((changed[0] - np.sin(x[:, 0])) ** 2)) < 0.1
    assert_allclose(changed, summary(x, y), atol=1e-4)


def test_gp_duplicates():
    x = np.repeat(np.linspace(0, 10, 20), 5)
    _, std = summary(x[:, None], np.sin(x) + 0.1 * np.random.default_rng(0).normal(size=100))
    assert np.all((std >= 0.08) & (std <= 0.14))


@pytest.mark.parametrize(
    ("offset", "unit"),
    [(0, [1e-9, 1, 1e9]), ([1.7e9, 0, 0], [1e7, 1, 1]), (1.7e9, 1)],
    ids=["column-units", "timestamp", "offset"],
)
def test_column_units(offset, unit):
    X, y = plane()
    changed = summary(offset + X * unit, y)
    assert np.mean((changed[0] - y) ** 2) < 0.01 * y.var()
    assert_allclose(changed, summary(X, y), atol=1e-5 * y.std())


def test_collinear():
    X, y = plane()
    mean, _ = summary(np.column_stack([X, X[:, 0], np.full(100, 0.1)]), y)
    assert np.mean((mean - X @ [1, 2, 3]) ** 2) < 0.05**2


def test_constant_target():
    mean, std = summary(plane()[0], np.full(100, 0.1))
    assert_allclose(mean, 0.1, atol=1e-9, rtol=0)
    assert np.isfinite(std).all()


@pytest.mark.parametrize(("machine", "data"), [(RVMRegressor, plane), (RVMClassifier, classes)])
def test_iteration_cap(machine, data):
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        machine(max_iter=1).fit(*data())


@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-3), (0, 1e9), (0, [1e-9, 1, 1e9]), (1.7e9, 1)])
def test_class_units(offset, unit):
    X, y = classes()
    probs, changed = (
        RVMClassifier().fit(Z[:100], y[:100]).predict_proba(Z[100:]) for Z in (X, offset + X * unit)
    )
    assert_allclose(changed, probs, atol=1e-5)


def test_class_timestamp():
    X, y = classes()
    X = np.column_stack([X, 1.7e9 + 86400 * np.arange(200)])
    assert RVMClassifier().fit(X, y).score(X, y) >= 0.78


def test_constant_column():
    X, y = classes()
    wider = np.column_stack([X, np.full(200, 0.1)])
    probs, changed = (RVMClassifier().fit(Z, y).predict_proba(Z) for Z in (X, wider))
    assert_allclose(changed, probs, atol=1e-6)


def test_no_signal():
    X, y = np.ones((200, 3)), classes()[1]
    assert_allclose(RVMClassifier().fit(X, y).predict_proba(X), 0.5)


def test_separable():
    x = np.linspace(-1, 1, 40)[:, None]
    model = RVMClassifier().fit(x, x[:, 0] > 0)
    assert np.isfinite(model.dual_coef_).all()
    assert model.score(x, x[:, 0] > 0) == 1


def test_quasi_separable():
    x, y = np.repeat([[0.0], [1.0]], [30, 10], axis=0), np.append(np.arange(30) % 2, [1] * 10)
    mixed, pure = RVMClassifier().fit(x, y).predict_proba([[0], [1]])[:, 1]
    assert abs(mixed - 0.5) < 0.1
    assert 0.75 < pure < 0.999


def test_argmax():
    X, y = classes()
    model = RVMClassifier().fit(X[:10], y[:10])
    assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))


@pytest.mark.parametrize("seed", range(6))
def test_units_do_not_matter_with_heavy_tails(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 3))
    y = 3 * X[:, 0] + rng.standard_t(2, size=60)
    assert_allclose(summary(3 * X, 7 * y) / 7, summary(X, y), atol=1e-3)
