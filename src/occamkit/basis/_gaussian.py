"""Gaussian radial basis functions."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from occamkit._checks import check_count
from occamkit._linalg import column_mean_and_spread
from occamkit._types import Array
from occamkit.basis._base import Basis
from occamkit.basis._centers import cover, mean_spacing
from occamkit.basis._placement import (
    column_range,
    even_grid,
    in_units_of,
    positions_per_column,
    positive_per_column,
)


class Gaussian(Basis):
    """Bumps exp(-|(x - center) / width|² / 2) in all the inputs jointly. They fade to 0 far away.

    Parameters
    ----------
    n_centers : how many centres to place. One varying column gets an even grid over its range.
        Several get k-means centres of the standardised rows, at most one for each distinct row.
    centers : (m, d) centres in the units of X, or (m,) for one column, in place of `n_centers`.
    width : the standard deviation of a bump in the units of X: one number, or one per column.
        None sets it to the spacing of the centres, and ignores constant columns.

    Attributes
    ----------
    centers_, width_ : (m, d) and (d,), in the units of X. A width of 0 marks an ignored column.
    n_features_out_ : m.

    Examples
    --------
    >>> from occamkit.basis import Gaussian
    >>> Gaussian(3).fit([[0], [10]]).transform([[5]]).round(2)
    array([[0.61, 1.  , 0.61]])
    """

    def __init__(
        self,
        n_centers: int = 10,
        *,
        centers: ArrayLike | None = None,
        width: ArrayLike | None = None,
    ) -> None:
        self.n_centers = n_centers
        self.centers = centers
        self.width = width

    def _place(self, X: Array) -> int:
        check_count(n_centers=self.n_centers)
        d = X.shape[1]
        mean, spread = column_mean_and_spread(X)
        reach = 0.0
        if self.centers is not None:
            centers = positions_per_column("centers", self.centers, d, shared=False)
        elif np.count_nonzero(spread) <= 1:
            self._check_size(len(X), self.n_centers)
            centers = even_grid(*column_range(X), self.n_centers)
        else:
            self._check_size(len(X), min(len(X), self.n_centers))
            standard, reach = cover(in_units_of(X - mean, spread), self.n_centers)
            centers = mean + spread * standard
        if self.width is None:
            # In many dimensions the rows lie farther from the centres than these from each other.
            spacing = max(mean_spacing(in_units_of(centers - mean, spread)), reach)
            self.width_ = spread * (spacing or 1.0)
        else:
            self.width_ = positive_per_column("width", self.width, d)
        self.centers_ = centers
        return len(centers)

    def _evaluate(self, X: Array) -> Array:
        # Shifting before dividing keeps the digits of columns with a large offset.
        origin = self.centers_[0]
        points = in_units_of(X - origin, self.width_)
        centers = in_units_of(self.centers_ - origin, self.width_)
        return np.exp(-0.5 * cdist(points, centers, "sqeuclidean"))

    def _names(self, inputs: list[str]) -> list[str]:
        return [f"gaussian{j}" for j in range(len(self.centers_))]
