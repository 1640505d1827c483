"""From Moments to the posterior of a regression with a precision for each weight."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from occamkit._checks import warn_iteration_cap
from occamkit._linalg import matmul, mirrored, reciprocal
from occamkit._memory import check_memory
from occamkit._types import Array, Indices
from occamkit.inference import Moments
from occamkit.inference.sparse_bayes import maximize_sparse_evidence
from occamkit.linear.bayesian._posterior import noise_floor, target_unit, usable_noise_precision


@dataclass(frozen=True)
class Hyperprior:
    """Gamma priors on the log precisions, as (shape, rate) in the user's units. Zeros are flat."""

    noise: tuple[float, float]
    weights: tuple[float, Any]

    def in_units(self, unit: float, coef_unit: Array) -> "Hyperprior":
        """Return the same priors for y / unit and coef / coef_unit, with a rate for each weight."""
        noise = self.noise[0], self.noise[1] / unit**2
        return Hyperprior(noise, (self.weights[0], self.weights[1] / coef_unit / coef_unit))


@dataclass(frozen=True, eq=False)
class ARDFit:
    """coef and weight_precisions (d,), and C (d, k) with cov(coef) = C C^T."""

    coef: Array
    covariance_root: Array
    weight_precisions: Array
    noise_precision: float
    effective_parameters: float
    log_evidence: float
    n_iter: int


class _Posterior:
    """The posterior for given ridges, from the root, which keeps digits that a Gram matrix loses.

    The covariance of the weights is inverse_root inverse_root^T / (noise precision).
    """

    def __init__(self, inputs: Array, target: Array, active: Indices, ridges: Array) -> None:
        k = len(active)
        prior = np.diag(np.append(np.sqrt(ridges), 0.0))
        rows = np.column_stack([inputs[:, active], target])
        root = lapack.dtpqrt(0, min(16, k + 1), prior, rows)[0] if len(rows) else prior
        self.inverse_root = lapack.dtrtri(root[:k, :k])[0] if k else np.zeros((0, 0))
        self.mean = matmul(self.inverse_root, root[:k, k])
        self.misfit = float(root[k, k] ** 2)
        self.determined = 1 - ridges * np.sum(self.inverse_root**2, axis=1)
        self.log_occam = 0.5 * float(np.sum(np.log(ridges / root.diagonal()[:k] ** 2)))


def fit_ard(
    moments: Moments,
    *,
    fit_intercept: bool,
    noise_precision: float | None,
    hyperprior: Hyperprior,
    threshold: float,
    max_iter: int,
    tol: float,
) -> ARDFit:
    """Return the fit for moments from `centred_problem`, without precisions above `threshold`."""
    spread, n = moments.spread(), moments.weight - fit_intercept
    unit = target_unit(moments, noise_precision)
    noise_precision = usable_noise_precision(moments.weight, n, noise_precision, unit)
    inverse_scale = reciprocal(spread[:-1])
    inputs, target = moments.root[:, :-1] * inverse_scale, moments.root[:, -1] / unit
    fixed_beta = noise_precision and noise_precision * unit**2
    floor = noise_floor(moments, noise_precision) / unit**2
    # A standardised weight times this is a coefficient.
    coef_unit = unit * inverse_scale
    active = np.flatnonzero(coef_unit)
    max_active = _column_limit(len(active), n) if fixed_beta is None else None

    while True:
        if any(hyperprior.noise + hyperprior.weights):
            standardized = hyperprior.in_units(unit, coef_unit[active])
            ridges, beta, n_iter = _reestimate(
                inputs[:, active], target, n, fixed_beta, floor, standardized, max_iter, tol
            )
            active, ridges = active[np.isfinite(ridges)], ridges[np.isfinite(ridges)]
            posterior = _Posterior(inputs, target, active, ridges)
        else:
            chosen, ridges, n_iter = _sequential(
                inputs[:, active], target, n, fixed_beta, max_active, max_iter, tol
            )
            active = active[chosen]
            posterior = _Posterior(inputs, target, active, ridges)
            beta = fixed_beta or 1 / (posterior.misfit / n + floor)
        # In extreme units a precision rounds to zero or infinity. No prediction depends on it.
        with np.errstate(over="ignore"):
            precisions = beta * ridges / coef_unit[active] / coef_unit[active]
        if (precisions <= threshold).all():
            break
        active = active[precisions <= threshold]

    d = moments.n_features
    coef, root, all_precisions = np.zeros(d), np.zeros((d, len(active))), np.full(d, np.inf)
    coef[active], all_precisions[active] = posterior.mean * coef_unit[active], precisions
    root[active] = posterior.inverse_root * coef_unit[active, None] / np.sqrt(beta)
    fit = 0.5 * (n * np.log(beta / unit**2 / (2 * np.pi)) - beta * posterior.misfit)
    # The intercept's flat prior has the same height as in `fit_regressions`.
    level = 0.5 * np.log(2 * np.pi * moments.weight) + np.log(unit)
    evidence = float(fit + posterior.log_occam - fit_intercept * level)
    effective = float(posterior.determined.sum())
    return ARDFit(coef, root, all_precisions, float(beta / unit**2), effective, evidence, n_iter)


