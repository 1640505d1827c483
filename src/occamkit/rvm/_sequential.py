"""The sequential search for the precisions that maximise the evidence.

Each round scores every unused basis function from a fresh factorisation, then takes rank-one
steps among those in use and the most promising others. The work that involves all the rows is
thus done by matrix products, and rounding errors do not outlive a round.
"""

import math
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
from scipy.linalg import blas, lapack

from occamkit._linalg import matmul, mirrored
from occamkit._memory import check_memory
from occamkit._types import Array, Indices
from occamkit.errors import NumericalError
from occamkit.rvm._damping import Damping

# A sparsity is a difference, and below this share of its first term it has few digits left.
_RESOLUTION = 1e-11
_BROAD_PRECISION = 1e-4
_MIN_NEWCOMERS = 32
_MAX_STEPS = 4096
# How often a weight may be deleted at a loss before it stays out.
_MAX_REGRETS = 3


@dataclass(frozen=True, eq=False)
class Expansion:
    """The Gaussian posterior of the m weights in use, and its bearing on all c candidates.

    active, precision, mean : (m,) the weights' numbers, prior precisions and posterior mode.
    factor : (m, m) the lower Cholesky factor of the posterior precision.
    cross, diagonal : (c, m) and (c,) parts of the likelihood's curvature G in the weights.
    slope : (c,) the likelihood's gradient at the mode.
    settled : whether the model's own iteration, for the noise or the mode, has converged.
    """

    active: Indices
    precision: Array
    mean: Array
    factor: Array
    cross: Array
    diagonal: Array
    slope: Array
    log_evidence: float
    settled: bool

    def covariance(self) -> Array:
        """Return the posterior covariance (m, m)."""
        if not len(self.active):
            return np.zeros((0, 0))
        return mirrored(lapack.dpotri(self.factor, lower=True)[0])


State = TypeVar("State", bound=Expansion)


class SparseModel(Protocol[State]):
    """A likelihood over candidate weights.

    biases : the numbers of the weights of the constant basis function.
    tolerated_loss : the nats that a round may lose because the likelihood is not Gaussian.
    """

    biases: Indices
    tolerated_loss: float

    def expand(self, active: Indices, precision: Array, previous: State | None) -> State:
        """Return the posterior under this prior, or raise NumericalError."""

    def curvature(self, state: State, weights: Indices) -> Array:
        """Return G between these weights."""


@dataclass(frozen=True, eq=False)
class Summit(Generic[State]):
    """Where a search ended, the rounds that it took, and whether they sufficed.

    `overfit` is how many nats of the evidence come from rows that the model has only memorised.
    """

    state: State
    biases: Indices
    n_iter: int
    converged: bool
    overfit: float = 0.0

    @property
    def n_weights(self) -> int:
        """How many weights are in use, not counting biases."""
        return len(np.setdiff1d(self.state.active, self.biases, assume_unique=True))

    @property
    def score(self) -> float:
        """The log evidence, less `overfit` and the nats that it takes to name the weights in use.

        The evidence alone favours a kernel so narrow that each row has a variance of its own.
        """
        m, n_candidates = self.n_weights, len(self.state.slope)
        naming = m * math.log(n_candidates) - math.lgamma(m + 1)
        return self.state.log_evidence - naming - self.overfit


