"""A lasso on many columns that summarises only those that can have a weight."""

from collections.abc import Callable

import numpy as np

from occamkit._linalg import matmul
from occamkit._types import Array, Indices
from occamkit.inference import Moments
from occamkit.linear.regression._summary import centred_problem

# Past this share of the columns, the Moments of them all cost little more.
_MAX_SHARE = 0.5
_FIRST_COLUMNS = 128
_MAX_ROUNDS = 12
_SAMPLE_ROWS = 64


def screened_lasso(
    X: Array,
    y: Array,
    sample_weight: Array | None,
    solve: Callable[[Moments], tuple[Array, int]],
    *,
    alpha: float,
    fit_intercept: bool,
    positive: bool,
) -> tuple[Array, float, int] | None:
    """Return coef, the intercept and the iterations, or None where screening would not help.

    A column stays at zero exactly when its pull x^T W r / n on the residual is within alpha. Those
    that pull hardest join the non-zero weights in a working set, which `solve` fits from its
    Moments, until none is left.
    """
    n, d = X.shape
    if not (X.flags.c_contiguous or X.flags.f_contiguous):
        return None
    shares = np.full(n, 1 / n) if sample_weight is None else sample_weight / sample_weight.sum()
    sizes = np.abs(X[:: 1 + n // _SAMPLE_ROWS]).max(axis=0)
    working: Indices = np.empty(0, dtype=np.intp)
    coef, n_iter, columns = np.zeros(d), 1, X[:, :0]
    for _ in range(_MAX_ROUNDS):
        with np.errstate(over="ignore", invalid="ignore"):
            residual = y - matmul(columns, coef[working])
            intercept = float(shares @ residual) if fit_intercept else 0.0
            residual = residual - intercept
            # Centring twice removes the rounding of the first, which an offset in X would magnify.
            weighted = shares * (residual - fit_intercept * (shares @ residual))
            pulls = matmul(X.T, weighted)
            rounding = np.finfo(float).eps * sizes.max() * np.abs(weighted).sum()
        # Moments name a bad value, and remove an offset that would drown the pulls.
        if not (np.isfinite(pulls).all() and rounding < 1e-10 * alpha):
            return None
        excess = (pulls if positive else np.abs(pulls)) - alpha
        if not (np.delete(excess, working) > 0).any():
            return coef, intercept, n_iter
        # Columns just short of alpha come too, because another round costs more than they do.
        support, near = np.flatnonzero(coef), np.flatnonzero((excess > -0.1 * alpha) & (coef == 0))
        room = max(_FIRST_COLUMNS, 2 * len(support))
        working = np.union1d(support, near[np.argsort(-excess[near], kind="stable")[:room]])
        if len(working) > _MAX_SHARE * d:
            return None
        columns = X.take(working, axis=1) if X.flags.c_contiguous else X[:, working]
        moments = centred_problem(Moments.from_data(columns, y, sample_weight), fit_intercept)
        coef[working], n_iter = solve(moments)
    return None
