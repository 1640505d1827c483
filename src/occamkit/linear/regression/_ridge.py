"""Ridge regression."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin

from occamkit._arrays import as_input_errors
from occamkit._checks import check_count, check_non_negative
from occamkit._linalg import reciprocal
from occamkit._types import Array, Seed
from occamkit.errors import InputError
from occamkit.inference import Moments
from occamkit.inference._linear_evidence import Spectrum, graded_svd
from occamkit.linear._light_weights import warn_light_weights
from occamkit.linear._scaling import input_scale
from occamkit.linear.penalized._bridge_problem import MAX_ITER, BridgeProblem
from occamkit.linear.regression._least_squares_solution import solve_least_squares
from occamkit.linear.regression._moments_regressor import MomentsRegressor, by_output
from occamkit.linear.regression._ridge_penalty import (
    best_penalty,
    generalized_cross_validation,
    leave_one_out,
)
from occamkit.linear.regression._ridge_solution import solve_ridge
from occamkit.linear.regression._summary import RegressionSummary, centred_problem

_MAX_KEPT_VALUES = 2**20


class Ridge(MultiOutputMixin, MomentsRegressor):
    """Linear regression that shrinks the weights, for many or correlated columns.

    It minimises |y - X coef - intercept|² + alpha |coef * input_scale_|².

    Parameters
    ----------
    alpha : the strength of the penalty on the unscaled columns: one number, or one per output.
        None standardises the columns and chooses it by leave-one-out cross-validation, for which
        the model keeps the training rows. Above about a million values of X and y it keeps none,
        and uses generalised cross-validation.
    fit_intercept : whether to fit an intercept, which is never penalised.
    positive : whether to keep every weight at zero or above. `alpha=None` is chosen without this.
    max_iter : the most iterations under `positive`.
    copy_X, tol, solver, random_state : accepted as in scikit-learn, with no effect.

    Attributes
    ----------
    coef_, intercept_ : (d,) and a number, or (k, d) and (k,) for y of shape (n, k).
    alpha_, input_scale_ : the penalty, and the scale (d,), all ones when `alpha` is given.
    effective_parameters_ : how many weights the data determines, without the constraint.
    rows_ : (n, d + k + 1) the rows [x, y, weight] when leave-one-out chose `alpha_`, or None.
    moments_, n_iter_ : the summary of all rows so far, and the iterations under `positive`, or 1.

    Examples
    --------
    >>> from occamkit.linear import Ridge
    >>> X, y = [[1, 3], [2, 1], [3, 4], [4, 1], [5, 5], [6, 2]], [2.1, 4.1, 5.9, 7.9, 10.1, 12.0]
    >>> Ridge(alpha=5).fit(X, y).coef_.round(2)
    array([1.54, 0.06])
    >>> Ridge().fit(X, y).predict([[7, 3]]).round(1)
    array([14.])
    """

    def __init__(
        self,
        alpha: ArrayLike | None = None,
        *,
        fit_intercept: bool = True,
        positive: bool = False,
        max_iter: int | None = None,
        copy_X: bool = True,
        tol: float | None = None,
        solver: str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.positive = positive
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.solver = solver
        self.random_state = random_state

    def _check_arguments(self) -> None:
        self._check_flags("positive")
        if self.max_iter is not None:
            check_count(max_iter=self.max_iter)
        if self.alpha is not None:
            with as_input_errors():
                penalties = np.ravel(self.alpha).tolist()
            for alpha in penalties:
                check_non_negative(alpha=alpha)

    def _kept_values(self) -> int:
        return _MAX_KEPT_VALUES if self.alpha is None else 0

    def _fit_summary(self, summary: RegressionSummary) -> None:
        moments = centred_problem(summary.moments, self.fit_intercept)
        d, k = moments.n_features, moments.n_outputs
        if self.alpha is not None and np.size(self.alpha) not in (1, k):
            raise InputError(
                f"alpha has {np.size(self.alpha)} values but y has {k} outputs. "
                "Give a single penalty, or one for each output."
            )
        scale = input_scale(moments.spread()[:d], self.alpha is None)
        quick = None
        if self.alpha is not None and np.size(self.alpha) == 1 and np.all(self.alpha):
            alpha = float(np.ravel(self.alpha)[0])
            quick = solve_ridge(moments.root[:, :d], moments.root[:, d:], alpha)
        if quick is None:
            alphas, coef, effective = self._solve_by_svd(moments, summary.rows, scale)
        else:
            alphas, coef, effective = np.full(k, alpha), quick[0], np.full(k, quick[1])
        n_iter = 1
        for j in range(k if self.positive else 0):
            problem = BridgeProblem.from_moments(moments, j, q=2.0, scale=scale, positive=True)
            coef[j], used = replace(problem, max_iter=self.max_iter or MAX_ITER).solve(alphas[j])
            n_iter = max(n_iter, used)
        self._set_coefficients(coef, moments, summary.y_is_vector)
        self.alpha_ = by_output(alphas, summary.y_is_vector)
        self.effective_parameters_ = by_output(effective, summary.y_is_vector)
        self.input_scale_, self.rows_, self.n_iter_ = scale, summary.rows, n_iter

    def _solve_by_svd(
        self, moments: Moments, rows: Array | None, scale: Array
    ) -> tuple[Array, Array, Array]:
        """Return each output's penalty (k,), weights (k, d) and effective parameters (k,)."""
        d, k, spread = moments.n_features, moments.n_outputs, moments.spread()
        units = np.where(spread[d:] > 0, spread[d:], 1.0)
        svd = graded_svd(moments.root[:, :d] * reciprocal(scale))
        n_observations = moments.weight - bool(self.fit_intercept)
        spectra = [
            Spectrum.from_svd(svd, y, n_observations) for y in (moments.root[:, d:] / units).T
        ]
        if self.alpha is None:
            alphas = self._choose_penalties(spectra, moments, rows, units)
        else:
            alphas = np.full(k, np.ravel(self.alpha), dtype=np.float64)
        coef, effective = np.zeros((k, d)), np.zeros(k)
        for j, (spectrum, alpha) in enumerate(zip(spectra, alphas, strict=True)):
            if alpha:
                coef[j] = units[j] * spectrum.weights(alpha) * reciprocal(scale)
                effective[j] = spectrum.effective_parameters(alpha)
            else:
                solution = solve_least_squares(moments, np.flatnonzero(spread[:d]))
                coef[j], effective[j] = solution.coef[j], solution.covariance_root.shape[1]
        return alphas, coef, effective

    def _choose_penalties(
        self, spectra: list[Spectrum], moments: Moments, rows: Array | None, units: Array
    ) -> Array:
        if rows is None:
            # One weight and the intercept would use up every row.
            if moments.weight <= 2:
                problem = "too little to choose alpha, so the fit may ignore X"
                warn_light_weights(moments.weight, problem, argument="alpha")
            return np.array([best_penalty(s, generalized_cross_validation(s)) for s in spectra])
        d, weights = moments.n_features, rows[:, -1].copy()
        centred = (rows[:, :-1] - moments.mean) - moments.mean_remainder
        inputs = centred[:, :d] * reciprocal(moments.spread()[:d])
        level_leverage = bool(self.fit_intercept) / moments.weight
        return np.array(
            [
                best_penalty(spectrum, leave_one_out(spectrum, inputs, y, weights, level_leverage))
                for spectrum, y in zip(spectra, (centred[:, d:] / units).T, strict=True)
            ]
        )
