"""The table's GP as the latent function of a `Family`, by expectation propagation."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from occamkit._types import Array
from occamkit.gp.table._fit import Recipe
from occamkit.gp.table._latent_model import LatentGP
from occamkit.gp.table._sites import GaussianNoise
from occamkit.inference._family_regression import fit_linear_latent
from occamkit.inference._family_sites import cavity_of_one_copy, matched_sites
from occamkit.inference.families import Censored, Family

_DAMPING = 0.8
_ROWS_FOR_THE_CENTER = 5000


@dataclass(frozen=True)
class LatentRecipe(Recipe):
    """family : its shape is where the search starts."""

    family: Family = field(default_factory=Censored)

    def fit(  # type: ignore[override]
        self,
        X: Array,
        y: Array,
        weights: Array | None,
        *,
        start: LatentGP | None = None,
        **table: Any,
    ) -> LatentGP:
        """y : the outcomes (n, 2)."""
        rows = _Rows(start.family if start else self.family, y, weights)
        own: dict[str, Any] = {one.name: getattr(self, one.name) for one in fields(Recipe)}
        recipe = replace(Recipe(**own), likelihood=_FamilySites(rows))
        table |= {"n_classes": 0} | ({"start": start.gp} if start else {})
        gp = recipe.fit(X, np.arange(len(y), dtype=float), None, **table)
        return LatentGP(
            replace(gp, center=np.array([rows.center]), spread=rows.spread), rows.family
        )


class _Rows:
    """The outcomes, the scale on which the GP sees f, and the family as far as it is learned."""

    def __init__(self, family: Family, outcomes: Array, weights: Array | None) -> None:
        self.family, self.outcomes = family, outcomes
        self.weights = np.ones(len(outcomes)) if weights is None else weights
        some = slice(None, None, len(outcomes) // _ROWS_FOR_THE_CENTER + 1)
        sample = outcomes[some], self.weights[some]
        constant = fit_linear_latent(family, sample[0][:, :0], *sample, tol=0.1)
        self.center, self.spread = float(constant.mean[0]), family.location(*sample)[1]
        self.prior = family.for_data(*sample).theta


@dataclass(frozen=True)
class _FamilySites(GaussianNoise):
    """The GP's targets Y are the numbers of the rows. Each pass also improves the family."""

    rows: _Rows
    is_exact = False
    has_scale = False

    def location(self, Y: Array) -> tuple[Array, float]:
        return np.zeros(1), 1.0

    def start(self, Y: Array) -> tuple[Array, Array]:
        rows = self.rows
        cavity = np.full(len(Y), rows.center), np.full(len(Y), rows.spread**2)
        fit = rows.family.averaged(*cavity, rows.outcomes)
        return self._standardized(matched_sites(fit, *cavity, rows.spread), rows.weights)

    def update(
        self, Y: Array, sites: tuple[Array, Array], cavity: tuple[Array, Array], noise: Array
    ) -> tuple[Array, Array]:
        rows, own = self.rows, Y[:, 0].astype(np.intp)
        outcomes, weights, center, spread = (
            rows.outcomes[own],
            rows.weights[own],
            rows.center,
            rows.spread,
        )
        old = np.array([np.ones(len(own)), center + spread * sites[0][:, 0]])
        old /= weights * spread**2 * sites[1]
        alone = center + spread * cavity[0][:, 0], spread**2 * cavity[1]
        mean, variance = cavity_of_one_copy(*alone, old, weights)
        fit = rows.family.averaged(mean, variance, outcomes)
        rows.family = rows.family.improved(fit, weights, rows.prior)
        new = matched_sites(rows.family.averaged(mean, variance, outcomes), mean, variance, spread)
        return self._standardized(old + _DAMPING * (new - old), weights)

    def _standardized(self, sites: Array, weights: Array) -> tuple[Array, Array]:
        values = (sites[1] / sites[0] - self.rows.center) / self.rows.spread
        return values[:, None], 1 / (weights * sites[0] * self.rows.spread**2)
