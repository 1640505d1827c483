"""Sums over the rows of Dask arrays and dataframes, computed where the rows are.

Dask is an optional extra, so it is imported only once a Dask collection has been seen.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from occamkit._arrays import (
    as_array,
    as_checked_array,
    as_input_errors,
    check_finite,
    check_present,
    is_dask,
)
from occamkit._types import Indices
from occamkit.errors import InputError

__all__ = ["ChunkedRows"]

Summary = TypeVar("Summary")

# How many summaries one task adds up, and so holds at once.
_FAN_IN = 8


@dataclass(frozen=True, eq=False)
class ChunkedRows:
    """Rows in non-empty chunks, each a delayed and checked (X, y, weights) of numpy arrays.

    Rows of X, y and the weights are paired by position, never by a dataframe's index.
    """

    chunks: tuple[Any, ...]
    sizes: tuple[int, ...]
    n_features: int

    def __len__(self) -> int:
        return sum(self.sizes)

    @property
    def n_samples(self) -> int:
        """The number of rows, whatever their weights."""
        return len(self)

    @classmethod
    def from_input(
        cls, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None, reset: bool = True
    ) -> "ChunkedRows":
        """Align y and the weights, Dask or in memory, with the row chunks of the Dask input X.

        X's width and names are recorded on the estimator, or without `reset` checked against it.
        Chunks of unknown size cost one pass to measure. Values are checked by `reduce`.
        """
        import dask

        if X.ndim != 2:
            raise InputError(
                f"X must have rows and columns, but has {X.ndim} dimension(s). "
                "Make a single input a column: X[:, None], or X.to_frame()."
            )
        X = _with_known_width(X)
        _check_columns(estimator, X, reset)
        (inputs, sizes), *others = _measured([_pieces(X), _pieces(y), _pieces(sample_weight)])
        if not (n := sum(sizes)):
            raise InputError("X has no rows. At least one is needed.")
        if not is_dask(sample_weight) and np.ndim(sample_weight) == 0 and sample_weight is not None:
            others[1] = ([np.broadcast_to(sample_weight, n)], [n])
        for name, (pieces, lengths) in zip(("y", "sample_weight"), others, strict=True):
            if pieces and sum(lengths) != n:
                raise InputError(f"X has {n} rows but {name} has {sum(lengths)}. They must match.")
        edges = np.cumsum([0, *sizes]).tolist()
        chunks = tuple(
            dask.delayed(_checked)(
                piece, *(_between(*other, start, stop) for other in others), start
            )
            for piece, start, stop in zip(inputs, edges, edges[1:], strict=False)
            if stop > start
        )
        return cls(chunks, tuple(filter(None, sizes)), int(X.shape[1]))

    @classmethod
    def from_training_data(
        cls, estimator: Any, X: Any, y: Any, sample_weight: Any = None, reset: bool = True
    ) -> "ChunkedRows":
        """As `from_input`, for an estimator that needs y."""
        if y is None:
            name = type(estimator).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None.")
        return cls.from_input(estimator, X, y, sample_weight, reset)

    def map(self, function: Callable[..., tuple[Any, ...]], *args: Any) -> "ChunkedRows":
        """Return the rows with each chunk replaced, lazily, by function(X, y, weights, *args).

        The function returns the new X, y and weights, with the same rows in the same order.
        """
        return replace(self, chunks=tuple(self._on_each(_apply, function, args)))

    def select(self, rows: Indices) -> "ChunkedRows":
        """Return the rows at these sorted positions. Each stays in its chunk."""
        import dask

        edges = np.cumsum([0, *self.sizes])
        groups = np.split(rows, np.searchsorted(rows, edges[1:-1]))
        chunks = tuple(
            dask.delayed(_take)(chunk, group - start)
            for chunk, group, start in zip(self.chunks, groups, edges, strict=False)
            if len(group)
        )
        return ChunkedRows(chunks, tuple(filter(None, map(len, groups))), self.n_features)

    def reduce(self, function: Callable[..., Summary], *args: Any) -> Summary:
        """Return the sum by `+` of function(X, y, weights, *args) over the chunks.

        X is finite float64 (b, d), and y and the weights may be None. The function must not
        change them. It may return None for a chunk that adds nothing. The order of the sum is
        fixed, so the result does not depend on the workers.
        """
        import dask

        level = self._on_each(_summarize, function, args)
        while len(level) > 1:
            starts = range(0, len(level), _FAN_IN)
            level = [dask.delayed(_add_up)(*level[i : i + _FAN_IN]) for i in starts]
        summary, has_weight = level[0].compute()
        if not has_weight:
            raise InputError("Every sample weight is zero. At least one must be non-zero.")
        return summary

    def _on_each(self, task: Callable[..., Any], *args: Any) -> list[Any]:
        import dask

        # One opaque task, so that Dask neither looks into the arguments nor copies them by chunk.
        job = dask.delayed(partial(task, *args), traverse=False)
        return [job(chunk) for chunk in self.chunks]


def _with_known_width(X: Any) -> Any:
    """Return the collection with each row's columns in a single chunk."""
    if not hasattr(X, "chunks") or X.ndim != 2:
        return X
    if np.isnan(X.shape[1]):
        X = X.copy().compute_chunk_sizes()
    return X.rechunk({1: -1}) if len(X.chunks[1]) > 1 else X


