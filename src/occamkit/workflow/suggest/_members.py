"""The posterior of each member of a stack over the latent function, which is free of noise."""

from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np
from scipy import special

from occamkit._linalg import matmul
from occamkit._types import Array, Indices
from occamkit.distributions import Predictive, Warp
from occamkit.gp._predictions import GaussianPosterior
from occamkit.gp.table._latent_model import LatentGP
from occamkit.gp.table._model import TableGP
from occamkit.gp.table._screening import Screened
from occamkit.inference._family_regression import LinearLatent
from occamkit.kernels import Matern
from occamkit.linear import BayesianLinearRegression
from occamkit.smoothing._additive import AdditiveRegressor
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.ensemble._latent import LatentStack
from occamkit.workflow.ensemble._numbers import NumberMember, NumberStack
from occamkit.workflow.ensemble._routes import RoutedStack
from occamkit.workflow.ensemble._stack import Member, Stack, StackMixture, View

# A GP gives the covariance of all rows with all, so it gets this many at a time.
_CHUNK = 128
_LARGEST = 1e100


@runtime_checkable
class LatentRegressor(Protocol):
    def predict_latent(self, X: Array) -> Predictive: ...


@dataclass(frozen=True, eq=False)
class LatentPosterior:
    """A member's posterior over the function, on the scale of its warped target.

    weight : its share of the model.
    std_factor : what its standard deviations are multiplied by, to be calibrated on held-out rows.
    """

    model: Any
    view: View
    inputs: Indices | slice = field(default_factory=lambda: slice(None))
    weight: float = 1.0
    std_factor: float = 1.0
    warp: Warp | None = None

    @classmethod
    def of(cls, ensemble: Stack | StackMixture | RoutedStack) -> list["LatentPosterior"]:
        """Return each member's; none for classes. Under a likelihood, it is of the latent value."""
        if isinstance(latent := ensemble.parts()[0][1], LatentStack):
            return list(map(cls._of_latent, latent.members, latent.weights))
        return [
            cls._of(member, share * weight, stack)
            for share, stack in ensemble.parts()
            if isinstance(stack, NumberStack)
            for member, weight in zip(stack.members, stack.weights, strict=True)
        ]

    @classmethod
    def _of_latent(cls, member: Member, weight: float) -> "LatentPosterior":
        model = member.model.gp if isinstance(member.model, LatentGP) else member.model
        return cls(model, member.view, weight=weight)

    @classmethod
    def _of(cls, member: NumberMember, weight: float, stack: NumberStack) -> "LatentPosterior":
        model, std_factor, warp = member.model, member.scale, member.warp
        if (own := stack.calibrator).is_prewarped:
            std_factor, warp = own.scale * special.stdtrit(own.df, special.ndtr(1)), own.warp
        if isinstance(model, Screened):
            return cls(model.model, member.view, model.inputs, weight, std_factor, warp)
        return cls(model, member.view, slice(None), weight, std_factor, warp)

    @property
    def has_epistemic_variance(self) -> bool:
        """Trees and the average are as sure far from the data as within it."""
        return isinstance(self.model, TableGP | AdditiveRegressor | LinearLatent | LatentRegressor)

    def unwarped_moments(self, design: Design, others: Design) -> tuple[Array, Array, Array]:
        """Return calibrated `moments` in the target's units, by the warp's slope at each mean."""
        means, variances, covariance = self.moments(design, others)
        own = theirs = np.full(1, self.std_factor)
        if self.warp is not None:
            means, own = self._unwarped(means, self.warp)
            if len(others):
                theirs = self._unwarped(self.model.predict(self._view(others)), self.warp)[1]
        return means, variances * own**2, covariance * np.outer(own, theirs)

    @np.errstate(over="ignore")
    def _unwarped(self, means: Array, warp: Warp) -> tuple[Array, Array]:
        values = np.clip(warp.inverse(means), np.nextafter(warp.domain[0], np.inf), _LARGEST)
        return values, self.std_factor * np.exp(-warp.log_derivative(values))

    def moments(self, design: Design, others: Design) -> tuple[Array, Array, Array]:
        """Return the mean (n,), the variance (n,), and the covariance (n, m) with `others`."""
        model, X, Y = self.model, self._view(design), self._view(others)
        if isinstance(model, TableGP):
            return model.latent(X, Y)
        posterior: Any = getattr(model, "posterior_", None)
        if isinstance(posterior, GaussianPosterior):
            return _gp_moments(posterior, X, Y)
        if isinstance(model, AdditiveRegressor):
            terms = model.terms(np.vstack([X, Y]))
            own, theirs = np.split(matmul(terms, model.root), [len(X)])
            return matmul(terms[: len(X)], model.weights), np.sum(own**2, axis=1), own @ theirs.T
        latent = model.predict_latent if isinstance(model, LatentRegressor) else model.predict_dist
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
        return getattr(design, self.view)[:, self.inputs]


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
