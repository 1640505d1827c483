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

N_SECANTS = 12
# The steps that are still needed after a new Hessian, and the fewest that show a rate of progress.
_LAST_STEPS, _FEWEST_STEPS = 4, 3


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
            step *= bend / blas.ddot(fall, guess(fall))
        for moved, fall, bend in self._secants:
            step = blas.daxpy(moved, step, a=shares.pop() - blas.ddot(fall, step) / bend)
        return step.reshape(point.shape), blas.ddot(step, gradient.ravel())

    def _first_guess(self, expansion: Any, vector: Array) -> Array:
        if self._nearby is not None:
            return self._nearby.solve(vector)
        # Standardised columns would share this diagonal if all rows had the same curvature.
        diagonal = max(expansion.total_curvature, 1e-100) + self.problem.precision
        return matmul(self._decoupling, vector) / diagonal


class RefreshedQuasiNewton(QuasiNewton):
    """Starts again from the exact Hessian whenever that should save more steps than it costs.

    cost : the time that a Hessian takes, in steps.
    tol, caution : `find_mode` is given their product. Once there is a Hessian `tol` is enough.
    """

    def __init__(self, problem: Any, cost: float, tol: float, caution: float) -> None:
        super().__init__(problem)
        self.cost, self.caution = cost, caution
        self._log_goal = 2 * math.log(max(tol * caution, 1e-10))
        self._log_decrements: list[float] = []

    def newton_step(self, state: tuple[Array, Any]) -> tuple[Array, float]:
        """Return the step and its decrement."""
        logs = self._log_decrements
        # Waiting brings the point nearer to the mode, where a Hessian stays useful for longer.
        if len(logs) >= max(_FEWEST_STEPS, self.cost / 3):
            half = len(logs) // 2
            rate = (logs[half - 1] - logs[-1]) / (len(logs) - half)
            if rate * (self.cost + _LAST_STEPS) < max(logs[-1] - self._log_goal, 1.0):
                self.estimate, self._last = self.problem.factor, None
                self._secants.clear()
                logs.clear()
        step, decrement = super().newton_step(state)
        decrement *= 1.0 if self._nearby is None else self.caution**2
        logs.append(math.log(max(decrement, 1e-300)))
        return step, decrement
