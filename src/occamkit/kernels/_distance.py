"""Squared distances between points, and their pullback, at the speed of a matrix product."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas
from scipy.spatial.distance import cdist

from occamkit._linalg import matmul, mirrored
from occamkit._types import Array

# |x|^2 + |y|^2 - 2 x.y loses six digits or more below this share of the squared norms.
_CANCELLATION = 1e-6
# Points further than this many length scales are unrelated anyway, and their squares overflow.
_FARTHEST = 1e75
# The mean of this many points is central enough.
_CENTERING_POINTS = 32


class Measured(NamedTuple):
    """Points, their squared norms, and the largest of those."""

    points: Array
    norms: Array
    largest: float

    @classmethod
    def of(cls, points: Array) -> "Measured":
        norms = np.einsum("ij,ij->i", points, points)
        return cls(points, norms, norms.max())

    @classmethod
    def in_units(
        cls, points: Array, center: Array, lengths: Array, farthest: float = _FARTHEST
    ) -> "Measured":
        """Measure (points - center) / lengths, with each coordinate clipped at `farthest`."""
        scaled = np.subtract(points, center, dtype=np.float64)
        scaled /= lengths
        measured = cls.of(scaled)
        return (
            measured if measured.largest < farthest**2 else cls.of(scaled.clip(-farthest, farthest))
        )


@dataclass(frozen=True)
class ScaledPoints:
    """Two sets of points, centred together and in units of the length scales."""

    left: Measured
    right: Measured

    @classmethod
    def of(cls, X: Array, Y: Array, lengths: Array) -> "ScaledPoints":
        # Centre first: a timestamp's offset would otherwise swamp its differences.
        some = Y[:: 1 + len(Y) // _CENTERING_POINTS]
        center = some.sum(axis=0) / len(some)
        left = Measured.in_units(X, center, lengths)
        return cls(left, left if Y is X else Measured.in_units(Y, center, lengths))

    def squared_distances(self) -> Array:
        """Return |x - y|^2, shape (n, m) in Fortran order, exactly 0 for equal points."""
        (X, x_norms, x_largest), (Y, y_norms, y_largest) = self.left, self.right
        # The norms go into the product as two more columns, unless that copy is the larger job.
        if X.size + Y.size > len(X) * len(Y):
            squared = _own_products(X) if Y is X else matmul(X, Y.T)
            squared *= -2
            squared += x_norms[:, None]
            squared += y_norms
        else:
            squared = matmul(_widened(X, x_norms, 1.0), _widened(-2 * Y, 1.0, y_norms).T)
        threshold = _CANCELLATION * min(x_largest, y_largest)
        diagonal = squared.reshape(-1, order="F")[:: len(X) + 1][: len(X) if Y is X else 0]
        diagonal[:] = np.inf
        if not squared.min() > threshold:
            squared = self._recomputed(squared, threshold)
        diagonal[:] = 0.0
        return squared

    def _recomputed(self, squared: Array, threshold: float) -> Array:
        """Replace the distances up to `threshold`, which have lost digits, by exact ones."""
        X, Y = self.left.points, self.right.points
        flat = squared.reshape(-1, order="F")
        (close,) = (flat <= threshold).nonzero()
        if len(close) * max(X.shape[1], 16) > 2 * squared.size + X.size + Y.size:
            return cdist(Y, X, "sqeuclidean").T
        columns, rows = np.divmod(close, len(X))
        differences = X[rows] - Y[columns]
        flat[close] = np.einsum("ij,ij->i", differences, differences)
        return squared

    def pull(self, weights: Array, inputs: bool) -> tuple[Array, Array | float, Array | float]:
        """For L = -sum(weights * |x - y|^2) / 2, return dL/d log(lengths), dL/dX and dL/dY.

        Expanding the square leaves only row sums, column sums and one product W Y.
        """
        X, Y = self.left.points, self.right.points
        product = matmul(weights, _widened(Y, 1.0))
        weighted_y, row_sums = product[:, :-1], product[:, -1:]
        column_sums = weights.sum(axis=0)[:, None]
        lengths = (X * (row_sums * X - 2 * weighted_y)).sum(axis=0)
        lengths += (column_sums * Y * Y).sum(axis=0)
        if not inputs:
            return lengths, 0.0, 0.0
        return lengths, weighted_y - row_sums * X, matmul(weights.T, X) - column_sums * Y


def _own_products(X: Array) -> Array:
    """Return X X' in Fortran order, at half the cost of a general product."""
    return np.asfortranarray(mirrored(blas.dsyrk(1.0, X.T, trans=True, lower=True)))


def _widened(points: Array, *columns: Array | float) -> Array:
    """Append columns, in a fraction of the time that `np.column_stack` takes for a small tile."""
    n, d = points.shape
    wide = np.empty_like(points, shape=(n, d + len(columns)), dtype=np.float64)
    wide[:, :d] = points
    for j, column in enumerate(columns, d):
        wide[:, j] = column
    return wide
