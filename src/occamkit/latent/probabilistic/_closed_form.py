"""The maximum-likelihood subspace of complete rows (Tipping and Bishop, 1999)."""

import numpy as np
from scipy.linalg import qr

from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.latent._leading_eigenpairs import dense_eigenpairs, lanczos_eigenpairs, lanczos_pays
from occamkit.latent._small_systems import product
from occamkit.latent.pca._principal_axes import smaller_gram
from occamkit.latent.probabilistic._subspace import NOISE_FLOOR, Subspace

# Axes with less of the greatest variance than this are not orthogonal enough as they come.
_LEAST_SHARE = 1e-4


def closed_form(rows: Array, q: int, least_signal: float = 0.0) -> Subspace:
    """Return W = U (L - s I)^1/2, where s is the mean of the d - q discarded eigenvalues.

    least_signal : the least squared length of a column of W, over s. EM cannot leave a zero.
    """
    n, d = rows.shape
    mean = rows.mean(axis=0)
    centered = rows - mean
    axes = _leading_axes(centered, q)
    scores = product(centered, axes)
    # The trace less the kept eigenvalues would cancel when the noise is small.
    centered -= product(scores, axes.T)
    noise = max(float(np.einsum("ij,ij->", centered, centered)) / (n * (d - q)), NOISE_FLOOR)
    signal = np.maximum(np.mean(scores**2, axis=0) - noise, least_signal * noise)
    return Subspace(mean, axes * np.sqrt(signal), noise)


def _leading_axes(centered: Array, q: int) -> Array:
    """Return orthonormal axes (d, q), largest variance first; arbitrary beyond the rank."""
    n, d = centered.shape
    side = min(n, d)
    found = min(q, side)
    if q == 0 or not centered.any():
        return np.eye(d, q)
    tall = centered if d <= n else centered.T
    if lanczos_pays(side, found):
        # The result does not depend on the start, and a fixed one makes its rounding repeatable.
        rng = np.random.default_rng(0)
        values, vectors = lanczos_eigenpairs(
            lambda v: matmul(tall.T, matmul(tall, v)), side, found, rng
        )
    else:
        values, vectors = dense_eigenpairs(smaller_gram(centered), found)
    if d <= n:
        return vectors
    if found == q and (values[-1] > _LEAST_SHARE * values[0]):
        return product(tall, vectors / np.sqrt(values))
    spanning = np.column_stack([product(tall, vectors), np.eye(d, q - found)])
    return qr(spanning, mode="economic")[0]
