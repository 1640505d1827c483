"""Minimises |y - Z w|^2 / 2 + sum of penalty |w|^q, for y and columns of Z of norm 1.

Coordinate descent finds which weights are non-zero, and Newton steps on those finish the job, so
correlated columns do not slow it and the result is exact to rounding.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, eigh, lapack

from occamkit._linalg import matmul, row_gram
from occamkit._memory import check_memory
from occamkit._types import Array, Indices

_EPS = float(np.finfo(float).eps)
_SWEEPS_PER_NEWTON_STEP = 5
# After each sweep the lasso spends up to this many multiplications on its non-zero weights.
_REVISITS = 200_000
# How closely a fit is found when it is only the start of the next.
_ROUGH = 1e-3
# Curvature below this share of the diagonal is rounding error.
_FLAT = 1e-13
# The dual form divides by the curvature, and loses eps over it.
_LEAST_DUAL_CURVATURE = 1e-9
# A weight below this changes no digit of the fit, and its curvature may overflow.
_NEGLIGIBLE = 1e-15


@dataclass(frozen=True, eq=False)
class BridgeSolver:
    """design : Z (r, d) in Fortran order. target : y (r,)."""

    design: Array
    target: Array
    q: float
    positive: bool

    def descend(
        self, start: Array, penalties: Array, max_iter: int, tol: float
    ) -> tuple[Array, int, bool]:
        """Return the minimum reached from `start`, the iterations, and whether it converged."""
        weights = start.copy()
        for iteration in range(1, max_iter + 1):
            residual = self.residual(weights)
            rounding = 16 * _EPS * max(np.abs(weights).sum(), 0.01)
            change = self._sweep(residual, weights, penalties, rounding)
            converged = change <= max(tol, rounding)
            for _ in range(0 if converged else _SWEEPS_PER_NEWTON_STEP - 1):
                if change > rounding:
                    change = self._sweep(residual, weights, penalties, rounding)
            # Each step that is cut short drops a weight, so this ends.
            while change > rounding and self._newton_step(weights, penalties):
                pass
            if converged:
                return weights, iteration, True
        return weights, max_iter, False

    def approach(self, penalties: Iterable[Array]) -> Array:
        """Return a rough minimum at the last of these falling penalties, by sweeps alone."""
        weights, residual = np.zeros(self.design.shape[1]), self.target.copy()
        for penalty in penalties:
            self._sweep(residual, weights, penalty, _ROUGH * float(penalty.min()))
        return weights

    def _sweep(self, residual: Array, weights: Array, penalties: Array, enough: float) -> float:
        from occamkit.linear.penalized._coordinate_descent import sweep

        # Under any other penalty a visit costs a root search.
        budget = _REVISITS // (len(residual) + 20) if self.q == 1 else 0
        rule = penalties, self.q, self.positive, budget, enough
        return sweep(self.design.T, residual, weights, *rule)

    def residual(self, weights: Array) -> Array:
        """Return y - Z w."""
        return self.target - matmul(self.design, weights)

    def objective(self, weights: Array, penalties: Array) -> float:
        """Return the function that is minimised."""
        residual = self.residual(weights)
        with np.errstate(over="ignore", invalid="ignore"):
            return float(0.5 * np.sum(residual**2) + np.sum(penalties * np.abs(weights) ** self.q))

    def effective_parameters(self, weights: Array, penalties: Array) -> float:
        """Return the trace of d(fit) / dy. For q <= 1 it is taken as the non-zero weights."""
        support = np.flatnonzero(np.abs(weights) > (1e-12 if self.q <= 1 else _NEGLIGIBLE))
        if self.q <= 1 or not support.size:
            return float(len(support))
        curvature = self._derivatives(weights[support], penalties[support])[1] + _FLAT
        if (dual := self._dual_factor(support, curvature)) is not None:
            return float(np.sum(1 - lapack.dpotri(dual, lower=True)[0].diagonal()))
        factor, info = lapack.dpotrf(self._gram(support) + np.diag(curvature))
        if info:
            return float(len(support))
        return float(np.sum(1 - curvature * lapack.dpotri(factor)[0].diagonal()))

    @cached_property
    def _whole_gram(self) -> Array:
        return blas.dsyrk(1.0, self.design, trans=True)

    def _gram(self, support: Indices) -> Array:
        """Return the upper triangle of Z^T Z on the sorted columns `support`."""
        k = len(support)
        check_memory(4 * k * k, f"A penalised fit of {k:,} non-zero weights", "Use Ridge or Lasso.")
        if self.design.shape[1] <= 2 * len(self.target):
            return self._whole_gram[np.ix_(support, support)]
        return blas.dsyrk(1.0, self.design[:, support], trans=True)

    def _dual_factor(self, support: Indices, curvature: Array) -> Array | None:
        """Factorise I + Z diag(1 / curvature) Z^T, if that is smaller than the Hessian and safe."""
        if not (0 < len(self.target) < len(support) and curvature.min() > _LEAST_DUAL_CURVATURE):
            return None
        gram = row_gram(self.design[:, support] / np.sqrt(curvature))
        np.einsum("ii->i", gram)[:] += 1.0
        factor, info = lapack.dpotrf(gram, lower=True, overwrite_a=True)
        return None if info else factor

    def _newton_direction(self, support: Indices, curvature: Array, downhill: Array) -> Array:
        if (dual := self._dual_factor(support, curvature)) is not None:
            # Woodbury's identity.
            columns = self.design[:, support]
            solved = lapack.dpotrs(dual, matmul(columns, downhill / curvature), lower=True)[0]
            return (downhill - matmul(columns.T, solved)) / curvature
        gram = self._gram(support)
        step = _cholesky_step(gram + np.diag(curvature), downhill)
        if step is None:
            # Without a concave penalty's curvature, the model lies above the objective.
            return _singular_step(gram + np.diag(np.maximum(curvature, 0)), downhill)
        return step

    def _derivatives(self, weights: Array, penalties: Array) -> tuple[Array, Array]:
        """Return the penalty's slope and curvature at non-zero weights."""
        slope = np.sign(weights) * penalties * self.q * np.abs(weights) ** (self.q - 1)
        return slope, (self.q - 1) * slope / weights

    def _newton_step(self, weights: Array, penalties: Array) -> bool:
        """Improve the non-zero weights in place. Return whether one stopped the step at zero."""
        support = np.flatnonzero(np.abs(weights) > _NEGLIGIBLE)
        if not support.size:
            return False
        current = weights[support]
        slope, curvature = self._derivatives(current, penalties[support])
        downhill = matmul(self.design.T, self.residual(weights))[support] - slope
        step = self._newton_direction(support, curvature, downhill)
        ceiling = self.objective(weights, penalties) * (1 + 1e-13)

        def accept(values: Array) -> bool:
            trial = weights.copy()
            trial[support] = values
            if better := self.objective(trial, penalties) <= ceiling:
                weights[support] = values
            return better

        crossing = np.flatnonzero(current * (current + step) < 0)
        if crossing.size:
            if self.q > 1 and not self.positive and accept(current + step):
                return False
            if accept(np.where(current * (current + step) < 0, 0.0, current + step)):
                return True
            fractions = -current[crossing] / step[crossing]
            step *= fractions.min()
            first = crossing[fractions <= fractions.min() * (1 + 1e-9)]
            step[first] = -current[first]
        for halvings in range(20):
            if accept(current + step / 2**halvings):
                return bool(crossing.size) and not halvings
        return False


def _cholesky_step(hessian: Array, downhill: Array) -> Array | None:
    """Return the Newton step, or None unless the Hessian is safely positive definite."""
    factor, info = lapack.dpotrf(hessian)
    if info or (factor.diagonal() ** 2 < 100 * _FLAT * hessian.diagonal()).any():
        return None
    return lapack.dpotrs(factor, downhill)[0]


def _singular_step(hessian: Array, downhill: Array) -> Array:
    """Return a long slide down the flat directions if they slope, or else the shortest step."""
    unit = hessian.diagonal() ** -0.5
    values, vectors = eigh(hessian * np.outer(unit, unit), lower=False, check_finite=False)
    slopes = matmul(vectors.T, unit * downhill)
    flat = values < _FLAT * values[-1]
    if np.linalg.norm(slopes[flat]) > 1e-12:
        return unit * matmul(vectors[:, flat], slopes[flat] / (_FLAT * values[-1]))
    return unit * matmul(vectors[:, ~flat], slopes[~flat] / values[~flat])
