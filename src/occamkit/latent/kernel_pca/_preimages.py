"""Inputs whose features are nearest to given points of a kernel's feature space."""

import numpy as np

from occamkit import errors
from occamkit._caller import warn
from occamkit._linalg import column_mean_and_spread, matmul
from occamkit._types import Array
from occamkit.kernels import Kernel

_BLOCK_ROWS = 128
_MAX_STEPS = 1000
# A smaller fall, relative to the terms of the squared distance, is lost in their rounding.
_LEAST_FALL = 1e-14


def nearest_preimages(
    kernel: Kernel, points: Array, mean_coef: Array, coef: Array, scores: Array
) -> Array:
    """Return x (n, d) at a local minimum of |phi(x) - sum_i w_i phi(p_i)|^2, for each row.

    The weights are w = mean_coef + coef scores. Up to a constant, the squared distance is
    k(x, x) - 2 sum_i w_i k(x, p_i). Each descent starts at the point p that is nearest.
    """
    basis = np.column_stack([mean_coef, coef])
    own, products = np.empty(len(points)), np.empty(basis.shape)
    for start in range(0, len(points), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        own[rows] = kernel.diagonal(points[rows])
        products[rows] = matmul(kernel.forward(points[rows], points)[0], basis)
    overlaps, targets = matmul(basis.T, products), np.column_stack([np.ones(len(scores)), scores])
    units, found, unfinished = _column_units(kernel, points), [], 0
    for start in range(0, len(scores), _BLOCK_ROWS):
        block = targets[start : start + _BLOCK_ROWS]
        nearest = (own - 2 * matmul(block, products.T)).argmin(axis=1)
        weights = matmul(block, basis.T)
        X, n_moving = _descend(kernel, points, weights, points[nearest], units)
        values, _, sizes = _distances(kernel, points, weights, X)
        _refuse_negative(values, np.sum(matmul(block, overlaps) * block, axis=1), sizes)
        found.append(X)
        unfinished += n_moving
    if unfinished:
        warn(
            f"inverse_transform did not converge: {unfinished} of {len(scores)} rows were "
            f"still moving after {_MAX_STEPS} steps. Standardise X, or fit with "
            "fit_inverse_transform=True.",
            errors.ConvergenceWarning,
        )
    return np.vstack(found)


def _refuse_negative(values: Array, squared_norms: Array, sizes: Array) -> None:
    """With an indefinite kernel a squared distance can be negative, and a descent runs away."""
    if not (values + squared_norms >= -1e-3 * np.abs(squared_norms) - 1e-8 * sizes).all():
        raise errors.NumericalError(
            "The kernel is not positive semi-definite, so there is no nearest pre-image. "
            "Use a valid kernel, such as 'rbf', or fit with fit_inverse_transform=True."
        )


def _column_units(kernel: Kernel, points: Array) -> Array:
    """Return, for each column, the move that takes a typical point a unit away in feature space."""
    mean, spread = column_mean_and_spread(points)
    center = points[np.abs((points - mean) / np.where(spread > 0, spread, 1)).sum(axis=1).argmin()]
    nudges, squared = 0.01 * spread, np.zeros(len(mean))
    for start in range(0, len(mean), _BLOCK_ROWS):
        columns = slice(start, start + _BLOCK_ROWS)
        moved = center + np.eye(len(mean[columns]), len(mean), start) * nudges
        squared[columns] = kernel.diagonal(moved) - 2 * kernel.forward(moved, center[None])[0][:, 0]
    size = kernel.diagonal(center[None])[0]
    squared += size
    # A column too slight to measure takes the smallest unit that it could have.
    squared = np.maximum(np.abs(squared), _LEAST_FALL * abs(size))
    return np.divide(nudges, np.sqrt(squared), out=np.zeros_like(nudges), where=squared > 0)


def _distances(
    kernel: Kernel, points: Array, weights: Array, X: Array
) -> tuple[Array, Array, Array]:
    """Return each row's squared distance, its gradient, and the size of its terms."""
    cross, pull_cross = kernel.forward(X, points)
    own, pull_own = kernel.forward(X, X)
    try:
        _, left, right = pull_own(np.eye(len(X)), True)
        gradient = np.zeros_like(X) + left + right + pull_cross(-2 * weights, True)[1]
    except errors.InputError as error:
        raise errors.InputError(
            "This kernel has no gradient for its inputs, so pre-images cannot be searched for. "
            "Fit with fit_inverse_transform=True to learn them."
        ) from error
    terms = 2 * weights * cross
    sizes = np.abs(own.diagonal()) + np.abs(terms).sum(axis=1)
    return own.diagonal() - terms.sum(axis=1), gradient, sizes


def _descend(
    kernel: Kernel, points: Array, weights: Array, X: Array, units: Array
) -> tuple[Array, int]:
    """Descend with a Barzilai-Borwein step for each row; return X and how many did not stop."""
    values, slopes, sizes = _distances(kernel, points, weights, X)
    slopes *= units
    # In these units the Hessian is near 2 I.
    steps = np.full(len(X), 0.5)
    for _ in range(_MAX_STEPS):
        falls = steps * np.sum(slopes**2, axis=1)
        if not len(rows := np.flatnonzero(falls > _LEAST_FALL * sizes)):
            break
        trial = X[rows] - steps[rows, None] * slopes[rows] * units
        new_values, new_slopes, new_sizes = _distances(kernel, points, weights[rows], trial)
        better = new_values < values[rows] - 1e-4 * falls[rows]
        steps[rows[~better]] /= 4
        moved, new_slopes = rows[better], new_slopes[better] * units
        bend = np.sum(slopes[moved] * (slopes[moved] - new_slopes), axis=1)
        steps[moved] = falls[moved] / np.maximum(bend, 0.01 * falls[moved] / steps[moved])
        X[moved], values[moved], sizes[moved] = trial[better], new_values[better], new_sizes[better]
        slopes[moved] = new_slopes
    return X, len(rows)
