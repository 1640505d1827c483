"""The runs of a table that have no result: those still in progress, and those that failed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
import polars as pl

from occamkit._numerals import count
from occamkit._types import Array, Mask
from occamkit.errors import InputError
from occamkit.tables import Column, RawTable, as_raw_table, parse_column, read_column
from occamkit.tables._text import MISSING_SPELLINGS, without
from occamkit.tables.columns._categories import as_labels
from occamkit.workflow._notes import Note
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.encoding._features import CategoryFeature
from occamkit.workflow.space._factor import Factor
from occamkit.workflow.space._failure import FailureModel, without_failures
from occamkit.workflow.targets._several import find_target

if TYPE_CHECKING:
    from occamkit.workflow._model import TableModel

Method = TypeVar("Method", bound=Callable[..., Any])

# More blank rows than this, and than there are results, are a list of what could be run.
_SURELY_PENDING = 100
_MOST_ROWS, _MOST_KEPT, _MOST_LEVELS = 20_000, 500, 50


@dataclass(frozen=True, eq=False)
class Unfinished:
    """Rows hold a number, a date in days, or an index into `levels` for each column; else NaN.

    levels : each column's labels; None for a number.
    pending, failed : (m, d). Empty if the model may hold no rows.
    words, failure : what marks a failed run, and its model. Empty and None if nothing does.
    """

    columns: tuple[Column, ...]
    levels: tuple[tuple[str | None, ...] | None, ...]
    pending: Array
    failed: Array
    words: tuple[str, ...] = ()
    failure: FailureModel | None = None

    @classmethod
    def learn(
        cls,
        raw: RawTable,
        read: dict[str, TrainingData],
        failed: Mask,
        words: tuple[str, ...],
        *,
        keep_rows: bool,
    ) -> tuple["Unfinished | None", dict[str, TrainingData]]:
        """Also return each target's data with notes on these runs.

        raw : the table, in which the words have been made blank.
        """
        n = raw.cells.height
        if any(data.encoder.images for data in read.values()):
            if words:
                raise InputError("Failed runs cannot be modelled from images. Leave them blank.")
            return None, read
        if not words and (n > _MOST_ROWS or any(len(data.y) == n for data in read.values())):
            return None, read
        missing = (*MISSING_SPELLINGS, *(raw.options.missing or ()))
        is_blank = [without(as_labels(raw.cells[name]), missing).is_null() for name in read]
        done = ~np.all(is_blank, axis=0) | failed
        factors, logs, n_used = _inputs(raw, list(read.values()), keep_rows)
        cells = [parse_column(raw, factor.column) for factor in factors]
        rows = np.column_stack([f.values(own) for f, own in zip(factors, cells, strict=True)])
        # A row with hardly any inputs is no run, though it may lack a few, such as its date.
        n_filled = np.sum([own.is_not_null() for own in cells[:n_used]], axis=0)
        pending = rows[~done & (n_filled >= max(n_filled[done].min() / 2, 1))]
        has_numbers = any(data.target.classes is None for data in read.values())
        if len(pending) > min(max(_SURELY_PENDING, done.sum()), _MOST_KEPT) or not has_numbers:
            pending = pending[:0]
        notes = _notes_on_pending(len(pending), int(done.sum()), keep_rows)
        failure = None
        if words:
            failure = FailureModel.learn(
                factors, rows[done], failed[done], logs, keep_rows=keep_rows
            )
            notes.append(_note_on_failure(failure, failed[done]))
        n_left = n - failed.sum() - len(pending) * failed.any()
        read = {name: _with_notes(data, notes, n_left) for name, data in read.items()}
        if not (words or (keep_rows and len(pending))):
            return None, read
        kept = (own[-_MOST_KEPT:] if keep_rows else own[:0] for own in (pending, rows[failed]))
        columns, levels = zip(*((f.column, f.levels) for f in factors), strict=True)
        return cls(columns, levels, next(kept), next(kept), words, failure), read

    @cached_property
    def factors(self) -> list[Factor]:
        return list(map(Factor.of_column, self.columns, self.levels))

    def chance_of_failure(self, rows: Array) -> Array:
        return self.failure.chance(self.factors, rows) if self.failure else np.zeros(len(rows))

    def read(self, raw: RawTable) -> Array:
        """Return a table's rows. It may lack a column that the targets' models do without."""
        rows = np.full((raw.cells.height, len(self.factors)), np.nan)
        for own, factor in zip(rows.T, self.factors, strict=True):
            if factor.is_in(raw):
                own[:] = factor.values(parse_column(raw, factor.column))
        return rows


def _inputs(
    raw: RawTable, read: Sequence[TrainingData], keep_rows: bool
) -> tuple[list[Factor], Mask, int]:
    """Return the targets' inputs and then those left out, their log scales, and the first count."""
    features = {f.column.name: f for data in read for f in data.encoder.features}
    others = {name: None for data in read for name in data.left_out if name not in features}
    columns = [feature.column for feature in features.values()]
    if keep_rows:
        # An input that is the same in every run that worked may be just why the others failed.
        found = (read_column(raw, name) for name in others)
        columns += [x for x, cells in found if cells.count() and len(x.levels) <= _MOST_LEVELS]
    factors, logs = [], []
    for column in columns:
        feature = features.get(column.name)
        levels: tuple[str | None, ...] | None = None
        if column.kind == "boolean":
            levels = ("false", "true")
        elif column.kind == "category":
            known = feature.levels if isinstance(feature, CategoryFeature) else ()
            is_listed = keep_rows and len(column.levels) <= _MOST_LEVELS
            levels = tuple(dict.fromkeys([*known, *column.levels * is_listed]))
        factors.append(Factor.of_column(column, levels))
        logs.append(bool(getattr(feature, "log_scale", None)))
    return factors, np.array(logs), len(features)


