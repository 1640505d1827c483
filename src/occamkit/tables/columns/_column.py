"""A column's kind, inferred once from training data, and then used to read any table alike."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import polars as pl

from occamkit._checks import check_choice
from occamkit.errors import TableError
from occamkit.tables._raw import RawTable, find_column
from occamkit.tables._text import (
    MISSING_SPELLINGS,
    any_match,
    blank_out,
    first_true,
    quoted,
    unnamed,
    without,
)
from occamkit.tables.columns._categories import as_labels, find_levels, match_levels
from occamkit.tables.columns._clocks import is_clock_column, read_clock
from occamkit.tables.columns._dates import is_date_column, plainest_dates, to_dates
from occamkit.tables.columns._numbers import (
    Quantities,
    is_number_column,
    split_quantities,
    stray_error,
    to_numbers,
)
from occamkit.tables.columns._scales import in_training_scale, size_span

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
    clock : the numbers were written as times. They are seconds if the unit is "s", and otherwise
        count the second of two fields, so that 1:10 is 70.
    first_year : the earliest year that two digits can mean.
    stored_percent : the numbers may be a sheet's percent cells as it stores them, 0.12 for 12%.
    """

    name: str
    kind: Kind | Literal["image"]
    levels: tuple[str, ...] = ()
    unit: str | None = None
    bare: bool = False
    span: tuple[float, float] | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    clock: bool = False
    first_year: int = 1969
    stored_percent: bool = False


def infer_column(raw: RawTable, name: str, kind: Kind | None = None) -> Column:
    """Describe a column from all of its cells, as the given kind if there is one."""
    return read_column(raw, name, kind)[0]


def parse_column(raw: RawTable, column: Column) -> pl.Series:
    """Return a column's values as Float64, String, Boolean, Date or Datetime; null is missing."""
    name = find_column(raw, column.name)
    cells = _cells(raw, name)
    missing = (*column.missing, *(raw.options.missing or ()))
    if column.kind == "number":

        def read(part: RawTable) -> tuple[pl.Series, str | None]:
            cells = _cells(part, name)
            # In a dataframe, numbers are as fitted. In a file they may be hours or parts of a day.
            if column.clock and not (cells.dtype.is_numeric() and raw.lines is None):
                return read_clock(part, name, _text(cells, missing))
            return _numbers(part, name, cells, missing, span=column.span)

        values = in_training_scale(raw, name, column, read)
    elif column.kind == "date":
        values = _dates(raw, name, cells, missing, column)[0]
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
        if (
            kind == "number"
            and quantities.cells is not cells
            and any_match(cells.cast(str), "±|\\+/-")
        ):
            raw.note(
                f"Column {quoted(name)} has values with ±. Only the number before the ± was read."
            )
        if kind == "category":
            _note_numbers_as_labels(raw, name, quantities)
    elif kind is None:
        kind = _kind_of_typed(cells)

    column = Column(name, kind, missing=missing)
    if kind == "number":
        values, unit = _numbers(raw, name, cells, missing, quantities)
        bare = raw.lines is not None and unit is None and values.count() > 0
        column = replace(column, unit=unit, bare=bare, span=size_span(values))
    elif kind == "date":
        values, order = _dates(raw, name, cells, missing)
        years = values.dt.year().drop_nulls().to_numpy()
        first_year = int(years.min() + years.max() + 1) // 2 - 50 if years.size else 1969
        column = replace(column, date_order=order, first_year=first_year)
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
    values, unit = read_clock(raw, name, text)
    row = first_true(values != 0) or first_true(values.is_not_null()) or 0
    example = f"{quoted(text[row])} is {values[row]:.10g}"
    raw.note(f"Read column {quoted(name)} {'as seconds' if unit else 'as numbers'}: {example}.")
    column = Column(name, "number", unit=unit, span=size_span(values), missing=missing, clock=True)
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
    span: tuple[float, float] | None = None,
) -> tuple[pl.Series, str | None]:
    unit = None
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        values = cells.cast(pl.Float64)
        if np.isnan(values.to_numpy()).sum() > values.null_count():
            values = values.fill_nan(None)
    else:
        quantities = quantities or split_quantities(cells.cast(pl.String), missing)
        values, unit = to_numbers(raw, name, quantities, missing, span)
    if missing:
        # A code such as -999 also stands for -999.0.
        codes = pl.Series(missing).str.replace(",", ".").cast(pl.Float64, strict=False)
        codes = codes.cast(cells.dtype if cells.dtype.is_float() else float, strict=False)
        values = blank_out(values, values.is_in(codes.cast(float).drop_nulls().implode()))
    infinite = np.isinf(values.to_numpy())
    if infinite.any():
        raise stray_error(raw, name, int(infinite.argmax()), "a finite number")
    return values, unit


def _dates(
    raw: RawTable,
    name: str,
    cells: pl.Series,
    missing: tuple[str, ...],
    trained: Column | None = None,
) -> tuple[pl.Series, str | None]:
    if cells.dtype in (pl.Date, pl.Datetime):
        return plainest_dates(cells), None
    usual = (trained.date_order, trained.first_year) if trained else (None, None)
    times, order = to_dates(raw, name, missing, *usual)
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
