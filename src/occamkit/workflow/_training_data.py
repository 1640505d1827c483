"""A training table, sorted into target, inputs, groups and time."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from occamkit._types import Array, Indices
from occamkit.errors import InputError
from occamkit.tables import Column, RawTable, find_column
from occamkit.tables.text import as_argument
from occamkit.workflow.diagnostics._duplicates import notes_on_duplicates
from occamkit.workflow.diagnostics._leaks import notes_on_leaks
from occamkit.workflow.encoding._encoder import Design, Encoder
from occamkit.workflow.encoding._identifiers import names_groups, read_cells, read_input
from occamkit.workflow.targets._target import Target, read_target

Names = str | Sequence[str] | None

# The rows that are searched for leaks, and that show how the inputs go together.
_SAMPLE_ROWS = 3000
_FEW_ROWS = 30
_FEW_OF_A_CLASS = 5
# A value is far out when it lies this many spans beyond the middle 90% of its column.
_FAR_SPANS, _ROWS_TO_JUDGE, _MOST_FAR_NOTES = 10, 10, 5


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The rows that have a target. `groups` and `times` are dense ranks, from 0.

    cells : the typed cells of each input that the encoder uses.
    place : says where a row stands in the user's file, such as "line 12".
    """

    target: Target
    encoder: Encoder
    design: Design
    y: Array
    groups: Indices | None
    times: Indices | None
    notes: list[str]
    cells: dict[str, pl.Series]
    place: Callable[[int], str]


def as_names(names: Names) -> list[str]:
    """Return one name, several or none as a list."""
    if names is None:
        return []
    return [str(name) for name in ([names] if isinstance(names, str | int) else names)]


def find_columns(raw: RawTable, names: Names) -> list[str]:
    """Return the names as the table spells them, each once."""
    return list(dict.fromkeys(find_column(raw, name) for name in as_names(names)))


def find_kept(raw: RawTable, keep: Names, excluded: Collection[str]) -> list[str]:
    kept = find_columns(raw, keep)
    if both := [name for name in kept if name in excluded]:
        raise InputError(
            f"{both[0]!r} cannot be kept as an input, since another option makes it none. "
            "Name it in only one."
        )
    return kept


def read_training_data(
    raw: RawTable,
    target_name: str,
    task: str | None,
    groups: Names,
    time: str | None,
    ignore: Names,
    keep: Names = None,
) -> TrainingData:
    target_name = find_column(raw, target_name)
    group_names, time_names, ignored = (find_columns(raw, x) for x in (groups, time, ignore))
    if target_name in (*group_names, *time_names, *ignored):
        raise InputError(
            f"{target_name!r} is the target, so it cannot be in groups, time or ignore."
        )
    if group_names and time_names:
        raise InputError("Give groups or time, not both: each is a way to hold rows out.")

    notes: list[str] = []
    target = read_target(raw, target_name, task, notes)
    y = target.values(raw)
    rows = np.flatnonzero(~np.isnan(y))
    notes += _notes_on_target(target, y[rows], len(y) - len(rows))
    y, subset = y[rows], None if len(rows) == len(y) else rows

    # Without the text of the cells, which takes more memory than everything made from it.
    places = raw.without_cells()

    def place(row: int) -> str:
        return places.place(rows[row])

    group_ranks, time_ranks = read_groups(raw, group_names, subset), None
    if time_names:
        time_ranks = _time_ranks(raw, *read_cells(raw, time_names[0], rows=subset), rows)

    # One column names the group, as a specimen's number does. Several describe it, so they stay.
    excluded = {target_name, *ignored, *(group_names if len(group_names) == 1 else ())}
    kept = find_kept(raw, keep, excluded)
    names = [name for name in raw.cells.columns if name not in excluded]
    inputs = [read_input(raw, name, kept, notes, subset) for name in names]
    hints = [
        _hint_at_groups(*one)
        for one in inputs
        if not (group_names or time_names) and names_groups(*one, kept)
    ]
    encoder = Encoder.learn(inputs, notes, kept)
    used = {feature.column.name for feature in encoder.features}
    cells = {column.name: own for column, own in inputs if column.name in used}
    numbers = {c.name: own for c, own in inputs if c.kind == "number" and c.name in used}
    if target.classes is None:
        numbers[target_name] = pl.Series(y)
    notes += notes_on_far_values(raw, rows, numbers)

    sample = np.random.default_rng(0).choice(len(y), min(len(y), _SAMPLE_ROWS), replace=False)
    values, is_class = encoder.values(cells, sample), target.classes is not None
    notes += hints + notes_on_duplicates(list(cells.values()), y, target_name, place)
    # A lone input that gives the target is a calibration line, and the point of the table.
    if len(encoder.features) > 1:
        notes += notes_on_leaks(encoder.features, values, y[sample], target_name, classes=is_class)
    encoder = encoder.with_plausibility(cells, sample, group_ranks)
    design, notes = encoder.encode(cells), [*raw.notes, *notes]
    return TrainingData(target, encoder, design, y, group_ranks, time_ranks, notes, cells, place)


