"""A regression GP's evidence as a function of z = (kernel.theta, log noise_variance)."""

import math

import numpy as np
from scipy.linalg import blas, lapack

from occamkit._linalg import jittered_cholesky, matmul, mirrored
from occamkit._types import Array
from occamkit.inference._gp_evidence import GPEvidence, gaussian_log_density
from occamkit.kernels import Constant, Kernel, Product
from occamkit.kernels._stationary import Stationary

# Rows squared times columns. Beyond this, stored differences no longer stay in the cache.
_MOST_DIFFERENCES = 2**19
_DIFFERENCE_STEP = 1e-4
_BLOCK_ROWS = 128


class Evidence:
    """L = log N(y | 0, C), with C = K + noise_variance * diag(noise_factors), for any kernel."""

    def __init__(self, kernel: Kernel, X: Array, y: Array, noise_factors: float | Array) -> None:
        self.kernel, self.X, self.y, self.noise_factors = kernel, X, y, noise_factors
        self._tiled = GPEvidence(X, y, noise_factors)

    def cholesky(self, z: Array) -> Array:
        """Return C's lower factor, in an array that the next call overwrites."""
        return self._tiled.cholesky(self.kernel.with_theta(z[:-1]), math.exp(z[-1]))

    def value_and_gradient(self, z: Array) -> tuple[float, Array]:
        return self._tiled.value_and_gradient(self.kernel.with_theta(z[:-1]), math.exp(z[-1]))

    def best_rescaling(self, z: Array) -> tuple[float, float]:
        """Return the largest L over a common factor on kernel and noise, and that factor."""
        value, dual = gaussian_log_density(self.cholesky(z), self.y)
        n = len(dual)
        factor = max(blas.ddot(self.y, dual) / n, np.finfo(float).tiny)
        return value + 0.5 * n * (factor - 1 - math.log(factor)), factor

    def derivatives_times(self, z: Array, vector: Array) -> Array:
        """Return (dC/dz_j) vector for each j, shape (n, len(z))."""
        noise = math.exp(z[-1]) * self.noise_factors
        return np.column_stack([self._kernel_derivatives_times(z[:-1], vector), noise * vector])

    def _kernel_derivatives_times(self, theta: Array, vector: Array) -> Array:
        # By finite differences, since a pullback would have to be called once for each row.
        steps = _DIFFERENCE_STEP * np.eye(len(theta) + 1, len(theta))
        blocks = np.array_split(self.X, len(self.X) // _BLOCK_ROWS + 1)
        products = np.column_stack(
            [
                np.concatenate([matmul(kernel.forward(rows, self.X)[0], vector) for rows in blocks])
                for kernel in map(self.kernel.with_theta, theta + steps)
            ]
        )
        return (products[:, :-1] - products[:, -1:]) / _DIFFERENCE_STEP


class PairwiseEvidence(Evidence):
    """The same for an amplitude times a stationary kernel, from stored squared differences.

    On a few dozen rows, building kernel objects and pullbacks takes longer than the algebra.
    """

    def __init__(self, kernel: Product, X: Array, y: Array, noise_factors: float | Array) -> None:
        super().__init__(kernel, X, y, noise_factors)
        assert isinstance(kernel.right, Stationary)
        self._profile, self._log_units = kernel.right.profile, kernel.right.theta
        self._points = (X - X.mean(axis=0)) / np.exp(self._log_units)
        columns, rows = np.triu_indices(len(y), 1)
        self._pairs = columns * len(y) + rows
        differences = self._points[rows]
        differences -= self._points[columns]
        self._squares = self._pooled(np.square(differences, out=differences))
        self._matrix = np.zeros((len(y), len(y)), order="F")

    def cholesky(self, z: Array) -> Array:
        return self._factor(z, self._correlations(z[:-1])[0])

    def value_and_gradient(self, z: Array) -> tuple[float, Array]:
        correlations, slopes, weights = self._correlations(z[:-1])
        cholesky = self._factor(z, correlations)
        value, dual = gaussian_log_density(cholesky, self.y)
        inverse, _ = lapack.dpotri(cholesky, lower=True, overwrite_c=True)
        # This is -2 dL/dC, and each pair stands for two of its entries.
        slope = blas.dsyr(-1.0, dual, a=inverse, lower=True, overwrite_a=True)
        for_pairs, diagonal = slope.ravel(order="F").take(self._pairs), slope.diagonal()
        gradient = np.empty(len(z))
        gradient[0] = blas.ddot(for_pairs, correlations) + diagonal.sum() / 2
        gradient[1:-1] = weights * matmul(self._squares.T, for_pairs * slopes)
        gradient *= -math.exp(z[0])
        gradient[-1] = -math.exp(z[-1]) * (self.noise_factors * diagonal).sum() / 2
        return value, gradient

    def _kernel_derivatives_times(self, theta: Array, vector: Array) -> Array:
        correlations, slopes, weights = self._correlations(theta)
        for_amplitude = matmul(mirrored(self._filled(correlations, 1.0)), vector)
        S, x, v = mirrored(self._filled(slopes, 0.0)), self._points, vector[:, None]
        # The sum over k of S_ik (x_i - x_k)^2 v_k, with the square expanded.
        sums = x * (x * matmul(S, v) - 2 * matmul(S, x * v)) + matmul(S, x * x * v)
        return math.exp(theta[0]) * np.column_stack([for_amplitude, weights * self._pooled(sums)])

    def _correlations(self, theta: Array) -> tuple[Array, Array, Array]:
        """Return each pair's correlation k and -2 dk/d(r^2), and each column's weight in r^2."""
        weights = np.exp(2 * (self._log_units - theta[1:]))
        return *self._profile(matmul(self._squares, weights)), weights

    def _factor(self, z: Array, correlations: Array) -> Array:
        amplitude, noise = math.exp(z[0]), math.exp(z[-1]) * self.noise_factors
        covariances = amplitude * correlations
        return jittered_cholesky(lambda: self._filled(covariances, amplitude + noise))[0]

    def _filled(self, pairs: Array, diagonal: float | Array) -> Array:
        flat = self._matrix.ravel(order="F")
        flat[self._pairs], flat[:: len(self.y) + 1] = pairs, diagonal
        return self._matrix

    def _pooled(self, columns: Array) -> Array:
        return columns if len(self._log_units) > 1 else columns.sum(axis=1, keepdims=True)


def fastest_evidence(kernel: Kernel, X: Array, y: Array, noise_factors: float | Array) -> Evidence:
    """Return the evidence for kernels of this form. Its length scales should be typical of X."""
    if (
        isinstance(kernel, Product)
        and isinstance(kernel.left, Constant)
        and isinstance(kernel.right, Stationary)
        and kernel.right.hyperparameters == ("length_scale",)
        and 1 < len(X) <= _MOST_DIFFERENCES / X.size
    ):
        return PairwiseEvidence(kernel, X, y, noise_factors)
    return Evidence(kernel, X, y, noise_factors)
