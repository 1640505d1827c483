"""Numbered states and actions."""

import numpy as np
from numpy.typing import ArrayLike

from occamkit._arrays import as_float_array
from occamkit._types import Indices
from occamkit.errors import InputError


def as_indices(given: ArrayLike, count: int, kind: str) -> Indices:
    """Return whole numbers below `count`, given as (n,) or (n, 1), as an array (n,)."""
    numbers = np.atleast_1d(as_float_array(given))
    if numbers.shape[1:] not in ((), (1,)):
        raise InputError(f"The {kind}s have shape {numbers.shape}, but need (n,) or (n, 1).")
    numbers = numbers.ravel()
    valid = (numbers >= 0) & (numbers < count) & (numbers == np.floor(numbers))
    if not valid.all():
        row = valid.argmin()
        raise InputError(
            f"The {kind} at row {row} is {numbers[row]:g}, "
            f"but must be a whole number from 0 to {count - 1}."
        )
    return numbers.astype(np.intp)
