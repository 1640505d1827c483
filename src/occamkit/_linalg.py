"""Dense linear algebra through scipy's BLAS and LAPACK alone.

numpy and scipy each ship an OpenBLAS with its own spinning threads, so a loop that alternates
between `@` and LAPACK runs at half speed. Hot loops multiply with `matmul` instead.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack, svd

from occamkit._types import Array, Mask
from occamkit.errors import NumericalError

# Relative to the mean of the diagonal. A matrix that needs more is indefinite, not rounded.
_JITTERS = (0.0, 1e-12, 1e-10, 1e-8, 1e-6, 1e-4)
# Outside this range a sum of squares may vanish or overflow.
SQUARABLE = (1e-140, 1e140)
# Up to this many rows and columns, a direct SVD is quick.
_SMALL_SVD = 40
_BLOCK_DOUBLES, _SAMPLE_ROWS = 2**15, 256


def _as_fortran(matrix: Array) -> tuple[Array, bool]:
    """Return the matrix or its transpose, whichever BLAS can read without a copy."""
    return (matrix, False) if matrix.flags.f_contiguous else (matrix.T, True)


def matmul(a: Array, b: Array) -> Array:
    """Return a @ b for a matrix a and a matrix or vector b. A matrix result is in Fortran order."""
    if not (a.size and b.size):
        return a @ b
    a, transpose_a = _as_fortran(a)
    if b.ndim == 1:
        return blas.dgemv(1.0, a, b, trans=transpose_a)
    b, transpose_b = _as_fortran(b)
    return blas.dgemm(1.0, a, b, trans_a=transpose_a, trans_b=transpose_b)


def row_gram(matrix: Array) -> Array:
    """Return the lower triangle of matrix @ matrix^T, with zeros above it."""
    stored, transposed = _as_fortran(matrix)
    return blas.dsyrk(1.0, stored, trans=transposed, lower=True)


def is_squarable(sizes: Array) -> Mask:
    """Return where a sum of squares of this size neither vanishes nor overflows. NaN is not."""
    return (sizes > SQUARABLE[0]) & (sizes < SQUARABLE[1])


def column_norms(matrix: Array) -> Array:
    """Return the length of each column, even where its squares would overflow or vanish."""
    norms = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    usual = is_squarable(norms)
    if not usual.all():
        norms[~usual] = np.hypot.reduce(matrix[:, ~usual], axis=0, initial=0.0)
    return norms


def thin_svd(matrix: Array, digits: int = 13) -> tuple[Array, Array, Array]:
    """Return U (n, r), falling s (r,) and V (d, r) with matrix = U diag(s) V^T, r = min(n, d).

    The smaller Gram matrix is decomposed instead, which is faster, if that keeps so many `digits`.
    """
    n, d = matrix.shape
    if not matrix.size:
        return np.zeros((n, 0)), np.zeros(0), np.zeros((d, 0))
    if n < d:
        # LAPACK is faster on a tall matrix than on its transpose.
        return thin_svd(matrix.T, digits)[::-1]
    if n > _SMALL_SVD:
        gram = row_gram(matrix.T)
        if SQUARABLE[0] < gram.diagonal().max() < SQUARABLE[1]:
            squares, right, info = lapack.dsyevd(gram, lower=True, overwrite_a=True)
            # A Gram matrix loses eps / (its smallest eigenvalue over its largest).
            if not info and squares[0] > 10.0 ** (digits - 16) * squares[-1]:
                right, values = right[:, ::-1].copy(), np.sqrt(squares[::-1])
                return matmul(matrix, right / values), values, right
    left, values, right = svd(matrix, full_matrices=False, check_finite=False)
    return left, values, right.T


def squared_distances(rows: Array, along: Array, basis: Array) -> Array:
    """Return each row's squared distance from an orthonormal basis, given along = rows @ basis."""
    whole = np.einsum("ij,ij->i", rows, rows)
    squares = whole - np.einsum("ij,ij->i", along, along)
    # Near the basis that difference cancels.
    if (near := np.flatnonzero(squares < 0.01 * whole)).size:
        across = rows[near] - matmul(along[near], basis.T)
        squares[near] = np.einsum("ij,ij->i", across, across)
    return squares


def mirrored(lower: Array) -> Array:
    """Return the symmetric matrix that has this lower triangle. The upper one is not used."""
    return np.where(np.tri(len(lower), dtype=bool), lower, lower.T)


