"""The search for nearest neighbours, in a scaled Euclidean distance or in a kernel's."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from occamkit._caller import warn
from occamkit._estimator._kernel_blocks import kernel_blocks
from occamkit._estimator._kernel_inputs import Points
from occamkit._types import Array, Indices
from occamkit.errors import DataWarning, InputError
from occamkit.kernels import InnerProduct, Kernel
from occamkit.kernels._distance import Measured, ScaledPoints
from occamkit.kernels._stationary import Stationary
from occamkit.smoothing._rows import blocks, central_point

# With more columns a tree visits most points anyway, and matrix products are faster.
_TREE_COLUMNS = 8
# Squares of larger distances would overflow.
_FARTHEST = 1e150
# Smaller groups of columns, or fewer keys, do not repay a selection in two stages.
_LEAST_GROUP, _FEW_KEYS = 8, 20_000


@dataclass(frozen=True, eq=False)
class NeighborIndex:
    """Points, and the distance between them.

    That is the Euclidean one in units of `scale` (d,), or, with a kernel, the one in its feature
    space: sqrt(k(x, x) - 2 k(x, y) + k(y, y)).
    """

    points: Points
    scale: Array | None = None
    kernel: Kernel | None = None

    def nearest(self, X: Points, count: int) -> Indices:
        """Return the indices (n, count) of the points nearest to each row, nearest first."""
        if self._lengths is None:
            return self._nearest_by_kernel(X, count)
        scaled = self._scaled(X)
        if X.shape[1] <= _TREE_COLUMNS:
            return self._tree.query(scaled.points, count)[1].reshape(len(X), count)
        found = np.empty((len(X), count), dtype=np.intp)
        for block in blocks(len(X), len(self.points), least=128):
            part = Measured(scaled.points[block], norms := scaled.norms[block], norms.max())
            squared = ScaledPoints(self._scaled_points, part).squared_distances()
            found[block] = _smallest(squared.T, count)
        return found

    def distances(self, X: Points, found: Indices) -> Array:
        """Return the distance from each row to the points `found` for it, in their shape."""
        if self.kernel is None:
            scaled, points = self._scaled(X).points, self._scaled_points.points
            gaps = (scaled - points[column] for column in found.T)
            return np.column_stack([np.linalg.norm(gap, axis=1) for gap in gaps])
        squared = self.kernel.diagonal(X)[:, None] + self.kernel.diagonal(self.points)[found]
        for block, gram in kernel_blocks(self.kernel, X, self.points):
            squared[block] -= 2 * np.take_along_axis(gram, found[block], axis=1)
        return np.sqrt(np.maximum(squared, 0))

    @cached_property
    def _lengths(self) -> Array | None:
        """The units in which Euclidean distance gives the right order, if there are any.

        That order stays exact where a kernel's values underflow, or cancel against an offset.
        """
        if isinstance(self.kernel, Stationary):
            return self.kernel._per_input("length_scale", self.points.shape[1])
        if isinstance(self.kernel, InnerProduct) and self.kernel.degree == 1:
            return np.ones(1)
        return self.scale

    @cached_property
    def _center(self) -> Array:
        return central_point(self.points)

    @cached_property
    def _scaled_points(self) -> Measured:
        return self._scaled(self.points)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._scaled_points.points)

    @np.errstate(over="ignore")
    def _scaled(self, X: Array) -> Measured:
        assert self._lengths is not None
        measured = Measured.in_units(X, self._center, self._lengths, 2 * _FARTHEST)
        if measured.largest > _FARTHEST**2:
            raise InputError(
                f"Row {measured.norms.argmax()} is too far from the others to measure its distance "
                "in double precision. Check its values."
            )
        return measured

    def _nearest_by_kernel(self, X: Points, count: int) -> Indices:
        assert self.kernel is not None
        # k(x, x) does not affect the order. Nor does a constant, which would swamp a small k(x, y).
        halves = self.kernel.diagonal(self.points) / 2
        halves -= halves.min()
        found, n_lost = np.empty((len(X), count), dtype=np.intp), 0
        for block, gram in kernel_blocks(self.kernel, X, self.points):
            keys = np.subtract(halves, gram, order="C")
            found[block] = _smallest(keys, count)
            n_lost += int(np.sum(np.ptp(keys, axis=1) == 0))
        if n_lost and count < len(self.points):
            warn(
                f"Under this kernel, {n_lost} rows of X are equally far from every training row, "
                "so their neighbours are arbitrary. Give the kernel a longer length scale.",
                DataWarning,
            )
        return found


def _smallest(keys: Array, count: int) -> Indices:
    """Return the columns of the `count` smallest keys in each row, smallest first."""
    n, m = keys.shape
    rows, size = np.arange(n)[:, None], math.isqrt(m // count)
    if size < _LEAST_GROUP or keys.size < _FEW_KEYS:
        columns = np.argpartition(keys, count - 1, axis=1)[:, :count]
        return columns[rows, keys[rows, columns].argsort(axis=1)]
    # A minimum is far cheaper than a partition. The smallest keys lie in the groups of columns
    # with the smallest minima, or in the few columns left over.
    n_groups = m // size
    minima = keys[:, : size * n_groups].reshape(n, size, n_groups).min(axis=1)
    groups = np.argpartition(minima, count - 1, axis=1)[:, :count, None]
    members = (groups + n_groups * np.arange(size)).reshape(n, -1)
    columns = np.hstack([members, np.tile(np.arange(size * n_groups, m), (n, 1))])
    return columns[rows, _smallest(keys[rows, columns], count)]
