"""The continuous ranked probability score: in closed form where it has one, else by quadrature."""

from functools import cache

import numpy as np
from scipy.special import erf, poch

from occamkit._types import Array
from occamkit.distributions import Normal, Predictive, StudentT
from occamkit.distributions._counts import Blend
from occamkit.distributions._real import RealPredictive
from occamkit.errors import NumericalError

# The CRPS integral leaves out tails of this probability p. With a tail index a, that loses a
# share of about p^(2 - 1/a), which the least index accepted keeps below 1e-8.
_NEGLECTED_TAIL = 1e-12
_LEAST_TAIL_INDEX = 0.75
# On a panel's coarse rule, relative to the row's integral. The fine rule is far more accurate.
_PANEL_TOLERANCE = 1e-7
_MAX_BISECTIONS = 50
_BLOCK_ROWS = 512
_ROUGH_ORDER = 40
_MOST_STEPS = 400


def mean_crps(dist: Predictive, y: Array) -> float:
    if isinstance(dist, Normal):
        return float(_normal_crps(dist, y).mean())
    if isinstance(dist, Blend) and dist.is_discrete:
        return float(_discrete_crps(dist, y).mean())
    # The two terms of the closed form each diverge at df = 1.
    if isinstance(dist, StudentT) and dist.df.min() > 1.001:
        return float(_student_crps(dist, y).mean())
    heavy = dist.tail_index() < _LEAST_TAIL_INDEX
    if heavy.any():
        raise NumericalError(
            f"The tail of row {heavy.argmax()} is too heavy for a CRPS. Give the Transformed "
            "distribution finite bounds, or use log_score."
        )
    blocks = (slice(start, start + _BLOCK_ROWS) for start in range(0, len(y), _BLOCK_ROWS))
    return float(sum(_integrate_crps(dist[rows], y[rows]).sum() for rows in blocks) / len(y))


@np.errstate(all="ignore")
def rough_crps(dist: RealPredictive, y: Array) -> float:
    """Return the mean CRPS to within 1%, many times quicker: that of a quadrature rule's nodes."""
    nodes, log_weights = dist._quadrature(-np.inf, np.inf, _ROUGH_ORDER, (0, 0))
    weights = np.exp(log_weights - log_weights.max(axis=0))
    errors = np.where(weights > 0, nodes - y, 0)
    order = errors.argsort(axis=0)
    errors, weights = (np.take_along_axis(x, order, axis=0) for x in (errors, weights))
    weights /= weights.sum(axis=0)
    levels = weights.cumsum(axis=0) - weights / 2
    return float(2 * np.sum(weights * errors * ((errors > 0) - levels)) / len(y))


@np.errstate(all="ignore")
def _normal_crps(dist: Normal, y: Array) -> Array:
    error = np.abs(y - dist.loc)
    t = np.where(dist.scale > 0, error / dist.scale, np.inf)
    spread = (np.sqrt(2) * np.exp(-t * t / 2) - 1) / np.sqrt(np.pi)
    return error * erf(t / np.sqrt(2)) + dist.scale * spread


@np.errstate(all="ignore")
def _student_crps(dist: StudentT, y: Array) -> Array:
    df, t = dist.df, (y - dist.loc) / np.where(dist.scale > 0, dist.scale, 1.0)
    # poch(a, 1/2) = Γ(a + 1/2) / Γ(a).
    gamma_ratio = poch(df / 2, 0.5)
    at_y = np.exp((1 - df) / 2 * np.log1p(t * t / df))
    between_draws = gamma_ratio / poch(df - 0.5, 0.5)
    spread = 2 * np.sqrt(df / np.pi) * gamma_ratio / (df - 1) * (at_y - between_draws)
    return (y - dist.loc) * (2 * dist.cdf(y) - 1) + dist.scale * spread


