"""The target of a comparison, which must be a number that was measured in full."""

from collections.abc import Iterable

import polars as pl

from occamkit._caller import spell_option
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.tables import Column, RawTable
from occamkit.tables._text import first_true, quoted
from occamkit.workflow.encoding._features import as_numbers
from occamkit.workflow.encoding._identifiers import read_cells
from occamkit.workflow.targets._limits import notes_on_event_flags, read_limits

_INSTEAD = "Model it with occamkit fit"


def read_outcome(raw: RawTable, name: str) -> tuple[Column, Array]:
    """Return the target's values, with NaN for a missing cell, or say why it has no mean."""
    if (limits := read_limits(raw, name).marked).any():
        problem = f"which is a limit: a censored target has no plain mean. {_INSTEAD}."
        raise raw.cell_error(name, int(limits.argmax()), problem)
    column, cells = read_cells(raw, name)
    n_values = cells.drop_nulls().n_unique()
    if n_values < 2:
        state = "is the same in every row" if n_values else "is empty"
        raise InputError(f"The target {quoted(name)} {state}. Choose another target.")
    if column.kind == "date":
        raise InputError(
            f"The target {quoted(name)} holds dates. Compare a number, such as days elapsed."
        )
    if n_values == 2:
        raise InputError(
            f"The target {quoted(name)} has only two values, and these intervals are not valid "
            f"for a yes-or-no outcome. {_INSTEAD} and {spell_option('models', 'logistic')}, which "
            "gives odds ratios."
        )
    if column.kind != "number":
        numbers = cells.cast(pl.String).str.contains(r"^\s*[-+]?[.,]?\d")
        row = first_true(cells.is_not_null() & ~numbers) or first_true(cells.is_not_null()) or 0
        raise raw.cell_error(name, row, f"but only numbers have a mean to compare. {_INSTEAD}.")
    return column, as_numbers(cells)


def refuse_event_flags(target: str, y: Array, others: Iterable[tuple[Column, pl.Series]]) -> None:
    """Refuse lifetimes of which some were cut short: their means would be too low."""
    if flags := notes_on_event_flags(others, target, y):
        name = flags[0].option[1]
        raise InputError(
            f"{quoted(name)} seems to mark rows whose {quoted(target)} was cut short, and a "
            f"censored target has no plain mean. {_INSTEAD} and {spell_option('event', name)}, or "
            f"if every value is complete, use {spell_option('ignore', name)}."
        )
