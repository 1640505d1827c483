"""Squared distances between points, and their pullback, at the speed of a matrix product."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from occamkit._linalg import matmul
from occamkit._types import Array

# |x|^2 + |y|^2 - 2 x.y loses six digits or more below this share of the squared norms.
_CANCELLATION = 1e-6
# Points further than this many length scales are unrelated anyway, and their squares overflow.
_FARTHEST = 1e75


@dataclass(frozen=True)
class ScaledPoints:
    """Two sets of points, centred together and in units of the length scales."""

    X: Array
    Y: Array

    @classmethod
    def of(cls, X: Array, Y: Array, lengths: Array) -> "ScaledPoints":
        # Centre first: a timestamp's offset would otherwise swamp its differences.
        center = Y.sum(axis=0) / len(Y)
        left = ((X - center) / lengths).clip(-_FARTHEST, _FARTHEST)
        return cls(left, left if Y is X else ((Y - center) / lengths).clip(-_FARTHEST, _FARTHEST))

    def squared_distances(self) -> Array:
        """Return |x - y|^2, shape (n, m) in Fortran order, exactly 0 for equal points."""
        X, Y = self.X, self.Y
        x_norms = np.einsum("ij,ij->i", X, X)
        y_norms = x_norms if Y is X else np.einsum("ij,ij->i", Y, Y)
        squared = matmul(_widened(X, x_norms, 1.0), _widened(-2 * Y, 1.0, y_norms).T)
        threshold = _CANCELLATION * min(x_norms.max(), y_norms.max())
        if Y is not X and squared.min() > threshold:
            return squared
        flat = squared.reshape(-1, order="F")
        (close,) = (flat <= threshold).nonzero()
        if len(close) * max(X.shape[1], 16) > 2 * squared.size:
            return cdist(Y, X, "sqeuclidean").T
        columns, rows = np.divmod(close, len(X))
        differences = X[rows] - Y[columns]
        flat[close] = np.einsum("ij,ij->i", differences, differences)
        return squared

    def pull(self, weights: Array, inputs: bool) -> tuple[Array, Array | float, Array | float]:
        """For L = -sum(weights * |x - y|^2) / 2, return dL/d log(lengths), dL/dX and dL/dY.

        Expanding the square leaves only row sums, column sums and one product W Y.
        """
        X, Y = self.X, self.Y
        product = matmul(weights, _widened(Y, 1.0))
        weighted_y, row_sums = product[:, :-1], product[:, -1:]
        column_sums = weights.sum(axis=0)[:, None]
        lengths = (X * (row_sums * X - 2 * weighted_y)).sum(axis=0)
        lengths += (column_sums * Y * Y).sum(axis=0)
        if not inputs:
            return lengths, 0.0, 0.0
        return lengths, weighted_y - row_sums * X, matmul(weights.T, X) - column_sums * Y


def _widened(points: Array, *columns: Array | float) -> Array:
    """Append columns, in a fraction of the time that `np.column_stack` takes for a small tile."""
    n, d = points.shape
    wide = np.empty_like(points, shape=(n, d + len(columns)), dtype=np.float64)
    wide[:, :d] = points
    for j, column in enumerate(columns, d):
        wide[:, j] = column
    return wide
