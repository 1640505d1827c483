"""The leading eigenvectors of a covariance by repeated multiplication."""

import numpy as np
from numpy.typing import ArrayLike

from occamkit._arrays import as_matrix
from occamkit._checks import check_count, check_positive, check_random_state, warn_iteration_cap
from occamkit._types import Array, Seed
from occamkit.errors import InputError
from occamkit.latent._leading_eigenpairs import stable_signs


def power_eigenpairs(
    matrix: ArrayLike,
    n_components: int = 1,
    *,
    max_iter: int = 10_000,
    tol: float = 1e-10,
    random_state: Seed = 0,
) -> tuple[Array, Array]:
    """Return a symmetric matrix's eigenvalues (k,) of greatest size, and their vectors (k, d).

    The power method repeats v <- S v / |S v| at right angles to the vectors already found, at d²
    a step. The error falls by the ratio of the next eigenvalue to this one. `PCA` uses Lanczos's
    refinement, which needs far fewer steps where they are close.

    tol : a vector is accepted once |S v - value v| is this share of the value, or is rounding.
    """
    S = as_matrix(matrix, "matrix")
    check_count(n_components=n_components, max_iter=max_iter)
    check_positive(tol=tol)
    d, unit = len(S), np.abs(S).max() or 1.0
    if S.shape != (d, d) or np.abs(S - S.T).max() > 1e-6 * unit:
        raise InputError("matrix must be square and symmetric. Give a covariance, not the rows.")
    if n_components > d:
        raise InputError(f"n_components={n_components}, but the matrix has only {d}. Lower it.")
    S = (S + S.T) / (2 * unit)
    rng, rounding = check_random_state(random_state), 4 * np.finfo(float).eps * np.abs(S)
    values, vectors = np.zeros(n_components), np.zeros((n_components, d))

    def beyond_found(vector: Array) -> Array:
        # Twice, since once leaves the rounding error of what was removed.
        for _ in range(2):
            vector = vector - (vectors @ vector) @ vectors
        return vector

    for k in range(n_components):
        image = beyond_found(rng.normal(size=d))
        for _ in range(max_iter):
            vector = image / np.linalg.norm(image)
            image = beyond_found(S @ vector)
            values[k] = vector @ image
            # Not a share of the largest value, which one column in large units would make lax.
            accuracy = tol * abs(values[k]) + np.linalg.norm(rounding @ np.abs(vector))
            if np.linalg.norm(image - values[k] * vector) <= accuracy:
                break
        else:
            warn_iteration_cap(f"The power method for eigenvector {k}", max_iter)
        vectors[k] = vector
    return unit * values, vectors * stable_signs(vectors.T)[:, None]
