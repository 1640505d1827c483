"""Compiled coordinate descent on |r|^2 / 2 + sum of penalty |w|^q. Importing this loads numba."""

import numpy as np

from occamkit._jit import compiled
from occamkit._types import Array


@compiled()
def shrink(z: float, penalty: float, q: float) -> float:
    """Return the global minimiser of (w - z)^2 / 2 + penalty w^q over w >= 0, for z >= 0."""
    if penalty == 0 or z == 0:
        return z
    if q == 1:
        return max(z - penalty, 0.0)
    if q < 1:
        # The minimiser jumps from 0 to `smallest`, where the two minima are equally deep.
        smallest = (2 * penalty * (1 - q)) ** (1 / (2 - q))
        if z <= smallest * (2 - q) / (2 * (1 - q)):
            return 0.0
        log_w = np.log(z)
    else:
        log_w = min(np.log(z), (np.log(z) - np.log(penalty * q)) / (q - 1))
    # w + penalty q w^(q - 1) is convex in log w, so Newton falls to its last root from above.
    for _ in range(200):
        w, pull = np.exp(log_w), np.exp(np.log(penalty * q) + (q - 1) * log_w)
        step = (w + pull - z) / (w + (q - 1) * pull)
        if not step > 1e-15 * max(1.0, abs(log_w)):
            break
        log_w -= step
    return np.exp(log_w)


@compiled(fastmath={"reassoc", "contract"})
def sweep(
    columns: Array,
    residual: Array,
    weights: Array,
    penalties: Array,
    q: float,
    positive: bool,
    budget: int,
    enough: float,
) -> float:
    """Minimise over each weight in turn, in place, and return the largest change.

    The non-zero weights are then revisited, up to `budget` times in all, until none of them
    changes by more than `enough`.

    columns : (d, r) the design's columns, each of norm 1 or 0.
    """
    visited, first = np.arange(len(weights)), -1.0
    while True:
        largest = 0.0
        for j in visited:
            column = columns[j]
            z = 0.0
            for i in range(len(residual)):
                z += column[i] * residual[i]
            z += weights[j]
            new = 0.0 if positive and z < 0 else np.sign(z) * shrink(abs(z), penalties[j], q)
            change = new - weights[j]
            if change != 0:
                for i in range(len(residual)):
                    residual[i] -= change * column[i]
                weights[j] = new
                largest = max(largest, abs(change))
        if first < 0:
            visited, first = np.nonzero(weights)[0], largest
        budget -= len(visited) + 1
        if budget < 0 or largest <= enough:
            return first
