"""A training table, sorted into target, inputs, groups and time."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from occamkit._checks import check_sample_weight
from occamkit._types import Array, Indices
from occamkit.errors import InputError
from occamkit.tables import Column, RawTable, find_column
from occamkit.workflow._counts import deal_counts, frequency_settings
from occamkit.workflow._notes import Note, gather
from occamkit.workflow.diagnostics._duplicates import notes_on_duplicates
from occamkit.workflow.diagnostics._far_values import find_far_values
from occamkit.workflow.diagnostics._labels import notes_on_labels
from occamkit.workflow.diagnostics._leaks import notes_on_leaks
from occamkit.workflow.encoding._cycles import find_cycles, with_cycles
from occamkit.workflow.encoding._dependence import (
    Dependence,
    encode_with_groups,
    find_time,
    likely_groups,
)
from occamkit.workflow.encoding._encoder import Design, Encoder
from occamkit.workflow.encoding._features import CategoryFeature
from occamkit.workflow.encoding._groups import UNNAMED_GROUP
from occamkit.workflow.encoding._identifiers import (
    is_identifier,
    names_groups,
    read_cells,
    read_inputs,
)
from occamkit.workflow.encoding._images import ImageReader
from occamkit.workflow.encoding._imputed import without_imputed
from occamkit.workflow.encoding._own_columns import find_own_columns
from occamkit.workflow.targets._amounts import amount_column, read_weights
from occamkit.workflow.targets._kinds import read_kind
from occamkit.workflow.targets._limits import notes_on_event_flags
from occamkit.workflow.targets._measured import MeasuredTarget
from occamkit.workflow.targets._number import NumberTarget
from occamkit.workflow.targets._options import TargetOptions
from occamkit.workflow.targets._reading import MIN_ROWS
from occamkit.workflow.targets._target import Target

Names = str | Sequence[str] | None
_Encoding = tuple[Encoder, dict[str, pl.Series], Design, list[Dependence], list[Note]]

# The rows that are searched for leaks, and that show how the inputs go together.
_SAMPLE_ROWS = 3000
_FEW_ROWS, _FEW_SETTINGS = 30, 10


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The rows that have a target. `groups` and `times` are dense ranks, from 0.

    cells : the typed cells of each input that the encoder uses.
    place : says where a row stands in the user's file, such as "line 12".
    weights : how much each row counts in a fit. Their mean is 1, unless they are `counts`.
    dependences : the groups and the time that tell a new row's kind, whether named or found.
    count_column : holds how many rows each one stands for.
    ties : a number that rows share if they must be held out together, where no groups decide.
    left_out : the cells of inputs that are no identifiers, yet never vary or never recur.
    files : gives the images of a row, if an input has any.
    when_held_out : `design` as a held-out row is shown to a model, if that differs.
    """

    target: Target
    encoder: Encoder
    design: Design
    y: Array
    groups: Indices | None
    times: Indices | None
    notes: tuple[Note, ...]
    cells: dict[str, pl.Series]
    place: Callable[[int], str]
    weights: Array | None = None
    dependences: tuple[Dependence, ...] = ()
    count_column: Column | None = None
    ties: Indices | None = None
    left_out: dict[str, pl.Series] = field(default_factory=dict, kw_only=True)
    files: Callable[[int], list[Path]] = field(default=lambda _: [], kw_only=True)
    when_held_out: Design | None = field(default=None, kw_only=True)

    @property
    def counts(self) -> Array | None:
        """How many rows each one stands for: in the check too, and in any stated number of rows."""
        return None if self.count_column is None else self.weights

    @property
    def n_rows(self) -> int:
        return len(self.y) if self.counts is None else round(self.counts.sum())

    @property
    def errors(self) -> Array | None:
        """The known standard deviation of each row's measurement."""
        return self.design.context if isinstance(self.target, MeasuredTarget) else None

    def apart(self, dependence: Dependence | None) -> "TrainingData":
        """Return the table with only this dependence deciding which rows are held out together."""
        ranks = {dependence.boundary.kind: dependence.ranks} if dependence else {}
        table = replace(self, groups=ranks.get("new-group"), times=ranks.get("later"))
        groups = self.encoder.groups
        if table.groups is None or groups is None or groups.labels is not None:
            return table
        # A held-out group still has an indicator, with its prior's variance. A new one has none.
        unnamed = pl.repeat(UNNAMED_GROUP, len(self.y), eager=True)
        design = self.encoder.encode(self.cells | {groups.name: unnamed})
        return replace(table, when_held_out=replace(design, context=self.design.context))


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
            f"{both[0]!r} cannot be kept as an input, since another option excludes it. Name it "
            "in only one of them."
        )
    return kept


