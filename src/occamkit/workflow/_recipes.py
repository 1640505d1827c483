"""How each kind of candidate is fitted.

Each function takes X, y and the same candidate's fit on other rows, or None, as a start.
"""

import math
from typing import Any

import numpy as np

from occamkit import linear
from occamkit._types import Array
from occamkit.gp import GPClassifier, GPRegressor, SparseGPRegressor
from occamkit.kernels import Kernel, Matern
from occamkit.workflow._predictors import Average, Frequencies, LandmarkClassifier


def fit_defaults(X: Array, y: Array, previous: Any, *, model: type, **options: Any) -> Any:
    return model(**options).fit(X, y)


def fit_frequencies(X: Array, y: Array, previous: Any, *, n_classes: int) -> Frequencies:
    """Count the classes, with half a row more of each so that none is impossible."""
    counts = np.bincount(y.astype(int), minlength=n_classes) + 0.5
    return Frequencies(counts / counts.sum())


def fit_average(X: Array, y: Array, previous: Any) -> Average:
    return Average(float(y.mean()), float(y.std(ddof=1)) * math.sqrt(1 + 1 / len(y)))


# The encoder has scaled the columns, and rescaling would inflate the indicators of rare levels.
def fit_linear(X: Array, y: Array, previous: Any) -> linear.BayesianLinearRegression:
    return linear.BayesianLinearRegression(normalize=False).fit(X, y)


def fit_logistic(X: Array, y: Array, previous: Any) -> linear.BayesianLogisticRegression:
    return linear.BayesianLogisticRegression(normalize=False).fit(X, y)


def fit_gp(X: Array, y: Array, previous: Any, *, ard: bool, **options: Any) -> GPRegressor:
    kernel, noise = _start(X, previous, ard)
    return GPRegressor(kernel, noise, n_starts=1, tol=0.05, **options).fit(X, y)


def fit_sparse_gp(
    X: Array, y: Array, previous: Any, *, ard: bool, **options: Any
) -> SparseGPRegressor:
    return SparseGPRegressor(*_start(X, previous, ard), **options).fit(X, y)


def fit_gp_classifier(
    X: Array, y: Array, previous: Any, *, ard: bool, **options: Any
) -> GPClassifier:
    return GPClassifier(_start(X, previous, ard)[0], tol=0.1, **options).fit(X, y)


def fit_landmarks(
    X: Array, y: Array, previous: Any, *, width: float, n_landmarks: int, seed: int
) -> LandmarkClassifier:
    distinct = X[np.sort(np.unique(X, axis=0, return_index=True)[1])]
    chosen = np.random.default_rng(seed).permutation(len(distinct))[:n_landmarks]
    return LandmarkClassifier.fit(X, y, Matern(width * _typical_distance(X)), distinct[chosen])


def _start(X: Array, previous: Any, ard: bool) -> tuple[Kernel, float | None]:
    """Return the kernel and the noise to start from."""
    kernel = getattr(previous, "kernel_", None)
    # An input that was constant in the earlier rows was switched off for good.
    if kernel is None or np.nanmax(kernel.theta - kernel.typical_log_lengths(X.std(axis=0))) > 50:
        return Matern(None if ard else _typical_distance(X)), None
    return kernel, getattr(previous, "noise_variance_", None)


def _typical_distance(X: Array) -> float:
    return math.sqrt(X.var(axis=0).sum()) or 1.0
