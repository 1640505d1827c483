"""The posterior of an RVM's weights, and the latent values that it implies."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from occamkit._estimator._kernel_inputs import Points
from occamkit._linalg import matmul
from occamkit._types import Array, Indices
from occamkit.kernels import Kernel, Precomputed
from occamkit.rvm._design import basis_values, blocks


@dataclass(frozen=True, eq=False)
class RelevancePosterior:
    """A Gaussian over m weights, each of which adds one basis function to l latent values.

    vectors : the r points whose kernels are basis functions. Number r is the constant.
    bases : (m,) each weight's basis function.
    loadings : (m, l) the factors with which each weight enters the latent values.
    weights, factor : (m,) the mode, and (m, m) the lower Cholesky factor of the precision.
    """

    kernel: Kernel
    vectors: Points
    bases: Indices
    loadings: Array
    weights: Array
    factor: Array

    def coefficients(self) -> Array:
        """Return each basis function's coefficient in each latent value, (r + 1, l)."""
        coefficients = np.zeros((len(self.vectors) + 1, self.loadings.shape[1]))
        np.add.at(coefficients, self.bases, self.weights[:, None] * self.loadings)
        return coefficients

    def mean(self, X: Points) -> Array:
        """Return the latent mean (n, l)."""
        coefficients = self.coefficients()
        parts = blocks(len(X), len(coefficients))
        return np.vstack([matmul(self.basis(X[part]), coefficients) for part in parts])

    def covariance(self, X: Points) -> Array:
        """Return the latent covariance (n, l, l) that the weights' uncertainty causes."""
        m, n_latent = self.loadings.shape
        covariance = np.zeros((len(X), n_latent, n_latent))
        for part in blocks(len(X) if m else 0, m * n_latent):
            values = self.basis(X[part])[:, self.bases]
            # Solving with the factor keeps the digits that a product with its inverse would lose.
            whitened = np.array(
                [
                    blas.dtrsm(1.0, self.factor, values * loading, side=1, lower=True, trans_a=True)
                    for loading in self.loadings.T
                ]
            )
            covariance[part] = np.einsum("jnm,knm->njk", whitened, whitened)
        return covariance

    def basis(self, X: Points) -> Array:
        """Return the basis functions at X, (n, r + 1)."""
        return basis_values(self.kernel, X, self.vectors)


def stored_points(kernel: Kernel, X: Points, rows: Indices) -> Points:
    """Return a copy of these training points. Of a precomputed matrix it keeps only row numbers."""
    if kernel.point_kind == "precomputed":
        return Precomputed.points(np.empty((len(X), 0)), training=True)[rows]
    return X[rows]
