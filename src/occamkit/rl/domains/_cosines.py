"""The Fourier features of the mountain car and the acrobot."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from occamkit._types import Array


@dataclass(frozen=True, eq=False)
class Cosines:
    """cos(π c·z) / √max(1, |c|) for every c in {0 … order}^d, with z the state scaled to [0, 1].

    The divisor slows a gradient learner's steps in the fast waves by a factor of |c|.
    """

    low: Array
    high: Array
    order: int = 3

    @cached_property
    def _waves(self) -> tuple[Array, Array]:
        harmonics = np.array(list(itertools.product(range(self.order + 1), repeat=len(self.low))))
        amplitudes = np.maximum(1, np.linalg.norm(harmonics, axis=1)) ** -0.5
        return np.pi * (harmonics / (self.high - self.low)).T, amplitudes

    def __call__(self, states: Array) -> Array:
        frequencies, amplitudes = self._waves
        return amplitudes * np.cos((states - self.low) @ frequencies)
