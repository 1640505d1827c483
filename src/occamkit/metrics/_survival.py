"""Kaplan and Meier's curve, and concordance, for values of which some are only limits."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from occamkit._checks import check_fraction, check_sample_weight, shares_as_rows
from occamkit._types import Array, Indices
from occamkit.distributions._arguments import as_finite, require
from occamkit.errors import InputError


class SurvivalCurve(NamedTuple):
    """The share that outlives each of `times`, with the ends of its interval.

    at_risk : the units that were still running just before each time.
    """

    times: Array
    survival: Array
    lower: Array
    upper: Array
    at_risk: Array


def kaplan_meier(
    y: ArrayLike,
    censoring: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    level: float = 0.95,
) -> SurvivalCurve:
    """Return the product-limit estimate of P(Y > t) at each distinct y.

    censoring : 1 where the true value is above y, and 0 where it is y.
    level : of the interval, which is Greenwood's on the scale of log(-log S).

    >>> from occamkit.metrics import kaplan_meier
    >>> print(kaplan_meier([1, 2, 3, 4], censoring=[0, 1, 0, 0]).survival.round(3))
    [0.75  0.75  0.375 0.   ]
    """
    check_fraction(level=level)
    y, sides, weights = checked_limits(y, censoring, sample_weight)
    require(sides >= 0, sides, "censoring", "0 or 1 (for values below a limit, negate both)")
    y, sides, weights = y[weights > 0], sides[weights > 0], weights[weights > 0]
    times, owners = np.unique(y, return_inverse=True)
    events = np.bincount(owners, weights * (sides == 0))
    at_risk = np.bincount(owners, weights)[::-1].cumsum()[::-1]
    survival = np.cumprod(1 - events / at_risk)
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = np.sqrt(np.cumsum(events / (at_risk * (at_risk - events)))) / -np.log(survival)
    power = np.exp(special.ndtri((1 + level) / 2) * np.where(np.isfinite(spread), spread, 0))
    return SurvivalCurve(times, survival, survival**power, survival ** (1 / power), at_risk)


def concordance(
    predicted: ArrayLike,
    y: ArrayLike,
    censoring: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return Harrell's C: of the pairs whose true order is known, the share predicted rightly.

    A tie in `predicted` counts a half, so guessing gets 0.5, as does a table with no such pair.

    predicted : larger where y should be larger, as a median is.
    censoring : 1 where the true value is above y, -1 where it is below, and 0 where it is y.
    """
    y, sides, weights = checked_limits(y, censoring, sample_weight)
    predicted = as_finite(predicted, "predicted")
    if predicted.shape != y.shape:
        raise InputError(f"predicted has shape {predicted.shape}, but needs {y.shape}.")
    ranks = np.unique(predicted, return_inverse=True)[1]
    # A row enters once as the smaller of a pair and once as the larger, where it can be. At equal
    # y the order is: "< y" as the smaller, y as the larger, y as the smaller, "> y" as the larger.
    smaller, larger = np.flatnonzero(sides <= 0), np.flatnonzero(sides >= 0)
    turn = np.concatenate([2 + 2 * sides[smaller], 1 + 2 * sides[larger]])
    rows = np.concatenate([smaller, larger])
    order = np.lexsort((turn, y[rows]))
    rows, is_smaller = rows[order], order < len(smaller)
    first, second, ranks = weights[rows] * is_smaller, weights[rows] * ~is_smaller, ranks[rows]

    total, right = _pairs(0 * ranks, first, second), _pairs(ranks, first, second) / 2
    # Two different ranks agree down to one bit, which only the larger has.
    for bit in range(int(ranks.max()).bit_length()):
        has = (ranks >> bit) & 1
        right += _pairs(ranks >> (bit + 1), first * (1 - has), second * has)
    return float(right / total) if total > 0 else 0.5


def _pairs(groups: Indices, first: Array, second: Array) -> float:
    """Return the sum of first[i] second[j] over the i < j of one group."""
    order = groups.argsort(kind="stable")
    groups, first, second = groups[order], first[order], second[order]
    before = first.cumsum() - first
    return float(np.sum(second * (before - before[groups.searchsorted(groups)])))


def checked_limits(
    y: ArrayLike, censoring: ArrayLike | None, sample_weight: ArrayLike | None = None
) -> tuple[Array, Array, Array]:
    """Return y, the sides and the weights, each (n,)."""
    y = as_finite(y, "y")
    sides = np.zeros(y.shape) if censoring is None else as_finite(censoring, "censoring")
    if y.ndim != 1 or not len(y) or sides.shape != y.shape:
        raise InputError(
            f"y has shape {y.shape} and censoring {sides.shape}. Each needs one number per row. "
            "Flatten a column with ravel()."
        )
    require(np.isin(sides, (-1, 0, 1)), sides, "censoring", "-1, 0 or 1")
    weights = check_sample_weight(shares_as_rows(sample_weight), len(y))
    return y, sides, np.ones(len(y)) if weights is None else weights
