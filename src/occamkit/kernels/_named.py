"""The rarer kernels that scikit-learn's `pairwise_kernels` knows by name."""

from dataclasses import dataclass

import numpy as np

from occamkit._arrays import as_input_errors
from occamkit._linalg import matmul, reciprocal
from occamkit._types import Array
from occamkit.kernels._base import Kernel, RawPullback, no_gradients
from occamkit.kernels._supplied import FunctionKernel


@dataclass(frozen=True, repr=False)
class Cosine(Kernel):
    """k = x . y / (|x| |y|), and 0 at the origin: the kernel named "cosine".

    It ignores a point's length, so it offers no gradient for finding one.
    """

    def forward(self, X: Array, Y: Array) -> tuple[Array, RawPullback]:
        return matmul(_unit_rows(X), _unit_rows(Y).T), no_gradients(self)

    def diagonal(self, X: Array) -> Array:
        return np.where(X.any(axis=1), 1.0, 0.0)


@dataclass(frozen=True, repr=False)
class PairwiseMetric(Kernel):
    """The kernel that `pairwise_kernels` calls `name`, such as "laplacian" or "chi2"."""

    name: str
    gamma: float

    def forward(self, X: Array, Y: Array) -> tuple[Array, RawPullback]:
        from sklearn.metrics.pairwise import pairwise_kernels

        with as_input_errors():
            gram = pairwise_kernels(X, Y, metric=self.name, filter_params=True, gamma=self.gamma)
        return gram, no_gradients(self)

    def diagonal(self, X: Array) -> Array:
        return FunctionKernel(self).diagonal(X)


def _unit_rows(X: Array) -> Array:
    # Dividing by the largest entry first keeps the squares from overflowing or vanishing.
    largest = np.abs(X).max(axis=1, keepdims=True)
    scaled = X / np.where(largest > 0, largest, 1.0)
    return scaled * reciprocal(np.sqrt(np.vecdot(scaled, scaled)))[:, None]
