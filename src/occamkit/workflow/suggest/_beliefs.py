"""What each member of a blend believes of the function beneath the noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from occamkit._linalg import matmul
from occamkit._types import Array, Indices
from occamkit.gp._predictions import GaussianPosterior
from occamkit.kernels import Matern
from occamkit.linear import BayesianLinearRegression
from occamkit.workflow.candidates._additive import AdditiveRegressor
from occamkit.workflow.candidates._predictors import Average
from occamkit.workflow.candidates._screening import Screened
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.stacking._ensemble import Member

# A GP gives the covariance of all rows with all, so it gets this many at a time.
_CHUNK = 128


@dataclass(frozen=True, eq=False)
class Belief:
    """A member's posterior over the function, on the scale of its warped target."""

    model: Any
    logs: bool
    inputs: Indices | slice

    @classmethod
    def of(cls, member: Member) -> "Belief":
        if isinstance(member.model, Screened):
            return cls(member.model.model, member.logs, member.model.inputs)
        return cls(member.model, member.logs, slice(None))

    def mean(self, design: Design) -> Array:
        X = self._view(design)
        # Where there is `predict`, it spares the variance, which is most of the work.
        if hasattr(self.model, "predict"):
            return self.model.predict(X)
        return self.model.predict_dist(X).mean()

    def moments(self, design: Design, others: Design) -> tuple[Array, Array, Array]:
        """Return the mean (n,), the variance (n,), and the covariance (n, m) with `others`."""
        model, X, Y = self.model, self._view(design), self._view(others)
        posterior: Any = getattr(model, "posterior_", None)
        if isinstance(posterior, GaussianPosterior):
            return _gp_moments(posterior, X, Y)
        if isinstance(model, AdditiveRegressor):
            terms = model.terms(np.vstack([X, Y]))
            own, theirs = np.split(matmul(terms, model.root), [len(X)])
            return matmul(terms[: len(X)], model.weights), np.sum(own**2, axis=1), own @ theirs.T
        latent = model.predict_dist if isinstance(model, Average) else model.predict_latent
        both = latent(np.vstack([X, Y]))
        stds, their_stds = np.split(both.std(), [len(X)])
        if not len(Y):
            covariance = np.empty((len(X), 0))
        elif isinstance(model, BayesianLinearRegression):
            covariance = posterior.covariance(X, Y)
        else:
            # Without a joint posterior, errors are taken to be alike where the inputs are.
            covariance = Matern(np.sqrt(X.shape[1]))(X, Y) * stds[:, None] * their_stds
        return both.mean()[: len(X)], stds**2, covariance

    def _view(self, design: Design) -> Array:
        return design.view(logs=self.logs)[:, self.inputs]


def _gp_moments(posterior: GaussianPosterior, X: Array, Y: Array) -> tuple[Array, Array, Array]:
    if not len(Y):
        return *posterior.mean_and_variance(X), np.empty((len(X), 0))
    parts = []
    for start in range(0, len(X), _CHUNK):
        mean, joint = posterior.mean_and_covariance(np.vstack([X[start : start + _CHUNK], Y]))
        own = slice(-len(Y))
        parts.append((mean[own], joint.diagonal()[own], joint[own, -len(Y) :]))
    means, variances, covariances = map(np.concatenate, zip(*parts, strict=True))
    return means, np.maximum(variances, 0), covariances
