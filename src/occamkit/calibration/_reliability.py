"""Stated probabilities against how often they came true."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import check_choice, check_count
from occamkit._types import Array
from occamkit.calibration._outcomes import check_outcomes
from occamkit.distributions import Categorical
from occamkit.errors import InputTypeError


@dataclass(frozen=True, eq=False)
class ReliabilityCurve:
    """One point for each bin that holds rows, in rising order. Arrays are (m,).

    stated, observed : the bin's mean probability, and how often the event happened in it.
    weight : its number of rows, or the sum of their weights.
    """

    stated: Array
    observed: Array
    weight: Array


def reliability_curve(
    dist: Categorical,
    labels: ArrayLike,
    *,
    positive_class: Any = None,
    n_bins: int = 10,
    strategy: str = "uniform",
    sample_weight: ArrayLike | None = None,
) -> ReliabilityCurve:
    """Group rows by the stated probability of an event, and count how often it happened.

    positive_class : the event is that this is the label. By default it is the second of two
        classes, and of more classes, each row's likeliest.
    strategy : "uniform" for bins of equal width, or "quantile" for about equal weight. A bin
        includes its lower edge, and rows of equal probability always share a bin.
    """
    if not isinstance(dist, Categorical):
        raise InputTypeError(
            f"dist must be a Categorical, not a {type(dist).__name__}. Get one from "
            "occamkit.predict_dist(classifier, X) or Categorical(probs, classes)."
        )
    check_count(n_bins=n_bins)
    check_choice("strategy", strategy, ("uniform", "quantile"))
    codes, weights = check_outcomes(labels, dist.classes, len(dist), sample_weight)
    if positive_class is not None:
        event = dist.class_indices([positive_class])
    else:
        event = np.array([1]) if len(dist.classes) == 2 else dist.probs.argmax(axis=1)
    stated, happened = dist.probs[np.arange(len(dist)), event], codes == event
    stated, happened, weights = (array[weights > 0] for array in (stated, happened, weights))

    position = stated
    if strategy == "quantile":
        _, tie = np.unique(stated, return_inverse=True)
        totals = np.bincount(tie, weights)
        position = ((totals.cumsum() - totals / 2) / totals.sum())[tie]
    _, group = np.unique(np.minimum(np.floor(position * n_bins), n_bins - 1), return_inverse=True)
    weight = np.bincount(group, weights).astype(np.float64)
    return ReliabilityCurve(
        np.bincount(group, weights * stated) / weight,
        np.bincount(group, weights * happened) / weight,
        weight,
    )


def expected_calibration_error(
    dist: Categorical,
    labels: ArrayLike,
    *,
    positive_class: Any = None,
    n_bins: int = 10,
    strategy: str = "uniform",
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the mean of |observed - stated| on the reliability curve, weighted by its bins."""
    curve = reliability_curve(
        dist,
        labels,
        positive_class=positive_class,
        n_bins=n_bins,
        strategy=strategy,
        sample_weight=sample_weight,
    )
    return float(np.average(np.abs(curve.observed - curve.stated), weights=curve.weight))
