"""The most probable kernel of a classifier, under weak hyperpriors that follow the data's units."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from occamkit._estimator._kernel_inputs import Points
from occamkit._types import Array
from occamkit.errors import NumericalError
from occamkit.gp._kernel_prior import KernelPrior
from occamkit.gp.classification._evidence import ClassEvidence
from occamkit.gp.classification._laplace import LaplaceEvidence
from occamkit.inference._stopping import stop_when_flat
from occamkit.kernels import Kernel

# Two standard deviations of such log odds span probabilities from 0.02 to 0.98.
_TYPICAL_VARIANCE = 4.0
# Starts are kept this near the prior's centre, and the search within twice as much.
_BOUND = 14.0
# Multiples of the typical length scales to start from.
_START_LENGTHS = (1.0, 0.3, 0.1)


@dataclass(frozen=True)
class Tuned:
    kernel: Kernel
    n_iter: int
    converged: bool


def with_typical_amplitude(kernel: Kernel, X: Points) -> Kernel:
    """Give each term of the kernel that has no amplitude one that suits log odds."""
    return kernel.with_amplitude(_to_typical_variance(kernel, X))


def _to_typical_variance(kernel: Kernel, X: Points) -> float:
    variance = float(kernel.diagonal(X).mean())
    return _TYPICAL_VARIANCE / variance if 0 < variance < np.inf else 1.0


class KernelSearch:
    """Maximises evidence times hyperprior, for a kernel that has an amplitude.

    `spread` describes the columns of the whole data, of which `evidence` may hold a subset.
    """

    def __init__(self, kernel: Kernel, evidence: ClassEvidence, spread: Array) -> None:
        self._kernel, self._evidence = kernel, evidence
        amplitude = kernel.amplitude_direction()
        assert amplitude is not None
        self._prior = KernelPrior(kernel, spread)
        lengths, self._is_length = self._prior.lengths, self._prior.is_length
        center = np.where(self._is_length, lengths, np.where(amplitude > 0, 0.0, kernel.theta))
        factor = _to_typical_variance(kernel.with_theta(center), evidence.X)
        self._center = center + math.log(factor) * amplitude

    def run(self, *, given: bool, max_iter: int, tol: float) -> Tuned:
        """Climb from the most promising start. The kernel's own values compete if `given`."""
        result = optimize.minimize(
            self._objective,
            self._best_start(given),
            jac=True,
            method="L-BFGS-B",
            callback=stop_when_flat(tol),
            options={"maxiter": max_iter, "maxcor": 40, "maxls": 12, "ftol": 0, "gtol": tol},
        )
        return Tuned(self._kernel_at(result.x), result.nit, result.status != 1)

    def _best_start(self, given: bool) -> Array:
        """Return offsets from the centre, ranked by Laplace's evidence because it is cheapest."""
        screen = LaplaceEvidence(self._evidence.X, self._evidence.labels)

        def score(offset: Array) -> float:
            try:
                return screen.value(self._kernel_at(offset)) + self._prior.log_density(offset)[0]
            except NumericalError:
                return -np.inf

        factors = _START_LENGTHS if self._is_length.any() else (1.0,)
        starts = [math.log(factor) * self._is_length for factor in factors]
        if given:
            starts.insert(0, np.clip(self._kernel.theta - self._center, -_BOUND, _BOUND))
        scores = np.array([score(start) for start in starts])
        # Rounding must not choose between equal starts, or units would.
        return starts[np.argmax(scores >= scores.max() - 1e-6)]

    def _objective(self, offset: Array) -> tuple[float, Array]:
        prior, prior_gradient = self._prior.log_density(offset)
        if np.abs(offset).max() <= 2 * _BOUND:
            try:
                value, gradient = self._evidence.value_and_gradient(self._kernel_at(offset))
                return -(value + prior), -(gradient + prior_gradient)
            except NumericalError:
                pass
        # Worse than guessing, yet not so much that the line search retreats to a useless step.
        return 10.0 * math.prod(self._evidence.labels.shape) - prior, -prior_gradient

    def _kernel_at(self, offset: Array) -> Kernel:
        return self._kernel.with_theta(self._center + offset)
