"""Distributions from data: the likeliest Gaussian, and the posterior of a coin's bias."""

import numpy as np
from numpy.typing import ArrayLike

from occamkit._arrays import refuse_times
from occamkit._checks import check_choice
from occamkit._memory import check_memory
from occamkit.distributions._arguments import as_finite, as_rows, require
from occamkit.distributions._counts import Beta
from occamkit.distributions._multivariate_normal import MultivariateNormal
from occamkit.errors import InputError


def fit_gaussian(
    X: ArrayLike, covariance: str = "full", *, unbiased: bool = False
) -> MultivariateNormal:
    """Return the Gaussian that makes the rows X (n, d), or the numbers X (n,), most likely.

    covariance : "full", "diagonal", or "isotropic" for one variance in all directions.
    unbiased : divide the scatter by n - 1. Maximum likelihood divides by n, and runs small.
    """
    check_choice("covariance", covariance, ("full", "diagonal", "isotropic"))
    check_choice("unbiased", unbiased, (True, False))
    refuse_times(X, "X")
    rows = as_finite(X, "X")
    rows = rows[:, None] if rows.ndim == 1 else rows
    if rows.ndim != 2 or len(rows) < 2 or not rows.size:
        raise InputError(
            f"X has shape {np.shape(X)}, but needs (n,) or (n, d) with at least 2 rows."
        )
    n, d = rows.shape
    check_memory(n * d + 3 * d * d, f"A Gaussian over {d:,} columns", "Use ProbabilisticPCA.")
    # Shifting by a row keeps the digits of a large offset, and a constant column exactly constant.
    centered = rows - rows[0]
    shift = centered.mean(axis=0)
    centered -= shift
    if covariance == "full":
        scatter = centered.T @ centered
    else:
        squares = np.einsum("nd,nd->d", centered, centered)
        scatter = np.diag(squares) if covariance == "diagonal" else squares.mean() * np.eye(d)
    return MultivariateNormal(rows[0] + shift, scatter / (n - unbiased))


def update_beta(
    successes: ArrayLike, trials: ArrayLike, prior: Beta | tuple[ArrayLike, ArrayLike] = (1, 1)
) -> Beta:
    """Return the posterior of a coin's chance of success: Beta(a + successes, b + failures).

    successes, trials : numbers, or (n,) for n coins.
    prior : (a, b), where (1, 1) is uniform; or a `Beta`, such as an earlier posterior.

    Its mean is the probability that the next toss succeeds.
    """
    if isinstance(prior, Beta):
        if len(prior.weights) > 1 or not prior.dispersion.all():
            raise InputError("prior must be a single Beta with a dispersion above 0.")
        p, dispersion = prior.proportion[0], prior.dispersion[0]
        prior = p / dispersion, (1 - p) / dispersion
    if not isinstance(prior, tuple | list) or len(prior) != 2:
        raise InputError(f"prior must be a pair (a, b) or a Beta, not {prior!r}.")
    k, n, a, b = as_rows(successes=successes, trials=trials, a=prior[0], b=prior[1])
    require(np.minimum(a, b) > 0, np.minimum(a, b), "prior", "positive")
    require(n >= 0, n, "trials", "zero or positive")
    require((k >= 0) & (k <= n), k, "successes", "from 0 to the number of trials")
    return Beta((a + k) / (a + b + n), 1 / (a + b + n))
