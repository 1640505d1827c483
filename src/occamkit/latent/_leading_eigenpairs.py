"""The largest eigenvalues of a symmetric matrix, and a sign for their eigenvectors."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy.linalg import LinAlgError, eigh
from scipy.sparse.linalg import ArpackError, ArpackNoConvergence, LinearOperator, eigsh

from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.errors import NumericalError

Product = Callable[[Array], Array]

# Entries or eigenvalues this close, relative to the largest, differ only by rounding.
_TIE = 1e-9
_SEARCH_TOLERANCE = 1e-3
_SHIFT = 1e-6


def lanczos_pays(size: int, count: int) -> bool:
    """Say whether `count` eigenpairs are few enough for Lanczos to beat a dense solver."""
    return size > 500 and 0 < count <= size // 40


def dense_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """Return the largest eigenvalues, descending, and their vectors as columns.

    The lower triangle is read, and may be overwritten.
    """
    size, values = len(matrix), np.empty(0)
    if count < size // 4:
        with suppress(LinAlgError):
            wanted = (size - count, size - 1)
            values, vectors = eigh(matrix, subset_by_index=wanted, check_finite=False)
    # LAPACK's solver for a subset can fail, or return too few, when many eigenvalues tie.
    if len(values) < count:
        values, vectors = eigh(matrix, driver="evd", overwrite_a=True, check_finite=False)
    return values[::-1][:count].copy(), np.asfortranarray(vectors[:, ::-1][:, :count])


def lanczos_eigenpairs(
    product: Product,
    size: int,
    count: int,
    rng: np.random.Generator,
    tol: float = 0.0,
    max_iter: int | None = None,
) -> tuple[Array, Array]:
    """As `dense_eigenpairs`, for a matrix known by its product with a vector; count < size."""
    start = rng.normal(size=size)
    unit = float(np.abs(product(start)).max())
    if unit == 0:
        return np.zeros(count), np.eye(size, count, order="F")

    def solve(operator: Product, wanted: int, accuracy: float) -> tuple[Array, Array]:
        # ARPACK's tolerance is relative to each eigenvalue, so zeros need a shift to converge.
        def shifted(vector: Array) -> Array:
            return operator(vector.ravel()) / unit + _SHIFT * vector.ravel()

        matrix = LinearOperator((size, size), shifted, dtype=np.float64)
        first = rng.normal(size=size)
        try:
            values, vectors = eigsh(
                matrix, wanted, which="LA", v0=first, tol=accuracy, maxiter=max_iter
            )
        except ArpackError as error:
            capped = max_iter is not None and isinstance(error, ArpackNoConvergence)
            raise NumericalError(
                f"The Lanczos iteration stopped at max_iter={max_iter}. Raise max_iter."
                if capped
                else "The Lanczos iteration did not converge. Choose the full or dense solver."
            ) from error
        return (values - _SHIFT) * unit, vectors

    def deflated(vector: Array) -> Array:
        return product(vector) - matmul(vectors, values * matmul(vectors.T, vector))

    # One starting vector can miss copies of a repeated eigenvalue, so look in what is left.
    values, vectors = solve(product, count, tol)
    for _ in range(count - 1):
        last = values.argmin()
        bar = max(values[last], 0.0) + max(_TIE, tol) * np.abs(values).max()
        if solve(deflated, 1, _SEARCH_TOLERANCE)[0][0] <= bar:
            break
        values[[last]], vectors[:, [last]] = solve(deflated, 1, tol)
    order = np.argsort(-values, kind="stable")
    return values[order], np.asfortranarray(vectors[:, order])


def stable_signs(columns: Array) -> Array:
    """Return the sign of each column's largest entry; of the first, where several tie."""
    sizes = np.abs(columns)
    first = (sizes >= (1 - _TIE) * sizes.max(axis=0)).argmax(axis=0)
    return np.where(columns[first, np.arange(columns.shape[1])] < 0, -1.0, 1.0)
