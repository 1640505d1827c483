"""The expected Minkowski loss of any real distribution, by quadrature."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import log_expit, logsumexp

from occamkit._types import Array, Indices
from occamkit.distributions import Mixture, Transformed
from occamkit.distributions._real import LOWER, UPPER, RealPredictive

# Below this power, |y - a|^q is so close to 1 that its sum loses digits.
_SMALL_POWER = 0.05
# Points times nodes in one step: few enough for the arrays to stay in the processor's cache.
_BLOCK = 2**15


@dataclass(frozen=True, eq=False)
class Component:
    """A part with no mixture inside, and its log weight (n,) in the whole distribution."""

    dist: RealPredictive
    log_weight: Array


def components(dist: RealPredictive) -> list[Component]:
    """Return `dist` as one flat mixture, whose parts all have smooth quantile functions."""
    if isinstance(dist, Mixture):
        return [
            Component(inner.dist, inner.log_weight + np.log(share))
            for part, share in zip(dist.components, np.atleast_2d(dist.weights).T, strict=True)
            if share.any()
            for inner in components(part)
        ]
    if not isinstance(dist, Transformed):
        return [Component(dist, np.zeros(len(dist)))]
    low, high = dist.warp.forward(np.clip(dist.bounds or dist.warp.domain, *dist.warp.domain))
    parts = []
    for inner in components(dist.base):
        above = inner.dist._log_tail(np.nextafter(low, -np.inf), UPPER)
        inside = np.isfinite(above + inner.dist._log_tail(high, LOWER))
        if inside.any():
            # A row with nothing inside the bounds borrows another's parameters, at zero weight.
            rows = np.where(inside, np.arange(len(dist)), inside.argmax())
            part = Transformed(inner.dist[rows], dist.warp, dist.bounds)
            log_weight = inner.log_weight + part._log_mass - dist._log_mass
            parts.append(Component(part, np.where(inside, log_weight, -np.inf)))
    return parts


def log_distance(
    parts: list[Component], rows: Indices, points: Array, q: float, level: int
) -> Array:
    """Return log (E|Y - a|^q)^(1/q) for each a in `points` (m,), under the row in `rows` (m,)."""
    return np.concatenate(
        [
            _log_power_mean(np.vstack([*log_gaps]), np.vstack([*log_weights]), q)
            for log_gaps, log_weights in _gaps(parts, rows, points, level)
        ]
    )


def imbalance(parts: list[Component], rows: Indices, points: Array, q: float, level: int) -> Array:
    """Return log E[(a - Y)^(q-1); Y < a] - log E[(Y - a)^(q-1); Y > a], for q > 1.

    It rises with a, and has the sign of the slope of the expected loss.
    """
    below, above = np.hstack(
        [
            logsumexp(log_weights + (q - 1) * log_gaps, axis=1)
            for log_gaps, log_weights in _gaps(parts, rows, points, level)
        ]
    )
    return np.where(below == above, 0.0, below - above)


def _gaps(
    parts: list[Component], rows: Indices, points: Array, level: int
) -> Iterator[tuple[Array, Array]]:
    """Yield log |y - a| at the nodes and their log weights, (side, node, point), block by block.

    Each part is integrated over probability, on the two sides of a apart. The cusp at a and the
    far tail then lie at the ends of a tanh-sinh rule, and no narrow part can hide between nodes.
    """
    log_nodes, log_rule = _tanh_sinh(level)
    step = _BLOCK // len(log_nodes)
    for start in range(0, len(rows), step):
        block, a = rows[start : start + step], points[start : start + step]
        gaps, log_weights = np.empty((2, 2, len(parts), len(log_nodes), len(block)))
        for j, part in enumerate(parts):
            dist = part.dist[block]
            for i, side in enumerate((LOWER, UPPER)):
                log_tail = np.minimum(dist._log_tail(a, side), 0.0)
                gaps[i, j] = np.abs(dist._invert_tail(log_tail + log_nodes, side) - a)
                log_weights[i, j] = part.log_weight[block] + log_tail + log_rule
        overflowed = ~np.isfinite(gaps)
        gaps[overflowed], log_weights[overflowed] = 1.0, -np.inf
        yield np.log(gaps).reshape(2, -1, len(block)), log_weights.reshape(2, -1, len(block))


def _log_power_mean(log_values: Array, log_weights: Array, q: float) -> Array:
    mean = logsumexp(log_weights + q * log_values, axis=0) / q
    if q >= _SMALL_POWER:
        return mean
    excess = (np.exp(log_weights) * np.expm1(q * (log_values - mean))).sum(axis=0)
    return np.where(np.isfinite(excess), mean + np.log1p(excess) / q, mean)


@cache
def _tanh_sinh(level: int) -> tuple[Array, Array]:
    """Return log nodes and log weights on (0, 1), as columns.

    Each level halves the step and reaches further towards 0, where the distribution's tail is.
    """
    t = np.arange(-3.5 - level, 3.3, 0.25 / 2**level)[:, None]
    log_nodes = log_expit(np.pi * np.sinh(t))
    log_weights = log_nodes + log_expit(-np.pi * np.sinh(t)) + np.log(np.cosh(t))
    return log_nodes, log_weights - logsumexp(log_weights)
