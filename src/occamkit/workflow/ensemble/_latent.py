"""A stack for a `Family`: a weighted mean of latent values, under one calibrated likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import linalg, optimize, special

from occamkit._types import Array, Indices
from occamkit.distributions import Predictive
from occamkit.inference._family_regression import LinearLatent
from occamkit.inference.families import Censored, Counts, Family
from occamkit.inference.families._family import SHAPE_PRECISION, most_log_variance
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.ensemble._recorded import Recorded
from occamkit.workflow.ensemble._stack import HeldOutRows, Member, Stack

# How many rows the prior on the weights is worth.
_PULL = 6.0
_LEAST_SHARE = 0.02
# In nats over all rows.
_CLEAR_LAG = 8.0
# Prior standard deviations: of the offset in spreads, and of the logs of `gain` and `doubt`.
# Members fit their own level and slope. Left free, the first two would learn only that held-out
# rows pull a fit away from the others, and the check would charge the stack for that.
_CALIBRATION_SDS = np.array([0.03, 0.05, 0.5])
# In nats: how much better another noise must fit than the one that the members assumed.
_LEAST_GAIN = 1.5
_SCORING_STEPS, _SETTLED = 15, 0.05
# In spreads. Without noise, errors have heavier tails than any family, so some is assumed.
_LEAST_NOISE = 3e-4
_LEAST_RATIO = 1e-4


@dataclass(frozen=True, eq=False)
class LatentMember(Member):
    """Its outputs (n, 3) are f's mean, its variance, and the variance that unknown cells add."""

    def _summary(self, dist: Any, plain: Any) -> Array:
        return np.column_stack([dist.mean(), dist.variance(), np.zeros(len(dist))])

    def _allow_for_draws(
        self, outputs: Array, rows: Indices, draws: Design, *, average: bool
    ) -> None:
        means = self.model.predict(self.inputs(draws)).reshape(len(rows), -1)
        if average:
            outputs[rows, 0] = means.mean(axis=1)
        outputs[rows, 2] = means.var(axis=1)


