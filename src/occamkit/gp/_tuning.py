"""The most probable hyperparameters of a regression GP, under weak hyperpriors.

The search runs over z = (kernel.theta, log noise_variance). Priors, bounds and starts are all
placed relative to the spread of the data, so no result depends on units.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from occamkit._estimator._kernel_inputs import has_columns
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.gp._climbing import Maximum, climb, start_lengths
from occamkit.gp._evidence import Evidence, fastest_evidence
from occamkit.gp._kernel_prior import KernelPrior
from occamkit.gp._optimism import left_out_errors
from occamkit.inference._tuning_uncertainty import TuningUncertainty
from occamkit.kernels import Kernel

# The noise variance has an exponential prior whose mean is the target's variance, so each factor
# of e less noise costs one nat: too much for a chance fit, and nothing to data that is precise.
# This is the least noise allowed, as a share of the target's variance.
LEAST_NOISE = 1e-10
_LEAST_NOISE_PRECISION = 1 / 9
_BOUND = 14.0

# The grid of starts: multiples of the typical length scales, and noise over amplitude.
_START_LENGTHS = (2.0, 0.6, 0.2, 0.05, 0.01)
_START_NOISES = (0.01, 0.3)
# Up to this many rows the evidence often has several maxima, and extra starts cost little.
_FEW_ROWS = 300


@dataclass(frozen=True)
class Tuned:
    kernel: Kernel
    noise_variance: float
    log_posterior: float
    n_iter: int
    converged: bool


class Hyperprior:
    """Weak priors and bounds on z, about a `center` that suits the data.

    `spread` and `variance` describe the whole data, of which X may be a subset.
    """

    def __init__(self, kernel: Kernel, X: Array, spread: Array, variance: float) -> None:
        self.variance = variance
        self.kernel = kernel.with_amplitude(variance)
        amplitude = self.kernel.amplitude_direction()
        assert amplitude is not None
        self.on_kernel = KernelPrior(self.kernel, X, spread)
        lengths = self.on_kernel.lengths
        self.is_length = np.append(self.on_kernel.is_length, False)
        self.is_amplitude = np.append(amplitude > 0, False)
        self.center = np.append(
            np.where(np.isnan(lengths), self.kernel.theta, lengths), math.log(variance)
        )
        self.center[self.is_amplitude] = 0.0
        self.center[self.is_amplitude] = math.log(
            variance / kernel_scale(self.unpack(self.center)[0], X)
        )
        # Bounds on z - center.
        self.lower, self.upper = np.full((2, len(self.center)), [[-_BOUND], [_BOUND]])
        self.lower[-1] = math.log(LEAST_NOISE)

    def log_density(self, z: Array, pooling: float = 1.0) -> tuple[float, Array]:
        """Return the log density of z, up to a constant, and its gradient."""
        offset = z - self.center
        density, gradient = self.on_kernel.log_density(offset[:-1], pooling)
        noise_share = math.exp(offset[-1])
        return density + offset[-1] - noise_share, np.append(gradient, 1 - noise_share)

    def precision(self, z: Array) -> Array:
        """Return a positive definite stand-in for the curvature of -log density."""
        offset = z - self.center
        for_noise = max(math.exp(offset[-1]), _LEAST_NOISE_PRECISION)
        return linalg.block_diag(self.on_kernel.precision(offset[:-1]), for_noise)

    def evidence(self, X: Array, y: Array, noise_factors: float | Array) -> Evidence:
        """Return the evidence of these rows as a function of z."""
        return fastest_evidence(self.unpack(self.center)[0], X, y, noise_factors)

    def pack(self, kernel: Kernel, noise_variance: float) -> Array:
        """Return z, within its bounds."""
        z = np.append(kernel.theta, math.log(max(noise_variance, LEAST_NOISE * self.variance)))
        return np.clip(z, self.center + self.lower, self.center + self.upper)

    def unpack(self, z: Array) -> tuple[Kernel, float]:
        """Return the kernel and the noise variance."""
        return self.kernel.with_theta(z[:-1]), math.exp(z[-1])


def kernel_scale(kernel: Kernel, X: Array) -> float:
    """Return the mean of k(x, x) where the data sets it: counts of substrings, or a matrix."""
    return 1.0 if has_columns(kernel, X) else float(np.abs(kernel.diagonal(X)).mean()) or 1.0


class HyperparameterSearch:
    """Maximises evidence times hyperprior, for a `y` that has its prior mean removed.

    `spread` and `variance` describe the whole data, of which X and y may be a subset.
    """

    def __init__(
        self,
        kernel: Kernel,
        X: Array,
        y: Array,
        spread: Array,
        variance: float,
        noise_factors: float | Array = 1.0,
    ) -> None:
        self.prior = Hyperprior(kernel, X, spread, variance)
        self._kernel, self._variance = self.prior.kernel, variance
        self._evidence = self.prior.evidence(X, y, noise_factors)

    def log_posterior(self, z: Array, pooling: float = 1.0) -> tuple[float, Array]:
        """Return log evidence + log prior, in units of the target's spread, and its gradient."""
        value, gradient = self._evidence.value_and_gradient(z)
        prior, prior_gradient = self.prior.log_density(z, pooling)
        unit_free = 0.5 * len(self._evidence.y) * math.log(self._variance)
        return value + unit_free + prior, gradient + prior_gradient

    def run(
        self,
        noise_variance: float | None,
        *,
        given: bool,
        n_starts: int | None = None,
        max_iter: int,
        tol: float,
    ) -> Tuned:
        """Climb from the `n_starts` most promising starts, and return the highest maximum.

        If the kernel's own values were `given` by the user, they are always one of the starts.
        """
        prior, n = self.prior, len(self._evidence.y)
        n_pooled = prior.on_kernel.n_pooled
        ranked = self._grid_starts(
            _START_LENGTHS
            if n_starts and n_pooled
            else start_lengths(prior.on_kernel, n, _START_LENGTHS)
        )
        # How a start ranks with equal length scales says little of where it leads with unequal.
        n_starts = n_starts or (1 if n > _FEW_ROWS else len(ranked) + 1 if n_pooled else 3)
        if given or noise_variance is not None:
            own = self._own_start(noise_variance)
            better = [start for start in ranked if start[0] > own[0]]
            ranked = [own, *(ranked[: n_starts - 1] or better[:1])]
        else:
            ranked = ranked[:n_starts]
        # The evidence is more curved in the variances, so L-BFGS takes shorter steps in them.
        units = np.where(np.append(prior.is_amplitude[:-1], True), 0.5, 1.0)

        def log_posterior(point: Array, pooling: float = 1.0) -> tuple[float, Array]:
            value, gradient = self.log_posterior(prior.center + units * point, pooling)
            return value, units * gradient

        maxima: list[Maximum] = []
        for index, (_, start) in enumerate(ranked):
            found = climb(
                log_posterior,
                (start - prior.center) / units,
                optimize.Bounds(prior.lower / units, prior.upper / units),
                n_rows=n,
                max_iter=max_iter,
                tol=tol,
                gtol=tol / n,
                known=maxima,
                n_pooled=0 if given and not index else n_pooled,
            )
            # Rounding must not choose between equal maxima, or units would.
            if not maxima or found.value > maxima[-1].value + 0.01:
                maxima.append(found)
        point, value, n_iter, converged = maxima[-1]
        return Tuned(*prior.unpack(prior.center + units * point), value, n_iter, converged)

    def uncertainty(
        self, kernel: Kernel, noise_variance: float, *, centered: bool
    ) -> TuningUncertainty:
        """Return what the intervals must allow for the tuning."""
        z = self.prior.pack(kernel, noise_variance)
        squares, _ = left_out_errors(self._evidence, z, self.prior.precision(z), centered=centered)
        factor = max(float(squares.mean()), 1.0)
        return TuningUncertainty(len(self._evidence.y) - 1, noise_variance, inflation=factor)

    def _grid_starts(self, factors: Sequence[float]) -> list[tuple[float, Array]]:
        """Return the best start for each multiple of the length scales, most promising first."""
        starts: list[tuple[float, Array]] = []
        for factor in factors:
            theta = (self.prior.center + math.log(factor) * self.prior.is_length)[:-1]
            starts.append(self._screen(theta, _START_NOISES))
            if factor != factors[-1] and self._rows_are_unrelated(theta):
                break
        return sorted(starts, key=lambda start: -start[0])

    def _rows_are_unrelated(self, theta: Array) -> bool:
        """Tell whether these length scales, and so all shorter ones, make the kernel mere noise."""
        kernel, X = self._kernel.with_theta(theta), self._evidence.X
        probes = X[:: max(len(X) // 32, 1)]
        correlation = kernel.forward(probes, X)[0] / kernel.diagonal(probes)[:, None]
        neighbours = np.where(correlation < 1 - 1e-9, correlation, 0).sum(axis=1)
        return bool(np.median(neighbours) < 2)

    def _own_start(self, noise_variance: float | None) -> tuple[float, Array]:
        theta = self._kernel.theta
        if noise_variance is None:
            return self._screen(theta, _START_NOISES)
        noise_variance = max(noise_variance, LEAST_NOISE * self._variance)
        return self._screen(theta, (noise_variance / self._signal_variance(theta),))

    def _signal_variance(self, theta: Array) -> float:
        signal = float(self._kernel.with_theta(theta).diagonal(self._evidence.X).mean())
        if not signal > 0:
            raise InputError(
                f"k(x, x) averages {signal:.3g} over the training points, but it is a variance "
                "and must be positive. Choose another kernel, such as Matern()."
            )
        return signal

    def _screen(self, theta: Array, noise_ratios: tuple[float, ...]) -> tuple[float, Array]:
        """Return the best of these noise levels, with the overall scale set in closed form."""
        scaling = self.prior.is_amplitude.astype(float)
        scaling[-1] = 1
        signal = self._signal_variance(theta)
        starts = []
        for ratio in noise_ratios:
            z = np.append(theta, math.log(ratio * signal))
            z += math.log(self._variance / signal) * scaling
            value, factor = self._evidence.best_rescaling(z)
            z += math.log(factor) * scaling
            starts.append((value + self.prior.log_density(z)[0], z))
        return max(starts, key=lambda start: start[0])
