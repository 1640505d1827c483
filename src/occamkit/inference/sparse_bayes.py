"""Sparse Bayesian learning: y = Z w + noise, with a precision for each weight set by the evidence.

Tipping and Faul's sequential steps choose the columns, and Newton steps settle their precisions.
The unknowns are ridges, weight precision / noise precision. The posterior mean depends on those
alone, so the noise is re-estimated at every step without a new factorisation.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from occamkit._checks import warn_iteration_cap
from occamkit._linalg import matmul, reciprocal
from occamkit._memory import check_memory
from occamkit._types import Array, Indices
from occamkit.errors import NumericalError

__all__ = ["maximize_sparse_evidence"]

_EPS = float(np.finfo(float).eps)
# Gram statistics cannot tell a smaller share of y^T y from zero.
_MISFIT_FLOOR = 1e-12
# Between factorisations this many columns may enter, or as many as are in use.
_ROOM = 256
# Newton takes over once no sequential step gains this many nats.
_NEWTON_GAIN = 1e-2
_MAX_NEWTON_STEPS = 10


@dataclass(frozen=True, eq=False)
class SparseFit:
    """The posterior of the weights that remain, and the precisions behind it.

    active : (k,) the sorted columns in use. All other weights are exactly zero.
    weight_precisions, mean, covariance : (k,), (k,) and (k, k), for those columns.
    log_evidence : log N(y | 0, Z diag(1 / weight_precisions) Z^T + I / noise_precision).
    """

    active: Indices
    weight_precisions: Array
    noise_precision: float
    mean: Array
    covariance: Array
    log_evidence: float
    n_iter: int


def maximize_sparse_evidence(
    gram: Array,
    projections: Array,
    total: float,
    n_observations: float,
    *,
    noise_precision: float | None = None,
    max_active: int | None = None,
    max_iter: int = 300,
    tol: float = 1e-10,
) -> SparseFit:
    """Climb to a peak of the evidence.

    gram, projections, total : Z^T Z (d, d) in full, Z^T y (d,) and y^T y, in any units.
    n_observations : rows, less those spent on parameters that have a flat prior.
    noise_precision : None sets it by the evidence, which needs `total` above zero.
    max_active : the most columns in use at once.
    tol : the relative accuracy of the precisions, as far as rounding allows.
    """
    d = len(projections)
    check_memory(3 * d * d, f"Sparse Bayesian learning on {d:,} columns", "Use fewer columns.")
    norms, size = np.sqrt(gram.diagonal()), float(np.sqrt(total)) or 1.0
    inverse = reciprocal(norms)
    problem = _Problem(
        np.ascontiguousarray(gram * inverse * inverse[:, None]),
        projections * inverse / size,
        total / size**2,
        float(n_observations),
        (noise_precision or 0.0) * size**2,
        d if max_active is None else min(max_active, d),
    )
    state, n_iter = _climb(problem, max_iter, tol)
    beta, unit = state.beta / size**2, inverse[state.active]
    return SparseFit(
        state.active,
        beta * state.ridges[state.active] / unit**2,
        beta,
        size * unit * state.mean,
        state.covariance * np.outer(unit, unit) / beta,
        state.log_evidence - n_observations * float(np.log(size)),
        n_iter,
    )


@dataclass(frozen=True, eq=False)
class _Problem:
    """The statistics for columns and a target of norm 1. A `fixed_beta` of 0 is estimated."""

    gram: Array
    projections: Array
    total: float
    n: float
    fixed_beta: float
    max_active: int


class _State:
    """The posterior at given ridges (d,), with the covariance in units of the noise variance."""

    def __init__(self, problem: _Problem, ridges: Array) -> None:
        self.problem, self.ridges = problem, ridges
        self.active = active = np.flatnonzero(np.isfinite(ridges))
        self.inverse_root = np.zeros((0, 0))
        if active.size:
            precision = problem.gram.take(active, 0).take(active, 1).T
            np.einsum("ii->i", precision)[:] += ridges[active]
            factor, info = lapack.dpotrf(precision, lower=True, overwrite_a=True)
            if info:
                raise NumericalError(
                    "Some of the selected columns are collinear, to within rounding error. Remove "
                    "columns that are nearly copies or sums of others."
                )
            self.inverse_root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        self.whitened = matmul(self.inverse_root, problem.projections[active])
        self.mean = matmul(self.inverse_root.T, self.whitened)
        self.misfit = max(problem.total - float(np.sum(self.whitened**2)), 0.0)
        self.beta = problem.fixed_beta or problem.n / (self.misfit + _MISFIT_FLOOR)
        occam = np.sum(np.log(ridges[active] * self.inverse_root.diagonal() ** 2))
        fit = problem.n * np.log(self.beta / (2 * np.pi)) - self.beta * self.misfit
        self.log_evidence = 0.5 * float(fit + occam)

    @cached_property
    def covariance(self) -> Array:
        if not self.active.size:
            return np.zeros((0, 0))
        lower = lapack.dlauum(self.inverse_root, lower=True)[0]
        covariance = np.add(lower, lower.T, order="C")
        np.fill_diagonal(covariance, lower.diagonal())
        return covariance

    def rounding(self) -> float:
        """Return the relative error that cancellation leaves in the precisions."""
        cancelled = (1 + np.sum(self.mean**2)) * self.beta / self.problem.n
        return 16 * _EPS * float(cancelled + np.trace(self.covariance))

    def candidates(self) -> tuple[Array, Array]:
        """Return each column's sparsity and quality (d,): what of it, and of y, is unexplained."""
        problem = self.problem
        if not self.active.size:
            return problem.gram.diagonal().copy(), problem.projections.copy()
        overlaps = problem.gram[self.active].T
        explained = blas.dtrmm(
            1.0, self.inverse_root, overlaps, side=1, lower=True, trans_a=True, overwrite_b=True
        )
        sparsity = problem.gram.diagonal() - np.einsum("ij,ij->i", explained, explained)
        return sparsity, problem.projections - matmul(explained, self.whitened)


