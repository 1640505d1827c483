"""MacKay's re-estimation of precisions: the plain fixed-point route to the evidence's peak.

The estimators climb the same evidence by faster searches. Here the columns are used as given, so
an intercept is a column of ones, and a Gram matrix as X gives a relevance vector machine.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import pinv

from occamkit._arrays import as_matrix, as_vector
from occamkit._checks import check_choice, check_count, check_positive, warn_iteration_cap
from occamkit._types import Array
from occamkit.distributions import MultivariateNormal
from occamkit.errors import InputError
from occamkit.linear.bayesian._gaussian_prior import (
    LogisticUpdate,
    RegressionUpdate,
    as_binary,
    rounding_variance,
    update_logistic,
    update_regression,
)
from occamkit.linear.bayesian._whitened import Whitened, whitened_logistic, whitened_regression

Update = TypeVar("Update", RegressionUpdate, LogisticUpdate)

# A weight this little determined, whose precision still rises, is on its way to exactly 0.
_SWITCHED_OFF = 1e-4
# A second start is worth its time when its variances are this many times the first's.
_FAR_WIDER = 100.0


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
        raise InputError("The noise cannot be estimated from one row. Give more rows.")
    # Far enough above the residuals' own rounding that a perfect fit settles too.
    floor = 1e4 * rounding_variance(y)

    def fit(design: Array, noise: float) -> tuple[Whitened, float]:
        found = whitened_regression(design, y, 1 / noise)
        spare = len(y) - (0.0 if many_rows else _determined(found).sum())
        return found, max(float(np.sum((y - design @ found.mean) ** 2)) / max(spare, 1e-6), floor)

    size, noise = float(np.mean(y**2)) + floor, float(np.var(y)) / 10 + floor
    end = _Iteration(X, fit, per_weight, many_rows, max_iter, tol).best(size, noise)
    return end.result(update_regression(end.prior(), X, y, 1 / end.noise))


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

    def fit(design: Array, noise: float) -> tuple[Whitened, float]:
        return whitened_logistic(design, np.zeros(len(codes)), codes), noise

    end = _Iteration(X, fit, per_weight, False, max_iter, tol).best(size=1.0, noise=1.0)
    return end.result(update_logistic(end.prior(), X, codes))


def _determined(fit: Whitened) -> Array:
    return np.maximum(1 - np.sum(fit.root**2, axis=1), 1e-15)


@dataclass(frozen=True, eq=False)
class _End:
    variances: Array
    noise: float
    gamma: float
    path: Array
    converged: bool

    def prior(self) -> MultivariateNormal:
        return MultivariateNormal(np.zeros(len(self.variances)), np.diag(self.variances))

    @np.errstate(divide="ignore")
    def result(self, posterior: Update) -> Reestimation[Update]:
        return Reestimation(posterior, 1 / self.variances, self.gamma, self.path)


@dataclass(frozen=True, eq=False)
class _Iteration:
    """`fit` takes a whitened design and the noise variance to the posterior and the next noise."""

    X: Array
    fit: Callable[[Array, float], tuple[Whitened, float]]
    per_weight: bool
    many_rows: bool
    max_iter: int
    tol: float

    def best(self, size: float, noise: float) -> _End:
        """Return the end of highest evidence, from priors that expect X w of mean square `size`."""
        check_choice("per_weight", self.per_weight, (True, False))
        check_count(max_iter=self.max_iter)
        check_positive(tol=self.tol)
        ends = [self._run(variances, noise) for variances in self._starts(size)]
        end = max(ends, key=lambda end: end.path[-1])
        if not end.converged:
            warn_iteration_cap("The re-estimation of precisions", self.max_iter)
        return end

    @np.errstate(all="ignore")
    def _starts(self, size: float) -> list[Array]:
        """Return a prior that suits X's longest directions, and if need be one for its shortest.

        With offsets or mixed units the first hides the short ones, and ends on a lower peak.
        """
        n, d = self.X.shape
        lengths = np.hypot.reduce(self.X, axis=0, initial=0.0)
        squares = self._pooled(lengths**2 / n) * d
        narrow = np.where(self._pooled(lengths) > 0, size / squares, 0.0)
        if not np.isfinite(narrow + squares).all():
            raise InputError("The weights' variances are beyond double precision. Rescale X or y.")
        lengths[lengths == 0] = np.inf
        inverse = pinv(self.X / lengths, rtol=1e-12) / lengths[:, None]
        wide = self._pooled(size * n * np.sum(inverse**2, axis=1))
        differs = np.isfinite(wide).all() and (wide > _FAR_WIDER * d * narrow).any()
        return [narrow, wide] if differs else [narrow]

    def _run(self, variances: Array, noise: float) -> _End:
        path: list[float] = []
        change = np.inf
        while change > self.tol and len(path) < self.max_iter:
            active, last = np.flatnonzero(variances), noise
            found, noise = self.fit(self.X[:, active] * np.sqrt(variances[active]), noise)
            path.append(found.log_evidence)
            gamma = self._pooled(_determined(found))
            growth = self._pooled(found.mean**2) / (1.0 if self.many_rows else gamma)
            growth[(gamma < _SWITCHED_OFF) & (growth < 1)] = 0.0
            variances[active] *= growth
            change = np.abs(np.append(growth, noise / last) - 1).max()
        return _End(variances, noise, float(gamma.sum()), np.array(path), change <= self.tol)

    def _pooled(self, values: Array) -> Array:
        if self.per_weight:
            return values
        return np.full(len(values), values.sum() / max(len(values), 1))
