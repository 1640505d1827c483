"""The evidence of a Gaussian process and its gradient, at close to LAPACK's own speed."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
from scipy.linalg import blas, lapack, qr

from occamkit._linalg import jittered_cholesky
from occamkit._types import Array
from occamkit.kernels import Kernel
from occamkit.kernels._base import RawPullback

# A tile and its few temporaries stay in the second-level cache.
_TILE = 192

Tile = tuple[slice, slice]


@lru_cache(maxsize=16)
def lower_tiles(n: int) -> tuple[Tile, ...]:
    """Return the rows and columns of blocks that cover an n x n lower triangle."""
    edges = np.linspace(0, n, math.ceil(n / _TILE) + 1).astype(int)
    spans = list(map(slice, edges[:-1], edges[1:]))
    return tuple((rows, columns) for j, columns in enumerate(spans) for rows in spans[j:])


def _cotangent_tiles(slope: Array) -> Iterator[tuple[Tile, Array]]:
    """Yield each lower tile and its cotangent from 2 dL/dK, whose diagonal is halved in place."""
    # An entry below the diagonal stands for its mirror image too.
    np.einsum("ii->i", slope)[:] *= 0.5
    for rows, columns in lower_tiles(len(slope)):
        tile = slope[rows, columns]
        yield (rows, columns), np.triu(tile.T).T if rows == columns else np.asfortranarray(tile)


def pull_lower(slope: Array, pullbacks: Iterable[RawPullback]) -> Array:
    """Return dL/dtheta from the lower triangle of 2 dL/dK, whose diagonal is halved in place."""
    tiles = zip(_cotangent_tiles(slope), pullbacks, strict=True)
    return np.add.reduce([pull(tile, False)[0] for (_, tile), pull in tiles])


def factor_covariance(
    kernel: Kernel,
    noise_variance: float | Array,
    X: Array,
    out: Array | None = None,
    pullbacks: dict[int, RawPullback] | None = None,
) -> tuple[Array, float]:
    """Return the lower Cholesky factor of K + noise_variance * I, and the jitter it needed.

    Only the lower triangle is built, in `out` (n, n, Fortran order) if given; the upper one is
    arbitrary. `pullbacks` collects each tile's.
    """
    matrix = np.zeros((len(X), len(X)), order="F") if out is None else out

    def build() -> Array:
        for index, (rows, columns) in enumerate(lower_tiles(len(X))):
            left = X[rows]
            # A kernel does less work when both sides are the same object.
            right = left if rows == columns else X[columns]
            matrix[rows, columns], pull = kernel.forward(left, right)
            if pullbacks is not None:
                pullbacks[index] = pull
        np.einsum("ii->i", matrix)[:] += noise_variance
        return matrix

    return jittered_cholesky(build)


def gaussian_log_density(cholesky: Array, y: Array) -> tuple[float, Array]:
    """Return log N(y | 0, C) and a = C^-1 y, given C's lower factor. y may have k columns."""
    if y.ndim == 1:
        # For one vector, two triangular solves are several times faster than potrs.
        dual = blas.dtrsv(cholesky, blas.dtrsv(cholesky, y, lower=True), lower=True, trans=True)
    else:
        dual = lapack.dpotrs(cholesky, y, lower=True)[0]
    # Sum logs: the determinant itself underflows for large n.
    log_det = 2 * np.log(cholesky.diagonal()).sum() * (y.size // len(y))
    return -0.5 * float((y * dual).sum() + log_det + y.size * math.log(2 * math.pi)), dual


class GPEvidence:
    """L = log N(y | 0, K + noise_variance * I) as a function of the kernel and the noise.

    One n x n array is reused throughout. Beside it, a gradient keeps half a matrix for an RBF
    kernel and a whole one for the other stationary kernels. `noise_factors` multiply each row's
    noise variance.
    """

    def __init__(self, X: Array, y: Array, noise_factors: float | Array = 1.0) -> None:
        self.X, self.y, self.noise_factors = np.ascontiguousarray(X), y, noise_factors
        self._matrix = np.zeros((len(y), len(y)), order="F")

    def cholesky(self, kernel: Kernel, noise_variance: float) -> Array:
        """Return the covariance's lower factor, in an array that the next call overwrites."""
        noise = noise_variance * self.noise_factors
        return factor_covariance(kernel, noise, self.X, self._matrix)[0]

    def value_and_gradient(self, kernel: Kernel, noise_variance: float) -> tuple[float, Array]:
        """Return L and its gradient for (kernel.theta, log noise_variance).

        dL/dC = (a a^T - C^-1) / 2, with a = C^-1 y, goes through the pullbacks tile by tile.
        """
        pullbacks: dict[int, RawPullback] = {}
        noise = noise_variance * self.noise_factors
        cholesky, _ = factor_covariance(kernel, noise, self.X, self._matrix, pullbacks)
        value, dual = gaussian_log_density(cholesky, self.y)
        inverse, _ = lapack.dpotri(cholesky, lower=True, overwrite_c=True)

        slope = blas.dsyr(-1.0, dual, a=inverse, lower=True, overwrite_a=True)
        for_theta = -pull_lower(slope, pullbacks.values())
        for_noise = -(noise * slope.diagonal()).sum()
        return value, np.append(for_theta, for_noise)


class MultiOutputEvidence:
    """L = sum_j log N(Y[:, j] | 0, K(X) + noise_variance * I), as a function of the inputs too.

    The p columns of Y (n, p) share one covariance, and so one factorisation.
    """

    def __init__(self, Y: Array) -> None:
        n, self._n_outputs = Y.shape
        # L depends on Y only through Y Y^T, which has a root of at most n columns.
        self._root = np.asfortranarray(qr(Y.T, mode="r")[0][:n].T if n < self._n_outputs else Y)
        self._matrix = np.zeros((n, n), order="F")

    def value_and_gradients(
        self, kernel: Kernel, noise_variance: float, X: Array
    ) -> tuple[float, Array, Array]:
        """Return L, its gradient for (kernel.theta, log noise_variance), and dL/dX.

        dL/dC = (A A^T - p C^-1) / 2, with A = C^-1 Y.
        """
        n, p = len(X), self._n_outputs
        pullbacks: dict[int, RawPullback] = {}
        cholesky, _ = factor_covariance(kernel, noise_variance, X, self._matrix, pullbacks)
        dual, _ = lapack.dpotrs(cholesky, self._root, lower=True)
        log_det = 2 * np.log(cholesky.diagonal()).sum()
        value = -0.5 * float((self._root * dual).sum() + p * (log_det + n * math.log(2 * math.pi)))
        inverse, _ = lapack.dpotri(cholesky, lower=True, overwrite_c=True)

        slope = blas.dsyrk(1.0, dual, beta=-p, c=inverse, lower=True, overwrite_c=True)
        for_theta, for_inputs = np.zeros(len(kernel.theta)), np.zeros(X.shape)
        for ((rows, columns), tile), pull in zip(
            _cotangent_tiles(slope), pullbacks.values(), strict=True
        ):
            theta, for_rows, for_columns = pull(tile, True)
            for_theta += theta
            for_inputs[rows] += for_rows
            for_inputs[columns] += for_columns
        return value, np.append(for_theta, noise_variance * slope.trace()), for_inputs
