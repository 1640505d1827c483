"""Titsias's collapsed lower bound on the evidence, and its gradient, from sums over the rows.

With inducing points Z, k(Z, Z) = L L^T, features V = k(X, Z) L^-T and noise variance s:

    F = log N(y | 0, V V^T + s I) - sum_i (k(x_i, x_i) - |v_i|^2) / (2 s)

This is Bayesian linear regression on V with weights w ~ N(0, I), less a penalty for the prior
variance that V misses. The weights' posterior precision is B = I + V^T V / s.
"""

import math
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
from scipy.linalg import blas, lapack

from occamkit._linalg import jittered_cholesky, matmul, mirrored
from occamkit._types import Array
from occamkit.errors import NumericalError
from occamkit.gp._rows import Rows
from occamkit.kernels import Kernel

# The inducing values are observed with this share of their variance as noise. F stays a bound,
# and stays smooth when two inducing points meet.
INDUCING_NOISE = 1e-10
# Rows go through in blocks of about this many kernel values, which stay in the processor's cache.
_BLOCK_VALUES = 2**17
_DIAGONAL_TILE = 128


def row_blocks(n_rows: int, n_inducing: int) -> list[slice]:
    """Split the rows so that a block's kernel values take bounded memory."""
    size = max(_BLOCK_VALUES // n_inducing, 256)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


@dataclass(frozen=True, eq=False)
class InducingFeatures:
    """The map from x to v = L^-1 k(Z, x)."""

    kernel: Kernel
    points: Array
    inverse_root: Array

    @classmethod
    def at(cls, kernel: Kernel, points: Array) -> "InducingFeatures":
        def build() -> Array:
            gram = np.array(kernel.forward(points, points)[0], order="F")
            np.einsum("ii->i", gram)[:] *= 1 + INDUCING_NOISE
            return gram

        root, _ = jittered_cholesky(build, clean=True)
        # Multiplying by a triangular inverse is about twice as fast as solving.
        return cls(kernel, points, lapack.dtrtri(root, lower=True)[0])

    def whiten(self, cross: Array) -> Array:
        """Return V (b, m) for cross = k(X, Z)."""
        return blas.dtrmm(1.0, self.inverse_root, cross, side=1, lower=1, trans_a=1)


@dataclass(frozen=True, eq=False)
class FeatureSums:
    """All that F needs from the rows. Those of two sets of rows add."""

    n: int
    scatter: Array  # The lower triangle of V^T V.
    projection: Array  # V^T y.
    squares: float  # y^T y.
    missed_variance: float  # The sum of k(x, x) - |v|^2.

    def __add__(self, other: "FeatureSums") -> "FeatureSums":
        return FeatureSums(*map(add, vars(self).values(), vars(other).values()))

    def amplified(self, factor: float) -> "FeatureSums":
        """Return the sums for the kernel times `factor`."""
        scatter, projection = factor * self.scatter, math.sqrt(factor) * self.projection
        return FeatureSums(self.n, scatter, projection, self.squares, factor * self.missed_variance)


def feature_sums(
    X: Array, y: Array, _weights: None, features: InducingFeatures, prior_mean: float
) -> FeatureSums:
    """Summarise one chunk of rows."""
    kernel, m = features.kernel, len(features.points)
    scatter, projection = np.zeros((m, m), order="F"), np.zeros(m)
    squares = missed = 0.0
    for block in row_blocks(len(X), m):
        V = features.whiten(kernel.forward(X[block], features.points)[0])
        targets = y[block] - prior_mean
        scatter = blas.dsyrk(1.0, V, beta=1.0, c=scatter, trans=1, lower=1, overwrite_c=1)
        projection += matmul(V.T, targets)
        squares += float(np.sum(targets * targets))
        missed += float(np.sum(kernel.diagonal(X[block]) - np.einsum("ij,ij->i", V, V)))
    return FeatureSums(len(X), scatter, projection, squares, missed)


@dataclass(frozen=True, eq=False)
class Bound:
    """F, and the posterior N(weights, B^-1) that attains it, with B = root root^T."""

    value: float
    weights: Array
    root: Array

    @classmethod
    def of(cls, sums: FeatureSums, noise_variance: float) -> "Bound":
        precision = sums.scatter / noise_variance
        np.einsum("ii->i", precision)[:] += 1
        root, info = lapack.dpotrf(precision, lower=True, overwrite_a=True)
        if info or not np.isfinite(root.diagonal()).all():
            raise NumericalError(
                f"A noise variance of {noise_variance:.3g} is too small to compute with, beside "
                "this kernel's values. Raise noise_variance, or use GPRegressor."
            )
        weights = lapack.dpotrs(root, sums.projection / noise_variance, lower=True)[0]
        misfit = sums.squares - np.sum(weights * sums.projection) + sums.missed_variance
        log_det = (
            sums.n * math.log(2 * math.pi * noise_variance) + 2 * np.log(root.diagonal()).sum()
        )
        return cls(-0.5 * float(misfit / noise_variance + log_det), weights, root)


def bound_and_gradients(
    rows: Rows, prior_mean: float, kernel: Kernel, noise_variance: float, points: Array, move: bool
) -> tuple[float, Array, Array | float]:
    """Return F, its gradient for (kernel.theta, log noise_variance) and, with `move`, for Z.

    With residuals e = y - V w, and a = L^-T w:

        dF/dk(X, Z) = (V (I - B^-1) L^-1 + e a^T) / s
        dF/dk(Z, Z) = -L^-T (B - 2 I + B^-1 + w w^T) L^-1 / 2
        dF/dk(x, x) = -1 / (2 s)
    """
    features = InducingFeatures.at(kernel, points)
    sums = rows.reduce(feature_sums, features, prior_mean)
    bound = Bound.of(sums, noise_variance)
    weights, inverse_root = bound.weights, features.inverse_root
    explained = np.eye(len(points)) - mirrored(lapack.dpotri(bound.root, lower=True)[0])

    def unwhitened(matrix: Array) -> Array:
        return blas.dtrmm(1.0, inverse_root, matrix, side=1, lower=1)

    slopes = rows.reduce(_cross_slopes, features, prior_mean, weights, unwhitened(explained), move)
    inner = mirrored(sums.scatter) / noise_variance - explained + np.outer(weights, weights)
    for_gram = unwhitened(unwhitened(-0.5 * inner).T)
    np.einsum("ii->i", for_gram)[:] *= 1 + INDUCING_NOISE
    for_theta, for_left, for_right = kernel.forward(points, points)[1](for_gram, move)

    misfit = (slopes.squared_residuals + sums.missed_variance) / noise_variance
    for_noise = 0.5 * (misfit + explained.trace() - sums.n)
    gradient = np.append(for_theta + slopes.theta / noise_variance, for_noise)
    return bound.value, gradient, for_left + for_right + slopes.points / noise_variance


@dataclass(frozen=True, eq=False)
class _Slopes:
    """s times the part of the gradient that is a sum over the rows, and e^T e."""

    theta: Array
    points: Array | float
    squared_residuals: float

    def __add__(self, other: "_Slopes") -> "_Slopes":
        return _Slopes(*map(add, vars(self).values(), vars(other).values()))


def _cross_slopes(
    X: Array,
    y: Array,
    _weights: None,
    features: InducingFeatures,
    prior_mean: float,
    weights: Array,
    explained: Array,
    move: bool,
) -> _Slopes:
    kernel, points = features.kernel, features.points
    dual = matmul(features.inverse_root.T, weights)

    def of_block(block: slice) -> _Slopes:
        cross, pull = kernel.forward(X[block], points)
        # Folding this step into `explained` would square L's condition number, and drown the
        # gradient in rounding when the length scales are long.
        V = features.whiten(cross)
        residuals = y[block] - prior_mean - matmul(V, weights)
        cotangent = blas.dger(1.0, residuals, dual, a=matmul(V, explained), overwrite_a=1)
        for_theta, _, for_points = pull(cotangent, move)
        return _Slopes(for_theta, for_points, float(np.sum(residuals * residuals)))

    start = _Slopes(-0.5 * _trace_gradient(kernel, X), 0.0, 0.0)
    return reduce(add, map(of_block, row_blocks(len(X), len(points))), start)


def _trace_gradient(kernel: Kernel, X: Array) -> Array:
    """Return the gradient of the sum of k(x, x) for kernel.theta."""
    theta = kernel.theta
    # A diagonal that is also constant at unrelated hyperparameters does not depend on x at all.
    other = kernel.with_theta(theta + 0.1 * np.cos(np.arange(len(theta))))
    blocks = row_blocks(len(X), 16)
    if all((k.diagonal(X[b]) == k.diagonal(X[:1])).all() for k in (kernel, other) for b in blocks):
        return kernel.forward(X[:1], X[:1])[1](np.full((1, 1), float(len(X))), False)[0]
    tiles = (X[start : start + _DIAGONAL_TILE] for start in range(0, len(X), _DIAGONAL_TILE))
    slopes = (kernel.forward(tile, tile)[1](np.eye(len(tile)).T, False)[0] for tile in tiles)
    return reduce(add, slopes)
