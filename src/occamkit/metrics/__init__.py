"""Scores of predictive distributions against what was observed.

Each takes a batch of n distributions and the n outcomes. All but `pit` average over the rows;
select rows with `dist[rows]` to score a part.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from occamkit._arrays import as_array, as_float_array
from occamkit._types import Array
from occamkit.distributions import Categorical, Predictive
from occamkit.distributions._real import LOWER, UPPER, check_real
from occamkit.errors import InputError, InputTypeError
from occamkit.metrics._crps import mean_crps
from occamkit.metrics._survival import SurvivalCurve, checked_limits, concordance, kaplan_meier

__all__ = [
    "SurvivalCurve",
    "accuracy",
    "brier",
    "concordance",
    "coverage",
    "crps",
    "kaplan_meier",
    "log_score",
    "pit",
    "rmse",
]


def log_score(dist: Predictive, y: ArrayLike, censoring: ArrayLike | None = None) -> float:
    """Return the mean log density of y, or log probability of labels. Higher is better.

    censoring : 1 where the true value is above y, and -1 where it is below. Such a row scores
        the probability of that.
    """
    outcomes = _check_labels(dist, y) if isinstance(dist, Categorical) else _check_targets(dist, y)
    scores = dist.logpdf(outcomes)
    if censoring is not None:
        sides = checked_limits(y, censoring)[1]
        with np.errstate(all="ignore"):
            tails = check_real(dist, "dist")._log_tail(outcomes, np.where(sides > 0, UPPER, LOWER))
        scores = np.where(sides == 0, scores, tails)
    # An impossible outcome outweighs a hit on a point mass.
    return -np.inf if np.isneginf(scores).any() else float(scores.mean())


def rmse(dist: Predictive, y: ArrayLike) -> float:
    """Return the root mean squared error of the predictive mean, in y's units."""
    errors = _check_targets(dist, y) - dist.mean()
    return float(np.hypot.reduce(np.abs(errors)) / np.sqrt(len(errors)))


def coverage(dist: Predictive, y: ArrayLike, level: float = 0.95) -> float:
    """Return the share of y inside the central interval of probability `level`, ends included.

    >>> from occamkit.distributions import Normal
    >>> from occamkit.metrics import coverage
    >>> coverage(Normal([0, 0, 0, 0], 1), [-1.0, 0.3, 1.5, 2.5])
    0.75
    """
    y = _check_targets(dist, y)
    lower, upper = dist.interval(level)
    return float(np.mean((lower <= y) & (y <= upper)))


def pit(dist: Predictive, y: ArrayLike) -> Array:
    """Return P(Y <= y) for each row (n,), which is uniform on [0, 1] for a calibrated model."""
    y = _check_targets(dist, y)
    return dist.cdf(y)


def accuracy(dist: Predictive, labels: ArrayLike) -> float:
    """Return the share of rows whose most probable class is the label."""
    probs, columns = _check_classes(dist, labels)
    return float(np.mean(probs.argmax(axis=1) == columns))


def brier(dist: Predictive, labels: ArrayLike) -> float:
    """Return the squared error of the probabilities, summed over classes and averaged over rows.

    It runs from 0 (best) to 2. For two classes it is twice the score that counts only one.
    """
    probs, columns = _check_classes(dist, labels)
    errors = probs.copy()
    errors[np.arange(len(errors)), columns] -= 1
    return float((errors**2).sum(axis=1).mean())


def crps(dist: Predictive, y: ArrayLike) -> float:
    """Return the mean continuous ranked probability score, in y's units. Lower is better.

        CRPS = ∫ (F(x) - 1[x >= y])² dx = E|X - y| - E|X - X'| / 2

    For a point mass it is the absolute error.

    >>> from occamkit.distributions import Normal
    >>> from occamkit.metrics import crps
    >>> round(crps(Normal([0.0], [1.0]), [0.0]), 3)
    0.234
    """
    return mean_crps(dist, _check_targets(dist, y))


def _check_one_a_row(dist: Predictive, outcomes: NDArray[Any], name: str) -> None:
    if not isinstance(dist, Predictive):
        raise InputTypeError(
            f"dist must be a Predictive, as from predict_dist, not a {type(dist).__name__}."
        )
    # A column (n, 1) would broadcast, and score every outcome against every row.
    if outcomes.shape != (len(dist),):
        remedy = "Flatten it with ravel()." if outcomes.ndim > 1 else "Give one outcome per row."
        raise InputError(f"{name} has shape {outcomes.shape}, but needs ({len(dist)},). {remedy}")
    if not len(dist):
        raise InputError("There are no rows to score.")


def _check_targets(dist: Predictive, y: ArrayLike) -> Array:
    if isinstance(dist, Categorical):
        raise InputTypeError(
            "This score is for numbers. For classes, use log_score, brier or accuracy."
        )
    targets = np.atleast_1d(as_float_array(y))
    _check_one_a_row(dist, targets, "y")
    if not np.isfinite(targets).all():
        row = np.isfinite(targets).argmin()
        raise InputError(f"y is {targets[row]} at row {row}. Score only rows with an outcome.")
    return targets


def _check_labels(dist: Predictive, labels: ArrayLike) -> NDArray[Any]:
    array = np.atleast_1d(as_array(labels, object))
    _check_one_a_row(dist, array, "labels")
    return array


def _check_classes(dist: Predictive, labels: ArrayLike) -> tuple[Array, NDArray[np.intp]]:
    """Return the probabilities (n, k) and each label's column in them."""
    labels = _check_labels(dist, labels)
    if not isinstance(dist, Categorical):
        raise InputTypeError("This score is for classes. For numbers, use log_score, crps or rmse.")
    return dist.probs, dist.class_indices(labels)
