"""Class probabilities averaged over Gaussian log odds, on a fixed quasi-random grid.

The likelihood's closed form is quicker, but wrong by up to 0.06 for a wide softmax posterior,
which is more than the error of expectation propagation itself.
"""

import math
from functools import lru_cache

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from occamkit._types import Array

_LEAST_POINTS = 2048
_BLOCK_VALUES = 2**17


@lru_cache(maxsize=4)
def _normal_points(m: int, count: int) -> Array:
    """Return Sobol points (m, count) of the standard normal, each moved to its cell's centre."""
    power = math.ceil(math.log2(count))
    return ndtri(qmc.Sobol(m, scramble=False).random_base2(power)[:count].T + 0.5 ** (power + 1))


def average_log_probabilities(means: Array, covariance: Array) -> Array:
    """Return log p(class) (q, m + 1) under an even mixture of Gaussians for each row.

    means : (q, components, m).
    covariance : (q, m, m), shared by a row's components.
    """
    q, n_components, m = means.shape
    repeats = math.ceil(_LEAST_POINTS / n_components)
    points = _normal_points(m, repeats * n_components)
    jitter = 1e-9 * np.einsum("qkk->q", covariance) + 1e-30
    roots = np.linalg.cholesky(covariance + jitter[:, None, None] * np.eye(m))
    averages, size = np.empty((q, m + 1)), 1 + _BLOCK_VALUES // points.size
    for start in range(0, q, size):
        rows = slice(start, start + size)
        latent = roots[rows] @ points + np.tile(means[rows].transpose(0, 2, 1), repeats)
        scores = np.pad(latent, ((0, 0), (1, 0), (0, 0)))
        # The floor keeps every logarithm finite.
        probs = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -600))
        averages[rows] = (probs / probs.sum(axis=1, keepdims=True)).mean(axis=2)
    return np.log(averages)
