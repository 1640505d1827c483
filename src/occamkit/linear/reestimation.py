"""MacKay's re-estimation of precisions: the plain fixed-point route to the evidence's peak.

The estimators climb the same evidence by faster searches. Here the columns are used as given, so
an intercept is a column of ones, and a Gram matrix as X gives a relevance vector machine.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import check_choice, check_count, check_positive, warn_iteration_cap
from occamkit._types import Array
from occamkit.distributions import MultivariateNormal
from occamkit.errors import InputError
from occamkit.inference.plain_inputs import as_matrix, as_vector
from occamkit.linear._whitened import Whitened, whitened_logistic, whitened_regression
from occamkit.linear.gaussian_prior import (
    LogisticUpdate,
    RegressionUpdate,
    as_binary,
    rounding_variance,
    update_logistic,
    update_regression,
)

Update = TypeVar("Update", RegressionUpdate, LogisticUpdate)

# A weight this little determined, whose precision still rises, is on its way to exactly 0.
_SWITCHED_OFF = 1e-4


@dataclass(frozen=True, eq=False)
class Reestimation(Generic[Update]):
    """Where the iteration ended, and how it got there.

    posterior : the weights, the evidence and `predict_dist` under the last precisions.
    weight_precision : (d,) the alphas; inf for a weight that was switched off.
    effective_parameters : the sum of gamma_i = 1 - alpha_i S_ii.
    log_evidence_path : (n_iter,) at the start of each iteration.
    """

    posterior: Update
    weight_precision: Array
    effective_parameters: float
    log_evidence_path: Array


def reestimate_regression(
    X: ArrayLike,
    y: ArrayLike,
    *,
    per_weight: bool = False,
    many_rows: bool = False,
    max_iter: int = 10_000,
    tol: float = 1e-5,
) -> Reestimation[RegressionUpdate]:
    """Alternate the posterior N(m, S) of y = X w + noise with new precisions.

        alpha = gamma / |m|²,  1 / beta = |y - X m|² / (n - gamma)

    per_weight : give each weight a precision of its own, alpha_i = gamma_i / m_i².
    many_rows : take every weight as determined: gamma = d for alpha, and n in place of n - gamma.
    tol : the iteration ends when no precision changes by more than this share.
    """
    check_choice("many_rows", many_rows, (True, False))
    X = as_matrix(X, "X")
    y = as_vector(y, "y", len(X))
    if len(y) < 2:
        raise InputError("One row cannot show the noise. Give more rows.")
    # Far enough above the residuals' own rounding that a perfect fit settles too.
    floor = 1e8 * rounding_variance(y)
    noise = float(np.var(y)) / 10 + floor

    def fit(design: Array) -> tuple[Whitened, float]:
        nonlocal noise
        found, last = whitened_regression(design, y, 1 / noise), noise
        spare = len(y) - (0.0 if many_rows else _determined(found).sum())
        noise = float(np.sum((y - design @ found.mean) ** 2)) / max(spare, 1e-6) + floor
        return found, abs(np.log(noise / last))

    size = float(np.mean(y**2)) + floor
    prior, alphas, gamma, path = _iterate(X, size, fit, per_weight, many_rows, max_iter, tol)
    return Reestimation(update_regression(prior, X, y, 1 / noise), alphas, gamma, path)


def reestimate_logistic(
    X: ArrayLike,
    y: ArrayLike,
    *,
    per_weight: bool = False,
    max_iter: int = 10_000,
    tol: float = 1e-5,
) -> Reestimation[LogisticUpdate]:
    """As `reestimate_regression`, with Laplace's posterior of p(y = 1) = sigmoid(X w).

    The update takes the rows' curvatures as fixed, so it ends near the evidence's peak, not on it.
    """
    X = as_matrix(X, "X")
    codes = as_binary(y, len(X))

    def fit(design: Array) -> tuple[Whitened, float]:
        return whitened_logistic(design, np.zeros(len(codes)), codes), 0.0

    prior, alphas, gamma, path = _iterate(X, 1.0, fit, per_weight, False, max_iter, tol)
    return Reestimation(update_logistic(prior, X, codes), alphas, gamma, path)


def _determined(fit: Whitened) -> Array:
    return np.maximum(1 - np.sum(fit.root**2, axis=1), 1e-15)


def _iterate(
    X: Array,
    size: float,
    fit: Callable[[Array], tuple[Whitened, float]],
    per_weight: bool,
    many_rows: bool,
    max_iter: int,
    tol: float,
) -> tuple[MultivariateNormal, Array, float, Array]:
    """Return the last prior, and the other fields of `Reestimation`.

    size : the mean square of X w that the first prior expects.
    fit : gives the posterior for a whitened design, and the change that it made in log beta.
    """
    check_choice("per_weight", per_weight, (True, False))
    check_count(max_iter=max_iter)
    check_positive(tol=tol)

    def pooled(values: Array) -> Array:
        return values if per_weight else np.full(len(values), values.sum() / max(len(values), 1))

    squares = pooled(np.mean(X**2, axis=0)) * X.shape[1]
    variances = np.divide(size, squares, out=np.zeros(len(squares)), where=squares > 0)
    path = []
    for _ in range(max_iter):
        active = np.flatnonzero(variances)
        found, noise_change = fit(X[:, active] * np.sqrt(variances[active]))
        path.append(found.log_evidence)
        gamma = pooled(_determined(found))
        growth = pooled(found.mean**2) / (1.0 if many_rows else gamma)
        growth[(gamma < _SWITCHED_OFF) & (growth < 1)] = 0.0
        variances[active] *= growth
        if max(np.abs(growth - 1).max(initial=0.0), noise_change) <= tol:
            break
    else:
        warn_iteration_cap("The re-estimation of precisions", max_iter)
    precisions = np.divide(1, variances, out=np.full(len(variances), np.inf), where=variances > 0)
    prior = MultivariateNormal(np.zeros(len(variances)), np.diag(variances))
    return prior, precisions, float(gamma.sum()), np.array(path)
