"""The Gaussian of greatest likelihood."""

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import check_choice, refuse_times
from occamkit._memory import check_memory
from occamkit.distributions._arguments import as_finite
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
        raise InputError(f"X has shape {np.shape(X)}, but needs (n,) or (n, d) with n from 2 up.")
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
