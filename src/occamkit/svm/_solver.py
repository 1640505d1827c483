"""The decomposition method: SMO on a working set, then one update of the whole gradient."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._types import Array, Indices
from occamkit.errors import NumericalError
from occamkit.svm._cache import RowCache
from occamkit.svm._duals import Dual
from occamkit.svm._matrix import KernelMatrix, combine_rows
from occamkit.svm._threads import Share, alone, borrowed_threads

# A working set is this many violators, plus the free variables of the last one.
_VIOLATORS = 512
_LARGEST_SET, _SMALLEST_SET = 2048, 16
# Up to this many variables, all of them are the working set.
_WHOLE = 600
# Fewer columns than this are not worth waking a thread for.
_COLUMNS_PER_THREAD = 2000
_SPARE_STEPS, _FAR_BEYOND = 2000, 1e-9
# SMO aims a little below the tolerance, which must still hold once the residual is recomputed.
_SAFETY = 0.9
# The other variables' optimum moves anyway, so a working set only shrinks the gap by this much.
_REDUCTION = 0.05
_STEPS_PER_VARIABLE = 100
# Single precision serves while its error in the residual is below this share of the tolerance.
_SINGLE_SHARE = 0.1


@dataclass(frozen=True)
class Budget:
    """What one dual problem may spend. Without `max_steps`, a cap ends only hopeless cases."""

    tol: float
    max_steps: int | None
    cache_bytes: float


class Solver:
    """Maximises a `Dual` from a feasible start. `run` may be called again with a smaller tolerance.

    coef, residual : (m, n_variables). gap : the largest violation of the KKT conditions.
    constant : added to the kernel, which gives a machine a penalised intercept.
    """

    def __init__(
        self, matrix: KernelMatrix, dual: Dual, start: Array, budget: Budget, constant: float = 0.0
    ) -> None:
        self._constant = constant
        self.dual, self.coef, self.steps, self.gap = dual, start.copy(), 0, math.inf
        n_variables = len(dual.points)
        self.max_steps = budget.max_steps or max(3_000_000, 500 * n_variables)
        self._exact, self._cache_bytes = matrix, budget.cache_bytes
        # The working set's own matrix takes at most half of the memory allowed.
        affordable = int(min(math.sqrt(budget.cache_bytes / 16), _LARGEST_SET))
        self._set_size = max(affordable, _SMALLEST_SET)
        self._is_whole = n_variables <= min(_WHOLE, self._set_size)
        self._recent: Indices = np.empty(0, dtype=np.intp)
        self.largest_entry = 0.0
        self._share: Share = alone
        self._use((None if self._is_whole else matrix.single()) or matrix)

    @property
    def objective(self) -> float:
        return 0.5 * float(np.sum(self.coef * (self.dual.targets + self.residual)))

    @property
    def noise(self) -> float:
        """The likely rounding error of a residual, whose terms err independently."""
        size = math.sqrt(np.square(self.coef).sum())
        return self._cache.matrix.rounding * self.largest_entry * size

    def run(self, tol: float) -> bool:
        """Bring the gap down to `tol`, and say whether that took no more than the steps allowed."""
        n_threads = self._exact.n_columns // _COLUMNS_PER_THREAD if self._exact.threaded else 1
        with borrowed_threads(n_threads) as self._share:
            return self._descend(tol)

    def _descend(self, tol: float) -> bool:
        while True:
            if self._cache.matrix is not self._exact and self.noise > _SINGLE_SHARE * tol:
                self._use(self._exact)
            if not np.isfinite(self.residual).all():
                raise NumericalError(
                    "The kernel's values overflow. Standardise the inputs, or lower C or gamma."
                )
            self.gap = self.dual.gap(self.coef, self.residual)
            goal = max(tol, self.noise)
            if self.gap <= goal:
                return True
            if self.steps >= self.max_steps:
                return False
            steps = self._improve_whole(goal) if self._is_whole else self._improve_part(goal)
            self.steps += steps
            if not steps:
                # What is left of the gap is rounding.
                return True

    def _use(self, matrix: KernelMatrix) -> None:
        """Start afresh from the current coefficients, with the matrix in this precision."""
        spare = self._cache_bytes - matrix.dtype.itemsize * self._set_size**2
        self._cache = RowCache(matrix, 0 if self._is_whole else max(spare, 0))
        self.residual = self.dual.targets.copy()
        self._apply(np.arange(len(self.dual.points)), self.coef)

    def _improve_whole(self, goal: float) -> int:
        everything = np.arange(len(self.dual.points))
        gram, allowed = self._gram(self.dual.points), self.max_steps - self.steps
        state = (everything, gram, self.coef, self.residual)
        # Steps cost little beside the matrix, so first aim far beyond the tolerance. The result
        # then hardly depends on the rows' order, or on whether they are weighted or repeated.
        spare = min(allowed, _SPARE_STEPS + 5 * len(everything))
        steps = self.dual.improve(*state, _FAR_BEYOND * goal, spare)
        steps += self.dual.improve(*state, _SAFETY * goal, allowed - steps)
        # Not SMO's own residual, in which every step has left its rounding.
        self.residual = self.dual.targets - combine_rows(gram, self.coef.T)
        return steps

    def _improve_part(self, goal: float) -> int:
        chosen = self._working_set()
        gram = self._gram(self.dual.points[chosen])
        tol = max(_SAFETY * goal, _REDUCTION * self.gap)
        allowed = min(self.max_steps - self.steps, _STEPS_PER_VARIABLE * len(chosen))
        coef, residual = self.coef.take(chosen, axis=1), self.residual.take(chosen, axis=1)
        steps = self.dual.improve(chosen, gram, coef, residual, tol, allowed)
        change = coef - self.coef[:, chosen]
        self.coef[:, chosen] = coef
        self._apply(chosen, change)
        return steps

    def _gram(self, points: Indices) -> NDArray[Any]:
        gram = self._cache.matrix.square(points, self._share)
        if self._constant:
            gram += self._constant
        self.largest_entry = max(self.largest_entry, float(np.abs(gram.diagonal()).max()))
        if not math.isfinite(self.largest_entry):
            raise NumericalError("The kernel's values overflow. Standardise the inputs.")
        return gram

    def _working_set(self) -> Indices:
        count = min(_VIOLATORS, self._set_size // 2)
        fresh = self.dual.violators(self.coef, self.residual, count)
        stays = self.dual.free(self.coef)
        stays[fresh] = False
        self._recent = np.concatenate([fresh, self._recent[stays[self._recent]]])[: self._set_size]
        return np.sort(self._recent)

    def _apply(self, variables: Indices, change: Array) -> None:
        """Update the residual for a change (m, len(variables)) of the coefficients."""
        n = self._exact.n_columns
        by_point = self.dual.by_point(variables, change, n).T
        moved = np.flatnonzero(by_point.any(axis=1))
        if not len(moved):
            return
        # A variable that has reached a bound seldom moves again, so its row is not kept.
        keep = np.zeros(n, dtype=bool)
        keep[self.dual.points[self.dual.free(self.coef)]] = True
        total = self._cache.weighted_sum(moved, by_point[moved], keep[moved], self._share)
        total += self._constant * change.sum(axis=1, keepdims=True)
        self.residual -= total.take(self.dual.points, axis=1)
