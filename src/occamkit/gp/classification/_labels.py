"""Class labels, and the prior on their latent values that does not depend on the kernel."""

from dataclasses import dataclass, replace

import numpy as np

from occamkit._types import Array, Indices
from occamkit.inference._likelihoods import Curvature, Likelihood, class_likelihood


@dataclass(frozen=True, eq=False)
class Labels:
    """Codes (n,) from 0 to m, and the prior mean (m,) of the log odds."""

    codes: Indices
    prior_mean: Array

    @classmethod
    def of(cls, codes: Indices, *, center: bool) -> "Labels":
        """With `center`, the prior mean is the log odds of the classes' shares; otherwise 0."""
        counts = np.bincount(codes)
        return cls(codes, center * np.log(counts[1:] / counts[0]))

    def __getitem__(self, rows: Indices) -> "Labels":
        return replace(self, codes=self.codes[rows])

    @property
    def shape(self) -> tuple[int, int]:
        """(n, m), the shape of the latent values."""
        return len(self.codes), len(self.prior_mean)

    @property
    def likelihood(self) -> Likelihood:
        return class_likelihood(len(self.prior_mean) + 1)

    def expand(self, latent: Array) -> tuple[Array, Array, Curvature]:
        return self.likelihood.expand(latent, self.codes)


def coupled(values: Array) -> Array:
    """Multiply the last axis by the prior covariance of the log odds, per unit of the kernel.

    It is 1 for two classes. For more, each class has its own score, and it is I + 1 1^T.
    """
    return values if values.shape[-1] == 1 else values + values.sum(axis=-1, keepdims=True)


def class_scores(latent: Array) -> Array:
    """Put class 0's score of zero before the log odds on the last axis."""
    return np.concatenate([np.zeros_like(latent[..., :1]), latent], axis=-1)
