"""A table's input columns, turned into a matrix."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import polars as pl

from occamkit._memory import check_memory
from occamkit._types import Array, Indices, Mask
from occamkit.errors import InputError
from occamkit.tables import Column, RawTable, parse_column
from occamkit.tables._text import unnamed
from occamkit.workflow._notes import Note
from occamkit.workflow.encoding._features import (
    N_STAND_INS,
    NEW_LEVEL,
    CategoryFeature,
    Feature,
    NumberFeature,
    ScalarFeature,
    learn_feature,
)
from occamkit.workflow.encoding._groups import GROUP_CELLS, UNNAMED_GROUP, Groups
from occamkit.workflow.encoding._identifiers import is_identifier, note_on_unused
from occamkit.workflow.encoding._images import ImageFeature
from occamkit.workflow.encoding._imputed import without_imputed
from occamkit.workflow.encoding._input_density import InputDensity

Cells = Mapping[str, pl.Series]
Item = TypeVar("Item")

# A batch has about this many numbers, but enough rows to be worth a call for each column.
_BATCH_CELLS, _LEAST_BATCH = 400_000, 3200
_MOST_REASONS = 8


@dataclass(frozen=True, eq=False)
class Design:
    """Encoded rows, in three views that share memory where they are alike.

    plain : standardised numbers, and an indicator for each level of a category.
    logged : the same, with wide-ranging numbers on a log scale.
    coded : as `logged`, but a category is one column that holds its level's index, or `NEW_LEVEL`.
        An image has fewer columns. Groups that are no input follow as one more such column.
    source : the encoder, the cells and these rows' places in them, if any cell is unknown.
    context : beside the inputs, each row's exposure or trials, or the side of its censoring.
        For a plain number, the known standard deviation of its measurement.
    """

    plain: Array
    logged: Array
    coded: Array
    source: "tuple[Encoder, Cells, Indices] | None" = None
    context: Array | None = None

    def __len__(self) -> int:
        return len(self.plain)

    def take(self, rows: Indices) -> "Design":
        plain = self.plain[rows]
        logged = plain if self.logged is self.plain else self.logged[rows]
        coded = logged if self.coded is self.logged else self.coded[rows]
        source = self.source and (*self.source[:2], self.source[2][rows])
        context = None if self.context is None else self.context[rows]
        return Design(plain, logged, coded, source, context)

    @cached_property
    def imputation_draws(self) -> "tuple[Indices, Design] | None":
        """The rows that have a cell the model cannot know, and for each of them in turn several
        versions with plausible values in its place. They are drawn on first use."""
        if self.source is None:
            return None
        encoder, cells, rows = self.source
        index = pl.Series(rows, dtype=pl.get_index_type())
        return encoder.draw_missing({name: column[index] for name, column in cells.items()})


@dataclass(frozen=True)
class Encoder:
    """The inputs that the model uses. It never sees the target.

    input_density : without it, missing values get fixed stand-ins and no combination is warned of.
    groups : a table may lack their column, and its rows are then of a new group.
    """

    features: tuple[Feature, ...]
    input_density: InputDensity | None = None
    groups: Groups | None = field(default=None, kw_only=True)

    @classmethod
    def learn(
        cls,
        inputs: Iterable[tuple[Column, pl.Series]],
        keep: Collection[str] = (),
        missing_codes: Mapping[str, tuple[float, ...]] | None = None,
        images: Iterable[ImageFeature] = (),
    ) -> tuple["Encoder", list[Note]]:
        """keep : the columns that are no identifiers, whatever they look like."""
        features: list[Feature] = [*images]
        unused = []
        for column, cells in inputs:
            feature = None if is_identifier(column, cells, keep) else learn_feature(column, cells)
            if feature is None:
                unused.append(note_on_unused(column, cells))
            elif isinstance(feature, CategoryFeature):
                features.append(feature.with_missing_as_unknown(cells))
            elif codes := (missing_codes or {}).get(column.name):
                # The mark learns what the code does, should it be a real setting after all.
                features.append(replace(feature, missing_codes=codes, unmarked=False))
            else:
                features.append(feature)
        if not features:
            raise InputError(
                " ".join(["No column is left to predict from.", *map(str, unused[:3])])
                + " The table needs an input that varies, beside the target."
            )
        return cls(tuple(features)), unused

    def with_input_density(
        self, cells: Cells, sample: Indices, groups: Indices | None, *, clusters: bool = True
    ) -> "Encoder":
        """Also learn how the inputs go together, from the shuffled rows `sample`."""
        values = self._by_name(self.values(cells, sample))
        n_incomplete = int(np.isnan(values).any(axis=0).mean() * n_rows_of(cells))
        groups = None if groups is None else groups[sample]
        features = self._by_name(self.features)
        learned = InputDensity.learn(features, values, groups, n_incomplete, clusters=clusters)
        return replace(self, input_density=learned)

    @property
    def images(self) -> list[ImageFeature]:
        return [f for f in self.features if isinstance(f, ImageFeature)]

    @property
    def scalars(self) -> list[ScalarFeature]:
        """The inputs with one value a cell. An equation or a campaign has no others."""
        return [f for f in self.features if not isinstance(f, ImageFeature)]

    @property
    def width(self) -> int:
        return sum(f.width for f in self.features)

    def spans(self) -> dict[str, slice]:
        """Return each input's encoded columns, in the order of `features`."""
        ends = np.cumsum([0, *(f.width for f in self.features)]).tolist()
        return {f.column.name: slice(*ends[i : i + 2]) for i, f in enumerate(self.features)}

    def owners(self) -> Indices:
        """Return the place in `features` of the input behind each encoded column."""
        return np.repeat(np.arange(len(self.features)), [f.width for f in self.features])

    def indicators(self) -> Mask:
        """Return which encoded columns mark a category's level or a missing value."""
        marks = np.ones(self.width, dtype=bool)
        for feature, span in zip(self.features, self.spans().values(), strict=True):
            if not isinstance(feature, CategoryFeature):
                marks[span.start : span.stop - feature.marks_missing] = False
        return marks

    def coded_owners(self) -> Indices:
        """Return the place in `features` of the input behind each column of `Design.coded`."""
        return np.repeat(np.arange(len(self.features)), list(map(_coded_width, self.features)))

    def coded_levels(self) -> Indices:
        """Return the number of levels in each column of `Design.coded`; 0 for a number or mark."""
        counts = [len(f.levels) if isinstance(f, CategoryFeature) else 0 for f in self.features]
        owners = self.coded_owners()
        levels = np.where(np.diff(owners, prepend=-1), np.array(counts)[owners], 0)
        return np.append(levels, self._coded_groups.n_codes) if self._coded_groups else levels

    def with_horizon(self, name: str, share: float) -> "Encoder":
        """Give no warning for a time that is later by up to this share of its range."""
        features = (
            replace(f, horizon=share * (f.high - f.low))
            if isinstance(f, NumberFeature) and f.column.name == name
            else f
            for f in self.features
        )
        return replace(self, features=tuple(features))

    def measured(self, raw: RawTable) -> RawTable:
        """Return a new table without the cells that `impute` filled, its target's included."""
        return without_imputed(raw, [f.column.name for f in self.features])[0]

    def parse(self, raw: RawTable) -> dict[str, pl.Series]:
        """Read the inputs of a new table as those of the training table were read."""
        raw = self.measured(raw)
        groups, cells = self.groups, {}
        for f in self.features:
            if isinstance(f, ImageFeature):
                cells[f.column.name] = f.parse(raw)
                continue
            is_absent = groups and groups.name == f.column.name and groups.is_absent(raw)
            own = groups.parse(raw) if groups and is_absent else parse_column(raw, f.column)
            cells[f.column.name] = unnamed(own)
        if self._coded_groups:
            cells[GROUP_CELLS] = unnamed(self._coded_groups.parse(raw))
        for f in self.features:
            if isinstance(f, NumberFeature) and f.missing_codes:
                cells[f.column.name] = f.without_codes(cells[f.column.name])
        return cells

    def values(self, cells: Cells, rows: Indices | slice) -> list[Array]:
        """Return each feature's numbers or level codes in these rows; NaN where unknown."""
        # Converting a short column is quicker than asking polars for part of it.
        if n_rows_of(cells) <= _LEAST_BATCH:
            return [f.values(cells[f.column.name])[rows] for f in self.features]
        return [f.values(cells[f.column.name][rows]) for f in self.features]

    def encode(self, cells: Cells) -> Design:
        """Encode rows, with each unknown cell at its expectation given the rest of its row."""
        design, any_unknown = self._blank(n_rows_of(cells)), False
        for rows in self._batches(len(design)):
            values, missing = self._read(cells, rows)
            incomplete = np.isnan(values).any(axis=0)
            any_unknown |= bool(incomplete.any())
            fills = None
            if self.input_density and incomplete.any():
                known = self._by_name([v[incomplete] for v in values])
                fills = self._by_place(
                    self.input_density.fills(self._by_name(self.features), known)
                )
            images = {f: f.block(cells[f.column.name][rows]) for f in self.images}
            self._write(design, rows, values, missing, fills, images)
        if self._coded_groups:
            design.coded[:, -1] = self._coded_groups.codes(cells)
        source = (self, dict(cells), np.arange(len(design))) if any_unknown else None
        return replace(design, source=source)

    def encode_values(self, rows: Array) -> Design:
        """Encode rows (n, features) of `values` with nothing unknown. Images are the mean."""
        design, missing = self._blank(len(rows)), np.zeros(rows.T.shape, dtype=bool)
        images = {f: np.zeros((len(rows), f.width)) for f in self.images}
        self._write(design, slice(None), list(rows.T), list(missing), None, images)
        return design

    def draw_missing(self, cells: Cells) -> tuple[Indices, Design] | None:
        """Return what `Design.imputation_draws` holds."""
        values, missing = self._read(cells, slice(None))
        unknown = [
            np.isnan(v) & self._is_drawn(f) for f, v in zip(self.features, values, strict=True)
        ]
        incomplete = np.flatnonzero(np.any(unknown, axis=0))
        if not len(incomplete):
            return None
        count = self.input_density.n_draws if self.input_density else N_STAND_INS
        design = self._blank(len(incomplete) * count)
        for batch in self._batches(len(incomplete), count):
            rows = incomplete[batch]
            drawn = self._draw([v[rows] for v in values])
            marks = [np.repeat(m[rows], count) for m in missing]
            repeated, turns = rows.repeat(count), np.tile(np.arange(count), len(rows))
            images = {f: f.block(cells[f.column.name].gather(repeated), turns) for f in self.images}
            places = slice(batch.start * count, batch.stop * count)
            self._write(design, places, drawn, marks, None, images)
        if self._coded_groups:
            codes = np.broadcast_to(self._coded_groups.codes(cells), n_rows_of(cells))
            design.coded[:, -1] = np.repeat(codes[incomplete], count)
        return incomplete, design

    def draw_scores(self, count: int) -> list[Array]:
        """Return each feature's coordinates (count, k) in rows drawn from the inputs' density.

        Without a density, k is 0.
        """
        if self.input_density is None:
            return [np.empty((count, 0))] * len(self.features)
        return self._by_place(self.input_density.draw(self._by_name(self.features), count))

    def outside(self, cells: Cells) -> str:
        """Say which inputs have values that training has no answer to; "" if none has."""
        values, missing = self.values(cells, slice(None)), self._missing(cells, slice(None))
        found = (f.outside(own) for f, own in zip(self.features, values, strict=True))
        excused = missing | self._foreseen(cells, slice(None), values)
        reasons = [
            why for (flags, why), own in zip(found, excused, strict=True) if np.any(flags & ~own)
        ]
        return "; ".join(reasons[:_MOST_REASONS])

    def warnings(self, cells: Cells) -> pl.Series:
        """Return each row's reasons for doubt as one text, or null."""
        texts: list[str | None] = []
        for rows in self._batches(n_rows_of(cells)):
            values, missing = self.values(cells, rows), np.array(self._missing(cells, rows))
            flags, messages = zip(
                *(f.outside(v) for f, v in zip(self.features, values, strict=True)), strict=True
            )
            doubtful = np.array(flags) & ~missing
            reasons: dict[int, list[str]] = {}
            warned = doubtful & ~self._foreseen(cells, rows, values) | missing
            for row, i in np.argwhere(warned.T).tolist():
                absent = f"{self.features[i].column.name} is missing"
                reasons.setdefault(row, []).append(absent if missing[i, row] else messages[i])
            for each in reasons.values():
                if len(each) > _MOST_REASONS + 1:
                    each[_MOST_REASONS:] = [
                        f"likewise for {len(each) - _MOST_REASONS:,} more inputs"
                    ]
            for row, message in self.implausible(values, doubtful).items():
                reasons.setdefault(row, []).append(message)
            texts += ["; ".join(reasons.get(row, ())) or None for row in range(missing.shape[1])]
        return pl.Series(texts, dtype=pl.String)

    def implausible(self, values: Sequence[Array], outside: Mask) -> dict[int, str]:
        """Return what to say of each row that is an implausible combination.

        outside : (features, n), the cells that get a warning of their own.
        """
        if self.input_density is None:
            return {}
        features, values = self._by_name(self.features), self._by_name(values)
        rows, messages = self.input_density.implausible_rows(
            features, values, outside[self._order].T
        )
        return dict(zip(rows.tolist(), messages, strict=True))

    @property
    def _coded_groups(self) -> Groups | None:
        return self.groups if self.groups and self.groups.labels is not None else None

    def _foreseen(self, cells: Cells, rows: slice, values: list[Array]) -> Mask:
        """Mark the cells (features, n) that are beyond training in a way that was checked."""
        marks = np.zeros(np.shape(values), dtype=bool)
        for own, x, f in zip(marks, values, self.features, strict=True):
            if isinstance(f, NumberFeature):
                own[:] = (f.high < x) & (x <= f.high + f.horizon)
            elif self.groups and self.groups.name == f.column.name:
                own[:] = cells[f.column.name][rows].eq_missing(UNNAMED_GROUP).to_numpy()
        return marks

    def _is_drawn(self, feature: Feature) -> bool:
        if not isinstance(feature, NumberFeature):
            return True
        return bool(feature.n_coordinates if self.input_density else not feature.marks_missing)

    def _draw(self, values: list[Array]) -> list[Array]:
        if self.input_density:
            features, values = self._by_name(self.features), self._by_name(values)
            return self._by_place(self.input_density.imputation_draws(features, values))
        rng, drawn = np.random.default_rng(0), []
        for feature, own in zip(self.features, values, strict=True):
            # Each column has its own fixed order, so that the draws are not correlated.
            stand_ins = feature.stand_ins()[rng.permutation(N_STAND_INS)]
            unknown = np.isnan(own) & self._is_drawn(feature)
            drawn.append(np.where(unknown[:, None], stand_ins, own[:, None]).ravel())
        return drawn

    @cached_property
    def _order(self) -> list[int]:
        """The density takes the features by name, so the table's order changes nothing."""
        return sorted(range(len(self.features)), key=lambda i: self.features[i].column.name)

    def _by_name(self, items: Sequence[Item]) -> list[Item]:
        return [items[i] for i in self._order]

    def _by_place(self, items: Iterable[Array]) -> list[Array]:
        placed = dict(zip(self._order, items, strict=True))
        return [placed[i] for i in range(len(placed))]

    def _read(self, cells: Cells, rows: slice) -> tuple[list[Array], list[Mask]]:
        """Return `values`, with `NEW_LEVEL` for a new label, and which cells are missing."""
        values, missing = self.values(cells, rows), self._missing(cells, rows)
        for feature, own, absent in zip(self.features, values, missing, strict=True):
            if isinstance(feature, CategoryFeature) and feature.n_repeated is not None:
                own[np.isnan(own) & ~absent] = NEW_LEVEL
        return values, missing

    def _missing(self, cells: Cells, rows: slice) -> list[Mask]:
        none = np.zeros(len(range(n_rows_of(cells))[rows]), dtype=bool)
        columns = (cells[f.column.name] for f in self.features)
        return [c[rows].is_null().to_numpy() if c.null_count() else none for c in columns]

    def _batches(self, n_rows: int, copies: int = 1) -> Iterator[slice]:
        size = max(_BATCH_CELLS // self.width, _LEAST_BATCH) // copies
        return (slice(start, start + size) for start in range(0, n_rows, size))

    def _blank(self, n_rows: int) -> Design:
        width, n_coded = self.width, len(self.coded_owners()) + bool(self._coded_groups)
        check_memory(
            n_rows * (3 * width + n_coded),
            f"Encoding {n_rows:,} rows as {width:,} numbers each",
            "Use fewer rows, or leave out columns that have many categories.",
        )
        plain = np.empty((n_rows, width))
        logged = np.empty_like(plain) if any(map(_has_logs, self.features)) else plain
        if all(isinstance(f, NumberFeature) for f in self.features) and not self._coded_groups:
            return Design(plain, logged, logged)
        return Design(plain, logged, np.full((n_rows, n_coded), float(NEW_LEVEL)))

    def _write(
        self,
        design: Design,
        rows: slice,
        values: list[Array],
        missing: list[Mask],
        fills: list[Array] | None,
        images: Mapping[ImageFeature, Array],
    ) -> None:
        """images : their blocks, for which `values` has no room."""
        start = 0
        for i, (feature, span) in enumerate(zip(self.features, self.spans().values(), strict=True)):
            if isinstance(feature, ImageFeature):
                design.plain[rows, span] = design.logged[rows, span] = images[feature]
                block = feature.codes(images[feature])
            else:
                cells = values[i], missing[i], fills[i] if fills else None
                design.plain[rows, span] = block = feature.block(*cells, logs=False)
                if design.logged is not design.plain:
                    block = feature.block(*cells, logs=True) if _has_logs(feature) else block
                    design.logged[rows, span] = block
                if isinstance(feature, CategoryFeature):
                    block = feature.codes(*cells)
            if design.coded is not design.logged:
                design.coded[rows, start : start + block.shape[1]] = block
                start += block.shape[1]


def n_rows_of(cells: Cells) -> int:
    return len(next(iter(cells.values())))


def _has_logs(feature: Feature) -> bool:
    return isinstance(feature, NumberFeature) and feature.log_scale is not None


def _coded_width(feature: Feature) -> int:
    if isinstance(feature, ImageFeature):
        return feature.coded_width
    return feature.width if isinstance(feature, NumberFeature) else 1 + feature.marks_missing
