"""Tipping and Faul's steps on a small set of basis functions, each step a rank-one update.

With every other precision fixed, the log evidence depends on a weight's precision a through

    l(a) = (log(a / (a + s)) + q^2 / (a + s)) / 2,

where the sparsity s and the quality q describe its basis function in the model without it. The
maximum is at a = s^2 / (q^2 - s) if q^2 > s, and otherwise at infinity, which prunes the weight.
"""

import math

import numpy as np

from occamkit._jit import compiled
from occamkit._types import Array

# A copy of a basis function in use gains exactly what re-estimating the original gains. Ranking
# additions a little lower keeps the copy out.
_ADDITION_HANDICAP = 0.9
# Once gains fall to this share of the first, basis functions outside the set have more to offer.
_DIMINISHED = 1e-3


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
        chosen, target, sparsity, gain = _best_step(table, linear, precision, floor, tol)
        if chosen < 0:
            return step
        if step == 0:
            tol = max(tol, _DIMINISHED * gain)
        _change_precision(table, linear, chosen, precision[chosen], target, sparsity)
        precision[chosen] = target
    return max_steps


@compiled(nogil=True)
def _best_step(
    table: Array, linear: Array, precision: Array, floor: Array, tol: float
) -> tuple[int, float, float, float]:
    """Return the weight to change, or -1, with its new precision, its sparsity and its rank."""
    best, best_rank = (-1, np.inf, 0.0, 0.0), 0.0
    for i in range(len(linear)):
        if floor[i] == np.inf:
            continue
        a, s, q, current = precision[i], table[i, i], linear[i], 0.0
        in_use = a < np.inf
        if in_use:
            if not s < 0:
                continue
            s, q = -1 / s - a, -q / s
            current = math.log(a / (a + s)) + q * q / (a + s) if a + s > 0 else 0.0
        elif not s > floor[i]:
            continue
        excess = q * q / s - 1 if s > 0 else 0.0
        if excess > 0:
            target, gain = s / excess, 0.5 * (excess - math.log1p(excess) - current)
            rank = 0.0 if gain <= tol else gain if in_use else _ADDITION_HANDICAP * gain
        else:
            # However little a deletion gains, it makes the model sparser.
            target, rank = np.inf, max(-0.5 * current, tol) if in_use else 0.0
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
