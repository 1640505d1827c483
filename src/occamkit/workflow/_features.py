"""One input column, turned into columns of numbers."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from occamkit._linalg import column_mean_and_spread
from occamkit._types import Array, Mask
from occamkit.tables import Column

MAX_LEVELS = 200
N_STAND_INS = 16
_STAND_IN_LEVELS = (np.arange(N_STAND_INS) + 0.5) / N_STAND_INS
# In standard deviations: far beyond any use, yet safe to square.
_FARTHEST = 1e30
_DAYS_A_YEAR = 365.2425
# A value this share of the range beyond the training data gets a warning.
_RANGE_MARGIN = 0.05
# Positive values whose greatest is this many times their least may suit a log scale.
_WIDE_RATIO = 20


@dataclass(frozen=True)
class NumberFeature:
    """A standardised number, or a date in days. A missing cell takes the median.

    log_scale : the mean and spread of the logarithm, if the column suits one.
    seasonal : add the sine and cosine of the time of year.
    n_missing : missing cells in training. If there were any, a further column marks them.
    quantiles : stand in for a missing cell if there were none.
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

    @classmethod
    def learn(cls, column: Column, cells: pl.Series) -> "NumberFeature | None":
        """Return None if the cells say nothing."""
        values = _as_numbers(cells.drop_nulls())
        if not len(values):
            return None
        low, high, scale = float(values.min()), float(values.max()), _scale_of(values)
        if not (scale[1] or cells.null_count()):
            return None
        is_date, log_scale = column.kind == "date", None
        if not is_date and low > 0 and high > _WIDE_RATIO * low:
            logs = np.log(values)
            log_scale = _scale_of(logs) if _skew(logs) < _skew(values) - 0.1 else None
        seasonal = is_date and high - low > 1.5 * _DAYS_A_YEAR
        median = float(np.median(values))
        n_missing, quantiles = cells.null_count(), np.quantile(values, _STAND_IN_LEVELS).tolist()
        return cls(
            column, low, high, median, scale, log_scale, seasonal, n_missing, tuple(quantiles)
        )

    def plain(self, cells: pl.Series) -> pl.Series:
        """Return the cells in the type of the stand-ins."""
        return pl.Series(_as_numbers(cells))

    def stand_ins(self) -> pl.Series:
        return pl.Series(self.quantiles)

    def unknown(self, cells: pl.Series) -> Mask:
        return cells.is_null().to_numpy() & (self.n_missing == 0)

    def encode(self, cells: pl.Series, *, logs: bool) -> list[Array]:
        values = _as_numbers(cells)
        missing = np.isnan(values)
        values = np.where(missing, self.median, values)
        reach = _FARTHEST * self.scale[1] or np.inf
        values = np.clip(values, self.low - reach, self.high + reach)
        shown, (mean, spread) = values, self.scale
        if logs and self.log_scale:
            # Below the training data the logarithm levels off gently, so zero stays finite.
            shortfall = np.minimum(values - self.low, 0) / self.low
            shown = np.log(np.maximum(values, self.low)) + np.arcsinh(shortfall)
            mean, spread = self.log_scale
        encoded = [(shown - mean) / spread] if spread else []
        if self.seasonal:
            angle = 2 * np.pi * values / _DAYS_A_YEAR
            encoded += [np.sin(angle), np.cos(angle)]
        return [*encoded, missing.astype(float)] if self.n_missing else encoded

    def doubts(self, cells: pl.Series) -> pl.Series:
        """Return, for each row, a reason to distrust its prediction, or null."""
        values, margin = _as_numbers(cells), _RANGE_MARGIN * (self.high - self.low)
        outside = (values < self.low - margin) | (values > self.high + margin)
        if self.log_scale:
            outside |= values < self.low / 2
        message = f"{self.column.name} is outside the training range ({self._range()})"
        return _messages(self.column.name, cells, pl.Series(outside), message)

    def reading(self) -> str:
        """Say how the column is used."""
        extras = [", with the time of year"] * self.seasonal
        extras += [", also on a log scale"] * bool(self.log_scale)
        return self._range() + "".join(extras)

    def _range(self) -> str:
        if self.column.kind == "date":
            ends = (datetime(1970, 1, 1) + timedelta(days=days) for days in (self.low, self.high))
            return " to ".join(end.date().isoformat() for end in ends)
        return f"{self.low:.10g} to {self.high:.10g} {self.column.unit or ''}".rstrip()


