"""Tune a `TableGP`, and condition it on all rows."""

from dataclasses import dataclass, field

import numpy as np

from occamkit._types import Array, Indices
from occamkit.gp._posterior import GPPosterior
from occamkit.gp.table._blocks import partition
from occamkit.gp.table._evidence import Evidence
from occamkit.gp.table._inputs import InputViews
from occamkit.gp.table._model import Block, TableGP
from occamkit.gp.table._prior import Prior, Term
from occamkit.gp.table._sites import GaussianNoise
from occamkit.gp.table._tuning import tune

_OVERLAP = 0.05
_FIRST_ROWS, _FIRST_STEPS = (250, 500), 4
_MOST_LEVERAGE = 1.0
# Newton's method forgets within a few steps the rows that tuned its start.
_RESUMED_STEPS = 4


@dataclass(frozen=True)
class Budget:
    """The rows that tune, and those of a block while tuning and in a posterior.

    patience : a factor on the steps of the tuning.
    """

    tuning_rows: int
    tuning_block: int
    posterior_block: int
    patience: float


@dataclass(frozen=True)
class Recipe:
    """What to fit.

    relevance_sd : how far the columns' log weights may differ. At 0 they share one.
    varying_noise : the log of the noise is linear in the inputs.
    rotate : the kernels see the numbers' principal components.
    steps : of the tuning, as a rule.
    """

    terms: tuple[Term, ...]
    likelihood: GaussianNoise = field(default_factory=GaussianNoise)
    relevance_sd: float = 2.0
    varying_noise: bool = False
    rotate: bool = False
    steps: int = 12

    def fit(
        self,
        X: Array,
        y: Array,
        weights: Array | None,
        *,
        levels: Indices,
        n_classes: int,
        budget: Budget,
        start: TableGP | None = None,
        errors: Array | None = None,
    ) -> TableGP:
        """X : standardised numbers, and level indices where `levels` is not 0.
        y : numbers, or class indices if `n_classes` is not 0.
        start : this recipe's fit to other rows of the table, which spares most of the tuning.
        errors : known standard deviations. They add to the learned noise, but not in a prediction.
        """
        views = start.views if start else InputViews.learn(X, levels, rotate=self.rotate)
        X, n = views(X), len(y)
        Y = (
            2.0 * (np.arange(n_classes == 2, n_classes) == y[:, None]) - 1
            if n_classes
            else y[:, None]
        )
        center, spread = self.likelihood.location(Y)
        features = views.noise_features(X) if self.varying_noise else np.empty((n, 0))
        prior = Prior(self.terms, views.n_levels, self.relevance_sd, features.shape[1])
        weights = np.ones(n) if weights is None else weights
        if self.likelihood.has_scale and errors is None:
            weights = weights / weights.mean()  # The noise is learned, so only their ratios count.
        known = None if errors is None else (errors / spread) ** 2
        evidence = Evidence(
            prior, self.likelihood, X, (Y - center) / spread, features, weights, known
        )

        rows, theta, steps = (
            np.random.default_rng(0).permutation(n),
            prior.center,
            round(self.steps * budget.patience),
        )
        # The first steps only find the neighbourhood, for which fewer rows do.
        sizes = [size for size in _FIRST_ROWS if 1.5 * size < min(n, budget.tuning_block)]
        if start and start.theta is not None:
            theta, steps, sizes = start.theta, _RESUMED_STEPS, []
        for size in sizes:
            theta, steps = (
                tune(evidence, theta, [rows[:size]], _FIRST_STEPS)[0],
                steps - _FIRST_STEPS,
            )
        blocks = _tuning_blocks(X, rows, _spreads(prior, theta, views), budget)
        for block in blocks if theta is not prior.center and not self.likelihood.is_exact else ():
            evidence.refine(theta, block)
        # Where a number has little noise, the evidence keeps rising for longer.
        extra = 0 if start or n_classes or n > budget.tuning_rows else self.steps
        theta, freedom = tune(evidence, theta, blocks, max(steps, _FIRST_STEPS), extra)

        kernel, posteriors = prior.kernel(theta), []
        noise = float(np.exp(theta[-1])) if self.likelihood.has_scale else 1.0
        spreads, settled = _spreads(prior, theta, views), len(blocks[0]) == n
        for box, own in partition(X, rows, spreads, budget.posterior_block, _OVERLAP):
            for _ in range(0 if self.likelihood.is_exact else 1 if settled else 2):
                evidence.refine(theta, own)
            factors = evidence.noise(theta, own) * evidence.factors[own] / noise
            posterior = GPPosterior.condition(
                kernel, noise, 0.0, X[own], evidence.values[own], factors
            )
            posteriors.append(Block(box, posterior, own))
        has_evidence = self.likelihood.is_exact and not n_classes and len(posterior.y) == n
        return TableGP(
            views,
            tuple(posteriors),
            center,
            spread,
            theta[prior.slopes] if self.varying_noise else None,
            min(freedom / n, _MOST_LEVERAGE),
            bool(n_classes),
            float(posterior.log_evidence - n * np.log(spread)) if has_evidence else None,
            theta,
        )


def _spreads(prior: Prior, theta: Array, views: InputViews) -> Array:
    """Return how much a unit of each column counts in the kernel."""
    squares = np.zeros(len(levels := views.n_levels))
    for term, columns, own in zip(prior.terms, prior.columns, prior.unpack(theta), strict=True):
        squares[columns] += own[0] * (term.group is None)
    # A category's indices spread further than its levels are apart.
    return np.sqrt(squares) / np.maximum(levels / 2, 1)


def _tuning_blocks(X: Array, rows: Indices, spreads: Array, budget: Budget) -> list[Indices]:
    """Return blocks of neighbours, which show the detail. If they must leave rows out, one is
    drawn from all over, to show the trend."""
    if len(rows) <= budget.tuning_rows:
        return [own for _, own in partition(X, rows, spreads, budget.tuning_block)]
    scattered, rest = np.split(rows, [budget.tuning_block])
    blocks = [own for _, own in partition(X, rest, spreads, budget.tuning_block)]
    wanted = max(round((budget.tuning_rows - len(scattered)) * len(blocks) / len(rest)), 1)
    chosen = np.random.default_rng(0).permutation(len(blocks))[:wanted]
    return [scattered, *(blocks[i] for i in chosen)]
