"""Positions and scales of columns, from the data or from the user."""

import numpy as np
from numpy.typing import ArrayLike

from occamkit._arrays import as_float_array
from occamkit._types import Array
from occamkit.errors import InputError, NumericalError

_EPS = np.finfo(float).eps
_FOLD = 32


def column_extremes(X: Array) -> tuple[Array, Array]:
    """Return each column's minimum and maximum."""
    n, d = X.shape
    if X.flags.c_contiguous and n > _FOLD**2:
        # numpy loops over the rows one by one, so short ones are first laid end to end.
        folded = X[n % _FOLD :].reshape(-1, _FOLD * d)
        X = np.vstack([X[:_FOLD], *(one.reshape(-1, d) for one in (folded.min(0), folded.max(0)))])
    return X.min(axis=0), X.max(axis=0)


def column_range(X: Array) -> tuple[Array, Array]:
    """Return each column's minimum and extent; the extent is 0 where it is only rounding."""
    low, high = column_extremes(X)
    with np.errstate(over="ignore"):
        extent = high - low
    if np.isinf(extent).any():
        raise NumericalError(f"The range of column {extent.argmax()} overflows. Rescale it.")
    return low, np.where(extent > 8 * _EPS * np.maximum(np.abs(low), np.abs(high)), extent, 0.0)


def even_grid(low: Array, extent: Array, size: int) -> Array:
    """Return (size, d) evenly spaced points that span each range, or its middle if size is 1."""
    return low + extent * (np.linspace(0, 1, size) if size > 1 else np.array([0.5]))[:, None]


def in_units_of(offsets: Array, scale: Array | float) -> Array:
    """Return offsets / scale, and 0 where the scale is 0, which marks a column to ignore."""
    return offsets / np.where(scale > 0, scale, np.inf)


def positive_per_column(name: str, value: ArrayLike, n_inputs: int) -> Array:
    """Return the user's lengths as (d,), from one number or one for each column."""
    lengths = _as_numbers(name, value)
    if lengths.shape not in ((), (n_inputs,)) or not (lengths > 0).all():
        raise InputError(
            f"{name} must be a positive number, or one for each of the {n_inputs} columns, "
            f"not {value!r}."
        )
    return np.full(n_inputs, lengths)


def positions_per_column(name: str, value: ArrayLike, n_inputs: int, *, shared: bool) -> Array:
    """Return the user's positions as (m, d). If `shared`, one list (m,) may serve every column."""
    positions = _as_numbers(name, value)
    if positions.ndim == 1 and (shared or n_inputs == 1):
        positions = np.repeat(positions[:, None], n_inputs, axis=1)
    if positions.ndim != 2 or positions.shape[1] != n_inputs or not positions.size:
        raise InputError(
            f"{name} has shape {np.shape(value)}, but needs at least one row, "
            f"and a column for each of the {n_inputs} inputs."
        )
    return positions


def check_increasing(name: str, positions: Array) -> None:
    """Require at least two positions (m, d), which rise strictly down each column."""
    if len(positions) < 2 or not (np.diff(positions, axis=0) > 0).all():
        raise InputError(f"{name} needs at least two values for each column, in rising order.")


def _as_numbers(name: str, value: ArrayLike) -> Array:
    numbers = as_float_array(value).copy()
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} contains NaN or infinity. Give finite numbers.")
    return numbers