@dataclass(frozen=True, eq=False)
class LatentStack(Stack):
    """f is normal, with the mean offset + gain (pooled mean - center).

    doubt : the factor on the members' variance and on their disagreement.
    least_variance, most_variance : what is added to f's variance, and its cap in a prediction.
    variance_ratio : of counts that vary less than a Poisson's, their variance over their mean.
    """

    family: Family
    center: float
    offset: float
    gain: float = 1.0
    doubt: float = 1.0
    least_variance: float = 0.0
    most_variance: float = np.inf
    variance_ratio: float = 1.0

    @classmethod
    def fit(
        cls, family: Family, members: Sequence[Member], rows: HeldOutRows, *, exact: bool
    ) -> tuple["LatentStack", Array]:
        """Return the stack, and each member's own log score.

        exact : leave a lone member's means, and its noise, as they are.
        """
        outcomes, outputs = outcomes_of(rows.design, rows.y), np.array(rows.outputs)
        prior = family.for_data(outcomes, rows.weights).theta
        # Most models have learned a shape of their own, which is a nearer start.
        alone = [
            _fit_shape(getattr(one.model, "family", family), own, outcomes, rows.weights, prior)
            for one, own in zip(members, outputs, strict=True)
        ]
        scores = np.array([score for _, score in alone])
        # A member that is clearly behind loses the prior's support, and must earn its weight.
        lag = np.maximum(scores.max() - scores, 0) * rows.weights.sum()
        shares = _prior_shares(members) / (1 + np.minimum(lag / _CLEAR_LAG, 30) ** 2)
        family = alone[scores.argmax()][0]
        center = float(np.median(outputs[scores.argmax(), :, 0]))
        start = cls(tuple(members), shares / shares.sum(), family, center, center)
        spread = family.location(outcomes, rows.weights)[1]
        if isinstance(family, Censored):
            start = replace(start, least_variance=(_LEAST_NOISE * spread) ** 2)

        search = _Search(outputs, outcomes, rows.weights, shares, prior, exact)
        stack, value = search.run(start)
        kept = stack.weights >= min(_LEAST_SHARE, stack.weights.max())
        if not kept.all():
            stack, value = search.run(replace(stack, weights=stack.weights * kept))
        found = [(stack, value + _LEAST_GAIN)]
        for other, shift in [] if exact else stack.family.variants():
            moved = replace(stack, family=other, offset=stack.offset + shift)
            found.append(search.run(moved, shift))
        stack = max(found, key=lambda pair: pair[1])[0]
        if isinstance(family, Counts) or (isinstance(family, Censored) and family.log):
            stack = replace(stack, most_variance=most_log_variance(spread))
        return (stack._or_narrower(rows) if isinstance(family, Counts) else stack), scores

    def _or_narrower(self, rows: HeldOutRows) -> "LatentStack":
        """Allow for underdispersion, if the held-out counts clearly show it.

        A Poisson likelihood still estimates their means, but overstates the variance of a count
        and that of f by one factor, as in quasi-likelihood.
        """
        dist = self.distribution(rows.outputs, rows.design)
        pearson = np.average((rows.y - dist.mean()) ** 2 / dist.variance(), weights=rows.weights)
        # Twice what normal errors would gain from a smaller variance. It spares most searches.
        if pearson >= 1 or rows.weights.sum() * special.kl_div(1, pearson) < _LEAST_GAIN:
            return self

        def narrowed(ratio: float) -> LatentStack:
            doubt = min(self.doubt, ratio)
            return replace(self, family=Counts(0.0), doubt=doubt, variance_ratio=float(ratio))

        def loss(ratio: float) -> float:
            own = narrowed(ratio).distribution(rows.outputs, rows.design)
            return float(-rows.weights @ own.logpdf(rows.y))

        found = optimize.minimize_scalar(
            lambda x: loss(np.exp(x)), bounds=(np.log(_LEAST_RATIO), 0), options={"xatol": 0.05}
        )
        gain = -found.fun - rows.weights @ dist.logpdf(rows.y)
        return narrowed(np.exp(found.x)) if gain > _LEAST_GAIN else self

    def latent(self, outputs: Sequence[Array]) -> tuple[Array, Array]:
        """Return the mean and the variance of f, given each member's outputs."""
        own = np.asarray(outputs)
        pooled = _weighted(self.weights, own[..., 0])
        spread = _weighted(self.weights, own[..., 1] + (own[..., 0] - pooled) ** 2)
        variance = self.doubt * spread + _weighted(self.weights, own[..., 2])
        return self._calibrated(pooled), variance + self.least_variance

    def distribution(self, outputs: Sequence[Array], design: Design) -> Predictive:
        mean, variance = self.latent(outputs)
        variance = variance.clip(max=self.most_variance)
        if isinstance(self.family, Counts):
            return self.family.predictive(mean, variance, design.context, self.variance_ratio)
        dist = self.family.predictive(mean, variance, design.context)
        if isinstance(self.family, Censored) and design.context is not None:
            return Recorded(dist, design.context)
        return dist

    def expected(self, design: Design) -> Array:
        means = np.array([one.model.predict(one.inputs(design)) for one in self.members])
        return self.family.typical(self._calibrated(_weighted(self.weights, means)))

    def _calibrated(self, pooled: Array) -> Array:
        return self.offset + self.gain * (pooled - self.center)


def outcomes_of(design: Design, y: Array) -> Array:
    """Return the rows' values and contexts (n, 2), as a `Family` takes them."""
    return np.column_stack([y, np.zeros(len(y)) if design.context is None else design.context])


def _prior_shares(members: Sequence[Member]) -> Array:
    """The classical linear model is often right, and starts with as much as all the others."""
    is_line = np.array([isinstance(one.model, LinearLatent) for one in members])
    return np.where(is_line, 1 / max(is_line.sum(), 1), 1 / max((~is_line).sum(), 1))


def _weighted(weights: Array, values: Array) -> Array:
    return np.einsum("k,kn->n", weights, values)


def _fit_shape(
    family: Family, outputs: Array, outcomes: Array, weights: Array, prior: Array
) -> tuple[Family, float]:
    """Return the shape that suits one member's held-out outputs, and its mean log score."""
    for _ in range(_SCORING_STEPS):
        fit = family.averaged(outputs[:, 0], outputs[:, 1] + outputs[:, 2], outcomes)
        old, family = family, family.improved(fit, weights, prior)
        if np.sum(np.abs(weights @ fit.shape_slopes * (family.theta - old.theta))) < 10 * _SETTLED:
            break
    return family, float(np.average(fit.log_mass, weights=weights))


