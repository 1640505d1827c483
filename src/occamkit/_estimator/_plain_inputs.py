"""Validation of the arrays that a function, rather than an estimator, is given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import as_checked_array, as_input_errors, check_finite, refuse_times, unmasked
from occamkit._types import Array
from occamkit.errors import InputError


def as_matrix(values: Any, name: str) -> Array:
    """Return finite numbers (n, d) from an array or a dataframe."""
    refuse_times(values, name)
    matrix = as_checked_array(values, name)
    check_finite(matrix, name)
    return matrix


def as_vector(values: ArrayLike, name: str, length: int | None = None) -> Array:
    """Return finite numbers (n,). One number alone is a vector too."""
    refuse_times(values, name)
    with as_input_errors():
        vector = np.atleast_1d(unmasked(values))
    if vector.ndim != 1 or length not in (None, len(vector)):
        raise InputError(f"{name} has shape {vector.shape}, but needs ({length or 'n'},).")
    return as_matrix(vector[:, None], name)[:, 0]


def as_number(value: Any, source: str) -> float:
    """Return what the user's function `source` gave, once it is a single number."""
    if np.size(value) != 1 or np.asarray(value).dtype.kind not in "fiu":
        raise InputError(f"{source} must return one real number, not {value!r}.")
    return float(np.asarray(value).item())
