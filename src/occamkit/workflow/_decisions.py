"""Costs and priors as users write them, matched to a model's classes."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar

import polars as pl

from occamkit.decision import LossMatrix
from occamkit.errors import InputError, InputTypeError
from occamkit.tables import as_raw_table, read_column
from occamkit.workflow._target import Target

Value = TypeVar("Value")


def spelled_priors(target: Target, priors: Mapping[Any, Value]) -> dict[str, Value]:
    """Key the priors by the classes as the training table spelled them."""
    if not isinstance(priors, Mapping):
        raise InputTypeError("priors must be a mapping from each class to its share.")
    spelled = {spelled_class(target, name): share for name, share in priors.items()}
    if len(spelled) < len(priors):
        raise InputError(f"priors names a class twice: {', '.join(map(repr, priors))}.")
    return spelled


def spelled_costs(target: Target, costs: Any) -> LossMatrix:
    """Return the loss of a matrix, a nested mapping or a table, named as in the training table.

    A table has a row for each true class, named in its first column, and a column for each
    decision.
    """
    if isinstance(costs, Mapping) and all(isinstance(row, Mapping) for row in costs.values()):
        costs = LossMatrix.from_mapping(costs)
    elif not isinstance(costs, LossMatrix):
        costs = _read_costs(costs)
    classes, decisions = (
        [spelled_class(target, name) for name in names]
        for names in (costs.classes, costs.decisions)
    )
    return LossMatrix(costs.costs, classes, decisions)


def _read_costs(table: Any) -> LossMatrix:
    raw = as_raw_table(table)
    first, *decisions = raw.cells.columns
    if not decisions:
        raise InputError(
            f"There is only one column in {raw.source}. Costs need the true classes in the "
            "first column, and a column for each decision."
        )
    columns = [read_column(raw, first, "category")[1]]
    try:
        columns += [read_column(raw, name, "number")[1] for name in decisions]
    except InputError as error:
        # The reader's own remedy, another spelling of a missing cell, is none for a cost.
        raise InputError(
            f"{str(error).partition(' Correct it')[0]} Costs need the true classes in the first "
            "column, and a number in every other cell."
        ) from error
    for cells in columns:
        if cells.null_count():
            place = raw.place(cells.is_null().arg_true()[0])
            raise InputError(
                f"Column {cells.name!r} is empty at {place} of {raw.source}. "
                "Name every class and give every cost, even a cost of 0."
            )
    return LossMatrix(pl.DataFrame(columns[1:]).to_numpy(), columns[0].to_list(), decisions)


def spelled_class(target: Target, name: Any) -> str:
    """Return the class that `name` means, whatever its type or letter case; else its own text."""
    levels, text = target.column.levels, str(name).strip()
    if text in levels:
        return text
    matches = [level for level in levels if level.casefold() == text.casefold()]
    if not matches and target.classes is not None:
        value = name
        with suppress(ValueError):
            value = float(text)
        matches = [level for level, c in zip(levels, target.classes, strict=True) if c == value]
    return matches[0] if len(matches) == 1 else text
