"""Predictions averaged over draws of a Gaussian process's hyperparameters."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from occamkit._checks import check_count, check_random_state
from occamkit._types import Array, Seed
from occamkit.distributions import Mixture, Normal
from occamkit.gp._posterior import GPPosterior


@dataclass(frozen=True, eq=False)
class AveragedPosterior:
    """An equal mixture of posteriors on the same rows."""

    parts: tuple[GPPosterior, ...]

    def mean(self, X: Array) -> Array:
        return sum((part.mean(X) for part in self.parts), np.zeros(len(X))) / len(self.parts)

    def marginals(self, X: Array, *, noise: bool) -> Mixture:
        return self._mixture(part.marginals(X, noise=noise) for part in self.parts)

    def leave_one_out(self) -> Mixture:
        return self._mixture(part.leave_one_out() for part in self.parts)

    def joint(self, X: Array, *, noise: bool) -> tuple[Array, Array]:
        """Return the mixture's mean, and its covariance by the law of total covariance."""
        mean, total = self.mean(X), np.zeros(())
        for part in self.parts:
            own_mean, own_cov = part.joint(X, noise=noise)
            total = total + own_cov + np.outer(own_mean - mean, own_mean - mean)
        return mean, total / len(self.parts)

    def sample(self, X: Array, size: int, random_state: Seed, *, noise: bool) -> Array:
        """Draw each whole function from one part."""
        check_count(size=size, minimum=0)
        rng = check_random_state(random_state)
        parts = rng.integers(len(self.parts), size=size)
        draws = np.empty((size, len(X)))
        for part, count in zip(*np.unique(parts, return_counts=True), strict=True):
            draws[parts == part] = self.parts[part].sample(X, count, rng, noise=noise)
        return draws

    def _mixture(self, components: Iterable[Normal]) -> Mixture:
        return Mixture(components, np.full(len(self.parts), 1 / len(self.parts)))
