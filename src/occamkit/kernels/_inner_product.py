"""Kernels of the raw inner product, with scikit-learn's parameters. No model rescales them."""

from dataclasses import dataclass

import numpy as np

from occamkit._checks import check_non_negative
from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.kernels._base import Kernel, RawGradients, RawPullback, refuse_overflow

_SMALLER = "Standardise the inputs, or lower gamma or degree; a fractional degree needs a base > 0."


@dataclass(frozen=True, repr=False)
class InnerProduct(Kernel):
    """k = (gamma x . y + coef0)^degree: the kernels named "linear" and "poly". Nothing is tuned."""

    gamma: float = 1.0
    coef0: float = 0.0
    degree: float = 1

    def __post_init__(self) -> None:
        check_non_negative(gamma=self.gamma, degree=self.degree)
        self._store_finite("gamma", "coef0", "degree")

    def forward(self, X: Array, Y: Array) -> tuple[Array, RawPullback]:
        base = matmul(self.gamma * X, Y.T)
        base += self.coef0

        def pull(cotangent: Array, inputs: bool) -> RawGradients:
            if not (inputs and self.degree):
                return np.empty(0), 0.0, 0.0
            weights = self.gamma * self.degree * cotangent * base ** (self.degree - 1)
            return np.empty(0), matmul(weights, Y), matmul(weights.T, X)

        return self._power(base), pull

    def diagonal(self, X: Array) -> Array:
        return self._power(self.gamma * np.einsum("ij,ij->i", X, X) + self.coef0)

    def _power(self, base: Array) -> Array:
        if self.degree == 1:
            return base
        with np.errstate(over="ignore", invalid="ignore"):
            if self.degree == 3:
                # The usual degree, for which `**` calls the slow general power.
                gram = base * base
                gram *= base
            else:
                gram = base**self.degree
        return refuse_overflow(gram, self, _SMALLER)


@dataclass(frozen=True, repr=False)
class Sigmoid(Kernel):
    """k = tanh(gamma x . y + coef0). Its matrices are often not positive semi-definite."""

    gamma: float = 1.0
    coef0: float = 0.0
    hyperparameters = ("gamma",)

    def __post_init__(self) -> None:
        self._store_positive("gamma")
        self._store_finite("coef0")

    def forward(self, X: Array, Y: Array) -> tuple[Array, RawPullback]:
        gram = matmul(self.gamma * X, Y.T)
        gram += self.coef0
        np.tanh(gram, out=gram)

        def pull(cotangent: Array, inputs: bool) -> RawGradients:
            weights = self.gamma * cotangent * (1 - gram * gram)
            for_x = matmul(weights, Y)
            theta = np.array([np.sum(for_x * X)])
            return (theta, for_x, matmul(weights.T, X)) if inputs else (theta, 0.0, 0.0)

        return gram, pull

    def diagonal(self, X: Array) -> Array:
        return np.tanh(self.gamma * np.einsum("ij,ij->i", X, X) + self.coef0)
