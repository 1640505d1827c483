"""Training rows with their copies merged, so that a weight of k and k copies are one thing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import check_sample_weight
from occamkit._estimator._kernel_blocks import spread_rows
from occamkit._estimator._kernel_inputs import Points, weighted_mean_and_spread
from occamkit._estimator._repeats import COPIED_SHARE, comparable_rows, has_measurements
from occamkit._types import Array, Indices, Mask
from occamkit.kernels import Kernel

# A block of this many values stays in the second-level cache.
_BLOCK_DOUBLES = 2**16


@dataclass(frozen=True)
class Rows:
    """The distinct pairs (point, target), in an order that does not depend on the order given.

    targets : (n, t); t is 0 for a density, and classes are indicator columns.
    weights : (n,) the total weight of each pair's copies, above zero.
    left_out : (n,) how much of that weight leave-one-out removes. Copies of a measurement would
        predict each other perfectly, so they all go. Of a setting that recurs, one row goes.
    """

    points: Points
    targets: Array
    weights: Array
    left_out: Array

    @classmethod
    def merge(
        cls,
        points: Points,
        targets: Array,
        sample_weight: ArrayLike | None = None,
        kernel: Kernel | None = None,
    ) -> Self:
        given = check_sample_weight(sample_weight, len(points))
        weights = np.ones(len(points)) if given is None else given
        used = np.flatnonzero(weights)
        if len(used) < len(points):
            points, targets, weights = points[used], targets[used], weights[used]
        values = identifying_values(points, kernel)
        places = number_rows(values)
        pairs = number_rows(np.column_stack([places, targets]))
        first = np.unique(pairs, return_index=True)[1]
        weights = np.bincount(pairs, weights).astype(np.float64)

        agree = np.mean(np.bincount(places[first]) == 1) >= COPIED_SHARE
        are_copies = agree and weights.max() > 1 and has_measurements(values)
        left_out = weights if are_copies else np.minimum(weights, 1)
        return cls(points[first], targets[first], weights, left_out)

    def __len__(self) -> int:
        return len(self.weights)

    def sample(self, size: int | None) -> Indices:
        """Return at most `size` rows, spread through their sorted order."""
        return spread_rows(len(self), size)

    def subset(self, size: int | None) -> Self:
        return self[self.sample(size)]

    def __getitem__(self, kept: Indices | Mask) -> Self:
        return replace(self, **{name: values[kept] for name, values in vars(self).items()})

    def mean_and_spread(self, kernel: Kernel) -> tuple[Array, Array]:
        """Return the weighted mean and standard deviation of the columns, if there are any."""
        if self.points.ndim == 1 or kernel.point_kind == "precomputed":
            return np.empty(0), np.empty(0)
        return weighted_mean_and_spread(self.points, self.weights)


def identifying_values(points: Points, kernel: Kernel | None) -> Array:
    """Return rows of numbers that are equal where the points are."""
    # A precomputed row's values sort it beside its neighbours, which its hash would not.
    precomputed = kernel is not None and kernel.point_kind == "precomputed"
    return points[:, :-1] if precomputed else comparable_rows(kernel, points)


def number_rows(values: Array) -> Indices:
    """Return each row's rank among the distinct rows."""
    distinct, ranks = np.unique(values[:, 0], return_inverse=True)
    if len(distinct) == len(values) or values.shape[1] == 1:
        return ranks
    # Rows sort far faster as bytes than as records. Big-endian floats then order as numbers do,
    # once a negative one has all its bits flipped and any other its sign bit.
    bits = np.add(values, 0.0, order="C").view(np.int64)
    bits ^= (bits >> 63) | np.iinfo(np.int64).min
    keys = bits.astype(">i8").view(f"V{8 * values.shape[1]}").ravel()
    return np.unique(keys, return_inverse=True)[1]


def central_point(points: Array) -> Array:
    """Return the median of a few rows: an origin that is cheap, and that outliers cannot move."""
    some = np.sort(points[:: 1 + len(points) // 9], axis=0)
    return some[len(some) // 2]


def indicators(codes: Indices, n_classes: int) -> Array:
    """Return a row of zeros for each code, with 1 in its class's column."""
    return (codes[:, None] == np.arange(n_classes)).astype(np.float64)


def blocks(n_rows: int, width: int, least: int = 16) -> Iterator[slice]:
    """Cut rows of `width` values each into blocks, so that no n x n matrix is ever held."""
    size = max(least, _BLOCK_DOUBLES // width)
    return (slice(start, start + size) for start in range(0, n_rows, size))
