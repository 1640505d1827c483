"""A Gaussian process conditioned on noisy observations."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from occamkit._linalg import matmul
from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.distributions import Normal
from occamkit.gp._predictions import GaussianPosterior, check_joint_size
from occamkit.inference._gp_evidence import factor_covariance, gaussian_log_density
from occamkit.kernels import Kernel

# New rows go through in chunks of about this many kernel values, so memory stays bounded.
_CHUNK_VALUES = 2**21


@dataclass(frozen=True, eq=False)
class GPPosterior(GaussianPosterior):
    """f | y, for y = f(X) + noise and f ~ GP(prior_mean, kernel).

    `dual` is C^-1 (y - prior_mean), with C = K + diag(noise_variance * noise_factors + jitter).
    """

    kernel: Kernel
    noise_variance: float
    jitter: float
    prior_mean: float
    X: Array
    y: Array
    dual: Array
    log_evidence: float
    noise_factors: float | Array = 1.0

    @classmethod
    def condition(
        cls,
        kernel: Kernel,
        noise_variance: float,
        prior_mean: float,
        X: Array,
        y: Array,
        noise_factors: float | Array = 1.0,
    ) -> "GPPosterior":
        """Return the posterior, which keeps X and y without copying them."""
        cholesky, jitter = factor_covariance(kernel, noise_variance * noise_factors, X)
        log_evidence, dual = gaussian_log_density(cholesky, y - prior_mean)
        posterior = cls(
            kernel, noise_variance, jitter, prior_mean, X, y, dual, log_evidence, noise_factors
        )
        vars(posterior)["cholesky"] = cholesky
        return posterior

    def with_targets(self, y: Array) -> "GPPosterior":
        """Return the posterior for other targets at the same rows. It shares the factor."""
        log_evidence, dual = gaussian_log_density(self.cholesky, y - self.prior_mean)
        posterior = replace(self, y=y, dual=dual, log_evidence=log_evidence)
        vars(posterior)["cholesky"] = self.cholesky
        return posterior

    @cached_property
    def cholesky(self) -> Array:
        """C's lower factor. Not a field: a model file is n times smaller for rebuilding it."""
        n = len(self.X)
        check_memory(n * n, f"A Gaussian process on {n:,} rows", "Use a larger machine.")
        return factor_covariance(self.kernel, self.noise_variance * self.noise_factors, self.X)[0]

    def __getstate__(self) -> dict[str, object]:
        """Leave the factor out of a pickle, which a worker would otherwise copy twice over."""
        return {name: value for name, value in vars(self).items() if name != "cholesky"}

    def release(self) -> None:
        """Free the factor. It is rebuilt when next needed."""
        vars(self).pop("cholesky", None)

    def mean(self, X: Array) -> Array:
        """Return E[f(x)] = prior_mean + k^T dual, shape (m,)."""
        return np.concatenate([self._mean(self._cross(chunk)) for chunk in self._chunks(X)])

    def mean_and_variance(self, X: Array) -> tuple[Array, Array]:
        """Return the mean and var[f(x)] = k(x, x) - k^T C^-1 k, each (m,)."""
        means, variances = [], []
        for chunk in self._chunks(X):
            cross = self._cross(chunk)
            means.append(self._mean(cross))
            variances.append(self._variance(chunk, self._whiten(cross)))
        return np.concatenate(means), np.concatenate(variances)

    def mean_and_covariance(self, X: Array) -> tuple[Array, Array]:
        """Return the mean (m,) and the covariance (m, m) of f at X."""
        check_joint_size(len(X), len(self.X))
        cross = self._cross(X)
        mean = self._mean(cross)
        whitened = self._whiten(cross)
        return mean, self.kernel.forward(X, X)[0] - matmul(whitened, whitened.T)

    def moments(self, X: Array, others: Array) -> tuple[Array, Array, Array]:
        """Return f's mean and variance at X, and its covariance (m, len(others)) with `others`."""
        cross = self._cross(X)
        mean, whitened = self._mean(cross), self._whiten(cross)
        covariance = np.empty((len(X), 0))
        if len(others):
            explained = matmul(whitened, self._whiten(self._cross(others)).T)
            covariance = self.kernel.forward(X, others)[0] - explained
        return mean, self._variance(X, whitened), covariance

    def leave_one_out(self) -> Normal:
        """Return the distribution of each y given all the others.

        With P = C^-1: mean_i = y_i - dual_i / P_ii, and variance_i = 1 / P_ii.
        """
        precision = lapack.dpotri(self.cholesky, lower=True)[0].diagonal()
        return Normal(self.y - self.dual / precision, np.sqrt(1 / precision))

    def _chunks(self, X: Array) -> list[Array]:
        size = max(_CHUNK_VALUES // len(self.X), 256)
        return [X[start : start + size] for start in range(0, len(X), size)]

    def _cross(self, X: Array) -> Array:
        return self.kernel.forward(X, self.X)[0]

    def _mean(self, cross: Array) -> Array:
        return self.prior_mean + matmul(cross, self.dual)

    def _variance(self, X: Array, whitened: Array) -> Array:
        return np.maximum(self.kernel.diagonal(X) - np.einsum("ij,ij->i", whitened, whitened), 0)

    def _whiten(self, cross: Array) -> Array:
        """Return cross L^-T, overwriting `cross`."""
        return blas.dtrsm(1.0, self.cholesky, cross, side=1, lower=1, trans_a=1, overwrite_b=1)
