"""A table with its missing numbers filled, and the standard deviation of each."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from occamkit._checks import check_random_state
from occamkit._numerals import count, percent
from occamkit._types import Array, Indices, Progress, Seed
from occamkit.errors import InputError
from occamkit.latent.density._imputation import impute
from occamkit.tables import (
    Column,
    RawTable,
    append_columns,
    as_raw_table,
    parse_column,
)
from occamkit.tables._text import unnamed
from occamkit.tables.columns._clocks import clock_text
from occamkit.tables.columns._numbers import read_digits, split_quantities
from occamkit.workflow._notes import Note, gather
from occamkit.workflow._training_data import Names, find_columns, find_kept
from occamkit.workflow.diagnostics._far_values import find_far_values
from occamkit.workflow.encoding._features import CategoryFeature, NumberFeature, learn_feature
from occamkit.workflow.encoding._identifiers import is_identifier, note_on_unused, read_inputs

_MIN_ROWS = 5
_MAX_COLUMNS = 2000
# A column of labels informs through its commonest levels only.
_MAX_LEVELS = 10


@dataclass(frozen=True, eq=False)
class Imputation:
    """The result of `impute_table`.

    table : the filled table, with a column `<name>_std` for each column that was filled.
    notes : sentences that say what was done with each column, and how well the model did.
    """

    table: pl.DataFrame
    notes: tuple[str, ...]


def impute_table(
    table: Any,
    *,
    ignore: Names = None,
    keep: Names = None,
    random_state: Seed = 0,
    progress: Progress | None = None,
) -> Imputation:
    """Fill the missing numbers of any dataframe from its other cells, which stay as they are.

    ignore : columns to neither use nor fill.
    keep : columns to use and fill, although they look like identifiers.
    random_state : seeds the imputation draws, and the choice of known cells to test them on.
    progress : a function that is called with the steps done, their total, and a description.

    >>> from occamkit.workflow import impute_table
    >>> result = impute_table({"mass": [1.0, 2.0, 3.0, None, 4.0, 5.0]})
    >>> result.table.columns, round(result.table["mass"][3], 1)
    (['mass', 'mass_std'], 3.0)
    """
    raw, rng = as_raw_table(table), check_random_state(random_state)
    if raw.cells.height < _MIN_ROWS:
        raise InputError(
            f"{raw.source} has {count(raw.cells.height, 'row')}, too few to impute from. "
            f"At least {_MIN_ROWS} are needed."
        )
    ignored = set(find_columns(raw, ignore))
    kept = find_kept(raw, keep, ignored)
    inputs: list[Array] = []
    incomplete: dict[int, NumberFeature] = {}
    fills: dict[str, tuple[Column, Array, Array]] = {}
    numbers: list[tuple[Column, pl.Series]] = []
    # By name, so that the order of the columns does not decide which cells are hidden.
    read, notes = read_inputs(raw, sorted(set(raw.cells.columns) - ignored), kept)
    for column, cells in read:
        name = column.name
        feature = None if is_identifier(column, cells, kept) else learn_feature(column, cells)
        missing = count(cells.null_count(), "missing value")
        if column.kind == "number" and cells.null_count() and _is_constant(feature):
            assert isinstance(feature, NumberFeature)
            # A tick box has one value too, and there a blank means the opposite.
            if cells.count() <= cells.null_count():
                text = (
                    f"{name} was left alone: its known cells are all equal, and its {missing} "
                    "may mean something else, as in a tick box."
                )
                notes.append(Note("rare-constant", text, columns=(name,)))
                continue
            stds = np.where(cells.is_null().to_numpy(), 0.0, np.nan)
            fills[name] = column, np.full(len(cells), feature.median), stds
            text = f"{name} has only one value, which was copied into its {missing}."
            notes.append(Note("filled-constant", text, columns=(name,)))
        elif feature is None or _is_constant(feature):
            notes.append(note_on_unused(column, cells, "left alone"))
        elif column.kind == "number" and isinstance(feature, NumberFeature):
            numbers.append((column, cells))
            if cells.null_count():
                incomplete[len(inputs)] = feature
                notes.append(Note("filled", f"{name}: {missing} filled.", columns=(name,)))
            inputs += _encode(feature, cells)
        else:
            left = f" Only numbers are filled, so it keeps its {missing}." * bool(
                cells.null_count()
            )
            text = f"{name} ({column.kind}) was used to estimate the numbers.{left}"
            notes.append(Note("unfilled" if left else "informed", text, columns=(name,)))
            inputs += _encode(feature, cells)

    notes += find_far_values(numbers, raw.place).notes
    if incomplete:
        estimates, verdict = _fill_numbers(inputs, incomplete, rng, progress or (lambda *_: None))
        fills |= estimates
        notes.append(verdict)
    elif not fills:
        text = "No number that can be estimated is missing, so nothing was filled."
        notes.append(Note("nothing-filled", text))
    names = [name for name in raw.cells.columns if name in fills]
    cells_by_name = raw.cells.to_dict() | {name: _filled(raw, *fills[name]) for name in names}
    added = pl.DataFrame(
        {f"{name}_std": pl.Series(fills[name][2], nan_to_null=True) for name in names}
    )
    filled = append_columns(replace(raw, cells=pl.DataFrame(cells_by_name)), added)
    return Imputation(filled, tuple(map(str, gather(raw.notes, notes))))


def _is_constant(feature: NumberFeature | CategoryFeature | None) -> bool:
    return isinstance(feature, NumberFeature) and not feature.scale[1]


def _encode(feature: NumberFeature | CategoryFeature, cells: pl.Series) -> list[Array]:
    """Return standardised columns, with NaN for a missing value."""
    if isinstance(feature, NumberFeature):
        return [(feature.values(cells) - feature.scale[0]) / feature.scale[1]]
    # All levels together would be redundant, which the models would take for a lack of noise.
    n_levels = min(_MAX_LEVELS, cells.drop_nulls().n_unique() - 1)
    indicators = feature.without_single_levels().indicators(cells, n_levels).T
    return [(values - np.nanmean(values)) / np.nanstd(values) for values in indicators]


def _fill_numbers(
    inputs: list[Array],
    incomplete: dict[int, NumberFeature],
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[dict[str, tuple[Column, Array, Array]], Note]:
    if len(inputs) > _MAX_COLUMNS:
        raise InputError(
            f"The table gives {len(inputs):,} columns of numbers, and at most {_MAX_COLUMNS:,} can "
            "be used. Leave some out with --ignore, or use occamkit.latent.ProbabilisticPCA."
        )
    Z = np.column_stack(inputs)
    wanted = np.isin(np.arange(len(inputs)), list(incomplete))
    filled, stds, models, n_hidden, relative_error = impute(Z, wanted, rng, progress)
    verdict = "no model did better"
    if relative_error < 1:
        verdict = f"the error (RMSE) was {percent(relative_error)} of that of the column means"
    text = (
        f"Filled by {models}. In a test on {count(n_hidden, 'known cell')}, {verdict}. "
        "The standard deviations are calibrated on that test."
    )
    fills = {
        feature.column.name: (
            feature.column,
            feature.scale[0] + feature.scale[1] * filled[:, j],
            np.where(np.isnan(Z[:, j]), feature.scale[1] * stds[:, j], np.nan),
        )
        for j, feature in incomplete.items()
    }
    return fills, Note("filled-by", text)


def _filled(raw: RawTable, column: Column, values: Array, stds: Array) -> pl.Series:
    """Return the column's cells with values where `stds` is not NaN, in the table's notation."""
    cells, rows = unnamed(raw.cells[column.name]), np.flatnonzero(~np.isnan(stds))
    if cells.dtype != pl.String:
        return _filled_numbers(cells, rows, values[rows])
    if column.clock:
        times = [clock_text(values[row], in_seconds=bool(column.unit)) for row in rows]
        return cells.clone().scatter(rows, times)
    mark, before, after = _notation(raw, column)
    texts = [_as_text(values[row], stds[row], mark) for row in rows]
    texts = ["-" * text.startswith("-") + before + text.lstrip("-") + after for text in texts]
    return cells.clone().scatter(rows, texts)


def _filled_numbers(cells: pl.Series, rows: Indices, values: Array) -> pl.Series:
    """Widen the column to doubles, unless that would change how a known cell reads."""
    doubles = cells.cast(pl.Float64)
    filled = doubles.clone().scatter(rows, values)
    if cells.dtype.is_float():
        return filled.cast(cells.dtype)
    if doubles.cast(cells.dtype, strict=False).equals(cells):
        return filled
    return cells.fill_null(filled.cast(cells.dtype, strict=False))


def _notation(raw: RawTable, column: Column) -> tuple[str, str, str]:
    """Return a column's own decimal mark, and the text before and after its digits."""
    parts = split_quantities(unnamed(raw.cells[column.name]), column.missing)
    values = unnamed(parse_column(raw, column))
    usual = raw.decimal or "."
    marks = (m for m in (usual, ".", ",") if read_digits(parts.digits, m).equals(values))
    mark = next(marks, usual)
    if parts.units is None or column.unit is None:
        return mark, "", ""
    examples = ((parts.units == column.unit) & (values >= 0)).arg_true()
    for row in examples.head(1):
        before, digits, after = parts.cells[row].partition(parts.digits[row])
        if digits:
            return mark, before.replace("+", ""), after
    return mark, "", f" {column.unit}"


def _as_text(value: float, std: float, decimal: str) -> str:
    """Write the digits that the standard deviation warrants, and two more."""
    places = max(2 - math.floor(math.log10(std)), 0) if std else None
    text = np.format_float_positional(value, precision=places, trim="-")
    # A fourth decimal keeps 3,504 from being read as thousands.
    return (text + "0" * (len(text.partition(".")[2]) == 3)).replace(".", decimal)
