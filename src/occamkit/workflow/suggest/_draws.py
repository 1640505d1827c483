"""Draws of the latent function at the rows of a batch (fantasies), and the posterior given each."""

from typing import NamedTuple

import numpy as np
from scipy import special

from occamkit._types import Array
from occamkit.workflow.suggest._posteriors import Posterior

N_DRAWS = 32
# A row keeps this share of its variance, however near a chosen one it is.
_LEAST_LEFT = 1e-6


class Conditional(NamedTuple):
    """means, stds : (S, n), given each draw's values at the chosen rows.

    expected : (n,), the mean whatever they turn out to be.
    correlation : (n,), the greatest posterior correlation with a chosen row.
    """

    means: Array
    stds: Array
    expected: Array
    correlation: Array


class Draws:
    """Each of S draws follows one of the posterior's K members.

    center, spread : of the function over the space. Values here are standardised by them.
    """

    def __init__(self, posterior: Posterior, probes: Array, rng: np.random.Generator) -> None:
        self.posterior, self._rng, self._chosen = posterior, rng, probes[:0]
        ends = np.cumsum(posterior.weights)[:-1]
        self._members = rng.permutation(ends.searchsorted((np.arange(N_DRAWS) + 0.5) / N_DRAWS))
        means, variances, _ = posterior.moments(probes, self._chosen)
        self.center = float(means.mean())
        self.spread = float(np.sqrt(means.var() + variances.mean()))
        # The chosen rows' stds, the inverse Cholesky factors of their covariance, and its normals.
        self._stds = np.zeros((len(means), 0))
        self._whiteners = np.zeros((len(means), 0, 0))
        self._normals = np.zeros((0, N_DRAWS))

    def standardised(self, values: Array) -> Array:
        """Return values of the target on the scale of the draws."""
        return (self.posterior.on_scale(values) - self.center) / self.spread

    def at(self, rows: Array) -> Conditional:
        return self._conditioned(*self.posterior.moments(rows, self._chosen))

    def add(self, row: Array, score: float | None = None) -> Array:
        """Draw the function (S,) at one more row, or set it `score` deviations above its mean."""
        moments = self.posterior.moments(row[None], self._chosen)
        conditional, (_, variances, covariances) = self._conditioned(*moments), moments
        # Each member's draws are spread evenly over the normal distribution.
        chances = np.empty(N_DRAWS)
        for member in np.unique(self._members):
            count = np.count_nonzero(own := self._members == member)
            chances[own] = (self._rng.permutation(count) + self._rng.uniform(0.1, 0.9)) / count
        normals = special.ndtri(chances) if score is None else np.full(N_DRAWS, score)
        self._normals = np.vstack([self._normals, normals])
        shared, left = self._explained(variances, covariances)
        last = np.dstack([-shared @ self._whiteners, np.ones((len(left), 1, 1))])
        earlier = np.pad(self._whiteners, ((0, 0), (0, 0), (0, 1)))
        self._whiteners = np.hstack([earlier, last / np.sqrt(left)[..., None]])
        self._stds = np.hstack([self._stds, np.sqrt(variances)])
        self._chosen = np.vstack([self._chosen, row])
        return conditional.means[:, 0] + conditional.stds[:, 0] * self._normals[-1]

    def _explained(self, variances: Array, covariances: Array) -> tuple[Array, Array]:
        shared = covariances @ self._whiteners.mT
        return shared, np.maximum(variances - np.sum(shared**2, axis=2), _LEAST_LEFT * variances)

    def _conditioned(self, means: Array, variances: Array, covariances: Array) -> Conditional:
        shared, left = self._explained(variances, covariances)
        members, weights = self._members, self.posterior.weights
        shifts = (shared @ self._normals)[members, :, np.arange(N_DRAWS)]
        correlations = covariances / np.sqrt(variances)[..., None] / self._stds[:, None]
        return Conditional(
            (means[members] + shifts - self.center) / self.spread,
            np.sqrt(left)[members] / self.spread,
            (weights @ means - self.center) / self.spread,
            np.tensordot(weights, correlations, 1).max(axis=1, initial=0),
        )
