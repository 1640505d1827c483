"""Ordinary inputs that break similar libraries, tried on every estimator that they concern.

The inputs that concern one family are beside that family's tests.
"""

import warnings
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import accuracy_score

from occamkit.errors import ConvergenceWarning, NumericalError, OccamWarning

from .cases import Problem, configured, problem_for
from .discovery import ESTIMATORS, ON_MATRICES, takes

pytestmark = pytest.mark.filterwarnings("ignore::occamkit.errors.OccamWarning")

REGRESSORS = [name for name in ON_MATRICES if is_regressor(configured(name))]
CLASSIFIERS = [name for name in ON_MATRICES if is_classifier(configured(name))]
WITH_PROBABILITIES = [name for name in CLASSIFIERS if hasattr(configured(name), "predict_proba")]

# By the start of their names, the estimators whose very definition depends on a change.
DEPEND_ON_THE_ORIGIN = ("basis.Polynomial",)
DEPEND_ON_COLUMN_UNITS = (
    "basis.Polynomial",
    "latent.",  # Directions of most variance, on one common scale.
    "linear.LogisticRegression",  # scikit-learn's penalty, on the raw weights.
    "svm.",  # scikit-learn's one `gamma` for all columns.
)
DEPEND_ON_TARGET_UNITS = ("svm.",)  # `C` and `epsilon` are in the target's units.


def every(names, but=()):
    return pytest.mark.parametrize("name", [name for name in names if not name.startswith(but)])


def data(name):
    rng = np.random.default_rng(0)
    if name in CLASSIFIERS:
        X, y = rng.normal(size=(200, 3)), np.arange(200) % 2
        X[:, 0] += 2 * y
        return X, y
    X = rng.normal(size=(100, 3))
    y = X @ [1, 2, 3] + 0.1 * rng.normal(size=100)
    # Without a target, the structure to be found must be in X.
    return (X if name in REGRESSORS else np.column_stack([X[:, :2], y])), y


def outputs(name, X, y, new=None, **weights):
    """Fit, and return the main continuous outputs."""
    model, new = configured(name).fit(X, y, **weights), X if new is None else new
    if name in REGRESSORS:
        spread = [model.predict_dist(new).std()] if hasattr(model, "predict_dist") else []
        return np.array([model.predict(new), *spread])
    for method in ("predict_proba", "decision_function", "transform"):
        if hasattr(model, method):
            found = getattr(model, method)(new)
            return found.toarray() if sparse.issparse(found) else found
    # A change of units multiplies a density by a constant.
    return np.diff(model.score_samples(new))


@cache
def unchanged(name):
    return outputs(name, *data(name))


def assert_close(found, expected, share):
    assert_allclose(found, expected, rtol=0, atol=share * np.std(expected))


@every(ON_MATRICES, but=DEPEND_ON_THE_ORIGIN)
def test_offset(name):
    X, y = data(name)
    # The sum keeps only seven decimals of X, which no estimator can help.
    moved = X + 1.7e9
    assert_close(outputs(name, moved, y), outputs(name, moved - 1.7e9, y), 1e-5)


@every(ON_MATRICES, but=DEPEND_ON_COLUMN_UNITS)
def test_column_units(name):
    X, y = data(name)
    assert_close(outputs(name, X * [1e-9, 1, 1e9], y), unchanged(name), 1e-8)


@every(ON_MATRICES, but=DEPEND_ON_COLUMN_UNITS)
def test_timestamp(name):
    X, y = data(name)
    assert_close(outputs(name, X * [1e7, 1, 1] + [1.7e9, 0, 0], y), unchanged(name), 1e-8)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@every(REGRESSORS, but=DEPEND_ON_TARGET_UNITS)
def test_target_units(name, unit):
    X, y = data(name)
    assert_close(outputs(name, X, y * unit) / unit, unchanged(name), 1e-4)


@every(REGRESSORS)
def test_constant_target(name):
    mean, *std = outputs(name, data(name)[0], np.full(100, 0.1))
    assert_allclose(mean, 0.1, rtol=0, atol=1e-9)
    assert np.isfinite(std).all()


@every(name for name in ON_MATRICES if takes(ESTIMATORS[name].fit, "sample_weight"))
def test_weights(name):
    X, y = data(name)
    counts = np.arange(len(y)) % 3
    repeated = outputs(name, X.repeat(counts, axis=0), y.repeat(counts), new=X)
    assert_close(outputs(name, X, y, sample_weight=counts), repeated, 1e-6)


@every(name for name in ESTIMATORS if takes(ESTIMATORS[name], "max_iter"))
def test_iteration_cap(name):
    model = configured(name, max_iter=1)
    if name not in ON_MATRICES:
        problem = problem_for(name)
    else:
        X, y = data(name)
        problem = Problem({"X": X, "y": y}, {})
        # These iterate only with gaps, or with a constraint.
        if hasattr(model, "impute"):
            X[::7, 1] = np.nan
        if name == "linear.Ridge":
            model.set_params(positive=True)
            X += 5 * y[:, None] * [1, -1, 1]
    if name == "latent.KernelPCA":
        # ARPACK leaves no result to warn about.
        with pytest.raises(NumericalError, match=r"max_iter=1\b"):
            model.set_params(n_components=5, eigen_solver="arpack").fit(
                np.random.default_rng(0).normal(size=(200, 100))
            )
    else:
        with pytest.warns(ConvergenceWarning, match=r"max_iter=1\b"):
            problem.fit(model)


@every(CLASSIFIERS)
def test_class_timestamp(name):
    X, y = data(name)
    X = np.column_stack([X, 1.7e9 + 86400 * np.arange(200)])
    with warnings.catch_warnings(record=True, action="always", category=OccamWarning) as caught:
        accuracy = accuracy_score(y, configured(name).fit(X, y).predict(X))
    warned = any("scale" in str(warning.message).lower() for warning in caught)
    assert accuracy >= 0.78 or (name.startswith(DEPEND_ON_COLUMN_UNITS) and warned)


@every(WITH_PROBABILITIES)
def test_no_signal(name):
    X, y = data(name)
    assert_allclose(outputs(name, np.ones_like(X), y), 0.5, rtol=0, atol=1e-6)


@every(WITH_PROBABILITIES)
def test_argmax(name):
    X, y = data(name)
    model = configured(name).fit(X[:10], y[:10])
    assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))
