"""The linear system that all the least-squares methods solve."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import splu

from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.errors import NumericalError

RIDGE = 1e-6
_SINGULAR = (
    "The features are linearly dependent or overflow, so the values have no solution. "
    "Raise ridge, or rescale the features."
)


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

    S is diagonal, and 1 for features of ordinary size: see `feature_sizes`.

    features, next_features : (n, k), dense or sparse: φ(s, a) and φ(s', a').
    discounts : one number, or (n,) with 0 at the terminal steps.
    """
    n = features.shape[0]
    weights = np.ones(n) if sample_weight is None else sample_weight
    weighted = scale_rows(features, weights)
    gram = inner(weighted, features)
    cross = inner(weighted, scale_rows(next_features, np.broadcast_to(discounts, n)))
    sizes = feature_sizes(gram.diagonal(), weights.sum())
    return solver(gram - cross, sizes, ridge)(weighted.T @ rewards)


def feature_sizes(squares: Array, n: float) -> Array:
    """Return each feature's root mean square, but at least 1, or the largest if that is less.

    A ridge term that grows with these is not lost in the rounding of huge features, and still
    keeps a feature that is nearly 0 over the whole log from getting a wild weight.
    """
    sizes = np.sqrt(squares / n)
    return np.maximum(sizes, min(1.0, sizes.max()) or 1.0)


def scale_rows(matrix: Any, factors: Array) -> Any:
    if sparse.issparse(matrix):
        return sparse.diags_array(factors) @ matrix
    return matrix * factors[:, None]


def inner(left: Any, right: Any) -> Any:
    """Return left^T right."""
    if sparse.issparse(left) or sparse.issparse(right):
        return left.T @ right
    return matmul(left.T, right)


def solver(matrix: Any, sizes: Array, ridge: float) -> Callable[[Array], Array]:
    """Return the function that solves (matrix + ridge diag(sizes²)) w = target for w."""
    scaled = scale_rows(scale_rows(matrix, 1 / sizes).T, 1 / sizes).T
    if sparse.issparse(scaled):
        try:
            inverse = splu(sparse.csc_array(scaled + ridge * sparse.eye_array(len(sizes)))).solve
        except RuntimeError as error:
            raise NumericalError(_SINGULAR) from error
    else:
        scaled[np.diag_indices_from(scaled)] += ridge
        lu, pivots, _ = lapack.dgetrf(scaled, overwrite_a=True)

        def inverse(target: Array) -> Array:
            return lapack.dgetrs(lu, pivots, target)[0]

    def solve(target: Array) -> Array:
        solution = inverse(target / sizes) / sizes
        if not np.isfinite(solution).all():
            raise NumericalError(_SINGULAR)
        return solution

    return solve
