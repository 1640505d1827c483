"""Limited-memory BFGS, in the form that `find_mode` drives."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.inference._weight_prior import HessianFactor

N_SECANTS = 12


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
            moved, fall = point - self._last[0], self._last[1] - gradient
            if (bend := _dot(moved, fall)) > 0:
                self._secants.append((moved, fall, bend))
        elif self.estimate is not None:
            self._nearby = self.estimate(expansion)
        self._last = point, gradient

        step, shares = gradient.copy(), []
        for moved, fall, bend in reversed(self._secants):
            shares.append(_dot(moved, step) / bend)
            step -= shares[-1] * fall
        step = self._first_guess(expansion, step)
        if self._secants:
            # The guess is rescaled to agree with the latest secant.
            _, fall, bend = self._secants[-1]
            step *= bend / _dot(fall, self._first_guess(expansion, fall))
        for moved, fall, bend in self._secants:
            step += (shares.pop() - _dot(fall, step) / bend) * moved
        return step, _dot(step, gradient)

    def _first_guess(self, expansion: Any, vector: Array) -> Array:
        if self._nearby is not None:
            return self._nearby.solve(vector)
        # Standardised columns would share this diagonal if all rows had the same curvature.
        diagonal = max(expansion.total_curvature, 1e-100) + self.problem.precision
        return matmul(self._decoupling, vector) / diagonal


def _dot(a: Array, b: Array) -> float:
    return float(np.einsum("ij,ij->", a, b))
