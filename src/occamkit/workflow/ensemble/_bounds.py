"""The bounds of a target: 0 for an amount, and 1 or 100 too for a share."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from occamkit._types import Array, Indices
from occamkit.distributions import (
    IdentityWarp,
    Mixture,
    Normal,
    Predictive,
    StudentT,
    Transformed,
    Warp,
)
from occamkit.workflow._notes import Note

_CEILINGS = (1.0, 100.0)
# An end that no row touches is real if the model expected this many rows beyond it. One is
# enough if the rows also come this near a ceiling, which would be a coincidence.
_ROWS_TO_BOUND, _NEAR = 5.0, 0.9
# In scales: beyond this, the probability left between two ends would be lost to rounding.
_FARTHEST = 1e4
# Small enough to keep the usual intervals within the ends.
_MOST_ESCAPE = 0.005
# As a share of the targets' range: the step at an end that no row sits on.
_SLIVER = 1e-3


@dataclass(frozen=True)
class Bounds:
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
    def find(cls, targets: Array, unconfined: Predictive, *, positive: bool) -> "Bounds | None":
        """Return the ends that the targets show, given a model's predictions for such rows.

        positive : the errors are ratios, which shows an end at 0.
        """
        least, greatest, n = targets.min(), targets.max(), len(targets)
        if least < 0 or least == greatest:
            return None
        ceiling = next((end for end in _CEILINGS if _NEAR * end <= greatest <= end), np.inf)
        is_share = ceiling == 1 and least < 1 - _NEAR
        # A share can reach its ends, whether or not it has yet.
        low_step, high_step = (_step(np.abs(targets - end), is_share) for end in (0.0, ceiling))
        has_high = high_step or greatest == ceiling or n * (1 - unconfined.cdf(ceiling).mean()) > 1
        needed = 1 if has_high or least == 0 else _ROWS_TO_BOUND
        has_low = positive or low_step or n * unconfined.cdf(0.0).mean() > needed
        if not (has_low or has_high):
            return None
        low, high = 0.0 if has_low else -np.inf, ceiling if has_high else np.inf
        # Two values leave nothing between the ends, unless their steps are shortened.
        low_step, high_step = (min(step, 0.8 * ceiling) for step in (low_step, high_step))
        return cls(low, high, low_step, high_step, min(1 / (n + 2), _MOST_ESCAPE))

    @classmethod
    def stated(cls, low: float, high: float, targets: Array, *, clip: bool) -> Self:
        """Return the ends that the user has given, beyond which no value can lie.

        clip : put the probability beyond an end on it, even if no row sits there.
        """
        steps = []
        for end in (low, high):
            distances = np.abs(targets - end)
            if distances.any() and not distances.all():
                steps.append(min(_step(distances, True), 0.8 * (high - low)))
            elif clip and np.isfinite(end):
                steps.append(float(min(distances.min(), _SLIVER * np.ptp(targets))))
            else:
                steps.append(0.0)
        return cls(low, high, steps[0], steps[1], 0.0)

    @property
    def inner(self) -> tuple[float, float]:
        """The values that do not round to an end."""
        return self.low + self.low_step / 2, self.high - self.high_step / 2

    def note(self, target: str, *, stated: bool = False) -> Note:
        sides = (("below", self.low), ("above", self.high))
        ends = " or ".join(f"{side} {end:g}" for side, end in sides if np.isfinite(end))
        text = f"{target} is never {ends}, so the predictions stay in that range."
        return Note(
            "bounds",
            text
            if stated
            else (
                f"{text} This was inferred from the training rows. If it is wrong, give the true "
                "bounds when you fit."
            ),
        )

    def on_ends(self, base: Predictive, warp: Warp | None) -> list[tuple[Predictive, Array]]:
        """Return each end that rows sit on, with its probability under `base`, that of warp(y)."""
        forward = (warp or IdentityWarp()).forward
        low, high = self.inner
        parts: list[tuple[Predictive, Array]] = []
        if self.low_step:
            parts.append((_End(self.low, self.low_step, len(base)), base.cdf(forward(low))))
        if self.high_step:
            parts.append((_End(self.high, self.high_step, len(base)), 1 - base.cdf(forward(high))))
        return parts

    def between(self, base: Predictive) -> Predictive:
        """Return `base`, a Student-t or a mixture of them, cut off at the ends."""

        def near(part: Any) -> StudentT:
            scale = np.minimum(part.scale, _FARTHEST * (self.high - self.low))
            loc = np.clip(part.loc, self.low - _FARTHEST * scale, self.high + _FARTHEST * scale)
            return StudentT(loc, scale, part.df)

        base = (
            Mixture(map(near, base.components), base.weights)
            if isinstance(base, Mixture)
            else near(base)
        )
        return Transformed(base, IdentityWarp(), self.inner)


def probability_below(dist: Predictive, y: Array | float) -> Array:
    """Return P(Y < y). Unlike `cdf`, it leaves out what sits on y itself, as on an end."""
    return dist.cdf(np.nextafter(y, -np.inf))


def smaller_tail(dist: Predictive, y: Array) -> Array:
    """Return the lesser of P(Y <= y) and P(Y >= y)."""
    return np.minimum(dist.cdf(y), 1 - probability_below(dist, y))


def _step(distances: Array, always: bool) -> float:
    """Return the least distance from an end, if two or more rows are on it; else 0."""
    on_end = distances == 0
    return float(distances[~on_end].min()) if always or np.count_nonzero(on_end) > 1 else 0.0


class _End(Normal):
    """A point mass. For the log score it stands for the values that round to it."""

    def __init__(self, value: float, step: float, n: int) -> None:
        super().__init__(np.full(n, value), 0.0)
        self._value, self._step = value, step

    def _take(self, rows: Indices) -> Self:
        return type(self)(self._value, self._step, len(self.loc[rows]))

    def _logpdf(self, y: Array) -> Array:
        return np.where(np.abs(y - self.loc) <= self._step / 2, -np.log(self._step), -np.inf)