def _notes_on_pending(n_pending: int, n_done: int, keep_rows: bool) -> list[Note]:
    # In a large table a missing result is seldom a run in progress.
    if not n_pending or n_done > 2 * _SURELY_PENDING:
        return []
    rows = f"{count(n_pending, 'row')} without a result"
    if keep_rows:
        return [Note("pending", f"suggest will treat the {rows} as still in progress.")]
    text = f"An equation keeps no rows of the table, so suggest may repeat the {rows}."
    return [Note("pending", text)]


def _note_on_failure(failure: FailureModel, failed: Mask) -> Note:
    text = f"{failed.sum():,} of {count(len(failed), 'run')} failed. The column p_failed gives "
    if failure.classifier is not None:
        return Note("failed", text + "the probability that a new run fails.")
    text += "the same probability of failure for every new run"
    if failed.any():
        text += (
            ", since an equation keeps no rows, and a model of so few failures would reveal them"
        )
    return Note("failed", f"{text}.")


def _with_notes(data: TrainingData, notes: Sequence[Note], n_left: int) -> TrainingData:
    """Add the notes. n_left : the rows that these do not account for."""
    # Failed rows did take part, if only in the model of failure.
    kept = (x for x in data.notes if x.code != "no-target" or len(data.y) < n_left)
    return replace(data, notes=(*kept, *notes))


def adds_chance_of_failure(predict_table: Method) -> Method:
    @wraps(predict_table)
    def adding(self: "TableModel", table: Any, *args: Any, **options: Any) -> pl.DataFrame:
        if not (self.unfinished_ and self.unfinished_.failure):
            return predict_table(self, table, *args, **options)
        added = predict_table(self, raw := as_raw_table(table), *args, **options)
        chances = self.unfinished_.chance_of_failure(self.unfinished_.read(raw))
        return added.insert_column(added.width - 1, pl.Series("p_failed", chances))

    return cast(Method, adding)


def skips_failures(evaluate: Method) -> Method:
    @wraps(evaluate)
    def skipping(self: "TableModel", table: Any, **options: Any) -> Any:
        if self.unfinished_ and self.unfinished_.words:
            raw = as_raw_table(table)
            names = filter(None, (find_target(name, raw.cells.columns) for name in self.targets_))
            table = without_failures(raw, list(names), self.unfinished_.words)[0]
        return evaluate(self, table, **options)

    return cast(Method, skipping)
