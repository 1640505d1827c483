"""Sums of one smooth term for each input, whose sizes the evidence sets."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.linalg import blas, lapack

from occamkit._linalg import jittered_cholesky, matmul
from occamkit._types import Array, Indices

# Given the fitted values and their degrees of freedom: the working targets and their precisions.
Linearise = Callable[[Array, float], tuple[Array, Array]]

# The first waves bend a line, and the later ones add detail. Each set has a variance of its own.
_BROAD_WAVES = 3
# A standardised input is squashed into (0, 1) by a normal distribution function this wide.
_SQUASH = 1.4
_FREE_VARIANCE, _LEAST_VARIANCE = 100.0, 1e-12
_UPDATES_A_ROUND = 5


@dataclass(frozen=True, eq=False)
class Terms:
    """Features of standardised inputs: a constant, some inputs as they are, and cosine waves.

    The waves level off beyond the data.

    lines : the inputs that enter as they are.
    waved, frequencies : for each wave, its input and its number of half periods.
    groups : for each feature but the constant, which prior variance it has.
    """

    lines: Indices
    waved: Indices
    frequencies: Array
    centers: Array
    groups: Indices

    @classmethod
    def learn(cls, X: Array, owners: Indices, n_waves: int, *, bounded: bool = False) -> "Terms":
        """Choose the features. Columns of one owner, such as a category's, share a variance.

        bounded : only two-valued columns enter as they are, so that no feature grows for ever.
        """
        n_values = 1 + np.count_nonzero(np.diff(np.sort(X[:2000], axis=0), axis=0), axis=0)
        lines = np.flatnonzero((n_values <= 2) | (not bounded))
        counts = np.where(n_values > 2, np.minimum(n_waves, n_values - 1), 0)
        waved = np.repeat(np.arange(X.shape[1]), counts)
        frequencies = np.arange(1.0, len(waved) + 1) - np.repeat(counts.cumsum() - counts, counts)
        labels = np.append(3 * owners[lines], 3 * waved + 1 + (frequencies > _BROAD_WAVES))
        groups = np.unique(labels, return_inverse=True)[1]
        uncentred = cls(lines, waved, frequencies, np.zeros(len(groups)), groups)
        return cls(lines, waved, frequencies, uncentred(X[:2000])[:, 1:].mean(axis=0), groups)

    def __call__(self, X: Array) -> Array:
        squashed = special.ndtr(X / _SQUASH)[:, self.waved]
        waves = np.cos(np.pi * self.frequencies * squashed) / self.frequencies
        features = np.column_stack([np.ones(len(X)), X[:, self.lines], waves])
        features[:, 1:] -= self.centers
        return features


def fit_terms(
    features: Array, groups: Indices, linearise: Linearise, *, rounds: int, caution: float
) -> tuple[Array, Array]:
    """Return the weights' posterior mean, and a root R of their covariance R R^T.

    Each round linearises the likelihood, and then moves each group's prior variance by MacKay's
    rule. A group stays only if it explains `caution` times what noise alone would.
    """
    variances = np.full(groups.max(initial=0) + 1, 1 / (groups.max(initial=0) + 1))
    fitted, freedom = np.zeros(len(features)), 1.0
    for _ in range(rounds):
        targets, precisions = linearise(fitted, freedom)
        gram = blas.dsyrk(1.0, (features * np.sqrt(precisions)[:, None]).T, lower=True)
        pull = matmul(features.T, precisions * targets)
        for _ in range(_UPDATES_A_ROUND):
            spreads = np.sqrt(np.concatenate([[_FREE_VARIANCE], variances[groups]]))
            whitener = _inverse_factor(gram * spreads * spreads[:, None])
            weights = spreads * matmul(whitener.T, matmul(whitener, spreads * pull))
            determined = 1 - np.einsum("ij,ij->j", whitener, whitener)
            sizes, counts = (np.bincount(groups, part[1:]) for part in (weights**2, determined))
            variances = np.maximum(sizes / np.maximum(caution * counts, 1e-9), _LEAST_VARIANCE)
        fitted, freedom = matmul(features, weights), float(determined.sum())
    return weights, spreads[:, None] * whitener.T


def _inverse_factor(gram: Array) -> Array:
    """Return L^-1, where L L^T = I + gram."""
    factor, _ = jittered_cholesky(lambda: gram + np.eye(len(gram), order="F"), clean=True)
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
