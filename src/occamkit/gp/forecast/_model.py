"""The fitted model: what the states are, and their posterior at the last time."""

from dataclasses import dataclass

import numpy as np

from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.distributions import Normal
from occamkit.gp.forecast._seasons import Season
from occamkit.gp.forecast._trend import Trend


@dataclass(frozen=True, eq=False)
class States:
    """The trend's states, then the weights of the seasons' harmonics and of the features.

    step : the usual time between rows, which is the unit of the trend's memories and variances.
    """

    trend: Trend
    seasons: tuple[Season, ...]
    step: float

    def loadings(self, times: Array, features: Array) -> Array:
        """Return what each state adds to each row's target, (n, d)."""
        trend = np.tile(self.trend.loadings, (len(times), 1))
        return np.hstack([trend, *(one.fourier_basis(times) for one in self.seasons), features])


@dataclass(frozen=True, eq=False)
class Forecaster:
    """The target is center + spread * (loadings . state + noise).

    mean, covariance : of the state at the time `last`.
    shocks : (m,) the variance of each of the trend's terms.
    drift : (d,) what a step adds to each state's variance, beside those.
    """

    states: States
    last: float
    mean: Array
    covariance: Array
    shocks: Array
    drift: Array
    noise: float
    center: float
    spread: float

    def forecast(self, times: Array, features: Array) -> Normal:
        """An earlier time than `last` gets the trend's last value, in its own season."""
        lengths = np.maximum(times - self.last, 0) / self.states.step
        H, m = self.states.loadings(times, features), len(self.shocks)
        A, Q = self.states.trend.over(lengths)
        variances = self.noise + lengths * matmul(H**2, self.drift)
        variances += np.einsum("k,knij,ni,nj->n", self.shocks, Q, H[:, :m], H[:, :m])
        H[:, :m] = np.einsum("ni,nij->nj", H[:, :m], A)
        variances += np.einsum("ni,ni->n", matmul(H, self.covariance), H).clip(0)
        means = self.center + self.spread * matmul(H, self.mean)
        return Normal(means, self.spread * np.sqrt(variances))
