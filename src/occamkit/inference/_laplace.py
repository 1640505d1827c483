"""The damped Newton search for a posterior mode, and the Laplace evidence at that mode.

The solver knows no coordinates. A problem in weight space uses its weights as the point; one in
function space uses a with f = K a, and never inverts K.
"""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from occamkit._types import Array
from occamkit.errors import NumericalError

State = TypeVar("State")

_SUFFICIENT_RISE = 1e-4
# A full step gains half the decrement on a parabola, and 1 - 1 / e of it on an exponential tail.
_FLATTENING = 0.58
_STEP_LENGTHS = tuple(0.5**halvings for halvings in range(60))
# Relative rounding error of a log joint that sums many rows.
_ROUNDING = 1e-13


class NewtonProblem(Protocol[State]):
    """A concave log joint: the log likelihood plus the exponent of a Gaussian prior."""

    def evaluate(self, point: Array) -> tuple[float, State]:
        """Return the log joint, and whatever `newton_step` needs to know about this point."""

    def newton_step(self, state: State) -> tuple[Array, float]:
        """Return the step H^-1 g and the decrement g^T H^-1 g, H being the negative Hessian."""


@dataclass(frozen=True, eq=False)
class Mode(Generic[State]):
    """Where the search ended, with the last Newton step that led there and its decrement."""

    point: Array
    log_joint: float
    state: State
    step: Array
    decrement: float
    n_iter: int
    converged: bool

    def log_evidence(self, log_det_ratio: float) -> float:
        """Return Laplace's log evidence, given log |H| - log |prior precision| at the mode.

        In function space that ratio is log |I + W K|.
        """
        return self.log_joint - 0.5 * log_det_ratio


def find_mode(
    problem: NewtonProblem[State], start: Array, *, max_iter: int, tol: float, stretch: bool = False
) -> Mode[State]:
    """Maximise the log joint by Newton steps, each halved until it rises enough.

    The search ends after a step shorter than `tol` posterior standard deviations, a measure that
    no choice of units affects. The caller warns if the result has not converged.

    stretch : whether to double a step that rises well above its parabola, for as long as that pays.
        On nearly separable classes a plain step advances the log odds by only about one.
    """
    point = start
    value, state = problem.evaluate(point)
    negligible = 1e-4 * abs(value)
    step, decrement, n_iter, converged = np.zeros_like(start), np.inf, 0, False
    while n_iter < max_iter and not converged:
        n_iter += 1
        step, decrement = problem.newton_step(state)
        rounding = _ROUNDING * abs(value)
        # Near separation the whole log joint is far below one nat, and the test must follow it.
        enough = tol**2 * min(1.0, abs(value) + negligible)
        converged = decrement <= max(enough, 1e-3 * rounding)
        for length in _STEP_LENGTHS:
            trial = point + length * step
            trial_value, trial_state = problem.evaluate(trial)
            if trial_value >= value + _SUFFICIENT_RISE * length * decrement - rounding:
                break
        else:
            raise NumericalError(
                "Newton's method found no step that improves the fit. "
                "Remove extreme or nearly collinear columns, or strengthen the prior."
            )
        if stretch and length == 1 and trial_value - value > _FLATTENING * decrement > 0.1:
            while (further := problem.evaluate(point + 2 * length * step))[0] > trial_value:
                length *= 2
                trial, (trial_value, trial_state) = point + length * step, further
        # A step that had to be cut and then gained nothing has met the rounding error.
        converged = converged or (length < 1 and trial_value <= value and decrement < 1e-6)
        point, value, state = trial, trial_value, trial_state
    return Mode(point, value, state, step, decrement, n_iter, bool(converged))
