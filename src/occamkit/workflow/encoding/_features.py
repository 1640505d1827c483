"""One input column, turned into columns of numbers."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from occamkit._linalg import column_mean_and_spread
from occamkit._types import Array, Mask
from occamkit.tables import Column
from occamkit.tables._text import blank_out
from occamkit.workflow.encoding._images import ImageFeature

MAX_LEVELS = 200
# The code of a label that is none of a category's levels.
NEW_LEVEL = -1
N_STAND_INS = 16
_STAND_IN_LEVELS = (np.arange(N_STAND_INS) + 0.5) / N_STAND_INS
# In standard deviations: far beyond any use, yet safe to square.
_FARTHEST = 1e30
DAYS_A_YEAR = 365.2425
# The shorter periods of a date, in days.
CYCLES = {1.0: "time of day", 7.0: "day of the week"}
# A value this share of the range beyond the training data gets a warning.
_RANGE_MARGIN = 0.05
# Positive values whose greatest is this many times their least may suit a log scale.
_WIDE_RATIO = 20
# Levels that take part in the joint density of the inputs.
_JOINT_LEVELS, _JOINT_SHARE = 8, 0.03


@dataclass(frozen=True)
class NumberFeature:
    """A standardised number, or a date in days.

    log_scale : the mean and spread of the logarithm, if the column suits one.
    seasonal : add the sine and cosine of the time of year.
    n_missing : missing cells in training. A further column marks them, unless `unmarked`.
    median, quantiles : stand in for a missing cell if the encoder has no `InputDensity`.
    missing_codes : far values that recurred in training, such as -9999. They mean a missing cell.
    horizon : how far beyond `high` the model forecasts without a warning.
    cycles : add the sines and cosines of these periods, and of their halves.
    """

    column: Column
    low: float
    high: float
    median: float
    scale: tuple[float, float]
    log_scale: tuple[float, float] | None
    seasonal: bool
    n_missing: int
    quantiles: tuple[float, ...]
    unmarked: bool = False
    missing_codes: tuple[float, ...] = ()
    horizon: float = 0.0
    cycles: tuple[float, ...] = ()

    @classmethod
    def learn(cls, column: Column, cells: pl.Series) -> "NumberFeature | None":
        """Return None if the cells say nothing."""
        values, n_missing = as_numbers(cells), cells.null_count()
        values = values[~np.isnan(values)]
        if not len(values):
            return None
        ordered, scale = np.sort(values), _scale_of(values)
        low, high = float(ordered[0]), float(ordered[-1])
        if not (scale[1] or n_missing):
            return None
        is_date, log_scale = column.kind == "date", None
        if not is_date and low > 0 and high > _WIDE_RATIO * low:
            logs = np.log(values)
            of_logs = _scale_of(logs)
            log_scale = of_logs if skew(logs, of_logs) < skew(values, scale) - 0.1 else None
        seasonal = is_date and high - low > 1.5 * DAYS_A_YEAR
        spots = (len(values) - 1) * np.append(0.5, _STAND_IN_LEVELS)
        below, above = ordered[spots.astype(int)], ordered[np.ceil(spots).astype(int)]
        median, *quantiles = (below + spots % 1 * (above - below)).tolist()
        unmarked = bool(scale[1]) and not _is_often_missing(cells)
        rest = (scale, log_scale, seasonal, n_missing, tuple(quantiles), unmarked)
        return cls(column, low, high, median, *rest)

    @property
    def marks_missing(self) -> bool:
        return self.n_missing > 0 and not self.unmarked

    @property
    def width(self) -> int:
        return self.n_coordinates + 2 * self.seasonal + 4 * len(self.cycles) + self.marks_missing

    @property
    def n_coordinates(self) -> int:
        return int(self.scale[1] > 0)

    def without_codes(self, cells: pl.Series) -> pl.Series:
        return blank_out(cells, pl.Series(np.isin(as_numbers(cells), self.missing_codes)))

    def values(self, cells: pl.Series) -> Array:
        """Return the numbers, with NaN for a missing cell."""
        return as_numbers(cells)

    def stand_ins(self) -> Array:
        return np.array(self.quantiles)

    def block(self, values: Array, missing: Mask, fills: Array | None, *, logs: bool) -> Array:
        """Return the encoded columns. `fills`, or else the median, replace NaN."""
        values = values.copy()
        values[np.isnan(values)] = self.median if fills is None else fills
        encoded = [self.coordinates(values, logs=logs)]
        halves = [period / 2 for period in self.cycles]
        for period in [*[DAYS_A_YEAR] * self.seasonal, *self.cycles, *halves]:
            angle = 2 * np.pi * values[:, None] / period
            encoded += [np.sin(angle), np.cos(angle)]
        return np.concatenate(encoded + [missing[:, None]] * self.marks_missing, axis=1)

    def coordinates(self, values: Array, *, logs: bool) -> Array:
        """Return the standardised values, (n, 1), or (n, 0) if they never vary."""
        mean, spread = self.scale
        if not spread:
            return np.empty((len(values), 0))
        reach = _FARTHEST * spread
        values = np.minimum(np.maximum(values, self.low - reach), self.high + reach)
        if logs and self.log_scale:
            # Below the training data the logarithm levels off gently, so zero stays finite.
            shortfall = np.minimum(values - self.low, 0) / self.low
            values = np.log(np.maximum(values, self.low)) + np.arcsinh(shortfall)
            mean, spread = self.log_scale
        return ((values - mean) / spread)[:, None]

    def from_coordinates(self, coordinates: Array, *, logs: bool, margin: float = 0) -> Array:
        """Return the values, held within `margin` ranges of the training range, and to its sign."""
        reach = margin * (self.high - self.low)
        low = max(self.low - reach, self.low / 2 if self.low >= 0 else -np.inf)
        high = self.high + reach
        shown = coordinates.sum(axis=1)
        if logs and self.log_scale:
            mean, spread = self.log_scale
            return np.exp(np.clip(mean + spread * shown, np.log(low), np.log(high)))
        return np.clip(self.scale[0] + self.scale[1] * shown, low, high)

    def outside(self, values: Array) -> tuple[Mask, str]:
        """Return the values that training has no answer to, and what to say of them."""
        margin = _RANGE_MARGIN * (self.high - self.low)
        outside = (values < self.low - margin) | (values > self.high + margin)
        if self.log_scale:
            outside |= values < self.low / 2
        return outside, f"{self.column.name} is outside the training range ({self._range()})"

    def reading(self) -> str:
        """Say how the column is used."""
        extras = [", with the time of year"] * self.seasonal
        extras += [f", with the {CYCLES[period]}" for period in self.cycles]
        extras += [", also on a log scale"] * bool(self.log_scale)
        extras += [f", with {as_text(self.column, x)} as missing" for x in self.missing_codes]
        return self._range() + "".join(extras)

    def _range(self) -> str:
        low, high = as_text(self.column, self.low), as_text(self.column, self.high)
        return f"{low} to {high} {self.column.unit or ''}".rstrip()


@dataclass(frozen=True)
class CategoryFeature:
    """An indicator for each level, less its share, with the commonest level first.

    Of two levels, one is enough. Missing cells are either a level of their own, None, or unknown;
    then a further column marks them if `marks_missing`.

    n_repeated : the levels that were seen more than once. If it is None, as in an equation or an
        older file, there are no others, and a new level is unknown, like a missing cell.
    """

    column: Column
    levels: tuple[str | None, ...]
    shares: tuple[float, ...]
    n_missing: int
    marks_missing: bool = False
    n_repeated: int | None = None

    @classmethod
    def learn(cls, column: Column, cells: pl.Series) -> "CategoryFeature | None":
        """Return None if the cells say nothing."""
        counts = cells.cast(pl.String).alias("level").value_counts()
        counts = counts.sort("count", "level", descending=[True, False]).head(MAX_LEVELS)
        sizes = counts["count"].to_numpy()
        repeated = sizes[sizes > 1]
        if len(sizes) == 1 or repeated.sum() < 0.1 * len(cells):
            return None
        levels, shares = tuple(counts["level"]), tuple((sizes / len(cells)).tolist())
        return cls(column, levels, shares, cells.null_count(), n_repeated=len(repeated))

    def without_single_levels(self) -> "CategoryFeature":
        """Forget the levels that were seen once. `n_coordinates` stays as it is."""
        column, levels, shares = self.column, self.levels[: self.n_repeated], self.shares
        if column.kind == "category":
            column = replace(column, levels=tuple(x for x in column.levels if x in levels))
        return CategoryFeature(
            column, levels, shares[: len(levels)], self.n_missing, self.marks_missing
        )

    def with_missing_as_unknown(self, cells: pl.Series) -> "CategoryFeature":
        """Take a missing cell for an unknown level, unless blank is the usual answer."""
        if not 0 < self.n_missing <= len(cells) / 2:
            return self
        known = self.learn(self.column, cells.drop_nulls())
        if known is None or len(known.levels[: known.n_repeated]) < 2:
            return self
        return replace(known, n_missing=self.n_missing, marks_missing=_is_often_missing(cells))

    @cached_property
    def n_indicators(self) -> int:
        return 1 if len(self.levels) == 2 and sum(self.shares) > 1 - 1e-12 else len(self.levels)

    @property
    def width(self) -> int:
        return self.n_indicators + self.marks_missing

    @cached_property
    def n_coordinates(self) -> int:
        shares = self.shares[: self.n_repeated][:_JOINT_LEVELS]
        common = sum(share >= _JOINT_SHARE for share in shares)
        return min(common, self.n_indicators)

    def indicators(self, cells: pl.Series, count: int) -> Array:
        """Return 0 or 1 for each of the first levels that are no blank; NaN if the cell is one."""
        codes = [i for i, level in enumerate(self.levels) if level is not None][:count]
        is_level = self.values(cells)[:, None] == codes
        return np.where(cells.is_null().to_numpy()[:, None], np.nan, is_level)

    def values(self, cells: pl.Series) -> Array:
        """Return each cell's index in `levels`, or NaN."""
        spots = cells.cast(pl.String).cast(self._named_levels, strict=False).to_physical()
        values = spots.to_numpy().astype(np.float64)
        if None in self.levels:
            blank = self.levels.index(None)
            values += values >= blank
            values[cells.is_null().to_numpy()] = blank
        return values

    @cached_property
    def _named_levels(self) -> pl.Enum:
        return pl.Enum([level for level in self.levels if level is not None])

    def stand_ins(self) -> Array:
        """Return known levels, each about as often as in training."""
        levels = np.searchsorted(np.cumsum(self.shares), _STAND_IN_LEVELS * sum(self.shares))
        return levels.astype(np.float64)

    def block(self, values: Array, missing: Mask, fills: Array | None, *, logs: bool) -> Array:
        """Return the encoded columns. The chances `fills`, or else the shares, replace NaN."""
        m = self.n_indicators
        shares = np.array(self.shares[:m])
        encoded = (values[:, None] == np.arange(m)) - shares
        if m < len(self.levels):
            # A lone indicator's 0 is the second level, so a new level lies halfway.
            encoded[values == NEW_LEVEL] += 0.5
        encoded[np.isnan(values)] = 0 if fills is None else fills[:, :m] - shares
        return np.hstack([encoded, missing[:, None]]) if self.marks_missing else encoded

    def codes(self, values: Array, missing: Mask, fills: Array | None) -> Array:
        """Return `block` with one column for the level. The likeliest level replaces NaN."""
        codes = values.copy()
        codes[np.isnan(values)] = 0 if fills is None else fills.argmax(axis=1)
        return np.column_stack([codes, missing] if self.marks_missing else [codes])

    def coordinates(self, values: Array, *, logs: bool) -> Array:
        """Return standardised indicators of the commonest levels; NaN for any other level."""
        shares, spreads = self._joint_scale()
        coordinates: Array = ((values[:, None] == np.arange(len(shares))) - shares) / spreads
        if self.n_indicators == len(self.levels):
            values = np.where(values < len(shares), values, np.nan)
        coordinates[~(values >= 0)] = np.nan
        return coordinates

    def from_coordinates(self, coordinates: Array, *, logs: bool) -> Array:
        """Return the chance of each level, given the expected coordinates."""
        shares, spreads = self._joint_scale()
        chances: Array = np.tile(self.shares, (len(coordinates), 1))
        chances[:, : len(shares)] = np.clip(shares + spreads * coordinates, 0, 1)
        if self.n_indicators < len(self.levels):
            chances[:, 1] = 1 - chances[:, 0]
        chances += 1e-9
        return chances / chances.sum(axis=1, keepdims=True)

    def outside(self, values: Array) -> tuple[Mask, str]:
        """Return the values that training has no answer to, and what to say of them."""
        message = f"{self.column.name} has a category that was unseen or rare in training"
        return np.isnan(values), message

    def reading(self) -> str:
        """Say how the column is used."""
        levels = self.column.levels
        more = f" and {len(levels) - 6:,} more" if len(levels) > 6 else ""
        return ", ".join(levels[:6]) + more

    def _joint_scale(self) -> tuple[Array, Array]:
        shares = np.array(self.shares[: self.n_coordinates])
        return shares, np.sqrt(shares * (1 - shares))


