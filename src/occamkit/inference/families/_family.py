"""What a likelihood of one latent value must give, and what follows from that.

Outcomes are (n, 2): each row's value, then its context, which is the side on which it is
censored, its exposure or its trials. Latent values f are (n,) or (k, n).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, special

from occamkit._types import Array
from occamkit.distributions import Predictive

# The precision of the normal prior on each entry of theta, about `Family.for_data`'s.
SHAPE_PRECISION = 1 / 9
# A central difference over this step errs by about 1e-7 of its value.
_STEP = 1e-3
_MOST_NEWTON_STEPS = 60
# Where the outcomes vary less than this, it is chance that hides how the latent values do.
_LEAST_SPREAD = 0.4
_LARGEST_SLICE = 0.25


def most_log_variance(spread: float) -> float:
    """Doubt of a logarithm beyond this, and beyond all that the rows vary, only inflates a mean."""
    return max(4.0, spread**2)


def _normal_rule(order: int) -> tuple[Array, Array]:
    scores, weights = special.roots_hermitenorm(order)
    return scores[:, None], weights / weights.sum()


_SCORES, _WEIGHTS = _normal_rule(12)
_SLICE_SCORES, SLICE_WEIGHTS = _normal_rule(9)


class Averaged(NamedTuple):
    """Each row's log ∫ p(y | f) N(f | mean, variance) df, and its derivatives.

    slope, curvature : the first for the mean, and minus the second. That for the variance is
        (slope² - curvature) / 2.
    shape_slopes : (n, p), for theta.
    """

    log_mass: Array
    slope: Array
    curvature: Array
    shape_slopes: Array


class Family(ABC):
    """p(y | f), with shape parameters `theta` that may take any real values."""

    @property
    @abstractmethod
    def theta(self) -> Array: ...

    @abstractmethod
    def with_theta(self, theta: Array) -> Self: ...

    @abstractmethod
    def for_data(self, outcomes: Array, weights: Array) -> Self:
        """Return the family with a rough shape for these rows, ignoring their inputs."""

    @abstractmethod
    def rough_latent(self, outcomes: Array) -> Array:
        """Return a finite guess of each row's latent value from its outcome alone."""

    @abstractmethod
    def log_density(self, latent: Array, outcomes: Array) -> Array: ...

    @abstractmethod
    def slopes(self, latent: Array, outcomes: Array) -> tuple[Array, Array]:
        """Return the log density's slope in f, and a curvature that is never negative."""

    @abstractmethod
    def predictive(self, mean: Array, variance: Array, context: Array | None) -> Predictive:
        """Return the distribution of a new value, given a normal one of f.

        context : each row's exposure or trials. Without it, a count is for one unit, and
            successes become their proportion.
        """

    @abstractmethod
    def typical(self, latent: Array) -> Array:
        """Return what f means in the target's terms: (n, 1), or each grade's probability."""

    def exact_curvature(self, latent: Array, outcomes: Array) -> Array:
        """Return minus the second derivative. `slopes` gives it if the density is log-concave."""
        return self.slopes(latent, outcomes)[1]

    def shape_log_prior(self, offset: Array) -> tuple[float, Array]:
        """Return theta's log prior and its gradient, given its offset from a constant model's."""
        return -SHAPE_PRECISION * float(offset @ offset) / 2, -SHAPE_PRECISION * offset

    def widened(self, factor: float) -> Self:
        """Return the family with `factor` times the variance that its shape adds to y."""
        return self

    def variants(self) -> list[tuple[Self, float]]:
        """Return other families that give y nearly this distribution, if f is moved by so much."""
        return []

    def location(self, outcomes: Array, weights: Array) -> tuple[float, float]:
        """Return about the centre and the spread of the latent values."""
        center, spread = weighted_location(self.rough_latent(outcomes), weights)
        return center, max(spread, _LEAST_SPREAD)

    def shape_slopes(self, latent: Array, outcomes: Array) -> Array:
        """Return the log density's slopes in theta, on a last axis."""
        return self.by_shape(lambda family: family.log_density(latent, outcomes), latent.shape)

    def by_shape(self, function: Callable[[Self], Array], shape: tuple[int, ...]) -> Array:
        """Differentiate a function of the family, whose values have this shape, for theta."""
        theta = self.theta
        result = np.empty((*shape, len(theta)))
        for j, step in enumerate(_STEP * np.eye(len(theta))):
            rise = function(self.with_theta(theta + step)) - function(self.with_theta(theta - step))
            result[..., j] = rise / (2 * _STEP)
        return result

    @np.errstate(over="ignore", invalid="ignore")
    def averaged(self, mean: Array, variance: Array, outcomes: Array) -> Averaged:
        """Integrate by a Gauss-Hermite rule that is centred on each integrand's own peak."""
        variance = np.maximum(variance, 1e-12)
        # Where the data are far sharper than the normal, the peak is near them.
        rough = self.rough_latent(outcomes)
        pull = variance * self.slopes(rough, outcomes)[1]
        shift = (rough - mean) * pull / (1 + pull)
        for count in range(_MOST_NEWTON_STEPS):
            slope, curvature = self.slopes(mean + shift, outcomes)
            width = np.sqrt(variance / (1 + variance * curvature))
            # Shortening steps end any cycle across a flat stretch.
            limit = 3 / (1 + count / 3)
            step = (width**2 * (slope - shift / variance)).clip(-limit, limit)
            shift += step
            if np.all(np.abs(step) < 0.1 * width):
                break
        shifts = shift + width * _SCORES
        logs = self.log_density(mean + shifts, outcomes) + (_SCORES**2 - shifts**2 / variance) / 2
        log_mass, shares = normalized_shares(logs, _WEIGHTS)
        moved = np.einsum("kn,kn->n", shares, shifts)
        narrowed = np.einsum("kn,kn->n", shares, (shifts - moved) ** 2)
        return Averaged(
            log_mass + np.log(width**2 / variance) / 2,
            moved / variance,
            (1 - narrowed / variance) / variance,
            np.einsum("kn,knp->np", shares, self.shape_slopes(mean + shifts, outcomes)),
        )

    def improved(self, fit: Averaged, weights: Array, prior: Array) -> Self:
        """Return the family after a step of scoring on theta, whose prior mean is `prior`."""
        if not len(theta := self.theta):
            return self
        scores = fit.shape_slopes
        gradient = np.einsum("n,np->p", weights, scores) - SHAPE_PRECISION * (theta - prior)
        information = np.einsum("n,np,nq->pq", weights, scores, scores)
        # If the shape is too narrow, scores overstate the curvature. A normal's bounds it.
        most = 2 * (weights.sum() + np.abs(gradient))
        factors = np.sqrt(most / np.maximum(information.diagonal(), most))
        information *= np.outer(factors, factors)
        step = linalg.solve(information + np.eye(len(theta)), gradient, assume_a="sym")
        return self.with_theta(theta + step / max(np.abs(step).max(), 1))


def weighted_location(values: Array, weights: Array) -> tuple[float, float]:
    center = float(np.average(values, weights=weights))
    return center, float(np.sqrt(np.average((values - center) ** 2, weights=weights)))


def normalized_shares(logs: Array, weights: Array) -> tuple[Array, Array]:
    """Return log sum_k weights[k] exp(logs[k]), and each term's share of it."""
    top = logs.max(axis=0)
    shares = weights[:, None] * np.exp(logs - top)
    total = shares.sum(axis=0)
    return top + np.log(total), shares / total


def sliced(mean: Array, variance: Array) -> tuple[Array, Array]:
    """Write N(mean, variance) as narrower normals: their means (k, n) and common variance (n,).

    Their weights are `SLICE_WEIGHTS`. Each is narrow enough to be absorbed in a family's own
    dispersion, and wide enough to overlap its neighbours, so that a mixture has no bumps.
    """
    inner = np.minimum(variance / 4, _LARGEST_SLICE)
    return mean + np.sqrt(variance - inner) * _SLICE_SCORES, inner
