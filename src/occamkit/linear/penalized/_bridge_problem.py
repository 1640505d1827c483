"""|y - X coef|^2 + alpha sum of |coef * scale|^q in the user's units: fits, paths and a choice."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from occamkit._checks import warn_iteration_cap
from occamkit._linalg import reciprocal
from occamkit._types import Array
from occamkit.errors import NumericalError
from occamkit.inference import Moments
from occamkit.linear._light_weights import warn_light_weights
from occamkit.linear.penalized._bridge_solver import BridgeSolver

MAX_ITER, TOL = 1000, 1e-10
# The default path lets the shrinkage fall to a millionth of its start, ten points a decade.
_PATH = np.log(np.geomspace(1, 1e-6, 61))
# For q > 1 no penalty gives zeros, so the path starts with weights of a thousandth of their size.
_APPROACH = np.log(np.geomspace(1e-3, 1, 30, endpoint=False))
_LOG_LIMIT = 600.0
# Each step halves the penalty. Further down the fit nearly interpolates, and sweeps lag behind.
_MOST_ROUGH_STEPS = 8
# Among fits that are equally good the penalty decides, unless it is lost to rounding. So it falls
# by at most this factor at a time, and each descent starts from what the last one decided.
_LARGEST_FALL = np.log(1e4)
# On more columns than rows, a residual this small is an exact fit. The penalty falls no further.
_EXACT = 1e-8
# Up to here AICc can charge more for a few weights than a nearly perfect fit gains.
_FEW_ROWS = 10
_SIGNIFICANT = 0.05


@dataclass(frozen=True, eq=False)
class _Point:
    """A fit along the path, with its squared error and its residual degrees of freedom."""

    weights: Array
    n_iter: int
    error: float
    freedom: float

    def chance_against(self, simpler: "_Point", n_columns: int) -> float:
        """Return the F test's p-value, times the number of ways to choose the added columns."""
        added = simpler.freedom - self.freedom
        if added <= 0 or self.freedom < 1 - 1e-6 or self.error >= simpler.error:
            return 1.0
        before, after = np.count_nonzero(simpler.weights), np.count_nonzero(self.weights)
        n_choices = special.comb(n_columns - before, max(after - before, 0))
        return n_choices * special.betainc(self.freedom / 2, added / 2, self.error / simpler.error)


