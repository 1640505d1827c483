"""Many small positive definite systems at once, where LAPACK's cost a call would dominate."""

import math

import numpy as np

from occamkit._jit import compiled
from occamkit._linalg import matmul
from occamkit._types import Array


def product(a: Array, b: Array) -> Array:
    """Return a @ b in C order, so that each row of the result is contiguous."""
    return np.ascontiguousarray(matmul(b.T, a.T).T)


def solve_each(matrices: Array, right: Array) -> tuple[Array, Array, Array]:
    """Return the solutions (n, q), the inverses (m, q, q) and the log determinants (m,).

    matrices : (m, q, q), one for each row of `right` or, with m = 1, one for all. Overwritten.
    right : (n, q).
    """
    matrices = np.ascontiguousarray(matrices)
    solutions, log_dets = np.array(right, order="C"), np.zeros(len(matrices))
    root = np.zeros(matrices.shape[1:])
    if len(matrices) == 1:
        _solve_in_place(matrices, solutions[:1].copy(), log_dets, root)
        return product(product(solutions, root), root.T), matrices, log_dets
    _solve_in_place(matrices, solutions, log_dets, root)
    return solutions, matrices, log_dets


@compiled(fastmath={"reassoc", "contract"})
def _solve_in_place(matrices: Array, right: Array, log_dets: Array, root: Array) -> None:
    """With A = L L', leave A^-1 in `matrices`, A^-1 b in `right` and the last L^-T in `root`."""
    q = right.shape[1]
    half = np.empty(q)
    for row in range(len(matrices)):
        a, b = matrices[row], right[row]
        for i in range(q):
            for j in range(i + 1):
                total = a[i, j]
                for k in range(j):
                    total -= a[i, k] * a[j, k]
                if j < i:
                    a[i, j] = total * root[j, j]
                else:
                    # Below this a pivot is all rounding error, and may be negative.
                    pivot = max(total, 1e-16 * a[i, i])
                    log_dets[row] += math.log(pivot)
                    root[i, i] = 1 / math.sqrt(pivot)
            for j in range(i):
                total = 0.0
                for k in range(j, i):
                    total -= a[i, k] * root[j, k]
                root[j, i] = total * root[i, i]
        # Applying the two factors in turn loses half as many digits as applying the inverse.
        for i in range(q):
            total = 0.0
            for k in range(i + 1):
                total += root[k, i] * b[k]
            half[i] = total
        for i in range(q):
            total = 0.0
            for k in range(i, q):
                total += root[i, k] * half[k]
            b[i] = total
            for j in range(i + 1):
                total = 0.0
                for k in range(i, q):
                    total += root[i, k] * root[j, k]
                a[i, j] = a[j, i] = total
