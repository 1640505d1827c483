"""A column's kind, inferred once from training data, and then used to read any table alike."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import polars as pl

from occamkit._checks import check_choice
from occamkit.errors import TableError
from occamkit.tables import units
from occamkit.tables.categories import as_labels, find_levels, match_levels
from occamkit.tables.clocks import check_one_form, is_clock_column, to_seconds
from occamkit.tables.dates import is_date_column, plainest_dates, to_dates
from occamkit.tables.numbers import (
    Quantities,
    is_number_column,
    split_quantities,
    stray_error,
    to_numbers,
)
from occamkit.tables.raw import RawTable, find_column
from occamkit.tables.text import MISSING_SPELLINGS, blank_out, first_true, quoted, unnamed, without

Kind = Literal["number", "category", "boolean", "date"]

# A spreadsheet exports booleans in its own language.
_FALSE = ("false", "falsch", "faux", "falso", "onwaar")
_TRUE = ("true", "wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar")
_TRUTH = dict.fromkeys((*_FALSE, "0", "no", "n", "f"), False) | dict.fromkeys(
    (*_TRUE, "1", "yes", "y", "t"), True
)


@dataclass(frozen=True)
class Column:
    """How to read one column. Model files store it, so it holds plain values only.

    levels : a category's sorted levels, or a boolean's spellings of false and true.
    unit : the unit or currency written beside the numbers.
    bare : the numbers were text without a unit, so a unit in a later table is news.
    span : the least and greatest size of the numbers other than zero, which settles whether a
        lone 3,504 in a later table is a fraction.
    date_order : the order of day and month, for a later table that does not show its own.
    missing : the user's further spellings of a missing cell.
    clock : the numbers are seconds, and were written as times such as 13:45.
    """

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    unit: str | None = None
    bare: bool = False
    span: tuple[float, float] | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    clock: bool = False


def infer_column(raw: RawTable, name: str, kind: Kind | None = None) -> Column:
    """Describe a column from all of its cells, as the given kind if there is one."""
    return read_column(raw, name, kind)[0]


def parse_column(raw: RawTable, column: Column) -> pl.Series:
    """Return a column's values as Float64, String, Boolean, Date or Datetime; null is missing."""
    name = find_column(raw, column.name)
    cells = _cells(raw, name)
    missing = (*column.missing, *(raw.options.missing or ()))
    # In a dataframe, numbers are seconds. In a file they may as well be hours or parts of a day.
    if column.clock and not (cells.dtype.is_numeric() and raw.lines is None):
        values = to_seconds(raw, name, _text(cells, missing))
    elif column.kind == "number":
        values, unit = _numbers(raw, name, cells, missing, trained=column)
        if column.unit == "%" and unit is None:
            _check_percent_scale(raw, name, values, missing, column)
    elif column.kind == "date":
        values = _dates(raw, name, cells, missing, column.date_order)[0]
    elif column.kind == "boolean":
        values = _booleans(raw, name, cells, missing)
    else:
        labels = without(as_labels(cells), missing)
        from_numbers = cells.dtype.is_numeric()
        mark = "." if from_numbers else raw.decimal
        values = match_levels(labels, column.levels, from_numbers=from_numbers, mark=mark)
    return values.alias(column.name)


