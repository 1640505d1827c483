"""The evidence of y = Z w + noise with w ~ N(0, I / alpha) and noise precision beta.

After one singular value decomposition, each trial of (alpha, beta) costs O(rank).
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import brentq

from occamkit._checks import warn_iteration_cap
from occamkit._linalg import column_norms, thin_svd
from occamkit._types import Array
from occamkit.errors import NumericalError

# One value, or a whole grid of them.
Trials: TypeAlias = float | Array

_EPS = float(np.finfo(float).eps)
# The evidence can have several peaks in log(alpha / beta), each a few units wide.
_GRID_STEP = 0.25
# A prior this much stronger than the data has switched the weights off.
_STRONGEST_PRIOR = 1e10


def graded_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """Return U, s, V of the thin SVD, with s = 0 where it is only rounding error.

    Small singular values stay accurate when the columns differ widely in size.
    """
    n_rows, n_columns = matrix.shape
    norms = column_norms(matrix)
    if norms.max(initial=0.0) <= 1e3 * norms.min(where=norms > 0, initial=np.inf):
        left, values, right = thin_svd(matrix)
        rounding = values[:1]
    else:
        # Jacobi rotations are slower, but their error is relative to each column's own size.
        tall = n_rows >= n_columns
        values, u, v, work, _, info = lapack.dgejsv(matrix if tall else matrix.T, joba=2, jobp=0)
        if info:
            raise NumericalError("The inputs could not be decomposed. Standardise the columns.")
        values *= work[0] / work[1]
        left, right = (u, v) if tall else (v, u)
        rounding = norms @ np.abs(right)
    return left, np.where(values > 4 * _EPS * max(matrix.shape) * rounding, values, 0.0), right


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A regression in the basis where Z^T Z is diagonal, with Z = U diag(s) V^T.

    directions : (d, r) V.
    singular_values : (r,) s.
    projections : (r,) U^T y.
    residual : the least-squares sum of squared errors.
    n_observations : rows, less those spent on parameters that have a flat prior.
    """

    directions: Array
    singular_values: Array
    projections: Array
    residual: float
    n_observations: float

    @classmethod
    def from_root(cls, inputs: Array, target: Array, n_observations: float) -> "Spectrum":
        """Decompose Z and y, or any rotation of their rows such as the root of their Moments."""
        return cls.from_svd(graded_svd(inputs), target, n_observations)

    @classmethod
    def from_svd(
        cls, svd: tuple[Array, Array, Array], target: Array, n_observations: float
    ) -> "Spectrum":
        """Project y on a result of `graded_svd`, which many outputs can share."""
        left, values, directions = svd
        projections = np.where(values > 0, left.T @ target, 0.0)
        errors = target - left @ projections
        return cls(directions, values, projections, float(errors @ errors), n_observations)

    def weights(self, ridge: float) -> Array:
        """Return the posterior mean (d,) for ridge = alpha / beta."""
        s = self.singular_values
        return self.directions @ (s * self.projections / (s**2 + ridge))

    def effective_parameters(self, ridge: float) -> float:
        """Return how many directions the data determines, sum of s^2 / (s^2 + ridge)."""
        squares = self.singular_values**2
        return float(np.sum(squares / (squares + ridge)))

    def misfit(self, ridge: float) -> float:
        """Return |y - Z w|^2 + ridge |w|^2 at the posterior mean."""
        return float(_misfit(self, ridge))

    def log_evidence(self, weight_precision: float, noise_precision: float) -> float:
        """Return log N(y | 0, Z Z^T / alpha + I / beta)."""
        return float(_log_evidence(self, weight_precision, noise_precision))


def _misfit(spectrum: Spectrum, ridge: Trials) -> Array:
    each = np.asarray(ridge)[..., None]
    unexplained = each / (spectrum.singular_values**2 + each)
    return spectrum.residual + unexplained @ spectrum.projections**2


def _log_evidence(spectrum: Spectrum, alpha: Trials, beta: Trials) -> Array:
    ridge = np.asarray(alpha / beta)
    return 0.5 * (
        spectrum.n_observations * np.log(beta / (2 * np.pi))
        - beta * _misfit(spectrum, ridge)
        - np.log1p(spectrum.singular_values**2 / ridge[..., None]).sum(axis=-1)
    )


