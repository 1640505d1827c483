"""Bayesian PCA by EM for the most probable loadings, with their precisions re-estimated."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import inv, solve, svd

from occamkit._arrays import as_matrix
from occamkit._caller import warn
from occamkit._checks import check_count, check_positive, warn_iteration_cap
from occamkit._types import Array
from occamkit.errors import DataWarning, InputError
from occamkit.latent._leading_eigenpairs import stable_signs
from occamkit.latent.pca._principal_axes import centered_rows

# A column whose square is this share of the noise variance only shrinks further, ever faster.
_SWITCHED_OFF = 1e-8


@dataclass(frozen=True, eq=False)
class RelevantLoadings:
    """x = mean + loadings z + noise, with the q columns that the evidence keeps.

    loadings : (d, q), longest first. weight_precision : (q,) their alphas.
    """

    mean: Array
    loadings: Array
    noise_variance: float
    weight_precision: Array
    n_iter: int


def bayesian_pca_em(
    X: ArrayLike, n_components: int | None = None, *, max_iter: int = 10_000, tol: float = 1e-6
) -> RelevantLoadings:
    """Fit probabilistic PCA with the prior N(0, I / alpha_i) on column i of W, by its mode.

        W = (sum of x E[z]^T) (sum of E[z z^T] + noise_variance diag(alpha))^-1
        alpha_i = d / |w_i|²

    This takes every entry of W as well determined, so it needs many more rows than columns.
    `BayesianPCA` integrates W out instead, and accepts missing cells.

    n_components : the most columns to keep, or None for no limit.
    tol : the iteration ends when no variance changes by more than this share.
    """
    check_count(max_iter=max_iter, n_components=1 if n_components is None else n_components)
    check_positive(tol=tol)
    mean, rows = centered_rows(as_matrix(X, "X"))
    (n, d), unit = rows.shape, np.abs(rows).max()
    if unit == 0:
        raise InputError("Every row of X is the same. Give rows that vary.")
    _, lengths, axes = svd(rows / (unit * np.sqrt(n)), full_matrices=False)
    # All that EM needs of the rows is their covariance, root^T root.
    root = lengths[:, None] * axes
    rank = int(np.count_nonzero(lengths > 1e-7 * lengths[0]))
    # Rows that could span more directions, and do not, leave no noise for EM to find.
    noiseless = rank < min(n - 1, d) and rank <= (n_components or d)
    if noiseless:
        warn(
            f"The rows of X lie in {rank} of its {d} dimensions without noise, so all {rank} are "
            "kept. Remove constant and redundant columns, and put the rest on one scale.",
            DataWarning,
        )
    q = rank if noiseless else min(n_components or d, rank - 1)
    noise = float(np.sum(lengths[q:] ** 2)) / (d - q)
    # EM barely moves a column far above the noise, so each starts as the prior would leave it.
    W = axes[:q].T * np.sqrt(np.maximum(lengths[:q] ** 2 - noise, 0.0) * n / (n + d))

    n_iter, change = 0, 0.0 if noiseless else np.inf
    while change > tol and n_iter < max_iter:
        n_iter += 1
        W = W[:, np.sum(W**2, axis=0) > _SWITCHED_OFF * noise]
        before = np.append(np.sum(W**2, axis=0), noise)
        W, noise = _step(root, n, W, noise)
        change = np.abs(np.append(np.sum(W**2, axis=0), noise) / before - 1).max()
    if change > tol:
        warn_iteration_cap("Bayesian PCA's EM", max_iter)
    W = unit * W * stable_signs(W)
    return RelevantLoadings(mean, W, unit**2 * noise, d / np.sum(W**2, axis=0), n_iter)


def _step(root: Array, n: int, W: Array, noise: float) -> tuple[Array, float]:
    """Return the loadings and the noise variance after one E step and one M step."""
    d, q = W.shape
    inverse = inv(W.T @ W + noise * np.eye(q))
    latent = root @ W @ inverse
    second_moment = noise * inverse + latent.T @ latent
    prior = np.diag(noise * d / np.sum(W**2, axis=0) / n)
    new = solve(second_moment + prior, latent.T @ root).T
    error = np.sum((root - latent @ new.T) ** 2) + noise * np.sum(new @ inverse * new)
    return new, float(error) / d
