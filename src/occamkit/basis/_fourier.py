"""Fourier basis functions."""

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import check_count
from occamkit._types import Array
from occamkit.basis._columnwise import ColumnwiseBasis
from occamkit.basis._placement import column_range, in_units_of, positive_per_column


class Fourier(ColumnwiseBasis):
    """sin and cos of 2πk (x - origin) / period in each column, for k = 1 … n_frequencies.

    Parameters
    ----------
    n_frequencies : the number of harmonics, each of which gives two features.
    period : in the units of X: one number, or one per column. The origin is then 0. None
        assumes no cycle: the period is twice the column's range, so that the fit may differ at
        its two ends, and beyond them the features keep their end values.
    interactions : whether to add the products of different columns' functions.

    Attributes
    ----------
    origin_, period_ : (d,), in the units of X. A period of 0 marks an ignored column.
    n_features_out_ : the number of features.

    Examples
    --------
    >>> from occamkit.basis import Fourier
    >>> Fourier(1, period=24).fit_transform([[3], [6]]).round(2).tolist()
    [[0.71, 0.71], [1.0, 0.0]]
    """

    def __init__(
        self, n_frequencies: int = 5, *, period: ArrayLike | None = None, interactions: bool = False
    ) -> None:
        self.n_frequencies = n_frequencies
        self.period = period
        self.interactions = interactions

    def _count_functions(self, n_inputs: int) -> int:
        check_count(n_frequencies=self.n_frequencies)
        return 2 * self.n_frequencies

    def _place_functions(self, X: Array) -> None:
        if self.period is None:
            self.origin_, extent = column_range(X)
            self.period_ = 2 * extent
        else:
            self.period_ = positive_per_column("period", self.period, X.shape[1])
            self.origin_ = np.zeros(X.shape[1])

    def _evaluate_columns(self, X: Array) -> Array:
        if self.period is None:
            turns = np.clip(in_units_of(X - self.origin_, self.period_), 0, 0.5)
        else:
            # The remainder is exact, so a timestamp loses no digits of its phase.
            turns = np.fmod(X, self.period_) / self.period_
        angles = 2 * np.pi * turns[:, :, None] * np.arange(1, self.n_frequencies + 1)
        return np.stack([np.sin(angles), np.cos(angles)], axis=3).reshape(*X.shape, -1)

    def _labels(self) -> list[str]:
        return [f"{wave}{k + 1}" for k in range(self.n_frequencies) for wave in ("sin", "cos")]
