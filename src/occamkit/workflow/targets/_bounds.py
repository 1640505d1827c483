"""The natural ends of a target: 0 for an amount, and 1 or 100 too for a share."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from occamkit._types import Array, Indices
from occamkit.distributions import IdentityWarp, Normal, Predictive, StudentT, Transformed, Warp
from occamkit.workflow._notes import Note

_CEILINGS = (1.0, 100.0)
# An end that no row touches is real if the model expected this many rows beyond it.
_ROWS_TO_BOUND = 1.0
# In scales: beyond this, the probability left between two ends would be lost to rounding.
_FARTHEST = 1e4


@dataclass(frozen=True)
class Limits:
    """A target stays between `low` and `high`, either of which may be infinite.

    low_step, high_step : where rows sit on an end, the gap from it to the next value seen; else
        0. Probability beyond such an end is put on it, and beyond any other it is cut off.
    escape : the probability that the ends are an accident of the sample.
    """

    low: float
    high: float
    low_step: float
    high_step: float
    escape: float

    @classmethod
    def find(cls, targets: Array, unconfined: Predictive) -> "Limits | None":
        """Return the ends that the targets show, given a model's predictions for such rows."""
        if targets.min() < 0 or not np.ptp(targets):
            return None
        needed = _ROWS_TO_BOUND / len(targets)
        ceiling = next((end for end in _CEILINGS if targets.max() <= end), np.inf)
        low_step, high_step = (_step(np.abs(targets - end)) for end in (0.0, ceiling))
        has_low = low_step or (targets.min() > 0 and unconfined.cdf(0.0).mean() > needed)
        has_high = high_step or (
            targets.max() < ceiling and 1 - unconfined.cdf(ceiling).mean() > needed
        )
        if not (has_low or has_high):
            return None
        low, high = 0.0 if has_low else -np.inf, ceiling if has_high else np.inf
        # Two values leave nothing between the ends, unless their steps are shortened.
        low_step, high_step = (min(step, 0.8 * ceiling) for step in (low_step, high_step))
        return cls(low, high, low_step, high_step, 1 / (len(targets) + 2))

    @property
    def inner(self) -> tuple[float, float]:
        """The values that do not round to an end."""
        return self.low + self.low_step / 2, self.high - self.high_step / 2

    def note(self, target: str) -> Note:
        ends = [f"below {self.low:g}"] * (self.low > -np.inf) + [f"above {self.high:g}"] * (
            self.high < np.inf
        )
        return Note(
            "bounds",
            f"{target} is never {' or '.join(ends)}, so the predictions keep to that. "
            "If it can be, distrust those near the end.",
        )

    def on_ends(self, base: StudentT, warp: Warp | None) -> list[tuple[Predictive, Array]]:
        """Return each end that rows sit on, with its probability under `base`, that of warp(y)."""
        forward = (warp or IdentityWarp()).forward
        low, high = self.inner
        parts: list[tuple[Predictive, Array]] = []
        if self.low_step:
            parts.append((_End(self.low, self.low_step, len(base)), base.cdf(forward(low))))
        if self.high_step:
            parts.append((_End(self.high, self.high_step, len(base)), 1 - base.cdf(forward(high))))
        return parts

    def between(self, base: StudentT) -> Predictive:
        """Return `base` cut off at the ends."""
        scale = np.minimum(base.scale, _FARTHEST * (self.high - self.low))
        loc = np.clip(base.loc, self.low - _FARTHEST * scale, self.high + _FARTHEST * scale)
        return Transformed(StudentT(loc, scale, base.df), IdentityWarp(), self.inner)


def probability_below(dist: Predictive, y: Array | float) -> Array:
    """Return P(Y < y). Unlike `cdf`, it leaves out what sits on y itself, as on an end."""
    return dist.cdf(np.nextafter(y, -np.inf))


def smaller_tail(dist: Predictive, y: Array) -> Array:
    """Return the lesser of P(Y <= y) and P(Y >= y)."""
    return np.minimum(dist.cdf(y), 1 - probability_below(dist, y))


def _step(distances: Array) -> float:
    """Return the least distance from an end, if two or more rows are on it; else 0."""
    on_end = distances == 0
    return float(distances[~on_end].min()) if np.count_nonzero(on_end) > 1 else 0.0


class _End(Normal):
    """A point mass. For the log score it stands for the values that round to it."""

    def __init__(self, value: float, step: float, n: int) -> None:
        super().__init__(np.full(n, value), 0.0)
        self._value, self._step = value, step

    def _take(self, rows: Indices) -> Self:
        return type(self)(self._value, self._step, len(self.loc[rows]))

    def _logpdf(self, y: Array) -> Array:
        return np.where(np.abs(y - self.loc) <= self._step / 2, -np.log(self._step), -np.inf)
