"""Likelihoods as Gaussian sites: for each row, pseudo-observations and a factor on the noise."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from occamkit._types import Array

_DAMPING = 0.8


@dataclass(frozen=True)
class GaussianNoise:
    """The sites are the observations themselves."""

    is_exact: ClassVar[bool] = True
    has_scale: ClassVar[bool] = True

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
