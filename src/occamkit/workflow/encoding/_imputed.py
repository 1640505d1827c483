"""`impute`'s output as an input: its estimates came from the other cells, the target included."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from occamkit.tables import RawTable
from occamkit.tables._text import blank_out, listed
from occamkit.workflow._notes import Note

_STD = re.compile(r"(?:occam_)*(.+)_std")
# People round a standard deviation to fewer digits than this, and `impute` does not round it.
_TYPED_DIGITS = 6


def without_imputed(raw: RawTable, keep: Collection[str]) -> tuple[RawTable, list[Note]]:
    """Return the table with the cells that `impute` filled missing, and without their stds.

    keep : columns to take as they are, although they look like those stds.
    """
    names, found = set(raw.cells.columns), {}
    for std in raw.cells.columns:
        match = _STD.fullmatch(std)
        # Beside yield_predicted, yield_std is a prediction's.
        is_free = match and match[1] in names and f"{match[1]}_predicted" not in names
        if match and is_free and std not in keep and _is_imputed(raw, std):
            found[std] = match[1]
    if not found:
        return raw, []
    cells = raw.cells.to_dict()
    for std, name in found.items():
        cells[name] = blank_out(cells[name], plain_numbers(cells.pop(std)).is_not_null())
    text = (
        f"Cells of {listed(found.values())} were filled by impute, so they were treated as "
        "missing, and their standard deviations left out. If they were measured, use"
    )
    note = Note("imputed", text, option=("keep", *list(found)[:8]))
    return replace(raw, cells=pl.DataFrame(cells)), [note]


def _is_imputed(raw: RawTable, std: str) -> bool:
    """Say whether only some rows have this std, and it is unrounded or else always 0."""

    def answer() -> bool:
        stds = np.concatenate(
            [plain_numbers(part.cells[std]).to_numpy() for part in raw.parts(std)]
        )
        known = stds[~np.isnan(stds)]
        if not 0 < len(known) < len(stds) or known.min() < 0:
            return False
        return not known.any() or any(float(f"{x:.{_TYPED_DIGITS}g}") != x for x in known[:100])

    return raw.settle(("imputed", std), answer)


def plain_numbers(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.Float64:
        cells = cells.cast(pl.String).str.replace(",", ".")
    return cells.cast(pl.Float64, strict=False).fill_nan(None)
