"""Many classes from two-class machines: which to train, and how their outputs decide."""

import math
from collections.abc import Callable
from itertools import combinations
from typing import TypeAlias

import numpy as np

from occamkit._types import Array, Indices, Mask
from occamkit.svm._expansion import Expansion
from occamkit.svm._machines import Machine
from occamkit.svm._matrix import KernelMatrix
from occamkit.svm._training import TrainingRows

PAIRWISE = ("ovo", "dag")

# From the kernel matrix, the positive rows and the weights.
TwoClassFit: TypeAlias = Callable[[KernelMatrix, Mask, Array], Machine]
# The support vectors' rows, the fitted functions, and the machines behind them.
Fit: TypeAlias = tuple[Indices, Expansion, list[Machine]]

_CODE_BITS_PER_DOUBLING = 10
_CODE_DRAWS = 50


def fit_pairs(rows: TrainingRows, n_classes: int, fit: TwoClassFit) -> Fit:
    """Train a machine for each pair of classes i < j, positive for i."""
    coef, machines = np.zeros((n_classes - 1, len(rows))), []
    for i, j in combinations(range(n_classes), 2):
        members = np.flatnonzero((rows.y == i) | (rows.y == j))
        pair = rows.take(members)
        machines.append(fit(pair.matrix(), pair.y == i, pair.weights))
        coef[np.where(pair.y == i, j - 1, i), members] = machines[-1].coef[0]
    return assemble(rows, coef, machines, pairwise=True)


def fit_splits(rows: TrainingRows, code: Array, fit: TwoClassFit) -> Fit:
    """Train a machine on all rows for each column of `code`, (n_classes, m) of 1 and -1."""
    matrix = rows.matrix()
    machines = [fit(matrix, column[rows.y] > 0, rows.weights) for column in code.T]
    return assemble(rows, np.concatenate([machine.coef for machine in machines]), machines)


def assemble(
    rows: TrainingRows, coef: Array, machines: list[Machine], *, pairwise: bool = False
) -> Fit:
    """Keep the rows that have a coefficient, grouped by class."""
    support = np.flatnonzero(coef.any(axis=0))
    support = support[np.argsort(rows.y[support], kind="stable")]
    sizes = np.bincount(rows.y[support], minlength=len(coef) + 1) if pairwise else None
    intercept = np.concatenate([machine.intercept for machine in machines])
    return support, rows.expansion(support, coef[:, support], intercept, sizes), machines


def output_code(n_classes: int, rng: np.random.Generator) -> Array:
    """Return a code word of 1 and -1 for each class, with words as far apart as could be found."""
    n_bits = math.ceil(_CODE_BITS_PER_DOUBLING * math.log2(n_classes))
    if 2 ** (n_classes - 1) - 1 <= n_bits:
        every_split = np.arange(1, 2 ** (n_classes - 1)) >> np.arange(n_classes)[:, None]
        return 2.0 * (every_split & 1) - 1

    def draw() -> Array:
        halves = np.where(np.arange(n_classes) % 2, 1.0, -1.0)
        code = rng.permuted(np.tile(halves[:, None], 2 * n_bits), axis=0)
        # A column and its negative are the same machine.
        first = np.unique(code * code[0], axis=1, return_index=True)[1]
        return code[:, np.sort(first)[:n_bits]]

    def closest_words(code: Array) -> float:
        return code.shape[1] - (code @ code.T)[np.triu_indices(n_classes, 1)].max()

    return max((draw() for _ in range(_CODE_DRAWS)), key=closest_words)


def decode(margins: Array, code: Array) -> Array:
    """Return minus the mean hinge loss (n, n_classes) that each class's word would suffer."""
    if_positive, if_negative = np.maximum(1 - margins, 0), np.maximum(1 + margins, 0)
    return -(if_positive @ (code > 0).T + if_negative @ (code < 0).T) / code.shape[1]


def votes(margins: Array, n_classes: int) -> Array:
    """Return how many of its pairs each class wins, (n, n_classes)."""
    wins = margins > 0
    return _by_class(wins, ~wins, n_classes)


def rounds_survived(margins: Array, n_classes: int) -> Array:
    """Return how long each class lasts, (n, n_classes), when the first and last left compete."""
    pair_number = np.zeros((n_classes, n_classes), dtype=np.intp)
    pair_number[np.triu_indices(n_classes, 1)] = np.arange(margins.shape[1])
    rows = np.arange(len(margins))
    first, last = np.zeros_like(rows), np.full_like(rows, n_classes - 1)
    survived = np.full((len(rows), n_classes), n_classes - 1.0)
    for duel in range(n_classes - 1):
        first_wins = margins[rows, pair_number[first, last]] > 0
        survived[rows, np.where(first_wins, last, first)] = duel
        first, last = first + ~first_wins, last - first_wins
    return survived


def tie_breaker(margins: Array, n_classes: int) -> Array:
    """Return each class's total margin, squeezed within 1/3 so that it cannot outweigh a vote."""
    total = _by_class(margins, -margins, n_classes)
    return total / (3 * (np.abs(total) + 1))


def _by_class(for_first: Array | Mask, for_second: Array | Mask, n_classes: int) -> Array:
    """Add up what each pair (n, n_pairs) gives its two classes."""
    first, second = np.triu_indices(n_classes, 1)
    totals = [
        for_first[:, first == label].sum(axis=1) + for_second[:, second == label].sum(axis=1)
        for label in range(n_classes)
    ]
    return np.column_stack(totals).astype(np.float64)
