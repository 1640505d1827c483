"""The columns that a prediction adds to a table."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from occamkit._numerals import amount
from occamkit._types import Array
from occamkit.decision import adjust_priors
from occamkit.distributions import Categorical, Predictive
from occamkit.errors import InputError
from occamkit.workflow.decisions._rule import Rule
from occamkit.workflow.targets._bounds import probability_below, smaller_tail
from occamkit.workflow.targets._target import Target

# As shares of the 95% interval's width, of which a normal's standard deviation is about a quarter.
_LARGE_STD, _MISLEADING_STD = 0.4, 1.0
# A mean misleads if no more than this share of the outcomes lie beyond it.
_BEYOND_THE_MEAN = 0.1


def check_limits(target: Target, **limits: float | None) -> None:
    """Require each limit that is given to be a finite number, and the target a number too."""
    for name, limit in limits.items():
        if limit is None:
            continue
        if target.classes is not None:
            raise InputError(
                f"--{name} applies to a number, but {target.column.name} holds classes. "
                "Leave it out, or fit with --task regression."
            )
        if not (isinstance(limit, Real) and math.isfinite(limit)):
            raise InputError(f"{name} must be a finite number, such as 35, not {limit!r}.")


def class_columns(
    probs: Array, rule: Rule, priors: Mapping[str, float] | None, training_priors: Array
) -> dict[str, Any]:
    labels = rule.classes
    dist = Categorical(probs, np.array(labels, dtype=object))
    if priors is not None:
        training = dict(zip(labels, training_priors, strict=True))
        dist = adjust_priors(dist, priors, training_priors=training)
    columns: dict[str, Any] = {"predicted": dist.mode().tolist()}
    columns |= {f"p_{label}": p for label, p in zip(labels, dist.probs.T, strict=True)}
    if rule.has_costs:
        columns["decision"] = rule.decide(dist.probs).tolist()
    return columns


def number_columns(
    dist: Predictive, level: float, above: float | None, below: float | None, warnings: pl.Series
) -> dict[str, Any]:
    """warnings : what is already to be said of each row's inputs."""
    means, stds, (lower, upper) = dist.mean(), dist.std(), dist.interval(level)
    columns = {"predicted": means, "std": stds, "lower": lower, "upper": upper}
    # Both are strict, which matters where the limit has probability of its own, as 0 may have.
    if above is not None:
        columns["p_above"] = np.clip(1 - dist.cdf(float(above)), 0, 1)
    if below is not None:
        columns["p_below"] = np.clip(probability_below(dist, float(below)), 0, 1)
    interval = (lower, upper) if level == 0.95 else dist.interval(0.95)
    if tails := _long_tails(dist, means, stds, *interval):
        texts = warnings.to_list()
        for row, text in tails.items():
            texts[row] = f"{texts[row]}; {text}" if texts[row] else text
        warnings = pl.Series(texts, dtype=pl.String)
    return {**columns, "warning": warnings}


def _long_tails(
    dist: Predictive, means: Array, stds: Array, lower: Array, upper: Array
) -> dict[int, str]:
    """Return what to say of each row whose moments come from outcomes that are rare and far."""
    rows = np.flatnonzero(stds > _LARGE_STD * (upper - lower))
    if not len(rows):
        return {}
    dist = dist[rows]
    means, stds, lower, upper = (values[rows] for values in (means, stds, lower, upper))
    medians = dist.icdf(0.5)
    lopsided = smaller_tail(dist, means) < _BEYOND_THE_MEAN
    misleads = lopsided | (stds > _MISLEADING_STD * (upper - lower))
    # Where most outcomes sit on an end, as a count's zeros do, any mean is far from them.
    misleads &= (lower < medians) & (medians < upper)
    return {
        int(rows[i]): f"a long tail sways {'predicted and std' if lopsided[i] else 'std'}: "
        f"go by lower, upper and the median, {amount(medians[i])}"
        for i in np.flatnonzero(misleads)
    }
