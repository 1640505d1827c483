"""A fitted `TableGP` of a `Family`'s latent function."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from occamkit._types import Array, Indices
from occamkit.distributions import Normal, Predictive
from occamkit.gp.table._model import TableGP
from occamkit.inference.families import Family


@dataclass(frozen=True, eq=False)
class LatentGP:
    """Predicts f. The GP's own predictions have a noise of `spread` on top, which is taken off."""

    gp: TableGP
    family: Family

    def predict(self, X: Array) -> Array:
        return self.gp.predict(X)

    def predict_dist(self, X: Array) -> Normal:
        return self._noiseless(self.gp.predict_dist(X))

    def leave_out(self, X: Array, units: Indices) -> tuple[Normal, Normal]:
        """As `TableGP.leave_out`. The tuning has bent towards a row as far as its site is sharp."""
        moved, plain = map(self._noiseless, self.gp.leave_out(X, units))
        noise = np.full(len(X), np.inf)
        for block in self.gp.blocks:
            noise[block.rows] = self.gp.spread**2 * block.posterior.noise_factors
        gains = plain.variance() / (plain.variance() + noise)
        shares = np.minimum(gains / max(gains.mean(), 1e-300), 1 / max(self.gp.leverage, 1e-300))
        return Normal(plain.loc + shares * (moved.loc - plain.loc), plain.scale), plain

    def without(self, rows: Indices) -> Self:
        return replace(self, gp=self.gp.without(rows))

    def _noiseless(self, dist: Predictive) -> Normal:
        return Normal(dist.mean(), np.sqrt(np.maximum(dist.variance() - self.gp.spread**2, 0)))
