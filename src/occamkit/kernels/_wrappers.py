"""Kernels made from one other: its exponential, its powers, and its values on some columns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import check_count
from occamkit._types import Array
from occamkit.errors import InputError, InputTypeError
from occamkit.kernels._base import Kernel, RawGradients, RawPullback, refuse_overflow
from occamkit.kernels._points import PointKind, Points


@dataclass(frozen=True, repr=False)
class Wrapper(Kernel):
    """Has the hyperparameters of `kernel`, and shows it the same points.

    It claims no amplitude, because one under an exponential or a power is not a variance.
    """

    kernel: Kernel

    def __post_init__(self) -> None:
        if not isinstance(self.kernel, Kernel):
            raise InputTypeError(f"{type(self).__name__} takes a kernel, not {self.kernel!r}.")

    @property
    def point_kind(self) -> PointKind:
        return self.kernel.point_kind

    @property
    def theta(self) -> Array:
        return self.kernel.theta

    def with_theta(self, theta: ArrayLike) -> Self:
        return replace(self, kernel=self.kernel.with_theta(theta))

    def for_data(self, mean: Array, spread: Array, *, standardize: bool) -> Self:
        return replace(self, kernel=self.kernel.for_data(mean, spread, standardize=standardize))

    def typical_log_lengths(self, spread: Array) -> Array:
        return self.kernel.typical_log_lengths(spread)


@dataclass(frozen=True, repr=False)
class LinearWrapper(Wrapper):
    """A wrapper that is linear in `kernel`, and so shares its amplitude."""

    def amplitude_direction(self) -> Array | None:
        return self.kernel.amplitude_direction()

    def with_amplitude(self, variance: float) -> Kernel:
        return replace(self, kernel=self.kernel.with_amplitude(variance))


@dataclass(frozen=True, repr=False)
class Exp(Wrapper):
    """k = exp(kernel)."""

    def forward(self, X: Points, Y: Points) -> tuple[Array, RawPullback]:
        inner, pull_inner = self.kernel.forward(X, Y)
        gram = self._exp(inner)
        return gram, lambda cotangent, inputs: pull_inner(cotangent * gram, inputs)

    def diagonal(self, X: Points) -> Array:
        return self._exp(self.kernel.diagonal(X))

    @np.errstate(over="ignore")
    def _exp(self, inner: Array) -> Array:
        return refuse_overflow(np.exp(inner), self, "Multiply the inner kernel by a small number.")


@dataclass(frozen=True, repr=False)
class Power(Wrapper):
    """k = kernel^degree, entry by entry, also written `kernel ** degree`."""

    degree: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count(degree=self.degree)

    def forward(self, X: Points, Y: Points) -> tuple[Array, RawPullback]:
        inner, pull_inner = self.kernel.forward(X, Y)

        def pull(cotangent: Array, inputs: bool) -> RawGradients:
            return pull_inner(self.degree * cotangent * inner ** (self.degree - 1), inputs)

        return self._power(inner), pull

    def diagonal(self, X: Points) -> Array:
        return self._power(self.kernel.diagonal(X))

    @np.errstate(over="ignore")
    def _power(self, inner: Array) -> Array:
        return refuse_overflow(inner**self.degree, self, "Lower the degree, or rescale the inputs.")


@dataclass(frozen=True, repr=False)
class OnColumns(LinearWrapper):
    """k = kernel(x[columns], y[columns]). `columns` is one position or several, counted from 0."""

    columns: ArrayLike

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.kernel.point_kind not in ("vectors", "any"):
            raise InputTypeError(f"OnColumns needs a kernel for numbers, not {self.kernel!r}.")
        columns = np.atleast_1d(self.columns)
        if not (
            columns.dtype.kind in "iu"
            and columns.shape == np.unique(columns).shape != (0,)
            and columns.min() >= 0
        ):
            raise InputError(
                f"columns must be distinct positions counted from 0, not {self.columns!r}."
            )
        object.__setattr__(self, "columns", tuple(columns.tolist()))

    @property
    def point_kind(self) -> PointKind:
        return "vectors"

    def forward(self, X: Array, Y: Array) -> tuple[Array, RawPullback]:
        gram, pull_inner = self.kernel.forward(self._chosen(X), self._chosen(Y))

        def pull(cotangent: Array, inputs: bool) -> RawGradients:
            theta, for_x, for_y = pull_inner(cotangent, inputs)
            if not inputs:
                return theta, 0.0, 0.0
            return theta, self._widened(for_x, X), self._widened(for_y, Y)

        return gram, pull

    def diagonal(self, X: Array) -> Array:
        return self.kernel.diagonal(self._chosen(X))

    def for_data(self, mean: Array, spread: Array, *, standardize: bool) -> Self:
        return super().for_data(self._chosen(mean), self._chosen(spread), standardize=standardize)

    def typical_log_lengths(self, spread: Array) -> Array:
        return super().typical_log_lengths(self._chosen(spread))

    def _chosen(self, values: Array) -> Array:
        columns = np.asarray(self.columns)
        if columns.max() >= values.shape[-1]:
            raise InputError(
                f"OnColumns asks for column {columns.max()}, but the data has "
                f"{values.shape[-1]} columns. Positions are counted from 0."
            )
        return values[..., columns]

    def _widened(self, gradient: Array | float, points: Array) -> Array:
        widened = np.zeros(points.shape)
        widened[:, np.asarray(self.columns)] = gradient
        return widened
