"""The Gaussian posterior of a linear function, factored so that wide data needs no d x d matrix."""

from dataclasses import dataclass

import numpy as np

from occamkit._estimator._overflow import refuses_overflow
from occamkit._linalg import matmul, reciprocal, squared_distances
from occamkit._memory import check_memory
from occamkit._types import Array

_BLOCK_DOUBLES = 2**18


@dataclass(frozen=True, eq=False)
class RegressionPosterior:
    """The posterior of f(x) = level + (x - center) coef, in which level and coef are independent.

    The covariance of coef * input_scale has the variances (r,) along the orthonormal directions
    (d, r), and `prior_variance` across them. A column of scale 0 is left out.
    """

    center: Array
    level: float
    level_variance: float
    coef: Array
    input_scale: Array
    directions: Array
    variances: Array
    prior_variance: float

    @property
    def _is_wide(self) -> bool:
        return len(self.variances) < len(self.coef)

    def _blocks(self, X: Array) -> list[Array]:
        size = 1 + _BLOCK_DOUBLES // X.shape[1]
        return [X[start : start + size] for start in range(0, len(X), size)]

    @refuses_overflow
    def mean(self, X: Array) -> Array:
        """Return the mean (n,) of f at the rows of X."""
        parts = [matmul(block - self.center, self.coef) for block in self._blocks(X)]
        return self.level + np.concatenate(parts)

    @refuses_overflow
    def variance(self, X: Array) -> Array:
        """Return the variance (n,) of f at the rows of X."""
        parts, unscale = [], reciprocal(self.input_scale)
        for block in self._blocks(X):
            scaled = block - self.center
            scaled *= unscale
            along = matmul(scaled, self.directions)
            variance = matmul(along**2, self.variances)
            if self._is_wide:
                variance += self.prior_variance * squared_distances(scaled, along, self.directions)
            parts.append(variance)
        return self.level_variance + np.concatenate(parts)

    def mean_square(self, X: Array) -> Array:
        return self.variance(X) + self.mean(X) ** 2

    @refuses_overflow
    def covariance(self, X: Array, Y: Array) -> Array:
        """Return the covariance (n, m) of f between the rows of X and those of Y."""
        return self.level_variance + matmul(self._whitened(X), self._whitened(Y).T)

    def _whitened(self, X: Array) -> Array:
        """Return rows whose inner products are the covariances of (x - center) coef."""
        unscale = reciprocal(self.input_scale)
        scaled = (X - self.center) * unscale
        parts, variances = matmul(scaled, self.directions), self.variances
        if self._is_wide:
            parts = np.hstack([parts, scaled - matmul(parts, self.directions.T)])
            variances = np.append(variances, np.full(X.shape[1], self.prior_variance))
        # A training row has no part where the data says nothing, and there the prior's variance
        # could magnify its rounding error beyond the true covariance.
        sizes = 64 * np.linalg.norm(scaled, axis=1) + 4 * np.linalg.norm(self.center * unscale)
        rounding = np.finfo(float).eps * sizes[:, None]
        return np.where(np.abs(parts) > rounding, parts, 0.0) * np.sqrt(variances)

    def coef_covariance(self) -> Array:
        """Return the covariance (d, d) of coef."""
        d = len(self.coef)
        check_memory(3 * d * d, f"The covariance of {d:,} weights", "Use sample_posterior.")
        root = self.directions * np.sqrt(self.variances)
        covariance = root @ root.T
        if self._is_wide:
            covariance += self.prior_variance * (np.eye(d) - self.directions @ self.directions.T)
        unscale = reciprocal(self.input_scale)
        return covariance * np.outer(unscale, unscale)

    def sample(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return joint draws of coef (size, d) and of the intercept f(0) (size,)."""
        white = rng.standard_normal((size, len(self.coef)))
        along = white @ self.directions
        scaled = (along * np.sqrt(self.variances)) @ self.directions.T
        if self._is_wide:
            scaled += np.sqrt(self.prior_variance) * (white - along @ self.directions.T)
        coef = self.coef + scaled * reciprocal(self.input_scale)
        level = rng.normal(self.level, np.sqrt(self.level_variance), size)
        return coef, level - coef @ self.center