def _discrete_crps(dist: Blend, y: Array) -> Array:
    """Sum over the steps of the cdf; where those are very many, over runs of them."""
    low, high = dist.icdf(1e-7), dist.icdf(1 - 1e-7)
    shares = np.linspace(0, 1, int(min((high - low).max(), _MOST_STEPS)) + 1)[:, None]
    # Runs are one step long at first, and grow where a long tail needs them to.
    growth = np.maximum(high - low - (len(shares) - 1), 0)
    edges = low + np.floor(np.arange(len(shares))[:, None] + growth * shares**3)
    starts, ends = edges[:-1], edges[1:]
    heights = dist.cdf((starts + ends - 1) / 2)
    cut = y.clip(starts, ends)
    inside = (cut - starts) * heights**2 + (ends - cut) * (1 - heights) ** 2
    return inside.sum(axis=0) + np.maximum(low - y, 0) + np.maximum(y - edges[-1], 0)


def _integrate_crps(dist: Predictive, y: Array) -> Array:
    """Return each row's CRPS by adaptive quadrature in u, where x = median + width sinh(u).

    Panels meet at y, so the integrand is monotone on each, and the rule includes a panel's ends.
    No step of the cdf, however narrow, can then hide between the nodes.
    """
    low, first, median, third, high = dist.icdf(
        [[_NEGLECTED_TAIL], [0.25], [0.5], [0.75], [1 - _NEGLECTED_TAIL]]
    )
    width = np.where(third > first, third - first, np.where(high > low, high - low, 1.0))
    inside = np.clip(y, low, high)
    u_low, u_y, u_high = np.arcsinh((np.stack([low, inside, high]) - median) / width)
    if not np.isfinite(u_high - u_low).all():
        raise NumericalError(
            "The CRPS overflows double precision. Give the Transformed distribution narrower "
            "bounds."
        )
    # A panel of next to no width round each jump saves bisecting down to it.
    jumps = [
        np.clip(np.arcsinh((place - median) / width) + gap, u_low, u_high)
        for place in (dist._point_masses() if isinstance(dist, RealPredictive) else [])
        for gap in (-1e-11, 1e-11)
    ]
    breaks = np.sort([u_low, u_low / 2, 0 * u_y, u_y, u_high / 2, u_high, *jumps], axis=0)
    start, end = breaks[:-1].ravel(), breaks[1:].ravel()
    rows = np.tile(np.arange(len(y)), len(breaks) - 1)
    above = start >= u_y[rows]
    nodes, fine_weights, coarse_weights = _nested_rules()
    # Between y and the bulk of the distribution, the integrand is 1.
    total = np.abs(y - inside)
    # x is rounded to this, so a finer integral would chase noise.
    rounding = np.spacing(np.abs(median))
    for bisections in range(_MAX_BISECTIONS + 1):
        u = start + (end - start) * nodes[:, None]
        miss = dist[rows].cdf(median[rows] + width[rows] * np.sinh(u)) - above
        integrand = miss**2 * np.cosh(u) * (width[rows] * (end - start))
        value, coarse = fine_weights @ integrand, coarse_weights @ integrand
        allowed = _PANEL_TOLERANCE * (total + np.bincount(rows, value, len(y))) + rounding
        rough = (np.abs(value - coarse) > allowed[rows]) & (bisections < _MAX_BISECTIONS)
        total += np.bincount(rows[~rough], value[~rough], len(y))
        if not rough.any():
            break
        start, middle, end = start[rough], (start + end)[rough] / 2, end[rough]
        start, end = np.concatenate([start, middle]), np.concatenate([middle, end])
        rows, above = np.tile(rows[rough], 2), np.tile(above[rough], 2)
    return total


@cache
def _nested_rules() -> tuple[Array, Array, Array]:
    """Return 17 Clenshaw-Curtis nodes on [0, 1], their weights, and those of every second one."""

    def weights(angles: Array) -> Array:
        degrees = np.arange(len(angles))
        integrals = [0.0 if k % 2 else 1 / (1 - k * k) for k in degrees]
        return np.linalg.solve(np.cos(np.outer(degrees, angles)), integrals)

    angles = np.linspace(0.0, np.pi, 17)
    coarse = np.zeros(17)
    coarse[::2] = weights(angles[::2])
    return (1 - np.cos(angles)) / 2, weights(angles), coarse
