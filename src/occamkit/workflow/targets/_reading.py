"""Decide whether a column holds numbers or classes."""

import numpy as np
import polars as pl

from occamkit._linalg import column_mean_and_spread
from occamkit._types import Array
from occamkit.errors import InputError, TableError
from occamkit.tables import Column, RawTable, parse_column, read_column
from occamkit.tables._text import unnamed
from occamkit.workflow._notes import Note
from occamkit.workflow.targets._classes import ClassTarget
from occamkit.workflow.targets._number import NumberTarget
from occamkit.workflow.targets._target import Target

MAX_CLASSES = 100
MIN_ROWS = 5
# Whole numbers that count up from 0 or 1 to at most this many values are taken for class codes.
_MAX_CODES = 10
_USUAL_CODES = (-1, 0, 1, 2)
_MORE_RUNS = "To plan more experiments without a model, give this table to design --after."


def read_target(raw: RawTable, name: str, task: str | None) -> tuple[Target, list[Note]]:
    """Decide what kind of target this is, and refuse one from which nothing can be learned."""
    as_classes = task in ("classification", "ordinal")
    try:
        column, cells = read_column(raw, name, "number" if task == "regression" else None)
    except TableError as error:
        if not as_classes:
            hint = " If the run failed, give that word to --failed." * ("--missing" in str(error))
            raise TableError(f"{error}{hint}") from None
        # Labels such as 1, 2 and U are no numbers with a slip among them.
        column, cells = read_column(raw, name, "category")
    cells = unnamed(cells).drop_nulls()
    _check_learnable(column, cells, raw.source)
    notes: list[Note] = []
    if column.kind == "boolean":
        return ClassTarget(column, np.array([False, True])), notes
    if column.kind == "number" and not as_classes:
        if task == "regression" or not _looks_like_codes(column, cells.to_numpy()):
            return NumberTarget(column), notes
        if cells.n_unique() > 2 or not np.isin(cells.unique(), _USUAL_CODES).all():
            text = (
                f"{column.name} holds only {cells.n_unique()} values, so they were treated "
                "as classes. If they are amounts, use"
            )
            notes.append(Note("codes-as-classes", text, option=("task", "regression")))

    n_classes = cells.n_unique()
    # Grades share one latent function, so each needs few rows.
    if task != "ordinal" and n_classes > min(MAX_CLASSES, max(len(cells) // 2, 2)):
        raise InputError(
            f"The target {column.name!r} has {n_classes:,} different values in {len(cells):,} "
            f"rows: too many for classes (at most {MAX_CLASSES}, with two rows each on average). "
            "Choose another target, or merge rare values."
        )
    if column.kind == "category":
        return ClassTarget(column, np.array(column.levels, dtype=object)), notes
    return _numbered_classes(raw, column), notes


def _numbered_classes(raw: RawTable, as_number: Column) -> Target:
    column, labels = read_column(raw, as_number.name, "category")
    pairs = zip(labels, parse_column(raw, as_number), strict=True)
    numbers = {level: number for level, number in pairs if number is not None}
    # A dataframe's text stays text, so that predictions compare equal to the user's own labels.
    typed_as_text = raw.lines is None and not raw.cells[column.name].dtype.is_numeric()
    if typed_as_text or len(set(numbers.values())) != len(column.levels):
        return ClassTarget(column, np.array(column.levels, dtype=object))
    classes = np.array([numbers[level] for level in column.levels])
    whole = np.all((classes == np.round(classes)) & (np.abs(classes) < 2**53))
    return ClassTarget(column, classes.astype(np.int64) if whole else classes)


def _looks_like_codes(column: Column, values: Array) -> bool:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) == 2:
        # A first batch may have only yields of 0 and 12.5, or one of 75 among zeros.
        is_amount = 0 in distinct and (column.unit or np.any(distinct % 1))
        return not is_amount and bool(counts.min() > 1 or np.isin(distinct, _USUAL_CODES).all())
    counts_up = distinct[0] in (0, 1) and np.all(np.diff(distinct) == 1)
    return bool(counts_up and len(distinct) <= min(_MAX_CODES, len(values) / 5))


def _check_learnable(column: Column, cells: pl.Series, source: str) -> None:
    name = repr(column.name)
    if column.kind == "date":
        raise InputError(
            f"The target {name} holds dates. Predict a number instead, such as days elapsed."
        )
    if len(cells) < MIN_ROWS:
        raise InputError(
            f"The target {name} has a value in {len(cells)} rows of {source}, and "
            f"cross-validation needs at least {MIN_ROWS}. Add rows. {_MORE_RUNS}"
        )
    spread = 1.0
    if column.kind == "number":
        spread = column_mean_and_spread(cells.to_numpy()[:, None])[1][0]
    if cells.n_unique() == 1 or spread == 0:
        raise InputError(
            f"The target {name} is constant: every row has {cells[0]!r}, "
            f"so there is nothing to predict. Choose another target. {_MORE_RUNS}"
        )
    if not 1e-100 < spread < 1e100:
        raise InputError(f"The target {name} varies by {spread:.3g}. Rescale it nearer to 1.")
