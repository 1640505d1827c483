"""A warped and truncated distribution."""

import copy
from dataclasses import dataclass
from typing import Self

import numpy as np

from occamkit._types import Array, Indices
from occamkit.distributions._arguments import as_floats
from occamkit.distributions._moments import integrate_moments
from occamkit.distributions._predictive import Predictive
from occamkit.distributions._real import (
    LOG_HALF,
    LOWER,
    UPPER,
    Growth,
    RealPredictive,
    Side,
    check_real,
)
from occamkit.distributions._warps import Warp
from occamkit.errors import InputError, InputTypeError, NumericalError


@dataclass(init=False, eq=False)
class Transformed(RealPredictive):
    """The distribution of y = warp.inverse(z), for z drawn from `base`.

    It is truncated to the warp's domain and to `bounds` = (low, high), two numbers in y's units
    that may be infinite, and renormalised. The density includes the Jacobian. A mean or variance
    that is not finite, as for a Student-t under `LogWarp` with no upper bound, raises an error.

    >>> from occamkit.distributions import LogWarp, Normal, Transformed
    >>> print(Transformed(Normal(1, 0.5), LogWarp()).icdf(0.5).round(3))  # the median is exp(1)
    [2.718]
    """

    base: RealPredictive
    warp: Warp
    bounds: tuple[float, float] | None

    @np.errstate(all="ignore")
    def __init__(
        self, base: Predictive, warp: Warp, bounds: tuple[float, float] | None = None
    ) -> None:
        if not isinstance(warp, Warp):
            raise InputTypeError(f"warp must be a Warp, such as LogWarp(), not {warp!r}.")
        self.base, self.warp = check_real(base, "base"), warp
        self.bounds = None if bounds is None else _check_bounds(bounds, warp)
        self._moments: dict[int, Array] = {}
        self._low, self._high = np.clip(self.bounds or warp.domain, *warp.domain).tolist()
        z_low, z_high = warp.forward([self._low, self._high])
        # The lower edge steps outwards, so that a point mass on it stays inside.
        edges = np.array([[np.nextafter(z_low, -np.inf)], [z_high]])
        # Masses are measured from the base's smaller tail at an edge, which keeps their digits.
        self._edge_sides, self._edge_tails = _smaller_tail(self.base, edges)
        self._log_mass = self._log_mass_between(edges[1], LOWER)
        empty = np.flatnonzero(~np.isfinite(self._log_mass))
        if empty.size:
            raise InputError(
                f"Row {empty[0]} of the base distribution has no probability between "
                f"{self._low:g} and {self._high:g}. Widen the bounds, or increase its scale."
            )

    def __len__(self) -> int:
        return len(self.base)

    def mean(self) -> Array:
        return self._moment(1)

    def variance(self) -> Array:
        return self.std() ** 2

    def std(self) -> Array:
        return self._moment(2)

    def _moment(self, degree: int) -> Array:
        # Kept, because a mixture asks for its components' means again for its variance.
        if degree not in self._moments:
            # Far in the base's tail, the log density is a difference of two large numbers.
            rounding = 1e-15 * np.abs(self._log_mass)
            self._moments[degree] = integrate_moments(self, degree, rounding)[-1]
        return self._moments[degree].copy()

    def _take(self, rows: Indices) -> Self:
        # A copy, since the constructor would evaluate the tails again.
        taken = copy.copy(self)
        taken._moments = {degree: values[rows] for degree, values in self._moments.items()}
        taken.base, taken._log_mass = self.base._take(rows), self._log_mass[rows]
        taken._edge_sides, taken._edge_tails = self._edge_sides[:, rows], self._edge_tails[:, rows]
        return taken

    def _sample(self, size: int, rng: np.random.Generator) -> Array:
        # A draw of exactly 0 would give an infinite quantile.
        return self.icdf(np.maximum(rng.random((size, len(self))), 2.0**-54))

    def _edge(self, side: Side) -> tuple[Array, Array]:
        """Return the side and log probability of the base's smaller tail at our edge on `side`."""
        lower, sides, tails = side == LOWER, self._edge_sides, self._edge_tails
        return np.where(lower, sides[0], sides[1]), np.where(lower, tails[0], tails[1])

    def _log_mass_between(self, z: Array, side: Side) -> Array:
        """Return the base's log probability between z and our edge on `side`."""
        edge_side, edge_tail = self._edge(side)
        return _log_difference(self.base._log_tail(z, edge_side), edge_tail)

    def _logpdf(self, y: Array) -> Array:
        inside = np.clip(y, self._low, self._high)
        value = self.base._logpdf(self.warp.forward(inside)) + self.warp.log_derivative(inside)
        # NaN is a zero density times an infinite Jacobian, at the end of the warp's domain.
        return np.where((inside == y) & ~np.isnan(value), value - self._log_mass, -np.inf)

    def _log_tail(self, y: Array, side: Side) -> Array:
        z = self.warp.forward(np.clip(y, self._low, self._high))
        value = np.minimum(self._log_mass_between(z, side) - self._log_mass, 0.0)
        below, above = y < self._low, y >= self._high
        return np.where(below | above, np.where(above == (side == LOWER), 0.0, -np.inf), value)

    def _invert_small_tail(self, log_p: Array, side: Side) -> Array:
        edge_side, edge_tail = self._edge(side)
        log_mass = log_p + self._log_mass
        tail = np.where(
            edge_side == side,
            np.logaddexp(edge_tail, log_mass),
            _log_difference(edge_tail, log_mass),
        )
        y = self.warp.inverse(self.base._invert_tail(tail, edge_side))
        at_edge = np.isneginf(log_p) & np.isfinite(edge_tail)
        y = np.where(at_edge, np.where(side == LOWER, self._low, self._high), y)
        return np.clip(y, self._low, self._high)

    def _tail_index(self, side: float) -> Array:
        if np.isfinite(self._low if side == LOWER else self._high):
            return np.full(len(self), np.inf)
        index = self.base._tail_index(side)
        power = self.warp._growth[0 if side == LOWER else 1]
        return np.divide(index, power, out=index, where=np.isfinite(index))

    def _quadrature(
        self, low: float, high: float, order: int, growth: Growth
    ) -> tuple[Array, Array]:
        ends = np.clip([low, high], self._low, self._high)
        outer, inner = np.array(growth), np.array(self.warp._growth)
        if (np.isinf(ends) & np.isinf(outer) & (inner > 1)).any():
            raise NumericalError(
                "The mean and variance of a LogWarp applied on top of another warp need finite "
                "bounds."
            )
        z_low, z_high = self.warp.forward(ends)
        lower, upper = np.nan_to_num(outer * inner, nan=0.0, posinf=np.inf)
        nodes, log_weights = self.base._quadrature(z_low, z_high, order, (lower, upper))
        return np.clip(self.warp.inverse(nodes), *ends), log_weights - self._log_mass


def _check_bounds(bounds: tuple[float, float], warp: Warp) -> tuple[float, float]:
    pair = as_floats(bounds, "bounds")
    if pair.shape != (2,) or not pair[0] < pair[1]:
        raise InputError(
            f"bounds must be two numbers (low, high) with low < high, not {bounds!r}. "
            "Use an infinity to leave one side open."
        )
    if pair[1] <= warp.domain[0] or pair[0] >= warp.domain[1]:
        raise InputError(f"bounds {bounds!r} lie outside {warp.domain}, the domain of {warp}.")
    return float(pair[0]), float(pair[1])


def _smaller_tail(dist: RealPredictive, y: Array) -> tuple[Array, Array]:
    """Return the side and log probability of the smaller tail at each y of a column (k, 1)."""
    sides = np.where(y > dist._invert_small_tail(np.asarray(LOG_HALF), LOWER), UPPER, LOWER)
    return sides, dist._log_tail(y, sides)


def _log_difference(a: Array, b: Array) -> Array:
    """Return log |exp(a) - exp(b)|."""
    return np.where(a == b, -np.inf, np.maximum(a, b) + np.log(-np.expm1(-np.abs(a - b))))