def _check_columns(estimator: Any, X: Any, reset: bool) -> None:
    from sklearn.utils.validation import validate_data

    if not X.shape[1]:
        raise InputError("X has no columns. At least one is needed.")
    header: Any = np.empty((0, X.shape[1]))
    if hasattr(X, "columns"):
        import pandas as pd

        header = pd.DataFrame(header, columns=X.columns)
    with as_input_errors():
        validate_data(estimator, header, reset=reset, skip_check_array=True)


def _pieces(values: Any) -> tuple[list[Any], list[Any]]:
    """Return the row chunks and their lengths, which are delayed where Dask does not know them."""
    import dask

    if values is None:
        return [], []
    if not is_dask(values):
        with as_input_errors():
            values = np.atleast_1d(as_array(values))
        return [values], [len(values)]
    if values.ndim not in (1, 2):
        raise InputError(f"A Dask input has {values.ndim} dimensions, but needs one or two.")
    # Unoptimised graphs keep the tasks that X and y share, so a shuffle is the same for both.
    values = _with_known_width(values)
    pieces = values.to_delayed(optimize_graph=False)
    if hasattr(values, "chunks"):
        pieces = pieces.ravel().tolist()
        if not np.isnan(values.shape[0]):
            return pieces, list(values.chunks[0])
    return pieces, [dask.delayed(_length)(piece) for piece in pieces]


def _length(piece: Any) -> int:
    return piece.shape[0]


def _measured(columns: list[tuple[list[Any], list[Any]]]) -> list[tuple[list[Any], list[int]]]:
    import dask

    lengths = dask.compute(*(sizes for _, sizes in columns))
    return [(pieces, sizes) for (pieces, _), sizes in zip(columns, lengths, strict=True)]


def _between(pieces: list[Any], lengths: list[int], start: int, stop: int) -> list[Any]:
    """Return (piece, first, last) for each part of the pieces that lies from row start to stop."""
    import dask

    edges = np.cumsum([0, *lengths])
    parts: list[Any] = []
    for i in range(np.searchsorted(edges, start, "right") - 1, len(pieces)):
        if edges[i] >= stop:
            break
        piece, first, last = pieces[i], int(max(start - edges[i], 0)), int(stop - edges[i])
        if isinstance(piece, np.ndarray):
            # Cut here, so that a worker is sent only its own rows.
            parts.append((dask.delayed(piece[first:last], traverse=False), 0, None))
        elif lengths[i]:
            parts.append((piece, first, last))
    return parts


def _joined(parts: list[Any]) -> NDArray[Any] | None:
    arrays = [as_array(piece)[first:last] for piece, first, last in parts]
    return np.concatenate(arrays) if arrays else None


def _checked(X: Any, y_parts: list[Any], weight_parts: list[Any], start: int) -> tuple[Any, ...]:
    """Return one chunk as numpy arrays, once its values are usable."""
    with _rows_counted_from(start), as_input_errors():
        X = as_checked_array(X, "X")
        check_finite(X, "X")
        y, weights = _joined(y_parts), _joined(weight_parts)
        if any(values is not None and len(values) != len(X) for values in (y, weights)):
            raise InputError(
                "The chunks of X, y or sample_weight changed size between two computations. "
                "Call persist() on them, or make their source repeatable."
            )
        if y is not None:
            check_present(y, "y")
        if weights is not None:
            weights = weights.astype(np.float64)
            if weights.ndim != 1:
                raise InputError("sample_weight has columns, but needs one number for each row.")
            check_finite(weights, "sample_weight")
            if weights.min() < 0:
                raise InputError(f"sample_weight is negative at row {weights.argmin()}.")
    return X, y, weights


@contextmanager
def _rows_counted_from(start: int) -> Iterator[None]:
    """Make an error name the row of the whole input, not of the chunk."""
    try:
        yield
    except InputError as error:
        message = re.sub(r"(?<=at row )\d+", lambda row: str(start + int(row[0])), str(error))
        raise type(error)(message) from None


def _take(chunk: tuple[Any, ...], rows: Indices) -> tuple[Any, ...]:
    return tuple(None if values is None else values[rows] for values in chunk)


def _apply(function: Callable[..., Any], args: tuple[Any, ...], chunk: tuple[Any, ...]) -> Any:
    return function(*chunk, *args)


def _summarize(
    function: Callable[..., Any], args: tuple[Any, ...], chunk: tuple[Any, ...]
) -> tuple[Any, bool]:
    weights = chunk[2]
    return function(*chunk, *args), weights is None or bool(weights.any())


def _add_up(*parts: tuple[Any, bool]) -> tuple[Any, bool]:
    summaries = [summary for summary, _ in parts if summary is not None]
    return reduce(add, summaries) if summaries else None, any(flag for _, flag in parts)
