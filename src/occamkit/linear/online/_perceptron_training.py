"""Epochs of the perceptron and adaline rules for one class against the rest, and when to stop."""

from dataclasses import dataclass

import numpy as np

from occamkit._types import Array, Indices
from occamkit.errors import NumericalError

_BATCH_ROWS = 4096


@dataclass(frozen=True)
class Schedule:
    """The settings of one run. `l1` and `l2` are the strengths of the two penalties."""

    adaline: bool
    rate: float
    l1: float
    l2: float
    fit_intercept: bool
    shuffle: bool
    average: bool
    max_iter: int
    tol: float | None
    patience: int
    epochs_before: int


@dataclass(frozen=True, eq=False)
class Run:
    """Weights (d + 1,), bias last, and why the run ended: "separated", "stalled" or "capped"."""

    weights: Array
    n_epochs: int
    ending: str


def merge_copies(X: Array, codes: Indices, counts: Array) -> tuple[Array, Indices, Array]:
    """Merge equal rows, in an order that depends only on their values.

    A weight of k and k copies of the row then give the very same run.
    """
    from occamkit.linear.online._perceptron_loops import row_keys

    # Irrational coefficients rarely cancel, so distinct rows rarely share a key.
    direction = np.sqrt(np.arange(X.shape[1] + 1) + np.pi)
    keys = row_keys(X, codes, direction)
    order = np.argsort(keys)
    tied = np.flatnonzero(np.diff(keys[order]) == 0)
    earlier, later = order[tied], order[tied + 1]
    is_new = np.ones(len(X), dtype=bool)
    is_new[tied + 1] = (X[earlier] != X[later]).any(axis=1) | (codes[earlier] != codes[later])
    starts = np.flatnonzero(is_new)
    kept = order[starts]
    return X.take(kept, axis=0), codes[kept], np.add.reduceat(counts[order], starts)


def train(
    X: Array,
    targets: Array,
    counts: Array,
    start: Array,
    schedule: Schedule,
    rng: np.random.Generator,
    held_out: Indices,
) -> Run:
    """Learn targets of +1 and -1. Progress is judged by accuracy on `held_out` rows, if any."""
    from occamkit.linear.online._perceptron_loops import run_epochs

    bias = float(schedule.fit_intercept)
    squared_norms = np.einsum("ij,ij->i", X, X) + bias
    if not np.isfinite(squared_norms.sum()):
        raise NumericalError("X is too large for double precision. Use normalize=True.")
    typical = np.average(squared_norms, weights=counts) or 1.0
    order = np.delete(np.arange(len(X)), held_out)
    total = counts[order].sum()
    weights, history = start.copy(), []
    best, stalls, epoch = np.inf, 0, 0
    while epoch < schedule.max_iter and stalls < schedule.patience:
        # Short epochs run in batches, within which the patience cannot run out.
        most = 1 + _BATCH_ROWS // len(order)
        size = min(schedule.patience - stalls, schedule.max_iter - epoch, most, 4 * epoch + 8)
        draws = rng.random((size, len(order) if schedule.shuffle else 0))
        rates = np.full(size, schedule.rate)
        if schedule.adaline:
            # Calls of partial_fit may bring a row each, so they slow the rate less than epochs do.
            rates /= typical * (epoch + 1 + np.arange(size)) * np.sqrt(1 + schedule.epochs_before)
        rows = X, targets, counts, squared_norms, order, draws
        rule = bias, rates, float(schedule.l1), float(schedule.l2), schedule.adaline
        visited, losses, separated = run_epochs(*rows, weights, *rule)
        epoch += len(losses)
        if separated:
            return Run(weights, epoch, "separated")
        if schedule.average:
            history.append(visited)
        losses /= total
        if len(held_out):
            wrong = targets[held_out] * (visited[:, :-1] @ X[held_out].T + visited[:, -1:]) <= 0
            losses = np.average(wrong, axis=1, weights=counts[held_out])
        for loss in losses.tolist():
            stalls = stalls + 1 if schedule.tol is not None and loss > best - schedule.tol else 0
            best = min(best, loss)
    if not schedule.adaline and (targets * (X @ weights[:-1] + weights[-1]) > 0)[order].all():
        return Run(weights, epoch, "separated")
    if schedule.average:
        # The weights never settle on such data, but their mean does.
        weights = np.concatenate(history)[epoch // 2 :].mean(axis=0)
    return Run(weights, epoch, "stalled" if stalls >= schedule.patience else "capped")
