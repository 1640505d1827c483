"""The dual problems, all in one form. With b the signed coefficients (m, n_variables),

    maximise  sum(targets * b) - trace(b K b') / 2,

within bounds and with certain sums of b fixed. Its gradient, targets - b K, is the `residual`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._types import Array, Indices, Mask

# `_smo` is imported where it is used, so that a fitted machine predicts without loading numba.


class Dual(ABC):
    """points : (n_variables,) the row of the kernel matrix that each variable multiplies."""

    points: Indices
    targets: Array
    upper: Array

    def by_point(self, variables: Indices | slice, coef: Array, n_points: int) -> Array:
        """Return the sum (m, n_points) of these variables' coefficients at each point."""
        sums = [np.bincount(self.points[variables], row, n_points) for row in coef]
        return np.array(sums, dtype=np.float64)

    @abstractmethod
    def gap(self, coef: Array, residual: Array) -> float:
        """Return the largest violation of the KKT conditions."""

    @abstractmethod
    def violators(self, coef: Array, residual: Array, count: int) -> Indices:
        """Return at most `count` variables, among them those that set the gap."""

    @abstractmethod
    def free(self, coef: Array) -> Mask:
        """Mark the variables that are not held by their bounds."""

    @abstractmethod
    def improve(
        self,
        chosen: Indices,
        gram: NDArray[Any],
        coef: Array,
        residual: Array,
        tol: float,
        max_steps: int,
    ) -> int:
        """Run SMO in place on the sorted variables `chosen`, to which the arrays are cut."""


@dataclass(frozen=True, eq=False)
class BoxDual(Dual):
    """One function (m = 1), whose variables between two neighbouring `edges` have a fixed sum.

    With `n_machines` above 1, it is that many separate problems of equally many such groups.
    """

    points: Indices
    targets: Array
    lower: Array
    upper: Array
    edges: Indices
    n_machines: int = 1

    def gap(self, coef: Array, residual: Array) -> float:
        return max(up.max() + down.max() for _, up, down in self._pulls(coef, residual))

    def violators(self, coef: Array, residual: Array, count: int) -> Indices:
        share, found = count // (2 * len(self.edges) - 2), []
        for start, up, down in self._pulls(coef, residual):
            found += [start + _largest(up, share, above=-down.max())]
            found += [start + _largest(down, share, above=-up.max())]
        return np.unique(np.concatenate(found))

    def free(self, coef: Array) -> Mask:
        return (self.lower < coef[0]) & (coef[0] < self.upper)

    def improve(
        self,
        chosen: Indices,
        gram: NDArray[Any],
        coef: Array,
        residual: Array,
        tol: float,
        max_steps: int,
    ) -> int:
        from occamkit.svm._smo import improve_pairs

        lower, upper = self.lower[chosen], self.upper[chosen]
        edges = np.searchsorted(chosen, self.edges)
        return improve_pairs(gram, residual[0], coef[0], lower, upper, edges, tol, max_steps)

    def multipliers(self, coef: Array, residual: Array) -> Array:
        """Return the Lagrange multiplier of each fixed sum.

        It is the residual of the free variables. With none, it is the middle of the interval
        that the KKT conditions allow, or the one end that the interval has.
        """
        free, starts, slope = self.free(coef), self.edges[:-1], residual[0]
        high = np.maximum.reduceat(np.where(coef[0] < self.upper, slope, -np.inf), starts)
        low = np.minimum.reduceat(np.where(coef[0] > self.lower, slope, np.inf), starts)
        middle = (np.where(high > -np.inf, high, low) + np.where(low < np.inf, low, high)) / 2
        n_free = np.add.reduceat(free, starts, dtype=np.intp)
        return np.divide(np.add.reduceat(slope * free, starts), n_free, middle, where=n_free > 0)

    def _pulls(self, coef: Array, residual: Array) -> Iterator[tuple[int, Array, Array]]:
        """Yield each group's start, and the slope of raising and of lowering each variable."""
        from occamkit.svm._smo import slopes

        up, down = slopes(residual[0], coef[0], self.lower, self.upper)
        for start, stop in pairwise(self.edges):
            yield start, up[start:stop], down[start:stop]


@dataclass(frozen=True, eq=False)
class JointDual(Dual):
    """Crammer and Singer's machine: a function a class, and each point's coefficients sum to 0."""

    points: Indices
    targets: Array
    upper: Array

    def gap(self, coef: Array, residual: Array) -> float:
        return float(self._violations(coef, residual).max())

    def violators(self, coef: Array, residual: Array, count: int) -> Indices:
        return _largest(self._violations(coef, residual), count, above=0.0)

    def free(self, coef: Array) -> Mask:
        return np.count_nonzero(coef < self.upper, axis=0) > 1

    def improve(
        self,
        chosen: Indices,
        gram: NDArray[Any],
        coef: Array,
        residual: Array,
        tol: float,
        max_steps: int,
    ) -> int:
        from occamkit.svm._smo import improve_class_pairs

        upper = self.upper.take(chosen, axis=1)
        return improve_class_pairs(gram, residual, coef, upper, tol, max_steps)

    def _violations(self, coef: Array, residual: Array) -> Array:
        return np.where(coef < self.upper, residual, -np.inf).max(axis=0) - residual.min(axis=0)


def _largest(values: Array, count: int, *, above: float) -> Indices:
    candidates = np.flatnonzero(values > above)
    if len(candidates) <= count:
        return candidates
    return candidates[np.argpartition(values[candidates], -count)[-count:]]
