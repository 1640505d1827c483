"""Events in an exposure, and successes out of trials, each with optional overdispersion."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from occamkit._types import Array
from occamkit.distributions import Beta, BetaBinomial, NegativeBinomial
from occamkit.distributions._counting import (
    NO_DISPERSION,
    digamma_gap,
    log_beta_binomial,
    log_negative_binomial,
)
from occamkit.inference.families._family import SLICE_WEIGHTS, Family, sliced

_USUAL_DISPERSION = 0.1
# Of a mean count and of odds: far beyond any data, and far from overflow.
_LARGEST_LOG = 100.0
_RARE_SLICE, _LEAST_RATE = 0.01, 1e-9


@dataclass(frozen=True)
class _Dispersed(Family):
    """dispersion : at 0 there is none, and none is learned."""

    dispersion: float = _USUAL_DISPERSION

    @property
    def theta(self) -> Array:
        return np.log([self.dispersion] if self.dispersion else [])

    def with_theta(self, theta: Array) -> Self:
        return replace(self, dispersion=float(np.exp(theta.clip(-700, 20)).sum()))

    def widened(self, factor: float) -> Self:
        return replace(self, dispersion=self.dispersion * factor)

    def for_data(self, outcomes: Array, weights: Array) -> Self:
        return replace(self, dispersion=_USUAL_DISPERSION * bool(self.dispersion))

    def shape_slopes(self, latent: Array, outcomes: Array) -> Array:
        if not self.dispersion:
            return np.empty((*latent.shape, 0))
        return self._dispersion_slope(latent, outcomes)[..., None]

    @abstractmethod
    def _dispersion_slope(self, latent: Array, outcomes: Array) -> Array:
        """Return the log density's slope in the log of the dispersion."""


@dataclass(frozen=True)
class Counts(_Dispersed):
    """A negative binomial count with mean m = exposure exp(f), and variance m + dispersion m²."""

    def rough_latent(self, outcomes: Array) -> Array:
        counts, exposure = outcomes.T
        # Half an event in a very short exposure would be a rate like no other row's.
        rate = (counts.sum() + 0.5) / exposure.sum()
        return np.log((counts + 0.5) / (exposure + 0.5 / rate))

    def log_density(self, latent: Array, outcomes: Array) -> Array:
        log_mean = self._log_mean(latent, outcomes)
        return log_negative_binomial(outcomes[:, 0], log_mean, self.dispersion)

    def slopes(self, latent: Array, outcomes: Array) -> tuple[Array, Array]:
        counts, mean = outcomes[:, 0], np.exp(self._log_mean(latent, outcomes))
        inflation = 1 + self.dispersion * mean
        return (counts - mean) / inflation, mean * (1 + self.dispersion * counts) / inflation**2

    def _dispersion_slope(self, latent: Array, outcomes: Array) -> Array:
        counts, r = outcomes[:, 0], 1 / max(self.dispersion, NO_DISPERSION)
        mean = np.exp(self._log_mean(latent, outcomes))
        return r * (np.log1p(mean / r) - digamma_gap(r, counts) + (counts - mean) / (r + mean))

    def predictive(
        self, mean: Array, variance: Array, context: Array | None, ratio: float = 1.0
    ) -> NegativeBinomial:
        """ratio : below 1, the count's variance is only that share of a Poisson's."""
        means, inner = sliced(mean, variance)
        rates = np.exp(np.minimum(means + inner / 2, _LARGEST_LOG))
        rates = rates * (1 if context is None else context)
        dispersion = self.dispersion * np.exp(inner) + np.expm1(inner)
        if ratio < 1:
            # The rare outer slices stay as they are, so that no count is impossible.
            is_central = SLICE_WEIGHTS[:, None] > _RARE_SLICE
            dispersion = dispersion - is_central * (1 - ratio) / rates.clip(_LEAST_RATE)
        return NegativeBinomial(rates, dispersion, SLICE_WEIGHTS)

    def typical(self, latent: Array) -> Array:
        """Return the mean count in one unit of exposure."""
        return np.exp(np.minimum(latent, _LARGEST_LOG))[:, None]

    def _log_mean(self, latent: Array, outcomes: Array) -> Array:
        return np.minimum(latent + np.log(outcomes[:, 1]), _LARGEST_LOG)


@dataclass(frozen=True)
class Successes(_Dispersed):
    """Beta-binomial successes, whose chance has the mean p = sigmoid(f).

    It varies between rows as Beta(p / dispersion, (1 - p) / dispersion).
    """

    def rough_latent(self, outcomes: Array) -> Array:
        successes, trials = outcomes.T
        share = (successes.sum() + 0.5) / (trials.sum() + 1)
        strength = 0.5 / min(share, 1 - share)
        return np.log(
            (successes + strength * share) / (trials - successes + strength * (1 - share))
        )

    def log_density(self, latent: Array, outcomes: Array) -> Array:
        (k, n), (p, q) = outcomes.T, _chances(latent)
        return log_beta_binomial(k, n, p, q, self.dispersion)

    def slopes(self, latent: Array, outcomes: Array) -> tuple[Array, Array]:
        (k, n), (p, q) = outcomes.T, _chances(latent)
        won, lost = self._worth(k, p), self._worth(n - k, q)
        return won * q - lost * p, (won + lost) * p * q

    def _dispersion_slope(self, latent: Array, outcomes: Array) -> Array:
        (k, n), (p, q) = outcomes.T, _chances(latent)
        return self._worth(n, 1.0) - self._worth(k, p) - self._worth(n - k, q)

    def _worth(self, count: Array, chance: Array | float) -> Array:
        """Return the count that would say as much without dispersion."""
        strength = chance / max(self.dispersion, NO_DISPERSION)
        return strength * digamma_gap(strength, count)

    def typical(self, latent: Array) -> Array:
        """Return the chance of a success."""
        return expit(latent)[:, None]

    def exact_curvature(self, latent: Array, outcomes: Array) -> Array:
        before, after = (self.slopes(latent + step, outcomes)[0] for step in (-1e-4, 1e-4))
        return (before - after) / 2e-4

    def predictive(
        self, mean: Array, variance: Array, context: Array | None
    ) -> Beta | BetaBinomial:
        means, inner = sliced(mean, variance)
        # The mean and variance of sigmoid(f) over a slice, to second order.
        p, q = _chances(means)
        p, own = p + inner / 2 * p * q * (q - p), inner * p * q
        dispersion = (self.dispersion + own) / (1 - own)
        if context is None:
            return Beta(p, dispersion, SLICE_WEIGHTS)
        return BetaBinomial(context, p, dispersion, SLICE_WEIGHTS)


def _chances(latent: Array) -> tuple[Array, Array]:
    latent = latent.clip(-_LARGEST_LOG, _LARGEST_LOG)
    return expit(latent), expit(-latent)
