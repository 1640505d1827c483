"""The most probable kernel of a classifier, under weak hyperpriors that follow the data's units."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from occamkit._estimator._kernel_inputs import Points
from occamkit._types import Array
from occamkit.errors import NumericalError
from occamkit.gp._climbing import climb, start_lengths
from occamkit.gp._kernel_prior import KernelPrior
from occamkit.gp.classification._evidence import ClassEvidence
from occamkit.gp.classification._laplace import LaplaceEvidence
from occamkit.kernels import Kernel

# Two standard deviations of such log odds span probabilities from 0.02 to 0.98.
_TYPICAL_VARIANCE = 4.0
# Starts are kept this near the prior's centre, and the search within twice as much.
_BOUND = 14.0
# Multiples of the typical length scales to start from.
_START_LENGTHS = (0.6, 0.3, 0.1)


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
        self._prior = KernelPrior(kernel, evidence.X, spread)
        lengths = self._prior.lengths
        center = np.where(np.isnan(lengths), np.where(amplitude > 0, 0.0, kernel.theta), lengths)
        factor = _to_typical_variance(kernel.with_theta(center), evidence.X)
        self._center = center + math.log(factor) * amplitude

    def run(self, *, given: bool, max_iter: int, tol: float) -> Tuned:
        """Climb from the most promising start. The kernel's own values compete if `given`."""
        own = np.clip(self._kernel.theta - self._center, -_BOUND, _BOUND)
        start, n = self._best_start([own] * given), len(self._evidence.X)
        found = climb(
            self._log_posterior,
            start,
            optimize.Bounds(),
            n_rows=n,
            max_iter=max_iter,
            tol=tol,
            gtol=tol / n,
            n_pooled=0 if start is own else self._prior.n_pooled,
        )
        return Tuned(self._kernel_at(found.point), found.n_iter, found.converged)

    def _best_start(self, given: list[Array]) -> Array:
        """Return offsets from the centre, ranked by Laplace's evidence because it is cheapest."""
        screen = LaplaceEvidence(self._evidence.X, self._evidence.labels)

        def score(offset: Array) -> float:
            try:
                return screen.value(self._kernel_at(offset)) + self._prior.log_density(offset)[0]
            except NumericalError:
                return -np.inf

        factors = start_lengths(self._prior, len(screen.X), _START_LENGTHS)
        starts = given + [np.where(self._prior.is_length, math.log(f), 0.0) for f in factors]
        scores = np.array([score(start) for start in starts])
        # Rounding must not choose between equal starts, or units would.
        return starts[np.argmax(scores >= scores.max() - 1e-6)]

    def _log_posterior(self, offset: Array, pooling: float = 1.0) -> tuple[float, Array]:
        prior, prior_gradient = self._prior.log_density(offset, pooling)
        if np.abs(offset).max() <= 2 * _BOUND:
            try:
                value, gradient = self._evidence.value_and_gradient(self._kernel_at(offset))
                return value + prior, gradient + prior_gradient
            except NumericalError:
                pass
        # Worse than guessing, yet not so much that the line search retreats to a useless step.
        return prior - 10.0 * math.prod(self._evidence.labels.shape), prior_gradient

    def _kernel_at(self, offset: Array) -> Kernel:
        return self._kernel.with_theta(self._center + offset)