@dataclass(frozen=True, eq=False)
class BridgeProblem:
    """One output's problem, restated for a solver whose columns and target have norm 1.

    coef_unit : (d,) turns the solver's weights into coefficients.
    log_penalty_unit : (d,) plus log(alpha) is the log of the solver's penalties.
    """

    solver: BridgeSolver
    coef_unit: Array
    log_penalty_unit: Array
    max_iter: int = MAX_ITER
    tol: float = TOL

    @classmethod
    def from_moments(
        cls, moments: Moments, output: int, *, q: float, positive: bool, scale: Array | None = None
    ) -> "BridgeProblem":
        """Pose the problem for moments from `centred_problem`. No `scale` means all ones."""
        d = moments.n_features
        norms = moments.spread() * np.sqrt(moments.weight)
        size, inverse = float(norms[d + output]) or 1.0, reciprocal(norms[:d])
        design = np.multiply(moments.root[:, :d], inverse, order="F")
        solver = BridgeSolver(design, moments.root[:, d + output] / size, float(q), bool(positive))
        relative = np.where(inverse > 0, inverse if scale is None else scale * inverse, 1.0)
        log_unit = q * np.log(relative) + (q - 2) * np.log(size) - np.log(2)
        return cls(solver, size * inverse, log_unit)

    def solve(self, alpha: float) -> tuple[Array, int]:
        """Return the coefficients (d,) and the iterations of the last descent."""
        log_alpha = np.log(alpha) if alpha else -np.inf
        n_rows, d = self.solver.design.shape
        approach, start = np.empty(0), None
        if self.solver.q < 1 or (self.solver.q == 1 and d > n_rows):
            # Easing the penalty keeps the support small, and finds deeper minima when q < 1.
            approach = self.default_log_alphas()[::3]
            approach = approach[approach > log_alpha]
        if self.solver.q == 1 and len(approach) <= _MOST_ROUGH_STEPS:
            approach, start = np.empty(0), self.solver.approach(map(self._penalties, approach[1:]))
        *_, (weights, n_iter) = self._follow(np.append(approach, log_alpha), start)
        if self.solver.q < 1 and d < n_rows:
            # Columns that help only together are found from least squares, not from zero.
            penalties = self._penalties(log_alpha)
            full = self.solver.descend(np.zeros(d), np.zeros(d), self.max_iter, self.tol)[0]
            other, used, converged = self.solver.descend(full, penalties, self.max_iter, self.tol)
            to_beat = self.solver.objective(weights, penalties) * (1 - 1e-9)
            if converged and self.solver.objective(other, penalties) < to_beat:
                weights, n_iter = other, used
        return weights * self.coef_unit, n_iter

    def path(self, log_alphas: Array) -> Array:
        """Return the coefficients (m, d) at each of the falling penalties."""
        return np.array([weights for weights, _ in self._follow(log_alphas)]) * self.coef_unit

    def choose(self, n_rows: float, fit_intercept: bool) -> tuple[float, Array, int]:
        """Return alpha, the coefficients and the iterations at the default path's lowest AICc.

        On very few rows, a later point of the path wins if an F test finds it better.
        """
        log_alphas, best, lowest = self.default_log_alphas(), 0, np.inf
        points: list[_Point] = []
        n_columns = int(np.count_nonzero(self.coef_unit))
        is_short = n_rows <= _FEW_ROWS * (1 + 1e-9)
        for log_alpha, (weights, n_iter) in zip(log_alphas, self._follow(log_alphas), strict=True):
            effective = self.solver.effective_parameters(weights, self._penalties(log_alpha))
            # The noise variance is a parameter too.
            k = effective + bool(fit_intercept) + 1
            error = float(np.sum(self.solver.residual(weights) ** 2)) + 1e-30
            spare = n_rows - k - 1
            score = np.log(error) + 2 * k / spare if spare > 0 else np.inf
            if self.solver.q < 1:
                # Without the lasso's shrinkage, the best of d useless columns gains 2 log d.
                score += 2 * effective * np.log(n_columns or 1) / n_rows
            if score < lowest - 1e-12:
                best, lowest = len(points), score
            points.append(_Point(weights, n_iter, error, spare + 2))
            if spare <= (-1.5 if is_short else 0):
                break
        if is_short:
            chances = [point.chance_against(points[best], n_columns) for point in points]
            if min(chances) < _SIGNIFICANT:
                best = int(np.argmin(chances))
        # One weight, the noise and any intercept must leave the correction a row to spare.
        starved = n_rows <= (3 + bool(fit_intercept)) * (1 + 1e-9)
        if starved or (is_short and best == 0 and len(log_alphas) > 1):
            problem = "too little to choose alpha reliably, so the fit may miss a real effect"
            warn_light_weights(n_rows, problem, argument="alpha")
        chosen = points[best]
        return (
            float(representable(log_alphas[best])),
            chosen.weights * self.coef_unit,
            chosen.n_iter,
        )

    def default_log_alphas(self) -> Array:
        """Return falling log penalties, from one that leaves no fit to almost least squares."""
        q, start = self.solver.q, self._log_entry
        if start is None:
            return np.zeros(1)
        # The margin keeps rounding from deciding whether the first point has a weight.
        falling = start + 1e-9 + max(q, 2 - q) * _PATH
        return np.append(start + (1 - q) * _APPROACH, falling) if q > 1 else falling

    @cached_property
    def _log_entry(self) -> float | None:
        """The log penalty at which the first column enters, or for q > 1 is about halved."""
        q, pulls = self.solver.q, self.solver.design.T @ self.solver.target
        pulls = pulls if self.solver.positive else np.abs(pulls)
        if not (pulling := pulls > 1e-14).any():
            return None
        factor = (2 - 2 * q) ** (1 - q) / (2 - q) ** (2 - q) if q < 1 else 1 / q
        entries = (2 - q) * np.log(pulls[pulling]) - self.log_penalty_unit[pulling]
        return np.log(factor) + entries[np.argmax(pulls[pulling] if q > 2 else entries)]

    def _penalties(self, log_alpha: float) -> Array:
        return np.exp(np.minimum(log_alpha + self.log_penalty_unit, _LOG_LIMIT))

    def _follow(self, log_alphas: Array, start: Array | None = None) -> Iterator[tuple[Array, int]]:
        """Yield the solver's weights and iterations at each penalty, starting from the last."""
        weights, warned = np.zeros(len(self.coef_unit)) if start is None else start, False
        reached, n_iter, converged = self._log_entry, 0, True
        if reached is not None and self.solver.q > 2:
            # Such a penalty spreads the fit over all d weights, and is far weaker on each.
            reached += (self.solver.q - 2) * np.log(len(weights))
        for log_alpha in log_alphas:
            while (left := self._left_to_fit(weights)) > 2 * _EXACT or log_alpha == -np.inf:
                stage = log_alpha
                if reached is not None and log_alpha > -np.inf:
                    # Near an exact fit, the residual and each weight's pull fall with the penalty.
                    stage = max(log_alpha, reached - min(_LARGEST_FALL, np.log(left / _EXACT)))
                weights, n_iter, converged = self.solver.descend(
                    weights, self._penalties(stage), self.max_iter, self.tol * left
                )
                if (reached := stage) == log_alpha:
                    break
            if not (converged or warned):
                warned = True
                warn_iteration_cap("Coordinate descent", self.max_iter)
            yield weights, n_iter

    def _left_to_fit(self, weights: Array) -> float:
        """Return the residual's norm, or 1 unless the columns outnumber the rows."""
        n_rows, d = self.solver.design.shape
        if d <= n_rows or not weights.any():
            return 1.0
        return float(np.linalg.norm(self.solver.residual(weights)))


def representable(log_alphas: Array) -> Array:
    """Return the penalties themselves, if double precision can hold them."""
    if np.abs(log_alphas).max() > _LOG_LIMIT:
        raise NumericalError("The penalty is beyond double precision in y's units. Rescale y.")
    return np.exp(log_alphas)
