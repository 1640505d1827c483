"""Bases of one variable, applied to several columns."""

from abc import abstractmethod
from itertools import product

import numpy as np

from occamkit._checks import check_choice
from occamkit._types import Array
from occamkit.basis._base import Basis

# The temporaries of one block take as much memory as this many rows of the design.
_WORKSPACE_ROWS = 64


class ColumnwiseBasis(Basis):
    """m functions of each column: side by side (d m), or with all their products ((m + 1)^d - 1).

    Products include those of fewer than d columns, so the main effects stay in the design.
    """

    interactions: bool

    def _place(self, X: Array) -> int:
        check_choice("interactions", self.interactions, (True, False))
        d, m = X.shape[1], int(self._count_functions(X.shape[1]))
        count = (m + 1) ** d - 1 if self.interactions else d * m
        self._check_size(_WORKSPACE_ROWS, count)
        self._place_functions(X)
        return count

    def _evaluate(self, X: Array) -> Array:
        parts = self._evaluate_columns(X)
        if not self.interactions:
            return parts.reshape(len(X), -1)
        design = ones = np.ones((len(X), 1))
        for part in parts.swapaxes(0, 1):
            design = (design[:, :, None] * np.hstack([ones, part])[:, None, :]).reshape(len(X), -1)
        return design[:, 1:]

    def _names(self, inputs: list[str]) -> list[str]:
        parts = [[f"{label}({name})" for label in self._labels()] for name in inputs]
        if not self.interactions:
            return [name for part in parts for name in part]
        terms = product(*(["", *part] for part in parts))
        return [" ".join(filter(None, term)) for term in terms][1:]

    @abstractmethod
    def _count_functions(self, n_inputs: int) -> int:
        """Check the arguments, and return m."""

    @abstractmethod
    def _place_functions(self, X: Array) -> None:
        """Set the fitted attributes."""

    @abstractmethod
    def _evaluate_columns(self, X: Array) -> Array:
        """Return the m functions of each column, (n, d, m)."""

    @abstractmethod
    def _labels(self) -> list[str]:
        """Return a name for each of the m functions."""
