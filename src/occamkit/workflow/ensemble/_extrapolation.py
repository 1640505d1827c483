"""The doubt that grows beyond the training range, where held-out rows say nothing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from occamkit._types import Array, Indices
from occamkit.workflow.encoding._encoder import Design

_LINEAR, _QUADRATIC, _GROWTH = 0.5, 1.5, 0.5


@dataclass(frozen=True, eq=False)
class Extrapolation:
    """A function that varies by some amount over an input's range may stray by about as much
    within one more such range, and by more if it has been followed beyond all targets seen.

    columns, low, high : the columns of `Design.plain` that matter, and their ranges.
    sizes : the standard deviation of each one's effect.
    targets : the least and the greatest target.
    """

    columns: Indices
    low: Array
    high: Array
    sizes: Array
    targets: tuple[float, float]

    @classmethod
    def learn(cls, design: Design, y: Array, columns: Indices, sizes: Array) -> Self:
        X = design.plain[:, columns]
        return cls(columns, X.min(axis=0), X.max(axis=0), sizes, (float(y.min()), float(y.max())))

    def __call__(self, design: Design, means: Array) -> Array:
        """Return the standard deviation to add to each row's."""
        X = design.plain[:, self.columns]
        beyond = np.maximum(self.low - X, X - self.high).clip(0) / (self.high - self.low)
        reach = beyond * (_LINEAR + _QUADRATIC * beyond)
        followed = np.abs(means - means.clip(*self.targets))
        growth = _GROWTH * followed * beyond.max(axis=1, initial=0)
        return np.hypot(np.linalg.norm(self.sizes * reach, axis=1), growth)