def read_column(raw: RawTable, name: str, kind: Kind | None = None) -> tuple[Column, pl.Series]:
    """Infer and parse a column in one pass."""
    name = find_column(raw, name)
    cells = _cells(raw, name)
    missing = raw.options.missing or ()
    quantities = None
    if kind is not None:
        check_choice("kind", kind, get_args(Kind))
    if kind in (None, "number") and cells.dtype in (pl.String, pl.Time):
        quantities = split_quantities(
            _text(cells, ()) if cells.dtype == pl.Time else cells, missing
        )
        if quantities.plain is None and is_clock_column(quantities.cells):
            return _read_clock(raw, name, quantities.cells, missing)
    if kind is None and quantities is not None:
        kind = _kind_of_text(quantities)
        if kind == "category":
            _note_numbers_as_labels(raw, name, quantities)
    elif kind is None:
        kind = _kind_of_typed(cells)

    column = Column(name, kind, missing=missing)
    if kind == "number":
        values, unit = _numbers(raw, name, cells, missing, quantities)
        bare = raw.lines is not None and unit is None and values.count() > 0
        column = replace(column, unit=unit, bare=bare, span=_span(values))
    elif kind == "date":
        values, order = _dates(raw, name, cells, missing)
        column = replace(column, date_order=order)
    elif kind == "boolean":
        values = _booleans(raw, name, cells, missing)
        column = replace(column, levels=_boolean_spellings(cells, values))
    else:
        labels = without(as_labels(cells), missing)
        column = replace(column, levels=find_levels(labels))
        values = match_levels(labels, column.levels, from_numbers=False)
        _note_respelling(raw, name, labels, values)
    return column, values.alias(name)


def _read_clock(
    raw: RawTable, name: str, text: pl.Series, missing: tuple[str, ...]
) -> tuple[Column, pl.Series]:
    check_one_form(raw, name, text)
    values = to_seconds(raw, name, text)
    row = first_true(values != 0) or first_true(values.is_not_null()) or 0
    raw.note(f"Read column {quoted(name)} as seconds: {quoted(text[row])} is {values[row]:.10g}.")
    column = Column(name, "number", unit="s", span=_span(values), missing=missing, clock=True)
    return column, values.alias(name)


