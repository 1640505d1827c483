"""Spline basis functions."""

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import check_choice, check_count
from occamkit._types import Array
from occamkit.basis._bsplines import bsplines
from occamkit.basis._columnwise import ColumnwiseBasis
from occamkit.basis._placement import (
    check_increasing,
    column_extremes,
    column_range,
    even_grid,
    positions_per_column,
)
from occamkit.errors import InputError

_EXTRAPOLATIONS = ("constant", "linear", "continue", "periodic", "error")


class Spline(ColumnwiseBasis):
    """B-splines of each column: polynomial pieces that join smoothly at the knots.

    Parameters
    ----------
    n_knots : how many knots to place in each column, counting both ends of its range.
    degree : the degree of the pieces.
    knots : "uniform", "quantile", or rising positions in the units of X, in place of `n_knots`:
        (k, d), or (k,) for all columns. If quantiles tie, those of the distinct values are used.
    extrapolation : what happens beyond the outer knots. "constant" keeps the end values, "linear"
        follows the tangent, "continue" extends the last piece, "periodic" repeats, and "error"
        raises an error.
    include_bias : whether to keep each column's last spline. With it they sum to one, and so
        repeat a model's intercept.
    interactions : whether to add the products of different columns' functions.

    Attributes
    ----------
    knots_ : (k, d), in the units of X. Equal knots mark an ignored column.
    n_features_out_ : the number of features.

    Examples
    --------
    >>> from occamkit.basis import Spline
    >>> Spline(n_knots=3, degree=1).fit([[0], [10]]).transform([[2]]).round(2)
    array([[0.6, 0.4]])
    """

    def __init__(
        self,
        n_knots: int = 5,
        degree: int = 3,
        *,
        knots: str | ArrayLike = "uniform",
        extrapolation: str = "constant",
        include_bias: bool = False,
        interactions: bool = False,
    ) -> None:
        self.n_knots = n_knots
        self.degree = degree
        self.knots = knots
        self.extrapolation = extrapolation
        self.include_bias = include_bias
        self.interactions = interactions

    def _count_functions(self, n_inputs: int) -> int:
        check_count(minimum=2, n_knots=self.n_knots)
        check_count(minimum=0, degree=self.degree)
        check_choice("extrapolation", self.extrapolation, _EXTRAPOLATIONS)
        check_choice("include_bias", self.include_bias, (True, False))
        if isinstance(self.knots, str):
            check_choice("knots", self.knots, ("uniform", "quantile"))
            count = self._count_splines(self.n_knots)
        else:
            count = self._count_splines(len(self._given_knots(n_inputs)))
        if not count:
            raise InputError("These arguments leave no spline but the constant. Add a knot.")
        return count

    def _count_splines(self, n_knots: int) -> int:
        overhang = 0 if self.extrapolation == "periodic" else self.degree
        return n_knots - 2 + overhang + bool(self.include_bias)

    def _given_knots(self, n_inputs: int) -> Array:
        knots = positions_per_column("knots", self.knots, n_inputs, shared=True)
        check_increasing("knots", knots)
        return knots

    def _place_functions(self, X: Array) -> None:
        if not isinstance(self.knots, str):
            self.knots_ = self._given_knots(X.shape[1])
            return
        low, extent = column_range(X)
        knots = even_grid(low, extent, self.n_knots)
        if self.knots == "quantile":
            for column in np.flatnonzero(extent):
                knots[:, column] = _distinct_quantiles(X[:, column], self.n_knots)
        knots[-1] = np.where(extent > 0, column_extremes(X)[1], low)
        if (tied := (extent > 0) & ~(np.diff(knots, axis=0) > 0).all(axis=0)).any():
            raise InputError(
                f"Column {tied.argmax()} varies too little in double precision for {self.n_knots} "
                "distinct knots. Round it, or ask for fewer knots."
            )
        self.knots_ = knots

    def _evaluate_columns(self, X: Array) -> Array:
        knots, varies = self.knots_, self.knots_[0] < self.knots_[-1]
        if self.extrapolation == "error":
            outside = varies & ((knots[0] > X) | (knots[-1] < X))
            for row, column in np.argwhere(outside)[:1]:
                raise InputError(
                    f"Column {column} holds {X[row, column]}, beyond its knots from "
                    f"{knots[0, column]} to {knots[-1, column]}. Widen the knots, or choose "
                    "another extrapolation."
                )
        if self.degree == 0:
            # Steps jump at the knots, so rounding must not choose the side for a value on one.
            X = X + 4 * np.spacing(np.abs(knots).max(axis=0))
        knots = np.where(varies, knots, np.arange(len(knots))[:, None])
        splines = bsplines(X, knots, self.degree, self.extrapolation)
        splines[:, ~varies] = 0.0
        return splines if self.include_bias else splines[:, :, :-1]

    def _labels(self) -> list[str]:
        return [f"spline{j}" for j in range(self._count_splines(len(self.knots_)))]


def _distinct_quantiles(x: Array, size: int) -> Array:
    levels = np.linspace(0, 1, size)
    quantiles = np.quantile(x, levels)
    return quantiles if (np.diff(quantiles) > 0).all() else np.quantile(np.unique(x), levels)
