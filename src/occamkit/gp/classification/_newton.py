"""The posterior mode in function space, by Newton steps that seldom need a factorisation."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from occamkit._types import Array
from occamkit.gp.classification._gram import Gram
from occamkit.gp.classification._labels import Labels, class_scores
from occamkit.gp.classification._sites import factor_sites, solve
from occamkit.inference._conjugate_gradients import conjugate_gradients, dot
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
        value = float(log_density.sum()) - 0.5 * dot(point, shift)
        return value, LatentState(latent, gradient - point, curvature)

    def newton_step(self, state: LatentState) -> tuple[Array, float]:
        """Solve (I + W K) step = residual."""
        if (found := self._conjugate_gradients(state)) is None:
            self._budget = 0
            sites = factor_sites(self._gram, state.precisions())
            step = solve(sites, self._gram, state.residual)
            found = self._gram.times(step), step
        shift, step = found
        return step, max(dot(state.residual, shift), 0.0)

    def start_near(self, other: Mode[LatentState]) -> Array:
        """Return a, after one Newton step from the log odds of another kernel's mode."""
        gap = other.state.latent - self._labels.prior_mean - self._gram.times(other.point)
        state = replace(other.state, residual=other.state.curvature.times(gap))
        found = self._conjugate_gradients(state)
        return other.point if found is None else other.point + found[1]

    def _conjugate_gradients(self, state: LatentState) -> tuple[Array, Array] | None:
        """Return K step and the step, from (K^-1 + W) K step = residual; None if over budget."""
        return conjugate_gradients(
            lambda shift, step: step + state.curvature.times(shift),
            self._gram.times,
            state.residual,
            max_steps=self._budget,
            # Rough steps far from the mode and precise ones near it converge as fast as exact ones.
            enough=lambda size: max(size * min(1e-3, size), _NEGLIGIBLE_ERROR**2),
        )


def latent_mode(
    gram: Gram, labels: Labels, previous: Mode[LatentState] | None, max_iter: int
) -> Mode[LatentState]:
    """Return the mode, climbing from a `previous` kernel's if that beats the prior mean."""
    problem, start = FunctionSpace(gram, labels), np.zeros(labels.shape)
    if previous is not None:
        start = max(start, problem.start_near(previous), key=lambda a: problem.evaluate(a)[0])
    return find_mode(problem, start, max_iter=max_iter, tol=_TOLERANCE)
