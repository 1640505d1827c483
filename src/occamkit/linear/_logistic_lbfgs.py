"""Limited-memory BFGS, in the form that `find_mode` drives."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.inference.weight_space import HessianFactor

N_SECANTS = 12


class QuasiNewton:
    """A `NewtonProblem` whose steps come from the gradients seen so far, with no new Hessian.

    The secants correct `nearby`, the Hessian of a similar problem, or else a diagonal guess.
    The log joint is concave, so they stay positive without a curvature test in the line search.
    """

    def __init__(self, problem: Any, nearby: HessianFactor | None = None) -> None:
        self.problem, self.nearby = problem, nearby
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
        self._last = point, gradient

        step, shares = gradient.copy(), []
        for moved, fall, bend in reversed(self._secants):
            shares.append(_dot(moved, step) / bend)
            step -= shares[-1] * fall
        step = self._first_guess(expansion)(step)
        for moved, fall, bend in self._secants:
            step += (shares.pop() - _dot(fall, step) / bend) * moved
        return step, _dot(step, gradient)

    def _first_guess(self, expansion: Any) -> Callable[[Array], Array]:
        if self.nearby is not None:
            return self.nearby.solve
        # Standardised columns would share this diagonal if all rows had the same curvature.
        diagonal = max(expansion.total_curvature, 1e-100) + self.problem.precision

        def solve(vector: Array) -> Array:
            return matmul(self._decoupling, vector) / diagonal

        if not self._secants:
            return solve
        _, fall, bend = self._secants[-1]
        return lambda vector: bend / _dot(fall, solve(fall)) * solve(vector)


def _dot(a: Array, b: Array) -> float:
    return float(np.einsum("ij,ij->", a, b))
