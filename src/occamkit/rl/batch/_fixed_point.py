"""The linear system that all the least-squares methods solve."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import splu

from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.errors import NumericalError

RIDGE = 1e-6


def lstd_weights(
    features: Any,
    next_features: Any,
    rewards: Array,
    discounts: Array | float,
    *,
    sample_weight: Array | None = None,
    ridge: float = RIDGE,
) -> Array:
    """Return the w for which features @ w is the projection of its own Bellman backup.

        (A + ridge S) w = b,  A = Σ φ (φ - discount φ')^T,  b = Σ φ r

    S holds each feature's mean square, so that its units do not matter.

    features, next_features : (n, k), dense or sparse: φ(s, a) and φ(s', a').
    discounts : one number, or (n,) with 0 at the terminal steps.
    """
    n = features.shape[0]
    weights = np.ones(n) if sample_weight is None else sample_weight
    weighted = scale_rows(features, weights)
    gram = inner(weighted, features)
    cross = inner(weighted, scale_rows(next_features, np.broadcast_to(discounts, n)))
    sizes = feature_sizes(gram.diagonal(), weights.sum())
    return solve_system(gram - cross, weighted.T @ rewards, sizes, ridge)


def feature_sizes(squares: Array, n: float) -> Array:
    """Return each feature's root mean square, or 1 if it is always 0."""
    return np.where(squares > 0, np.sqrt(squares / n), 1.0)


def scale_rows(matrix: Any, factors: Array) -> Any:
    if sparse.issparse(matrix):
        return sparse.diags_array(factors) @ matrix
    return matrix * factors[:, None]


def inner(left: Any, right: Any) -> Any:
    """Return left^T right."""
    if sparse.issparse(left) or sparse.issparse(right):
        return left.T @ right
    return matmul(left.T, right)


def solve_system(matrix: Any, target: Array, sizes: Array, ridge: float) -> Array:
    """Solve (matrix + ridge diag(sizes²)) w = target, in units that make each size 1."""
    scaled = scale_rows(scale_rows(matrix, 1 / sizes).T, 1 / sizes).T
    if sparse.issparse(scaled):
        try:
            factor = splu(sparse.csc_array(scaled + ridge * sparse.eye_array(len(sizes))))
            solution, failed = factor.solve(target / sizes), False
        except RuntimeError:
            solution, failed = target, True
    else:
        scaled[np.diag_indices_from(scaled)] += ridge
        *_, solution, failed = lapack.dgesv(scaled, target / sizes, overwrite_a=True)
    if failed or not np.isfinite(solution).all():
        raise NumericalError(
            "The features are linearly dependent or overflow, so the values have no solution. "
            "Raise ridge, or rescale the features."
        )
    return solution / sizes
