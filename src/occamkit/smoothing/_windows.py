"""Parzen windows: the weight that each training point has at a new one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from occamkit._arrays import as_float_array
from occamkit._estimator._kernel_blocks import kernel_blocks
from occamkit._estimator._kernel_inputs import Points
from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.errors import InputError, NumericalError
from occamkit.kernels import Kernel
from occamkit.kernels._distance import Measured
from occamkit.smoothing._rows import blocks, central_point

# Beyond this many bandwidths from the centre, expanding |x - z|^2 would cost eight digits.
_EXPANDABLE = 1e4
# Squares of distances beyond this many bandwidths would overflow.
_FARTHEST = 1e150
# Smaller weights add nothing to a sum that holds a 1, and would slow it with subnormal numbers.
_LEAST_LOG_WEIGHT = -300.0


@dataclass(frozen=True)
class GaussianWindows:
    """Points z in units of the bandwidths, with the weights w exp(-|x - z|^2 / 2) at x.

    constants : log(w) - |z|^2 / 2, or None if some |z| is too large to expand the square.
    """

    center: Array
    bandwidth: Array
    scaled: Array
    log_weights: Array
    constants: Array | None

    @classmethod
    def of(cls, points: Array, weights: Array, bandwidth: Array, center: Array) -> Self:
        scaled, norms, largest = _in_bandwidths(points, center, bandwidth)
        log_weights = np.log(weights)
        expands = largest < _EXPANDABLE**2 or np.abs(scaled).max() < _EXPANDABLE
        constants = log_weights - norms / 2 if expands else None
        return cls(center, bandwidth, scaled, log_weights, constants)

    def in_range(self) -> bool:
        """Say whether `log_weights_at` the points themselves are safe to exponentiate unshifted."""
        if self.constants is None:
            return False
        # |x . z - |z|^2 / 2| is at most 1.5 times the largest squared length.
        reach = 3 * (self.log_weights - self.constants).max() + np.abs(self.log_weights).max()
        return bool(reach < -_LEAST_LOG_WEIGHT)

    def log_weights_at(self, scaled: Array) -> tuple[Array, Array]:
        """Return the log weights at m scaled points, as a matrix (m, n) plus a number a row."""
        if self.constants is None:
            squared = cdist(scaled, self.scaled, "sqeuclidean")
            return self.log_weights - squared / 2, np.zeros(len(scaled))
        # Keeping |x|^2 apart lets a point far from the data still tell which row is nearest.
        logs = matmul(self.scaled, scaled.T).T
        logs += self.constants
        return logs, -np.einsum("ij,ij->i", scaled, scaled) / 2

    def weights_at(self, X: Array) -> Iterator[tuple[slice, Array, Array]]:
        """Yield rows of X, their weights relative to the largest, and the log of that largest."""
        scaled = _in_bandwidths(X, self.center, self.bandwidth).points
        for block in blocks(len(X), len(self.scaled)):
            logs, offsets = self.log_weights_at(scaled[block])
            weights, largest = relative_weights(logs)
            yield block, weights, offsets + largest


def relative_weights(logs: Array) -> tuple[Array, Array]:
    """Return exp(logs - largest) in place, and each row's largest log."""
    largest = logs.max(axis=1)
    logs -= largest[:, None]
    # Against a scalar, clip is three times as fast as maximum.
    logs.clip(_LEAST_LOG_WEIGHT, 0.0, out=logs)
    return np.exp(logs, out=logs), largest


@np.errstate(over="ignore")
def _in_bandwidths(X: Array, center: Array, bandwidth: Array) -> Measured:
    return Measured.in_units(X, center, bandwidth, _FARTHEST)


def shares(
    X: Points, points: Points, weights: Array, bandwidth: Array | None, kernel: Kernel | None
) -> Iterator[tuple[Array, Array]]:
    """Yield, for blocks of X, each training point's share of the weight, and the total's log.

    The window is the `kernel` if there is one, and otherwise Gaussian.
    """
    if kernel is None:
        assert bandwidth is not None
        windows = GaussianWindows.of(points, weights, bandwidth, central_point(points))
        for _, values, log_units in windows.weights_at(X):
            totals = values.sum(axis=1, keepdims=True)
            yield np.divide(values, totals, out=values), log_units + np.log(totals[:, 0])
        return
    for block, values in kernel_blocks(kernel, X, points):
        if values.min() < 0:
            raise InputError(
                f"{kernel!r} has negative values, which cannot be the weights of an average. Use a "
                "kernel that is never negative, such as RBF() or Exp(kernel)."
            )
        values = values * weights
        totals = values.sum(axis=1, keepdims=True)
        if totals.min() < np.finfo(float).tiny:
            raise NumericalError(
                f"The kernel is 0 between row {block.start + totals.argmin()} of X and every "
                "training row, so there is nothing to average. Give the kernel a longer length "
                "scale, or use bandwidth instead of kernel, which works at any distance."
            )
        yield values / totals, np.log(totals[:, 0])


def check_bandwidth(bandwidth: ArrayLike, n_columns: int, *, finite: bool = False) -> Array:
    """Return one bandwidth for each column. Infinity, if allowed, switches its column off."""
    values = as_float_array(bandwidth)
    valid = (values > 0) & ~(finite & np.isinf(values))
    if values.shape not in ((), (1,), (n_columns,)) or not valid.all():
        raise InputError(
            f"bandwidth must be a positive number, or one for each of the {n_columns} columns, "
            f"not {bandwidth!r}."
        )
    return np.full(n_columns, values)
