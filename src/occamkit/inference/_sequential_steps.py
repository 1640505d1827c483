"""The compiled inner loop of sparse Bayesian learning. Importing this loads numba."""

import numpy as np

from occamkit._jit import compiled
from occamkit._types import Array, Indices

# A column whose unexplained share is below this is collinear with those in use.
_MIN_SPARSITY = 1e-10
# A column enters only if its quality beats its sparsity by more than rounding could.
_MIN_ENTRY = 1e-6
# Near ties go to the earlier candidate, so that rounding does not choose between equal columns.
_TIE = 1 + 1e-4


@compiled(error_model="numpy")
def best_step(
    active: Indices,
    ridges: Array,
    covariance: Array,
    mean: Array,
    sparsity: Array,
    quality: Array,
    beta: float,
    may_add: bool,
) -> tuple[int, float, float]:
    """Return the column whose own best ridge gains most evidence, that ridge, and the gain.

    The ridge is infinite for a column to delete. The column is -1 when nothing gains.
    """
    column, ridge, best = -1, np.inf, 0.0
    for i in range(len(active)):
        old = ridges[active[i]]
        s, q = 1 / covariance[i, i] - old, mean[i] / covariance[i, i]
        if s > 0 and beta * q * q > s:
            theta = beta * q * q / s
            new, change = s / (theta - 1), theta / (1 + s / old) - 1
            gain = 0.5 * (change - np.log1p(change))
        else:
            new = np.inf
            gain = max(0.5 * (np.log1p(s / old) - beta * q * q / (old + s)), 1e-12)
        if gain > best * _TIE:
            column, ridge, best = active[i], new, gain
    for j in range(len(ridges) if may_add else 0):
        if ridges[j] == np.inf and sparsity[j] > _MIN_SPARSITY:
            change = beta * quality[j] ** 2 / sparsity[j] - 1
            gain = 0.5 * (change - np.log1p(change)) if change > _MIN_ENTRY else 0.0
            if gain > best * _TIE:
                column, ridge, best = j, sparsity[j] / change, gain
    return column, ridge, best


@compiled(error_model="numpy")
def take_steps(
    gram: Array,
    active: Indices,
    ridges: Array,
    covariance: Array,
    mean: Array,
    sparsity: Array,
    quality: Array,
    k: int,
    misfit: float,
    noise: tuple[float, float, float],
    min_gain: float,
    max_steps: int,
) -> None:
    """Add, delete or re-estimate the best column, over and over, by rank-one updates in place.

    `active`, `covariance` and `mean` hold k columns in use, and have room for those that may enter.
    noise : the fixed precision or 0, the observations, and the least misfit that can be told.
    """
    fixed_beta, n, floor = noise
    along, overlap = np.empty(len(active)), np.empty(len(ridges))
    for _ in range(max_steps):
        beta = fixed_beta if fixed_beta > 0 else n / (max(misfit, 0.0) + floor)
        j, ridge, gain = best_step(
            active[:k], ridges, covariance, mean, sparsity, quality, beta, k < len(active)
        )
        if j < 0 or gain < min_gain:
            return
        entering, i = ridges[j] == np.inf, k
        if entering:
            along[:k] = 0.0
            for a in range(k):
                _add_multiple(along, -gram[j, active[a]], covariance[a], k)
            active[k], along[k], mean[k] = j, 1.0, 0.0
            covariance[k, : k + 1] = covariance[: k + 1, k] = 0.0
            k += 1
            factor, pull = 1 / (ridge + sparsity[j]), quality[j]
        else:
            i = int(np.argmax(active[:k] == j))
            along[:k] = covariance[i, :k]
            factor, pull = -1 / (covariance[i, i] + 1 / (ridge - ridges[j])), mean[i]

        # Every kind of step adds factor * along along^T to the covariance.
        overlap[:] = 0.0
        for a in range(k):
            _add_multiple(covariance[a], factor * along[a], along, k)
            _add_multiple(overlap, along[a], gram[active[a]], len(overlap))
        _add_multiple(mean, factor * pull, along, k)
        _add_multiple(quality, -factor * pull, overlap, len(overlap))
        for b in range(len(overlap)):
            sparsity[b] -= factor * overlap[b] ** 2
        misfit -= factor * pull**2
        ridges[j] = ridge
        if ridge == np.inf:
            k -= 1
            active[i], mean[i] = active[k], mean[k]
            for a in range(k + 1):
                covariance[i, a] = covariance[k, a]
            for a in range(k):
                covariance[a, i] = covariance[a, k]


@compiled(fastmath={"contract"})
def _add_multiple(target: Array, multiple: float, source: Array, count: int) -> None:
    for i in range(count):
        target[i] += multiple * source[i]
