"""Likelihoods of class labels, with the derivatives that Newton's method needs.

Latent values (n, m) are the log odds of classes 1 to m against class 0. Labels are codes (n,)
from 0 to m.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import log_expit

from occamkit._types import Array, Indices
from occamkit.distributions import Normal


@dataclass(frozen=True, eq=False)
class Curvature:
    """Each row's negative Hessian W = diag(p) - p p^T in its latent values.

    probs : (n, m) p.
    diagonal : (n, m) p (1 - p), computed without cancellation.
    """

    probs: Array
    diagonal: Array

    def __getitem__(self, rows: slice | Indices) -> "Curvature":
        return Curvature(self.probs[rows], self.diagonal[rows])

    def magnitude(self, j: int, k: int) -> Array:
        """Return |W[j, k]| (n,). The entry is positive on the diagonal and negative off it."""
        return self.diagonal[:, j] if j == k else self.probs[:, j] * self.probs[:, k]

    def times(self, vectors: Array) -> Array:
        """Return W v for each row's v, (n, m)."""
        weighted = self.probs * vectors
        others = weighted.sum(axis=1, keepdims=True) - weighted
        return self.diagonal * vectors - self.probs * others

    def dense(self) -> Array:
        """Return W, (n, m, m)."""
        matrices = -self.probs[:, :, None] * self.probs[:, None, :]
        np.einsum("nkk->nk", matrices)[:] = self.diagonal
        return matrices


class Likelihood(Protocol):
    """A log-concave density of labels given latent values."""

    @property
    def n_latent(self) -> int:
        """m, the number of latent values a row."""

    def prior_coupling(self) -> Array:
        """Return the precision (m, m) of the log odds when each class's score is N(0, 1)."""

    def expand(self, latent: Array, codes: Indices) -> tuple[Array, Array, Curvature]:
        """Return each row's log density (n,), its gradient (n, m) and its curvature."""

    def log_probabilities(self, mean: Array, covariance: Array | None = None) -> Array:
        """Return log p(class) (n, m + 1), averaged over N(mean, covariance (n, m, m)) if given."""


def _moderation(variance: Array) -> Array:
    """Return k with E sigmoid(f) close to sigmoid(k E f), from the probit's exact integral."""
    return 1 / np.sqrt(1 + np.pi / 8 * np.maximum(variance, 0.0))


def _class_scores(latent: Array) -> Array:
    scores = np.zeros((len(latent), latent.shape[1] + 1), order="F")
    scores[:, 1:] = latent
    return scores


def _odds_against_top(scores: Array) -> tuple[Array, Array]:
    """Subtract each row's top score in place. Return the exponentials, and their sum less 1.

    The ones are summed apart, so that 1 - p keeps its digits when p is near 1.
    """
    scores -= scores.max(axis=1, keepdims=True)
    odds = np.exp(scores)
    part = np.floor(odds)
    rest = part.sum(axis=1) - 1
    return odds, rest + np.subtract(odds, part, out=part).sum(axis=1)


@dataclass(frozen=True)
class BernoulliLogit:
    """p(class 1) = sigmoid(f). Class 0 has no score of its own."""

    @property
    def n_latent(self) -> int:
        return 1

    def prior_coupling(self) -> Array:
        return np.ones((1, 1))

    def expand(self, latent: Array, codes: Indices) -> tuple[Array, Array, Curvature]:
        sign = 2.0 * codes[:, None] - 1
        margin = sign * latent
        odds = np.exp(-np.abs(latent))
        likelier = 1 / (1 + odds)
        rarer = odds * likelier
        log_density = np.minimum(margin, 0) - np.log1p(odds)
        # As likelier >= rarer, a maximum selects exactly, without np.where's random branches.
        gradient = sign * np.maximum(rarer, likelier * (margin <= 0))
        probs = np.maximum(rarer, likelier * (latent > 0))
        return log_density[:, 0], gradient, Curvature(probs, likelier * rarer)

    def log_probabilities(self, mean: Array, covariance: Array | None = None) -> Array:
        if covariance is not None:
            mean = mean * _moderation(covariance[:, 0])
        return log_expit(np.hstack([-mean, mean]))


@dataclass(frozen=True)
class Softmax:
    """p(class k) is proportional to exp(score k).

    A shift of all the scores changes nothing, and would make the Hessian singular. Working with
    log odds removes it, and `prior_coupling` keeps the classes symmetric under a prior.
    """

    n_classes: int

    @property
    def n_latent(self) -> int:
        return self.n_classes - 1

    def prior_coupling(self) -> Array:
        return np.eye(self.n_latent) - 1 / self.n_classes

    def expand(self, latent: Array, codes: Indices) -> tuple[Array, Array, Curvature]:
        rows = np.arange(len(latent))
        scores = _class_scores(latent)
        odds, rest = _odds_against_top(scores)
        share = 1 / (1 + rest[:, None])
        complement = 1 - odds
        complement += rest[:, None]
        complement *= share
        probs = np.multiply(odds, share, out=odds)
        gradient = -probs
        gradient[rows, codes] = complement[rows, codes]
        complement *= probs
        curvature = Curvature(probs[:, 1:], complement[:, 1:])
        return scores[rows, codes] - np.log1p(rest), gradient[:, 1:], curvature

    def log_probabilities(self, mean: Array, covariance: Array | None = None) -> Array:
        scores = _class_scores(mean)
        if covariance is not None:
            # p_j = 1 / sum_k exp(score k - score j), and each difference is moderated by its own
            # variance. With two classes this is the Bernoulli rule.
            # The rows go last, so that numpy's inner loops are long.
            variances = np.zeros((self.n_classes, self.n_classes, len(mean)))
            variances[1:, 1:] = covariance.T
            own = np.einsum("kkn->kn", variances)
            variances = own[:, None] + own - 2 * variances
            gaps = (scores.T[:, None] - scores.T) * _moderation(variances)
            largest = gaps.max(axis=0)
            scores = -(largest + np.log(np.exp(gaps - largest).sum(axis=0))).T
        rest = _odds_against_top(scores)[1]
        return scores - np.log1p(rest)[:, None]


def score_posteriors(latents: Iterable[tuple[Array, Array]]) -> Normal | tuple[Normal, ...]:
    """Return the log odds of two classes, or for more each one's score less the mean score.

    latents : the mean (b, m) and covariance (b, m, m) of the log odds, for blocks of rows.
    """
    means, variances = [], []
    for mean, covariance in latents:
        k = mean.shape[1] + 1
        to_scores = np.ones((1, 1)) if k == 2 else np.eye(k)[:, 1:] - 1 / k
        means.append(to_scores @ mean.T)
        variances.append(np.einsum("nkj,kj->kn", to_scores @ covariance, to_scores))
    normals = tuple(map(Normal, np.hstack(means), np.sqrt(np.maximum(np.hstack(variances), 0.0))))
    return normals[0] if len(normals) == 1 else normals


def class_likelihood(n_classes: int) -> Likelihood:
    """Return the Bernoulli likelihood for two classes, and the softmax for more."""
    return BernoulliLogit() if n_classes == 2 else Softmax(n_classes)
