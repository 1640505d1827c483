"""A weighted mixture of distributions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from occamkit._types import Array, Indices
from occamkit.distributions._arguments import as_finite, normalized
from occamkit.distributions._predictive import Predictive
from occamkit.distributions._quantile_search import search_quantiles
from occamkit.distributions._real import Growth, RealPredictive, Side, check_real
from occamkit.errors import InputError, InputTypeError

# Quantiles sought at once: few enough for the search's arrays to stay in the processor's cache.
_BLOCK = 2**14


@dataclass(init=False, eq=False)
class Mixture(RealPredictive):
    """A weighted mixture of the k distributions in `components`, which have n rows each.

    `weights` sum to one, and are shared by the rows (k,) or given for each (n, k). A component
    has no effect on a row in which its weight is zero.

    >>> from occamkit.distributions import Mixture, Normal
    >>> print(Mixture([Normal(0, 1), Normal(10, 1)], weights=[0.75, 0.25]).mean().round(2))
    [2.5]
    """

    components: tuple[RealPredictive, ...]
    weights: Array

    def __init__(self, components: Iterable[Predictive], weights: ArrayLike) -> None:
        if not isinstance(components, Iterable):
            raise InputTypeError("components must be a list of distributions.")
        self.components = tuple(check_real(part, "Each component") for part in components)
        lengths = [len(part) for part in self.components]
        if len(set(lengths)) != 1:
            raise InputError(
                "A mixture needs components with the same number of rows, but their lengths are "
                f"{lengths}."
            )
        n, k = lengths[0], len(lengths)
        weights = as_finite(weights, "weights")
        if weights.shape not in ((k,), (n, k)):
            raise InputError(f"weights has shape {weights.shape}, but needs ({k},) or ({n}, {k}).")
        self.weights = normalized(weights, "weights")

    def __len__(self) -> int:
        return len(self.components[0])

    def mean(self) -> Array:
        return (self._shares * self._collect(lambda part: part.mean())).sum(axis=0)

    def variance(self) -> Array:
        variances = self._collect(lambda part: part.variance())
        means = self._collect(lambda part: part.mean())
        deviations = means - (self._shares * means).sum(axis=0)
        return (self._shares * (variances + deviations**2)).sum(axis=0)

    @cached_property
    def _shares(self) -> Array:
        """The weights as (k, 1) or (k, n)."""
        return np.ascontiguousarray(np.atleast_2d(self.weights).T)

    def _collect(self, statistic: Callable[[RealPredictive], Array], unused: float = 0.0) -> Array:
        """Return a statistic of each component, (k, n), computed only where it has weight."""
        values = np.full((len(self.components), len(self)), unused)
        for row, part, share in zip(values, self.components, self._shares, strict=True):
            if share.all():
                row[:] = statistic(part)
            elif share.any():
                used = np.flatnonzero(share)
                row[used] = statistic(part._take(used))
        return values

    def _log_average(self, log_value: Callable[[RealPredictive], Array]) -> Array:
        """Return the log of the weighted sum of the exponentials."""
        total = None
        for part, share in zip(self.components, self._shares, strict=True):
            if share.any() or not len(self):
                term = np.where(share > 0, np.log(share) + log_value(part), -np.inf)
                total = term if total is None else np.logaddexp(total, term)
        return np.asarray(total)

    def _take(self, rows: Indices) -> Self:
        weights = self.weights if self.weights.ndim == 1 else self.weights[rows]
        return type(self)([part._take(rows) for part in self.components], weights)

    def _sample(self, size: int, rng: np.random.Generator) -> Array:
        draws = np.empty((size, len(self)))
        cumulative = self._shares.cumsum(axis=0)
        position = rng.random(draws.shape) * cumulative[-1]
        starts = [0.0, *cumulative[:-1]]
        for part, start, end in zip(self.components, starts, cumulative, strict=True):
            draw, row = np.nonzero((start <= position) & (position < end))
            draws[draw, row] = part._take(row)._sample(1, rng)[0]
        return draws

    def _logpdf(self, y: Array) -> Array:
        return self._log_average(lambda part: part._logpdf(y))

    def _log_tail(self, y: Array, side: Side) -> Array:
        # Rounding in the weights must not make a certain event more, or less, than certain.
        return self._log_average(lambda part: part._log_tail(y, side)) - self._log_total

    @cached_property
    def _log_total(self) -> Array:
        return np.logaddexp.reduce(np.log(self._shares), axis=0)

    def _invert_small_tail(self, log_p: Array, side: Side) -> Array:
        log_p, side, rows = np.broadcast_arrays(log_p, side, np.arange(len(self)))
        result = np.empty(rows.shape)
        for start in range(0, result.size, _BLOCK):
            block = slice(start, start + _BLOCK)
            result.flat[block] = self._take(rows.flat[block])._search(
                log_p.flat[block], side.flat[block]
            )
        return result

    def _search(self, log_p: Array, side: Array) -> Array:
        """Find one quantile for each row. It lies between those of the components."""
        parts = [
            (part._invert_small_tail(log_p, side), share)
            for part, share in zip(self.components, self._shares, strict=True)
            if share.any()
        ]
        quantiles = np.array([np.where(share > 0, y, np.nan) for y, share in parts])
        guess = np.nansum([share * y for y, share in parts], axis=0)
        low, high = np.fmin.reduce(quantiles), np.fmax.reduce(quantiles)
        # A search would need a hundred halvings to land exactly on a jump.
        for place in self._point_masses():
            before = side * (self._log_tail(np.nextafter(place, -np.inf), side) - log_p)
            hit = (before < 0) & (side * (self._log_tail(place, side) - log_p) >= 0)
            low, high = np.where(hit, place, low), np.where(hit, place, high)
        return search_quantiles(self, log_p, side, guess, low, high)

    def _point_masses(self) -> list[Array]:
        distinct: list[Array] = []
        for place in (place for part in self.components for place in part._point_masses()):
            if not any(np.array_equal(place, other) for other in distinct):
                distinct.append(place)
        return distinct

    def _tail_index(self, side: float) -> Array:
        return self._collect(lambda part: part._tail_index(side), unused=np.inf).min(axis=0)

    def _quadrature(
        self, low: float, high: float, order: int, growth: Growth
    ) -> tuple[Array, Array]:
        nodes, log_weights = [], []
        for part, share in zip(self.components, self._shares, strict=True):
            part_nodes, part_log_weights = part._quadrature(low, high, order, growth)
            nodes.append(part_nodes)
            log_weights.append(np.where(share > 0, part_log_weights + np.log(share), -np.inf))
        return np.concatenate(nodes), np.concatenate(log_weights)
