"""Bridge regression: least squares with any power of the weights as the penalty."""

from occamkit._checks import check_positive
from occamkit.linear.penalized._base import PenalizedRegressor
from occamkit.linear.penalized._bridge_problem import MAX_ITER, TOL


class BridgeRegression(PenalizedRegressor):
    """Linear regression whose penalty is any power q of the weights.

    It minimises |y - X coef - intercept|² + alpha sum of |coef * input_scale_|^q. With q = 2 that
    is `Ridge(alpha)`, and with q = 1 it is `Lasso(alpha / (2 n))`. For q <= 1 some weights are
    exactly zero. For q < 1 the problem is not convex, and the result is a local minimum.

    Parameters
    ----------
    q : the exponent, above zero.
    alpha : the strength of the penalty on the unscaled columns. None standardises the columns,
        and chooses it for each output by the corrected Akaike information criterion (AICc).
    fit_intercept : whether to fit an intercept, which is never penalised.
    positive : whether to keep every weight at zero or above.
    max_iter : the most iterations for one value of `alpha`.
    tol : stop when no weight's update changes the fit by more than this share of the size of y.

    Attributes
    ----------
    coef_, intercept_ : (d,) and a number, or (k, d) and (k,) for y of shape (n, k).
    alpha_, input_scale_ : the penalty, and the scale (d,), all ones when `alpha` is given.
    moments_, n_iter_ : the summary of all rows so far, and the iterations at `alpha_`.

    Examples
    --------
    >>> from occamkit.linear import BridgeRegression
    >>> X, y = [[1, 3], [2, 1], [3, 4], [4, 1], [5, 5], [6, 2]], [2.1, 4.1, 5.9, 7.9, 10.1, 12.0]
    >>> BridgeRegression(q=1.5, alpha=5).fit(X, y).coef_.round(2)
    array([1.7 , 0.02])
    """

    def __init__(
        self,
        q: float = 1.5,
        *,
        alpha: float | None = None,
        fit_intercept: bool = True,
        positive: bool = False,
        max_iter: int = MAX_ITER,
        tol: float = TOL,
    ) -> None:
        self.q = q
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.positive = positive
        self.max_iter = max_iter
        self.tol = tol

    def _exponent(self) -> float:
        return self.q

    def _check_arguments(self) -> None:
        check_positive(q=self.q)
        super()._check_arguments()
