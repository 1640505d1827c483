"""Values that stand far from the rest of their column."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

from occamkit._types import Array
from occamkit.workflow._notes import Note

# A value is far out when it lies this many spans beyond the middle 90% of its column.
_FAR_SPANS, _ROWS_TO_JUDGE = 10, 10


def notes_on_far_values(
    columns: Mapping[str, Array | pl.Series], place: Callable[[int], str]
) -> list[Note]:
    """Point at what may be a typing slip, or a code such as -9999 for a missing cell."""
    notes = []
    for name, cells in columns.items():
        values = cells.to_numpy() if isinstance(cells, pl.Series) else cells
        ordered = np.sort(values[~np.isnan(values)])
        trimmed = max(len(ordered) // 20, 1)
        if len(ordered) < _ROWS_TO_JUDGE or ordered[trimmed] == ordered[-1 - trimmed]:
            continue
        low, high = ordered[trimmed], ordered[-1 - trimmed]
        if max(low - ordered[0], ordered[-1] - high) <= _FAR_SPANS * (high - low):
            continue
        beyond = np.maximum(low - values, values - high) / (high - low)
        farthest = np.nanmax(beyond)
        # A long tail has values all the way out; a slip stands alone.
        if not np.any((beyond > farthest / 10) & (beyond < farthest / 2)):
            row = int(np.nanargmax(beyond))
            text = (
                f"{name} is {values[row]:.10g} at {place(row)}, but mostly between {low:.4g} and "
                f"{high:.4g}. If that is a slip, correct it, or read the table with"
            )
            option = ("missing", f"{values[row]:.10g}")
            notes.append(Note("far-value", text, quotes_data=True, option=option, columns=(name,)))
    return notes
