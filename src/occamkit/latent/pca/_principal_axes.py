"""Principal axes of a scatter matrix F^T F, from its factor F: centred rows, or their root."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import blas, eigvalsh, svd, svdvals

from occamkit._linalg import matmul
from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.errors import NumericalError
from occamkit.latent._leading_eigenpairs import dense_eigenpairs, lanczos_eigenpairs, stable_signs

_EPS = np.finfo(float).eps
# Squaring F loses eps / (relative eigenvalue), so this keeps about ten digits.
_MIN_SQUARED_SHARE = 1e-6


@dataclass(frozen=True, eq=False)
class Axes:
    """The leading axes of a scatter. Sizes are in `unit`s, so that their squares are safe.

    directions : (k, d) orthonormal rows.
    lengths : (k,) singular values of F, descending; exactly 0 where only rounding is left.
    residual : the sum of the squares of the other singular values.
    """

    directions: Array
    lengths: Array
    residual: float
    unit: float

    def shares(self) -> Array:
        """Return each axis's share of the scatter; zeros if there is none."""
        squares = self.lengths**2
        return squares / (squares.sum() + self.residual or 1.0)


def centered_rows(X: Array) -> tuple[Array, Array]:
    """Return the mean, and a centred copy of X in which constant columns are exactly zero."""
    check_memory(X.size, f"Centring {len(X):,} rows", "Pass the rows to partial_fit in batches.")
    rows = X - X[0]
    shift = rows.mean(axis=0)
    rows -= shift
    return X[0] + shift, rows


def relative_spectrum(factor: Array, *, accurate: bool) -> Array:
    """Return the d eigenvalues of F^T F, descending, in an arbitrary unit."""
    spectrum = np.zeros(factor.shape[1])
    if factor.size:
        _check_dense_memory(factor.shape)
        factor = factor / _unit(factor)
        if accurate:
            values = _without_rounding(svdvals(factor, check_finite=False), factor.shape) ** 2
        else:
            values = np.maximum(eigvalsh(smaller_gram(factor), check_finite=False)[::-1], 0.0)
        spectrum[: len(values)] = values
    return spectrum


def dense_axes(factor: Array, count: int, *, may_square: bool = True) -> Axes:
    """Return `count` axes from the smaller of F^T F and F F^T, or by SVD if that loses digits."""
    _check_dense_memory(factor.shape)
    unit = _unit(factor)
    factor = factor if unit == 1 else factor / unit
    if may_square and 0 < count <= len(factor):
        values, vectors = dense_eigenpairs(smaller_gram(factor), count)
        if values[-1] > _MIN_SQUARED_SHARE * values[0]:
            lengths = np.sqrt(values)
            if len(factor) < factor.shape[1]:
                vectors = matmul(factor.T, vectors) / lengths
            return _signed(vectors, lengths, _residual(factor, vectors, lengths), unit)
    # Rows of zeros make the SVD complete the basis.
    if (lacking := max(count, 1) - len(factor)) > 0:
        factor = np.vstack([factor, np.zeros((lacking, factor.shape[1]))])
    vectors, lengths, _ = svd(factor.T, full_matrices=False, check_finite=False)
    lengths = _without_rounding(lengths, factor.shape)
    return _signed(vectors[:, :count], lengths[:count], np.sum(lengths[count:] ** 2), unit)


def truncated_axes(factor: Array, count: int, rng: np.random.Generator, tol: float) -> Axes:
    """Return `count` axes by Lanczos iteration, which forms neither F^T F nor F F^T."""
    unit = _unit(factor)

    def product(vector: Array) -> Array:
        return matmul(factor.T, matmul(factor, vector / unit) / unit)

    values, vectors = lanczos_eigenpairs(product, factor.shape[1], count, rng, tol)
    if not values[-1] > _MIN_SQUARED_SHARE * values[0]:
        return dense_axes(factor, count, may_square=False)
    lengths = np.sqrt(values)
    return _signed(vectors, lengths, _residual(factor, vectors, lengths, unit), unit)


def sparse_axes(X: Any, count: int, rng: np.random.Generator, tol: float) -> tuple[Array, Axes]:
    """Return the mean and `count` axes of a CSR matrix, centring inside each product."""
    n, d = X.shape
    unit = _unit(X.data)
    scaled = X / unit
    scaled.sum_duplicates()
    mean = np.ravel(scaled.sum(axis=0)) / n

    def product(vector: Array) -> Array:
        scores = scaled @ vector
        scores -= scores.mean()
        return scaled.T @ scores - mean * scores.sum()

    values, vectors = lanczos_eigenpairs(product, d, count, rng, tol)
    if not values[-1] > _MIN_SQUARED_SHARE * values[0]:
        _check_dense_memory(X.shape)
        center, rows = centered_rows(X.toarray())
        return center, dense_axes(rows, count, may_square=False)
    n_zeros = n - np.bincount(scaled.indices, minlength=d)
    total = np.sum((scaled.data - mean[scaled.indices]) ** 2) + np.sum(n_zeros * mean**2)
    return mean * unit, _signed(vectors, np.sqrt(values), max(total - values.sum(), 0.0), unit)


def _unit(values: Array) -> float:
    """Return 1 if squares are safe, or else a power of two, which divides exactly."""
    largest = max(values.max(initial=0.0), -values.min(initial=0.0))
    if not np.isfinite(largest):
        raise NumericalError("The data is too large for double precision. Rescale it.")
    return 1.0 if 1e-30 < largest < 1e30 else float(np.ldexp(1.0, np.frexp(largest)[1] - 1))


def _check_dense_memory(shape: tuple[int, ...]) -> None:
    check_memory(
        3 * shape[0] * shape[1] + 4 * min(shape) ** 2,
        f"Decomposing a matrix of {shape[0]:,} by {shape[1]:,}",
        "Ask for a few components, and put the columns on similar scales.",
    )


def smaller_gram(factor: Array) -> Array:
    """Return the lower triangle of F F^T for a wide factor, and of F^T F otherwise."""
    wide = len(factor) < factor.shape[1]
    if factor.flags.f_contiguous:
        return blas.dsyrk(1.0, factor, trans=not wide, lower=True)
    return blas.dsyrk(1.0, factor.T, trans=wide, lower=True)


def _without_rounding(lengths: Array, shape: tuple[int, ...]) -> Array:
    return np.where(lengths > 4 * max(shape) * _EPS * lengths[0], lengths, 0.0)


def _residual(factor: Array, vectors: Array, lengths: Array, unit: float = 1.0) -> float:
    """Return the scatter that the axes leave: by subtraction, unless that cancels."""
    if len(lengths) == min(factor.shape):
        return 0.0
    blocks = [factor[start : start + 256] for start in range(0, len(factor), 256)]
    total = (blas.dnrm2(factor.ravel(order="K")) / unit) ** 2
    if (residual := total - np.sum(lengths**2)) > _MIN_SQUARED_SHARE * total:
        return float(residual)
    errors = (block - matmul(matmul(block, vectors), vectors.T) for block in blocks)
    measured = float(sum(np.sum((error / unit) ** 2) for error in errors))
    rounding = (4 * max(factor.shape) * _EPS * lengths[0]) ** 2
    return measured if measured > rounding else 0.0


def _signed(vectors: Array, lengths: Array, residual: float, unit: float) -> Axes:
    directions = np.ascontiguousarray((vectors * stable_signs(vectors)).T)
    return Axes(directions, lengths, float(residual), unit)
