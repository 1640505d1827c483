"""A table's columns as the matrix to embed, and as the colours of its plot."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from occamkit._linalg import column_mean_and_spread
from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.tables import RawTable
from occamkit.tables._text import listed, quoted
from occamkit.workflow._notes import Note
from occamkit.workflow.diagnostics._far_values import find_far_values
from occamkit.workflow.diagnostics._labels import notes_on_labels
from occamkit.workflow.encoding._encoder import Encoder
from occamkit.workflow.encoding._features import DAYS_A_YEAR, CategoryFeature, Feature
from occamkit.workflow.encoding._identifiers import read_cells, read_inputs

_CLASS_CODES = 10


@dataclass(frozen=True)
class ColumnUse:
    """What became of one column. `missing` counts its empty cells, if it was read."""

    name: str
    use: str
    missing: int | None


def read_colors(raw: RawTable, name: str) -> pl.Series:
    column, cells = read_cells(raw, name)
    if cells.count() == 0:
        raise InputError(f"Column {quoted(column.name)} is empty, so it cannot colour the plot.")
    if column.kind == "date":
        return 1970 + cells.dt.epoch("s") / (DAYS_A_YEAR * 86_400)
    if column.kind == "boolean":
        return cells.replace_strict(dict(zip((False, True), column.levels, strict=True)))
    if column.kind == "number":
        distinct = np.unique(cells.drop_nulls().to_numpy())
        # A few whole numbers are usually codes for classes.
        if len(distinct) <= _CLASS_CODES and np.all((distinct % 1 == 0) & (abs(distinct) < 1e15)):
            return cells.cast(pl.Int64).cast(pl.String)
    return cells


def standardised_inputs(
    raw: RawTable, uses: dict[str, ColumnUse], keep: list[str]
) -> tuple[Array, tuple[str, ...], list[Note]]:
    """Encode the columns that have no use yet, with NaN for a missing cell, and record how."""
    inputs, notes = read_inputs(raw, [name for name in raw.cells.columns if name not in uses], keep)
    read = {column.name: (column, cells) for column, cells in inputs}
    uses |= {name: ColumnUse(name, "Left out", c.null_count()) for name, (_, c) in read.items()}
    # Without their missing cells, so that being missing does not become an input of its own.
    known = [(column, cells.drop_nulls()) for column, cells in read.values()]
    try:
        encoder, on_encoding = Encoder.learn(known, keep)
    except InputError:
        raise InputError(
            "No column is left to embed: each is ignored, empty, constant or an identifier."
        ) from None
    n_rows, features = raw.cells.height, encoder.features
    width = sum(len(f.levels) if isinstance(f, CategoryFeature) else 1 for f in features)
    check_memory(
        4 * n_rows * width,
        f"Encoding {n_rows:,} rows as {width:,} numbers each",
        "Use fewer rows, or leave out columns that have many categories.",
    )

    blocks, names = [], []
    by_use: dict[str, list[str]] = {}
    for feature in features:
        name, cells = feature.column.name, read[feature.column.name][1]
        block, labels, use = _encode(feature, cells)
        blocks.append(block)
        names += labels
        uses[name] = ColumnUse(name, f"{use}: {feature.reading()}", cells.null_count())
        by_use.setdefault(use, []).append(name)
    notes += [*on_encoding, *notes_on_labels(features)]
    notes += [Note("use", f"{use}: {listed(columns, 12)}.") for use, columns in by_use.items()]
    if any(isinstance(feature, CategoryFeature) for feature in features):
        text = "A category can split the plot into clumps. To leave it out, use"
        notes.append(Note("clumps", text, option=("ignore",)))
    used = [read[feature.column.name] for feature in features]
    if counts := [f"{quoted(c.name)} ({v.null_count():,})" for c, v in used if v.null_count()]:
        more = f" and {len(counts) - 12:,} more" if len(counts) > 12 else ""
        notes.append(Note("missing", f"Cells are missing in {', '.join(counts[:12])}{more}."))
    notes += find_far_values(used, raw.place).notes
    return np.column_stack(blocks), tuple(names), notes


def _encode(feature: Feature, cells: pl.Series) -> tuple[Array, list[str], str]:
    """Return a centred block whose variances sum to 1, its columns' names, and how it was made."""
    column = feature.column
    if isinstance(feature, CategoryFeature):
        feature = feature.without_single_levels()
        levels = feature.levels[: feature.n_indicators]
        block = feature.indicators(cells, len(levels))
        names = [f"{column.name} = {level}" for level in levels]
        use = "Categories, as indicators that together weigh as much as one number"
    else:
        block, names = feature.values(cells)[:, None], [column.name]
        use = "Dates, as standardised days" if column.kind == "date" else "Numbers, standardised"
    mean, spread = column_mean_and_spread(block[cells.is_not_null().to_numpy()])
    return (block - mean) / np.hypot.reduce(spread), names, use
