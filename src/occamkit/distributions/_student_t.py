"""Student's t distribution."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import poch, stdtr, stdtrit

from occamkit._types import Array, Indices
from occamkit.distributions._arguments import as_rows, require
from occamkit.distributions._location_scale import LocationScale
from occamkit.errors import NumericalError

# Below this log probability |t| > 13, where ten terms of the tail's series are exact.
_FAR_TAIL = -100.0


@dataclass(init=False, eq=False)
class StudentT(LocationScale):
    """Student-t distributions loc + scale * T with `df` degrees of freedom, each (n,) or scalar.

    `scale` is not the standard deviation: the variance is scale² df / (df - 2), and infinite for
    df <= 2. There is no mean for df <= 1. A scale of 0 is a point mass.

    >>> from occamkit.distributions import StudentT
    >>> print(StudentT(loc=0, scale=1, df=5).icdf(0.975).round(3))
    [2.571]
    """

    loc: Array
    scale: Array
    df: Array

    def __init__(self, loc: ArrayLike, scale: ArrayLike, df: ArrayLike) -> None:
        self.loc, scale, self.df = as_rows(loc=loc, scale=scale, df=df)
        require(scale >= 0, scale, "scale", "zero or positive")
        require(self.df > 0, self.df, "df", "positive")
        # Dividing by -0.0 would swap the tails.
        self.scale = np.abs(scale)

    def mean(self) -> Array:
        undefined = np.flatnonzero((self.df <= 1) & (self.scale > 0))
        if undefined.size:
            raise NumericalError(
                f"A Student-t with df={self.df[undefined[0]]:g} (row {undefined[0]}) has no mean. "
                "Use the median, icdf(0.5), or truncate it with Transformed."
            )
        return self.loc.copy()

    def variance(self) -> Array:
        return self.std() ** 2

    @np.errstate(divide="ignore", invalid="ignore")
    def std(self) -> Array:
        spread = self.scale * np.sqrt(self.df / np.maximum(self.df - 2, 0.0))
        return np.where(self.scale > 0, spread, 0.0)

    @cached_property
    def _shared_df(self) -> Array:
        """Return df, as one value if all rows agree, so that special functions of it run once."""
        return self.df[:1] if (self.df == self.df[:1]).all() else self.df

    def _take(self, rows: Indices) -> Self:
        return type(self)(self.loc[rows], self.scale[rows], self.df[rows])

    def _sample(self, size: int, rng: np.random.Generator) -> Array:
        return self.loc + self.scale * rng.standard_t(self.df, (size, len(self)))

    def _tail_index(self, side: float) -> Array:
        return np.where(self.scale > 0, self.df, np.inf)

    def _standard_logpdf(self, t: Array) -> Array:
        return _log_density(t, self._shared_df)

    def _standard_log_cdf(self, t: Array) -> Array:
        value = np.log(stdtr(self._shared_df, t))
        far = (value < _FAR_TAIL) & np.isfinite(t)
        if far.any():
            distance, df = -t[far], np.broadcast_to(self.df, t.shape)[far]
            value[far] = _log_density(distance, df) + np.log(distance / _tail_slope(distance, df))
        return value

    def _standard_quantile(self, log_p: Array) -> Array:
        log_p, df = np.broadcast_arrays(log_p, self._shared_df)
        t = stdtrit(df, np.exp(log_p))
        far = log_p < _FAR_TAIL
        if far.any():
            t[far] = -_far_distance(log_p[far], df[far])
        return t

    def _decay_rate(self, t: Array) -> Array:
        return (self.df + 1) / (self.df / t + t)

    def _reach(self, start: Array, limit: Array, growth: float) -> Array:
        # The integral beyond t falls as (df + t²)^((growth - df) / 2). Stop at e^-36 of it, or
        # before the integrand overflows. Up to a finite limit, the growth is not known.
        spare = np.maximum(self.df - growth, 0.0)
        negligible = np.sqrt(start**2 + (self.df + start**2) * np.expm1(72 / spare))
        unlimited = np.minimum(negligible, 10 ** (240 / np.clip(growth, 1, 4)))
        return np.where(np.isinf(limit), unlimited, limit)


def _log_density(t: Array, df: Array) -> Array:
    log_kernel = np.log1p(t * t / df)
    overflowed = np.isinf(log_kernel)
    if overflowed.any():
        log_kernel = np.where(overflowed, 2 * np.log(np.abs(t)) - np.log(df), log_kernel)
    # poch is the ratio of the two gamma functions, whose logs would cancel for a large df.
    return np.log(poch(df / 2, 0.5) / np.sqrt(df * np.pi)) - (df + 1) / 2 * log_kernel


def _tail_slope(t: Array, df: Array) -> Array:
    """Return t p(t) / P(T > t) far in the tail, where the probability itself may underflow.

    P(T > t) = p(t) (df + t²) / (df t) 2F1(1, 1/2; df/2 + 1; -df / t²)
    """
    ratio = df / t**2
    series = term = np.ones_like(t)
    for k in range(10):
        term = -term * ratio * (k + 0.5) / (df / 2 + 1 + k)
        series = series + term
    return df / ((1 + ratio) * series)


def _far_distance(log_p: Array, df: Array) -> Array:
    """Solve log P(T > t) = log_p by Newton's method in log t, in which the left side is concave."""
    exponent = -2 * log_p / df
    t = np.exp((np.log(df) + exponent + np.log(-np.expm1(-exponent))) / 2)
    for _ in range(5):
        slope = _tail_slope(t, df)
        excess = _log_density(t, df) + np.log(t / slope) - log_p
        t = np.where(np.isinf(t), t, t * np.exp(excess / slope))
    return t
