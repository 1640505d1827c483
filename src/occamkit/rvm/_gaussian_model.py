"""The sparse model for targets with Gaussian noise, whose precision it also estimates."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from occamkit._linalg import matmul
from occamkit._types import Array, Indices
from occamkit.errors import NumericalError
from occamkit.rvm._sequential import (
    Expansion,
    Summit,
    divide,
    maximize_evidence,
    posterior_factor,
    solve,
)

# For a target of unit variance. Without a limit, noiseless data would have infinite evidence.
_MAX_NOISE_PRECISION = 1e8
_MAX_NOISE_UPDATES = 4
_BOLD_NOISE_PRECISION = 1e3
_BOLD_ROUNDS = 6
_BOLD_TOL = 0.3
# Chasing noise draws in ever more nearly collinear kernels, until rounding picks the next step.
# A stricter limit is steadier beside an outlier, but fits smooth, quiet data far worse.
_BOLD_RESOLUTION = 1e-8
# A fit that keeps more than this share of the rows may have fitted their noise.
_SUSPECT_SHARE = 0.25
# In a sound fit, rows left out have at most about this many times the noise's variance as error.
_SOUND_ERROR_RATIO = 2.0


@dataclass(frozen=True, eq=False)
class GaussianExpansion(Expansion):
    """Adds the noise precision, and `products` (c, m), which is `cross` without that factor."""

    noise_precision: float
    products: Array


class GaussianModel:
    """y = design @ weights + noise, for a standardised y (n,).

    `design` (n, c) is in Fortran order, and its last column is the constant. A
    `noise_precision` of None is estimated.
    """

    tolerated_loss = 0.0

    def __init__(self, design: Array, y: Array, noise_precision: float | None, tol: float) -> None:
        self.design, self.y, self.noise_precision, self.tol = design, y, noise_precision, tol
        self.biases = np.array([design.shape[1] - 1])
        self._squares = np.einsum("nc,nc->c", design, design)
        self._projections = matmul(design.T, y)

    def expand(
        self, active: Indices, precision: Array, previous: GaussianExpansion | None
    ) -> GaussianExpansion:
        """Return the posterior, after moving the noise precision towards its own optimum."""
        n, products = len(self.y), self._products(active, previous)
        columns, gram = self.design[:, active], products[active]
        updated = self.noise_precision or (previous.noise_precision if previous else 1.0)
        for _ in range(_MAX_NOISE_UPDATES):
            beta = updated
            factor, log_det_ratio = posterior_factor(beta * gram, precision)
            mean = solve(factor, beta * self._projections[active])
            misfit = float(((self.y - matmul(columns, mean)) ** 2).sum())
            freedom = max(n - _effective_parameters(factor, precision), 1e-9)
            updated = self.noise_precision or freedom / max(misfit, freedom / _MAX_NOISE_PRECISION)
            # The second-order estimate of what the update would gain.
            if settled := bool(freedom / 4 * np.log(updated / beta) ** 2 < self.tol):
                break
        exponent = beta * misfit + (precision * mean**2).sum()
        return GaussianExpansion(
            active=active,
            precision=precision,
            mean=mean,
            factor=factor,
            cross=beta * products,
            diagonal=beta * self._squares,
            slope=beta * (self._projections - matmul(products, mean)),
            log_evidence=-0.5 * float(n * np.log(2 * np.pi / beta) + log_det_ratio + exponent),
            settled=settled,
            noise_precision=beta,
            products=products,
        )

    def curvature(self, state: GaussianExpansion, weights: Indices) -> Array:
        """Return the likelihood's curvature between these weights."""
        columns = self.design[:, weights]
        return state.noise_precision * matmul(columns.T, columns)

    def left_out_error(self, state: GaussianExpansion) -> float:
        """Return the mean squared error of each row given the others, at these precisions."""
        columns = self.design[:, state.active]
        whitened = divide(columns, state.factor, transpose=True)
        leverage = state.noise_precision * np.einsum("nm,nm->n", whitened, whitened)
        residuals = self.y - matmul(columns, state.mean)
        return float(np.mean((residuals / np.maximum(1 - leverage, 1e-12)) ** 2))

    def _products(self, active: Indices, previous: GaussianExpansion | None) -> Array:
        """Return design^T design[:, active], computing only the columns that are new."""
        products = np.empty((self.design.shape[1], len(active)), order="F")
        new = np.ones(len(active), dtype=bool)
        if previous:
            _, here, there = np.intersect1d(
                active, previous.active, assume_unique=True, return_indices=True
            )
            products[:, here], new[here] = previous.products[:, there], False
        products[:, new] = matmul(self.design.T, self.design[:, active[new]])
        return products


def fit_targets(design: Array, y: Array, *, max_iter: int, tol: float) -> Summit[GaussianExpansion]:
    """Return the precisions and the noise that maximise the evidence for a standardised y."""
    # Wide kernels explain a target only in groups, and an early estimate of the noise is so large
    # that none of a group is worth adding. So the first rounds assume that there is little noise.
    model = GaussianModel(design, y, _BOLD_NOISE_PRECISION, tol)
    start = maximize_evidence(
        model, max_iter=_BOLD_ROUNDS, tol=_BOLD_TOL, resolution=_BOLD_RESOLUTION
    ).state
    model.noise_precision = None

    def climb_from(start: GaussianExpansion | None) -> Summit[GaussianExpansion]:
        summit = maximize_evidence(model, max_iter=max_iter, tol=tol, start=start)
        ratio = summit.state.noise_precision * model.left_out_error(summit.state)
        overfit = len(y) / 2 * np.log(max(ratio / _SOUND_ERROR_RATIO, 1.0))
        return replace(summit, overfit=float(overfit))

    try:
        bold = climb_from(start)
    except NumericalError:
        # Chasing noise with wide kernels can leave the start on the edge of singularity.
        return climb_from(None)
    if bold.n_weights <= _SUSPECT_SHARE * len(y):
        return bold
    cautious = climb_from(None)
    return cautious if cautious.score > bold.score else bold


def _effective_parameters(factor: Array, precision: Array) -> float:
    if not len(precision):
        return 0.0
    inverse = lapack.dtrtri(factor, lower=True)[0]
    return float((1 - precision * np.einsum("ij,ij->j", inverse, inverse)).sum())
