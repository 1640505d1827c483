"""What the lasso and bridge regression share."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, clone

from occamkit._arrays import as_float_array
from occamkit._checks import check_count, check_non_negative, shares_as_rows
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.inference import Moments
from occamkit.linear.penalized._bridge_problem import BridgeProblem, representable
from occamkit.linear.regression._moments_regressor import MomentsRegressor, by_output
from occamkit.linear.regression._summary import RegressionSummary, centred_problem, summarize


@dataclass(frozen=True, eq=False)
class RegularizationPath:
    """The fits coefs (m, d) and intercepts (m,) at falling penalties alphas (m,).

    The penalties apply to coef * input_scale.
    """

    alphas: Array
    coefs: Array
    intercepts: Array
    input_scale: Array


class PenalizedRegressor(MultiOutputMixin, MomentsRegressor):
    """Least squares with the penalty sum of |coef * input_scale_|^q."""

    alpha: float | None
    positive: bool
    max_iter: int
    tol: float

    @abstractmethod
    def _exponent(self) -> float: ...

    def _alpha_unit(self, n_rows: float) -> float:
        """Return the penalty beside the plain sum of squared errors when `alpha` is 1."""
        return 1.0

    def _check_arguments(self) -> None:
        self._check_flags("positive")
        check_count(max_iter=self.max_iter)
        check_non_negative(tol=self.tol)
        if self.alpha is not None:
            check_non_negative(alpha=self.alpha)

    def _problem(self, moments: Moments, output: int, scale: Array) -> BridgeProblem:
        problem = BridgeProblem.from_moments(
            moments, output, q=self._exponent(), scale=scale, positive=self.positive
        )
        return replace(problem, max_iter=self.max_iter, tol=self.tol)

    def _fit_summary(self, summary: RegressionSummary) -> None:
        moments = centred_problem(summary.moments, self.fit_intercept)
        d, unit = moments.n_features, self._alpha_unit(moments.weight)
        scale = moments.spread()[:d] if self.alpha is None else np.ones(d)
        fits = []
        for output in range(moments.n_outputs):
            problem = self._problem(moments, output, scale)
            if self.alpha is None:
                penalty, coef, n_iter = problem.choose(moments.weight, self.fit_intercept)
                fits.append((penalty / unit, coef, n_iter))
            else:
                fits.append((float(self.alpha), *problem.solve(self.alpha * unit)))
        alphas, coefs, iterations = (np.array(values) for values in zip(*fits, strict=True))
        self._set_coefficients(coefs, moments, summary.y_is_vector)
        self.alpha_ = by_output(alphas, summary.y_is_vector)
        self.input_scale_, self.n_iter_ = scale, int(iterations.max())

    def regularization_path(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        alphas: ArrayLike | None = None,
    ) -> RegularizationPath:
        """Return one output's fits over a range of penalties. The estimator does not change.

        `alphas` are on the columns as given. None gives the range that `alpha=None` chooses from,
        on standardised columns.
        """
        self._start(reset=False)
        summary = summarize(clone(self), X, y, shares_as_rows(sample_weight), reset=True)
        moments = centred_problem(summary.moments, self.fit_intercept)
        if moments.n_outputs != 1:
            raise InputError("regularization_path takes one column of y at a time.")
        d, log_unit = moments.n_features, np.log(self._alpha_unit(moments.weight))
        scale = moments.spread()[:d] if alphas is None else np.ones(d)
        problem = self._problem(moments, 0, scale)
        if alphas is None:
            log_alphas = problem.default_log_alphas()
            falling = representable(log_alphas - log_unit)
        else:
            falling = _check_alphas(alphas)
            with np.errstate(divide="ignore"):
                log_alphas = np.log(falling) + log_unit
        coefs = problem.path(log_alphas)
        return RegularizationPath(falling, coefs, moments.mean[d] - coefs @ moments.mean[:d], scale)


def _check_alphas(alphas: ArrayLike) -> Array:
    values = as_float_array(alphas)
    if values.ndim != 1 or not values.size or not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(f"alphas must be a list of numbers, zero or above, not {alphas!r}.")
    return np.sort(values)[::-1].copy()
