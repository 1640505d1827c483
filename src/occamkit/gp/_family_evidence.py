"""A GP with a `Family` as its likelihood: the evidence by expectation propagation, and its peak."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize
from scipy.linalg import blas, lapack

from occamkit._estimator._kernel_inputs import Points
from occamkit._linalg import jittered_cholesky
from occamkit._types import Array
from occamkit.gp._climbing import climb, start_lengths
from occamkit.gp._optimism import left_out_errors
from occamkit.gp._posterior import GPPosterior
from occamkit.gp._tuning import Hyperprior
from occamkit.inference._family_sites import cavity_of_one_copy, matched_sites
from occamkit.inference._gp_evidence import gaussian_log_density
from occamkit.inference._tuning_uncertainty import TuningUncertainty
from occamkit.inference.families import Averaged, Family
from occamkit.kernels import Kernel

_MOST_SWEEPS = 100
# In posterior standard deviations: how far a further sweep may still move a row's mean.
_SETTLED = 1e-3
_SHAPE_BOUND = 9.0
# Multiples of the typical length scales. A climb from longer ones sees only linear effects.
_START_LENGTHS = (0.6, 0.2)


@dataclass(frozen=True, eq=False)
class Propagation:
    """The log evidence, its gradient for the kernel, and each row's fit to its cavity."""

    log_evidence: float
    gradient: Array
    fit: Averaged
    converged: bool


class FamilyEvidence:
    """Each call starts from the sites of the last.

    center, spread : the prior mean of f, and about how far f strays from it.
    """

    def __init__(
        self,
        family: Family,
        X: Points,
        outcomes: Array,
        weights: Array,
        center: float,
        spread: float,
    ) -> None:
        self.family, self.X, self.outcomes, self.weights = family, X, outcomes, weights
        self.center, self.spread = center, spread
        prior = np.full(len(X), center), np.full(len(X), spread**2)
        self._sites = matched_sites(family.averaged(*prior, outcomes), *prior, spread)

    def propagate(self, kernel: Kernel, family: Family) -> Propagation:
        (gram, pull), damping, last = kernel.forward(self.X, self.X), 1.0, np.inf
        matrix = np.empty(gram.shape, order="F")

        def covariance() -> Array:
            matrix[:] = gram
            np.einsum("ii->i", matrix)[:] += noise
            return matrix

        for sweep in range(_MOST_SWEEPS):
            values, noise = self._observations()
            factor = jittered_cholesky(covariance, clean=True)[0]
            log_density, dual = gaussian_log_density(factor, values - self.center)
            inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
            total = 1 / inverse.diagonal()
            alone = values - dual * total, np.maximum(total - noise, 1e-12 * noise)
            mean, variance = cavity_of_one_copy(*alone, self._sites, self.weights)
            fit = family.averaged(mean, variance, self.outcomes)
            change = matched_sites(fit, mean, variance, self.spread) - self._sites
            # What the change would do to each row's own posterior.
            narrowed = variance / (1 + variance * self._sites[0])
            middle = mean + narrowed * (self._sites[1] - self._sites[0] * mean)
            moves = np.sqrt(narrowed) * (change[1] - change[0] * middle), narrowed * change[0]
            size = np.abs(np.maximum(self.weights, 1) * moves).max()
            if size < _SETTLED or sweep == _MOST_SWEEPS - 1:
                break
            damping, last = max(damping * (0.6 if size > last else 1.0), 0.1), size
            self._sites = self._sites + damping * change
        precision = self._sites[0]
        gaps = precision * (values - mean) ** 2 / (1 + precision * variance)
        heights = fit.log_mass + (np.log1p(precision * variance) + gaps) / 2
        value = log_density + np.sum(self.weights * heights + np.log(2 * np.pi * noise) / 2)
        # Where the sites have settled, the evidence is stationary in them, so the gradient is a
        # regression's. This is the lower triangle of -2 dL/dK.
        slope = blas.dsyr(-1.0, dual, a=inverse, lower=True, overwrite_a=True)
        np.einsum("ii->i", slope)[:] *= 0.5
        return Propagation(float(value), -pull(slope, False)[0], fit, bool(size < 10 * _SETTLED))

    def posterior(self, kernel: Kernel) -> GPPosterior:
        """Return the posterior of f under the sites of the last propagation."""
        values, noise = self._observations()
        return GPPosterior.condition(kernel, 1.0, self.center, self.X, values, noise)

    def maximize(
        self, kernel: Kernel, column_spread: Array, *, given: bool, max_iter: int, tol: float
    ) -> tuple[Kernel, Family, int, bool]:
        """Return the most probable kernel and shape, the steps taken, and whether they sufficed.

        given : the kernel's own values compete as a start.
        """
        prior, shape = Hyperprior(kernel, self.X, column_spread, self.spread**2), self.family.theta
        center, size = np.append(prior.center[:-1], shape), len(prior.center) - 1

        def unpack(offset: Array) -> tuple[Kernel, Family]:
            z = center + offset
            return prior.kernel.with_theta(z[:size]), self.family.with_theta(z[size:])

        def log_posterior(offset: Array, pooling: float = 1.0) -> tuple[float, Array]:
            kernel, family = unpack(offset)
            found = self.propagate(kernel, family)
            density, slopes = prior.on_kernel.log_density(offset[:size], pooling)
            shape_density, shape_slopes = family.shape_log_prior(offset[size:])
            density += shape_density
            by_kernel = found.gradient + slopes
            by_shape = self.weights @ found.fit.shape_slopes + shape_slopes
            unit_free = np.sum(self.weights) * np.log(self.spread)
            return found.log_evidence + density + unit_free, np.append(by_kernel, by_shape)

        reach = np.append(prior.upper[:-1], np.full(len(shape), _SHAPE_BOUND))
        factors = start_lengths(prior.on_kernel, len(self.X), _START_LENGTHS)
        starts = [np.log(factor) * prior.is_length[:-1] for factor in factors]
        starts += [kernel.theta - center[:size]] * given
        points = [np.append(start, 0 * shape).clip(-reach, reach) for start in starts]
        start = max(points, key=lambda point: round(log_posterior(point)[0], 2))
        n, bounds = round(np.sum(self.weights)) or 1, optimize.Bounds(-reach, reach)
        offset, _, n_iter, converged = climb(
            log_posterior,
            start,
            bounds,
            n_rows=n,
            max_iter=max_iter,
            tol=tol,
            gtol=tol / n,
            n_pooled=0 if given and start is points[-1] else prior.on_kernel.n_pooled,
        )
        return *unpack(offset), n_iter, converged

    def inflation(self, kernel: Kernel, column_spread: Array) -> float:
        """Return the factor on predictive variances that allows for the tuning.

        It is that of a regression on the sites, taken for observations with normal noise.
        """
        values, noise = self._observations()
        usual = float(np.median(noise))
        prior = Hyperprior(kernel, self.X, column_spread, self.spread**2)
        evidence = prior.evidence(self.X, values - self.center, noise / usual)
        z = prior.pack(kernel, usual)
        squares, precisions = left_out_errors(evidence, z, prior.precision(z), centered=True)
        # A likelihood that is not normal gives vague sites, whose errors have heavy tails.
        factor = max(float(np.average(squares, weights=precisions)), 1.0)
        # The prior mean and the shape were fitted too, and a regression's leverage misses them.
        n, n_others = self.weights.sum() - 1, 1 + len(self.family.theta)
        return TuningUncertainty(n, usual, n_others, inflation=factor).variance_factor

    def _observations(self) -> tuple[Array, Array]:
        return self._sites[1] / self._sites[0], 1 / (self.weights * self._sites[0])
