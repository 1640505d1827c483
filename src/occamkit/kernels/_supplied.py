"""Kernels whose values the user supplies, as a matrix or as a function."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from occamkit._arrays import as_float_array, as_input_errors, unmasked
from occamkit._linalg import mirrored
from occamkit._types import Array, Indices
from occamkit.errors import InputError, InputTypeError
from occamkit.kernels._base import Kernel, RawPullback, no_gradients
from occamkit.kernels._points import PointKind, Points

_NEW = -1.0
# A function gives no diagonal of its own, so it is read from blocks of this many rows.
_DIAGONAL_BLOCK = 64


@dataclass(frozen=True, repr=False)
class Precomputed(Kernel):
    """Looks k up in a matrix, as `kernel="precomputed"` does.

    A point is its row of values against the n training points, followed by its own index among
    them, or by -1 if it is new. So points can be reordered and subset like any others.
    """

    @property
    def point_kind(self) -> PointKind:
        return "precomputed"

    @staticmethod
    def points(matrix: Array, *, training: bool) -> Array:
        """Return points (m, n + 1) for k(training, training) or for k(new, training)."""
        indices = np.arange(len(matrix)) if training else np.full(len(matrix), _NEW)
        return np.column_stack([matrix, indices])

    def forward(self, X: Array, Y: Array) -> tuple[Array, RawPullback]:
        if (Y[:, -1] != _NEW).all():
            return np.asfortranarray(X[:, _training_indices(Y)]), no_gradients(self)
        return np.asfortranarray(Y[:, _training_indices(X)].T), no_gradients(self)

    def diagonal(self, X: Array) -> Array:
        return X[np.arange(len(X)), _training_indices(X)]


def _training_indices(points: Array) -> Indices:
    if (points[:, -1] == _NEW).any():
        raise InputError(
            "This needs the kernel between new points, such as k(x, x) for an error bar, which a "
            "precomputed matrix does not hold. Pass the kernel itself, or a function."
        )
    return points[:, -1].astype(np.intp)


@dataclass(frozen=True, repr=False)
class FunctionKernel(Kernel):
    """k = function(X, Y), which returns the (n, m) matrix. A model file cannot hold it."""

    function: Callable[[Any, Any], Any]

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputTypeError(f"FunctionKernel needs a function, not {self.function!r}.")

    @property
    def point_kind(self) -> PointKind:
        return "any"

    def forward(self, X: Points, Y: Points) -> tuple[Array, RawPullback]:
        values = self.function(X, Y)
        with as_input_errors():
            # A copy, because callers overwrite it and the function may have kept it.
            gram = np.array(unmasked(values), dtype=np.float64, order="F")
        if gram.shape != (len(X), len(Y)):
            raise InputError(
                f"The kernel function returned shape {gram.shape} for {len(X)} and {len(Y)} "
                "points. It must return the matrix of k for every pair."
            )
        if not np.isfinite(gram).all():
            raise InputError("The kernel function returned NaN or infinity. Check its formula.")
        return gram, no_gradients(self)

    def diagonal(self, X: Points) -> Array:
        blocks = (X[i : i + _DIAGONAL_BLOCK] for i in range(0, len(X), _DIAGONAL_BLOCK))
        return np.concatenate([[], *(self.forward(block, block)[0].diagonal() for block in blocks)])


def pair_by_pair(function: Callable[[Any, Any], float]) -> Kernel:
    """Return the kernel of a function that takes two single points."""
    return FunctionKernel(partial(_each_pair, function))


def _each_pair(function: Callable[[Any, Any], float], X: Points, Y: Points) -> Array:
    gram = np.empty((len(X), len(Y)))
    for i, x in enumerate(X):
        first = i if Y is X else 0
        values = [function(x, y) for y in Y[first:]]
        if np.size(values[0]) != 1:
            raise InputError(
                f"The kernel function returned shape {np.shape(values[0])} for two single points, "
                "but must return one number. If it takes two arrays of points and returns their "
                "matrix, pass it as occamkit.kernels.FunctionKernel(function)."
            )
        gram[i, first:] = as_float_array(values).ravel()
    return mirrored(gram.T) if Y is X else gram
