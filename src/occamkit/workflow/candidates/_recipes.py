"""How each kind of candidate is fitted. Each function takes X and y."""

import math
from typing import Any

import numpy as np

from occamkit import linear
from occamkit._types import Array, Indices
from occamkit.errors import NumericalError
from occamkit.gp import GPClassifier, GPRegressor, SparseGPRegressor
from occamkit.kernels import RBF, Kernel, Matern
from occamkit.workflow.candidates._predictors import Average, Frequencies, LandmarkClassifier
from occamkit.workflow.targets._noise import row_variances

_REWEIGHTINGS = 3
# Rows' variances whose logarithms differ by less than this, root mean square, count as the same.
_SETTLED = 0.3
_LEAST_NOISE_FACTOR = 0.05
# Student's t needs three degrees of freedom to have a variance.
_SPARE_ROWS = 3


def fit_defaults(X: Array, y: Array, *, model: type, **options: Any) -> Any:
    return model(**options).fit(X, y)


def fit_frequencies(X: Array, y: Array, *, n_classes: int) -> Frequencies:
    """Count the classes, with half a row more of each so that none is impossible."""
    counts = np.bincount(y.astype(int), minlength=n_classes) + 0.5
    return Frequencies(counts / counts.sum())


def fit_average(X: Array, y: Array) -> Average:
    return Average(float(y.mean()), float(y.std(ddof=1)) * math.sqrt(1 + 1 / len(y)))


# The encoder has scaled the columns, and rescaling would inflate the indicators of rare levels.
def fit_linear(X: Array, y: Array) -> linear.BayesianLinearRegression:
    return linear.BayesianLinearRegression(normalize=False).fit(X, y)


def fit_logistic(X: Array, y: Array) -> linear.BayesianLogisticRegression:
    return linear.BayesianLogisticRegression(normalize=False).fit(X, y)


def fit_flat_linear(X: Array, y: Array) -> linear.LeastSquares:
    _check_enough_rows(X, "linear")
    return linear.LeastSquares().fit(X, y)


def fit_flat_logistic(X: Array, y: Array) -> linear.LogisticRegression:
    _check_enough_rows(X, "logistic")
    return linear.LogisticRegression(None, solver="newton-cholesky", tol=1e-7).fit(X, y)


def _check_enough_rows(X: Array, instead: str) -> None:
    n, d = X.shape
    if n < d + 1 + _SPARE_ROWS:
        raise NumericalError(
            f"A flat prior needs more rows than coefficients, but a fit for the check has {n:,} "
            f"rows for {d + 1:,}. Use --models {instead}, or fewer inputs."
        )


def fit_gp(X: Array, y: Array, *, ard: bool, **options: Any) -> GPRegressor:
    return GPRegressor(_matern(X, ard), n_starts=1, tol=0.05, **options).fit(X, y)


def fit_two_scale_gp(X: Array, y: Array, **options: Any) -> GPRegressor:
    """Fit a smooth trend plus rough detail, each with its own length scale for each input."""
    return GPRegressor(RBF() + Matern(nu=1.5), n_starts=1, tol=0.05, **options).fit(X, y)


def fit_robust_gp(
    X: Array, y: Array, model: Any = None, *, owners: Indices, **options: Any
) -> GPRegressor:
    """Refit a GP with more noise in the rows whose leave-one-out errors call for it."""
    if not isinstance(model, GPRegressor):
        model = fit_gp(X, y, **options)
    options.pop("ard")
    factors = np.ones(len(y))
    for _ in range(_REWEIGHTINGS):
        others = model.leave_one_out()
        # Each error is judged as if its row had the usual noise, or an outlier would hide.
        usual = np.maximum(others.variance() / model.noise_variance_ - factors, 0) + 1
        errors = (y - others.mean()) / np.sqrt(usual * model.noise_variance_)
        variances = row_variances(X, owners, others.mean(), errors)
        typical = float(np.median(variances))
        previous, factors = factors, np.maximum(variances / typical, _LEAST_NOISE_FACTOR)
        if np.sqrt(np.mean(np.log(factors / previous) ** 2)) < _SETTLED:
            break
        model = GPRegressor(
            model.kernel_, typical * model.noise_variance_, n_starts=1, tol=0.5, **options
        ).fit(X, y, noise_factors=factors)
    return model


def fit_sparse_gp(X: Array, y: Array, *, ard: bool, **options: Any) -> SparseGPRegressor:
    return SparseGPRegressor(_matern(X, ard), **options).fit(X, y)


def fit_gp_classifier(X: Array, y: Array, *, ard: bool, **options: Any) -> GPClassifier:
    return GPClassifier(_matern(X, ard), tol=0.1, **options).fit(X, y)


def fit_landmarks(
    X: Array, y: Array, *, width: float, n_landmarks: int, seed: int
) -> LandmarkClassifier:
    distinct = X[np.sort(np.unique(X, axis=0, return_index=True)[1])]
    chosen = np.random.default_rng(seed).permutation(len(distinct))[:n_landmarks]
    return LandmarkClassifier.fit(X, y, Matern(width * _typical_distance(X)), distinct[chosen])


def _matern(X: Array, ard: bool) -> Kernel:
    return Matern(None if ard else _typical_distance(X))


def _typical_distance(X: Array) -> float:
    return math.sqrt(X.var(axis=0).sum()) or 1.0
