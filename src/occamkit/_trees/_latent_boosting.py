"""Boosted trees as the latent function of a `Family`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from occamkit._trees._arrays import Trees
from occamkit._trees._boosting import _Boosting
from occamkit._types import Array, Indices
from occamkit.distributions import Normal
from occamkit.inference._family_regression import fit_linear_latent
from occamkit.inference.families import Family

_ROWS_FOR_THE_CENTER = 5000
# In spreads of the latent values: the longest Newton step that one row may ask for.
_LONGEST_STEP = 4.0
# On a long table the likelihood costs more than a tree, so one expansion serves several.
_MANY_ROWS, _ROUNDS_AN_EXPANSION = 5000, 4


@dataclass(frozen=True, eq=False)
class LatentTrees:
    """f = center + spread * trees(x), with no doubt of its own."""

    trees: Trees
    center: float
    spread: float

    def predict(self, X: Array) -> Array:
        return self.center + self.spread * self.trees(X)[:, 0]

    def predict_dist(self, X: Array) -> Normal:
        return Normal(self.predict(X), 0.0)


def fit_latent_boosting(
    X: Array,
    outcomes: Array,
    weights: Array | None,
    *,
    family: Family,
    levels: Indices,
    seed: int,
    effort: float = 1.0,
) -> LatentTrees:
    """Fit f to outcomes (n, 2), under this family's shape as it is."""
    weights = np.ones(len(X)) if weights is None else weights
    some = slice(None, None, len(X) // _ROWS_FOR_THE_CENTER + 1)
    sample = outcomes[some], weights[some]
    center = float(fit_linear_latent(family, sample[0][:, :0], *sample, tol=0.1).mean[0])
    spread = family.location(*sample)[1]
    # Categories are ranked by this guess of each row's f.
    rough = (family.rough_latent(outcomes) - center) / spread
    rng = np.random.default_rng(seed)
    boosting = _FamilyBoosting(X, rough, weights, levels, 1, rng, family, outcomes, center, spread)
    return LatentTrees(boosting.fit(effort), center, spread)


@dataclass(frozen=True)
class _FamilyBoosting(_Boosting):
    family: Family
    outcomes: Array
    center: float
    spread: float

    def _objective(self, rows: Indices) -> Callable[[Array, Any], tuple[Array, Array]]:
        outcomes, weights = self.outcomes[rows], self.weights[rows]
        period = _ROUNDS_AN_EXPANSION if len(rows) > _MANY_ROWS else 1
        calls, at, slopes, bends = 0, *np.zeros((3, len(rows)))

        def derivatives(scores: Array, _: Any) -> tuple[Array, Array]:
            nonlocal calls, at, slopes, bends
            if calls % period == 0 or calls < 3 * period:
                slopes, bends = self.family.slopes(self.center + self.spread * scores, outcomes)
                slopes = slopes / self.spread
                bends = np.maximum(bends, np.abs(slopes) / _LONGEST_STEP) + 1e-300
                # As in least squares, a usual row has a curvature of 1, which the penalty expects.
                factors = weights / bends.mean()
                at, slopes, bends = scores.copy(), factors * slopes, factors * bends
            calls += 1
            return bends * (scores - at) - slopes, bends

        return derivatives

    def _held_loss(self, booster: Any, held: Indices) -> float:
        def loss(scores: Array, _: Any) -> tuple[str, float, bool]:
            logs = self.family.log_density(self.center + self.spread * scores, self.outcomes[held])
            return "", -float(np.sum(self.weights[held] * logs)), False

        return booster.eval_valid(loss)[-1][2]
