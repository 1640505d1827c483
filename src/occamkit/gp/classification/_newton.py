"""The posterior mode in function space, by Newton steps that seldom need a factorisation."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from occamkit._types import Array
from occamkit.gp.classification._gram import Gram
from occamkit.gp.classification._labels import Labels, class_scores
from occamkit.gp.classification._sites import factor_sites, solve
from occamkit.inference._laplace import Mode, find_mode
from occamkit.inference._likelihoods import Curvature

# Both in posterior standard deviations. The last step squares the first.
_TOLERANCE, _NEGLIGIBLE_ERROR = 1e-3, 1e-7
# Changes nothing, and keeps the factorisation clear of slow subnormal numbers.
_LEAST_PRECISION = 1e-30


@dataclass(frozen=True, eq=False)
class LatentState:
    """The log odds f (n, m), the residual d log p(y | f) / df - a, and the curvature W."""

    latent: Array
    residual: Array
    curvature: Curvature

    def precisions(self) -> Array:
        """Return the site precisions that give this curvature."""
        if self.latent.shape[1] == 1:
            return np.maximum(self.curvature.diagonal, _LEAST_PRECISION)
        return np.maximum(softmax(class_scores(self.latent), axis=1), _LEAST_PRECISION)


class FunctionSpace:
    """log p(y | f) - a^T K a / 2 as a function of a (n, m), with f = prior mean + K a."""

    def __init__(self, gram: Gram, labels: Labels) -> None:
        self._gram, self._labels = gram, labels
        # About as many products with K as one factorisation costs.
        self._budget = 10 + len(labels.codes) // 5

    def evaluate(self, point: Array) -> tuple[float, LatentState]:
        shift = self._gram.times(point)
        latent = self._labels.prior_mean + shift
        log_density, gradient, curvature = self._labels.expand(latent)
        value = float(log_density.sum()) - 0.5 * _dot(point, shift)
        return value, LatentState(latent, gradient - point, curvature)

    def newton_step(self, state: LatentState) -> tuple[Array, float]:
        """Solve (I + W K) step = residual."""
        step = self._conjugate_gradients(state)
        if step is None:
            self._budget = 0
            sites = factor_sites(self._gram, state.precisions())
            step = solve(sites, self._gram, state.residual)
        return step, max(_dot(state.residual, self._gram.times(step)), 0.0)

    def start_near(self, other: Mode[LatentState]) -> Array:
        """Return a, after one Newton step from the log odds of another kernel's mode."""
        gap = other.state.latent - self._labels.prior_mean - self._gram.times(other.point)
        state = replace(other.state, residual=other.state.curvature.times(gap))
        step = self._conjugate_gradients(state)
        return other.point if step is None else other.point + step

    def _conjugate_gradients(self, state: LatentState) -> Array | None:
        """Return the step, or None if over budget. I + W K is symmetric in K's inner product."""
        step, residual = np.zeros_like(state.residual), state.residual
        direction, image = residual, self._gram.times(residual)
        size = _dot(residual, image)
        # Rough steps far from the mode, and precise ones near it, converge as fast as exact ones.
        enough = max(size * min(1e-3, size), _NEGLIGIBLE_ERROR**2)
        for _ in range(self._budget):
            bend = state.curvature.times(image)
            if not (size > 0 and (height := _dot(image, direction + bend)) > 0):
                return None
            step += size / height * direction
            residual = residual - size / height * (direction + bend)
            smoothed = self._gram.times(residual)
            size, previous = _dot(residual, smoothed), size
            if abs(size) <= enough:
                return step
            direction = residual + size / previous * direction
            image = smoothed + size / previous * image
        return None


def latent_mode(
    gram: Gram, labels: Labels, previous: Mode[LatentState] | None, max_iter: int
) -> Mode[LatentState]:
    """Return the mode, climbing from a `previous` kernel's if that beats the prior mean."""
    problem, start = FunctionSpace(gram, labels), np.zeros(labels.shape)
    if previous is not None:
        start = max(start, problem.start_near(previous), key=lambda a: problem.evaluate(a)[0])
    return find_mode(problem, start, max_iter=max_iter, tol=_TOLERANCE)


def _dot(left: Array, right: Array) -> float:
    return float(np.einsum("ij,ij->", left, right))
