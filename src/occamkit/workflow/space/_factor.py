"""One input that an experiment sets, and the values that it may take."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
import polars as pl

from occamkit._types import Array
from occamkit.errors import TableError
from occamkit.tables import Column, RawTable, find_column
from occamkit.tables.columns._clocks import clock_text
from occamkit.workflow.encoding._encoder import Encoder
from occamkit.workflow.encoding._features import as_numbers, as_text

# Values this share of a step apart are the same.
NEARLY = 1e-6


@dataclass(frozen=True)
class Factor:
    """A value is a number, a date in days, or an index into `levels`.

    step, origin : a range holds `origin` plus whole steps. On a log scale it is rounded further,
        to three significant digits.
    levels : a category's labels, whether allowed or not; None for a number.
    settings : the only values allowed, in order. Empty for a range.
    least_amount : if positive, a value is zero or at least this.
    stated, step_stated : the user said so, and nothing may loosen it.
    """

    column: Column
    low: float
    high: float
    step: float = 1.0
    origin: float = 0.0
    log: bool = False
    levels: tuple[str | None, ...] | None = None
    settings: tuple[float, ...] = ()
    least_amount: float = 0.0
    stated: bool = False
    step_stated: bool = False

    @classmethod
    def of_levels(cls, column: Column, levels: Iterable[str | None]) -> "Factor":
        levels = tuple(levels)
        codes = tuple(map(float, range(len(levels))))
        return cls(column, 0, len(levels) - 1, levels=levels, settings=codes)

    @classmethod
    def of_column(cls, column: Column, levels: Iterable[str | None] | None) -> "Factor":
        """Return a factor that only reads and translates: a number's range is arbitrary."""
        return cls(column, 0, 1) if levels is None else cls.of_levels(column, levels)

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def ends(self) -> tuple[float, float]:
        """The least and the greatest value allowed."""
        if self.settings:
            return self.settings[0], self.settings[-1]
        first = math.ceil((self.low - self.origin) / self.step - NEARLY)
        last = math.floor((self.high - self.origin) / self.step + NEARLY)
        low, high = (round(self.origin + k * self.step, self.decimals) for k in (first, last))
        return low, high

    @property
    def n_values(self) -> int:
        low, high = self.ends
        return len(self.settings) or round((high - low) / self.step) + 1

    @property
    def decimals(self) -> int:
        return max(decimals_of(self.step), decimals_of(self.origin))

    def only(self, values: Iterable[float]) -> "Factor":
        """Return the factor held to these values, on the scale that it had."""
        return replace(self, settings=tuple(sorted(set(map(float, values)))), least_amount=0.0)

    def with_labels(self, labels: Iterable[str | None]) -> "Factor":
        """Give codes to new labels, without allowing them."""
        if self.levels is None:
            return self
        levels = tuple(dict.fromkeys([*self.levels, *(x for x in labels if x is not None)]))
        return replace(self, levels=levels, high=len(levels) - 1)

    def is_in(self, raw: RawTable) -> bool:
        try:
            find_column(raw, self.name)
        except TableError:
            return False
        return True

    def values(self, cells: pl.Series) -> Array:
        """Return the values of parsed cells; NaN for a missing one, or a label without a code."""
        if self.levels is None:
            return as_numbers(cells)
        codes = {level: code for code, level in enumerate(self.levels)}
        return np.array([codes.get(x, np.nan) for x in cells.cast(pl.String)], dtype=float)

    def cells(self, values: Array) -> pl.Series:
        """Return values as a column that reads like the user's own, in the plainest type."""
        column = self.column
        whole = (self.step >= 1 or bool(self.settings)) and not np.any(values % 1)
        if self.levels is not None:
            cells = pl.Series(self.levels, dtype=pl.String).gather(values.astype(int))
            if column.kind == "boolean":
                cells = cells == "true"
                if column.levels != ("false", "true"):
                    cells = pl.Series(column.levels).gather(cells.cast(pl.Int64))
        elif column.kind == "date":
            cells = pl.Series(np.rint(values * 86_400_000).astype(np.int64)).cast(pl.Datetime("ms"))
            cells = cells.dt.date() if whole else cells
        elif column.clock:
            times = [clock_text(value, in_seconds=bool(column.unit)) for value in values]
            cells = pl.Series(times, dtype=pl.String)
        else:
            small = np.all(np.abs(values) < 2**53)
            cells = pl.Series(values.astype(int) if whole and small else values)
        return cells.alias(column.name)

    def in_words(self, *, steps: bool = False) -> str:
        """Say which values a number may take."""
        if len(self.settings) == 1:
            return f"{self.name} is fixed at {as_text(self.column, self.settings[0])}"
        low, high = (as_text(self.column, end) for end in self.ends)
        values = f"{low} to {high}" + f" in steps of {self.step:g}" * steps
        if self.settings and steps:
            values = "one of " + ", ".join(as_text(self.column, x) for x in self.settings)
        return f"{self.name} is {values}" + " in the training rows" * (not self.stated)


def factors_of(encoder: Encoder) -> list[Factor]:
    """Return the terms of `encoder.values`."""
    return [Factor.of_column(f.column, getattr(f, "levels", None)) for f in encoder.features]


def translate(
    rows: Array, source: Sequence[Factor], wanted: Sequence[Factor], new_level: float = np.nan
) -> Array:
    """Return rows in the terms of other factors, by name and label; NaN for an unknown input."""
    places = {factor.name: place for place, factor in enumerate(source)}
    values = np.full((len(rows), len(wanted)), np.nan)
    for own, factor in zip(values.T, wanted, strict=True):
        if (place := places.get(factor.name)) is None:
            continue
        own[:], levels = rows[:, place], source[place].levels
        if (levels is None) != (factor.levels is None):
            own[:] = np.nan
        elif levels is not None:
            theirs = {level: code for code, level in enumerate(factor.levels or ())}
            codes = np.array([*(theirs.get(level, new_level) for level in levels), np.nan])
            own[:] = codes[np.nan_to_num(own, nan=-1).astype(int)]
    return values


def decimals_of(number: float) -> int:
    return max(-int(Decimal(repr(float(number))).normalize().as_tuple().exponent), 0)