@dataclass(frozen=True, eq=False)
class _Search:
    """Climbs the held-out log score, over the log weights, the calibration and the shape.

    outputs : (members, rows, 3). counts : how much each row counts.
    shares : in proportion to the weights' prior means.
    """

    outputs: Array
    outcomes: Array
    counts: Array
    shares: Array
    shape_prior: Array
    exact: bool

    def run(self, start: LatentStack, shift: float = 0.0) -> tuple[LatentStack, float]:
        """Return the best stack near `start`, and its log posterior. A weight of 0 stays 0.

        shift : by how much the family's f is expected to exceed that of the members.
        """
        used = np.flatnonzero(start.weights)
        k, outputs = len(used), self.outputs[used]
        pulls = _PULL * self.shares[used] / self.shares[used].sum()
        spread = start.family.location(self.outcomes, self.counts)[1]
        sds = _CALIBRATION_SDS * ([1e-9, 1e-9, 1] if self.exact else 1)
        center = np.concatenate([np.zeros(k), [shift / spread, 0, 0], self.shape_prior])
        precision = np.concatenate([np.zeros(k), sds**-2, 0 * self.shape_prior + SHAPE_PRECISION])

        def stack_at(z: Array) -> LatentStack:
            offset, gain, doubt = z[k : k + 3]
            return replace(
                start,
                weights=special.softmax(z[:k]),
                family=start.family.with_theta(z[k + 3 :]),
                offset=float(start.center + spread * offset),
                gain=float(np.exp(gain)),
                doubt=float(np.exp(doubt)),
            )

        def expand(z: Array) -> tuple[float, Array, Array]:
            """Return the log posterior, its gradient, and each row's part in that."""
            stack = stack_at(z)
            logs, scores = self._row_scores(stack, outputs, spread)
            value = self.counts @ logs + pulls @ np.log(stack.weights + 1e-300)
            gradient = self.counts @ scores - precision * (z - center)
            gradient[:k] += pulls - _PULL * stack.weights
            return value - precision @ (z - center) ** 2 / 2, gradient, scores

        calibration = [(start.offset - start.center) / spread, *np.log([start.gain, start.doubt])]
        z0 = np.concatenate([np.log(start.weights[used]), calibration, start.family.theta])
        first = expand(z0)
        # The rows' scores estimate the curvature, so the search runs in standard deviations.
        information = np.einsum("n,np,nq->pq", self.counts, first[2], first[2])
        root = linalg.cholesky(information + np.diag(precision + 1 + 1e-9 * information.diagonal()))
        scaling = linalg.solve_triangular(root, np.eye(len(z0)))

        def moved(u: Array) -> Array:
            return z0 + (scaling @ u).clip(-12, 12)

        def loss(u: Array) -> tuple[float, Array]:
            value, gradient, _ = expand(moved(u)) if u.any() else first
            return first[0] - value, -gradient @ scaling

        options = {"gtol": 2 * _SETTLED, "ftol": 2e-3, "maxfun": 40, "maxls": 6}
        found = optimize.minimize(loss, 0 * z0, jac=True, method="L-BFGS-B", options=options)
        stack, weights = stack_at(moved(found.x)), np.zeros(len(start.weights))
        weights[used] = stack.weights
        return replace(stack, weights=weights), float(first[0] - found.fun)

    def _row_scores(self, stack: LatentStack, outputs: Array, spread: float) -> tuple[Array, Array]:
        """Return each row's log score, and its slopes (n, parameters)."""
        mean, variance = stack.latent(list(outputs))
        fit = stack.family.averaged(mean, variance, self.outcomes)
        by_variance = (fit.slope**2 - fit.curvature) / 2
        gaps = outputs[..., 0] - _weighted(stack.weights, outputs[..., 0])
        own = stack.doubt * (outputs[..., 1] + gaps**2)
        variance = variance - stack.least_variance
        by_weights = fit.slope * stack.gain * gaps + by_variance * (
            own + outputs[..., 2] - variance
        )
        scores = np.column_stack(
            [
                *(stack.weights[:, None] * by_weights),
                fit.slope * spread,
                fit.slope * (mean - stack.offset),
                by_variance * _weighted(stack.weights, own),
                fit.shape_slopes,
            ]
        )
        return fit.log_mass, scores
