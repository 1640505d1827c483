"""From a fitted model and its goals to a table of experiments."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from occamkit import _checks
from occamkit._caller import warn
from occamkit._numerals import count as counted
from occamkit._types import Array, Seed
from occamkit.errors import DataWarning, InputError
from occamkit.tables import RawTable, append_columns, as_raw_table
from occamkit.tables._text import listed
from occamkit.workflow._hashing import fingerprints
from occamkit.workflow.space import space_of
from occamkit.workflow.stacking._scores import beats_guessing
from occamkit.workflow.suggest._acquisition import Acquisition, acquisition_for
from occamkit.workflow.suggest._goals import Goal, Request, read_request
from occamkit.workflow.suggest._inputs import Inputs
from occamkit.workflow.suggest._search import Search, choose_among

if TYPE_CHECKING:
    from occamkit.workflow._model import TableModel

# Each pick is weighed against all before it, so the work grows with the square of the batch.
_MOST_PICKS = 500
_PROBES = 128
_SLIM_CHANCE = 0.05

Acquire = Callable[[Inputs, Array], Acquisition]


class Batch(NamedTuple):
    table: pl.DataFrame
    notes: list[str]


def suggest(
    model: "TableModel",
    *,
    goals: Any = None,
    target: str | None = None,
    maximize: bool = False,
    minimize: bool = False,
    above: float | None = None,
    below: float | None = None,
    explore: bool = False,
    count: int = 5,
    candidates: Any = None,
    factors: Any = None,
    constraints: Any = None,
    fix: Any = None,
    same: Any = None,
    repeats: bool = False,
    random_state: Seed = 0,
) -> pl.DataFrame:
    """Choose the next experiments, and return them best first, with `predict_table`'s columns.

    `model.suggest(...)` takes the same arguments.

    model : a fitted `TableModel`.
    goals : maps each target that matters to a goal, or to a list of goals. A goal is "max", "min",
        a limit such as "<65", a range (low, high), a number to hit, or a class. Two or more of
        "max" and "min" seek the Pareto front. If there are limits, the column `p_limits` gives the
        probability of meeting them all.
    maximize, minimize, above, below : a single goal, in place of `goals`: the highest or the lowest
        result, or one that is likely to lie above or below this number.
    target : of several targets, the one that this single goal is for.
    explore : choose the runs that most reduce the model's uncertainty. Limits still apply.
    count : the number of runs in the batch.
    candidates : a table of runs to choose from. By default, the search covers the ranges of the
        training table.
    factors : as in `design`. Each replaces the range or the levels that an input has in the
        training table, and may go beyond them.
    constraints : as in `design`: linear rules that every run keeps exactly.
    fix : maps inputs to the values at which they are held. Of `candidates`, only the rows with
        that value are used; if they lack the column, it is added.
    same : the inputs that have one value in the whole batch, such as an oven's temperature.
    repeats : allow runs that the model was fitted on.
    random_state : the seed of the search.

    >>> import occamkit as ok
    >>> heat = [20, 30, 40, 50, 70, 80, 90, 100]
    >>> runs = {"heat": heat, "output": [80 - (x - 60) ** 2 / 50 for x in heat]}
    >>> model = ok.TableModel(models="gp", effort="quick").fit(runs, "output")
    >>> batch = model.suggest(goals={"output": "max"}, factors={"heat": (20, 100, 10)}, count=1)
    >>> batch["heat"].to_list()
    [60]
    """
    request = read_request(model, goals, target, maximize, minimize, above, below, explore)
    stated = {"factors": factors, "constraints": constraints, "fix": fix, "same": same}
    return choose(model, request, stated, candidates, count, repeats, random_state).table


def choose(
    model: "TableModel",
    request: Request,
    stated: dict[str, Any],
    candidates: Any,
    count: int,
    repeats: bool,
    random_state: Seed,
) -> Batch:
    """Return the rows, and what to say of them. `stated` holds the arguments of `space_of`."""
    _checks.check_count(count=count)
    rng = _checks.check_random_state(random_state)
    raw = None if candidates is None else as_raw_table(candidates)
    regions = [model.for_target(name).region_ for name in model.targets_]
    if raw is None and not stated["factors"] and not any(regions):
        raise InputError(
            "This model does not record the ranges of its inputs, since it reads images or was "
            "saved by an earlier release. Give --factor or --candidates, or fit it again."
        )
    space = space_of(model, **stated, labels_from=raw)
    runs = [goal.model.runs_ for goal in request.goals if goal.model.runs_]
    acquire = partial(acquisition_for, request.goals, rng=rng, explore=request.explore)
    if raw is None:
        inputs = Inputs.of_space(space, runs)
        chosen = _from_space(inputs, acquire, count, rng, repeats=repeats)
    else:
        if not raw.cells.height:
            raise InputError(f"There are no rows in {raw.source}.")
        raw = space.with_fixed(raw)
        inputs = Inputs.of_candidates(space, runs, raw, model.targets_)
        inputs = _without_listed_as_pending(inputs)
        chosen = _from_table(raw, inputs, acquire, count, rng, repeats=repeats)
    if chosen.cells.height < count:
        rows = counted(chosen.cells.height, "row")
        warn(f"Only {rows} could be suggested, not {count:,}: no others are left.", DataWarning)

    added, notes = _predictions(model, chosen, request.goals), []
    if n_pending := len(inputs.space.pending):
        running = counted(n_pending, "run")
        notes.append(f"These suggestions take account of the {running} still in progress.")
    if raw and not repeats and not any(one and len(one.tested) for one in regions):
        notes.append("This model does not record which runs were made, so some may be repeated.")
    unlearned = [goal.name for goal in request.goals if not beats_guessing(goal.model.evaluation_)]
    if unlearned and not request.explore:
        notes.append(
            f"So far the model predicts {listed(unlearned)} no better than guessing, so treat "
            "these runs as exploration."
        )
    dates = [f.name for f in space.factors if f.column.kind == "date" and not f.stated]
    if dates and raw is None:
        notes.append(
            f"{dates[0]} is an input, so its values were chosen among the table's dates. If you "
            "cannot choose it, set it with --fix, or fit again with --ignore."
        )
    if limited := [goal for goal in request.goals if goal.is_limited]:
        logs = np.sum([goal.log_chance(goal.model._read(chosen)[1]) for goal in limited], axis=0)
        if request.is_joint:
            added.insert_column(added.width - 1, pl.Series("p_limits", np.exp(logs).clip(0, 1)))
        if logs.max() < np.log(_SLIM_CHANCE):
            notes.append(
                f"Each of these rows has under a {_SLIM_CHANCE:.0%} chance of meeting the limits."
            )
    return Batch(append_columns(chosen, added), notes)


def _without_listed_as_pending(inputs: Inputs) -> Inputs:
    """Blank rows that are all the untried candidates were a list to choose from, not runs."""
    space, rows = inputs.space, inputs.reference
    if not len(space.pending) or not inputs.is_tried(rows).all():
        return inputs
    is_listed = np.isin(fingerprints(space.pending), fingerprints(inputs.in_space(rows)))
    history = replace(space.history, pending=space.pending[~is_listed])
    return replace(inputs, space=replace(space, history=history))


def _predictions(model: "TableModel", chosen: RawTable, goals: Sequence[Goal]) -> pl.DataFrame:
    sides: dict[str, Any] = {
        side: {goal.name: goal.limits[side] for goal in goals if side in goal.limits} or None
        for side in ("above", "below")
    }
    return model.predict_table(chosen, **sides)


def _check_batch(count: int) -> None:
    if count > _MOST_PICKS:
        raise InputError(
            f"A batch holds at most {_MOST_PICKS} rows, not {count:,}. Run some, then fit again."
        )


def _from_space(
    inputs: Inputs, acquire: Acquire, count: int, rng: np.random.Generator, *, repeats: bool
) -> RawTable:
    _check_batch(count)
    search = Search(inputs, rng, repeats=repeats)
    rows = search.sample
    if len(rows):
        rows = search.choose(acquire(inputs, rows[:_PROBES]), count)
    if not len(rows):
        raise InputError(
            "No untested row was found within the ranges of the training table. Widen them with "
            "--factor, give --candidates, fix fewer inputs, or allow repeated runs with --repeats."
        )
    return RawTable(inputs.space.table(rows))


def _from_table(
    raw: RawTable,
    inputs: Inputs,
    acquire: Acquire,
    count: int,
    rng: np.random.Generator,
    *,
    repeats: bool,
) -> RawTable:
    space, rows = inputs.space, inputs.reference
    if (is_blank := np.isnan(rows).all(axis=1)).all():
        raise InputError(f"No row of {raw.source} has a value for any input. Fill them in.")
    places = np.flatnonzero(space.allows(inputs.in_space(rows)) & ~is_blank)
    if not len(places):
        stated = [f for f in space.factors if f.stated]
        wishes = [f"the {'fixed' if len(f.settings) == 1 else 'stated'} {f.name}" for f in stated]
        wishes += dict.fromkeys(one.text for one in space.constraints if one.stated)
        raise InputError(
            f"No row of {raw.source} has {' and '.join(wishes)}. Ask for values that occur there, "
            "or remove a fixed column to give every candidate its value."
        )
    places = places[np.sort(np.unique(fingerprints(rows[places]), return_index=True)[1])]
    untested = places if repeats else places[~inputs.is_tried(rows[places])]
    if not len(untested):
        raise InputError(
            f"The model was fitted on every candidate in {raw.source}, so none is new. "
            "Give other candidates, or add --repeats to allow repeated runs."
        )
    count = min(count, len(untested))
    _check_batch(count)
    score = acquire(inputs, rows[rng.permutation(places)[:_PROBES]])
    chosen = untested[choose_among(score, rows[untested], space.same, count)]
    # What the whole table shows of its notation must hold for the few rows that remain.
    options = replace(raw.options, decimal=raw.decimal, date_order=raw.date_order)
    lines = None if raw.lines is None else raw.lines[chosen]
    return replace(raw, cells=raw.cells[chosen], options=options, lines=lines, gaps=None)
