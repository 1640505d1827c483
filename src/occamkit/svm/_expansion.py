"""What a fitted machine keeps: its support vectors and their coefficients."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from occamkit._types import Array, Indices
from occamkit.errors import NumericalError
from occamkit.kernels import Kernel, Precomputed
from occamkit.svm._matrix import AnyPoints, Centers, Panel, is_linear, shifted
from occamkit.svm._pairs import pair_numbers

_PANEL_POINTS = 1024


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
        if is_linear(self.kernel):
            with np.errstate(over="ignore", invalid="ignore"):
                values = shifted(X, self.origin) @ self.weights.T + self.intercept
        else:
            # A view is not the support vectors themselves, which would select training's code.
            matrix = self._centers.against(X.view() if isinstance(X, np.ndarray) else X)
            values = matrix.weighted_sum(self._panels).T + self.intercept
        if not np.isfinite(values).all():
            row = np.isfinite(values).all(axis=1).argmin()
            raise NumericalError(f"The kernel overflows at row {row} of X. Check its units.")
        return values

    @cached_property
    def weights(self) -> Array:
        """The weights (n_functions, d) of a linear machine."""
        weights = self._unpacked() @ shifted(self.vectors, self.origin)
        return weights.toarray() if sparse.issparse(weights) else weights

    def raw_intercept(self) -> Array:
        """Return the intercept of a linear machine whose inputs are not measured from `origin`."""
        return self.intercept - (0 if self.origin is None else self.weights @ self.origin)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _centers(self) -> Centers:
        return Centers(self.kernel, self.vectors, self.origin)

    @cached_property
    def _panels(self) -> list[Panel]:
        coef, n = self._unpacked(), self.coef.shape[1]
        if n <= _PANEL_POINTS:
            return [(slice(None), coef)]
        parts = (slice(start, start + _PANEL_POINTS) for start in range(0, n, _PANEL_POINTS))
        return [(part, coef[:, part].copy()) for part in parts]

    def _unpacked(self) -> Any:
        """Return the coefficients (n_functions, n_points), which are sparse for pairs."""
        if self.pair_sizes is None:
            return self.coef
        places, points = np.nonzero(self.coef)
        own = np.repeat(np.arange(len(self.pair_sizes)), self.pair_sizes)[points]
        pairs = pair_numbers(len(self.pair_sizes))[own, places + (places >= own)]
        shape = len(self.intercept), self.coef.shape[1]
        return sparse.csr_array((self.coef[places, points], (pairs, points)), shape=shape)


def stored_points(kernel: Kernel, points: AnyPoints) -> NDArray[Any] | SparseRows:
    """Return support vectors in the form that an `Expansion` holds."""
    if isinstance(kernel, Precomputed):
        # The new points bring the values, so a support vector needs only its index.
        return points[:, -1:].copy()
    return SparseRows.of(points) if sparse.issparse(points) else points
