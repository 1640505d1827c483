"""A target that is a number."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from occamkit import metrics
from occamkit._numerals import amount
from occamkit._types import Array
from occamkit.distributions import Predictive, Warp
from occamkit.errors import InputError
from occamkit.metrics._crps import rough_crps
from occamkit.tables import RawTable
from occamkit.workflow._notes import Note
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.ensemble._bounds import probability_below, smaller_tail
from occamkit.workflow.ensemble._extrapolation import Extrapolation, NewLevel
from occamkit.workflow.ensemble._numbers import NumberMember, NumberStack
from occamkit.workflow.ensemble._stack import HeldOutRows, Member, Stack, View
from occamkit.workflow.targets._cells import numbers_of, refuse_cells
from occamkit.workflow.targets._target import Lessons, Target

# As shares of the 95% interval's width, of which a normal's standard deviation is about a quarter.
_LARGE_STD, _MISLEADING_STD = 0.4, 1.0
# A mean misleads if no more than this share of the outcomes lie beyond it.
_BEYOND_THE_MEAN = 0.1


@dataclass(frozen=True, eq=False)
class NumberTarget(Target):
    """bounds : the least and the greatest possible value, if the user has stated them."""

    bounds: tuple[float, float] | None = field(default=None, kw_only=True)
    task = "regression"
    classes = None

    def values(self, raw: RawTable) -> Array:
        y = numbers_of(raw, self.column)
        if self.bounds:
            low, high = self.bounds
            for side, end, beyond in (("below", low, y < low), ("above", high, y > high)):
                problem = f"{side} the bound of {end:.15g}. Correct it, or fit with wider bounds."
                refuse_cells(raw, self.column.name, beyond, problem)
        return y

    def strata(self, y: Array) -> Array:
        return np.zeros(len(y))

    def member(self, name: str, model: Any, view: View, n_rows: int, warp: Warp | None) -> Member:
        return NumberMember(name, model, view, n_rows, warp)

    def fit_stack(
        self, members: Sequence[Member], rows: HeldOutRows, *, exact: bool
    ) -> tuple[Stack, Array]:
        return NumberStack.fit(members, rows, exact=exact, ends=self.bounds)

    def finish(self, stack: NumberStack, lessons: Lessons) -> tuple[Stack, list[Note]]:
        extrapolations = tuple(Extrapolation.of(*curve) for curve in lessons.curves)
        levels = tuple(NewLevel(column, float(own.std(ddof=1))) for column, own in lessons.levels)
        calibrator = replace(stack.calibrator, extrapolations=extrapolations, new_levels=levels)
        bounds = calibrator.bounds
        notes = [bounds.note(self.column.name, stated=bool(self.bounds))] if bounds else []
        return replace(stack, calibrator=calibrator), notes

    def scores(self, dist: Any, y: Array, means: Array | None, *, rough: bool) -> dict[str, float]:
        errors = (dist.mean() if means is None else means[:, 0]) - y
        return {
            "rmse": float(np.hypot.reduce(errors, initial=0) / math.sqrt(len(y))),
            "crps": (rough_crps if rough else metrics.crps)(dist, y),
            "coverage": float(np.mean(smaller_tail(dist, y) >= 0.025)),
        }

    def row_scores(self, predictions: Array, usual: Array, y: Array, design: Design) -> Array:
        return (predictions[..., 0] - y) ** 2

    def held_out_columns(
        self, dist: Predictive, y: Array, rng: np.random.Generator
    ) -> dict[str, Array]:
        (lower, upper), below = dist.interval(0.95), probability_below(dist, y)
        # A value with probability of its own, such as a repeated 0, gets a random rank in it.
        pit = below + rng.random(len(y)) * (dist.cdf(y) - below)
        return {"predicted": dist.mean(), "lower": lower, "upper": upper, "pit": pit}

    def labelled(self, dist: Predictive) -> Predictive:
        return dist

    def point(self, dist: Predictive) -> Array:
        return dist.mean()

    def columns(
        self, dist: Any, warnings: pl.Series, level: float, above: float | None, below: float | None
    ) -> dict[str, Any]:
        for name, limit in (("above", above), ("below", below)):
            if not (limit is None or (isinstance(limit, Real) and math.isfinite(limit))):
                raise InputError(f"{name} must be a finite number, such as 35, not {limit!r}.")
        means, stds, (lower, upper) = dist.mean(), dist.std(), dist.interval(level)
        columns = {"predicted": means, "std": stds, "lower": lower, "upper": upper}
        # Both are strict, which matters where the limit has probability of its own, as 0 may have.
        if above is not None:
            columns["p_above"] = np.clip(1 - dist.cdf(float(above)), 0, 1)
        if below is not None:
            columns["p_below"] = np.clip(probability_below(dist, float(below)), 0, 1)
        interval = (lower, upper) if level == 0.95 else dist.interval(0.95)
        return {
            **columns,
            "warning": with_more(warnings, _long_tails(dist, means, stds, *interval)),
        }


def with_more(warnings: pl.Series, more: dict[int, str]) -> pl.Series:
    """Add a reason to the warnings of some rows."""
    if not more:
        return warnings
    texts = warnings.to_list()
    for row, text in more.items():
        texts[row] = f"{texts[row]}; {text}" if texts[row] else text
    return pl.Series(texts, dtype=pl.String)


def with_median(columns: dict[str, Any], dist: Predictive) -> dict[str, Any]:
    """Put the median after the mean."""
    return {"predicted": columns["predicted"], "median": dist.icdf(0.5)} | columns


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
        int(rows[i]): (
            f"a long tail inflates {'predicted and std' if lopsided[i] else 'std'}: rely on "
            f"lower, upper and the median, {amount(medians[i])}"
        )
        for i in np.flatnonzero(misleads)
    }