def _hint_at_groups(column: Column, cells: pl.Series) -> str:
    name = column.name
    return (
        f"Warning: {name} has {cells.drop_nulls().n_unique():,} values in {len(cells):,} rows. "
        f"If you will predict for a new {name}, the scores may be too good: "
        f"use --groups {as_argument(name)}."
    )


def _notes_on_target(target: Target, y: Array, n_missing: int) -> list[str]:
    notes = []
    if n_missing:
        rows = "1 row has" if n_missing == 1 else f"{n_missing:,} rows have"
        notes.append(f"{rows} no {target.column.name}, and took no part.")
    if len(y) < _FEW_ROWS:
        notes.append(f"With only {len(y)} rows, the check itself is rough.")
    if target.classes is not None:
        counts = np.bincount(y.astype(int), minlength=len(target.classes))
        if rare := [target.column.levels[i] for i in np.flatnonzero(counts < _FEW_OF_A_CLASS)]:
            notes.append(f"Too few rows to learn or check these classes well: {', '.join(rare)}.")
    return notes


def notes_on_far_values(
    raw: RawTable, rows: Indices, columns: Mapping[str, Array | pl.Series]
) -> list[str]:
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
            notes.append(
                f"{name} is {values[row]:.10g} at {raw.place(rows[row])}, but mostly between "
                f"{low:.4g} and {high:.4g}. If that is a slip, it harms the model: correct it, "
                "or name it with --missing."
            )
    if len(notes) > _MOST_FAR_NOTES:
        notes[_MOST_FAR_NOTES:] = [f"Columns with such values: {len(notes):,} in all."]
    return notes


def read_groups(raw: RawTable, groups: Names, rows: Indices | None) -> Indices | None:
    """Number the combinations of labels. A row with no label at all is a group of its own."""
    labels = [read_cells(raw, name, "category", rows)[1] for name in find_columns(raw, groups)]
    if not labels:
        return None
    ranks = np.zeros(len(labels[0]), dtype=np.int64)
    for cells in labels:
        own = cells.rank("dense").fill_null(0).to_numpy().astype(np.int64)
        ranks = np.unique(ranks * (own.max() + 1) + own, return_inverse=True)[1]
    loners = np.all([cells.is_null().to_numpy() for cells in labels], axis=0)
    return np.unique(np.where(loners, np.arange(-len(ranks), 0), ranks), return_inverse=True)[1]


def _time_ranks(raw: RawTable, column: Column, cells: pl.Series, rows: Indices) -> Indices:
    if column.kind not in ("number", "date"):
        raise InputError(f"The time column {column.name!r} must hold dates or numbers.")
    if cells.null_count():
        place = raw.place(rows[cells.is_null().arg_true()[0]])
        raise InputError(f"The time column {column.name!r} is empty at {place}. Fill it in.")
    return cells.rank("dense").to_numpy().astype(np.intp) - 1
