"""Generalised linear models: censored numbers, counts, successes and grades."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from occamkit import _checks
from occamkit._estimator._families import FamilyRegressor, GradeClassifier, LatentModel
from occamkit._estimator._kernel_inputs import weighted_mean_and_spread
from occamkit._linalg import reciprocal
from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.distributions import Normal
from occamkit.inference._family_regression import fit_linear_latent
from occamkit.inference.families import Family


class _LinearModel(LatentModel, BaseEstimator):
    """f = intercept_ + X coef_, with Laplace's posterior over these and the family's shape."""

    weight_precision: float | None
    max_iter: int
    tol: float

    def _plug_in_latent(self, X: Array) -> Normal:
        return self.posterior_.predict_dist(X * reciprocal(self.input_scale_))

    @property
    def coef_cov_(self) -> Array:
        """The posterior covariance of `coef_`."""
        _checks.check_fitted(self)
        factors = reciprocal(self.input_scale_)
        return self.posterior_.coefficients()[1][1:, 1:] * np.outer(factors, factors)

    def coef_interval(self, level: float = 0.95) -> tuple[Array, Array]:
        """Return the lower and upper end of each coefficient's interval."""
        stds = np.sqrt(self.coef_cov_.diagonal())
        return Normal(self.coef_, stds).interval(level)

    def _training_inputs(self, X: Any) -> Array:
        if self.weight_precision is not None:
            _checks.check_non_negative(weight_precision=self.weight_precision)
        _checks.check_count(max_iter=self.max_iter)
        _checks.check_positive(tol=self.tol)
        return _checks.check_inputs(self, X, reset=True, finite=True)

    def _fit_latent(
        self, family: Family, X: Array, outcomes: Array, weights: Array
    ) -> Callable[[], float]:
        n, d = X.shape
        job = f"A linear model of {n:,} rows and {d:,} inputs"
        check_memory(5 * n * d, job, "Use fewer rows or inputs.")
        given = self.weight_precision
        scale = np.ones(d) if given else weighted_mean_and_spread(X, weights)[1]
        factors = reciprocal(scale)
        fit = fit_linear_latent(
            family, X * factors, outcomes, weights, given, max_iter=self.max_iter, tol=self.tol
        )
        if not fit.converged:
            _checks.warn_iteration_cap(type(self).__name__, self.max_iter)
        self.posterior_, self.family_, self.input_scale_ = fit, fit.family, scale
        self.coef_ = factors * (fit.basis @ fit.mean[1 : fit.basis.shape[1] + 1])
        self.intercept_ = float(fit.predict(np.zeros((1, d)))[0])
        self.log_likelihood_, self.n_iter_ = fit.log_likelihood, fit.n_iter
        self.weight_precision_ = 1 / fit.prior_variance if fit.prior_variance else 0.0
        if given != 0:
            self.log_evidence_ = fit.log_evidence
        return lambda: 1.0 if given == 0 else fit.inflation(weights.sum())


class GeneralizedLinearModel(FamilyRegressor, _LinearModel):
    """Bayesian regression of a censored number, a count or successes out of trials.

    Parameters
    ----------
    family : how y depends on f = intercept + X coef.
        "normal": y is f plus noise. "lognormal", "weibull" and "loglogistic": log y is, so that
        exp(coef) is a time ratio. These four take `censoring`.
        "poisson" and "negative_binomial": the mean is `exposure` times exp(f).
        "binomial" and "beta_binomial": f is the log odds of each of `trials`.
    weight_precision : the prior coef ~ N(0, I / weight_precision), in the units of X. None sets
        it by the evidence, on standardised columns. 0 is flat, and gives maximum likelihood.
    max_iter : the cap on Newton steps.
    tol : stop at a step shorter than this many posterior standard deviations.

    Attributes
    ----------
    coef_, coef_cov_, intercept_ : the posterior, which allows for the unknown scale or dispersion.
    scale_ : of the noise, for the first four families. A Weibull's shape is 1 / scale_.
    dispersion_ : for the others. A count with mean m has the variance m + dispersion_ m². A
        chance with mean p is Beta(p / dispersion_, (1 - p) / dispersion_).
    inflation_ : the factor by which predictive variances are enlarged, since the scale or
        dispersion is estimated. It nears 1 with many rows, and is 1 under a flat prior.
    log_likelihood_ : at the mode.
    log_evidence_ : Laplace's, unless the prior is flat.
    weight_precision_, n_iter_

    Examples
    --------
    >>> from occamkit.linear import GeneralizedLinearModel
    >>> X, faults = [[0], [1], [2], [3], [4], [5]], [1, 2, 5, 7, 15, 33]
    >>> model = GeneralizedLinearModel("poisson", weight_precision=0).fit(X, faults)
    >>> model.coef_.round(2), model.predict([[6]]).round()
    (array([0.69]), array([66.]))
    """

    def __init__(
        self,
        family: str = "normal",
        weight_precision: float | None = None,
        *,
        max_iter: int = 100,
        tol: float = 1e-5,
    ) -> None:
        self.family = family
        self.weight_precision = weight_precision
        self.max_iter = max_iter
        self.tol = tol


class OrdinalRegression(GradeClassifier, _LinearModel):
    """Bayesian regression of ordered grades, by the proportional odds model.

    P(y <= grade j) = sigmoid(thresholds_[j] - intercept_ - X coef_).

    Parameters
    ----------
    order : the grades from lowest to highest. By default, the labels sorted.
    weight_precision : the prior coef ~ N(0, I / weight_precision), in the units of X. None chooses
        it by the evidence, on standardised columns. 0 is flat, and gives maximum likelihood.
    max_iter : the most Newton steps.
    tol : stop after a step shorter than this many posterior standard deviations.

    Attributes
    ----------
    classes_ : the grades, in their order.
    thresholds_ : (k - 1,), of which the one nearest the median grade is 0.
    coef_, coef_cov_, intercept_, log_likelihood_, log_evidence_, weight_precision_, n_iter_

    Examples
    --------
    >>> from occamkit.linear import OrdinalRegression
    >>> X, y = [[1], [2], [3], [4], [5], [6]], ["low", "low", "mid", "mid", "high", "high"]
    >>> OrdinalRegression(["low", "mid", "high"]).fit(X, y).predict([[0], [7]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        order: ArrayLike | None = None,
        weight_precision: float | None = None,
        *,
        max_iter: int = 100,
        tol: float = 1e-5,
    ) -> None:
        self.order = order
        self.weight_precision = weight_precision
        self.max_iter = max_iter
        self.tol = tol