def _text(cells: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    if cells.dtype == pl.Time:
        return cells.dt.to_string("%H:%M:%S%.f")
    return without(as_labels(cells), MISSING_SPELLINGS + missing)


def _cells(raw: RawTable, name: str) -> pl.Series:
    cells = unnamed(raw.cells[name])
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        raise TableError(
            f"Column {quoted(name)} of {raw.source} holds {cells.dtype.base_type()} values, not "
            "numbers, labels or dates. Split it into plain columns, or leave it out with --ignore."
        )
    if cells.dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    return cells.cast(pl.Float64) if cells.dtype == pl.Null else cells


def _kind_of_typed(cells: pl.Series) -> Kind:
    if cells.dtype.is_numeric() or cells.count() == 0:
        return "number"
    if cells.dtype == pl.Boolean:
        return "boolean"
    return "date" if cells.dtype in (pl.Date, pl.Datetime) else "category"


def _kind_of_text(quantities: Quantities) -> Kind:
    cells = quantities.cells
    if quantities.plain is not None or cells.str.contains(r"\d").any():
        if quantities.plain is None and is_date_column(cells):
            return "date"
        if is_number_column(quantities):
            return "number"
    return "boolean" if without(cells, _FALSE + _TRUE).count() == 0 else "category"


def _numbers(
    raw: RawTable,
    name: str,
    cells: pl.Series,
    missing: tuple[str, ...],
    quantities: Quantities | None = None,
    trained: Column | None = None,
) -> tuple[pl.Series, str | None]:
    unit = None
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        values = cells.cast(pl.Float64)
        if np.isnan(values.to_numpy()).sum() > values.null_count():
            values = values.fill_nan(None)
    else:
        quantities = quantities or split_quantities(cells.cast(pl.String), missing)
        values, unit = to_numbers(raw, name, quantities, missing, trained.span if trained else None)
        if trained and unit and quantities.units is not None:
            _check_unit(raw, name, quantities.units, unit, trained)
    if missing:
        # A code such as -999 also stands for -999.0.
        codes = pl.Series(missing).str.replace(",", ".").cast(pl.Float64, strict=False)
        values = blank_out(values, values.is_in(codes.drop_nulls().implode()))
    infinite = np.isinf(values.to_numpy())
    if infinite.any():
        raise stray_error(raw, name, int(infinite.argmax()), "a finite number")
    return values, unit


def _check_unit(
    raw: RawTable, name: str, cell_units: pl.Series, unit: str, trained: Column
) -> None:
    if trained.unit is not None:
        if units.unit_key(unit) == units.unit_key(trained.unit):
            return
        problem = f"but the model was fitted in {quoted(trained.unit)}. Convert it to that unit."
    elif units.is_named_in(unit, trained.name) or (not trained.bare and units.is_common_unit(unit)):
        return
    else:
        problem = "but the model was fitted without a unit. Write bare numbers on the same scale."
    raise raw.cell_error(name, first_true(cell_units.is_not_null()) or 0, problem)


def _check_percent_scale(
    raw: RawTable, name: str, values: pl.Series, missing: tuple[str, ...], trained: Column
) -> None:
    """Refuse fractions in place of percentages: a sheet stores the cell 12% as 0.12."""

    def are_small(numbers: pl.Series) -> bool:
        greatest = (_span(numbers) or (0, 0))[1]
        return greatest <= 1 and trained.span is not None and greatest < trained.span[0]

    def all_small() -> bool:
        return all(
            are_small(_numbers(part, name, _cells(part, name), missing, trained=trained)[0])
            for part in raw.parts(name)
        )

    if _span(values) and are_small(values) and raw.settle(("small", trained), all_small):
        raise raw.cell_error(
            name,
            first_true(values != 0) or 0,
            "but the model was fitted on percentages. Write each value as text with its % sign.",
        )


def _span(values: pl.Series) -> tuple[float, float] | None:
    sizes = np.abs(values.to_numpy())
    sizes = sizes[sizes > 0]
    return (float(sizes.min()), float(sizes.max())) if sizes.size else None


def _dates(
    raw: RawTable,
    name: str,
    cells: pl.Series,
    missing: tuple[str, ...],
    usual_order: str | None = None,
) -> tuple[pl.Series, str | None]:
    if cells.dtype in (pl.Date, pl.Datetime):
        return plainest_dates(cells), None
    times, order = to_dates(raw, name, missing, usual_order)
    return plainest_dates(times), order


def _booleans(raw: RawTable, name: str, cells: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    if cells.dtype == pl.Boolean:
        return cells
    text = _text(cells, missing)
    words = text.str.to_lowercase().str.replace("^([01])[.,]0+$", "$1")
    values = words.replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
    stray = first_true(text.is_not_null() & values.is_null())
    if stray is not None:
        raise stray_error(raw, name, stray, "true or false")
    return values


def _boolean_spellings(cells: pl.Series, values: pl.Series) -> tuple[str, ...]:
    labels = as_labels(cells)
    commonest = (labels.filter(values == truth).mode().sort() for truth in (False, True))
    return tuple(
        spellings[0] if len(spellings) else default
        for spellings, default in zip(commonest, ("false", "true"), strict=True)
    )


def _note_numbers_as_labels(raw: RawTable, name: str, quantities: Quantities) -> None:
    cells = quantities.cells
    numbers = cells.cast(pl.Float64, strict=False).drop_nulls()
    # Measurements may be outnumbered by one word, such as "ND" for not detected.
    mostly_measured = numbers.n_unique() > max(0.75 * cells.n_unique(), 5)
    if 2 * len(numbers) > cells.count() or mostly_measured:
        row = first_true(cells.str.contains("^0[0-9]|[^-0-9.]"))
        cause = "" if row is None else f", because of {quoted(cells[row])} at {raw.place(row)}"
        raw.note(f"Read column {quoted(name)} as labels, not numbers{cause}.")


def _note_respelling(raw: RawTable, name: str, labels: pl.Series, values: pl.Series) -> None:
    row = first_true(labels != values)
    if row is not None:
        raw.note(f"Read {quoted(labels[row])} as {quoted(values[row])} in column {quoted(name)}.")
