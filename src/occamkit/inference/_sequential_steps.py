"""Tipping and Faul's steps, compiled. Importing this loads numba.

With every other precision fixed, the log evidence depends on a weight's precision a through

    l(a) = (log(a / (a + s)) + q^2 / (a + s)) / 2,

where the sparsity s and the quality q describe its basis function in the model without it.

Each step is a rank-one update. `take_steps` has the whole Gram matrix of a regression, and lets the
noise follow. `climb` has any likelihood's curvature, but only on a working set. They share a file
because numba's cache notices no change in another.
"""

import numpy as np

from occamkit._jit import compiled
from occamkit._types import Array, Indices

# A column whose unexplained share is below this is collinear with those in use.
_MIN_SPARSITY = 1e-10
# A column enters only if its quality beats its sparsity by more than rounding could.
_MIN_ENTRY = 1e-6
# Near ties go to the earlier candidate, so that rounding does not choose between equal columns.
_TIE = 1 + 1e-4
# A copy of a basis function in use gains exactly what re-estimating the original gains. Ranking
# additions a little lower keeps the copy out.
_ADDITION_HANDICAP = 0.9
# Once gains fall to this share of the first, basis functions outside the set have more to offer.
_DIMINISHED = 1e-3


@compiled(error_model="numpy", inline="always")
def best_precision(sparsity: float, quality_squared: float, old: float) -> tuple[float, float]:
    """Return the a that maximises l(a), and l(a) - l(old). An infinite a prunes the weight."""
    if 0 < sparsity < quality_squared:
        ratio = quality_squared / sparsity
        # In this form the gain keeps its digits as `old` nears the maximum.
        change = ratio / (1 + sparsity / old) - 1
        return sparsity / (ratio - 1), 0.5 * (change - np.log1p(change))
    return np.inf, 0.5 * (np.log1p(sparsity / old) - quality_squared / (old + sparsity))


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
        new, gain = best_precision(s, beta * q * q, old)
        if new == np.inf:
            gain = max(gain, 1e-12)
        if gain > best * _TIE:
            column, ridge, best = active[i], new, gain
    for j in range(len(ridges) if may_add else 0):
        if ridges[j] == np.inf and sparsity[j] > _MIN_SPARSITY:
            signal = beta * quality[j] ** 2
            if signal > (1 + _MIN_ENTRY) * sparsity[j]:
                new, gain = best_precision(sparsity[j], signal, np.inf)
                if gain > best * _TIE:
                    column, ridge, best = j, new, gain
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
            # A copy between slices would take numba seconds longer to compile.
            for a in range(k):
                along[a] = covariance[i, a]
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


@compiled(nogil=True)
def climb(
    table: Array, linear: Array, precision: Array, floor: Array, max_steps: int, tol: float
) -> int:
    """Add, delete or re-estimate weights in place while one gains enough; return the steps taken.

    No step is taken if none gains `tol` nats. G is the likelihood's curvature in the weights, and
    V the posterior covariance of those in use.

    table : (w, w) G + diag(precision), swept on the weights in use. That is -V between two of
        them, V G between one of them and an unused one, and G - G V G between unused ones.
    linear : (w,) the posterior mean of a weight in use, and the quality of an unused one.
    precision : (w,) infinite where the weight is unused.
    floor : (w,) the least sparsity that is more than rounding error; infinite to leave one alone.
    """
    for step in range(max_steps):
        chosen, target, sparsity, gain = _best_in_table(table, linear, precision, floor, tol)
        if chosen < 0:
            return step
        if step == 0:
            tol = max(tol, _DIMINISHED * gain)
        _change_precision(table, linear, chosen, precision[chosen], target, sparsity)
        precision[chosen] = target
    return max_steps


@compiled(nogil=True)
def _best_in_table(
    table: Array, linear: Array, precision: Array, floor: Array, tol: float
) -> tuple[int, float, float, float]:
    """Return the weight to change, or -1, with its new precision, its sparsity and its rank."""
    best, best_rank = (-1, np.inf, 0.0, 0.0), 0.0
    for i in range(len(linear)):
        if floor[i] == np.inf:
            continue
        a, s, q = precision[i], table[i, i], linear[i]
        in_use = a < np.inf
        if in_use:
            if not s < 0:
                continue
            s, q = -1 / s - a, -q / s
        elif not s > floor[i]:
            continue
        target, gain = best_precision(s, q * q, a)
        if target < np.inf:
            rank = 0.0 if gain <= tol else gain if in_use else _ADDITION_HANDICAP * gain
        else:
            # However little a deletion gains, it makes the model sparser.
            rank = max(tol, gain) if in_use else 0.0
        if rank > best_rank:
            best, best_rank = (i, target, s, rank), rank
    return best


@compiled(nogil=True)
def _change_precision(
    table: Array, linear: Array, i: int, old: float, new: float, sparsity: float
) -> None:
    pivot, own = table[i].copy(), linear[i]
    if old == np.inf:
        factor = -1 / (sparsity + new)
    elif new == np.inf:
        factor = -1 / pivot[i]
    else:
        factor = (new - old) * (sparsity + old) / (sparsity + new)
    for j in range(len(pivot)):
        row, share = table[j], factor * pivot[j]
        for k in range(len(pivot)):
            row[k] += share * pivot[k]
        linear[j] += share * own
    if old == np.inf or new == np.inf:
        for j in range(len(pivot)):
            table[i, j] = table[j, i] = abs(factor) * pivot[j]
        linear[i] = abs(factor) * own
        table[i, i] = factor if old == np.inf else sparsity
