"""The doubt that grows beyond an input's range or levels, where held-out rows say nothing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from occamkit._types import Array
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.encoding._features import NEW_LEVEL

# The chance that the function strays there from all that the models expect.
STRAY_SHARE = 0.3
# How far it then does within one more range: in its whole variation, and in its slope at the end.
_BY_SIZE, _BY_SLOPE = 1.0, 1.2
# The stretch at each end that gives the slope, as a share of the range.
_END = 0.15
# Beyond this many ranges, a value is as likely a slip, so the doubt grows slowly.
_FAR = 2.0
# Within this many, it grows as the square: a smooth function first keeps to its tangent.
_ONSET = 0.5


@dataclass(frozen=True)
class Extrapolation:
    """column, low, high : a column of `Design.plain`, and its range.
    size : how much the input's effect varies.
    slopes : the effect's change a range, at the low end and at the high one.
    """

    column: int
    low: float
    high: float
    size: float
    slopes: tuple[float, float]

    @classmethod
    def of(cls, column: int, ends: Array, points: Array, effect: Array) -> Self:
        """ends : of the range. points, effect : (m,) a curve within it."""
        along = (points - points[0]) / (points[-1] - points[0])
        changes = np.diff(np.interp([0, _END, 1 - _END, 1], along, effect))[::2]
        low, high = (np.abs(changes) / _END).tolist()
        return cls(column, float(ends[0]), float(ends[1]), float(np.ptp(effect)), (low, high))

    def __call__(self, design: Design, means: Array | None) -> Array:
        """Return the standard deviation of each row's straying.

        means : given if the errors are ratios, so that a small target strays little.
        """
        x = design.plain[:, self.column]
        beyond = np.maximum(self.low - x, x - self.high).clip(0) / (self.high - self.low)
        near = np.minimum(beyond, _FAR)
        reach = (1 + _ONSET) * near**2 / (near + _ONSET) + np.log1p(beyond - near)
        reach *= 1 if means is None else (means / (self.size or 1)).clip(0, 1)
        slopes = np.where(x < self.low, *self.slopes)
        return reach * np.hypot(_BY_SIZE * self.size, _BY_SLOPE * slopes * (1 + near))


@dataclass(frozen=True)
class NewLevel:
    """column : a category's, in `Design.coded`. spread : the std of its levels' effects."""

    column: int
    spread: float

    def __call__(self, design: Design) -> Array:
        """Return the least standard deviation of each row."""
        return self.spread * (design.coded[:, self.column] == NEW_LEVEL)
