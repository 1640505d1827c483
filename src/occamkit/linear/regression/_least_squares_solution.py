"""Least squares from the root of Moments, with the shortest solution when there are many."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from occamkit._linalg import column_norms, matmul, reciprocal, thin_svd
from occamkit._types import Array, Indices
from occamkit.inference import Moments

_EPS = float(np.finfo(float).eps)
# How many roundings a column may gather in a long run of merges.
_ROUNDINGS = 256
# A plain SVD keeps about twelve digits of a solution while no singular value is below this share.
_LEAST_SINGULAR_VALUE = 1e-4


@dataclass(frozen=True, eq=False)
class LeastSquaresSolution:
    """coef (k, d), residual norms (k,), and C (d, rank) with cov(coef) = noise variance * C C^T."""

    coef: Array
    residual_norms: Array
    covariance_root: Array


def solve_least_squares(moments: Moments, usable: Indices) -> LeastSquaresSolution:
    """Regress each output on the inputs `usable`, which must all vary.

    The rank does not depend on the columns' units. The norm of the solution is in the user's.
    """
    d, k = moments.n_features, moments.n_outputs
    inputs = moments.root[:, :d] if len(usable) == d else moments.root[:, usable]
    outputs = moments.root[:, d:]
    rounding = _EPS * (max(_ROUNDINGS, d) * moments.spread() + 4 * np.abs(moments.mean))
    rounding = np.sqrt(moments.weight) * rounding[usable]
    if 0 < len(inputs) < len(usable):
        left, values, right = thin_svd(inputs, digits=11)
        if values[-1] > max(_LEAST_SINGULAR_VALUE * values[0], rounding.sum()):
            # The rows are clearly independent, so the shortest solution fits them all.
            root = np.zeros((d, len(values)), order="F")
            root[usable] = right / values
            return LeastSquaresSolution(matmul(root, left.T @ outputs).T, np.zeros(k), root)
    elif len(usable) == d:
        # The root is triangular already, and a second rotation would only add error.
        inverse, info = lapack.dtrtri(inputs[:d])
        # In units of the columns' rounding errors, every singular value is then above 1.
        with np.errstate(over="ignore", invalid="ignore"):
            is_regular = not info and np.square(inverse * rounding[:, None]).sum() < 1
        if is_regular:
            coef = lapack.dtrtrs(inputs[:d], outputs[:d])[0].T
            return LeastSquaresSolution(coef, column_norms(outputs[d:]), inverse)
    # In units of its own rounding error, a column is new if the others miss it by more than 1.
    rotation, triangle, order = qr(inputs * reciprocal(rounding), pivoting=True, check_finite=False)
    rank = int(np.count_nonzero(np.abs(triangle.diagonal()) > 1))
    columns, units = usable[order], rounding[order]
    basic, rotated = triangle[:rank, :rank] * units[:rank], rotation.T @ outputs
    to_shortest = _shortest_map(_dependence(triangle[:rank]) * units[rank:] / units[:rank, None])
    solved = solve_triangular(basic, np.hstack([rotated[:rank], np.eye(rank)]), check_finite=False)
    full = np.zeros((d, solved.shape[1]))
    full[columns] = to_shortest @ solved
    residual_norms = column_norms(rotated[rank:])
    return LeastSquaresSolution(full[:, :k].T.copy(), residual_norms, full[:, k:].copy())


def _dependence(triangle: Array) -> Array:
    """Return T with (dependent columns) = (basic columns) T, for a pivoted factor (rank, d)."""
    rank = len(triangle)
    basic = triangle[:, :rank]
    dependence = solve_triangular(basic, triangle[:, rank:], check_finite=False)
    # Rounding error in T would tie unrelated columns together, and their units can magnify it.
    error = np.linalg.norm(solve_triangular(basic, np.eye(rank), check_finite=False), axis=1)
    harmless = _ROUNDINGS / np.linalg.norm(basic, axis=0)
    return np.where(np.abs(dependence) > np.minimum(error, harmless)[:, None], dependence, 0.0)


def _shortest_map(dependence: Array) -> Array:
    """Return the pseudo-inverse of [I, T], which spreads basic weights over all the columns."""
    rank, n_dependent = dependence.shape
    shares = np.zeros((n_dependent, rank))
    tied = np.flatnonzero(dependence.any(axis=1))
    if tied.size:
        constraints = np.vstack([np.eye(len(tied)), dependence[tied].T])
        # Householder QR stays accurate on rows of very different size if the largest come first.
        rows = np.argsort(-np.abs(constraints).max(axis=1), kind="stable")
        rotation, triangle, order = qr(constraints[rows], mode="economic", pivoting=True)
        inverse = solve_triangular(triangle, rotation.T).T[np.argsort(rows)]
        shares[:, tied[order]] = inverse[len(tied) :]
    # Taking the basic part as the remainder keeps the fit exact whatever the error in the shares.
    return np.vstack([np.eye(rank) - dependence @ shares, shares])