def find_targets(raw: RawTable, names: object) -> list[str]:
    names = [names] if isinstance(names, str | int) else names
    given = list(names) if isinstance(names, list | tuple) else []
    if not (0 < len(given) <= raw.cells.width and all(isinstance(x, str | int) for x in given)):
        raise InputError(
            "target must be the name of a column of the table, or a list of names, not its values."
        )
    return find_columns(raw, given)


def read_each_target(
    raw: RawTable,
    targets: Mapping[str, TargetOptions],
    groups: Names,
    time: str | None,
    ignore: Names,
    keep: Names,
    sample_weight: ArrayLike | None,
    image_reader: ImageReader,
) -> dict[str, TrainingData]:
    """Read the table for each target, with no other target's columns among its inputs."""
    owned = {name: [name, *find_columns(raw, own.columns())] for name, own in targets.items()}
    read, encodings = {}, dict[Hashable, _Encoding]()
    for name, own in targets.items():
        others = [x for columns in owned.values() for x in columns if x not in owned[name]]
        columns = groups, time, [*as_names(ignore), *others], keep
        read[name] = read_training_data(
            raw, name, own, *columns, sample_weight, encodings, image_reader
        )
    return read


def read_training_data(
    raw: RawTable,
    target_name: str,
    options: TargetOptions | None,
    groups: Names,
    time: str | None,
    ignore: Names,
    keep: Names = None,
    sample_weight: ArrayLike | None = None,
    encodings: dict[Hashable, _Encoding] | None = None,
    image_reader: ImageReader | None = None,
) -> TrainingData:
    """encodings : those of the table's other targets. One with the same rows is used again."""
    target_name, options = find_column(raw, target_name), options or TargetOptions()
    group_names, time_names, ignored = (find_columns(raw, x) for x in (groups, time, ignore))
    if target_name in (*group_names, *time_names, *ignored):
        raise InputError(
            f"{target_name!r} is the target, so it cannot be in groups, time or ignore."
        )
    if group_names and time_names:
        raise InputError(
            "Give groups or time, not both: each decides how rows are held out in "
            "cross-validation. The other is still detected automatically."
        )

    # One column names the group, as a specimen's number does. Several describe it, so they stay.
    described = [target_name, *find_columns(raw, options.columns())]
    excluded = {*described, *ignored}
    excluded.update(group_names if len(group_names) == 1 else ())
    kept = find_kept(raw, keep, excluded)
    named = [*kept, *described, *group_names, *time_names]
    raw, notes = without_imputed(raw, named)
    ours, on_ours = find_own_columns(raw, named)
    excluded.update(ours)
    notes += on_ours * (not set(ours) <= set(ignored))
    target, on_target = read_kind(raw, target_name, options)
    y = target.values(raw)
    weights, count_column, weigher = (
        check_sample_weight(sample_weight, len(y)),
        None,
        "sample_weight",
    )
    if options.weights is not None:
        if weights is not None:
            raise InputError("Give weights or sample_weight, not both.")
        count_column = amount_column(raw, options.weights)
        weights, weigher = read_weights(raw, count_column, y), repr(count_column.name)
    rows = np.flatnonzero(~np.isnan(y) & (True if weights is None else weights > 0))
    if len(rows) < MIN_ROWS:
        raise InputError(
            f"{weigher} leaves {len(rows)} rows with a weight above 0, and cross-validation needs "
            f"at least {MIN_ROWS}. Give weight to more rows."
        )
    if not np.ptp(y[rows]):
        raise InputError(
            f"{weigher} leaves one {'class' if target.n_classes else 'value'} of "
            f"{target_name!r}, so there is nothing to predict. Give weight to rows of another."
        )
    n_missing = int(np.isnan(y).sum())
    if target.n_classes and len(np.unique(y[rows])) < target.n_classes:
        # A class whose rows all have a weight of 0 is no class.
        is_used = pl.Series(np.isin(np.arange(len(y)), rows))
        own = pl.when(is_used).then(raw.cells[target_name]).alias(target_name)
        raw = replace(raw, cells=raw.cells.with_columns(own))
        target = read_kind(raw, target_name, replace(options, task=target.task))[0]
        y = target.values(raw)
    n_rows = len(rows) if count_column is None or weights is None else weights[rows].sum()
    notes += on_target + _notes_on_target(target, n_rows, n_missing)
    y, subset = y[rows], None if len(rows) == len(y) else rows

    # Without the text of the cells, which takes more memory than everything made from it.
    places = raw.without_cells()

    def place(row: int) -> str:
        return places.place(rows[row])

    names = [name for name in raw.cells.columns if name not in excluded]
    images, on_images = (image_reader or ImageReader())(raw, names)
    inputs, on_labels = read_inputs(raw, [x for x in names if x not in images], kept, subset)
    hints = [
        _hint_at_groups(*one)
        for one in inputs
        if not (group_names or time_names) and names_groups(*one, kept)
    ]
    judged = (one for one in inputs if not is_identifier(*one, kept))
    far = find_far_values(judged, place, y, target.n_classes)
    # A column does not become an identifier by losing a cell.
    kept += [note.columns[0] for note in far.notes]
    inputs = [(column, far.cells.get(column.name, own)) for column, own in inputs]
    if far.slips:
        sound = np.ones(len(y), dtype=bool)
        sound[far.slips] = False
        mask = pl.Series(sound)
        inputs, y = [(column, own.filter(mask)) for column, own in inputs], y[sound]
        rows = subset = rows[sound]

    group_ranks, time_ranks = read_groups(raw, group_names, subset), None
    if time_names:
        time_ranks = _time_ranks(raw, *read_cells(raw, time_names[0], rows=subset), rows)

    sample = np.random.default_rng(0).choice(len(y), min(len(y), _SAMPLE_ROWS), replace=False)
    encodings = {} if encodings is None else encodings
    cycles = {column.name: find_cycles(own, y) for column, own in inputs if column.kind == "date"}
    key = rows.tobytes(), tuple(names), tuple(kept), tuple(far.codes.items()), *cycles.values()
    if key not in encodings:
        pictured = [one.feature for one in images.values()]
        encoder, on_encoding = Encoder.learn(inputs, kept, far.codes, pictured)
        encoder = with_cycles(encoder, cycles)
        used = {feature.column.name for feature in encoder.features}
        cells = {name: one.cells.gather(rows) for name, one in images.items()}
        cells |= {column.name: own for column, own in inputs if column.name in used}
        encoder = encoder.with_input_density(cells, sample, group_ranks)
        labels = [read_cells(raw, name, "category", subset) for name in group_names]
        labels = labels or [read_cells(raw, x, "category", subset) for x in likely_groups(inputs)]
        encoder, design, found = encode_with_groups(encoder, cells, labels, bool(group_names))
        found += find_time(encoder, cells, design, time_names[0] if time_names else None)
        encodings[key] = encoder, cells, design, found, on_encoding
    encoder, cells, design, found, on_encoding = encodings[key]
    unread = {note.columns for note in on_images}
    notes += on_images + on_labels + [x for x in on_encoding if x.columns not in unread] + far.notes
    if target.classes is None:
        notes += find_far_values([(target.column, pl.Series(y))], place).notes
    if type(target) is NumberTarget:
        notes += notes_on_event_flags(inputs, target_name, y)
    notes += notes_on_labels(encoder.features)

    values, is_class = encoder.values(cells, sample), target.classes is not None
    notes += hints + notes_on_duplicates(list(cells.values()), y, target_name, place)
    # A lone input that gives the target is a calibration line, and the point of the table.
    if len(encoder.features) > 1:
        notes += notes_on_leaks(encoder.features, values, y[sample], target_name, classes=is_class)
    said = gather(raw.notes, notes)
    if weights is not None and count_column is not None:
        weights = weights[rows]
    elif weights is not None:
        weights = weights[rows] / weights[rows].mean() if np.ptp(weights[rows]) else None
    design = target.describe_rows(design, raw, rows)
    target, ranks = target.settled(design, y, weights), (group_ranks, time_ranks)
    data = TrainingData(
        target, encoder, design, y, *ranks, said, cells, place, weights, tuple(found)
    )
    unused = (one for one in inputs if one[0].name not in cells and not is_identifier(*one, kept))
    paths = [one.paths for one in images.values()]
    data = replace(
        data,
        left_out={column.name: own for column, own in unused},
        files=lambda row: [path for own in paths if (path := own[rows[row]])],
    )
    return data if count_column is None else _counted(data, count_column)


