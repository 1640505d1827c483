"""A number of which some rows show only a limit: a lifetime, or a reading beyond a range."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from occamkit import metrics
from occamkit._caller import spell_option
from occamkit._numerals import amount
from occamkit._types import Array, Indices
from occamkit.distributions import Predictive
from occamkit.inference.families import Censored, Family
from occamkit.metrics._ranks import coverage_of_ranks
from occamkit.tables import Column, RawTable
from occamkit.workflow._notes import Note
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.targets._cells import numbers_of, refuse_cells
from occamkit.workflow.targets._events import read_events
from occamkit.workflow.targets._latent import LatentTarget
from occamkit.workflow.targets._limits import read_limits
from occamkit.workflow.targets._number import NumberTarget, with_median
from occamkit.workflow.targets._target import Lessons

# In nats: what a plain scale must gain, since it lets a positive amount be negative.
_AGAINST_PLAIN = 3.0
SHAPES = {
    (False, "normal"): "normal",
    (False, "logistic"): "logistic",
    (True, "normal"): "log-normal",
    (True, "extreme"): "Weibull",
    (True, "logistic"): "log-logistic",
}


@dataclass(frozen=True, eq=False)
class CensoredTarget(LatentTarget, NumberTarget):
    """y is a row's number, be it the value or a limit. Predictions are of the true value.

    event : the column that is true where the event was seen, and false where y is a lower limit.
    limit : the detection limit. A cell such as ND, or a smaller number, is below it.
    at_limit : a number that equals it is below it too.
    least : if no value is negative, the least positive one. A 0 then means something below that.
    """

    event: Column | None = None
    limit: float | None = None
    at_limit: bool = False
    least: float | None = None
    measure = "concordance"

    def values(self, raw: RawTable) -> Array:
        return self.recorded(raw)[0]

    def recorded(self, raw: RawTable) -> tuple[Array, Array]:
        """Return y, and 1 where the true value is above it, -1 where it is below, or else 0."""
        name, cells = self.column.name, read_limits(raw, self.column.name, self.column.missing)
        y, sides = numbers_of(cells.bare, self.column), cells.sides
        if self.limit is None:
            problem = (
                "which gives no limit. Write it as <0.5, or fit with "
                f"{spell_option('detection_limit', 'X')}. If it means missing, use "
                f"{spell_option('missing', cells.word)}."
            )
            refuse_cells(raw, name, cells.undetected, problem)
        else:
            low = (sides == 0) & ((y <= self.limit) if self.at_limit else (y < self.limit))
            low |= cells.undetected
            y, sides = np.where(low, self.limit, y), np.where(low, -1.0, sides)
        if self.event is not None:
            seen = read_events(raw, self.event)
            y, sides = np.where(np.isnan(seen), np.nan, y), np.where(sides == 0, 1 - seen, sides)
        if self.least is not None:
            if isinstance(self.family, Censored) and self.family.log:
                problem = "but the model is of an amount that cannot be negative. Correct it."
                refuse_cells(raw, name, y < 0, problem)
            # That a positive amount is above 0 says nothing.
            y, zero = np.where((y == 0) & (sides > 0), np.nan, y), (y == 0) & (sides <= 0)
            y, sides = np.where(zero, self.least, y), np.where(zero, -1.0, sides)
        return y, sides

    def describe_rows(self, design: Design, raw: RawTable, rows: Indices | None) -> Design:
        return design if rows is None else replace(design, context=self.recorded(raw)[1][rows])

    def notes(self, raw: RawTable) -> list[Note]:
        (y, sides), name = self.recorded(raw), self.column.name
        sides, unit = sides[~np.isnan(y)], self.column.unit
        counts = {"below a limit": np.sum(sides < 0), "above a limit": np.sum(sides > 0)}
        known = " and ".join(f"{words} in {n:,}" for words, n in counts.items() if n)
        text = (
            f"Of {len(sides):,} rows, {name} is only known to be {known}. Those rows were treated "
            "as censored. Predictions are of the true value."
        )
        notes = [Note("censored", text if known else f"No value of {name} is censored.")]
        if self.least is not None and np.any(replace(self, least=None).values(raw) == 0):
            text = f"A {name} of 0 was taken to mean less than {amount(self.least, unit)}."
            notes.append(Note("zero-as-limit", text, quotes_data=True))
        return notes

    def families(self, outcomes: Array, weights: Array) -> list[tuple[Family, float]]:
        plain: list[tuple[Family, float]] = [(Censored(), -_AGAINST_PLAIN)]
        if self.least is None:
            return plain
        logged = [(Censored(log=True, noise=noise), 0.0) for noise in ("normal", "extreme")]
        # Only a stated bound has chosen the log scale by now.
        return [*logged, *([] if self.family == logged[0][0] else plain)]

    def finish(self, stack: Any, lessons: Lessons) -> tuple[Any, list[Note]]:
        stack, notes = super().finish(stack, lessons)
        shape = SHAPES[stack.family.log, stack.family.noise]
        text = (
            f"At given inputs, {self.column.name} was modelled as {shape}. Predictions beyond the "
            "censoring limits depend on that assumption."
        )
        return stack, [*notes, Note("shape", text)]

    def scores(self, dist: Any, y: Array, means: Array | None, *, rough: bool) -> dict[str, float]:
        return {"coverage": float(coverage_of_ranks(dist.cdf(y), dist.sides, [0.95])[0])}

    def pooled_scores(self, dists: Sequence[Any], y: Array) -> dict[str, float]:
        medians = np.concatenate([dist.icdf(0.5) for dist in dists])
        sides = np.concatenate([dist.sides for dist in dists])
        return {
            "concordance": metrics.concordance(medians, y, sides),
            "baseline_concordance": 0.5,
            "censored": int(np.count_nonzero(sides)),
        }

    def row_scores(self, predictions: Array, usual: Array, y: Array, design: Design) -> Array:
        """Return the share of each row's pairs that it gets right, against the others as usual."""
        assert design.context is not None
        sides = design.context
        is_less = (y[:, None] < y) | ((y[:, None] == y) & (sides[:, None] < sides))
        pairs = is_less & (sides[:, None] <= 0) & (sides >= 0)
        truth = pairs.T.astype(np.int8) - pairs
        own = [
            (truth * np.sign(one[:, None] - usual[:, 0])).sum(axis=1)
            for one in predictions.reshape(-1, len(y))
        ]
        usual_pairs = max(np.abs(truth).sum() / len(y), 1e-300)
        return (1 + np.reshape(own, predictions.shape[:-1]) / usual_pairs) / 2

    def held_out_columns(self, dist: Any, y: Array, rng: np.random.Generator) -> dict[str, Array]:
        (lower, upper), pit = dist.interval(0.95), dist.cdf(y)
        ends = {"lower": lower, "upper": upper}
        return {"predicted": dist.icdf(0.5), **ends, "pit": pit, "censoring": dist.sides}

    def columns(
        self, dist: Predictive, warnings: pl.Series, level: float, above: Any, below: Any
    ) -> dict[str, Any]:
        return with_median(super().columns(dist, warnings, level, above, below), dist)
