"""The hyperparameters and inducing points that maximise the sparse bound times the hyperprior.

The bound has poor maxima that explain everything as noise, so the climb starts from an exact GP
tuned on a few rows.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize
from scipy.linalg import eigh

from occamkit._estimator._kernel_inputs import Points
from occamkit._types import Array
from occamkit.errors import NumericalError
from occamkit.gp._climbing import climb
from occamkit.gp._inducing import can_move, choose_inducing, correlation_lengths
from occamkit.gp._prior import ScaledPrior
from occamkit.gp._rows import MemoryRows, Rows, random_rows
from occamkit.gp._sparse_bound import (
    Bound,
    FeatureSums,
    InducingFeatures,
    bound_and_gradients,
    feature_sums,
)
from occamkit.gp._tuning import (
    LEAST_NOISE,
    HyperparameterSearch,
    Hyperprior,
    Tuned,
)
from occamkit.inference._tuning_uncertainty import TuningUncertainty
from occamkit.kernels import Kernel

# Rows to choose among, for each inducing point.
CANDIDATES_EACH = 8
_START_ROWS, _START_TOL, _START_STEPS = 500, 0.1, 100
# If the exact GP leaves this share of the variance as noise, its few rows may have missed a faint
# signal. A grid is then tried too: multiples of the typical length scales, and shares of signal.
_MOSTLY_NOISE = 0.5
_GRID_LENGTHS, _GRID_SIGNALS = (1.0, 0.3, 0.1, 0.03, 0.01), (0.01, 0.05, 0.2, 0.6)
# How often the inducing points may be chosen anew, for hyperparameters that have changed.
_ROUNDS = 4
# Moving the points pays when what they miss costs the bound this many nats a row.
_WORTH_MOVING = 0.01
# A point answers for 1 / m of the rows. In units of this many correlation lengths times sqrt(m),
# the bound curves about as much for it as for a log hyperparameter.
_MOVE_UNIT = 1.0


@dataclass(frozen=True, eq=False)
class SparseState:
    kernel: Kernel
    noise_variance: float
    points: Points
    n_iter: int = 0
    converged: bool = True
    uncertainty: TuningUncertainty | None = None


@dataclass(frozen=True, eq=False)
class SparseSearch:
    """Climbs on `rows`. Starts and inducing points come from `sample`, which is in memory.

    `rows_left_out` says whether the data holds more than the sample does.
    `tol` is in nats for each thousand rows. `given_points` replaces the choice of inducing points.
    """

    prior: ScaledPrior
    rows: Rows
    sample: MemoryRows
    rows_left_out: bool
    n_inducing: int
    given_points: Points | None
    move_points: bool
    max_iter: int
    tol: float
    rng: np.random.Generator

    def run(self, noise_variance: float | None) -> SparseState:
        """Return the maximum. The user's kernel and noise are the start if they are better."""
        if self.given_points is None and len(self.rows) <= min(self.n_inducing, len(self.sample)):
            # Every row can be an inducing point, so the bound is the evidence itself.
            tol = self.tol * len(self.rows) / 1000
            search, exact = self._tune_exactly(self.sample, noise_variance, self.max_iter, tol)
            state = self.place(exact.kernel, exact.noise_variance)
            uncertainty = search.uncertainty(
                exact.kernel, exact.noise_variance, centered=self.prior.is_centered
            )
            return replace(
                state, n_iter=exact.n_iter, converged=exact.converged, uncertainty=uncertainty
            )

        few = random_rows(self.sample, _START_ROWS, self.rng)
        _, exact = self._tune_exactly(few, noise_variance, _START_STEPS, _START_TOL)
        starts = [self.place(exact.kernel, exact.noise_variance)]
        if self.prior.has_given_values and noise_variance:
            starts.append(self.place(self.prior.kernel, noise_variance))
        if len(few) < len(self.rows) and exact.noise_variance > _MOSTLY_NOISE * self.prior.variance:
            starts += self._grid_starts()
        state, (_, slack) = max(((s, self._assess(s)) for s in starts), key=lambda pair: pair[1])

        movable = self.move_points and can_move(state.kernel, state.points)
        for _ in range(_ROUNDS):
            has_all = self.given_points is not None or len(state.points) == self.n_inducing
            if movable and has_all and slack > _WORTH_MOVING * len(self.rows):
                return self._climb(state, move=True)
            state = self._climb(state, move=False)
            if not state.converged:
                break
            value, slack = self._assess(state)
            fresh = replace(self.place(state.kernel, state.noise_variance), n_iter=state.n_iter)
            fresh_value, fresh_slack = self._assess(fresh)
            if fresh_value > value + max(self._nats, 1):
                state, slack = fresh, fresh_slack
            elif movable and slack > _WORTH_MOVING * len(self.rows):
                return self._climb(state, move=True)
            else:
                break
        return state

    def place(self, kernel: Kernel, noise_variance: float) -> SparseState:
        """Return these hyperparameters with inducing points that suit them."""
        points = self.given_points
        if points is None:
            candidates = random_rows(self.sample, CANDIDATES_EACH * self.n_inducing, self.rng)
            points = choose_inducing(kernel, candidates.X, self.n_inducing, self.rng)
        return SparseState(kernel, noise_variance, points)

    @property
    def _nats(self) -> float:
        return self.tol * len(self.rows) / 1000

    def _hyperprior(self) -> Hyperprior:
        return Hyperprior(self.prior.kernel, self.sample.X, self.prior.spread, self.prior.variance)

    def _grid_starts(self) -> list[SparseState]:
        """Return the grid's best start, or none if the kernel has no length scale."""
        hyperprior, variance, scored = self._hyperprior(), self.prior.variance, []
        for factor in _GRID_LENGTHS if hyperprior.is_length.any() else ():
            z = hyperprior.center + math.log(factor) * hyperprior.is_length
            state = self.place(*hyperprior.unpack(z))
            features = InducingFeatures.at(state.kernel, state.points)
            sums = self.rows.reduce(feature_sums, features, self.prior.mean)
            for share in _GRID_SIGNALS:
                kernel, _ = hyperprior.unpack(z + math.log(share) * hyperprior.is_amplitude)
                start = SparseState(kernel, (1 - share) * variance, state.points)
                scored.append((Bound.of(sums.amplified(share), start.noise_variance).value, start))
        return [max(scored, key=lambda pair: pair[0])[1]] if scored else []

    def _tune_exactly(
        self, rows: MemoryRows, noise_variance: float | None, max_iter: int, tol: float
    ) -> tuple[HyperparameterSearch, Tuned]:
        prior = self.prior
        search = HyperparameterSearch(
            prior.kernel, rows.X, rows.y - prior.mean, prior.spread, prior.variance
        )
        return search, search.run(
            noise_variance,
            given=prior.has_given_values,
            max_iter=max_iter,
            tol=tol,
        )

    def _assess(self, state: SparseState) -> tuple[float, float]:
        """Return the bound, and the nats that it loses to the variance that the points miss."""
        try:
            features = InducingFeatures.at(state.kernel, state.points)
            sums = self.rows.reduce(feature_sums, features, self.prior.mean)
            value = Bound.of(sums, state.noise_variance).value
        except NumericalError:
            return -np.inf, 0.0
        return value, sums.missed_variance / (2 * state.noise_variance)

    def _climb(self, state: SparseState, *, move: bool) -> SparseState:
        """Climb over the offsets of z from its prior's centre and, with `move`, of the points."""
        if state.n_iter >= self.max_iter:
            return replace(state, converged=False)
        prior, rows = self.prior, self.rows
        hyperprior = self._hyperprior()
        size, unit = len(hyperprior.center), np.zeros(0)
        if move:
            unit = correlation_lengths(state.kernel, state.points, prior.spread)
            unit *= _MOVE_UNIT * math.sqrt(len(state.points))

        def points_at(offset: Array) -> Points:
            return (
                state.points + unit * offset[size:].reshape(-1, len(unit)) if move else state.points
            )

        def log_posterior(offset: Array) -> tuple[float, Array]:
            z = hyperprior.center + offset[:size]
            value, for_z, for_points = bound_and_gradients(
                rows, prior.mean, *hyperprior.unpack(z), points_at(offset), move
            )
            log_prior, prior_gradient = hyperprior.log_density(z)
            unit_free = 0.5 * len(rows) * math.log(prior.variance)
            return value + unit_free + log_prior, np.append(
                for_z + prior_gradient, for_points * unit
            )

        free = np.full(len(state.points) * len(unit), np.inf)
        start = hyperprior.pack(state.kernel, state.noise_variance) - hyperprior.center
        offset, _, n_iter, converged = climb(
            log_posterior,
            np.append(start, np.zeros_like(free)),
            optimize.Bounds(np.append(hyperprior.lower, -free), np.append(hyperprior.upper, free)),
            n_rows=len(rows),
            max_iter=self.max_iter - state.n_iter,
            tol=self._nats,
        )
        kernel, noise_variance = hyperprior.unpack(hyperprior.center + offset[:size])
        return SparseState(
            kernel, noise_variance, points_at(offset), state.n_iter + n_iter, converged
        )


def best_noise_variance(sums: FeatureSums, start: float, target_variance: float) -> float:
    """Return the noise variance that maximises the bound, at no further pass over the rows.

    At the maximum, s = (|y - V w|^2 + missed variance) / (n - effective parameters).
    """
    values, vectors = eigh(sums.scatter, lower=True, driver="evd")
    values, squares = np.maximum(values, 0), (sums.projection @ vectors) ** 2
    noise, least = start, LEAST_NOISE * max(target_variance, sums.squares / sums.n)
    for _ in range(100):
        fitted = np.sum(squares * (values + 2 * noise) / (values + noise) ** 2)
        freedom = max(sums.n - np.sum(values / (values + noise)), 1)
        noise = max(float((sums.squares - fitted + sums.missed_variance) / freedom), least)
    return noise
