"""Two ways to the Q that is the projection of its own greedy backup."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from occamkit._types import Array
from occamkit.rl.batch._system import BlockSystem, greedy_next

# One evaluation of a policy costs about as much as this many backups.
_BACKUPS = 20


@dataclass(frozen=True, eq=False)
class Iterates:
    """The weights after each iteration, and the best of them.

    period : 1 if they ended at a fixed point, the length of a cycle, or 0 if they were stopped.
    """

    path: list[Array]
    best: Array
    period: int


def iterate_policies(system: BlockSystem, max_iter: int, tol: float) -> Iterates:
    """Evaluate and improve. Short of a fixed point, the least projected Bellman error is best."""
    path: list[Array] = []
    errors: list[float] = []
    matrix, target, _ = system.equations(partial(greedy_next, np.zeros(system.shape)))
    for _ in range(max_iter):
        coef = system.solve(matrix, target)
        reach = tol * system.size(coef)
        for period, earlier in enumerate(reversed(path), start=1):
            if system.size(coef - earlier) <= reach:
                best = coef if period == 1 else path[-period:][np.argmin(errors[-period:])]
                return Iterates([*path, coef], best, period)
        path.append(coef)
        matrix, target, _ = system.equations(partial(greedy_next, coef))
        errors.append(system.residual(matrix, target, coef))
    return Iterates(path, path[np.argmin(errors)], 0)


def iterate_values(system: BlockSystem, max_iter: int, tol: float) -> Iterates:
    """Fit Q to its greedy backup, again and again, with next values held to what is possible.

    With many smooth features, an exact evaluation can amplify their extrapolation without bound.
    """
    path = [np.zeros(system.shape)]
    for _ in range(max_iter):
        coef = path[-1]
        for _ in range(_BACKUPS):
            coef = system.backup(coef)
        path.append(coef)
        if system.size(coef - path[-2]) <= tol * system.size(coef):
            return Iterates(path[1:], coef, 1)
    return Iterates(path[1:], path[-1], 0)
