"""The lasso."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from occamkit._arrays import is_dask
from occamkit._checks import check_choice
from occamkit._estimator._fitting import weighted_fit
from occamkit._types import Array, Seed
from occamkit.errors import InputError
from occamkit.inference import Moments
from occamkit.linear.penalized._base import PenalizedRegressor
from occamkit.linear.penalized._bridge_problem import MAX_ITER, TOL
from occamkit.linear.penalized._lasso_screening import screened_lasso
from occamkit.linear.regression._summary import check_rows, summarize_arrays

# From this many rows and columns, their Moments cost more than the whole of a screened fit.
_MANY = 512


class Lasso(PenalizedRegressor):
    """Linear regression that sets the weights of unhelpful columns to exactly zero.

    It minimises |y - X coef - intercept|² / (2 n) + alpha sum of |coef * input_scale_|.

    Parameters
    ----------
    alpha : the strength of the penalty on the unscaled columns. None standardises the columns,
        and chooses it for each output by the corrected Akaike information criterion (AICc).
    fit_intercept : whether to fit an intercept, which is never penalised.
    positive : whether to keep every weight at zero or above.
    precompute : True lets `partial_fit` follow any `fit`. Otherwise a `fit` with a given `alpha`,
        on at least 512 rows and 512 columns, saves time by skipping the unused columns.
    max_iter : the most iterations for one value of `alpha`.
    tol : stop when no weight's update changes the fit by more than this share of the size of y.
    copy_X, warm_start, random_state, selection : accepted as in scikit-learn, with no effect.

    Attributes
    ----------
    coef_, intercept_ : (d,) and a number, or (k, d) and (k,) for y of shape (n, k).
    alpha_, input_scale_ : the penalty, and the scale (d,), all ones when `alpha` is given.
    moments_, n_iter_ : the summary of all rows so far (see `precompute`), and the iterations.

    Examples
    --------
    >>> from occamkit.linear import Lasso
    >>> X, y = [[1, 3], [2, 1], [3, 4], [4, 1], [5, 5], [6, 2]], [2.1, 4.1, 5.9, 7.9, 10.1, 12.0]
    >>> Lasso(alpha=0.2).fit(X, y).coef_.round(2)
    array([1.92, 0.  ])
    """

    def __init__(
        self,
        alpha: float | None = None,
        *,
        fit_intercept: bool = True,
        positive: bool = False,
        precompute: Any = False,
        max_iter: int = MAX_ITER,
        tol: float = TOL,
        copy_X: bool = True,
        warm_start: bool = False,
        random_state: Seed = None,
        selection: str = "cyclic",
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.positive = positive
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.copy_X = copy_X
        self.warm_start = warm_start
        self.random_state = random_state
        self.selection = selection

    def _exponent(self) -> float:
        return 1.0

    def _alpha_unit(self, n_rows: float) -> float:
        return 2 * n_rows

    def _check_arguments(self) -> None:
        check_choice("selection", self.selection, ("cyclic", "random"))
        super()._check_arguments()

    @weighted_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to these rows alone. A sample weight of k counts as k copies of the row.

        X may be a Dask array or dataframe, whose chunks are then summarised on the workers.
        """
        if self.alpha is None or self.precompute is True or is_dask(X):
            return super().fit(X, y, sample_weight)
        self._start(reset=True)
        X, y, weights = check_rows(self, X, y, sample_weight, reset=True)
        alpha, screened = float(self.alpha), None

        def solve(moments: Moments) -> tuple[Array, int]:
            problem = self._problem(moments, 0, np.ones(moments.n_features))
            return problem.solve(alpha * self._alpha_unit(moments.weight))

        if y.ndim == 1 and min(X.shape) >= _MANY:
            intercept, positive = bool(self.fit_intercept), bool(self.positive)
            screened = screened_lasso(
                X, y, weights, solve, alpha=alpha, fit_intercept=intercept, positive=positive
            )
        if screened is None:
            return self._finish(summarize_arrays(X, y, weights))
        self.coef_, self.intercept_, self.n_iter_ = screened
        self.alpha_, self.input_scale_ = alpha, np.ones(X.shape[1])
        return self

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add rows. The result is that of `fit` on all the rows so far, tuning included."""
        if hasattr(self, "coef_") and not hasattr(self, "moments_"):
            raise InputError(
                "Rows cannot be added, because on a table this large fit skips unused columns. "
                "Fit again with precompute=True, or use partial_fit from the first rows on."
            )
        return super().partial_fit(X, y, sample_weight)
