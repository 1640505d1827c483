"""The normal distribution."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtri_exp

from occamkit._types import Array, Indices
from occamkit.distributions._arguments import as_rows, require
from occamkit.distributions._location_scale import LocationScale


@dataclass(init=False, eq=False)
class Normal(LocationScale):
    """Normal distributions with means `loc` and standard deviations `scale`, each (n,) or scalar.

    A scale of 0 is a point mass.

    >>> from occamkit.distributions import Normal
    >>> lower, upper = Normal(loc=[10, 20], scale=[1, 3]).interval(0.95)
    >>> print(lower.round(2), upper.round(2))
    [ 8.04 14.12] [11.96 25.88]
    """

    loc: Array
    scale: Array

    def __init__(self, loc: ArrayLike, scale: ArrayLike) -> None:
        self.loc, scale = as_rows(loc=loc, scale=scale)
        require(scale >= 0, scale, "scale", "zero or positive")
        # Dividing by -0.0 would swap the tails.
        self.scale = np.abs(scale)

    def mean(self) -> Array:
        return self.loc.copy()

    def variance(self) -> Array:
        return self.scale**2

    def std(self) -> Array:
        return self.scale.copy()

    def _take(self, rows: Indices) -> Self:
        return type(self)(self.loc[rows], self.scale[rows])

    def _sample(self, size: int, rng: np.random.Generator) -> Array:
        return self.loc + self.scale * rng.standard_normal((size, len(self)))

    def _tail_index(self, side: float) -> Array:
        return np.full(len(self), np.inf)

    def _standard_logpdf(self, t: Array) -> Array:
        return -0.5 * (t * t + np.log(2 * np.pi))

    def _standard_log_cdf(self, t: Array) -> Array:
        return log_ndtr(t)

    def _standard_quantile(self, log_p: Array) -> Array:
        return ndtri_exp(log_p)

    def _decay_rate(self, t: Array) -> Array:
        return t

    def _reach(self, start: Array, limit: Array, growth: float) -> Array:
        # Weighting by exp(2 Y), as the variance of a log-normal does, moves the peak this far.
        tilt = 2 * self.scale if growth == np.inf else 0.0
        return np.minimum(limit, tilt + np.hypot(np.maximum(start - tilt, 0.0), 8.5))
