"""Constants, sums and products of kernels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from occamkit._types import Array
from occamkit.errors import InputTypeError
from occamkit.kernels._base import Kernel, RawGradients, RawPullback
from occamkit.kernels._points import PointKind


@dataclass(frozen=True, repr=False)
class Constant(Kernel):
    """k(x, y) = value. As a factor it is an amplitude: a variance, in the target's units."""

    value: float = 1.0
    hyperparameters = ("value",)

    def __post_init__(self) -> None:
        self._store_positive("value")

    @property
    def point_kind(self) -> PointKind:
        return "any"

    def forward(self, X: Array, Y: Array) -> tuple[Array, RawPullback]:
        def pull(cotangent: Array, inputs: bool) -> RawGradients:
            return np.array([self.value * cotangent.sum()]), 0.0, 0.0

        return np.full((len(X), len(Y)), self.value, order="F"), pull

    def diagonal(self, X: Array) -> Array:
        return np.full(len(X), self.value)

    def amplitude_direction(self) -> Array:
        return np.ones(1)


@dataclass(frozen=True, repr=False)
class _Pair(Kernel):
    """Two kernels; theta is the left one's followed by the right one's."""

    left: Kernel
    right: Kernel

    def __post_init__(self) -> None:
        for part in (self.left, self.right):
            if not isinstance(part, Kernel):
                raise InputTypeError(f"{type(self).__name__} combines kernels, not {part!r}.")
        if len({self.left.point_kind, self.right.point_kind} - {"any"}) > 1:
            raise InputTypeError(
                f"{self.left!r} compares {self.left.point_kind} and {self.right!r} compares "
                f"{self.right.point_kind}. Combine kernels that take the same points."
            )

    @property
    def point_kind(self) -> PointKind:
        kind = self.left.point_kind
        return self.right.point_kind if kind == "any" else kind

    @property
    def theta(self) -> Array:
        return np.concatenate([self.left.theta, self.right.theta])

    def with_theta(self, theta: ArrayLike) -> Self:
        cut = len(self.left.theta)
        theta = self._check_theta(theta, cut + len(self.right.theta))
        left, right = self.left.with_theta(theta[:cut]), self.right.with_theta(theta[cut:])
        return replace(self, left=left, right=right)

    def for_data(self, mean: Array, spread: Array, *, standardize: bool) -> Self:
        return replace(
            self,
            left=self.left.for_data(mean, spread, standardize=standardize),
            right=self.right.for_data(mean, spread, standardize=standardize),
        )

    def typical_log_lengths(self, spread: Array) -> Array:
        return np.concatenate([k.typical_log_lengths(spread) for k in (self.left, self.right)])


def _joined(left: RawGradients, right: RawGradients) -> RawGradients:
    return np.concatenate([left[0], right[0]]), left[1] + right[1], left[2] + right[2]


@dataclass(frozen=True, repr=False)
class Sum(_Pair):
    """k = left + right."""

    def forward(self, X: Array, Y: Array) -> tuple[Array, RawPullback]:
        left, pull_left = self.left.forward(X, Y)
        right, pull_right = self.right.forward(X, Y)

        def pull(cotangent: Array, inputs: bool) -> RawGradients:
            return _joined(pull_left(cotangent, inputs), pull_right(cotangent, inputs))

        return left + right, pull

    def diagonal(self, X: Array) -> Array:
        return self.left.diagonal(X) + self.right.diagonal(X)

    def amplitude_direction(self) -> Array | None:
        left, right = self.left.amplitude_direction(), self.right.amplitude_direction()
        return None if left is None or right is None else np.concatenate([left, right])

    def with_amplitude(self, variance: float) -> Kernel:
        return self.left.with_amplitude(variance) + self.right.with_amplitude(variance)

    def __repr__(self) -> str:
        return f"{self.left!r} + {self.right!r}"


@dataclass(frozen=True, repr=False)
class Product(_Pair):
    """k = left * right, entry by entry."""

    def forward(self, X: Array, Y: Array) -> tuple[Array, RawPullback]:
        if isinstance(self.left, Constant):
            return _scaled(self.left.value, *self.right.forward(X, Y))
        left, pull_left = self.left.forward(X, Y)
        right, pull_right = self.right.forward(X, Y)

        def pull(cotangent: Array, inputs: bool) -> RawGradients:
            return _joined(
                pull_left(cotangent * right, inputs), pull_right(cotangent * left, inputs)
            )

        return left * right, pull

    def diagonal(self, X: Array) -> Array:
        return self.left.diagonal(X) * self.right.diagonal(X)

    def amplitude_direction(self) -> Array | None:
        if (left := self.left.amplitude_direction()) is not None:
            return np.concatenate([left, np.zeros_like(self.right.theta)])
        if (right := self.right.amplitude_direction()) is not None:
            return np.concatenate([np.zeros_like(self.left.theta), right])
        return None

    def __repr__(self) -> str:
        parts = (self.left, self.right)
        return " * ".join(f"({k!r})" if isinstance(k, Sum) else repr(k) for k in parts)


def _scaled(amplitude: float, gram: Array, pull_gram: RawPullback) -> tuple[Array, RawPullback]:
    """Multiply by a constant without building, or keeping, a matrix of it."""

    def pull(cotangent: Array, inputs: bool) -> RawGradients:
        theta, for_x, for_y = pull_gram(cotangent, inputs)
        theta = np.concatenate([[np.einsum("ij,ij->", cotangent, gram)], theta])
        return amplitude * theta, amplitude * for_x, amplitude * for_y

    return amplitude * gram, pull
