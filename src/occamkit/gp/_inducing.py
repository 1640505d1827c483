"""Where inducing points start, and how far they should move at a step."""

import numpy as np

from occamkit._estimator._kernel_inputs import Points, has_columns
from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.gp._sparse_bound import INDUCING_NOISE
from occamkit.kernels import Kernel

# A variance that is negative by more than this share of the prior's is no accident of rounding.
_ROUNDING = 0.01
_PROBES = 32
_PROBE_STEP = 1e-3


def choose_inducing(kernel: Kernel, X: Points, size: int, rng: np.random.Generator) -> Points:
    """Return up to `size` rows of X that explain most of the prior variance at the others.

    This is Cholesky with random pivots: a row's chance is the variance that the chosen rows leave
    at it. Always taking the largest would spend the points on outliers. The choice stops early
    once nothing is left to explain.
    """
    prior = kernel.diagonal(X)
    left, negligible = np.array(prior), INDUCING_NOISE * prior
    if not (left.min() >= 0 and left.max() > 0):
        raise InputError(
            f"k(x, x) is {left.min():.3g} at a training point, but it is a variance and must be "
            "positive. Choose another kernel."
        )
    factor, chosen = np.empty((len(X), min(size, len(X))), order="F"), []
    for column, position in enumerate(rng.random(factor.shape[1])):
        cumulative = np.cumsum(left)
        if not cumulative[-1]:
            break
        row = int(np.searchsorted(cumulative, position * cumulative[-1], side="right"))
        covariance = kernel.forward(X, X[row : row + 1])[0][:, 0]
        covariance = covariance - matmul(factor[:, :column], factor[row, :column])
        factor[:, column] = covariance / np.sqrt(left[row])
        left -= factor[:, column] ** 2
        left[row] = 0
        if (left < -_ROUNDING * prior).any():
            raise InputError(
                "The kernel is not positive semi-definite on these rows, so it cannot be a "
                "covariance. Use a kernel such as RBF or Matern."
            )
        left[left <= negligible] = 0
        chosen.append(row)
    return X[chosen]


def can_move(kernel: Kernel, points: Points) -> bool:
    """Say whether the kernel has a gradient for these points."""
    if not has_columns(kernel, points):
        return False
    try:
        kernel.forward(points[:1], points[:1])[1](np.ones((1, 1)), True)
    except InputError:
        return False
    return True


def correlation_lengths(kernel: Kernel, points: Array, spread: Array) -> Array:
    """Return, for each column, the distance over which the kernel changes; at most its spread.

    It is read from the variance of a short increment, so it needs no named length scale.
    """
    probes, lengths = points[:_PROBES], spread.copy()
    variance = kernel.diagonal(probes)
    for column in np.flatnonzero(spread):
        moved = probes.copy()
        moved[:, column] += _PROBE_STEP * spread[column]
        increment = (
            variance + kernel.diagonal(moved) - 2 * kernel.forward(probes, moved)[0].diagonal()
        )
        lengths[column] /= max(np.sqrt(abs(increment.sum() / variance.sum())) / _PROBE_STEP, 1)
    return lengths
