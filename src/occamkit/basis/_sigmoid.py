"""Sigmoid basis functions."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from occamkit._checks import check_count
from occamkit._types import Array
from occamkit.basis._columnwise import ColumnwiseBasis
from occamkit.basis._placement import (
    column_range,
    even_grid,
    in_units_of,
    positions_per_column,
    positive_per_column,
)


class Sigmoid(ColumnwiseBasis):
    """Smooth steps 1 / (1 + exp(-(x - center) / width)) in each column. They level off far away.

    Parameters
    ----------
    n_centers : how many steps to space evenly over each column's range.
    centers : (m, d) positions in the units of X, or (m,) for all columns, in place of `n_centers`.
    width : in the units of X: one number, or one per column. None is half the centres' spacing.
    interactions : whether to add the products of different columns' functions.

    Attributes
    ----------
    centers_, width_ : (m, d) and (d,), in the units of X. A width of 0 marks an ignored column.
    n_features_out_ : the number of features.

    Examples
    --------
    >>> from occamkit.basis import Sigmoid
    >>> Sigmoid(3).fit([[0], [10]]).transform([[5]]).round(2)
    array([[0.88, 0.5 , 0.12]])
    """

    def __init__(
        self,
        n_centers: int = 10,
        *,
        centers: ArrayLike | None = None,
        width: ArrayLike | None = None,
        interactions: bool = False,
    ) -> None:
        self.n_centers = n_centers
        self.centers = centers
        self.width = width
        self.interactions = interactions

    def _count_functions(self, n_inputs: int) -> int:
        check_count(n_centers=self.n_centers)
        if self.centers is None:
            return self.n_centers
        return len(positions_per_column("centers", self.centers, n_inputs, shared=True))

    def _place_functions(self, X: Array) -> None:
        low, extent = column_range(X)
        if self.centers is None:
            centers = even_grid(low, extent, self.n_centers)
        else:
            centers = positions_per_column("centers", self.centers, X.shape[1], shared=True)
        if self.width is None:
            spacing = np.ptp(centers, axis=0) / max(len(centers) - 1, 1)
            self.width_ = np.where(spacing > 0, spacing, extent / 2) / 2
        else:
            self.width_ = positive_per_column("width", self.width, X.shape[1])
        self.centers_ = centers

    def _evaluate_columns(self, X: Array) -> Array:
        return expit(in_units_of(X[:, :, None] - self.centers_.T, self.width_[:, None]))

    def _labels(self) -> list[str]:
        return [f"sigmoid{j}" for j in range(len(self.centers_))]