def _starting_ridges(problem: _Problem) -> Array:
    """Start empty, or with rows to spare, from the columns that least squares finds significant."""
    d = len(problem.projections)
    ridges = np.full(d, np.inf)
    if problem.n > 2 * d and problem.max_active == d:
        # The slight ridge leaves collinear columns insignificant, for sequential steps to choose.
        full = _State(problem, np.full(d, 1e-8))
        variances = np.einsum("ij,ij->j", full.inverse_root, full.inverse_root)
        t_squared = full.beta * full.mean**2 / variances
        clear = (t_squared > 2) & (variances < 1e4)
        ridges[clear] = 1 / (variances[clear] * (t_squared[clear] - 1))
    return ridges


def _climb(problem: _Problem, max_iter: int, tol: float) -> tuple[_State, int]:
    from occamkit.inference._sequential_steps import best_step

    state = _State(problem, _starting_ridges(problem))
    for iteration in range(1, max_iter + 1):
        sparsity, quality = state.candidates()
        posterior = state.active, state.ridges, state.covariance, state.mean
        may_add = len(state.active) < problem.max_active
        column, ridge, gain = best_step(*posterior, sparsity, quality, state.beta, may_add)
        # A relative change c in a column's marginal variance gains c^2 / 4.
        if 2 * np.sqrt(gain) <= max(tol, state.rounding()):
            return state, iteration
        same_columns = np.isfinite(ridge) and np.isfinite(state.ridges[column])
        stepped = _newton_steps(state) if same_columns and gain < _NEWTON_GAIN else state
        if stepped is state:
            stepped = _sequential_steps(state, sparsity, quality, min(_NEWTON_GAIN, gain / 100))
        state = stepped
    warn_iteration_cap("The sparse evidence search", max_iter)
    return state, max_iter


def _sequential_steps(state: _State, sparsity: Array, quality: Array, min_gain: float) -> _State:
    from occamkit.inference._sequential_steps import take_steps

    problem, k, ridges = state.problem, len(state.active), state.ridges.copy()
    room = min(problem.max_active, k + max(k, _ROOM))
    active, covariance, mean = np.zeros(room, np.intp), np.zeros((room, room)), np.zeros(room)
    active[:k], covariance[:k, :k], mean[:k] = state.active, state.covariance, state.mean
    noise = problem.fixed_beta, problem.n, _MISFIT_FLOOR
    posterior = active, ridges, covariance, mean, sparsity, quality
    # Rank-one updates gather error, so a run is limited and followed by a factorisation.
    take_steps(problem.gram, *posterior, k, state.misfit, noise, min_gain, 4 * max(room, _ROOM))
    return _State(problem, ridges)


def _newton_steps(state: _State) -> _State:
    """Return the peak for the columns in use, or the last state from which a step succeeded."""
    for _ in range(_MAX_NEWTON_STEPS):
        if (trial := _newton_step(state)) is None:
            break
        change = np.abs(trial.ridges[state.active] / state.ridges[state.active] - 1).max()
        state = trial
        # Convergence is quadratic, so the next step would be lost in rounding.
        if change < 1e-6:
            break
    return state


def _newton_step(state: _State) -> _State | None:
    """Return the state after a Newton step in the prior variances, or None if it fails."""
    problem, ridges = state.problem, state.ridges[state.active]
    root = np.sqrt(ridges)
    # Slope and curvature are for relative changes of the variances, and both are doubled.
    determined = state.covariance * -root
    determined *= root[:, None]
    np.einsum("ii->i", determined)[:] += 1
    signal = np.sqrt(state.beta) * root * state.mean
    slope = signal**2 - determined.diagonal()
    curvature = np.outer(2 * signal, signal)
    curvature -= determined
    curvature *= determined
    if not problem.fixed_beta:
        curvature -= np.outer(signal**2 / problem.n, signal**2)
    _, step, info = lapack.dposv(curvature.T, slope, overwrite_a=True)
    if info or not step.min() > -1:
        return None
    moved = state.ridges.copy()
    moved[state.active] = ridges / (1 + step)
    trial = _State(problem, moved)
    slack = problem.n * state.rounding()
    return trial if trial.log_evidence >= state.log_evidence - slack else None