def _counted(data: TrainingData, column: Column) -> TrainingData:
    """Take the weights for counts, say so, and decide which rows are held out together."""
    assert data.weights is not None
    counts, data = data.weights, replace(data, count_column=column)
    if data.n_rows < MIN_ROWS:
        raise InputError(
            f"{column.name!r} adds up to {counts.sum():.3g}, but a weight is the number of "
            "observations that its row stands for. If these are shares, multiply them by the "
            "size of the sample."
        )
    text = (
        f"{column.name} gives the number of observations in each row, so {len(counts):,} rows "
        f"stand for {data.n_rows:,}."
    )
    data = replace(data, notes=(Note("weights", text), *data.notes))
    if (settings := frequency_settings(data.design.coded, data.y)) is None:
        return data
    has_numbers = any(not isinstance(one, CategoryFeature) for one in data.encoder.features)
    if settings.max() >= _FEW_SETTINGS and (has_numbers or len(data.cells) > 1):
        return replace(data, ties=settings)
    if data.dependences or data.groups is not None or data.times is not None:
        return replace(data, ties=settings if settings.max() > 1 else None)
    # The other settings say too little of one that is held out, so each is shared among the folds.
    rows, counts, hands = deal_counts(counts)
    return replace(
        data,
        design=data.design.take(rows),
        y=data.y[rows],
        cells={name: cells.gather(rows) for name, cells in data.cells.items()},
        left_out={name: cells.gather(rows) for name, cells in data.left_out.items()},
        place=lambda row: data.place(int(rows[row])),
        files=lambda row: data.files(int(rows[row])),
        weights=counts,
        ties=hands,
    )


def _hint_at_groups(column: Column, cells: pl.Series) -> Note:
    name = column.name
    text = (
        f"{name} has {cells.drop_nulls().n_unique():,} values in {len(cells):,} rows. If you will "
        f"predict for a new {name}, the scores may be too good. To test on new ones, use"
    )
    return Note("groups", text, "warning", option=("groups", name), columns=(name,))


def _notes_on_target(target: Target, n_rows: float, n_missing: int) -> list[Note]:
    notes = []
    if n_missing:
        rows = "1 row has" if n_missing == 1 else f"{n_missing:,} rows have"
        notes.append(
            Note(
                "no-target",
                f"{rows} no {target.needed}, and {'was' if n_missing == 1 else 'were'} left out.",
            )
        )
    if n_rows < _FEW_ROWS:
        notes.append(
            Note("few-rows", f"With only {n_rows:.0f} rows, the scores themselves are uncertain.")
        )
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
