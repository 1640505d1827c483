"""A table with missing cells, in the form that the probabilistic PCAs compute with."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from occamkit._checks import check_finite, check_inputs
from occamkit._types import Array, Indices, Mask
from occamkit.errors import InputError
from occamkit.latent._small_systems import product


@dataclass(frozen=True)
class Cells:
    """values : (n, d), 0 where missing. observed : (n, d) of 0 and 1, or None if all are 1."""

    values: Array
    observed: Array | None

    @classmethod
    def from_array(cls, X: Array) -> "Cells":
        X = np.ascontiguousarray(X)
        missing = np.isnan(X)
        if not missing.any():
            return cls(X, None)
        return cls(np.where(missing, 0.0, X), (~missing).astype(np.float64))

    def take(self, rows: Indices | Mask | slice) -> "Cells":
        return Cells(self.values[rows], None if self.observed is None else self.observed[rows])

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


def check_gappy_inputs(estimator: Any, X: Any, *, reset: bool) -> Array:
    """Return X as float64, in which NaN marks a missing cell and infinity is refused."""
    checked = check_inputs(estimator, X, reset=reset, finite=False)
    refuse_infinity(checked)
    return checked


def refuse_infinity(X: Array) -> None:
    if np.isinf(X).any():
        check_finite(np.where(np.isnan(X), 0.0, X), "X")


def standardize(X: Array, name: str = "X") -> tuple[Cells, Array, float]:
    """Return the non-empty rows, centred and of unit mean square; the centre; the scale."""
    missing = np.isnan(X)
    if (empty := np.flatnonzero(missing.all(axis=0))).size:
        raise InputError(f"Column {empty[0]} of {name} has no observed cell. Remove the column.")
    # Subtracting a cell of the column is exact for a constant column or a large offset.
    first = X[missing.argmin(axis=0), np.arange(X.shape[1])]
    with np.errstate(over="ignore", invalid="ignore"):
        cells = Cells.from_array(X[~missing.all(axis=1)] - first)
        values, counts = cells.values, cells.column_counts()
        shift = values.sum(axis=0) / counts
        values -= shift
        cells.masked(values)
        scale = float(np.sqrt(np.einsum("ij,ij->", values, values) / counts.sum()))
    if not values.any():
        raise InputError(
            f"{name} has zero variance: every column is constant over its {len(values)} sample(s). "
            "Give rows that differ."
        )
    if not 1e-140 < scale < 1e140:
        raise InputError(
            f"The variance of {name} is beyond the range of double precision. Rescale the columns."
        )
    values /= scale
    return cells, first + shift, scale
