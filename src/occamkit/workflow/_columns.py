"""The columns that a prediction adds to a table."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from occamkit._types import Array
from occamkit.decision import adjust_priors
from occamkit.distributions import Categorical, Predictive
from occamkit.errors import InputError
from occamkit.workflow._limits import probability_below
from occamkit.workflow._rule import Rule
from occamkit.workflow._target import Target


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
    dist: Predictive, level: float, above: float | None, below: float | None
) -> dict[str, Array]:
    lower, upper = dist.interval(level)
    columns = {"predicted": dist.mean(), "std": dist.std(), "lower": lower, "upper": upper}
    # Both are strict, which matters where the limit has probability of its own, as 0 may have.
    if above is not None:
        columns["p_above"] = np.clip(1 - dist.cdf(float(above)), 0, 1)
    if below is not None:
        columns["p_below"] = np.clip(probability_below(dist, float(below)), 0, 1)
    return columns