def jittered_cholesky(build: Callable[[], Array], *, clean: bool = False) -> tuple[Array, float]:
    """Return the lower Cholesky factor of a covariance, and the jitter that its diagonal needed.

    `build` returns the matrix, of which the lower triangle is read. It is factorised in place
    when in Fortran order, so `build` is called again for each larger jitter. The factor's upper
    triangle is left as it was, or with `clean` set to zero.
    """
    for relative in _JITTERS:
        matrix = build()
        diagonal = np.einsum("ii->i", matrix)
        size = float(diagonal.sum() / len(diagonal))
        if not math.isfinite(size):
            break
        if relative:
            diagonal += relative * size
        # A pivot that is all rounding error passes LAPACK's test, yet ruins every solve.
        smallest_pivots = np.sqrt(1e-14 * np.abs(diagonal))
        factor, info = lapack.dpotrf(matrix, lower=True, clean=clean, overwrite_a=True)
        if info == 0 and (factor.diagonal() > smallest_pivots).all():
            return factor, relative * size
    raise NumericalError(
        "The covariance matrix is not positive definite, even with jitter. "
        "Check that the kernel is valid for these inputs, or add noise."
    )


def binary_size(largest: Array) -> Array:
    """Return a power of two near each value. Dividing by it is exact, and keeps squares finite."""
    return np.ldexp(1.0, np.frexp(largest)[1] - 1)


def column_mean_and_spread(X: Array) -> tuple[Array, Array]:
    """Return each column's mean and standard deviation; 0 where it varies only by rounding."""
    mean, std = weighted_mean_and_std(X.astype(np.float64, copy=False), np.full(len(X), 1 / len(X)))
    return mean, np.where(std > 4 * np.finfo(float).eps * np.abs(mean), std, 0.0)


@np.errstate(over="ignore", invalid="ignore")
def weighted_mean_and_std(X: Array, shares: Array) -> tuple[Array, Array]:
    """Return each column's mean and standard deviation, under row weights that sum to one.

    A column that holds NaN or infinity gets a standard deviation of NaN.
    """
    mean, variance = _mean_and_variance(X, shares)
    std = np.sqrt(variance)
    if (doubtful := ~is_squarable(std)).any():
        columns = X[:, doubtful]
        size = binary_size(np.maximum(columns.max(axis=0), -columns.min(axis=0)))
        columns /= size
        scaled_mean, variance = _mean_and_variance(columns, shares)
        mean[doubtful], std[doubtful] = scaled_mean * size, np.sqrt(variance) * size
    return mean, std


def _mean_and_variance(X: Array, shares: Array) -> tuple[Array, Array]:
    sample = X[:: 1 + len(X) // _SAMPLE_ROWS]
    # Columns whose means are within their spread need no shift, which saves a copy.
    is_long = len(X) > 2 * _SAMPLE_ROWS and X.flags.c_contiguous
    if is_long and (np.abs(sample.mean(axis=0)) < 2 * sample.std(axis=0)).all():
        mean, variance = _moments_about(None, X, shares)
        if (mean**2 < 16 * variance).all():
            return mean, variance
    # Differences from one row are free of offsets, and exactly zero in a constant column. The
    # heaviest row is within sqrt(n) standard deviations of the mean, so little cancels.
    shift = X[shares.argmax()]
    mean, variance = _moments_about(shift, X, shares)
    return shift + mean, variance


def _moments_about(shift: Array | None, X: Array, shares: Array) -> tuple[Array, Array]:
    """Return the mean and variance of X - shift."""
    first, second = np.zeros((2, X.shape[1]))
    size = max(_BLOCK_DOUBLES // (X.shape[1] or 1), 16)
    # Between arrays of one shape numpy runs a single loop, and not a short one for each row.
    shifts = np.empty_like(X[:size])
    shifts[:] = 0.0 if shift is None else shift
    buffer = np.empty_like(shifts)
    for start in range(0, len(X), size):
        block, part = X[start : start + size], shares[start : start + size]
        buffer = buffer[: len(part)]
        if shift is not None:
            block = np.subtract(block, shifts[: len(part)], out=buffer)
        first += matmul(block.T, part)
        second += matmul(np.square(block, out=buffer).T, part)
    return first, np.maximum(second - first**2, 0.0)


def reciprocal(scale: Array) -> Array:
    """Return 1 / scale, and 0 for 0, which leaves out a column or direction that does not vary."""
    return np.divide(1.0, scale, out=np.zeros_like(scale), where=scale > 0)