def _column_limit(n_columns: int, n: float) -> int | None:
    """Return how many columns may be in use when together they could fit every row."""
    return None if n_columns < n else max(int(n / 2), 1)


def _sequential(
    inputs: Array,
    target: Array,
    n: float,
    fixed_beta: float | None,
    max_active: int | None,
    max_iter: int,
    tol: float,
) -> tuple[Indices, Array, int]:
    """Return the columns that the evidence keeps, their ridges, and the iterations."""
    d = inputs.shape[1]
    if not (d and target.any()):
        return np.empty(0, dtype=np.intp), np.empty(0), 1
    check_memory(4 * d * d, f"ARD on {d:,} columns", "Use Lasso or BayesianLinearRegression.")
    upper = blas.dsyrk(1.0, inputs, trans=True)
    fit = maximize_sparse_evidence(
        mirrored(upper.T),
        matmul(inputs.T, target),
        float(np.sum(target**2)),
        n,
        noise_precision=fixed_beta,
        max_active=max_active,
        max_iter=max_iter,
        tol=tol,
    )
    return fit.active, fit.weight_precisions / fit.noise_precision, fit.n_iter


def _reestimate(
    inputs: Array,
    target: Array,
    n: float,
    fixed_beta: float | None,
    floor: float,
    hyperprior: Hyperprior,
    max_iter: int,
    tol: float,
) -> tuple[Array, float, int]:
    """Return the ridges, beta and the iterations of MacKay's updates under Gamma hyperpriors."""
    noise_prior, weight_prior = hyperprior.noise, hyperprior.weights
    ridges, beta = np.ones(inputs.shape[1]), fixed_beta or 1.0
    last = np.full(len(ridges), np.inf)
    for iteration in range(1, max_iter + 1):
        active = np.flatnonzero(np.isfinite(ridges))
        posterior = _Posterior(inputs, target, active, ridges[active])
        squares, mean = posterior.mean**2, np.zeros(len(ridges))
        mean[active] = posterior.mean
        if np.abs(mean - last).max(initial=0.0) <= tol:
            return ridges, beta, iteration
        last = mean
        error = max(posterior.misfit - float(ridges[active] @ squares), 0.0)
        spare = max(n - float(posterior.determined.sum()), 1e-6 * n)
        beta = fixed_beta or (spare + 2 * noise_prior[0]) / (error + 2 * noise_prior[1] + n * floor)
        variances = (squares + 2 * weight_prior[1][active]) * reciprocal(
            posterior.determined + 2 * weight_prior[0]
        )
        # A prior this much stronger than the data has switched the weight off.
        kept = beta * variances * max(n, 1) > 1e-10
        ridges[active] = np.where(kept, reciprocal(beta * variances), np.inf)
    warn_iteration_cap("The evidence search", max_iter)
    return ridges, beta, max_iter
