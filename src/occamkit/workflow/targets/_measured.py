"""A number whose measurements have known standard deviations."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from occamkit._caller import spell_option
from occamkit._types import Array, Indices
from occamkit.errors import InputError
from occamkit.tables import Column, RawTable, find_column, read_column
from occamkit.tables._text import any_match, tidy, unnamed
from occamkit.workflow._notes import Note
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.targets._amounts import amount_column, read_amounts
from occamkit.workflow.targets._cells import refuse_cells, with_cells
from occamkit.workflow.targets._number import NumberTarget
from occamkit.workflow.targets._several import find_target

_SIGN = r"(?:±|\+/[-−]|\+-)"
# As in 18.6 ± 0.3, 18.6 g +/- 2% and (18.6 ± 0.3) g.
_CELL = rf"^\(?\s*(?P<value>[^()]*\d[^()]*?)\s*{_SIGN}\s*(?P<error>[^()]*?)\s*(?:\)(?P<unit>.*))?$"
_AMOUNT = r"^(?P<number>[^\d]{0,2}\d(?:[\d.,']| \d{3})*(?:[eE][-+−]?\d+)?)\s*(?P<unit>\S.*)?$"
# In standard deviations of the target, which include the errors.
_OVERSTATED = 2.0


@dataclass(frozen=True, eq=False)
class MeasuredTarget(NumberTarget):
    """The model is of the true value. A row with an error gets the distribution of a measurement.

    errors : the column of standard deviations; None if the target's own cells show them.
    """

    errors: Column | None = None
    has_errors = True

    def values(self, raw: RawTable) -> Array:
        return super().values(without_errors(raw, self.column.name))

    def describe_rows(self, design: Design, raw: RawTable, rows: Indices | None) -> Design:
        errors = self._errors(raw, rows)
        if errors is None and rows is not None:
            raw.note(f"No errors are given, so {self.column.name} was taken to be exact.")
        return replace(design, context=errors)

    def notes(self, raw: RawTable) -> list[Note]:
        name, own = self.column.name, self.errors and self.errors.name
        text = (
            f"The numbers {f'in {own}' if own else 'after ±'} were treated as known standard "
            f"deviations of {name}. The scores compare predictions with measurements, so they "
            "include those errors. A prediction's interval is for the true value"
        )
        rest = f", or for a measurement if its row has {own}." if own else "."
        notes = [Note("errors", text + rest)]
        if not own and (n := np.sum(~np.isnan(self.values(raw))) - _parts(raw, name)[1].count()):
            text = (
                f"In {n:,} of the rows {name} shows no error, so the average of the other errors "
                "was used."
            )
            notes.append(Note("errors-assumed", text))
        y = self.values(raw)
        errors = self._errors(raw, rows := np.flatnonzero(~np.isnan(y)))
        if errors is not None and np.median(errors) > _OVERSTATED * y[rows].std():
            text = (
                f"the errors of {name} are far larger than the spread of its values. They are "
                "probably not standard deviations in its unit, and they make the model learn too "
                "little. Check them."
            )
            notes.append(Note("errors-overstated", text, "warning"))
        return notes

    def _errors(self, raw: RawTable, rows: Indices | None) -> Array | None:
        """rows : those whose target is known, and so must have an error. None for new rows."""
        if self.errors and find_target(self.errors.name, raw.cells.columns):
            needed = np.isin(np.arange(raw.cells.height), [] if rows is None else rows)
            errors = read_amounts(raw, self.errors, needed, "an error")
            return errors if rows is None else errors[rows]
        if rows is not None and shows_errors(raw, self.column.name):
            return _shown_errors(raw, self.column, self.values(raw))[rows]
        return None


def shows_errors(raw: RawTable, name: str) -> bool:
    cells = raw.cells[find_column(raw, name)]
    return cells.dtype == pl.String and any_match(cells, rf"\d.*{_SIGN}\s*[-−.,]?\d")


def without_errors(raw: RawTable, name: str) -> RawTable:
    """Return the table with 18.6 in place of 18.6 ± 0.3 in this column."""
    return with_cells(raw, name, _parts(raw, name)[0]) if shows_errors(raw, name) else raw


def read_measured(
    raw: RawTable, column: Column, errors: str | None, bounds: tuple[float, float] | None
) -> MeasuredTarget:
    """errors : the column that holds them, unless the target's cells do."""
    if errors is None:
        return MeasuredTarget(column, bounds=bounds)
    if shows_errors(raw, column.name):
        raise InputError(
            f"The cells of {column.name!r} show their own errors. "
            f"Leave out {spell_option('errors', errors)}."
        )
    own = amount_column(raw, errors)
    if own.unit not in (None, column.unit) and (column.unit or own.unit == "%"):
        raise InputError(
            f"{own.name!r} is in {own.unit}, and {column.name!r} is not. "
            "Give the standard deviations in the target's own unit."
        )
    return MeasuredTarget(column, own, bounds=bounds)


def _parts(raw: RawTable, name: str) -> tuple[pl.Series, pl.Series]:
    """Return the text of each value and of its error. A unit after both goes to both."""
    cells = tidy(unnamed(raw.cells[find_column(raw, name)]))
    value, error, unit = cells.str.extract_groups(_CELL).struct.unnest()
    own, last = (part.str.extract(_AMOUNT, 2) for part in (value, error))
    # After a bare value, % is a share of that value.
    lent = (" " + last).zip_with((own.is_null() & (last != "%")).fill_null(False), unit)
    return (value + lent.fill_null("")).fill_null(cells), error + unit.fill_null("")


def _shown_errors(raw: RawTable, column: Column, y: Array) -> Array:
    name = column.name
    texts = _parts(raw, name)[1]
    numbers, units = texts.str.extract_groups(_AMOUNT).struct.unnest()
    is_void = (texts.is_not_null() & numbers.is_null()).to_numpy()
    refuse_cells(raw, name, is_void, "whose error is not a number. Correct it.")
    is_share = units.eq_missing("%").to_numpy() & (column.unit != "%")
    is_other = (units != (column.unit or "")).fill_null(False).to_numpy() & ~is_share
    refuse_cells(raw, name, is_other, "whose error has another unit than its value. Use one.")
    errors = read_column(with_cells(raw, name, numbers), name, "number")[1].to_numpy()
    refuse_cells(raw, name, errors < 0, "but an error cannot be negative. Correct it.")
    errors = np.where(is_share, errors * np.abs(y) / 100, errors)
    return np.nan_to_num(errors, nan=np.sqrt(np.nanmean(errors**2)))
