"""A table's input columns, turned into a matrix."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from occamkit._memory import check_memory
from occamkit._types import Array, Indices
from occamkit.errors import InputError
from occamkit.tables import Column, RawTable, parse_column
from occamkit.tables.text import listed, unnamed
from occamkit.workflow._features import (
    N_STAND_INS,
    CategoryFeature,
    Feature,
    NumberFeature,
    learn_feature,
)

_IDENTIFIER = re.compile(r"(^|[\W_])(?i:id)$|[a-z]I[Dd]$")
_ROW_NUMBER = re.compile(
    r"(^|[\W_])(id|idx|index|row|rowid|rownames|no|nr|#)\.?$|^\W*unnamed|^column.\d+$|^$", re.I
)


@dataclass(frozen=True, eq=False)
class Design:
    """Encoded rows, as they are and with wide-ranging inputs on a log scale.

    guesses : the rows that have a cell the model cannot know, and for each of them in turn
        several versions with plausible values in its place.
    """

    plain: Array
    logged: Array
    guesses: "tuple[Indices, Design] | None" = None

    def __len__(self) -> int:
        return len(self.plain)

    def view(self, *, logs: bool) -> Array:
        return self.logged if logs else self.plain

    def take(self, rows: Indices) -> "Design":
        plain = self.plain[rows]
        return Design(plain, plain if self.logged is self.plain else self.logged[rows])


@dataclass(frozen=True)
class Encoder:
    """The inputs that the model uses. It never sees the target."""

    features: tuple[Feature, ...]

    @classmethod
    def learn(cls, inputs: Iterable[tuple[Column, pl.Series]], notes: list[str]) -> "Encoder":
        features, unused = [], []
        for column, cells in inputs:
            if is_row_number(column, cells):
                unused.append(f"{column.name} was left out: it only numbers the rows.")
            elif feature := learn_feature(column, cells):
                features.append(feature)
                notes += _notes_on_rare_levels(feature)
            else:
                unused.append(f"{column.name} was left out: {why_unused(column, cells)}.")
        if not features:
            raise InputError(
                " ".join(["No column is left to predict from.", *unused[:3]])
                + " The table needs an input that varies, beside the target."
            )
        notes += unused
        return cls(tuple(features))

    def parse(self, raw: RawTable) -> dict[str, pl.Series]:
        """Read the inputs of a new table as those of the training table were read."""
        return {f.column.name: unnamed(parse_column(raw, f.column)) for f in self.features}

    def encode(self, cells: Mapping[str, pl.Series]) -> Design:
        n_rows = len(next(iter(cells.values())))
        width = sum(len(f.levels) if isinstance(f, CategoryFeature) else 1 for f in self.features)
        check_memory(
            4 * n_rows * width,
            f"Encoding {n_rows:,} rows as {width:,} numbers each",
            "Use fewer rows, or leave out columns that have many categories.",
        )

        def matrix(*, logs: bool) -> Array:
            encoded = (f.encode(cells[f.column.name], logs=logs) for f in self.features)
            return np.column_stack([part for parts in encoded for part in parts])

        plain = matrix(logs=False)
        any_logs = any(isinstance(f, NumberFeature) and f.log_scale for f in self.features)
        return Design(plain, matrix(logs=True) if any_logs else plain)

    def encode_new(self, cells: Mapping[str, pl.Series]) -> Design:
        """Encode rows to predict, with guesses for the cells that training has no answer to."""
        unknown = [f.unknown(cells[f.column.name]) for f in self.features]
        rows = np.flatnonzero(np.any(unknown, axis=0))
        if not len(rows):
            return self.encode(cells)
        repeated, rng, filled = np.repeat(rows, N_STAND_INS), np.random.default_rng(0), {}
        for feature, flags in zip(self.features, unknown, strict=True):
            # Each column has its own fixed order, so that the guesses are not correlated.
            order = np.tile(rng.permutation(N_STAND_INS), len(rows))
            own = feature.plain(cells[feature.column.name]).gather(repeated)
            known = pl.Series(~flags[repeated])
            filled[feature.column.name] = own.zip_with(known, feature.stand_ins()[order])
        return replace(self.encode(cells), guesses=(rows, self.encode(filled)))

    def warnings(self, cells: Mapping[str, pl.Series]) -> pl.Series:
        """Return each row's reasons for doubt as one text, or null."""
        doubts = pl.DataFrame(
            {str(i): f.doubts(cells[f.column.name]) for i, f in enumerate(self.features)}
        )
        joined = doubts.select(pl.concat_str(pl.all(), separator="; ", ignore_nulls=True))
        return joined.to_series().replace("", None)


def _notes_on_rare_levels(feature: Feature) -> list[str]:
    """Name the labels that go unused: a misspelling is among them."""
    if feature.column.kind != "category" or not isinstance(feature, CategoryFeature):
        return []
    rare = [level for level in feature.column.levels if level not in feature.levels]
    name = feature.column.name
    return [f"{name} has values too rare to learn from: {listed(rare, 4)}."] if rare else []


def is_row_number(column: Column, cells: pl.Series) -> bool:
    """Require both the name and the values: 1, 2, 3 may as well be doses or days."""
    if column.kind != "number" or cells.null_count() or not _ROW_NUMBER.search(column.name):
        return False
    steps = np.diff(np.sort(cells.to_numpy()))
    return bool(np.all((steps >= 1) & (steps % 1 == 0)) and np.median(steps) == 1)


def is_identifier(column: Column, cells: pl.Series) -> bool:
    """Tell numbers such as a customer_id, which need not count up as a row's number does."""
    if column.kind != "number" or not _IDENTIFIER.search(column.name):
        return False
    values = cells.drop_nulls().to_numpy()
    return bool(np.all(values % 1 == 0))


def why_unused(column: Column, cells: pl.Series) -> str:
    if cells.count() == 0:
        return "it is empty"
    if column.kind == "category" and cells.n_unique() > 1:
        return "nearly every row has its own value, as identifiers do"
    return "it is the same in every row"
