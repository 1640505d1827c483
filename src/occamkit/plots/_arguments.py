"""Checks of the arrays that the figures take."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from occamkit._arrays import as_array, as_float_array
from occamkit._types import Array, Indices, Mask
from occamkit.distributions import Categorical
from occamkit.errors import InputError


def as_numbers(values: ArrayLike, name: str, *, ndim: int = 1, rows: int | None = None) -> Array:
    try:
        array = as_float_array(values)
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
    labels = as_array(values)
    if labels.dtype.kind not in "biuf" or not np.isin(labels, np.arange(n_classes)).all():
        raise InputError(f"{name} must hold indices of classes, from 0 to {n_classes - 1}.")
    return as_numbers(labels, name, rows=rows).astype(np.intp)


def as_class_predictions(observed: ArrayLike, probs: ArrayLike) -> tuple[Categorical, Indices]:
    table = as_probabilities(probs, "probs", ndim=2)
    truth = as_class_indices(observed, "observed", table.shape[1])
    if len(truth) != len(table):
        raise InputError(f"probs has {len(table)} rows, but observed has {len(truth)}.")
    return Categorical(table), truth


def as_censoring(values: ArrayLike, rows: int) -> Indices:
    sides = as_numbers(values, "censoring", rows=rows)
    if not np.isin(sides, (-1, 0, 1)).all():
        raise InputError("censoring must hold 1 (above the limit), -1 (below it) or 0 (measured).")
    return sides.astype(np.intp)


def as_groups(
    cdfs: ArrayLike, groups: ArrayLike | None, names: Sequence[object] | None, n: int, m: int
) -> tuple[Array, list[Mask], list[str]]:
    """Return each group's probabilities (k, m), its rows among n, and its name."""
    table = as_probabilities(np.atleast_2d(cdfs), "cdfs", ndim=2)
    k = len(table)
    owners = np.zeros(n) if groups is None else as_numbers(groups, "groups", rows=n)
    labels = [f"group {i}" for i in range(k)] if names is None else list(map(str, names))
    if table.shape != (len(labels), m):
        raise InputError(f"cdfs has shape {table.shape}, but needs {(len(labels), m)}.")
    if set(owners) - {-1} != set(range(k)):
        raise InputError(f"groups must hold each index from 0 to {k - 1}, and otherwise only -1.")
    return table, [owners == i for i in range(k)], labels
