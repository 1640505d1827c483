"""Predictive distributions from the moments of a Gaussian posterior."""

from abc import ABC, abstractmethod

import numpy as np

from occamkit._memory import check_memory
from occamkit._types import Array, Seed
from occamkit.distributions import MultivariateNormal, Normal


class GaussianPosterior(ABC):
    """A Gaussian distribution over functions f, which are observed with Gaussian noise."""

    noise_variance: float

    @abstractmethod
    def mean(self, X: Array) -> Array:
        """Return the mean of f at X, shape (m,)."""

    @abstractmethod
    def mean_and_variance(self, X: Array) -> tuple[Array, Array]:
        """Return the mean and the variance of f at X, each (m,)."""

    @abstractmethod
    def mean_and_covariance(self, X: Array) -> tuple[Array, Array]:
        """Return the mean (m,) and the covariance (m, m) of f at X."""

    def marginals(self, X: Array, *, noise: bool) -> Normal:
        """Return the distribution of f, or with `noise` of an observation, at each row."""
        mean, variance = self.mean_and_variance(X)
        return Normal(mean, np.sqrt(variance + noise * self.noise_variance))

    def joint(self, X: Array, *, noise: bool) -> tuple[Array, Array]:
        """Return the mean and the exactly symmetric covariance of f, or of observations."""
        mean, cov = self.mean_and_covariance(X)
        cov = (cov + cov.T) / 2
        np.fill_diagonal(cov, np.maximum(cov.diagonal(), 0) + noise * self.noise_variance)
        return mean, cov

    def sample(self, X: Array, size: int, random_state: Seed, *, noise: bool) -> Array:
        """Draw whole functions, or sets of observations, shape (size, m)."""
        return MultivariateNormal(*self.joint(X, noise=noise)).sample(size, random_state)


def check_joint_size(n_new: int, n_kept: int) -> None:
    """Refuse a covariance between new rows that would not fit in memory."""
    check_memory(
        3 * n_new * (n_new + n_kept),
        f"The joint distribution of {n_new:,} predictions",
        "Ask for fewer rows, or use predict_dist, which treats each row alone.",
    )
