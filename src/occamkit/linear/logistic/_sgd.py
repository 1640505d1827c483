"""Stochastic gradient on standardised columns: over a stream, or to the optimum of fixed rows.

Neither has a learning rate to tune. A step follows the batch's gradient, and is cut short where
the batch's own curvature says that it would overshoot.
"""

from dataclasses import dataclass

import numpy as np

from occamkit._types import Array
from occamkit.inference._likelihoods import Curvature
from occamkit.inference._weight_space import Design, Expansion, WeightSpace
from occamkit.linear.logistic._encoding import Encoding
from occamkit.linear.logistic._labelled_rows import LabelledRows

_MIN_STREAM_BATCH = 4
# The average weights a row by the square of its place in the stream, and so forgets the start.
_RECENCY = 3.0
# A column that turns out far wider than it first seemed has a weight that means little.
_MAX_GROWTH = 4.0
_MIN_EPOCH_BATCH = 64
_MIN_EPOCH_STEPS = 20


@dataclass(frozen=True, eq=False)
class Stream:
    """The latest weights (m, p), their running average, and the total weight of the rows seen."""

    latest: Array
    average: Array
    seen: float

    def restandardized(self, old: Encoding, new: Encoding) -> "Stream":
        """Return the same functions as weights on the design of `new`."""
        d = len(old.center)
        growth, shift = np.zeros((2, d))
        varied = old.spread > 0
        limit = np.maximum(old.spread, new.spread / _MAX_GROWTH)[varied]
        growth[varied] = new.spread[varied] / limit
        shift[varied] = (new.center - old.center)[varied] / limit

        def convert(weights: Array) -> Array:
            intercept = weights[:, d:] + (weights[:, :d] @ shift)[:, None]
            return np.hstack([weights[:, :d] * growth, intercept])

        return Stream(convert(self.latest), convert(self.average), self.seen)

    def advanced(self, rows: LabelledRows, precision: Array, rng: np.random.Generator) -> "Stream":
        """Return the state after one shuffled pass over new rows.

        After n rows, a row's rate is 1 / (sqrt(n) + precision) and a batch holds sqrt(n) rows.
        """
        likelihood = rows.encoding.likelihood
        coupling = likelihood.prior_coupling()
        decoupling = np.linalg.inv(coupling)
        latest, average, seen = self.latest, self.average, self.seen
        order, typical_weight = rng.permutation(rows.n_samples), rows.weights.mean()
        while order.size:
            size = max(_MIN_STREAM_BATCH, int(np.sqrt(seen / typical_weight)))
            batch, order = rows.select(order[:size]), order[size:]
            weights = batch.weights[:, None]
            seen += float(weights.sum())
            share, inertia = weights.sum() / seen, np.sqrt(seen * typical_weight)
            _, slopes, _ = likelihood.expand(batch.design.times(latest), batch.codes)
            # The prior already slows each step, and pulls only as far as that leaves it to do.
            pull = share * precision * inertia / (inertia + precision) * (coupling @ latest)
            gradient = batch.design.transposed_times(weights * slopes) - pull
            direction = decoupling @ gradient / (inertia + precision)
            # Böhning's bound on the curvature, which holds however far the step goes.
            moved = batch.design.times(direction)
            bound = np.sum(weights * moved * (moved @ coupling)) / (4 if len(latest) == 1 else 2)
            latest = latest + _shortened(direction, gradient, float(bound))
            average = average + (1 - (1 - share) ** _RECENCY) * (latest - average)
        return Stream(latest, average, seen)


class VarianceReducedEpochs:
    """A `NewtonProblem` whose step is an epoch of stochastic variance-reduced gradient (SVRG).

    A batch estimates only the gradient's change since the epoch began, so the noise vanishes at
    the optimum.
    """

    def __init__(self, problem: WeightSpace, rng: np.random.Generator) -> None:
        self.problem, self.rng = problem, rng

    def evaluate(self, point: Array) -> tuple[float, Expansion]:
        """Return the log joint of all the rows, and its expansion."""
        return self.problem.evaluate(point)

    def newton_step(self, state: Expansion) -> tuple[Array, float]:
        """Return how far an epoch moves the weights, and the rise that the gradient promises."""
        problem = self.problem
        n, p = problem.design.shape
        size = max(_MIN_EPOCH_BATCH, int(np.sqrt(n)))
        total = problem.sample_weight.sum()
        shape = (max(n // size, _MIN_EPOCH_STEPS), size)
        batches = self.rng.choice(n, shape, p=problem.sample_weight / total)
        # A batch of fewer rows than columns misjudges the curvature, and must move less.
        diagonal = max(state.total_curvature, 1e-100) * (1 + min(n, p) / size) + problem.precision
        decoupling = np.linalg.inv(problem.coupling)
        step = np.zeros_like(state.gradient)
        for chosen in batches:
            design, codes = problem.design[chosen], problem.codes[chosen]
            latent = state.latent[chosen]
            _, before, _ = problem.likelihood.expand(latent, codes)
            _, now, curvature = problem.likelihood.expand(latent + design.times(step), codes)
            change = design.transposed_times(now - before) * (total / size)
            gradient = state.gradient + change - problem.prior_times(step)
            direction = decoupling @ gradient / diagonal
            bend = _bend(design, curvature, direction) * total / size
            step += _shortened(direction, gradient, bend)
        plain = decoupling @ state.gradient / diagonal
        # An unlucky epoch must not pass for convergence.
        if np.sum(step * state.gradient) < 0.1 * np.sum(plain * state.gradient):
            step = plain
        return step, float(np.sum(step * state.gradient))


def _bend(design: Design, curvature: Curvature, direction: Array) -> float:
    moved = design.times(direction)
    return float(np.sum(moved * curvature.times(moved)))


def _shortened(direction: Array, gradient: Array, bend: float) -> Array:
    """Return the proximal step along `direction`, given the batch's curvature along it."""
    rise = float(np.sum(direction * gradient))
    return direction * (rise / (rise + bend)) if rise > 0 else np.zeros_like(direction)
