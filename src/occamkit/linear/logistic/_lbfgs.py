"""Limited-memory BFGS, in the form that `find_mode` drives."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import blas

from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.inference._weight_prior import HessianFactor
from occamkit.linear.logistic._preconditioner import column_solver

N_SECANTS = 12
# The steps that are still needed after a new Hessian, and the fewest that show a rate of progress.
_LAST_STEPS, _FEWEST_STEPS = 4, 3
# A secant this many times steeper than the first guess shows that the columns are correlated.
_STEEP = 30.0
# The most that a preconditioner may cost, in steps. This also bounds its memory.
_MOST_STEPS_OF_WORK = 100


class QuasiNewton:
    """A `NewtonProblem` whose steps come from the gradients seen so far, with no new Hessian.

    The secants correct the Hessian that `estimate` gives for the first state, or else a diagonal.
    The log joint is concave, so they stay positive without a curvature test in the line search.
    """

    def __init__(
        self, problem: Any, estimate: Callable[[Any], HessianFactor] | None = None
    ) -> None:
        self.problem, self.estimate = problem, estimate
        self._nearby: HessianFactor | None = None
        self._decoupling = np.linalg.inv(problem.coupling)
        self._secants: deque[tuple[Array, Array, float]] = deque(maxlen=N_SECANTS)
        self._last: tuple[Array, Array] | None = None
        self._columns: Callable[[Array], Array] | None = None
        self._steepest = 0.0

    def evaluate(self, point: Array) -> tuple[float, tuple[Array, Any]]:
        """Return the log joint, and the point with the problem's own state."""
        value, state = self.problem.evaluate(point)
        return value, (point, state)

    def newton_step(self, state: tuple[Array, Any]) -> tuple[Array, float]:
        """Return the step of the two-loop recursion, and its decrement."""
        point, expansion = state
        gradient = expansion.gradient
        if self._last is not None:
            moved, fall = (point - self._last[0]).ravel(), (self._last[1] - gradient).ravel()
            if (bend := blas.ddot(moved, fall)) > 0:
                self._secants.append((moved, fall, bend))
        elif self.estimate is not None:
            self._nearby = self.estimate(expansion)
        self._last = point, gradient

        def guess(vector: Array) -> Array:
            return self._first_guess(expansion, vector.reshape(point.shape)).ravel()

        step, shares = gradient.flatten(), []
        for moved, fall, bend in reversed(self._secants):
            shares.append(blas.ddot(moved, step) / bend)
            step = blas.daxpy(fall, step, a=-shares[-1])
        step = guess(step)
        if self._secants:
            # The guess is rescaled to agree with the latest secant.
            _, fall, bend = self._secants[-1]
            steepness = blas.ddot(fall, guess(fall)) / bend
            step /= steepness
            self._steepest = max(self._steepest, steepness)
        for moved, fall, bend in self._secants:
            step = blas.daxpy(moved, step, a=shares.pop() - blas.ddot(fall, step) / bend)
        return step.reshape(point.shape), blas.ddot(step, gradient.ravel())

    def _first_guess(self, expansion: Any, vector: Array) -> Array:
        if self._nearby is not None:
            return self._nearby.solve(vector)
        if self._columns is not None:
            return self._columns(matmul(self._decoupling, vector))
        # Standardised columns would share this diagonal if all rows had the same curvature.
        diagonal = max(expansion.total_curvature, 1e-100) + self.problem.precision
        return matmul(self._decoupling, vector) / diagonal


class RefreshedQuasiNewton(QuasiNewton):
    """Starts again from the exact Hessian whenever that should save more steps than it costs.

    Until then, correlated columns get a preconditioner that costs half of the steps so far.

    cost : the time that a Hessian takes, in steps.
    tol, caution : `find_mode` is given their product. Once there is a Hessian `tol` is enough.
    """

    def __init__(self, problem: Any, cost: float, tol: float, caution: float) -> None:
        super().__init__(problem)
        self.cost, self.caution = cost, caution
        self._log_goal = 2 * math.log(max(tol * caution, 1e-10))
        self._log_decrements: list[float] = []
        self._next_review = _FEWEST_STEPS

    def newton_step(self, state: tuple[Array, Any]) -> tuple[Array, float]:
        """Return the step and its decrement."""
        logs, (point, expansion) = self._log_decrements, state
        # Waiting brings the point nearer to the mode, where a Hessian stays useful for longer.
        if len(logs) >= max(_FEWEST_STEPS, self.cost / 3):
            half = len(logs) // 2
            rate = (logs[half - 1] - logs[-1]) / (len(logs) - half)
            if rate * (self.cost + _LAST_STEPS) < max(logs[-1] - self._log_goal, 1.0):
                self.estimate, self._last = self.problem.factor, None
                self._secants.clear()
                logs.clear()
        if self.estimate is None and len(logs) >= self._next_review and self._steepest > _STEEP:
            affordable = min(len(logs) / 2, _MOST_STEPS_OF_WORK)
            work = affordable * step_work(len(expansion.latent), point.size)
            self._columns = column_solver(self.problem, expansion, work)
            self._next_review = 3 * len(logs)
        step, decrement = super().newton_step(state)
        if self._nearby is not None:
            decrement *= self.caution**2
        else:
            decrement = min(decrement, self.caution**2 * self._largest_decrement(expansion))
        logs.append(math.log(max(decrement, 1e-300)))
        return step, decrement

    def _largest_decrement(self, expansion: Any) -> float:
        """Return the decrement if only the prior held the weights, which needs no caution."""
        precision, gradient = self.problem.precision, expansion.gradient
        least = np.where(precision > 0, precision, max(expansion.total_curvature, 1e-100))
        return float(np.einsum("kp,kp->", matmul(self._decoupling, gradient), gradient / least))


def step_work(n_rows: int, n_weights: int) -> float:
    """Return a step's time, in the multiplications of a matrix product."""
    # A step's products are bound by memory, and Python's overhead is worth two million more.
    return 8 * n_rows * n_weights + 2e6