def maximize_evidence(
    spectrum: Spectrum,
    weight_precision: float | None,
    noise_precision: float | None,
    *,
    noise_floor: float,
    max_iter: int,
    tol: float,
) -> tuple[float, float, int]:
    """Return alpha, beta and the iterations used. A precision that is given stays as it is.

    Any one ridge = alpha / beta fixes both, so the search is a scan of log(ridge) for the highest
    peak, then Brent's method on the slope. `noise_floor` is the variance of rounding in y, which
    keeps beta finite on a perfect fit. Estimating beta needs `n_observations` above zero.
    """
    if weight_precision is not None and noise_precision is not None:
        return weight_precision, noise_precision, 1
    n = spectrum.n_observations
    squares, fits = spectrum.singular_values**2, spectrum.projections**2

    def implied_by(ridge: Trials) -> tuple[Trials, Trials]:
        if weight_precision is not None:
            return weight_precision, weight_precision / ridge
        beta = noise_precision or 1 / (_misfit(spectrum, ridge) / n + noise_floor)
        return ridge * beta, beta

    def precisions(log_ridge: float) -> tuple[float, float]:
        alpha, beta = implied_by(float(np.exp(log_ridge)))
        return float(alpha), float(beta)

    def slope(log_ridge: float) -> float:
        alpha, beta = precisions(log_ridge)
        ridge = alpha / beta
        determined = squares / (squares + ridge)
        # The effective parameters, less alpha |w|^2.
        along_alpha = float(determined @ (1 - beta * ridge * fits / (squares + ridge)))
        if weight_precision is None:
            return along_alpha
        return along_alpha + beta * (spectrum.misfit(ridge) + n * noise_floor) - n

    with np.errstate(all="ignore"):
        low, high = _search_range(spectrum, weight_precision, noise_precision, noise_floor)
        _refuse_overflow(high - low)
        grid = np.linspace(low, high, 2 + int((high - low) / _GRID_STEP))
        alphas, betas = implied_by(np.exp(grid))
        rounding = 0.0 if noise_precision else 0.5 * betas * n * noise_floor
        heights = _log_evidence(spectrum, alphas, betas) - rounding
    _refuse_overflow(heights.max())
    # Of equally good points, the last has the strongest prior and so the simplest model.
    best = np.flatnonzero(heights >= heights.max() - 1e-10)[-1]
    left, right = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    if not slope(left) > 0 > slope(right):
        return *precisions(grid[best]), 1
    peak, report = brentq(
        slope, left, right, xtol=tol, maxiter=max_iter, full_output=True, disp=False
    )
    if not report.converged:
        warn_iteration_cap("The evidence search", max_iter)
    return *precisions(peak), max(report.iterations, 1)


def _refuse_overflow(value: float) -> None:
    if not np.isfinite(value):
        raise NumericalError(
            "The evidence overflows: a precision or the data is too extreme. Leave "
            "weight_precision and noise_precision as None, or rescale the data."
        )


def _search_range(
    spectrum: Spectrum, alpha: float | None, beta: float | None, noise_floor: float
) -> tuple[float, float]:
    """Return bounds on log(alpha / beta) that hold every useful peak of the evidence."""
    n = spectrum.n_observations
    seen = spectrum.singular_values > 0
    squares = spectrum.singular_values[seen] ** 2
    if alpha is not None:
        total = spectrum.residual + float(np.sum(spectrum.projections**2))
        low, high = alpha * noise_floor, 10 * alpha * (total / min(n, 1) + noise_floor)
    elif not seen.any():
        low = high = 1.0
    else:
        # A peak has alpha |w|^2 = effective parameters, and least squares has the largest |w|.
        noise = 1 / beta if beta else spectrum.residual / n + noise_floor
        largest = np.sum(spectrum.projections[seen] ** 2 / squares)
        low = 0.1 / (1 / squares.min() + largest / noise)
        high = _STRONGEST_PRIOR * squares.max()
    low, high = np.log(low), np.log(high)
    if beta is None:
        # With as many columns as rows the evidence can prefer no noise at all, and intervals of
        # no width. One observation is therefore always kept for the noise.
        def excess(log_ridge: float) -> float:
            return spectrum.effective_parameters(np.exp(log_ridge)) - max(n - 1, n / 2)

        if len(squares) > max(n - 1, n / 2) and excess(low) > 0:
            low = brentq(excess, low, high, xtol=1e-13) if excess(high) < 0 else high
    return float(low), float(high)
