"""What the normal and Student-t distributions share."""

from abc import abstractmethod
from functools import cache

import numpy as np
from scipy.special import roots_legendre

from occamkit._types import Array
from occamkit.distributions._real import LOWER, UPPER, Growth, RealPredictive, Side


class LocationScale(RealPredictive):
    """Y = loc + scale * T, for a T that is symmetric about its one mode at 0."""

    loc: Array
    scale: Array

    def __len__(self) -> int:
        return len(self.loc)

    @abstractmethod
    def _standard_logpdf(self, t: Array) -> Array: ...

    @abstractmethod
    def _standard_log_cdf(self, t: Array) -> Array: ...

    @abstractmethod
    def _standard_quantile(self, log_p: Array) -> Array:
        """Invert `_standard_log_cdf` on the lower half."""

    @abstractmethod
    def _decay_rate(self, t: Array) -> Array:
        """Return minus the slope of T's log density at t >= 0."""

    @abstractmethod
    def _reach(self, start: Array, limit: Array, growth: float) -> Array:
        """Return how far from `start` >= 0 towards `limit` a function of this growth matters."""

    def _point_masses(self) -> list[Array]:
        return [] if self.scale.all() else [self.loc]

    def _standardize(self, y: Array | float, on_point_mass: float) -> Array:
        t = (y - self.loc) / self.scale
        return t if self.scale.all() else np.where(np.isnan(t), on_point_mass, t)

    def _logpdf(self, y: Array) -> Array:
        value = self._standard_logpdf(self._standardize(y, 0.0)) - np.log(self.scale)
        return value if self.scale.all() else np.where(np.isnan(value), -np.inf, value)

    def _log_tail(self, y: Array, side: Side) -> Array:
        return self._standard_log_cdf(side * self._standardize(y, np.inf))

    def _invert_small_tail(self, log_p: Array, side: Side) -> Array:
        y = self.loc + self.scale * (side * self._standard_quantile(log_p))
        return y if self.scale.all() else np.where(self.scale > 0, y, self.loc)

    def _quadrature(
        self, low: float, high: float, order: int, growth: Growth
    ) -> tuple[Array, Array]:
        """Use Gauss-Legendre in u on each side of the highest density, at t = peak + w sinh(u).

        The map is linear over the width w of the bulk, and turns a power tail into an exponential.
        """
        t_low, t_high = self._standardize(low, -np.inf), self._standardize(high, np.inf)
        peak = np.clip(0.0, t_low, t_high)
        empty = np.isinf(peak)
        peak[empty] = 0.0
        start = np.abs(peak)
        width = 2 / (self._decay_rate(start) + 1 / (1 + start))
        unit_nodes, unit_log_weights = _gauss_legendre(order)
        nodes, log_weights = [], []
        for side, limit, power in zip((LOWER, UPPER), (t_low, t_high), growth, strict=True):
            room = np.where(empty, 0.0, side * (peak - limit))
            end = np.arcsinh((self._reach(start, start + room, power) - start) / width)
            stretch = np.exp(unit_nodes * end)
            shrink = 1 / stretch
            t = peak - (side * width / 2) * (stretch - shrink)
            log_jacobian = np.log((width * end / 2) * (stretch + shrink))
            nodes.append(self.loc + self.scale * t)
            log_weights.append(unit_log_weights + log_jacobian + self._standard_logpdf(t))
        return np.clip(np.concatenate(nodes), low, high), np.concatenate(log_weights)


@cache
def _gauss_legendre(order: int) -> tuple[Array, Array]:
    """Return the nodes and log weights on [0, 1], as columns."""
    nodes, weights = roots_legendre(order)
    return (nodes[:, None] + 1) / 2, np.log(weights[:, None] / 2)
