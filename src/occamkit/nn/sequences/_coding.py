"""Users' sequences (strings, lists of tokens, real vectors) as arrays for a network, and back."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from occamkit._arrays import as_array, is_dask
from occamkit._caller import warn
from occamkit._checks import check_choice, check_count
from occamkit._types import Array
from occamkit.errors import DataWarning, InputError, InputTypeError
from occamkit.nn.sequences._subwords import learn_pieces, spell, words

# The code that is no token: unknown or the start as an input, and the end as an output.
BLANK = 0
# Standard deviations from the training mean, beyond which a typical value suggests other units.
_SUSPECT_DISTANCE = 20


def as_list(values: Any, name: str) -> list[Any]:
    """Return the items of a list, array, tensor or series."""
    if isinstance(values, Tensor):
        values = values.numpy(force=True)
    if hasattr(values, "columns"):
        values = np.asarray(values)
    elif is_dask(values):
        values = values.compute()
    if isinstance(values, str | bytes | Mapping | Set) or not np.iterable(values):
        raise InputTypeError(
            f"{name} must be a list or an array, not {type(values).__name__} {values!r:.40}. "
            "Put a single sequence in a list, and remove missing ones."
        )
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        # A masked token becomes None, and the others keep their type.
        return values.tolist()
    return list(values)


def check_sequences(values: Any, name: str, *, allow_empty: bool = False) -> list[Any]:
    """Return a list whose items are strings or lists."""
    if len(getattr(values, "columns", ())) == 1:
        # Each of its rows would be one token, however long its text.
        raise InputTypeError(f"{name} is a table of one column. Pass the column itself.")
    rows = [
        str(row) if isinstance(row, str) else as_list(row, f"{name}[{i}]")
        for i, row in enumerate(as_list(values, name))
    ]
    if not rows:
        raise InputError(f"{name} holds no sequences. Give at least one.")
    if not allow_empty and (empty := [i for i, row in enumerate(rows) if not row]):
        raise InputError(f"{name}[{empty[0]}] is empty. Remove it.")
    return rows


def check_pairs(X: Sequence[Any] | NDArray[Any], y: Sequence[Any]) -> None:
    if len(X) != len(y):
        raise InputError(f"X has {len(X)} items but y has {len(y)}. Give one target for each.")


def check_vectors(rows: list[Any], name: str, width: int | None = None) -> list[Array]:
    """Return each sequence as finite numbers (length, width), by default as wide as the first."""
    arrays = []
    for i, row in enumerate(rows):
        try:
            array = as_array(as_list(row, name))
            # Dates and complex numbers would otherwise be converted without a word.
            array = array.astype(float, casting="unsafe" if array.dtype == object else "same_kind")
        except (TypeError, ValueError) as error:
            raise InputTypeError(
                f"{name}[{i}] must hold real numbers, or vectors of one width, not {row!r:.40}."
            ) from error
        array = array[:, None] if array.ndim == 1 else array
        width = width or max(array.shape[1], 1)
        if array.shape[1:] != (width,):
            raise InputError(
                f"{name}[{i}] has shape {array.shape}, but needs (length, {width}). "
                "Put a single sequence in a list."
            )
        if not np.isfinite(array).all():
            step = np.argwhere(~np.isfinite(array))[0, 0]
            raise InputError(
                f"{name}[{i}] has a missing or infinite value at step {step}. Fill it, or if it "
                "is padding, cut it off: sequences may differ in length."
            )
        arrays.append(array)
    return arrays


@dataclass(frozen=True, eq=False)
class Coding:
    """How sequences become arrays. A fitted estimator keeps the fields, as plain values.

    unit : "character" or "subword" for strings, "token" for lists, or "vector".
    tokens : the token of code i + 1.
    mean, std : of each entry of a vector.
    """

    unit: str
    tokens: tuple[Any, ...] = ()
    mean: Array | None = None
    std: Array | None = None

    @classmethod
    def for_inputs(cls, rows: list[Any], unit: str, size: int) -> Self:
        """Learn from checked sequences. Floats or vectors anywhere make them all real."""
        kinds = {type(step) for row in rows if not isinstance(row, str) for step in row}
        if any(issubclass(kind, str) for kind in kinds) or all(map(_is_token_type, kinds)):
            return cls.for_tokens(rows, "X", unit, size)
        return cls.for_vectors(rows)

    @classmethod
    def for_vectors(cls, rows: list[Any]) -> Self:
        steps = np.concatenate(check_vectors(rows, "X"))
        # Squares are taken in units of the range, where they neither overflow nor vanish.
        span = np.ptp(steps, axis=0)
        std = np.where(span > 0, span * (steps / np.where(span > 0, span, np.inf)).std(axis=0), 1.0)
        return cls("vector", (), steps.mean(axis=0), std)

    @classmethod
    def for_tokens(cls, rows: list[Any], name: str, unit: str, size: int) -> Self:
        check_choice("unit", unit, ("auto", "character", "subword"))
        check_count(vocabulary_size=size)
        if not isinstance(rows[0], str):
            unit = "token"
        elif unit == "auto":
            unit = "subword" if any(" " in row for row in rows) else "character"
        rows = _check_tokens(rows, name, unit)
        if unit == "subword":
            return cls(unit, tuple(learn_pieces(rows, size)))
        return cls(unit, tuple(dict.fromkeys(token for row in rows for token in row)))

    @property
    def size(self) -> int:
        """The number of codes, with the blank; or the width of a vector."""
        return len(self.tokens) + 1 if self.mean is None else len(self.mean)

    def split(self, rows: list[Any], name: str) -> list[Sequence[Any]]:
        """Return the steps of each checked sequence."""
        if self.unit == "vector":
            return rows
        rows = _check_tokens(rows, name, self.unit)
        if self.unit != "subword":
            return rows
        known = set(self.tokens)
        spelling = cache(lambda word: spell(word, known))
        return [[piece for word in words(row) for piece in spelling(word)] for row in rows]

    def encode(self, rows: list[Any], name: str) -> list[NDArray[Any]]:
        """Return codes (length,), or standardised float32 (length, width), for each sequence."""
        if self.mean is not None and self.std is not None:
            arrays = [(row - self.mean) / self.std for row in check_vectors(rows, name, self.size)]
            if np.abs(np.concatenate(arrays)).mean(axis=0).max() > _SUSPECT_DISTANCE:
                _warn(f"The values in {name} lie far outside those seen in fit. Check the units.")
            return [array.astype(np.float32) for array in arrays]
        index = {token: code for code, token in enumerate(self.tokens, 1)}
        codes = [
            np.array([index.get(token, BLANK) for token in row], dtype=np.int64)
            for row in self.split(rows, name)
        ]
        if 2 * np.count_nonzero(joined := np.concatenate(codes)) < len(joined):
            _warn(
                f"Most tokens in {name} were never seen in fit. Check their spelling; and if they "
                "are measurements, fit on floats, since whole numbers count as tokens."
            )
        return codes

    def decode(self, codes: Iterable[int]) -> Any:
        """Return a string or a list of tokens, whichever was learnt from."""
        tokens = [self.tokens[code - 1] for code in codes if code != BLANK]
        if self.unit == "token":
            return tokens
        return "".join(tokens).removeprefix(" " if self.unit == "subword" else "")


def _is_token_type(kind: type) -> bool:
    return issubclass(kind, str | int | np.integer | np.bool_)


def _check_tokens(rows: list[Any], name: str, unit: str) -> list[Any]:
    """Return strings as they are, or lists of Python's own strings and integers."""
    for i, row in enumerate(rows):
        if isinstance(row, str) == (unit == "token"):
            wanted = "a list of tokens" if unit == "token" else "a string"
            raise InputTypeError(
                f"{name}[{i}] is {row!r:.40}, but must be {wanted}, like the first sequence in "
                "fit. Put a single sequence in a list."
            )
        if unit == "token" and (bad := [t for t in row if not _is_token_type(type(t))]):
            raise InputTypeError(
                f"{name}[{i}] holds {bad[0]!r:.40}, but a token must be a string or a whole "
                "number. Convert or remove it."
            )
    if unit != "token":
        return rows
    return [[t.item() if isinstance(t, np.generic) else t for t in row] for row in rows]


def _warn(message: str) -> None:
    warn(message, DataWarning)
