"""Principal axes in a kernel's feature space, as combinations of the features of some points."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas

from occamkit._caller import warn
from occamkit._estimator._kernel_blocks import kernel_blocks, lower_gram
from occamkit._estimator._kernel_inputs import Points
from occamkit._linalg import matmul, reciprocal
from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.errors import DataWarning, NumericalError
from occamkit.kernels import Kernel
from occamkit.latent._leading_eigenpairs import dense_eigenpairs, lanczos_eigenpairs, stable_signs

# From this many rows, fewer passes over the kernel matrix repay loading a compiled loop.
_PACKED_ROWS = 6000
# Eigenvalues below this share of the largest count as zero.
_NEGLIGIBLE = 1e-12
# Rounding, even in float32, takes none further below zero than this share.
_INDEFINITE = 1e-5


class Lanczos(NamedTuple):
    """The settings of the iterative solver."""

    rng: np.random.Generator
    tol: float
    max_iter: int | None


@dataclass(frozen=True, eq=False)
class KernelAxes:
    """k axes for n rows, in terms of m points. The scores of x are (k(x, points) - means) coef.

    eigenvalues, eigenvectors : (k,) and (n, k), of the centred kernel matrix.
    coef : (m, k) each axis as a combination of the points' features.
    mean_coef : (m,) the rows' mean feature as such a combination.
    means : (m,) mean over the rows of k(row, point).
    """

    eigenvalues: Array
    eigenvectors: Array
    coef: Array
    mean_coef: Array
    means: Array


def exact_axes(kernel: Kernel, X: Points, count: int, lanczos: Lanczos | None) -> KernelAxes:
    """Return the leading axes of H K H, where H subtracts the mean. The points are X itself."""
    n = len(X)
    packs = lanczos is not None and lanczos.max_iter is None and n >= _PACKED_ROWS
    matrix = n * (n / 2 + 600) if packs else n * n
    check_memory(
        matrix + 5.0 * n * max(count, 10) if lanczos else 4.0 * matrix,
        f"Kernel PCA of {n:,} rows",
        "Set n_landmarks, such as 1000, for the Nystrom approximation; or use PCA.",
    )
    if packs:
        from occamkit.latent.kernel_pca._packed_gram import PackedGram, block_eigenpairs

        gram: Any = PackedGram(kernel, X)
        times = gram.times
    else:
        gram = lower_gram(kernel, X)
        times = partial(blas.dsymv, 1.0, gram, lower=True)
    means = _finite(times(np.full(n, 1 / n)))
    size = max(np.abs(gram.diagonal()).max(), np.abs(means).max())

    def product(vectors: Array) -> Array:
        image = times(vectors - vectors.mean(axis=0))
        return image - image.mean(axis=0)

    if lanczos:
        found = block_eigenpairs(product, n, count, lanczos.rng, lanczos.tol) if packs else None
        values, vectors = found or lanczos_eigenpairs(product, n, count, *lanczos)
    else:
        gram -= means
        gram -= (means - means.mean())[:, None]
        values, vectors = dense_eigenpairs(gram, count)
    values = _trusted(values, n * size)
    vectors *= stable_signs(vectors)
    # Coefficients that sum to zero take the new point's own mean out of its kernel row.
    coef = (vectors - vectors.mean(axis=0)) * reciprocal(np.sqrt(values))
    return KernelAxes(values, vectors, coef, np.full(n, 1 / n), means)


def nystrom_axes(kernel: Kernel, X: Points, landmarks: Points, count: int) -> KernelAxes:
    """Return the principal axes of the features k(x, L) k(L, L)^(-1/2), for landmarks L."""
    n, m = len(X), len(landmarks)
    check_memory(
        6.0 * m * m + 4.0 * n * count,
        f"Kernel PCA of {n:,} rows with {m:,} landmarks",
        "Lower n_landmarks or n_components.",
    )
    gram = lower_gram(kernel, landmarks)
    shift = _finite(blas.dsymv(1 / m, gram, np.ones(m), lower=True))
    size = max(np.abs(gram.diagonal()).max(), np.abs(shift).max())
    values, vectors = dense_eigenpairs(gram, m)
    whitener = vectors * reciprocal(np.sqrt(_non_negative(values, 0.0)))
    scatter, gap = np.zeros((m, m), order="F"), np.zeros(m)
    for _, block in kernel_blocks(kernel, X, landmarks):
        # The landmarks' mean is near the rows', so the scatter about it does not cancel.
        block = block - shift
        gap += block.sum(axis=0) / n
        features = matmul(block, whitener)
        scatter = blas.dsyrk(1.0, features, 1.0, scatter, trans=True, lower=True, overwrite_c=True)
    scatter = blas.dsyr(-float(n), matmul(whitener.T, gap), a=scatter, lower=True, overwrite_a=True)
    values, directions = dense_eigenpairs(_finite(scatter), count)
    values, means = _trusted(values, n * size), shift + gap
    coef = matmul(whitener, directions) * (values > 0)
    vectors = project(kernel, X, landmarks, means, coef) * reciprocal(np.sqrt(values))
    signs, mean_coef = stable_signs(vectors), matmul(whitener, matmul(whitener.T, means))
    return KernelAxes(values, vectors * signs, coef * signs, mean_coef, means)


def project(kernel: Kernel, X: Points, points: Points, means: Array, coef: Array) -> Array:
    """Return the scores (n, k) of X."""
    blocks = kernel_blocks(kernel, X, points)
    return _finite(np.vstack([matmul(block - means, coef) for _, block in blocks]))


def _finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise NumericalError("The kernel's values are too large for double precision. Rescale X.")
    return values


def _trusted(values: Array, bound: float) -> Array:
    """Zero the eigenvalues that are rounding, given a bound on those before centring."""
    rounding = 4 * np.finfo(float).eps * bound
    if values[0] <= 1e4 * rounding:
        warn(
            "The kernel is nearly constant on these rows, so the components are zero or mostly "
            "rounding error. Check that the rows differ, centre and scale X, or narrow the kernel.",
            DataWarning,
        )
    return _non_negative(values, rounding)


def _non_negative(values: Array, rounding: float) -> Array:
    if values[-1] < -max(_INDEFINITE * values[0], rounding):
        warn(
            "The kernel is not positive semi-definite on these rows: beside an eigenvalue of "
            f"{values[0]:.3g} it has one of {values[-1]:.3g}. Negative ones are treated as zero. "
            "Use a valid kernel, such as 'rbf'.",
            DataWarning,
        )
    return np.where(values > max(_NEGLIGIBLE * values[0], rounding), values, 0.0)
