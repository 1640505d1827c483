"""Text columns turned into numbers: each cell's place in its column's sorted vocabulary."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import check_array, validate_data

from occamkit._arrays import as_input_errors, unmasked
from occamkit._checks import check_inputs
from occamkit._types import Array, Mask
from occamkit.errors import InputError, InputTypeError

Vocabularies: TypeAlias = dict[int, NDArray[np.str_]]


def encode_text(estimator: Any, X: Any, *, reset: bool) -> tuple[Array, Vocabularies]:
    """Return X as float64 and the vocabulary of each text column; record or check its columns."""
    if type(X) is np.ndarray and X.dtype.kind in "biuf":
        return check_inputs(estimator, X, reset=reset, finite=False), {}
    with as_input_errors():
        cells = X = unmasked(X)
        if isinstance(X, list | tuple):
            # As objects, because numpy would turn a list of numbers and text into all text.
            cells = np.array(X, dtype=object)
        elif hasattr(X, "columns") and not issparse(X):
            cells = np.asarray(X)
        cells = check_array(cells, dtype=None, ensure_all_finite=False, input_name="X")
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        if cells.dtype.kind not in "OUST":
            return cells.astype(np.float64, copy=False), {}
        encoded, vocabularies = np.empty(cells.shape), {}
        for j, column in enumerate(cells.T):
            values = column.tolist()
            if any(issubclass(kind, str | bytes) for kind in set(map(type, values))):
                vocabularies[j] = _vocabulary(set(values), j)
                encoded[:, j] = _codes(values, vocabularies[j])
            else:
                encoded[:, j] = _numbers(column, j)
    return encoded, vocabularies


def encode_dask_text(X: Any) -> tuple[Any, Vocabularies]:
    """Do the same to a Dask dataframe, at the cost of one pass over its text columns."""
    if not hasattr(X, "columns"):
        if X.dtype.kind in "OUST":
            raise InputError(
                "X is a Dask array of text or objects. Give a Dask dataframe, whose columns "
                "each have a type."
            )
        return X, {}
    import dask

    others = [j for j, dtype in enumerate(X.dtypes) if dtype.kind not in "biuf"]
    distinct = dask.compute(*(X.iloc[:, j].drop_duplicates() for j in others))
    vocabularies = {
        j: _vocabulary(values, j)
        for j, values in zip(others, distinct, strict=True)
        if any(isinstance(value, str | bytes) for value in values)
    }
    if not vocabularies:
        return X, {}
    meta = dict.fromkeys(X.columns, np.float64)
    return X.map_partitions(_PartitionEncoder(vocabularies), meta=meta), vocabularies


class _PartitionEncoder:
    """A callable, so that Dask does not look into the vocabularies for tasks."""

    def __init__(self, vocabularies: Vocabularies) -> None:
        self.vocabularies = vocabularies

    def __call__(self, frame: Any) -> Any:
        frame = frame.copy()
        for j, vocabulary in self.vocabularies.items():
            frame.isetitem(j, _codes(frame.iloc[:, j].tolist(), vocabulary))
        return frame.astype(np.float64)


def _numbers(cells: NDArray[Any], column: int) -> Array:
    try:
        return cells.astype(np.float64)
    except TypeError as error:
        raise InputTypeError(
            f"Column {column} of X holds something other than text or numbers: {error}. "
            "Convert or fill those cells."
        ) from error


def _vocabulary(distinct: Iterable[Any], column: int) -> NDArray[np.str_]:
    words = list(distinct)
    if strays := [word for word in words if not isinstance(word, str)]:
        raise InputError(
            f"Column {column} of X holds text and also {strays[0]!r}. Make every cell a str; "
            "a missing one can be the category 'missing'."
        )
    return np.array(sorted(words))


def _codes(values: list[str], vocabulary: NDArray[np.str_]) -> Array:
    places = {word: place for place, word in enumerate(vocabulary.tolist())}
    return np.fromiter(map(places.__getitem__, values), np.float64, len(values))


def text_mask(vocabularies: Vocabularies, n_columns: int) -> Mask:
    """Return whether each column holds text."""
    is_text = np.zeros(n_columns, dtype=bool)
    is_text[list(vocabularies)] = True
    return is_text
