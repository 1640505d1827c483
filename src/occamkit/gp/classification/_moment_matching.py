"""Expectation propagation's update: the moments of cavity times factor, by quadrature."""

import numpy as np

from occamkit._types import Array
from occamkit.gp.classification._factors import Factor, Match, bisect, logistic, poisson

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(7)
# A cavity may be a hundred times wider than the bend in the factor, which defeats Gauss-Hermite.
# So panels are cut on three scales: the cavity's, the peak's, and the factor's own.
_CAVITY_CUTS = np.array([-8.0, -4.5, -2.0, 2.0, 4.5, 8.0])
_PEAK_CUTS = np.array([-5.0, -2.0, 0.0, 2.0, 5.0])
_FACTOR_CUTS = np.array([-30.0, -14.0, -6.0, -2.0, 0.0, 1.5, 3.0, 6.0, 14.0, 30.0])
# Sites go through in blocks whose nodes stay in the cache.
_BLOCK = 256


def match_moments(observed: Array, mean: Array, variance: Array) -> Match:
    """Match each site, given its observed 0 or 1 and its cavity; all are (n, 1) or (n, k)."""
    factor, shape = logistic if observed.shape[1] == 1 else poisson, observed.shape
    observed, mean, variance = observed.ravel(), mean.ravel(), variance.ravel()
    columns = observed, mean, variance, _panel_edges(factor, observed, mean, variance)
    blocks = [
        _integrate(factor, *(column[start : start + _BLOCK] for column in columns))
        for start in range(0, len(mean), _BLOCK)
    ]
    return Match(*(np.concatenate(parts).reshape(shape) for parts in zip(*blocks, strict=True)))


def _panel_edges(factor: Factor, observed: Array, mean: Array, variance: Array) -> Array:
    """Return each site's sorted panel edges, around the peak of cavity times factor."""
    # The slope only falls, so one gradient step overshoots; past 40 the factors are flat or nil.
    overshoot = mean + variance * factor(observed, mean)[1]
    overshoot = np.clip(overshoot, np.minimum(mean, 0) - 40, np.maximum(mean, 0) + 40)
    low, high = np.minimum(mean, overshoot), np.maximum(mean, overshoot)
    peak = bisect(lambda z: z - mean - variance * factor(observed, z)[1], low, high, 24)
    width = (1 / variance + factor(observed, peak)[2]) ** -0.5
    wide = peak[:, None] + np.sqrt(variance)[:, None] * _CAVITY_CUTS
    own = np.clip(_FACTOR_CUTS, wide[:, :1], wide[:, -1:])
    return np.sort(np.hstack([wide, own, peak[:, None] + width[:, None] * _PEAK_CUTS]), axis=1)


def _integrate(
    factor: Factor, observed: Array, mean: Array, variance: Array, edges: Array
) -> Match:
    half = np.diff(edges, axis=1)[:, :, None] / 2
    z = (edges[:, :-1, None] + half * (1 + _NODES)).reshape(len(edges), -1)
    log_factor, slopes, bends = factor(observed[:, None], z)
    exponent = log_factor - (z - mean[:, None]) ** 2 / (2 * variance[:, None])
    top = exponent.max(axis=1)
    weights = np.exp(np.maximum(exponent - top[:, None], -600))
    weights *= (half * _WEIGHTS).reshape(z.shape)
    mass = weights.sum(axis=1)

    def average(values: Array) -> Array:
        return np.einsum("ij,ij->i", weights, values) / mass

    center, slope = average(z), average(slopes)
    kept = average((z - center[:, None]) ** 2) / variance
    bend = average(bends - (slopes - slope[:, None]) ** 2)
    # Differences of moments lose digits for a weak site, and derivatives for a strong one.
    weak = kept > 0.9
    return Match(
        top + np.log(mass) - 0.5 * np.log(2 * np.pi * variance),
        np.where(weak, slope, (center - mean) / variance),
        np.where(weak, bend, (1 - kept) / variance) / kept,
    )
