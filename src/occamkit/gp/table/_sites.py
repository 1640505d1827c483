"""Likelihoods as Gaussian sites: for each row, pseudo-observations and a factor on the noise."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from occamkit._linalg import column_mean_and_spread
from occamkit._types import Array

_DAMPING = 0.8
# In standard deviations.
_FAR = 4.0


@dataclass(frozen=True)
class GaussianNoise:
    """The sites are the observations themselves."""

    is_exact: ClassVar[bool] = True
    has_scale: ClassVar[bool] = True

    def location(self, Y: Array) -> tuple[Array, float]:
        """Return the targets' centres (k,) and their common spread."""
        center, spreads = column_mean_and_spread(Y)
        return center, float(np.sqrt(np.mean(spreads**2))) or 1.0

    def start(self, Y: Array) -> tuple[Array, Array]:
        """Return pseudo-observations (n, k) and noise factors (n,) for targets Y (n, k)."""
        return Y.copy(), np.ones(len(Y))

    def update(
        self, Y: Array, sites: tuple[Array, Array], cavity: tuple[Array, Array], noise: Array
    ) -> tuple[Array, Array]:
        """Return better sites, given each row's mean (n, k) and variance (n,) from all others."""
        return sites


@dataclass(frozen=True)
class StudentNoise(GaussianNoise):
    """Student-t noise, by variational EM: an outlier counts as a noisy row."""

    df: float = 4.0
    is_exact = False

    def location(self, Y: Array) -> tuple[Array, float]:
        low, high = np.quantile(Y, [0.05, 0.95], axis=0, method="nearest")
        return super().location(Y.clip(2 * low - high, 2 * high - low) if np.any(low < high) else Y)

    def start(self, Y: Array) -> tuple[Array, Array]:
        # A far target is an outlier from the first, or the kernel would stretch to fit it.
        return Y.copy(), np.where(np.abs(Y).max(axis=1) > _FAR, np.mean(Y**2, axis=1), 1)

    def update(
        self, Y: Array, sites: tuple[Array, Array], cavity: tuple[Array, Array], noise: Array
    ) -> tuple[Array, Array]:
        means, variances = cavity
        kept = noise * sites[1] / (noise * sites[1] + variances)
        squares = np.mean((Y - means) ** 2, axis=1) * kept**2 + variances * kept
        return Y, (self.df + squares / noise) / (self.df + 1)


@dataclass(frozen=True)
class Probit(GaussianNoise):
    """Each column of Y is +1 or -1, with a probit link, by parallel expectation propagation.

    The columns share a row's site precision, so one factorisation serves any number of classes.
    """

    is_exact = False
    has_scale = False

    def location(self, Y: Array) -> tuple[Array, float]:
        return np.zeros(Y.shape[1]), 1.0

    def start(self, Y: Array) -> tuple[Array, Array]:
        return 1.5 * Y, np.full(len(Y), 2.0)

    def update(
        self, Y: Array, sites: tuple[Array, Array], cavity: tuple[Array, Array], noise: Array
    ) -> tuple[Array, Array]:
        means, variances = cavity[0], cavity[1][:, None]
        spread = np.sqrt(1 + variances)
        z = Y * means / spread
        ratio = np.exp(-0.5 * (z**2 + np.log(2 * np.pi)) - special.log_ndtr(z))
        shrinkage = (ratio * (z + ratio)).mean(axis=1, keepdims=True)
        curvature = shrinkage.clip(1e-4, 1 - 1e-4) / spread**2
        new = _DAMPING * curvature / (1 - variances * curvature)
        old = (1 - _DAMPING) / sites[1][:, None]
        values = (new * (means + Y * ratio / spread / curvature) + old * sites[0]) / (new + old)
        return values, 1 / (new + old)[:, 0]
