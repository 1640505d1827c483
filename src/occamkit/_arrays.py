"""The one place where a user's values become arrays: masks, dataframes, dates and NaN."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from occamkit._types import Array
from occamkit.errors import InputError, InputTypeError, OccamError

# scikit-learn is imported where it is used, so that distributions and kernels load without it.


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Re-raise a library's complaints about input as ours, in the same words."""
    try:
        yield
    except OccamError:
        raise
    except TypeError as error:
        raise InputTypeError(str(error)) from error
    except ValueError as error:
        raise InputError(str(error)) from error


def is_dask(X: object) -> bool:
    """Return whether X is a Dask collection."""
    return hasattr(type(X), "__dask_graph__") and hasattr(X, "ndim")


def unmasked(values: Any) -> Any:
    """Make masked entries NaN. Conversion to an array would keep the values under the mask.

    It is for input that goes on to a library as it is. It computes a Dask array, whose chunks may
    be masked.
    """
    if is_dask(values) and hasattr(values, "chunks"):
        values = values.compute()
    if isinstance(values, list | tuple):
        kinds = set(map(type, values))
        if any(issubclass(kind, np.ma.MaskedArray) for kind in kinds):
            rows = [unmasked(row) for row in values]
            # Beside text, numpy would turn NaN into the label "nan".
            has_text = any(issubclass(kind, str | bytes) for kind in kinds)
            return np.array(rows, dtype=object) if has_text else rows
    elif isinstance(values, np.ma.MaskedArray) and not values.dtype.names:
        if not np.ma.is_masked(values):
            return values.data
        plain = values.data if values.dtype.kind in "biufc" else values.data.astype(object)
        return np.where(values.mask, np.nan, plain)[()]
    return values


def as_array(values: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Return a user's values as an array, with NaN for masked entries, and no needless copy."""
    with as_input_errors():
        return np.asarray(unmasked(values), dtype)


def as_float_array(values: Any) -> Array:
    """Return the values as float64. NaN is left to the caller."""
    return as_array(values, np.float64)


def as_label_array(labels: Any) -> NDArray[Any]:
    """Return labels in their own types: numpy would turn a list of numbers and text into text."""
    return as_array(labels, None if isinstance(labels, np.ndarray) else object)


def as_checked_array(values: Any, name: str, **options: Any) -> NDArray[Any]:
    """Convert by scikit-learn's `check_array`, by default to float64. NaN is left to the caller."""
    from sklearn.utils.validation import check_array

    options.setdefault("dtype", np.float64)
    with as_input_errors():
        return check_array(unmasked(values), ensure_all_finite=False, input_name=name, **options)


def as_matrix(values: Any, name: str) -> Array:
    """Return finite numbers (n, d) from an array or a dataframe."""
    refuse_times(values, name)
    matrix = as_checked_array(values, name)
    check_finite(matrix, name)
    return matrix


def as_vector(values: ArrayLike, name: str, length: int | None = None) -> Array:
    """Return finite numbers (n,). One number alone is a vector too."""
    refuse_times(values, name)
    vector = np.atleast_1d(as_array(values))
    if vector.ndim != 1 or length not in (None, len(vector)):
        raise InputError(f"{name} has shape {vector.shape}, but needs ({length or 'n'},).")
    return as_matrix(vector[:, None], name)[:, 0]


def as_number(value: Any, source: str) -> float:
    """Return what the user's function `source` gave, once it is a single number."""
    if np.size(value) != 1 or np.asarray(value).dtype.kind not in "fiu":
        raise InputError(f"{source} must return one real number, not {value!r}.")
    return float(np.asarray(value).item())


def refuse_times(data: Any, name: str) -> None:
    """As floats, dates depend on their resolution, and a missing one becomes -9e18."""
    dtypes = [data.dtype] if hasattr(data, "dtype") else getattr(data, "dtypes", ())
    for dtype in dict.fromkeys(dtypes):
        in_polars = hasattr(dtype, "is_temporal") and dtype.is_temporal()
        if in_polars or getattr(dtype, "kind", None) in ("M", "m"):
            raise InputTypeError(
                f"{name} holds dates or durations ({dtype}). Convert them to numbers, such as "
                "days, or use occamkit.TableModel, which reads dates."
            )


def check_finite(values: Any, name: str) -> None:
    """Require every entry of an array or sparse matrix to be finite; name the first that is not."""
    # A sum is finite only if every term is, and needs no array of flags.
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(values.sum()):
            return
    stored = values.tocoo() if hasattr(values, "tocoo") else None
    entries = np.ravel(values) if stored is None else stored.data
    if (bad := np.flatnonzero(~np.isfinite(entries))).size:
        if stored is None:
            index = np.unravel_index(bad[0], np.shape(values) or (1,))
        else:
            index = tuple(axis[bad[0]] for axis in stored.coords)
        what = "NaN" if np.isnan(entries[bad[0]]) else "infinity"
        place = ", ".join(f"{axis} {i}" for axis, i in zip(("row", "column"), index, strict=False))
        raise InputError(
            f"{name} contains {what} at {place}. Remove or fill it, "
            "or use occamkit.TableModel, which accepts missing cells."
        )


def check_present(values: NDArray[Any], name: str) -> None:
    """Require an entry in each row, be it a number or a label."""
    if values.dtype.kind == "f":
        check_finite(values, name)
    elif values.dtype.kind == "O" and values.ndim:
        for index, label in enumerate(values.flat):
            if not isinstance(label, str) and is_missing(label):
                row = np.unravel_index(index, values.shape)[0]
                raise InputError(f"{name} is missing at row {row}. Remove that row, or fill it.")


def is_missing(value: object) -> bool:
    """Tell whether a single value is None, NaN or one of pandas' marks of a missing value."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA has no truth value.
        return True
