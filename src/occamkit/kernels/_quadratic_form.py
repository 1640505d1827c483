"""The inner product under a matrix."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.kernels._base import Kernel, RawGradients, RawPullback
from occamkit.kernels._points import as_points
from occamkit.kernels._validity import is_positive_semidefinite


@dataclass(frozen=True, repr=False)
class QuadraticForm(Kernel):
    """k = x' A y on raw inputs, for a symmetric positive semi-definite `matrix` A (d, d)."""

    matrix: ArrayLike = field(repr=False)

    def __post_init__(self) -> None:
        matrix = as_points("vectors", self.matrix, "QuadraticForm's matrix")
        if not is_positive_semidefinite(matrix):
            raise InputError(
                "QuadraticForm's matrix must be symmetric with no negative eigenvalue, "
                "as a covariance or any B @ B.T is."
            )
        object.__setattr__(self, "matrix", tuple(map(tuple, matrix.tolist())))

    def forward(self, X: Array, Y: Array) -> tuple[Array, RawPullback]:
        weighted = self._times_matrix(X)

        def pull(cotangent: Array, inputs: bool) -> RawGradients:
            if not inputs:
                return np.empty(0), 0.0, 0.0
            for_x = self._times_matrix(matmul(cotangent, Y))
            return np.empty(0), for_x, matmul(cotangent.T, weighted)

        return matmul(weighted, Y.T), pull

    def diagonal(self, X: Array) -> Array:
        return np.einsum("ij,ij->i", self._times_matrix(X), X)

    @cached_property
    def _array(self) -> Array:
        return np.array(self.matrix)

    def _times_matrix(self, X: Array) -> Array:
        if X.shape[1] != len(self._array):
            raise InputError(
                f"QuadraticForm's matrix has {len(self._array)} rows, but the data has "
                f"{X.shape[1]} columns. Give a row and a column for each."
            )
        return matmul(X, self._array)
