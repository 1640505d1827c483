"""Values that stand alone, far from the rest of their column, as slips and codes like -9999 do."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from occamkit._caller import spell_option
from occamkit._types import Array, Mask
from occamkit.errors import TableError
from occamkit.tables import Column
from occamkit.tables._text import blank_out
from occamkit.workflow._notes import Note
from occamkit.workflow.encoding._features import as_numbers, as_text

_VALUES_TO_JUDGE, _MOST_FAR_VALUES = 10, 3
# The gap before a far value, in distances from the median to the last value before that gap.
_LEAST_GAP = 5
# A target this share of its range beyond that of the other rows confirms a far input.
_CONFIRMING = 0.25
_MOST_LEFT_OUT = 0.05
_NINES = [round(10**digits - last, 2) for digits in range(2, 8) for last in (1, 0.1, 0.01)]
# 99 and 99.9 are too often a percentage.
_CODES, _VALUES_FOR_CODES = [-code for code in _NINES] + _NINES[3:], 5


class FarValues(NamedTuple):
    """cells, codes : by column, the cells with far values missing, and those values that recur.

    slips : the rows to leave out.
    """

    cells: dict[str, pl.Series]
    codes: dict[str, tuple[float, ...]]
    slips: list[int]
    notes: list[Note]


def find_far_values(
    inputs: Iterable[tuple[Column, pl.Series]],
    place: Callable[[int], str],
    y: Array | None = None,
    n_classes: int = 0,
) -> FarValues:
    """Set far values aside, unless there is no target `y`, or it is far out in the same rows.

    One such value would flatten its input's slope and length scale. A few slips cost their rows,
    since even an imputed value would inflate the noise. Codes, and any further slips, are missing.
    Without `y` to tell a code from a measurement, codes such as -999 are refused.
    """
    found = FarValues({}, {}, [], [])
    for column, cells in inputs:
        if column.kind not in ("number", "date"):
            continue
        values, name = as_numbers(cells), column.name
        is_code = _find_codes(values)
        far = is_code | _find_far(np.where(is_code, np.nan, values))
        if not far.any():
            continue
        row, rest = int(np.argmax(is_code if is_code.any() else far)), values[~far]
        value, low, high = (
            as_text(column, x) for x in (values[row], np.nanmin(rest), np.nanmax(rest))
        )
        others = f" ({far.sum():,} cells are this extreme)" * bool(far.sum() > 1)
        text = f"{name} is {value} at {place(row)}{others}, but otherwise {low} to {high}. "
        distinct, counts = np.unique(values[far], return_counts=True)
        slips = sorted({*found.slips, *np.flatnonzero(far).tolist()})
        few = counts.max() == 1 and len(slips) <= max(_MOST_LEFT_OUT * len(far), 2)
        if y is None and is_code.any():
            raise TableError(
                f"{text}That looks like a code for a missing value: read the table with "
                f"{spell_option('missing', value)}, or correct those cells."
            )
        if y is None or (not n_classes and _stands_out(y[far], y[~far])):
            code, fate = "far-value", "If that is a mistake, correct it, or read the table with"
        elif few and len(np.unique(np.delete(y, slips))) >= (n_classes or 2):
            code, fate = (
                "far-row",
                "Any row with such a value was left out. Correct it, or read the table with",
            )
            found.slips[:] = slips
        else:
            code, fate = "far-code", "It was treated as missing, as if the table were read with"
            found.cells[name] = blank_out(cells, pl.Series(far))
            found.codes[name] = tuple(distinct[counts > 1].tolist())
        note = Note(code, text + fate, quotes_data=True, option=("missing", value), columns=(name,))
        found.notes.append(note)
    return found


def _find_codes(values: Array) -> Mask:
    """Flag the nines that stand for no value, where they recur apart from all other values."""
    is_code = np.isin(values, _CODES)
    rest = values[~is_code & ~np.isnan(values)]
    if is_code.sum() < 2 or len(np.unique(rest)) < _VALUES_FOR_CODES:
        return is_code & False
    low, high = rest.min(), rest.max()
    return is_code & ((values < (2 * low - high if low < 0 else 0)) | (values > 2 * high - low))


def _find_far(values: Array) -> Mask:
    ordered = np.sort(values[~np.isnan(values)])
    if len(ordered) < _VALUES_TO_JUDGE:
        return np.zeros(len(values), dtype=bool)
    # Counted once, a code stands out however often it occurs.
    distinct = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    ordered = distinct if len(distinct) >= _VALUES_TO_JUDGE else ordered
    offsets = ordered - ordered[len(ordered) // 2]
    sizes = np.sort(np.abs(offsets))
    spread = float(sizes[min(max(len(sizes) // 2, int(np.sum(sizes == 0))), len(sizes) - 1)])
    most = min(_MOST_FAR_VALUES, len(ordered) // 5)
    # Few values say little about the length of the tail.
    caution = 1 + (2 * _VALUES_TO_JUDGE / len(ordered)) ** 2
    ends = (end[-most - 1 :].tolist() for end in (-offsets[::-1], offsets))
    n_low, n_high = (_count_far(end, spread, caution) for end in ends)
    return (values < ordered[n_low]) | (values > ordered[-1 - n_high])


def _count_far(outermost: list[float], spread: float, caution: float) -> int:
    """Count the last of these rising distances from the median that lie beyond a wide gap."""
    for i, inner in enumerate(outermost[:-1] if spread else ()):
        reach = max(inner, spread)
        # The longer the tail that the other values show, the wider its gaps are by nature.
        if outermost[i + 1] - inner > caution * reach * max(_LEAST_GAP, 1.5 * reach / spread):
            return len(outermost) - 1 - i
    return 0


def _stands_out(own: Array, others: Array) -> bool:
    margin = _CONFIRMING * np.ptp(others)
    return bool(own.min() > others.max() + margin or own.max() < others.min() - margin)
