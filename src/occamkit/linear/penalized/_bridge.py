"""Bridge regression: least squares with any power of the weights as the penalty."""

from occamkit._checks import check_positive
from occamkit.linear.penalized._base import PenalizedRegressor
from occamkit.linear.penalized._bridge_problem import MAX_ITER, TOL


class BridgeRegression(PenalizedRegressor):
    """Minimises |y - X coef - intercept|² + alpha sum of |coef * input_scale_|^q.

    q = 2 is `Ridge(alpha)`, and q = 1 is `Lasso(alpha / (2 n))`. Up to q = 1 some weights are
    exactly zero. Below it the problem is not convex, and the result is a minimum that no change
    of a single weight improves.

    Parameters
    ----------
    q : the exponent, above zero.
    alpha : the penalty on the columns as given. None standardises the columns, and chooses each
        output's penalty along `regularization_path` by the corrected Akaike criterion, plus
        2 log d for each non-zero weight when q < 1.
    fit_intercept, positive : whether there is an intercept, and whether weights must be >= 0.
    max_iter, tol : the cap on iterations at one penalty, and the change in the fit, relative to
        y, below which a sweep over the weights has converged.

    Attributes
    ----------
    coef_, intercept_ : (d,) and a number, or (k, d) and (k,) for y of shape (n, k).
    alpha_, input_scale_ : the penalty, and the scale (d,), all ones when `alpha` is given.
    moments_, n_iter_ : the summary of all rows so far, and the iterations at `alpha_`.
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
