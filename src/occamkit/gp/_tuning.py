"""The most probable hyperparameters of a regression GP, under weak hyperpriors.

The search runs over z = (kernel.theta, log noise_variance). Priors, bounds and starts are all
placed relative to the spread of the data, so no result depends on units.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from occamkit._types import Array
from occamkit.errors import NumericalError
from occamkit.inference.gp_evidence import GPEvidence
from occamkit.kernels import Kernel

# Standard deviation of each log hyperparameter's prior: one is a factor of 20.
_PRIOR_SD = 3.0
# A short length scale can pass noise off as signal; a long one only switches an input off.
_SHORT_LENGTH_SD, _LONG_LENGTH_SD = 1.0, 3.0
# The noise variance has an exponential prior whose mean is the target's variance, so each factor
# of e less noise costs one nat: too much for a chance fit, and nothing to data that is precise.
# This is the least noise allowed, as a share of the target's variance.
_LEAST_NOISE = 1e-10
_BOUND = 14.0

# The grid of starts: multiples of the typical length scales, and noise over amplitude.
_START_LENGTHS = (2.0, 0.6, 0.2, 0.05, 0.01)
_START_NOISES = (0.01, 0.3)
# The search ends when this many steps together gain less than the tolerance.
_PATIENCE = 3


@dataclass(frozen=True)
class Tuned:
    kernel: Kernel
    noise_variance: float
    log_posterior: float
    n_iter: int
    converged: bool


class HyperparameterSearch:
    """Maximises evidence times hyperprior, for a `y` that has its prior mean removed.

    `spread` and `variance` describe the whole data, of which X and y may be a subset.
    """

    def __init__(self, kernel: Kernel, X: Array, y: Array, spread: Array, variance: float) -> None:
        self._variance = variance
        self._kernel = kernel.with_amplitude(self._variance)
        self._evidence = GPEvidence(X, y)
        self._n = len(y)

        amplitude = self._kernel.amplitude_direction()
        assert amplitude is not None
        lengths = np.append(self._kernel.typical_log_lengths(spread), np.nan)
        self._is_length = ~np.isnan(lengths)
        self._is_amplitude = np.append(amplitude > 0, False)
        self._center = np.append(self._kernel.theta, math.log(self._variance))
        self._center[self._is_length] = lengths[self._is_length]
        self._center[self._is_amplitude] = math.log(self._variance)

    def run(
        self, noise_variance: float | None, *, given: bool, n_starts: int, max_iter: int, tol: float
    ) -> Tuned:
        """Climb from the `n_starts` most promising starts, and return the highest summit.

        If the kernel's own values were `given` by the user, they are always one of the starts.
        """
        ranked = self._grid_starts()
        if given or noise_variance is not None:
            own = self._own_start(noise_variance)
            better = [start for start in ranked if start[0] > own[0]]
            ranked = [own, *(ranked[: n_starts - 1] or better[:1])]
        else:
            ranked = ranked[:n_starts]
        summits = [self._climb(start, max_iter, tol) for _, start in ranked]
        # Rounding must not choose between equal summits, or units would.
        highest = max(summit.log_posterior for summit in summits)
        return next(summit for summit in summits if summit.log_posterior > highest - 0.01)

    def _grid_starts(self) -> list[tuple[float, Array]]:
        """Return the best start for each multiple of the length scales, most promising first."""
        starts: list[tuple[float, Array]] = []
        for factor in _START_LENGTHS if self._is_length.any() else (1.0,):
            theta = (self._center + math.log(factor) * self._is_length)[:-1]
            starts.append(self._screen(theta, _START_NOISES))
            if self._rows_are_unrelated(theta):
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
        noise_variance = max(noise_variance, _LEAST_NOISE * self._variance)
        return self._screen(theta, (noise_variance / self._signal_variance(theta),))

    def _signal_variance(self, theta: Array) -> float:
        return float(self._kernel.with_theta(theta).diagonal(self._evidence.X).mean())

    def _screen(self, theta: Array, noise_ratios: tuple[float, ...]) -> tuple[float, Array]:
        """Return the best of these noise levels, with the overall scale set in closed form."""
        scaling = self._is_amplitude.astype(float)
        scaling[-1] = 1
        signal = self._signal_variance(theta)
        starts = []
        for ratio in noise_ratios:
            z = np.append(theta, math.log(ratio * signal))
            z += math.log(self._variance / signal) * scaling
            value, factor = self._evidence.best_rescaling(*self._unpack(z))
            z += math.log(factor) * scaling
            starts.append((value + self._log_prior(z)[0], z))
        return max(starts, key=lambda start: start[0])

    def _log_prior(self, z: Array) -> tuple[float, Array]:
        offset = z - self._center
        length_sd = np.where(offset > 0, _LONG_LENGTH_SD, _SHORT_LENGTH_SD)
        precision = np.where(self._is_length, length_sd, _PRIOR_SD) ** -2.0
        density, gradient = -0.5 * precision * offset**2, -precision * offset
        density[-1], gradient[-1] = offset[-1] - np.exp(offset[-1]), 1 - np.exp(offset[-1])
        return float(density.sum()), gradient

    def _unpack(self, z: Array) -> tuple[Kernel, float]:
        return self._kernel.with_theta(z[:-1]), math.exp(z[-1])

    def _climb(self, start: Array, max_iter: int, tol: float) -> Tuned:
        n, history = self._n, []
        unit_free = 0.5 * n * math.log(self._variance)

        # Per row, so that L-BFGS-B's first step, the raw gradient, has a sensible size.
        def objective(offset: Array) -> tuple[float, Array]:
            z = self._center + offset
            try:
                value, gradient = self._evidence.value_and_gradient(*self._unpack(z))
            except NumericalError:
                return 1e10, np.zeros_like(z)
            prior, prior_gradient = self._log_prior(z)
            return -(value + unit_free + prior) / n, -(gradient + prior_gradient) / n

        def stop_when_flat(intermediate_result: optimize.OptimizeResult) -> None:
            history.append(intermediate_result.fun * n)
            if len(history) > _PATIENCE and history[-1 - _PATIENCE] - history[-1] < tol:
                raise StopIteration

        lower, upper = np.full_like(start, -_BOUND), np.full_like(start, _BOUND)
        lower[-1] = math.log(_LEAST_NOISE)
        result = optimize.minimize(
            objective,
            np.clip(start - self._center, lower, upper),
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(lower, upper),
            callback=stop_when_flat,
            options={"maxiter": max_iter, "maxcor": 40, "maxls": 12, "ftol": 0, "gtol": tol / n},
        )
        kernel, noise_variance = self._unpack(self._center + result.x)
        return Tuned(kernel, noise_variance, -result.fun * n, result.nit, result.status != 1)
