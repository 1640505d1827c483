"""Costs and priors as users write them, matched to a model's classes."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

import numpy as np
import polars as pl

from occamkit._caller import warn
from occamkit._types import Array
from occamkit.decision import REFER, LossMatrix, adjust_priors
from occamkit.distributions import Categorical
from occamkit.errors import DataWarning, InputError, InputTypeError
from occamkit.tables import as_raw_table, read_column
from occamkit.workflow.targets._target import Target

_DECISION_HEADINGS = {"action", "decided", "decision", "decisions", "predicted", "prediction"}
_LAYOUT = "Costs need a row for each true class, and a column for each decision."


def with_priors(
    dist: Categorical, target: Target, priors: Mapping[Any, float], training_priors: Array
) -> Categorical:
    """Return the prediction for a place where the classes have other shares than in training."""
    if not isinstance(priors, Mapping):
        raise InputTypeError("priors must be a mapping from each class to its share.")
    spelled = {spelled_class(target, name): share for name, share in priors.items()}
    if len(spelled) < len(priors):
        raise InputError(f"priors names a class twice: {', '.join(map(repr, priors))}.")
    labels = target.column.levels
    training = dict(zip(labels, training_priors, strict=True))
    labelled = Categorical(dist.probs, np.array(labels, dtype=object))
    return adjust_priors(labelled, spelled, training_priors=training)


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
    _check_orientation(target.column.levels, classes, decisions)
    return LossMatrix(costs.costs, classes, decisions)


def is_referral(decision: str, classes: Collection[str]) -> bool:
    return decision.casefold() == REFER and decision not in classes


def _check_orientation(levels: tuple[str, ...], classes: list[str], decisions: list[str]) -> None:
    if set(decisions) == set(levels) and not set(classes) <= set(levels):
        raise InputError(
            f"The rows of the costs are {', '.join(map(repr, classes))}, but the classes are "
            f"{', '.join(map(repr, levels))}. {_LAYOUT} Correct the names, or transpose the table."
        )


def warn_of_lost_classes(loss: LossMatrix) -> None:
    """Decisions need not be classes, so a slip in a heading would pass for one more decision."""
    levels, decisions = loss.classes, loss.decisions
    others = [name for name in decisions if name not in levels and not is_referral(name, levels)]
    for level in (level for level in levels if level not in decisions):
        if not others or (set(levels) & set(decisions) and get_close_matches(level, others)):
            _warn(f"The costs have no column {level!r}, so that is never decided. {_LAYOUT}")


def _warn(message: str) -> None:
    warn(message, DataWarning)


def _read_costs(table: Any) -> LossMatrix:
    raw = as_raw_table(table)
    first, *decisions = raw.cells.columns
    if not decisions:
        raise InputError(
            f"There is only one column in {raw.source}. Costs need the true classes in the "
            "first column, and a column for each decision."
        )
    if first.casefold() in _DECISION_HEADINGS:
        _warn(
            f"The first column of {raw.source} is named {first!r}, but was read as the true "
            "classes. If it holds the decisions, transpose the table; if not, name it 'truth'."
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
