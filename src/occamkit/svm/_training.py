"""Training rows under a kernel, and their division into folds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from occamkit._estimator._kernel_inputs import mean_and_spread, weighted_mean_and_spread
from occamkit._estimator._repeats import comparable_rows, replicate_groups
from occamkit._types import Array, Indices, Mask
from occamkit.kernels import Kernel
from occamkit.svm._expansion import Expansion, stored_points
from occamkit.svm._matrix import AnyPoints, Centers, KernelMatrix

_FOLDS = 5


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """Points of positive weight, with their targets or class numbers `y`."""

    kernel: Kernel
    origin: Array | None
    points: AnyPoints
    y: NDArray[Any]
    weights: Array

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Indices | Mask) -> Self:
        return replace(self, points=self.points[rows], y=self.y[rows], weights=self.weights[rows])

    def matrix(self) -> KernelMatrix:
        return Centers(self.kernel, self.points, self.origin).against(self.points)

    def expansion(
        self, support: Indices, coef: Array, intercept: Array, pair_sizes: Indices | None = None
    ) -> Expansion:
        points = stored_points(self.kernel, self.points[support])
        return Expansion(self.kernel, points, self.origin, coef, intercept, pair_sizes)

    def held_out(self, strata: Indices, rng: np.random.Generator) -> Iterator[Mask]:
        """Yield the rows of each fold. Every stratum keeps a row outside every fold.

        Repeats of a point share a fold, or each would give the other away.
        """
        keys = np.column_stack([self._point_numbers(), strata])
        _, first, units = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        unit_strata = strata[first]
        # Shuffled by first appearance, so that a weight and as many copies give the same folds.
        shuffled = np.argsort(first)[rng.permutation(len(first))]
        dealt = shuffled[np.argsort(unit_strata[shuffled], kind="stable")]
        folds = np.empty(len(first), dtype=np.intp)
        folds[dealt] = np.arange(len(first)) % _FOLDS
        folds[np.bincount(unit_strata)[unit_strata] == 1] = -1
        for fold in np.unique(folds[folds >= 0]):
            yield folds[units.ravel()] == fold

    def _point_numbers(self) -> Indices:
        rows = self.points
        if sparse.issparse(rows):
            # Rows that agree in a random projection are equal.
            rows = rows @ np.random.default_rng(0).normal(size=(rows.shape[1], 1))
        groups = replicate_groups(comparable_rows(self.kernel, rows))
        return np.arange(len(self)) if groups is None else groups


def adapted(kernel: Kernel, points: AnyPoints, weights: Array) -> Kernel:
    """Return the kernel with what the user left open filled in from the weighted points."""
    mean, spread = mean_and_spread(kernel, points)
    if len(mean) and np.ptp(weights):
        mean, spread = weighted_mean_and_spread(points, weights)
    return kernel.for_data(mean, spread, standardize=True)
