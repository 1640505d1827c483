"""Linear regression with automatic relevance determination."""

import numpy as np

from occamkit._checks import (
    check_count,
    check_fitted,
    check_non_negative,
    check_positive,
)
from occamkit._estimator._overflow import refuses_overflow
from occamkit._estimator._tuned_regressor import TunedRegressor
from occamkit._types import Array
from occamkit.linear.bayesian._ard_posterior import Hyperprior, fit_ard
from occamkit.linear.bayesian._ard_uncertainty import selection_uncertainty
from occamkit.linear.regression._moments_regressor import MomentsRegressor
from occamkit.linear.regression._summary import RegressionSummary, centred_problem


class ARDRegression(TunedRegressor, MomentsRegressor):
    """Bayesian linear regression that drops irrelevant columns.

    In automatic relevance determination (ARD), each weight has a prior precision of its own, which
    maximises the evidence. A column that the evidence does not support gets a weight of zero.

    Parameters
    ----------
    noise_precision : one over the noise variance, in the units of y. None lets the evidence choose.
    fit_intercept : whether to fit an intercept, which has a flat prior.
    max_iter, tol : the most iterations of the evidence search, and its relative accuracy.
    alpha_1, alpha_2 : the shape and rate of a Gamma prior on the noise precision, as in
        scikit-learn. Any value but 0 makes the fit depend on units.
    lambda_1, lambda_2 : the same for the weights' precisions.
    threshold_lambda : remove any weight whose precision, in the units of X and y, is above this.
    compute_score, copy_X, verbose : accepted as in scikit-learn, with no effect.
    plug_in : whether to treat the tuned precisions as known, as the textbook does. Predictions
        are then normal, and too narrow on few rows. By default they are Student-t.

    Attributes
    ----------
    coef_, coef_cov_, intercept_ : the posterior mean (d,), covariance (d, d) and mean intercept.
    weight_precision_ : (d,) in the user's units; infinite for a column that was removed.
    noise_precision_, effective_parameters_, log_evidence_ : as in BayesianLinearRegression.
    center_, center_variance_, covariance_root_ : the input (d,) at which the function is
        independent of `coef_`, its variance there, and C (d, k) with coef_cov_ = C C^T.
    uncertainty_ : what the intervals allow for the tuning; None if they are normal.
    moments_, n_iter_ : the summary of all rows so far, and the iterations of the search.

    Examples
    --------
    >>> from occamkit.linear import ARDRegression
    >>> X, y = [[1, 3], [2, 1], [3, 4], [4, 1], [5, 5], [6, 2]], [2.1, 4.1, 5.9, 7.9, 10.1, 12.0]
    >>> ARDRegression().fit(X, y).coef_.round(2)
    array([1.99, 0.  ])
    """

    def __init__(
        self,
        *,
        noise_precision: float | None = None,
        fit_intercept: bool = True,
        max_iter: int = 300,
        tol: float = 1e-10,
        alpha_1: float = 0.0,
        alpha_2: float = 0.0,
        lambda_1: float = 0.0,
        lambda_2: float = 0.0,
        threshold_lambda: float | None = None,
        compute_score: bool = False,
        copy_X: bool = True,
        verbose: bool = False,
        plug_in: bool = False,
    ) -> None:
        self.noise_precision = noise_precision
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.alpha_1 = alpha_1
        self.alpha_2 = alpha_2
        self.lambda_1 = lambda_1
        self.lambda_2 = lambda_2
        self.threshold_lambda = threshold_lambda
        self.compute_score = compute_score
        self.copy_X = copy_X
        self.verbose = verbose
        self.plug_in = plug_in

    def _check_arguments(self) -> None:
        self._check_flags("plug_in")
        check_count(max_iter=self.max_iter)
        for name in ("tol", "alpha_1", "alpha_2", "lambda_1", "lambda_2"):
            check_non_negative(**{name: getattr(self, name)})
        if self.noise_precision is not None:
            check_positive(noise_precision=self.noise_precision)
        if self.threshold_lambda not in (None, np.inf):
            check_positive(threshold_lambda=self.threshold_lambda)

    def _fit_summary(self, summary: RegressionSummary) -> None:
        moments = centred_problem(summary.moments, self.fit_intercept)
        fit = fit_ard(
            moments,
            fit_intercept=bool(self.fit_intercept),
            noise_precision=self.noise_precision and float(self.noise_precision),
            hyperprior=Hyperprior((self.alpha_1, self.alpha_2), (self.lambda_1, self.lambda_2)),
            threshold=self.threshold_lambda or np.inf,
            max_iter=self.max_iter,
            tol=self.tol,
        )
        self._set_coefficients(fit.coef[None], moments, y_is_vector=True)
        self.center_ = moments.mean[:-1].copy()
        self.center_variance_ = bool(self.fit_intercept) / (fit.noise_precision * moments.weight)
        self.covariance_root_ = fit.covariance_root
        self.weight_precision_ = fit.weight_precisions
        self.noise_precision_ = fit.noise_precision
        self.effective_parameters_ = fit.effective_parameters
        self.log_evidence_ = fit.log_evidence
        self.n_iter_ = fit.n_iter
        self.uncertainty_ = None
        if self.noise_precision is None and not self.plug_in:
            self.uncertainty_ = selection_uncertainty(moments, fit, bool(self.fit_intercept))

    @property
    def coef_cov_(self) -> Array:
        """The posterior covariance (d, d) of `coef_`."""
        check_fitted(self)
        return self.covariance_root_ @ self.covariance_root_.T

    @refuses_overflow
    def _mean(self, X: Array) -> Array:
        return X @ self.coef_ + self.intercept_

    def _plug_in_variance(self, X: Array, *, noise: bool) -> Array:
        spread = (X - self.center_) @ self.covariance_root_
        variance = self.center_variance_ + np.einsum("ij,ij->i", spread, spread)
        return variance + noise / self.noise_precision_
