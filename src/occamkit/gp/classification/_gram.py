"""The kernel matrix of the training rows, built and differentiated in cache-sized tiles."""

import numpy as np
from scipy.linalg import blas, lapack

from occamkit._estimator._kernel_inputs import Points
from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.errors import NumericalError
from occamkit.gp.classification._labels import coupled
from occamkit.inference._gp_evidence import lower_tiles, pull_lower
from occamkit.kernels import Kernel

# Beyond this prior variance, rounding in K is as large as the posterior variance.
_LARGEST_VARIANCE = 1e10
# Negative eigenvalues down to this share of the mean diagonal pass for rounding.
_ROUNDING = 1e-4


def mirror(matrix: Array) -> Array:
    """Make a lower triangular matrix symmetric, in place."""
    for rows, columns in lower_tiles(len(matrix)):
        tile = matrix[rows, columns]
        matrix[columns, rows] = tile.T + np.tril(tile, -1) if rows == columns else tile.T
    return matrix


class Gram:
    """K = kernel(X, X). Only a `differentiable` one keeps what `pull` needs."""

    def __init__(self, kernel: Kernel, X: Points, *, differentiable: bool = False) -> None:
        self.matrix = np.empty((len(X), len(X)), order="F")
        self._pullbacks = []
        for rows, columns in lower_tiles(len(X)):
            tile, pull = kernel.forward(X[rows], X[columns])
            self.matrix[columns, rows] = tile.T
            self.matrix[rows, columns] = tile
            if differentiable:
                self._pullbacks.append(pull)
        if not (largest := self.matrix.diagonal().max()) <= _LARGEST_VARIANCE:
            raise NumericalError(
                f"The kernel gives the log odds a prior variance of {largest:.3g}, too large to "
                "compute with. Lower its amplitude, rescale the inputs, or set normalize=True."
            )

    def times(self, dual: Array) -> Array:
        """Return the prior covariance of all the log odds times `dual`, (n, m)."""
        if dual.shape[1] == 1:
            return blas.dsymv(1.0, self.matrix, dual[:, 0], lower=True)[:, None]
        return matmul(self.matrix, coupled(dual))

    def pull(self, slope: Array) -> Array:
        """Return dL/dtheta, given the lower triangle of 2 dL/dK, which is overwritten."""
        return pull_lower(slope, self._pullbacks)

    def check_semidefinite(self) -> None:
        """Refuse an invalid kernel, which the factors of I + W K would often let through."""
        shifted = self.matrix.copy(order="F")
        diagonal = np.einsum("ii->i", shifted)
        diagonal += _ROUNDING * diagonal.mean() + 1e-300
        if lapack.dpotrf(shifted, lower=True, clean=False, overwrite_a=True)[1]:
            raise NumericalError(
                "The kernel is not positive semi-definite on these rows, so it cannot be a "
                "covariance. Use a kernel such as RBF or Matern."
            )
