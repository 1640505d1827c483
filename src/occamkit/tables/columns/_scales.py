"""A later table's numbers on the scale of the training table, or a refusal if that is in doubt."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from occamkit.tables._raw import RawTable
from occamkit.tables._text import first_true, quoted
from occamkit.tables.columns import _units as units

if TYPE_CHECKING:
    from occamkit.tables.columns._column import Column

# Numbers are like those in training if their greatest is within this factor of the training sizes.
_MARGIN = 3


def size_span(values: pl.Series) -> tuple[float, float] | None:
    """Return the least and the greatest size of the numbers other than zero."""
    sizes = np.abs(values.to_numpy())
    sizes = sizes[sizes > 0]
    return (float(sizes.min()), float(sizes.max())) if sizes.size else None


def in_training_scale(
    raw: RawTable,
    name: str,
    trained: "Column",
    read: Callable[[RawTable], tuple[pl.Series, str | None]],
) -> pl.Series:
    """Read a column, whose unit may be written in only one of the two tables."""
    values, unit = read(raw)
    is_fitted_unit = units.unit_key(unit or "") == units.unit_key(trained.unit or "")
    if is_fitted_unit or (row := first_true(values != 0)) is None:
        return values

    def measure() -> tuple[float, bool]:
        columns = (read(part)[0] for part in raw.parts(name)) if raw.whole else [values]
        found = [((size_span(one) or (0, 0))[1], not (one % 60).sum()) for one in columns]
        return max(size for size, _ in found), all(whole for _, whole in found)

    greatest, in_whole_minutes = raw.settle(("scale", trained), measure)
    low, high = trained.span or (0, np.inf)
    if trained.clock and (unit or not raw.cells[name].dtype.is_numeric()):
        # Two fields are hours and minutes, unless only minutes and seconds fit.
        factor = 1 / 60 if unit else 60
        fits = [low / _MARGIN <= greatest * one <= high * _MARGIN for one in (factor, 1)]
        has_seconds = not in_whole_minutes if unit else bool((values % 1).sum())
        is_minutes = fits[1] if fits[0] != fits[1] else has_seconds
        return values if is_minutes else values / 60 if unit else values * 60
    if unit is None:
        # A fraction is what a sheet stores for a percentage, and what other programs export.
        could_be_fractions = greatest <= 1 and 100 * greatest <= _MARGIN * high
        if not (
            trained.unit == "%" and could_be_fractions and (raw.lines is not None or greatest < low)
        ):
            return values
        problem = "but the model was fitted on percentages. Write each value with its % sign."
    elif trained.unit is not None:
        problem = f"but the model was fitted in {quoted(trained.unit)}. Convert it to that unit."
    elif unit == "%":
        is_stored = trained.stored_percent and raw.separator is None and raw.lines is not None
        if greatest <= _MARGIN * high and (high > 5 or greatest / 100 < low / 10):
            return values
        if greatest > _MARGIN * high or is_stored:
            raw.note(
                f"Read the percentages in {quoted(name)} as fractions, like those in training."
            )
            return values / 100
        problem = (
            "but the model was fitted on plain numbers that may be fractions. Write the values "
            "without %, on the scale of the training table."
        )
    elif units.is_named_in(unit, trained.name) or (not trained.bare and units.is_common_unit(unit)):
        return values
    else:
        problem = (
            "but the model was fitted without a unit. Write plain numbers, on the scale of the "
            "training table."
        )
    raise raw.cell_error(name, row, problem)