@dataclass(frozen=True)
class CategoryFeature:
    """An indicator for each common level, less its share, so that any other level is average.

    A missing cell is a level of its own if training had some. Of two levels, one is enough.
    """

    column: Column
    levels: tuple[str | None, ...]
    shares: tuple[float, ...]
    n_missing: int

    @classmethod
    def learn(cls, column: Column, cells: pl.Series) -> "CategoryFeature | None":
        """Return None if the cells say nothing."""
        counts = _as_labels(cells).alias("level").value_counts()
        common = counts.sort("count", "level", descending=[True, False]).filter(pl.col("count") > 1)
        common = common.head(MAX_LEVELS)
        if counts.height == 1 or common["count"].sum() < 0.1 * len(cells):
            return None
        shares = common["count"] / len(cells)
        return cls(column, tuple(common["level"]), tuple(shares), cells.null_count())

    def plain(self, cells: pl.Series) -> pl.Series:
        """Return the cells in the type of the stand-ins."""
        return _as_labels(cells)

    def stand_ins(self) -> pl.Series:
        """Return known levels, each about as often as in training."""
        picks = np.searchsorted(np.cumsum(self.shares), _STAND_IN_LEVELS * sum(self.shares))
        return pl.Series(self.levels, dtype=pl.String)[picks]

    def unknown(self, cells: pl.Series) -> Mask:
        return ~self._is_known(_as_labels(cells)).to_numpy()

    def encode(self, cells: pl.Series, *, logs: bool) -> list[Array]:
        labels = _as_labels(cells)
        known = self._is_known(labels).to_numpy()
        encoded = [
            np.where(known, labels.eq_missing(level).to_numpy() - share, 0.0)
            for level, share in zip(self.levels, self.shares, strict=True)
        ]
        return encoded[:1] if len(encoded) == 2 and sum(self.shares) > 1 - 1e-12 else encoded

    def doubts(self, cells: pl.Series) -> pl.Series:
        """Return, for each row, a reason to distrust its prediction, or null."""
        message = f"{self.column.name} has a category that was unseen or rare in training"
        return _messages(self.column.name, cells, ~self._is_known(_as_labels(cells)), message)

    def reading(self) -> str:
        """Say how the column is used."""
        levels = self.column.levels
        more = f" and {len(levels) - 6:,} more" if len(levels) > 6 else ""
        return ", ".join(levels[:6]) + more

    def _is_known(self, labels: pl.Series) -> pl.Series:
        named = [level for level in self.levels if level is not None]
        return labels.is_in(named).fill_null(None in self.levels)


Feature = NumberFeature | CategoryFeature


def learn_feature(column: Column, cells: pl.Series) -> Feature | None:
    """Return the column's encoding, or None if it cannot help to predict."""
    kind = NumberFeature if column.kind in ("number", "date") else CategoryFeature
    return kind.learn(column, cells)


def _as_numbers(cells: pl.Series) -> Array:
    if cells.dtype.is_temporal():
        cells = cells.dt.epoch("ms") / 86_400_000
    return cells.cast(pl.Float64).to_numpy()


def _as_labels(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String)


def _scale_of(values: Array) -> tuple[float, float]:
    (mean,), (spread,) = column_mean_and_spread(values[:, None])
    return float(mean), float(spread)


def _skew(values: Array) -> float:
    mean, spread = _scale_of(values)
    return abs(float(np.mean(((values - mean) / spread) ** 3)))


def _messages(name: str, cells: pl.Series, flagged: pl.Series, message: str) -> pl.Series:
    missing = pl.when(cells.is_null()).then(pl.lit(f"{name} is missing"))
    return pl.select(missing.when(flagged).then(pl.lit(message))).to_series()
