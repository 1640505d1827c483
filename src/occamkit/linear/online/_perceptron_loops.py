"""The compiled loops of the perceptron. Importing this module imports numba."""

import math

import numpy as np

from occamkit._jit import compiled
from occamkit._types import Array, Indices


@compiled(nogil=True, fastmath={"reassoc", "contract"})
def _run_epoch(
    X: Array,
    targets: Array,
    counts: Array,
    squared_norms: Array,
    order: Indices,
    weights: Array,
    bias_input: float,
    rate: float,
    decay: float,
    threshold: float,
    adaline: bool,
) -> tuple[float, int]:
    """Update `weights` (d + 1,), bias last, in place. Return the summed loss and the mistakes.

    A row of count c gets the update of c copies in succession, in closed form. The penalties
    multiply the weights by `decay`, and move them by `threshold` towards zero, for each copy.
    """
    d = X.shape[1]
    loss, mistakes = 0.0, 0
    for i in order:
        score = weights[d]
        for j in range(d):
            score += weights[j] * X[i, j]
        margin, step = targets[i] * score, 0.0
        mistakes += margin <= 0
        gain = rate * squared_norms[i]
        if adaline:
            loss += 0.5 * counts[i] * (1 - margin) ** 2
            if gain > 0:
                # The Widrow-Hoff step integrated exactly, so that no rate can make it diverge.
                step = -math.expm1(-gain * counts[i]) * (1 - margin) / squared_norms[i]
        elif margin <= 0 and gain > 0:
            # Later copies change nothing once the row is on the right side.
            copies = min(counts[i], np.floor(-margin / gain) + 1)
            loss -= copies * (margin + 0.5 * max(copies - 1, 0.0) * gain)
            step = rate * copies
        if decay != 1:
            factor = decay ** counts[i]
            for j in range(d):
                weights[j] *= factor
        if step != 0:
            step *= targets[i]
            for j in range(d):
                weights[j] += step * X[i, j]
            weights[d] += step * bias_input
        if threshold != 0:
            for j in range(d):
                size = max(abs(weights[j]) - threshold * counts[i], 0.0)
                weights[j] = math.copysign(size, weights[j])
    return loss, mistakes


@compiled(nogil=True)
def run_epochs(
    X: Array,
    targets: Array,
    counts: Array,
    squared_norms: Array,
    order: Indices,
    draws: Array,
    weights: Array,
    bias_input: float,
    rates: Array,
    l1: float,
    l2: float,
    adaline: bool,
) -> tuple[Array, Array, bool]:
    """Run an epoch at each rate. Return the weights and the loss after each.

    Each epoch first shuffles `order` in place by its row of uniform `draws`, which may be empty.
    The last result says whether an epoch without a mistake ended the run early.
    """
    history, losses = np.empty((len(rates), len(weights))), np.empty(len(rates))
    for epoch, rate in enumerate(rates):
        for i in range(draws.shape[1]):
            j = int(draws[epoch, i] * (i + 1))
            order[i], order[j] = order[j], order[i]
        step = rate, max(1 - rate * l2, 0.0), rate * l1, adaline
        losses[epoch], mistakes = _run_epoch(
            X, targets, counts, squared_norms, order, weights, bias_input, *step
        )
        for j in range(len(weights)):
            history[epoch, j] = weights[j]
        if not (mistakes or adaline or l1 or l2):
            return history[: epoch + 1], losses[: epoch + 1], True
    return history, losses, False


@compiled(nogil=True)
def row_keys(X: Array, codes: Indices, direction: Array) -> Array:
    """Project the rows, scaled to the unit cube, and their labels. Equal rows get equal keys."""
    n, d = X.shape
    low, high = X[0].copy(), X[0].copy()
    for i in range(n):
        for j in range(d):
            low[j] = min(low[j], X[i, j])
            high[j] = max(high[j], X[i, j])
    factors = np.zeros(d)
    for j in range(d):
        if high[j] > low[j]:
            factors[j] = direction[j] / (high[j] - low[j])
    keys = np.empty(n)
    for i in range(n):
        key = direction[d] * codes[i]
        for j in range(d):
            key += factors[j] * (X[i, j] - low[j])
        keys[i] = key
    return keys
