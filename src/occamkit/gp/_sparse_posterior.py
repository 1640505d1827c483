"""A Gaussian process conditioned on its rows through inducing points."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.gp._predictions import GaussianPosterior, check_joint_size
from occamkit.gp._sparse_bound import Bound, InducingFeatures, row_blocks
from occamkit.kernels import Kernel


@dataclass(frozen=True, eq=False)
class SparsePosterior(GaussianPosterior):
    """q(f), with features v = inverse_root k(Z, x) whose weights have the covariance R^T R:

        E[f(x)]   = prior_mean + k(x, Z) dual
        var[f(x)] = k(x, x) - |v|^2 + |R v|^2

    `inverse_root` and R = `covariance_root` are lower triangular, (m, m).
    """

    kernel: Kernel
    noise_variance: float
    prior_mean: float
    inducing_points: Array
    dual: Array
    inverse_root: Array
    covariance_root: Array

    @classmethod
    def of(
        cls, features: InducingFeatures, bound: Bound, noise_variance: float, prior_mean: float
    ) -> "SparsePosterior":
        return cls(
            features.kernel,
            noise_variance,
            prior_mean,
            features.points,
            matmul(features.inverse_root.T, bound.weights),
            features.inverse_root,
            lapack.dtrtri(bound.root, lower=True)[0],
        )

    def mean(self, X: Array) -> Array:
        return np.concatenate([self._mean(self._cross(block)) for block in self._blocks(X)])

    def mean_and_variance(self, X: Array) -> tuple[Array, Array]:
        means, variances = [], []
        for block in self._blocks(X):
            cross = self._cross(block)
            means.append(self._mean(cross))
            carried, left = (np.einsum("ij,ij->i", part, part) for part in self._roots(cross))
            variances.append(np.maximum(self.kernel.diagonal(block) - carried, 0) + left)
        return np.concatenate(means), np.concatenate(variances)

    def mean_and_covariance(self, X: Array) -> tuple[Array, Array]:
        check_joint_size(len(X), len(self.dual))
        cross = self._cross(X)
        carried, left = self._roots(cross)
        cov = self.kernel.forward(X, X)[0] - matmul(carried, carried.T) + matmul(left, left.T)
        return self._mean(cross), cov

    def _blocks(self, X: Array) -> list[Array]:
        return [X[block] for block in row_blocks(len(X), len(self.dual))]

    def _cross(self, X: Array) -> Array:
        return self.kernel.forward(X, self.inducing_points)[0]

    def _mean(self, cross: Array) -> Array:
        return self.prior_mean + matmul(cross, self.dual)

    def _roots(self, cross: Array) -> tuple[Array, Array]:
        """Return v and R v for each row."""
        features = blas.dtrmm(1.0, self.inverse_root, cross, side=1, lower=1, trans_a=1)
        return features, blas.dtrmm(1.0, self.covariance_root, features, side=1, lower=1, trans_a=1)
