"""What a fitted machine keeps: its support vectors and their coefficients."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from occamkit._types import Array, Indices
from occamkit.errors import NumericalError
from occamkit.kernels import Kernel, Precomputed
from occamkit.svm._matrix import AnyPoints, kernel_matrix, shifted


@dataclass(frozen=True, eq=False)
class SparseRows:
    """A CSR matrix as plain arrays, which a model file can hold."""

    data: Array
    indices: NDArray[Any]
    indptr: NDArray[Any]
    n_columns: int

    @classmethod
    def of(cls, matrix: Any) -> Self:
        return cls(matrix.data, matrix.indices, matrix.indptr, int(matrix.shape[1]))

    def matrix(self) -> Any:
        shape = (len(self.indptr) - 1, self.n_columns)
        return sparse.csr_matrix((self.data, self.indices, self.indptr), shape=shape)


@dataclass(frozen=True, eq=False)
class Expansion:
    """The functions f(x) = sum_i coef[:, i] k(points[i] - origin, x - origin) + intercept.

    pair_sizes : for one machine a pair of classes, how many of the points each class has. `coef`
        is then packed: for a point of class i, its rows are those against each class but i.
    """

    kernel: Kernel
    points: NDArray[Any] | SparseRows
    origin: Array | None
    coef: Array
    intercept: Array
    pair_sizes: Indices | None = None

    @property
    def vectors(self) -> AnyPoints:
        return self.points.matrix() if isinstance(self.points, SparseRows) else self.points

    def __call__(self, X: AnyPoints) -> Array:
        """Return each function's value at each point, shape (n, n_functions)."""
        if not self.coef.size:
            return np.tile(self.intercept, (X.shape[0], 1))
        matrix = kernel_matrix(self.kernel, self.vectors, X, self.origin)
        values = self._sum(matrix.weighted_sum, X.shape[0]).T + self.intercept
        if not np.isfinite(values).all():
            row = np.isfinite(values).all(axis=1).argmin()
            raise NumericalError(f"The kernel overflows at row {row} of X. Check its units.")
        return values

    def weights(self) -> Array:
        """Return the weights (n_functions, d) of a linear machine."""
        vectors = shifted(self.vectors, self.origin)
        return self._sum(lambda rows, coef: (vectors[rows].T @ coef).T, vectors.shape[1])

    def raw_intercept(self) -> Array:
        """Return the intercept of a linear machine whose inputs are not measured from `origin`."""
        return self.intercept - (0 if self.origin is None else self.weights() @ self.origin)

    def _sum(self, weighted_sum: Any, n: int) -> Array:
        if self.pair_sizes is None:
            return weighted_sum(np.arange(self.coef.shape[1]), self.coef.T)
        first, second = np.triu_indices(len(self.pair_sizes), 1)
        total = np.zeros((len(first), n))
        for label, stop in enumerate(np.cumsum(self.pair_sizes)):
            rows = np.arange(stop - self.pair_sizes[label], stop)
            total[(first == label) | (second == label)] += weighted_sum(rows, self.coef[:, rows].T)
        return total


def stored_points(kernel: Kernel, points: AnyPoints) -> NDArray[Any] | SparseRows:
    """Return support vectors in the form that an `Expansion` holds."""
    if isinstance(kernel, Precomputed):
        # The new points bring the values, so a support vector needs only its index.
        return points[:, -1:].copy()
    return SparseRows.of(points) if sparse.issparse(points) else points
