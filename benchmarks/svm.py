"""Support vector machines with an RBF kernel, beside libsvm and scikit-learn-intelex."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn import svm as libsvm
from sklearn.base import is_regressor
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from benchmarks.harness import best_time, goal, heading, row
from occamkit import svm

N_CLASSIFY, N_PREDICT, N_REGRESS = 20_000, 2_000, 10_000


def run() -> Iterator[bool]:
    libraries = {"occamkit": svm, "libsvm": libsvm}
    if find_spec("sklearnex"):
        from sklearnex import svm as intelex

        libraries["intelex"] = intelex
    else:
        heading("scikit-learn-intelex is not installed, so its goals are not measured")

    X, y = make_classification(N_CLASSIFY, 20, n_informative=10, flip_y=0.02, random_state=0)
    X = scale(X)
    heading(f"SVC fit, n = {N_CLASSIFY:,}")
    classifiers = {name: library.SVC() for name, library in libraries.items()}
    yield from fit(classifiers, X, y, over_libsvm=5)
    yield from predict(classifiers, X[:N_PREDICT], y[:N_PREDICT])

    X, y = map(scale, make_friedman1(N_REGRESS, 10, noise=1, random_state=0))
    heading(f"SVR fit, n = {N_REGRESS:,}")
    regressors = {name: library.SVR() for name, library in libraries.items()}
    yield from fit(regressors, X, y, over_libsvm=4)


def fit(models: dict[str, Any], X: np.ndarray, y: np.ndarray, over_libsvm: float) -> Iterator[bool]:
    times, objectives = {}, {}
    for name, model in models.items():
        times[name], _ = best_time(lambda model=model: model.fit(X, y))
        objectives[name] = dual_objective(model, X, y)
        row(name, times[name], f"dual {objectives[name]:.4f}, {len(model.support_):,} vectors")
    error = abs(objectives["occamkit"] / objectives["libsvm"] - 1)
    yield goal("dual objective's relative difference from libsvm's", error, at_most=1e-4)
    yield goal("speed over libsvm", times["libsvm"] / times["occamkit"], at_least=over_libsvm)
    if "intelex" in times:
        yield goal("speed over intelex", times["intelex"] / times["occamkit"], at_least=2)


def predict(models: dict[str, Any], X: np.ndarray, y: np.ndarray) -> Iterator[bool]:
    heading(f"SVC predict, {len(X):,} of those rows")
    times, labels = {}, {}
    for name, model in models.items():
        times[name], labels[name] = best_time(lambda model=model: model.predict(X))
        row(name, times[name], f"accuracy {np.mean(labels[name] == y):.4f}")
    agreement = np.mean(labels["occamkit"] == labels["libsvm"])
    yield goal("share of labels equal to libsvm's", agreement, at_least=0.999)
    yield goal("speed over libsvm", times["libsvm"] / times["occamkit"], at_least=8)


def dual_objective(model: Any, X: np.ndarray, y: np.ndarray) -> float:
    """Compute every library's objective in the same way, from its coefficients alone."""
    coef, vectors = model.dual_coef_[0], X[model.support_]
    quadratic = coef @ rbf_kernel(vectors, gamma=1 / (X.shape[1] * X.var())) @ coef / 2
    if is_regressor(model):
        return coef @ y[model.support_] - model.epsilon * np.abs(coef).sum() - quadratic
    return np.abs(coef).sum() - quadratic
