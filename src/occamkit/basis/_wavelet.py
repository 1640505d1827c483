"""Wavelet basis functions."""

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import check_choice, check_count
from occamkit._types import Array
from occamkit.basis._columnwise import ColumnwiseBasis
from occamkit.basis._placement import (
    check_increasing,
    column_range,
    in_units_of,
    positions_per_column,
)
from occamkit.errors import InputError

# No design of more levels fits in any memory, and this keeps 2^n_levels cheap to compute.
_MAX_LEVELS = 64
# In standard deviations. The Ricker wavelet has underflowed to zero by here.
_RICKER_REACH = 40.0


class Wavelet(ColumnwiseBasis):
    """Wavelets 2^(j/2) ψ(2^j u - k) of each column, with u its position in `bounds`, from 0 to 1.

    Level j = 0 … n_levels - 1 has the shifts k = 0 … 2^j - 1, and ∫ψ = 0, ∫ψ² = 1.

    Parameters
    ----------
    n_levels : the number of scales. A column gets 2^n_levels - 1 features.
    family : "haar" is +1 on the first half of its cell and -1 on the second. It is orthonormal,
        and keeps its end values beyond the bounds. "ricker", the Mexican hat, is smooth, is not
        orthogonal, and fades to 0; its central lobe spans two cells.
    bounds : (low, high) in the units of X, each one number or one per column. None uses the
        range of the training rows.
    interactions : whether to add the products of different columns' functions.

    Attributes
    ----------
    origin_, extent_ : (d,), with u = (x - origin_) / extent_. 0 marks an ignored column.
    n_features_out_ : the number of features.

    Examples
    --------
    >>> from occamkit.basis import Wavelet
    >>> Wavelet(2).fit([[0], [8]]).transform([[1]]).round(2)
    array([[1.  , 1.41, 0.  ]])
    """

    def __init__(
        self,
        n_levels: int = 4,
        *,
        family: str = "haar",
        bounds: ArrayLike | None = None,
        interactions: bool = False,
    ) -> None:
        self.n_levels = n_levels
        self.family = family
        self.bounds = bounds
        self.interactions = interactions

    def _count_functions(self, n_inputs: int) -> int:
        check_count(n_levels=self.n_levels)
        check_choice("family", self.family, ("haar", "ricker"))
        return 2 ** min(int(self.n_levels), _MAX_LEVELS) - 1

    def _place_functions(self, X: Array) -> None:
        if self.bounds is None:
            self.origin_, self.extent_ = column_range(X)
            return
        bounds = positions_per_column("bounds", self.bounds, X.shape[1], shared=True)
        if len(bounds) != 2:
            raise InputError(f"bounds has {len(bounds)} entries, but needs two: (low, high).")
        check_increasing("bounds", bounds)
        self.origin_, self.extent_ = bounds[0], bounds[1] - bounds[0]

    def _evaluate_columns(self, X: Array) -> Array:
        origin, extent = self.origin_[:, None], self.extent_[:, None]
        cells = 2 ** np.repeat(np.arange(self.n_levels), 2 ** np.arange(self.n_levels))
        shifts = np.arange(1, len(cells) + 1) - cells
        u = in_units_of(X[:, :, None] - origin, extent)
        if self.family == "ricker":
            return np.sqrt(cells) * _ricker(cells * u - shifts)
        # Rounding must not choose the side for a value on a jump, as those of a lattice are.
        rounding = in_units_of(4 * np.spacing(abs(origin) + extent), extent)
        u = np.clip(u + rounding, 0, np.nextafter(1.0, 0.0))
        return np.sqrt(cells) * _haar(cells * u - shifts)

    def _labels(self) -> list[str]:
        return [f"{self.family}{j}_{k}" for j in range(self.n_levels) for k in range(2**j)]


def _haar(t: Array) -> Array:
    return 1.0 * (t >= 0) - 2.0 * (t >= 0.5) + (t >= 1)


def _ricker(t: Array) -> Array:
    z = np.clip(t - 0.5, -_RICKER_REACH, _RICKER_REACH)
    return np.sqrt(4 / (3 * np.sqrt(np.pi))) * (1 - z * z) * np.exp(-z * z / 2)
