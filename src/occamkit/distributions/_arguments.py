"""Validation of the parameters and arguments of distributions."""

import numpy as np
from numpy.typing import ArrayLike

from occamkit._arrays import as_float_array
from occamkit._types import Array, Mask
from occamkit.errors import InputError, InputTypeError


def as_floats(values: ArrayLike, name: str) -> Array:
    """Return the values as float64, without a copy where possible."""
    try:
        if not np.iscomplexobj(values):
            return as_float_array(values)
    except (TypeError, ValueError) as error:
        raise InputTypeError(f"{name} must be an array of real numbers: {error}") from error
    raise InputTypeError(f"{name} must be real, not complex.")


def require(valid: Mask, values: Array, name: str, requirement: str) -> None:
    """Name the first of the values that is not valid."""
    if not valid.all():
        place = np.argwhere(~valid)[0].tolist()
        entry = f"{name}{place}" if place else name
        raise InputError(f"{name} must be {requirement}, but {entry} is {values[tuple(place)]}.")


def as_finite(values: ArrayLike, name: str) -> Array:
    """Return the values as float64, once all are finite."""
    array = as_floats(values, name)
    require(np.isfinite(array), array, name, "finite")
    return array


def as_rows(**parameters: ArrayLike) -> list[Array]:
    """Return finite parameters broadcast to one shape (n,). Scalars alone give n = 1."""
    arrays = [np.atleast_1d(as_finite(values, name)) for name, values in parameters.items()]
    shapes = {array.shape for array in arrays} - {(1,)} or {(1,)}
    shape = shapes.pop()
    if shapes or len(shape) > 1:
        listed = ", ".join(f"{name} {a.shape}" for name, a in zip(parameters, arrays, strict=True))
        raise InputError(f"Each parameter needs one number, or one per row (n,). Got {listed}.")
    return [array if array.shape == shape else np.full(shape, array[0]) for array in arrays]


def normalized(probabilities: Array, name: str) -> Array:
    """Return probabilities that sum to one along the last axis, if they did to float32 rounding."""
    require(probabilities >= 0, probabilities, name, "zero or positive")
    totals = probabilities.sum(axis=-1, keepdims=True)
    error = np.abs(totals - 1).ravel()
    if (error > 1e-5).any():
        row = error.argmax()
        where = f" in row {row}" if probabilities.ndim > 1 else ""
        raise InputError(f"{name} sum to {totals.flat[row]:.9g}{where}, not 1. Divide by the sum.")
    # Leaving rounding alone makes this idempotent, so a saved distribution loads bit for bit.
    return probabilities / totals if (error > 1e-12).any() else probabilities


def check_broadcasts(shape: tuple[int, ...], n_rows: int, name: str) -> None:
    """Require the last axis of an argument to fit a batch of `n_rows` distributions."""
    if shape and n_rows != 1 and shape[-1] not in (1, n_rows):
        raise InputError(
            f"{name} has shape {shape}, but there are {n_rows} distributions. Give one value, one "
            f"per row ({n_rows},), or k values for every row as a column (k, 1)."
        )
