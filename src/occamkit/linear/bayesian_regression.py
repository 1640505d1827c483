"""Bayesian linear regression."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from occamkit._checks import (
    check_choice,
    check_count,
    check_fitted,
    check_new_inputs,
    check_positive,
    check_random_state,
    check_regression_data,
    check_sample_weight,
)
from occamkit._types import Array, Seed
from occamkit.distributions import Normal
from occamkit.inference import Moments
from occamkit.linear._regression_posterior import fit_regression


class BayesianLinearRegression(RegressorMixin, BaseEstimator):
    """Linear regression with a Gaussian prior, whose two precisions maximise the evidence.

    The intercept has a flat prior, and its uncertainty is in every interval.

    Parameters
    ----------
    weight_precision : the prior coef ~ N(0, I / weight_precision), in the units of X and y as
        given, whatever `normalize` says. None sets it by the evidence.
    noise_precision : one over the noise variance, in the units of y. None sets it by the evidence.
    fit_intercept : whether there is an intercept.
    normalize : whether a prior set by the evidence is on standardised columns, which makes
        predictions independent of their units, or on the columns as given.
    max_iter, tol : the cap on the evidence search, and its relative accuracy in the precisions.

    Attributes
    ----------
    coef_, coef_cov_, intercept_ : the posterior mean (d,), covariance (d, d) and mean intercept.
    weight_precision_, input_scale_ : the prior, coef * input_scale_ ~ N(0, I / weight_precision_).
        The scale (d,) is all ones unless columns were standardised; 0 marks one left out.
    noise_precision_ : one over the noise variance.
    effective_parameters_ : how many weights the data determines, not counting the intercept.
    log_evidence_ : log p(y | X) in the units of y. The intercept's flat prior counts with the
        density 1 / (sqrt(2 pi) std(y)).
    moments_, posterior_, n_iter_ : the summary of all rows so far, the factored posterior, and
        the iterations of the search.
    """

    def __init__(
        self,
        *,
        weight_precision: float | None = None,
        noise_precision: float | None = None,
        fit_intercept: bool = True,
        normalize: bool = True,
        max_iter: int = 300,
        tol: float = 1e-10,
    ) -> None:
        self.weight_precision = weight_precision
        self.noise_precision = noise_precision
        self.fit_intercept = fit_intercept
        self.normalize = normalize
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to these rows alone. A sample weight of k counts as k copies of the row."""
        return self._fit_moments(self._summarize(X, y, sample_weight, reset=True))

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add rows. The result is that of `fit` on all the rows so far, precisions included."""
        first = not hasattr(self, "moments_")
        moments = self._summarize(X, y, sample_weight, reset=first)
        return self._fit_moments(moments if first else self.moments_ + moments)

    def _summarize(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, *, reset: bool
    ) -> Moments:
        for name in ("weight_precision", "noise_precision"):
            if getattr(self, name) is not None:
                check_positive(**{name: getattr(self, name)})
        for name in ("fit_intercept", "normalize"):
            check_choice(name, getattr(self, name), (True, False))
        check_count(max_iter=self.max_iter)
        check_positive(tol=self.tol)
        X, y = check_regression_data(self, X, y, reset=reset, finite=False)
        return Moments.from_data(X, y, check_sample_weight(sample_weight, len(y)))

    def _fit_moments(self, moments: Moments) -> Self:
        fit = fit_regression(
            moments,
            weight_precision=self.weight_precision and float(self.weight_precision),
            noise_precision=self.noise_precision and float(self.noise_precision),
            fit_intercept=bool(self.fit_intercept),
            normalize=self.normalize,
            max_iter=self.max_iter,
            tol=self.tol,
        )
        self.moments_: Moments = moments
        self.posterior_ = fit.posterior
        self.coef_ = fit.posterior.coef
        self.intercept_ = float(fit.posterior.level - fit.posterior.center @ self.coef_)
        self.input_scale_ = fit.posterior.input_scale
        self.weight_precision_ = fit.weight_precision
        self.noise_precision_ = fit.noise_precision
        self.effective_parameters_ = fit.effective_parameters
        self.log_evidence_ = fit.log_evidence
        self.n_iter_ = fit.n_iter
        return self

    @property
    def coef_cov_(self) -> Array:
        """The posterior covariance (d, d) of `coef_`, built on request because d may be large."""
        check_fitted(self)
        return self.posterior_.coef_covariance()

    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Return the predictive mean, and on request its standard deviation with the noise."""
        X = check_new_inputs(self, X)
        mean = self.posterior_.mean(X)
        if not return_std:
            return mean
        return mean, np.sqrt(self.posterior_.variance(X) + 1 / self.noise_precision_)

    def predict_dist(self, X: ArrayLike) -> Normal:
        """Return the distribution of a new observation at each row."""
        mean, std = self.predict(X, return_std=True)
        return Normal(mean, std)

    def predict_latent(self, X: ArrayLike) -> Normal:
        """Return the distribution of the regression function at each row, without the noise."""
        X = check_new_inputs(self, X)
        return Normal(self.posterior_.mean(X), np.sqrt(self.posterior_.variance(X)))

    def sample_posterior(self, size: int = 1, random_state: Seed = None) -> tuple[Array, Array]:
        """Return joint posterior draws of the weights (size, d) and the intercept (size,)."""
        check_fitted(self)
        check_count(size=size)
        return self.posterior_.sample(size, check_random_state(random_state))
