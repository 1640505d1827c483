"""The maximum-likelihood subspace of complete rows (Tipping and Bishop, 1999)."""

import numpy as np
from scipy.linalg import eigh, qr
from scipy.sparse.linalg import svds

from occamkit._types import Array
from occamkit.latent._small_systems import product
from occamkit.latent._subspace import NOISE_FLOOR, Subspace

_LARGEST_GRAM = 1000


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
    if side > _LARGEST_GRAM and 10 * q < side:
        start = np.random.default_rng(0).standard_normal(side)
        _, sizes, axes = svds(centered, q, v0=start)
        return axes[np.argsort(-sizes)].T
    tall = centered if d <= n else centered.T
    vectors = eigh(product(tall.T, tall), subset_by_index=(side - found, side - 1))[1][:, ::-1]
    if d <= n:
        return vectors
    spanning = np.column_stack([product(tall, vectors), np.eye(d, q - found)])
    return qr(spanning, mode="economic")[0]


def axis_signs(loadings: Array) -> Array:
    """Return the signs (q,) that make the largest entry of each column positive."""
    largest = loadings[np.abs(loadings).argmax(axis=0), np.arange(loadings.shape[1])]
    return np.where(largest < 0, -1.0, 1.0)