def maximize_evidence(
    model: SparseModel[State],
    *,
    max_iter: int,
    tol: float,
    start: State | None = None,
    resolution: float = _RESOLUTION,
) -> Summit[State]:
    """Climb from `start`, or from the biases alone, until no step gains `tol` nats.

    A basis function stays out if those in use explain all but the share `resolution` of it.
    """
    if start is None:
        state = model.expand(model.biases, np.full(len(model.biases), _BROAD_PRECISION), None)
    else:
        state = model.expand(start.active, start.precision, start)
    # Without a bias, no single wide kernel resembles the target and the search never starts. So
    # the biases keep a broad prior until the other weights have converged.
    held = np.isin(np.arange(len(state.slope)), model.biases)
    regrets = np.zeros(len(held), dtype=np.intp)
    damping, max_steps = Damping(len(held)), _MAX_STEPS
    for n_iter in range(1, max_iter + 1):
        frozen = held | (regrets >= _MAX_REGRETS)
        floor = np.where(frozen, np.inf, resolution * state.diagonal)
        weights, precision, n_steps = _take_steps(model, state, floor, max_steps, tol)
        if not n_steps and (state.settled or not max_steps):
            if not held.any():
                return Summit(state, model.biases, n_iter, True)
            held[:], max_steps = False, _MAX_STEPS
            continue
        before = np.full(len(weights), np.inf)
        before[: len(state.active)] = state.precision
        if model.tolerated_loss:
            precision = damping.apply(weights, before, precision)
        in_use = np.isfinite(precision)
        try:
            trial = model.expand(weights[in_use], precision[in_use], state)
            loss = state.log_evidence - trial.log_evidence
        except NumericalError:
            loss = np.inf
        if loss <= model.tolerated_loss + 0.1 * tol:
            if loss > 0:
                regrets[np.setdiff1d(state.active, trial.active)] += 1
            state, max_steps = trial, min(2 * max_steps, _MAX_STEPS)
        # The round is undone: retry with fewer steps, then without the weight that is to blame.
        elif n_steps > 1:
            max_steps = max(n_steps // 4, 1)
        elif n_steps == 1:
            regrets[weights[precision != before]] = _MAX_REGRETS
        else:
            max_steps = 0
    return Summit(state, model.biases, max_iter, False)


def _take_steps(
    model: SparseModel[State], state: State, floor: Array, max_steps: int, tol: float
) -> tuple[Indices, Array, int]:
    """Return a working set that starts with the weights in use, its precisions, and the steps."""
    from occamkit.inference._sequential_steps import climb

    m, c = len(state.active), len(state.slope)
    check_memory(
        4 * c * m + 8 * m * m,
        f"A relevance vector machine that has grown to {m:,} weights",
        "Use a wider kernel (a smaller gamma), or fewer rows.",
    )
    whitened = divide(state.cross, state.factor, transpose=True)
    sparsity = state.diagonal - np.einsum("cm,cm->c", whitened, whitened)
    newcomers = _most_promising(state, sparsity, floor)

    whitened = whitened[newcomers]
    table = np.empty((m + len(newcomers),) * 2)
    table[:m, :m] = -state.covariance()
    table[m:, :m] = divide(whitened, state.factor, transpose=False)
    table[:m, m:] = table[m:, :m].T
    table[m:, m:] = model.curvature(state, newcomers) - matmul(whitened, whitened.T)

    weights = np.concatenate([state.active, newcomers])
    linear = np.concatenate([state.mean, state.slope[newcomers]])
    precision = np.concatenate([state.precision, np.full(len(newcomers), np.inf)])
    return weights, precision, climb(table, linear, precision, floor[weights], max_steps, tol)


def _most_promising(state: Expansion, sparsity: Array, floor: Array) -> Indices:
    """Return the unused weights of largest q^2 / s, by which the gain of adding one rises."""
    usable = sparsity > floor
    usable[state.active] = False
    candidates = np.flatnonzero(usable)
    ratio = state.slope[candidates] ** 2 / sparsity[candidates]
    return candidates[np.argsort(-ratio, kind="stable")[: _MIN_NEWCOMERS + len(state.active) // 2]]


def divide(matrix: Array, lower: Array, *, transpose: bool) -> Array:
    """Return matrix L^-T, or matrix L^-1."""
    if not matrix.size:
        return matrix
    return blas.dtrsm(1.0, lower, matrix, side=1, lower=True, trans_a=transpose)


def posterior_factor(curvature: Array, precision: Array) -> tuple[Array, float]:
    """Return the lower Cholesky factor of H = G + diag(precision), and log |H| - log |prior|."""
    if not len(precision):
        return np.zeros((0, 0)), 0.0
    hessian = curvature + np.diag(precision)
    factor, info = lapack.dpotrf(hessian, lower=True)
    # A pivot that is all rounding error passes LAPACK's test, yet ruins every solve.
    if info or not (factor.diagonal() ** 2 > 1e-13 * hessian.diagonal()).all():
        raise NumericalError(
            "The kernels of the relevance vectors are too similar to tell apart in double "
            "precision. Use a narrower kernel (a larger gamma)."
        )
    return factor, float((2 * np.log(factor.diagonal()) - np.log(precision)).sum())


def solve(factor: Array, vector: Array) -> Array:
    """Return H^-1 vector, given H's lower Cholesky factor."""
    return lapack.dpotrs(factor, vector, lower=True)[0] if len(vector) else vector
