"""Two ways to maximise a dual: many small problems at once, or a large one by working sets."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from occamkit._types import Array, Indices, Mask
from occamkit.errors import NumericalError
from occamkit.svm._cache import RowCache
from occamkit.svm._duals import BoxDual, Dual
from occamkit.svm._matrix import KernelMatrix
from occamkit.svm._threads import Share, alone, borrowed_threads

# A working set is this many violators, plus the free variables of the last one.
_VIOLATORS = 512
_LARGEST_SET, _SMALLEST_SET = 2048, 16
# Up to this many variables, a problem's whole kernel matrix is computed.
_SMALL = 600
# Fewer columns than this are not worth waking a thread for.
_COLUMNS_PER_THREAD = 2000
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

    @property
    def set_size(self) -> int:
        """The largest working set, whose own matrix takes at most half of the memory allowed."""
        return max(int(min(math.sqrt(self.cache_bytes / 16), _LARGEST_SET)), _SMALLEST_SET)

    @property
    def small(self) -> int:
        """The most variables that a problem of `BatchSolver` may have."""
        return min(_SMALL, self.set_size)

    def steps_for(self, sizes: Any) -> tuple[Any, Any]:
        """Return the cap on steps, and the steps for polishing, for so many variables."""
        cap = np.maximum(3_000_000, 500 * sizes)
        return np.full_like(cap, self.max_steps) if self.max_steps else cap, 2000 + 5 * sizes


class Progress(NamedTuple):
    """How far each machine has come.

    gap : the largest violation of the KKT conditions.
    noise : the likely rounding error of a residual, whose terms err independently.
    converged : the gap is within the tolerance, or no step can narrow it.
    """

    gap: Array
    noise: Array
    objective: Array
    largest_entry: Array
    steps: Indices
    converged: Mask


def solver_for(
    matrix: KernelMatrix, dual: BoxDual, start: Array, budget: Budget
) -> "BatchSolver | Solver":
    """Return a solver from this feasible start. Its `run` may be repeated with a smaller `tol`."""
    is_small = dual.n_machines > 1 or len(dual.points) <= budget.small
    return (BatchSolver if is_small else Solver)(matrix, dual, start, budget)


class BatchSolver:
    """Maximises all the machines of a `BoxDual` in one compiled loop, on the whole matrix."""

    def __init__(self, matrix: KernelMatrix, dual: BoxDual, start: Array, budget: Budget) -> None:
        self.dual, self.coef, self.residual = dual, start.copy(), np.empty_like(start)
        self._gram, self._rounding = matrix.whole(), matrix.rounding
        starts = dual.edges[:-1].reshape(dual.n_machines, -1)
        ends = dual.edges[starts.shape[1] :: starts.shape[1]]
        self._edges, self._sizes = np.hstack([starts, ends[:, None]]), ends - starts[:, 0]
        self._max_steps, self._spare = budget.steps_for(self._sizes)
        self._steps = np.zeros_like(ends)

    def run(self, tol: Array) -> Progress:
        """Bring each machine's gap down to its `tol`."""
        from occamkit.svm._smo import solve_machines

        dual, q, report = self.dual, self._sizes.max(), np.empty((len(tol), 4))
        solve_machines(
            self._gram,
            self._rounding,
            (dual.points, dual.targets[0], dual.lower, dual.upper),
            self._edges,
            (self.coef[0], self.residual[0], self._steps, self._spare, report),
            tol,
            self._max_steps,
            (np.empty(q * q), np.empty((7, q)), np.empty(q, np.intp), 0 * self._edges[0]),
        )
        _refuse_overflow(report)
        gap, noise, objective, largest_entry = report.T
        converged = (gap <= np.maximum(tol, noise)) | (self._steps < self._max_steps)
        return Progress(gap, noise, objective, largest_entry, self._steps.copy(), converged)


class Solver:
    """Maximises one `Dual` by SMO on a working set, then one update of the whole gradient.

    coef, residual : (m, n_variables).
    constant : added to the kernel, which gives a machine a penalised intercept.
    """

    def __init__(
        self, matrix: KernelMatrix, dual: Dual, start: Array, budget: Budget, constant: float = 0.0
    ) -> None:
        self.dual, self.coef, self._constant = dual, start.copy(), constant
        self._steps, self._gap, self._largest_entry = 0, math.inf, 0.0
        self._max_steps, self._spare = map(int, budget.steps_for(len(dual.points)))
        self._exact, self._cache_bytes = matrix, budget.cache_bytes
        self._set_size, self._is_small = budget.set_size, len(dual.points) <= budget.small
        self._recent: Indices = np.empty(0, dtype=np.intp)
        self._share: Share = alone
        self._use((None if self._is_small else matrix.single()) or matrix)

    def run(self, tol: Array) -> Progress:
        """Bring the gap down to `tol`, an array of one number."""
        from occamkit.svm._smo import POLISHED

        n_threads = self._exact.n_columns // _COLUMNS_PER_THREAD if self._exact.threaded else 1
        with borrowed_threads(n_threads) as self._share:
            if self._is_small:
                self._descend(POLISHED * tol[0], min(self._spare, self._max_steps))
            converged = self._descend(tol[0], self._max_steps)
        objective = 0.5 * np.sum(self.coef * (self.dual.targets + self.residual))
        report = self._gap, self._noise, objective, self._largest_entry, self._steps, converged
        return Progress(*(np.array([value]) for value in report))

    @property
    def _noise(self) -> float:
        size = math.sqrt(np.square(self.coef).sum())
        return self._cache.matrix.rounding * self._largest_entry * size

    def _descend(self, tol: float, max_steps: int) -> bool:
        while True:
            if self._cache.matrix is not self._exact and self._noise > _SINGLE_SHARE * tol:
                self._use(self._exact)
            _refuse_overflow(self.residual)
            self._gap = self.dual.gap(self.coef, self.residual)
            goal = max(tol, self._noise)
            if self._gap <= goal:
                return True
            if self._steps >= max_steps:
                return False
            steps = self._improve(goal, max_steps - self._steps)
            self._steps += steps
            if not steps:
                # What is left of the gap is rounding.
                return True

    def _use(self, matrix: KernelMatrix) -> None:
        """Start afresh from the current coefficients, with the matrix in this precision."""
        spare = self._cache_bytes - matrix.dtype.itemsize * self._set_size**2
        self._cache = RowCache(matrix, max(spare, 0))
        self.residual = self.dual.targets.copy()
        self._apply(np.arange(len(self.dual.points)), self.coef)

    def _improve(self, goal: float, allowed: int) -> int:
        from occamkit.svm._smo import SAFETY

        chosen = self._working_set()
        gram = self._gram(self.dual.points[chosen])
        tol = max(SAFETY * goal, _REDUCTION * self._gap)
        allowed = min(allowed, _STEPS_PER_VARIABLE * len(chosen))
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
        _refuse_overflow(gram.diagonal())
        self._largest_entry = max(self._largest_entry, float(np.abs(gram.diagonal()).max()))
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


def _refuse_overflow(values: NDArray[Any]) -> None:
    if not np.isfinite(values).all():
        raise NumericalError(
            "The kernel's values overflow. Standardise the inputs, or lower C or gamma."
        )