ScalarFeature = NumberFeature | CategoryFeature
Feature = ScalarFeature | ImageFeature


def learn_feature(column: Column, cells: pl.Series) -> NumberFeature | CategoryFeature | None:
    """Return the column's encoding, or None if it cannot help to predict."""
    kind = NumberFeature if column.kind in ("number", "date") else CategoryFeature
    return kind.learn(column, cells)


def as_numbers(cells: pl.Series) -> Array:
    """Return numbers as they are and dates as days since 1970, with NaN for a missing cell."""
    if cells.dtype.is_temporal():
        cells = cells.dt.epoch("ms") / 86_400_000
    return cells.to_numpy().astype(np.float64, copy=False)


def as_text(column: Column, value: float) -> str:
    """Show one of `as_numbers`. numpy's dates, unlike Python's, go beyond the year 9999."""
    return str(np.datetime64(math.floor(value), "D")) if column.kind == "date" else f"{value:.10g}"


def _scale_of(values: Array) -> tuple[float, float]:
    (mean,), (spread,) = column_mean_and_spread(values[:, None])
    return float(mean), float(spread)


def skew(values: Array, scale: tuple[float, float]) -> float:
    scores = (values - scale[0]) / scale[1]
    return abs(float(np.mean(scores * scores * scores)))


def _is_often_missing(cells: pl.Series) -> bool:
    """Say whether there are enough missing cells to learn what being missing means."""
    n = len(cells)
    return cells.null_count() >= min(max(10, n / 100), max(n / 5, 3), 100)
