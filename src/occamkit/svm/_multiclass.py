"""Many classes from two-class machines: which to train, and how their outputs decide."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from occamkit._types import Array, Indices
from occamkit.svm._expansion import Expansion
from occamkit.svm._machines import Machines, Solution, Splits, joined
from occamkit.svm._matrix import KernelMatrix
from occamkit.svm._pairs import pair_numbers, pairs_of
from occamkit.svm._solver import Budget
from occamkit.svm._training import TrainingRows

PAIRWISE = ("ovo", "dag")

# From the kernel matrix, the machines' rows and those rows' weights.
TwoClassFit: TypeAlias = Callable[[KernelMatrix, Splits, Array], Solution]
# The support vectors' rows, the fitted functions, and the machines behind them.
Fit: TypeAlias = tuple[Indices, Expansion, Machines]

_CODE_BITS_PER_DOUBLING = 10
_CODE_DRAWS = 50


def fit_pairs(rows: TrainingRows, n_classes: int, fit: TwoClassFit, budget: Budget) -> Fit:
    """Train a machine for each pair of classes i < j, positive for i."""
    first, second = pairs_of(n_classes)
    by_class, sizes = np.argsort(rows.y, kind="stable"), np.bincount(rows.y)
    coef, intercept = np.zeros((n_classes - 1, len(rows))), np.empty(len(first))
    batches, parts = list(_batches(sizes, budget)), []
    for batch in batches:
        sides = np.column_stack([first[batch], second[batch]]).ravel()
        taken = np.bincount(sides, minlength=n_classes) > 0
        members, counts = by_class[np.repeat(taken, sizes)], sizes[sides]
        edges = np.append(0, np.cumsum(counts))
        class_ends = np.cumsum(sizes * taken)
        points = np.arange(edges[-1]) + np.repeat(class_ends[sides] - edges[1:], counts)
        own = rows.take(members)
        solution = fit(own.matrix(), Splits(points, edges), own.weights[points])
        # libsvm's packing: a row has a coefficient against each class but its own.
        against = np.column_stack([second[batch] - 1, first[batch]]).ravel()
        coef[np.repeat(against, counts), members[points]] = solution.coef
        intercept[batch] = solution.intercept
        parts.append(solution.machines)
    order = np.argsort(np.concatenate(batches))
    machines = Machines._make(values[order] for values in joined(parts))
    return assemble(rows, Solution(coef, intercept, machines), pairwise=True)


def _batches(sizes: Indices, budget: Budget) -> Iterator[Indices]:
    """Yield the pairs to solve together: the small ones, if their classes' kernel matrix fits."""
    first, second = pairs_of(len(sizes))
    small = sizes[first] + sizes[second] <= budget.small
    n_rows = sizes[np.union1d(first[small], second[small])].sum()
    if not 0 < 8 * n_rows**2 <= budget.cache_bytes:
        small[:] = False
    else:
        yield np.flatnonzero(small)
    yield from np.flatnonzero(~small)[:, None]


def fit_splits(rows: TrainingRows, code: Array, fit: TwoClassFit, budget: Budget) -> Fit:
    """Train a machine on all rows for each column of `code`, (n_classes, m) of 1 and -1."""
    matrix, n, m = rows.matrix(), len(rows), code.shape[1]
    coef, parts, size = np.empty((m, n)), [], m if n <= budget.small else 1
    for start in range(0, m, size):
        negative = code.T[start : start + size, rows.y] < 0
        order, edges = np.argsort(negative, kind="stable"), np.arange(2 * size + 1) // 2 * n
        edges[1::2] += n - negative.sum(axis=1)
        parts.append(fit(matrix, Splits(order.ravel(), edges), rows.weights[order.ravel()]))
        coef[np.arange(start, start + size)[:, None], order] = parts[-1].coef.reshape(size, n)
    intercept = np.concatenate([part.intercept for part in parts])
    return assemble(rows, Solution(coef, intercept, joined([part.machines for part in parts])))


def assemble(rows: TrainingRows, solution: Solution, *, pairwise: bool = False) -> Fit:
    """Keep the rows that have a coefficient, grouped by class."""
    coef, intercept, machines = solution
    support = np.flatnonzero(coef.any(axis=0))
    support = support[np.argsort(rows.y[support], kind="stable")]
    sizes = np.bincount(rows.y[support], minlength=len(coef) + 1) if pairwise else None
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
    # Class c is second in c pairs, and wins those unless their first class does.
    return (_sides(n_classes) @ (margins.T > 0)).T + np.arange(n_classes)


def rounds_survived(margins: Array, n_classes: int) -> Array:
    """Return how long each class lasts, (n, n_classes), when the first and last left compete."""
    pair_number, rows = pair_numbers(n_classes), np.arange(len(margins))
    first, last = np.zeros_like(rows), np.full_like(rows, n_classes - 1)
    survived = np.full((len(rows), n_classes), n_classes - 1.0)
    for duel in range(n_classes - 1):
        first_wins = margins[rows, pair_number[first, last]] > 0
        survived[rows, np.where(first_wins, last, first)] = duel
        first, last = first + ~first_wins, last - first_wins
    return survived


def tie_breaker(margins: Array, n_classes: int) -> Array:
    """Return each class's total margin, squeezed within 1/3 so that it cannot outweigh a vote."""
    total = (_sides(n_classes) @ margins.T).T
    return total / (3 * (np.abs(total) + 1))


@lru_cache(maxsize=4)
def _sides(n_classes: int) -> Any:
    """Return a sparse matrix (n_classes, n_pairs): 1 at a pair's first class, -1 at its second."""
    first, second = pairs_of(n_classes)
    places = np.append(first, second), np.tile(np.arange(len(first)), 2)
    return sparse.csr_array((np.repeat([1.0, -1.0], len(first)), places))
