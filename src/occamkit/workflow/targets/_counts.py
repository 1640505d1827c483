"""A count of events in an exposure, or of successes out of trials."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import polars as pl

from occamkit import metrics
from occamkit._types import Array, Indices
from occamkit.distributions import Predictive
from occamkit.tables import Column, RawTable, find_column
from occamkit.tables._text import quoted
from occamkit.workflow._notes import Note
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.targets._cells import numbers_of, refuse_cells
from occamkit.workflow.targets._latent import LatentTarget
from occamkit.workflow.targets._number import NumberTarget, with_median
from occamkit.workflow.targets._several import find_target

# Beyond this, a float no longer tells one whole number from the next.
_LARGEST = 2.0**53


@dataclass(frozen=True, eq=False)
class CountTarget(LatentTarget, NumberTarget):
    """sizes : the column of each row's exposure, if there is one."""

    sizes: Column | None = None
    task = "count"
    size_is: ClassVar[str] = "an exposure"

    @property
    def out_of(self) -> str | None:
        return self.sizes.name if self.sizes else None

    @property
    def needed(self) -> str:
        """That a row has no accidents would be read as a count of 0."""
        return f"usable count of {self.column.name}"

    def values(self, raw: RawTable) -> Array:
        """A row whose size is 0 or missing says nothing, and is NaN too."""
        name, y = self.column.name, super().values(raw)
        refuse_cells(raw, name, y < 0, "but a count cannot be negative. Correct it.")
        refuse_cells(raw, name, (y % 1 > 0) | (y > _LARGEST), self._not_whole())
        if self.sizes is None:
            return y
        sizes, other = self._sizes(raw), quoted(self.sizes.name)
        refuse_cells(raw, name, (y > 0) & (sizes == 0), f"but {other} is 0 there. Correct one.")
        return np.where(sizes > 0, y, np.nan)

    def describe_rows(self, design: Design, raw: RawTable, rows: Indices | None) -> Design:
        if self.sizes is None:
            return design if rows is None else replace(design, context=np.ones(len(rows)))
        if rows is not None:
            return replace(design, context=self._sizes(raw)[rows])
        if not self._has_sizes(raw):
            without = "one unit of it" if self.task == "count" else "the underlying proportion"
            raw.note(
                f"There is no column {quoted(self.sizes.name)}, so the predictions are for "
                f"{without}."
            )
            return design
        return replace(design, context=np.nan_to_num(self._sizes(raw), nan=1.0))

    def row_warnings(self, raw: RawTable) -> dict[int, str]:
        if self.sizes is None or not self._has_sizes(raw):
            return {}
        text = f"{self.sizes.name} is missing, so 1 was used"
        return dict.fromkeys(np.flatnonzero(np.isnan(self._sizes(raw))).tolist(), text)

    def notes(self, raw: RawTable) -> list[Note]:
        if self.sizes is None:
            return []
        name, sizes = self.column.name, self.sizes.name
        text = (
            f"{name} is modelled relative to each row's {sizes}, which is therefore not an input."
        )
        if n_void := int(np.sum(~np.isnan(super().values(raw)) & ~(self._sizes(raw) > 0))):
            text += f" Where {sizes} is 0 or empty ({n_void:,} of the rows), the row was left out."
        return [Note("sizes", text)]

    def scores(self, dist: Any, y: Array, means: Array | None, *, rough: bool) -> dict[str, float]:
        scores = {"rmse": metrics.rmse(dist, y)}
        if means is not None:
            return scores  # The baseline's intervals take a while, and nobody asks for them.
        lower, upper = dist.interval(0.95)
        # An interval of whole numbers holds more than its level, and by a known amount.
        expected = np.mean(dist.cdf(upper) - dist.cdf(lower - 1))
        covered = np.mean((lower <= y) & (y <= upper))
        return scores | {"coverage": float(covered), "expected_coverage": float(expected)}

    def row_scores(self, predictions: Array, usual: Array, y: Array, design: Design) -> Array:
        assert design.context is not None
        return (predictions[..., 0] * design.context - y) ** 2

    def columns(
        self, dist: Predictive, warnings: pl.Series, level: float, above: Any, below: Any
    ) -> dict[str, Any]:
        return with_median(super().columns(dist, warnings, level, above, below), dist)

    def _has_sizes(self, raw: RawTable) -> bool:
        return bool(self.sizes and find_target(self.sizes.name, raw.cells.columns))

    def _sizes(self, raw: RawTable) -> Array:
        assert self.sizes is not None
        sizes = numbers_of(raw, self.sizes)
        problem = f"but {self.size_is} cannot be negative. Correct it."
        refuse_cells(raw, self.sizes.name, sizes < 0, problem)
        return sizes

    def _not_whole(self) -> str:
        return "but a count is a whole number. For a rate, give the count and its exposure."


@dataclass(frozen=True, eq=False)
class ProportionTarget(CountTarget):
    """The target counts the successes, and `sizes` the trials."""

    task = "proportion"
    size_is = "a number of trials"

    def values(self, raw: RawTable) -> Array:
        assert self.sizes is not None
        y, trials = super().values(raw), self._sizes(raw)
        if (excess := y > trials).any():
            raise raw.cell_error(
                find_column(raw, self.column.name),
                int(excess.argmax()),
                f"more than the {trials[excess.argmax()]:,.0f} trials in "
                f"{quoted(self.sizes.name)}. Correct one of them.",
            )
        return y

    def held_out_columns(self, dist: Any, y: Array, rng: np.random.Generator) -> dict[str, Array]:
        return super().held_out_columns(dist, y, rng) | {"trials": dist.trials[0]}

    def _sizes(self, raw: RawTable) -> Array:
        assert self.sizes is not None
        trials = super()._sizes(raw)
        problem = "but a number of trials is a whole number. Correct it."
        refuse_cells(raw, self.sizes.name, (trials % 1 > 0) | (trials > _LARGEST), problem)
        return trials

    def _not_whole(self) -> str:
        return "but successes are a whole number. Give their count, not their share of the trials."
