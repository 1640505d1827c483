"""The single number that is best to report under a loss."""

from numbers import Real

from occamkit._checks import check_choice, check_positive
from occamkit._types import Array
from occamkit.decision._minkowski import minkowski_point
from occamkit.distributions import Predictive
from occamkit.distributions._real import check_real
from occamkit.errors import InputError


def best_point(dist: Predictive, loss: str = "squared", *, q: float | None = None) -> Array:
    """Return the single number a (n,) to report for each row, so that the expected `loss` is least.

    "squared" : (y - a)², by the mean.
    "absolute" : |y - a|, by the median.
    "quantile" : q (y - a) if y > a, else (1 - q) (a - y), for 0 < q < 1, by the q-quantile.
    "minkowski" : |y - a|^q for q > 0. Below q = 1 it is the best of several local minima.

    >>> from occamkit.decision import best_point
    >>> from occamkit.distributions import Normal
    >>> print(best_point(Normal([10.0], [2.0]), "quantile", q=0.9).round(2))
    [12.56]
    """
    real = check_real(dist, "dist")
    check_choice("loss", loss, ("squared", "absolute", "quantile", "minkowski"))
    if loss in ("squared", "absolute"):
        if q is not None:
            raise InputError(f"The {loss} loss takes no q. Use loss='quantile' or 'minkowski'.")
        return real.mean() if loss == "squared" else real.icdf(0.5)
    if q is None:
        raise InputError(f"The {loss} loss needs q, such as q=0.9.")
    if loss == "quantile":
        if not (isinstance(q, Real) and 0 < q < 1):
            raise InputError(f"q must be between 0 and 1 for the quantile loss, not {q!r}.")
        return real.icdf(q)
    check_positive(q=q)
    if q in (1, 2):
        return best_point(real, "absolute" if q == 1 else "squared")
    return minkowski_point(real, float(q))
