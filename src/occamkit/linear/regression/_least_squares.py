"""Ordinary and weighted least squares."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin

from occamkit._checks import check_fitted, check_new_inputs
from occamkit._estimator._overflow import check_no_overflow
from occamkit._linalg import column_norms
from occamkit._types import Array
from occamkit.distributions import StudentT
from occamkit.errors import InputError
from occamkit.inference import Moments
from occamkit.linear.penalized._bridge_problem import BridgeProblem
from occamkit.linear.regression._exact_residuals import exact_residuals
from occamkit.linear.regression._least_squares_solution import solve_least_squares
from occamkit.linear.regression._moments_regressor import MomentsRegressor, by_output
from occamkit.linear.regression._summary import RegressionSummary, centred_problem

# Up to this size, iterative refinement takes under a millisecond.
_MAX_REFINED_VALUES = 2**13


class LeastSquares(MultiOutputMixin, MomentsRegressor):
    """Ordinary least squares, with standard errors and Student-t prediction intervals.

    If the columns are collinear or outnumber the rows, it gives the solution of smallest norm.

    Parameters
    ----------
    fit_intercept : whether to fit an intercept.
    positive : whether to keep every weight at zero or above. y must then have one column.
        Standard errors and intervals treat the weights that end at zero as known.
    copy_X, tol, n_jobs : accepted as in scikit-learn's LinearRegression, with no effect.

    Attributes
    ----------
    coef_, intercept_ : the weights (d,) and the intercept; (k, d) and (k,) for k outputs.
    coef_std_, intercept_std_, coef_cov_ : their standard errors, and the covariance of `coef_`.
    noise_variance_ : the unbiased estimate. It is NaN, as are the standard errors, if
        `residual_df_` is 0.
    rank_, residual_df_ : the rank of the centred inputs, and the residual degrees of freedom.
    log_likelihood_, n_parameters_, n_samples_seen_ : what BIC needs: the maximum of log p(y | X),
        the number of weights, intercepts and noise variances, and the total sample weight.
    center_, covariance_root_ : the mean input (d,), and C (d, rank) with
        cov(coef_) = noise_variance_ C C^T.
    moments_ : the means and scatter of all rows so far, to which `partial_fit` adds.

    Examples
    --------
    >>> from occamkit.linear import LeastSquares
    >>> X, y = [[1], [2], [3], [4], [5], [6]], [2.1, 3.9, 6.2, 7.8, 10.1, 12.0]
    >>> model = LeastSquares().fit(X, y)
    >>> model.coef_.round(2), model.coef_std_.round(2)
    (array([1.99]), array([0.04]))
    >>> [round(float(end[0]), 1) for end in model.predict_dist([[7]]).interval(0.95)]
    [13.4, 14.6]
    """

    _keeps_lone_output = True

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        positive: bool = False,
        copy_X: bool = True,
        tol: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.positive = positive
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs

    def _check_arguments(self) -> None:
        self._check_flags("positive")

    def _kept_values(self) -> int:
        return _MAX_REFINED_VALUES

    def _fit_summary(self, summary: RegressionSummary) -> None:
        moments = centred_problem(summary.moments, self.fit_intercept)
        n, d, k = moments.weight, moments.n_features, moments.n_outputs
        usable = moments.spread()[:d] > 0
        if self.positive:
            if k > 1:
                raise InputError("positive=True needs a y of one column. Fit a model to each.")
            problem = BridgeProblem.from_moments(moments, 0, q=1.0, positive=True)
            usable = problem.solve(0.0)[0] > 0
        solution = solve_least_squares(moments, np.flatnonzero(usable))
        root, vector = solution.covariance_root, summary.y_is_vector
        self._set_coefficients(solution.coef, moments, vector)
        if summary.rows is not None:
            self._refine(summary.rows, moments, root)

        self.center_, self.covariance_root_ = moments.mean[:d].copy(), root
        self.rank_ = root.shape[1]
        self.n_samples_seen_ = n
        self.n_parameters_ = k * (self.rank_ + bool(self.fit_intercept) + 1)
        spare = n - self.rank_ - bool(self.fit_intercept)
        self.residual_df_ = spare if spare > 1e-9 else 0.0
        noise = solution.residual_norms / np.sqrt(self.residual_df_ or np.nan)
        self.noise_variance_ = by_output(noise**2, vector)
        self.coef_std_ = by_output(np.outer(noise, column_norms(root.T)), vector)
        self.intercept_std_ = by_output(noise * self._root_leverage(np.zeros((1, d))), vector)

        # The rounding of y bounds the likelihood of a perfect fit.
        size = np.maximum(moments.spread(), np.abs(moments.mean))[d:]
        floor = 4 * np.finfo(float).eps * np.where(size > 0, size, 1.0)
        log_noise = np.log(np.maximum(solution.residual_norms / np.sqrt(n), floor))
        self.log_likelihood_ = -n * float(np.sum(log_noise + 0.5 * np.log(2 * math.pi * math.e)))

    def _refine(self, rows: Array, moments: Moments, root: Array) -> None:
        """Add the fit to the exact residuals, which restores digits that rounding took."""
        coef, intercept = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)
        d, vector = coef.shape[1], self.coef_.ndim == 1
        X, weights = rows[:, :d], rows[:, -1]
        outputs = zip(rows[:, d:-1].T, coef, intercept, strict=True)
        residuals = np.array([exact_residuals(X, *output) for output in outputs])
        level = residuals @ weights * (bool(self.fit_intercept) / moments.weight)
        # Orthonormal columns, to rounding, that span the inputs.
        whitened = ((X - moments.mean[:d]) - moments.mean_remainder[:d]) @ root
        change = ((residuals - level[:, None]) * weights) @ whitened @ root.T
        shift = level - change @ moments.mean[:d]
        self.coef_ = by_output(coef + change, vector)
        self.intercept_ = by_output(intercept + shift, vector)

    def _root_leverage(self, X: Array) -> Array:
        """Return the standard error (n,) of the fitted function, in units of the noise."""
        level = np.sqrt(bool(self.fit_intercept) / self.n_samples_seen_)
        return np.hypot(level, column_norms(((X - self.center_) @ self.covariance_root_).T))

    @property
    def coef_cov_(self) -> Array:
        """The covariance (d, d) of `coef_`, or (k, d, d) for k outputs."""
        check_fitted(self)
        unit_covariance = self.covariance_root_ @ self.covariance_root_.T
        return np.multiply.outer(self.noise_variance_, unit_covariance)

    def predict_dist(self, X: ArrayLike) -> StudentT | tuple[StudentT, ...]:
        """Return the distribution of a new observation at each row; a tuple if y was (n, k)."""
        return self._student(X, own_noise=1.0)

    def predict_latent(self, X: ArrayLike) -> StudentT | tuple[StudentT, ...]:
        """Return the distribution of the regression function at each row, without the noise."""
        return self._student(X, own_noise=0.0)

    @np.errstate(over="ignore", invalid="ignore")
    def _student(self, X: Any, own_noise: float) -> StudentT | tuple[StudentT, ...]:
        X = check_new_inputs(self, X)
        if not self.residual_df_:
            raise InputError(
                f"The coefficients fit all {self.n_samples_seen_:g} rows exactly (a sample weight "
                "of k counts as k rows), so the noise is unknown and there are no intervals. "
                "Add rows, or use BayesianLinearRegression."
            )
        means = np.atleast_2d((X @ self.coef_.T + self.intercept_).T)
        width = np.hypot(own_noise, self._root_leverage(X))
        scales = np.outer(np.sqrt(self.noise_variance_), width)
        check_no_overflow(means.T, scales.T)
        outputs = tuple(
            StudentT(mean, scale, self.residual_df_)
            for mean, scale in zip(means, scales, strict=True)
        )
        return outputs[0] if self.coef_.ndim == 1 else outputs
