"""A number of which only a limit may be known."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from occamkit._types import Array
from occamkit.distributions import LogNormal, Mixture, Normal, Predictive
from occamkit.inference.families._family import (
    Averaged,
    Family,
    normalized_shares,
    weighted_location,
)

# From the standardised error u and the side to the log density or tail, its slope in u, and
# minus its second derivative.
_Terms = tuple[Array, Array, Array]
_HALF_LOG_TAU = np.log(2 * np.pi) / 2
_LARGEST_LOG = 100.0


def _normal(u: Array, side: Array) -> _Terms:
    logs, slopes, bends = -(u**2) / 2 - _HALF_LOG_TAU, -u, np.ones(u.shape)
    if len(rows := np.flatnonzero(side)):
        z = -side[rows] * u[..., rows]
        ratio = np.sqrt(2 / np.pi) / special.erfcx(-z / np.sqrt(2))
        logs[..., rows], slopes[..., rows] = special.log_ndtr(z), -side[rows] * ratio
        bends[..., rows] = np.where(z < -1e4, 1, ratio * (z + ratio))
    return logs, slopes, bends


def _extreme(u: Array, side: Array) -> _Terms:
    hazard, exact = np.exp(np.minimum(u, _LARGEST_LOG)), side == 0
    logs, slopes, bends = exact * u - hazard, exact - hazard, hazard.copy()
    if len(rows := np.flatnonzero(side < 0)):
        own = hazard[..., rows]
        ratio, kept = 1 / special.exprel(own), special.exprel(-own)
        logs[..., rows] = np.minimum(u[..., rows], _LARGEST_LOG) + np.log(kept)
        slopes[..., rows], bends[..., rows] = ratio, ratio * np.maximum(ratio + own - 1, 0)
    return logs, slopes, bends


def _logistic(u: Array, side: Array) -> _Terms:
    below, above, p = 1.0 * (side <= 0), 1.0 * (side >= 0), special.expit(u)
    logs = below * special.log_expit(u) + above * special.log_expit(-u)
    return logs, below * (1 - p) - above * p, (below + above) * p * (1 - p)


# Each noise, then the weights, means and standard deviations of the normals whose mixture is
# nearest to it. Their cdfs differ by under 0.0004, and a mixture's sum with a normal is exact.
_NOISES: dict[str, tuple[Callable[[Array, Array], _Terms], Array]] = {
    "normal": (_normal, np.array([[1.0], [0.0], [1.0]])),
    "extreme": (
        _extreme,
        np.array(
            [
                [0.08826, 0.29487, 0.34651, 0.20248, 0.06098, 0.0069],
                [0.92589, 0.24195, -0.57033, -1.59001, -2.92696, -4.66844],
                [0.42259, 0.53575, 0.69908, 0.94417, 1.33372, 2.05134],
            ]
        ),
    ),
    "logistic": (
        _logistic,
        np.array([[0.38861, 0.52708, 0.08431], [0, 0, 0], [1.20093, 1.92866, 3.01971]]),
    ),
}
_MEDIANS_AND_WIDTHS = {
    "normal": (0.0, 1.0),
    "extreme": (float(np.log(np.log(2))), np.pi / 6**0.5),
    "logistic": (0.0, np.pi / 3**0.5),
}


@dataclass(frozen=True)
class Censored(Family):
    """y, or with `log` its logarithm, is f + scale * noise.

    A row's context is 1 if the true value is above y, -1 if it is below, and 0 if it is y.

    noise : "normal", "logistic" or "extreme". On the log scale, these make a log-normal, a
        log-logistic and a Weibull distribution.
    """

    log: bool = False
    noise: str = "normal"
    scale: float = 1.0

    @property
    def theta(self) -> Array:
        return np.log([self.scale])

    def with_theta(self, theta: Array) -> Self:
        return replace(self, scale=float(np.exp(theta[0])))

    def shape_log_prior(self, offset: Array) -> tuple[float, Array]:
        # The variance is exponential, as a regression's noise is, or few rows are interpolated.
        share = np.exp(2 * offset)
        return float(np.sum(2 * offset - share)), 2 * (1 - share)

    def widened(self, factor: float) -> Self:
        return replace(self, scale=self.scale * factor**0.5)

    def for_data(self, outcomes: Array, weights: Array) -> Self:
        return replace(self, scale=self.location(outcomes, weights)[1])

    def location(self, outcomes: Array, weights: Array) -> tuple[float, float]:
        center, spread = weighted_location(self.rough_latent(outcomes), weights)
        return center, spread if spread > 1e-14 * abs(center) else self.scale

    def rough_latent(self, outcomes: Array) -> Array:
        return np.log(outcomes[:, 0]) if self.log else outcomes[:, 0]

    def variants(self) -> list[tuple[Self, float]]:
        # A skewed noise suits ratios, and is no natural model of differences.
        names = (name for name in _NOISES if name != self.noise and (self.log or name != "extreme"))
        (median, width), found = _MEDIANS_AND_WIDTHS[self.noise], []
        for name in names:
            its_median, its_width = _MEDIANS_AND_WIDTHS[name]
            other = replace(self, noise=name, scale=self.scale * width / its_width)
            found.append((other, self.scale * median - other.scale * its_median))
        return found

    def log_density(self, latent: Array, outcomes: Array) -> Array:
        return self._terms(latent, outcomes)[1] - self._log_stretch(self.scale, outcomes)

    def slopes(self, latent: Array, outcomes: Array) -> tuple[Array, Array]:
        *_, slopes, bends = self._terms(latent, outcomes)
        return -slopes / self.scale, bends / self.scale**2

    def shape_slopes(self, latent: Array, outcomes: Array) -> Array:
        u, _, slopes, _ = self._terms(latent, outcomes)
        return (-u * slopes - (outcomes[:, 1] == 0))[..., None]

    @np.errstate(over="ignore")
    def averaged(self, mean: Array, variance: Array, outcomes: Array) -> Averaged:
        weights, offsets, spreads = self._normals()
        stds = np.sqrt(variance + spreads**2)
        logs, slopes, bends = _normal(
            (self.rough_latent(outcomes) - mean - offsets) / stds, outcomes[:, 1]
        )
        log_mass, shares = normalized_shares(logs - self._log_stretch(stds, outcomes), weights)
        slopes, bends = -slopes / stds, bends / stds**2
        slope = (shares * slopes).sum(axis=0)
        curvature = (shares * (bends - (slopes - slope) ** 2)).sum(axis=0)
        by_scale = shares * (slopes * offsets + (slopes**2 - bends) * spreads**2)
        return Averaged(log_mass, slope, curvature, by_scale.sum(axis=0)[:, None])

    def predictive(self, mean: Array, variance: Array, context: Array | None) -> Predictive:
        weights, offsets, spreads = self._normals()
        form = LogNormal if self.log else Normal
        parts = list(map(form, mean + offsets, np.sqrt(variance + spreads**2)))
        return parts[0] if len(parts) == 1 else Mixture(parts, weights)

    def typical(self, latent: Array) -> Array:
        """Return the median."""
        median = latent[:, None] + self.scale * _MEDIANS_AND_WIDTHS[self.noise][0]
        return np.exp(np.minimum(median, _LARGEST_LOG)) if self.log else median

    def _normals(self) -> tuple[Array, Array, Array]:
        weights, offsets, spreads = _NOISES[self.noise][1]
        return weights, self.scale * offsets[:, None], self.scale * spreads[:, None]

    @np.errstate(over="ignore")
    def _terms(self, latent: Array, outcomes: Array) -> tuple[Array, Array, Array, Array]:
        u = (self.rough_latent(outcomes) - latent) / self.scale
        return u, *_NOISES[self.noise][0](u, outcomes[:, 1])

    def _log_stretch(self, scale: Array | float, outcomes: Array) -> Array:
        """Return log dy/du for an exact row, and 0 for a censored one."""
        logs = np.log(scale) + (self.rough_latent(outcomes) if self.log else 0)
        return (outcomes[:, 1] == 0) * logs
