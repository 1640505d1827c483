"""Ridge regression with a given penalty, by the normal equations where they are accurate."""

import numpy as np
from scipy.linalg import lapack

from occamkit._linalg import matmul, row_gram
from occamkit._types import Array

# The normal equations lose eps / (reciprocal condition number), so this keeps ten digits.
_LEAST_RCOND = 1e-6


def solve_ridge(inputs: Array, outputs: Array, alpha: float) -> tuple[Array, float] | None:
    """Return the weights (k, d) and the effective parameters, or None if digits would be lost.

        w = (X^T X + alpha I)^-1 X^T y = X^T (X X^T + alpha I)^-1 y

    The second form serves when X (r, d) has fewer rows than columns.
    """
    if not inputs.size:
        return None
    is_wide = len(inputs) < inputs.shape[1]
    gram = row_gram(inputs if is_wide else inputs.T)
    np.einsum("ii->i", gram)[:] += alpha
    if not gram.diagonal().all():
        return None
    # Cholesky's accuracy does not depend on the columns' units. Rows have none, and a short one
    # may be mere rounding error.
    unit = (np.full(len(gram), gram.diagonal().max()) if is_wide else gram.diagonal()) ** -0.5
    gram *= unit
    gram *= unit[:, None]
    sizes = np.abs(gram)
    norm = (sizes.sum(axis=0) + sizes.sum(axis=1) - sizes.diagonal()).max()
    factor, info = lapack.dpotrf(gram, lower=True, overwrite_a=True)
    if info or not lapack.dpocon(factor, norm, uplo="L")[0] > _LEAST_RCOND:
        return None
    # The inverse is root^T root.
    root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    root *= unit
    right = outputs if is_wide else _transposed_times(inputs, outputs)
    solved = matmul(root.T, matmul(root, right))
    coef = _transposed_times(inputs, solved) if is_wide else solved
    effective = len(root) - alpha * float(np.einsum("ij,ij->", root, root))
    return (coef.T, max(effective, 0.0)) if np.isfinite(coef).all() else None


def _transposed_times(inputs: Array, columns: Array) -> Array:
    # The inputs are a slice of the root, which BLAS would copy.
    return np.einsum("nk,nd->kd", columns, inputs).T
