"""Linear and logistic regression under any Gaussian prior N(m, S) on the weights.

The columns are used as given, so an intercept is a column of ones. A posterior can be the prior
for the next rows.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from occamkit._arrays import as_matrix, as_vector
from occamkit._checks import check_positive
from occamkit._types import Array, Indices
from occamkit.distributions import Categorical, MultivariateNormal, Normal
from occamkit.errors import InputError, InputTypeError
from occamkit.inference import BernoulliLogit
from occamkit.inference._linear_evidence import Spectrum, maximize_evidence
from occamkit.linear.bayesian._whitened import Whitened, whitened_logistic, whitened_regression


@dataclass(frozen=True, eq=False)
class _Update:
    weights: MultivariateNormal
    log_evidence: float

    def predict_latent(self, X: ArrayLike) -> Normal:
        """Return the distribution of x . weights at each row."""
        X = _check_design(self.weights, X)
        return Normal(X @ self.weights.mean, np.linalg.norm(X @ self.weights.root, axis=1))


@dataclass(frozen=True, eq=False)
class RegressionUpdate(_Update):
    """The posterior of the `weights`, and `log_evidence` = log p(y | X) under the prior."""

    noise_precision: float

    def predict_dist(self, X: ArrayLike) -> Normal:
        """Return the distribution of a new observation at each row."""
        latent = self.predict_latent(X)
        return Normal(latent.loc, np.hypot(latent.scale, self.noise_precision**-0.5))


@dataclass(frozen=True, eq=False)
class LogisticUpdate(_Update):
    """The Laplace approximation to the posterior of the `weights`, and to `log_evidence`."""

    def predict_dist(self, X: ArrayLike) -> Categorical:
        """Return the probabilities of 0 and 1 at each row, averaged over the posterior."""
        latent = self.predict_latent(X)
        mean, variance = latent.mean()[:, None], latent.variance()[:, None, None]
        return Categorical(np.exp(BernoulliLogit().log_probabilities(mean, variance)))


def update_regression(
    prior: MultivariateNormal, X: ArrayLike, y: ArrayLike, noise_precision: float | None = None
) -> RegressionUpdate:
    """Return the posterior of w in y = X w + noise, in time n d².

        S'^-1 = S^-1 + beta X^T X,  m' = S' (S^-1 m + beta X^T y)

    prior : N(m, S) over the d weights. A weight without variance stays as it is.
    noise_precision : beta. None sets it by the evidence of these rows, which needs several.

    Examples
    --------
    >>> from occamkit.distributions import MultivariateNormal
    >>> from occamkit.linear import update_regression
    >>> prior = MultivariateNormal([0.0], [[1.0]])
    >>> update_regression(prior, [[1.0]], [2.0], noise_precision=1).weights.mean.round(2)
    array([1.])
    """
    X = _check_design(prior, X)
    y = as_vector(y, "y", len(X))
    design, surprise = X @ prior.root, y - X @ prior.mean
    if noise_precision is None:
        if len(y) < 2:
            raise InputError("The noise cannot be estimated from one row. Give noise_precision.")
        spectrum = Spectrum.from_root(design, surprise, len(y))
        _, noise_precision, _ = maximize_evidence(
            spectrum, 1.0, None, noise_floor=rounding_variance(y), max_iter=300, tol=1e-10
        )
    check_positive(noise_precision=noise_precision)
    fit = whitened_regression(design, surprise, noise_precision)
    return RegressionUpdate(_weights(prior, fit), fit.log_evidence, float(noise_precision))


def update_logistic(prior: MultivariateNormal, X: ArrayLike, y: ArrayLike) -> LogisticUpdate:
    """Return Laplace's posterior of w in p(y = 1) = sigmoid(X w).

        S'^-1 = S^-1 + sum of p (1 - p) x x^T,  at the mode

    prior : N(m, S) over the d weights. A weight without variance stays as it is.
    y : (n,) 0 and 1, or False and True. All may be the same.
    """
    X = _check_design(prior, X)
    fit = whitened_logistic(X @ prior.root, X @ prior.mean, as_binary(y, len(X)))
    return LogisticUpdate(_weights(prior, fit), fit.log_evidence)


def rounding_variance(y: Array) -> float:
    """Return the least noise that y can have, which keeps a perfect fit's precision finite."""
    return float(4 * np.finfo(float).eps * (np.abs(y).max() or 1.0)) ** 2


def as_binary(y: ArrayLike, n_rows: int) -> Indices:
    """Return labels (n,) that are all 0 or 1."""
    labels = as_vector(y, "y", n_rows)
    if (bad := np.flatnonzero((labels != 0) & (labels != 1))).size:
        raise InputError(f"y is {labels[bad[0]]:g} at row {bad[0]}. Code the classes as 0 and 1.")
    return labels.astype(np.intp)


def _check_design(weights: MultivariateNormal, X: ArrayLike) -> Array:
    if not isinstance(weights, MultivariateNormal):
        raise InputTypeError(
            f"prior must be a MultivariateNormal, not a {type(weights).__name__}. "
            "To go on from an update, pass its weights."
        )
    design = as_matrix(X, "X")
    if design.shape[1] != len(weights.mean):
        raise InputError(
            f"X has {design.shape[1]} columns, but there are {len(weights.mean)} weights. "
            "Give one column for each weight, and a column of ones for an intercept."
        )
    return design


def _weights(prior: MultivariateNormal, fit: Whitened) -> MultivariateNormal:
    return MultivariateNormal.from_root(prior.mean + prior.root @ fit.mean, prior.root @ fit.root)
