"""Kernels built on a function of each single point: an input map, a factor or a basis."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.errors import InputError, InputTypeError
from occamkit.kernels._base import Kernel, RawGradients, RawPullback, no_input_gradients
from occamkit.kernels._points import PointKind, Points, as_points
from occamkit.kernels._wrappers import LinearWrapper

# The cube root of machine precision, at which a central difference keeps about ten digits.
_STEP = 6e-6


@dataclass(frozen=True, repr=False)
class _WithFunction(LinearWrapper):
    function: Callable[[Any], Any]

    def __post_init__(self) -> None:
        super().__post_init__()
        name = type(self).__name__
        if not callable(self.function):
            raise InputTypeError(f"{name} needs a function, not {self.function!r}.")
        if self.kernel.point_kind == "precomputed":
            raise InputTypeError(f"{name} needs the points, not a precomputed matrix.")


@dataclass(frozen=True, repr=False)
class Mapped(_WithFunction):
    """k = kernel(function(x), function(y)), where `function` maps n points to n points.

    The data's columns say nothing of the mapped ones, so a length scale left open starts at 1.
    """

    @property
    def point_kind(self) -> PointKind:
        return "any"

    def forward(self, X: Points, Y: Points) -> tuple[Array, RawPullback]:
        if not (len(X) and len(Y)):
            return _no_pairs(self, X, Y)
        left, right = self._mapped(X), self._mapped(Y)
        if left.shape[1:] != right.shape[1:]:
            raise InputError("Mapped's function must give every point the same number of columns.")
        gram, pull_inner = self.kernel.forward(left, right)

        def pull(cotangent: Array, inputs: bool) -> RawGradients:
            theta, for_left, for_right = pull_inner(cotangent, inputs)
            if not inputs:
                return theta, 0.0, 0.0
            return theta, *_pull_through(self, self._mapped, (X, for_left), (Y, for_right))

        return gram, pull

    def diagonal(self, X: Points) -> Array:
        return self.kernel.diagonal(self._mapped(X))

    def for_data(self, mean: Array, spread: Array, *, standardize: bool) -> Self:
        return self

    def typical_log_lengths(self, spread: Array) -> Array:
        return np.full(len(self.theta), np.nan)

    def _mapped(self, X: Points) -> Points:
        return _evaluate(self.function, X, self.kernel.point_kind, "Mapped's function")


@dataclass(frozen=True, repr=False)
class Modulated(_WithFunction):
    """k = function(x) kernel(x, y) function(y), where `function` maps n points to n numbers."""

    def forward(self, X: Points, Y: Points) -> tuple[Array, RawPullback]:
        left, right = self._factors(X), self._factors(Y)
        inner, pull_inner = self.kernel.forward(X, Y)

        def pull(cotangent: Array, inputs: bool) -> RawGradients:
            theta, for_x, for_y = pull_inner(cotangent * left * right.T, inputs)
            if not inputs:
                return theta, 0.0, 0.0
            weights = cotangent * inner
            via_x, via_y = _pull_through(
                self, self._factors, (X, matmul(weights, right)), (Y, matmul(weights.T, left))
            )
            return theta, for_x + via_x, for_y + via_y

        return inner * left * right.T, pull

    def diagonal(self, X: Points) -> Array:
        return self.kernel.diagonal(X) * self._factors(X)[:, 0] ** 2

    def _factors(self, X: Points) -> Array:
        factors = _evaluate(self.function, X, "vectors", "Modulated's function")
        if factors.shape[1] != 1:
            raise InputError(
                f"Modulated's function returned shape {factors.shape}. Return one number a point."
            )
        return factors


@dataclass(frozen=True, repr=False)
class BasisKernel(Kernel):
    """k = phi(x) . phi(y), for a fitted transformer or a function that returns the design phi."""

    basis: Any

    def __post_init__(self) -> None:
        if hasattr(self.basis, "transform") and not isinstance(self.basis, type):
            object.__setattr__(self, "basis", _fitted_copy(self.basis))
        elif isinstance(self.basis, type) or not callable(self.basis):
            raise InputTypeError(
                f"BasisKernel needs a fitted basis or a function, not {self.basis!r}."
            )

    @property
    def point_kind(self) -> PointKind:
        return "vectors" if hasattr(self.basis, "n_features_in_") else "any"

    def forward(self, X: Points, Y: Points) -> tuple[Array, RawPullback]:
        if not (len(X) and len(Y)):
            return _no_pairs(self, X, Y)
        left = self._design(X)
        right = left if Y is X else self._design(Y)

        def pull(cotangent: Array, inputs: bool) -> RawGradients:
            if not inputs:
                return np.empty(0), 0.0, 0.0
            sides = (X, matmul(cotangent, right)), (Y, matmul(cotangent.T, left))
            return np.empty(0), *_pull_through(self, self._design, *sides)

        return matmul(left, right.T), pull

    def diagonal(self, X: Points) -> Array:
        return np.square(self._design(X)).sum(axis=1)

    def _design(self, X: Points) -> Array:
        return _evaluate(getattr(self.basis, "transform", self.basis), X, "vectors", "the basis")


def _no_pairs(kernel: Kernel, X: Points, Y: Points) -> tuple[Array, RawPullback]:
    """Serve a model that kept no points, for which a function need not be defined."""
    return np.empty((len(X), len(Y))), lambda *_: (np.zeros_like(kernel.theta), 0.0, 0.0)


def _fitted_copy(basis: Any) -> Any:
    """Return a copy, so that fitting the original again does not change the kernel."""
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(basis)
    except (NotFittedError, TypeError) as error:
        raise InputError(
            f"{basis!r} is not a fitted transformer, and a kernel fits nothing. Pass basis.fit(X)."
        ) from error
    basis = copy.deepcopy(basis)
    # Kernels see bare arrays, about which a transformer that remembers names would warn.
    vars(basis).pop("feature_names_in_", None)
    return basis


def _evaluate(function: Callable[[Any], Any], X: Points, kind: PointKind, name: str) -> Points:
    if not len(X):
        return np.empty(0, dtype=object) if kind in ("strings", "sets") else np.empty((0, 1))
    # The copy protects a model's training points from a function that works in place.
    values = function(X.copy())
    values = values.toarray() if hasattr(values, "toarray") else values
    values = as_points(kind, values, f"The result of {name}")
    if len(values) != len(X):
        raise InputError(
            f"{name} returned {len(values)} rows for {len(X)} points. Return one row a point."
        )
    return values


def _pull_through(
    kernel: Kernel,
    function: Callable[[Array], Array],
    left: tuple[Points, Array | float],
    right: tuple[Points, Array | float],
) -> tuple[Array, Array]:
    """Turn each side's (points, dL/d function(points)) into dL/d points, by central differences.

    Rows do not interact, so one pair of evaluations serves a whole column.
    """
    points = np.concatenate([left[0], right[0]])
    if points.ndim != 2:
        raise no_input_gradients(kernel)
    center = np.median(points, axis=0)
    sizes = [np.median(np.abs(points - center), axis=0), np.ptp(points, axis=0), np.abs(center)]
    steps = _STEP * np.select([size > 0 for size in sizes], sizes, 1.0)
    gradient, n_left = np.empty(points.shape), len(left[0])
    for column, step in enumerate(steps):
        above, below = points.copy(), points.copy()
        step = np.maximum(step, np.spacing(np.abs(points[:, column])))
        above[:, column] += step
        below[:, column] -= step
        slopes = (function(above) - function(below)) / (above - below)[:, [column]]
        gradient[:n_left, column] = np.sum(slopes[:n_left] * left[1], axis=1)
        gradient[n_left:, column] = np.sum(slopes[n_left:] * right[1], axis=1)
    return gradient[:n_left], gradient[n_left:]
