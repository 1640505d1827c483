"""Many small positive definite systems at once, where LAPACK's cost a call would dominate."""

import numpy as np
from scipy.linalg import lapack

from occamkit._linalg import jittered_cholesky, matmul
from occamkit._types import Array


def product(a: Array, b: Array) -> Array:
    """Return a @ b in C order, so that each row of the result is contiguous."""
    return np.ascontiguousarray(matmul(b.T, a.T).T)


def solve_each(matrices: Array, right: Array) -> tuple[Array, Array, Array]:
    """Return the solutions (n, q), the inverses (m, q, q) and the log determinants (m,).

    matrices : (m, q, q), one for each row of `right` or, with m = 1, one for all. Overwritten.
    right : (n, q).
    """
    if not right.size:
        return np.zeros(right.shape), matrices, np.zeros(len(matrices))
    if len(matrices) == 1:
        root = _inverse_root(matrices[0])
        log_det = -2 * np.log(root.diagonal()).sum(keepdims=True)
        return product(product(right, root), root.T), product(root, root.T)[None], log_det
    # numba is slow to load, and only missing cells need it.
    from occamkit.latent._lockstep_cholesky import solve_in_place

    matrices = np.ascontiguousarray(matrices)
    solutions, log_dets = np.array(right, order="C"), np.zeros(len(matrices))
    solve_in_place(matrices, solutions, log_dets)
    return solutions, matrices, log_dets


def _inverse_root(matrix: Array) -> Array:
    """Return L^-T, for matrix = L L'."""
    factor, failed = lapack.dpotrf(matrix, lower=True)
    if failed:
        # At a unit diagonal, the jitter for the large entries cannot swamp the small ones.
        sizes = np.sqrt(matrix.diagonal())[:, None]
        factor = sizes * jittered_cholesky(lambda: matrix / sizes / sizes.T, clean=True)[0]
    return lapack.dtrtri(factor, lower=True)[0].T
