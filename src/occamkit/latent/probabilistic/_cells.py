"""A table with missing cells, in the form that the probabilistic PCAs compute with."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import blas

from occamkit._arrays import check_finite
from occamkit._checks import check_inputs
from occamkit._types import Array, Indices, Mask
from occamkit.errors import InputError
from occamkit.inference import Moments
from occamkit.latent._small_systems import product
from occamkit.latent.pca._principal_axes import centered_rows

# Beyond this width, a few products with the rows cost less than their covariance.
_MOST_CONDENSED_COLUMNS = 1000


@dataclass(frozen=True)
class Cells:
    """values : (n, d), 0 where missing. observed : (n, d) of 0 and 1, or None if all are 1.

    copies : how many rows of the table each of these stands for.
    """

    values: Array
    observed: Array | None
    copies: float = 1.0

    @property
    def n_rows(self) -> int:
        return round(self.copies * len(self.values))

    @property
    def n_observed(self) -> int:
        return self.n_rows * self.values.shape[1] if self.observed is None else self.observed.sum()

    @classmethod
    def from_array(cls, X: Array) -> "Cells":
        X = np.ascontiguousarray(X)
        missing = np.isnan(X)
        if not missing.any():
            return cls(X, None)
        return cls(np.where(missing, 0.0, X), (~missing).astype(np.float64))

    def take(self, rows: Indices | Mask | slice) -> "Cells":
        observed = None if self.observed is None else self.observed[rows]
        return Cells(self.values[rows], observed, self.copies)

    def row_counts(self) -> Array:
        n, d = self.values.shape
        return np.full(n, float(d)) if self.observed is None else self.observed.sum(axis=1)

    def column_counts(self) -> Array:
        n, d = self.values.shape
        return np.full(d, float(n)) if self.observed is None else self.observed.sum(axis=0)

    def masked(self, table: Array) -> Array:
        """Set the missing cells of `table` (n, d) to 0, in place."""
        if self.observed is not None:
            table *= self.observed
        return table

    def sum_observed(self, matrices: Array) -> Array:
        """Sum (d, q, q), or one shared (1, q, q), over each row's observed columns.

        The result is (n, q, q), or (1, q, q) when no cell is missing.
        """
        m, q, _ = matrices.shape
        if self.observed is None:
            return matrices.sum(axis=0, keepdims=True) * (self.values.shape[1] / m)
        if m == 1:
            return self.row_counts()[:, None, None] * matrices
        sums = product(self.observed, matrices.reshape(m, q * q))
        return sums.reshape(len(sums), q, q)


def check_incomplete_inputs(estimator: Any, X: Any, *, reset: bool) -> Array:
    """Return X as float64, in which NaN marks a missing cell and infinity is refused."""
    checked = check_inputs(estimator, X, reset=reset, finite=False)
    refuse_infinity(checked)
    return checked


def refuse_infinity(X: Array) -> None:
    if not is_complete(X) and np.isinf(X).any():
        check_finite(np.where(np.isnan(X), 0.0, X), "X")


def is_complete(X: Array) -> bool:
    """Say quickly that no cell is NaN or infinite. Huge values may also give False."""
    return not X.size or math.isfinite(blas.dasum(X.ravel(order="K")))


def standardize(X: Array, name: str = "X", *, condense: bool = False) -> tuple[Cells, Array, float]:
    """Return the non-empty rows, centred and of unit mean square; the centre; the scale.

    condense : a long, complete table may become a few rows with the same mean and covariance,
        which are all that the fit of one Gaussian depends on.
    """
    n, d = X.shape
    with np.errstate(over="ignore", invalid="ignore"):
        if not is_complete(X):
            cells, center = _centered_where_observed(X, name)
        elif condense and n > 8 * d + 200 and d <= _MOST_CONDENSED_COLUMNS:
            moments = Moments.from_data(X)
            half = moments.root * math.sqrt(d / n)
            cells, center = Cells(np.vstack([half, -half]), None, n / (2 * d)), moments.mean
        else:
            center, rows = centered_rows(X)
            cells = Cells(np.ascontiguousarray(rows), None)
        values = cells.values
        scale = math.sqrt(cells.copies * np.einsum("ij,ij->", values, values) / cells.n_observed)
    if not (scale or values.any()):
        raise InputError(
            f"{name} has zero variance: every column is constant over its {cells.n_rows} "
            "sample(s). Give rows that differ."
        )
    if not 1e-140 < scale < 1e140:
        raise InputError(
            f"The variance of {name} is beyond the range of double precision. Rescale the columns."
        )
    values /= scale
    return cells, center, scale


def _centered_where_observed(X: Array, name: str) -> tuple[Cells, Array]:
    missing = np.isnan(X)
    if (empty := np.flatnonzero(missing.all(axis=0))).size:
        raise InputError(f"Column {empty[0]} of {name} has no observed cell. Remove the column.")
    # Subtracting a cell of the column is exact for a constant column or a large offset.
    first = X[missing.argmin(axis=0), np.arange(X.shape[1])]
    cells = Cells.from_array(X[~missing.all(axis=1)] - first)
    shift = cells.values.sum(axis=0) / cells.column_counts()
    cells.masked(np.subtract(cells.values, shift, out=cells.values))
    return cells, first + shift
