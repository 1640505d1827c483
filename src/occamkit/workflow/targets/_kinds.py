"""Decide which kind of target a column is, from the user's options and from its cells."""

from dataclasses import replace

import numpy as np
import polars as pl

from occamkit._caller import spell_option
from occamkit.errors import InputError, TableError
from occamkit.inference.families import Censored, Counts, Successes
from occamkit.tables import Column, RawTable, find_column, read_column
from occamkit.tables._text import tidy, unnamed
from occamkit.tables.columns._notation import OPEN_ENDED
from occamkit.workflow._notes import Note
from occamkit.workflow.targets._cells import numbers_of, refuse_cells
from occamkit.workflow.targets._censored import CensoredTarget
from occamkit.workflow.targets._classes import ClassTarget
from occamkit.workflow.targets._counts import CountTarget, ProportionTarget
from occamkit.workflow.targets._events import refuse_reversed_events
from occamkit.workflow.targets._grades import GradeTarget
from occamkit.workflow.targets._limits import read_limits
from occamkit.workflow.targets._measured import read_measured, shows_errors, without_errors
from occamkit.workflow.targets._number import NumberTarget
from occamkit.workflow.targets._options import TargetOptions
from occamkit.workflow.targets._reading import MIN_ROWS, read_target
from occamkit.workflow.targets._target import Target

# Up to this many different cells that are all limits, such as <=50K and >50K, name classes.
_MOST_BANDS = 10
_MOST_GRADES = 30
_POSITIVE = (0.0, np.inf)


def read_kind(raw: RawTable, name: str, options: TargetOptions) -> tuple[Target, list[Note]]:
    task = options.implied_task()
    for other in options.columns():
        if find_column(raw, other) == name:
            raise InputError(f"{name!r} is the target, so no other option can name it.")
    target: Target
    if task == "ordinal":
        target = _read_grades(raw, name, options)
    elif task == "proportion" and options.trials is None:
        target = _read_shares(raw, name)
    elif task in ("count", "proportion"):
        target = _read_counts(raw, name, task, options.exposure or options.trials)
    elif task != "classification" and _is_censored(raw, name, options):
        if (
            options.errors is not None
            or options.ends() not in (None, _POSITIVE)
            or shows_errors(raw, name)
        ):
            raise InputError(
                f"{name!r} is censored, so it can have no known errors, and no bound but a lower "
                "one of 0. Leave those out."
            )
        target = _read_censored(raw, name, options)
    elif task != "classification" and (options.errors is not None or shows_errors(raw, name)):
        column = _number_column(without_errors(raw, name), name)
        target = read_measured(raw, column, options.errors, options.ends())
    elif options.bounds is not None:
        target = NumberTarget(_number_column(raw, name), bounds=options.ends())
    else:
        return read_target(raw, name, task)
    if (n := int(np.sum(~np.isnan(target.values(raw))))) < MIN_ROWS:
        raise InputError(
            f"Only {n} rows of {raw.source} have a usable {name!r}, and cross-validation needs at "
            f"least {MIN_ROWS}. Add rows."
        )
    return target, target.notes(raw)


def _read_grades(raw: RawTable, name: str, options: TargetOptions) -> GradeTarget:
    unordered = read_target(raw, name, "ordinal")[0]
    assert isinstance(unordered, ClassTarget)
    target = GradeTarget.of(raw, unordered, options.order)
    if target.n_classes > _MOST_GRADES:
        raise InputError(
            f"{name!r} has {target.n_classes} grades, and at most {_MOST_GRADES} are supported. "
            f"Merge some, or use {spell_option('task', 'regression')}."
        )
    return target


def _read_counts(raw: RawTable, name: str, task: str, sizes: str | None) -> CountTarget:
    column = _number_column(raw, name)
    size_column = None if sizes is None else read_column(raw, sizes, "number")[0]
    if task == "count":
        return CountTarget(column, sizes=size_column, family=Counts())
    return ProportionTarget(column, sizes=size_column, family=Successes())


def _read_shares(raw: RawTable, name: str) -> NumberTarget:
    """Without trials, a proportion is a number between two bounds."""
    column = _number_column(raw, name)
    top, y = 100.0 if column.unit == "%" else 1.0, numbers_of(raw, column)
    problem = (
        f"but a proportion lies from 0 to {top:g}. If it counts successes, add "
        f"{spell_option('trials', 'COL')}."
    )
    refuse_cells(raw, name, (y < 0) | (y > top), problem)
    return NumberTarget(column, bounds=(0.0, top))


def _number_column(raw: RawTable, name: str) -> Column:
    column = read_target(raw, name, "regression")[0].column
    assert column.kind == "number"
    return column


def _is_censored(raw: RawTable, name: str, options: TargetOptions) -> bool:
    if options.event is not None or options.detection_limit is not None:
        return True
    if not (limits := read_limits(raw, name)).marked.any():
        return False
    try:
        column, cells = read_column(replace(limits.bare, notes=[]), name)
    except TableError:
        return True  # Numbers with a slip among them, which reading them will name.
    exact = cells.is_not_null().to_numpy() & ~limits.marked
    is_banded = not exact.any() and np.ptp(limits.sides) == 2
    is_banded &= cells.n_unique() <= min(_MOST_BANDS, len(cells) // 2)
    marks = tidy(unnamed(raw.cells[name]).cast(pl.String)).filter(limits.marked)
    # A few labels such as 0, 1+ and 2+ are grades.
    is_banded |= cells.n_unique() <= _MOST_BANDS and marks.str.contains(OPEN_ENDED).all()
    return options.task == "regression" or (column.kind == "number" and not is_banded)


def _read_censored(raw: RawTable, name: str, options: TargetOptions) -> CensoredTarget:
    limits = read_limits(raw, name)
    column, cells = read_column(limits.bare, name, "number")
    event = None if options.event is None else Column(find_column(raw, options.event), "boolean")
    limit = None if options.detection_limit is None else float(options.detection_limit)
    # A limit that no cell is below was written in place of those that were.
    at_limit = limit is not None and not (limits.marked.any() or (cells < limit).any())
    target = CensoredTarget(column, event=event, limit=limit, at_limit=at_limit, family=Censored())
    y, sides = target.recorded(raw)
    rows = np.flatnonzero(~np.isnan(y)).tolist()
    if len(rows) and abs(sides[rows].mean()) == 1:
        side = "a lower" if sides[rows[0]] > 0 else "an upper"
        raise raw.cell_error(
            event.name if event and not limits.marked[rows[0]] else name,
            rows[0],
            f"so that {name!r} is only {side} limit there, as it is in every row. "
            "A model needs some rows that are not censored.",
        )
    if len(rows) and not np.ptp(y[rows]):
        raise raw.cell_error(
            name, rows[0], "and that number is in every row. A model needs a target that varies."
        )
    if event and len(rows):
        refuse_reversed_events(raw, event.name, y[rows], sides[rows])
    is_negative, is_bounded = (y < 0) | ((y == 0) & (sides < 0)), options.bounds is not None
    refuse_cells(raw, name, is_negative & is_bounded, "which is below the bound of 0. Correct it.")
    if not len(rows) or is_negative.any():
        return target
    return replace(target, least=float(y[y > 0].min()), family=Censored(log=is_bounded))
