"""Training data for the logistic models: checked, weighted, centred and scaled."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from occamkit._checks import (
    check_choice,
    check_classification_data,
    check_non_negative,
    check_sample_weight,
)
from occamkit._memory import check_memory
from occamkit._types import Array, Indices
from occamkit.errors import InputError
from occamkit.linear._scaling import reciprocal

ClassWeight: TypeAlias = Mapping[Any, float] | str | None

_BLOCK_DOUBLES = 2**16


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """Rows of positive weight.

    design : (n, p) the columns (X - center) / spread, then one of ones if there is an intercept.
    center, spread : (d,) mean and standard deviation; without an intercept, 0 and the root mean
        square. A column of spread 0 is all zeros in the design.
    """

    design: Array
    center: Array
    spread: Array
    classes: NDArray[Any]
    codes: Indices
    weights: Array

    @property
    def has_intercept(self) -> bool:
        return self.design.shape[1] > len(self.center)

    def base_rate_weights(self) -> Array:
        """Return the best weights (n_classes - 1, p) that ignore the inputs."""
        weights = np.zeros((len(self.classes) - 1, self.design.shape[1]))
        if self.has_intercept:
            totals = np.bincount(self.codes, self.weights)
            weights[:, -1] = np.log(totals[1:] / totals[0])
        return weights


def prepare_rows(
    estimator: Any, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
) -> LabelledRows:
    """Validate the data for an estimator that has `fit_intercept` and `class_weight`."""
    check_choice("fit_intercept", estimator.fit_intercept, (True, False))
    X, classes, codes = check_classification_data(estimator, X, y)
    weights = check_sample_weight(sample_weight, len(X))
    weights = np.ones(len(X)) if weights is None else weights
    weights = weights * _class_factors(estimator.class_weight, classes, codes, weights)[codes]
    if not weights.all():
        # A weight of zero is no row at all, and a class of such rows is no class.
        counted = weights > 0
        present, codes = np.unique(codes[counted], return_inverse=True)
        X, classes, weights = X[counted], classes[present], weights[counted]
    if len(classes) < 2:
        found = f"only one class, {classes.tolist()[0]!r}" if len(classes) else "no class"
        raise InputError(f"The rows of positive weight hold {found}. At least 2 are needed.")

    (n, d), k = X.shape, len(classes)
    n_weights = (k - 1) * (d + 1)
    check_memory(
        4 * n_weights**2 + n * (d + 12 * k),
        f"Newton's method on {n:,} rows, {d:,} columns and {k:,} classes",
        "Use fewer of them, or scikit-learn's LogisticRegression, which needs no Hessian.",
    )
    design, center, spread = _standardize(X, weights, bool(estimator.fit_intercept))
    return LabelledRows(design, center, spread, classes, codes, weights)


def class_coefficients(log_odds: Array) -> Array:
    """Turn m rows of log odds against class 0 into one row a class, summing to zero.

    Two classes keep their single row, as in scikit-learn.
    """
    if len(log_odds) == 1:
        return log_odds
    scores = np.concatenate([np.zeros_like(log_odds[:1]), log_odds])
    return scores - scores.mean(axis=0)


def user_coefficients(weights: Array, center: Array, spread: Array) -> tuple[Array, Array]:
    """Return `coef_` and `intercept_` for weights (m, p) on the standardised design."""
    d = len(center)
    weights = class_coefficients(weights)
    coef = weights[:, :d] * reciprocal(spread)
    return coef, weights[:, d:].sum(axis=1) - coef @ center


def _class_factors(
    class_weight: ClassWeight, classes: NDArray[Any], codes: Indices, weights: Array
) -> Array:
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(codes, weights).astype(np.float64)
        return totals.sum() / np.count_nonzero(totals) * reciprocal(totals)
    if not isinstance(class_weight, Mapping):
        raise InputError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")
    labels = classes.tolist()
    unknown = [label for label in class_weight if label not in labels]
    # A training fold may lack a class, so an extra name is a mistake only beside a missing one.
    if unknown and any(label not in class_weight for label in labels):
        raise InputError(f"class_weight names {unknown[0]!r}, but the classes are {labels}.")
    check_non_negative(**{f"class_weight[{k!r}]": value for k, value in class_weight.items()})
    return np.array([class_weight.get(label, 1.0) for label in labels], dtype=np.float64)


def _standardize(X: Array, weights: Array, fit_intercept: bool) -> tuple[Array, Array, Array]:
    """Return the design, center and spread, with the design as the only copy of X."""
    n, d = X.shape
    shares = weights / weights.sum()
    design = np.empty((n, d + fit_intercept), order="F")
    design[:, d:] = 1.0
    columns = design[:, :d]
    # Differences from one row are free of offsets, and exactly zero in a constant column.
    center = X[0].copy() if fit_intercept else np.zeros(d)
    size = 1 + _BLOCK_DOUBLES // d
    for start in range(0, n, size):
        np.subtract(X[start : start + size], center, out=columns[start : start + size])
    spread = np.zeros(d)
    for j, column in enumerate(columns.T):
        if fit_intercept:
            mean = center[j] + np.einsum("i,i", shares, column)
            column -= mean - center[j]
            center[j] = mean
        if largest := max(column.max(), -column.min()):
            # Scaled first, so that the squares neither overflow nor vanish.
            column /= largest
            relative = np.sqrt(np.einsum("i,i,i", shares, column, column))
            varies = largest * relative > 4 * np.finfo(float).eps * abs(center[j])
            spread[j] = largest * relative * varies
            column *= varies / relative
    return design, center, spread
