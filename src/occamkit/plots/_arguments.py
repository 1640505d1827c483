"""Checks of the arrays that the figures take."""

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import unmasked
from occamkit._types import Array, Indices
from occamkit.distributions import Categorical
from occamkit.errors import InputError


def as_numbers(values: ArrayLike, name: str, *, ndim: int = 1, rows: int | None = None) -> Array:
    try:
        array = np.asarray(unmasked(values), dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from error
    if array.ndim != ndim or not array.size:
        raise InputError(f"{name} must be a non-empty {ndim}-D array, not of shape {array.shape}.")
    if rows is not None and len(array) != rows:
        raise InputError(f"{name} has {len(array)} rows, but observed has {rows}.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity. Leave those rows out.")
    return array


def as_probabilities(values: ArrayLike, name: str, *, ndim: int = 1) -> Array:
    array = as_numbers(values, name, ndim=ndim)
    # A weighted sum of probabilities can round to just beyond 1.
    if array.min() < -1e-9 or array.max() > 1 + 1e-9:
        raise InputError(f"{name} must hold probabilities, between 0 and 1.")
    return array.clip(0, 1)


def as_class_indices(
    values: ArrayLike, name: str, n_classes: int, *, rows: int | None = None
) -> Indices:
    labels = np.asarray(unmasked(values))
    if labels.dtype.kind not in "biuf" or not np.isin(labels, np.arange(n_classes)).all():
        raise InputError(f"{name} must hold indices of classes, from 0 to {n_classes - 1}.")
    return as_numbers(labels, name, rows=rows).astype(np.intp)


def as_class_predictions(observed: ArrayLike, probs: ArrayLike) -> tuple[Categorical, Indices]:
    table = as_probabilities(probs, "probs", ndim=2)
    truth = as_class_indices(observed, "observed", table.shape[1])
    if len(truth) != len(table):
        raise InputError(f"probs has {len(table)} rows, but observed has {len(truth)}.")
    return Categorical(table), truth
