"""The space of a fitted model: what its table shows, and what the user states in place of that."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from scipy.spatial.distance import cdist

from occamkit._caller import warn
from occamkit._types import Array, Mask
from occamkit.errors import DataWarning, InputError, TableError
from occamkit.linear.columns._constraints import SPARE_ROWS
from occamkit.tables import RawTable, ReadOptions, parse_column
from occamkit.workflow._hashing import fingerprints
from occamkit.workflow.encoding._features import CategoryFeature, ScalarFeature
from occamkit.workflow.space._constraints import Constraint, read_constraints
from occamkit.workflow.space._factor import Factor, translate
from occamkit.workflow.space._region import Region, fine_step
from occamkit.workflow.space._slips import without_slips
from occamkit.workflow.space._space import Space
from occamkit.workflow.space._stated import find_places, read_factors, with_fixed
from occamkit.workflow.space._unfinished import Unfinished

if TYPE_CHECKING:
    from occamkit.workflow._model import TableModel

_MADE_UP_ROWS, _PROBES = 200, 400
# With this many rows, a part of the box that has none was avoided for a reason.
_MANY_ROWS = 100
# Inputs go together if they fill less than this share of the dimensions that chance would give.
_FEW_DIMENSIONS = 0.6
# In ranges, how far a row may lie from an observed one: in all, or else along a typical input.
_REACH, _REACH_AN_INPUT = 0.5, 0.2
# A smaller share of covered rows means that the user asks for what the table does not cover.
_ENOUGH_COVERED = 0.02


def space_of(
    model: "TableModel",
    factors: Any = None,
    constraints: Any = None,
    fix: Any = None,
    same: Any = None,
    *,
    labels_from: RawTable | None = None,
    reading: ReadOptions | None = None,
) -> Space:
    """Return the rows that could follow those of a model's table.

    labels_from : candidates. Their new labels get codes, and the space is not drawn from, so
        the table's habits need not agree with what is stated.
    reading : how to read the texts of `fix`.
    """
    each = [model.for_target(name) for name in model.targets_]
    if images := [feature.column.name for one in each for feature in one.encoder_.images]:
        raise InputError(
            f"{images[0]!r} holds images, and suggest cannot choose values for those. To rank "
            "images that you already have, use predict."
        )
    each.sort(key=lambda one: (one.region_ is None, -one.n_rows_))
    shown: dict[str, Factor] = {}
    for one in each:
        for factor in _shown_factors(one.encoder_.scalars, one.region_):
            shown[factor.name] = _joined(shown.get(factor.name, factor), factor)
    if unfinished := model.unfinished_:
        rows = np.vstack([unfinished.pending, unfinished.failed])
        for factor, values in zip(unfinished.factors, rows.T, strict=True):
            if factor.levels and factor.name in shown:
                labels = [factor.levels[int(code)] for code in values[~np.isnan(values)]]
                shown[factor.name] = _joined(
                    shown[factor.name], Factor.of_levels(factor.column, labels)
                )
    if labels_from is not None:
        shown = {name: _with_labels_of(labels_from, factor) for name, factor in shown.items()}
    unused = [name for one in each for note in one.saved_notes_ for name in note.columns]
    chosen = read_factors(factors, list(shown.values()), unused)
    restated = np.array([factor.stated for factor in chosen])
    chosen = with_fixed(chosen, fix, reading)
    stated = read_constraints(constraints, chosen, model.targets_)
    # A limit on one or two inputs may well ask for less than the table ever used.
    limited = (np.flatnonzero(one.weights) for one in stated)
    for place in {i for places in limited if len(places) <= 2 for i in places}:
        chosen[place] = replace(chosen[place], least_amount=0.0)

    sums: list[Constraint] = []
    if region := each[0].region_:
        is_amount = np.array([f.column.kind == "number" for f in each[0].encoder_.scalars])
        sums += _shown_sums(without_slips(region, is_amount), chosen, stated, restated)
    space = replace(Space.of(chosen, [*stated, *sums]), same=find_places(same, chosen))
    space = _with_history(space, each)
    if unfinished:
        space = _with_unfinished(space, unfinished)
    if labels_from is not None:
        return space
    _warn_of_unknown_sums(space, each[0].n_rows_, restated)
    return _within_cover(space.checked(), each[0], restated)


def _shown_factors(features: Sequence[ScalarFeature], region: Region | None) -> Iterator[Factor]:
    habits = region.settings if region else [()] * len(features)
    numbers = [own for f, own in zip(features, habits, strict=True) if f.column.kind == "number"]
    for i, (feature, settings) in enumerate(zip(features, habits, strict=True)):
        if isinstance(feature, CategoryFeature):
            yield Factor.of_levels(feature.column, feature.levels)
            continue
        low, high = feature.low, feature.high
        # The levels of a factorial design stand for the range between them.
        if len(settings) == 2 or (len(settings) > 2 and all(numbers)):
            low, high, settings = settings[0], settings[-1], ()
        step = region.steps[i] if region else fine_step(feature) if high > low else 1
        least = region.least_amounts[i] if region else 0
        factor = Factor(feature.column, low, high, float(step), log=bool(feature.log_scale))
        factor = replace(factor, settings=settings, least_amount=float(least))
        yield factor if high > low else factor.only([low])


def _joined(first: Factor, other: Factor) -> Factor:
    """Add what the rows of another target show."""
    if first.levels is not None:
        return Factor.of_levels(first.column, first.with_labels(other.levels or ()).levels or ())
    if first.settings or (first.log and other.low <= 0):
        return first
    return replace(first, low=min(first.low, other.low), high=max(first.high, other.high))


def _with_labels_of(raw: RawTable, factor: Factor) -> Factor:
    if factor.levels is None:
        return factor
    try:
        labels = parse_column(raw, factor.column).cast(pl.String).unique(maintain_order=True)
    except TableError:
        # The column may yet be given a fixed value.
        return factor
    return Factor.of_levels(factor.column, factor.with_labels(labels).levels or ())


def _shown_sums(
    region: Region, factors: Sequence[Factor], stated: Sequence[Constraint], restated: Mask
) -> Iterator[Constraint]:
    """Yield the sums that the table keeps, unless the user has stated something in their place."""
    steps = np.array([factor.step for factor in factors])
    for own, (low, high), exact in zip(region.weights, region.totals, region.exact, strict=True):
        weights = np.pad(own, (0, len(factors) - len(own)))
        weights[np.abs(weights) * steps < 1e-9 * np.abs(weights) @ steps] = 0
        is_whole = not np.any(weights % 1)
        # Weights that were estimated agree only roughly with those that the user knows.
        if any(_cosine(one.weights, weights) > 1 - (1e-12 if is_whole else 1e-3) for one in stated):
            continue
        if not exact and (weights[restated].any() or any(one.low == one.high for one in stated)):
            continue
        rounding = np.abs(weights) @ steps / 2
        give = high - low + rounding if exact else np.inf
        if exact and is_whole and high - low < 1e-6 * rounding:
            # Floating point leaves a total of 1 as 0.9999999999999999.
            low = high = round((low + high) / 2, 6 - int(np.log10(rounding)))
            give = 0
        terms = [f"{w:.4g} * {f.name}" for w, f in zip(weights, factors, strict=True) if w]
        words = " + ".join(term.removeprefix("1 * ") for term in terms)
        text = f"{words} is {(low + high) / 2:z.6g} in the training rows"
        yield Constraint(text, weights, low, high, give=give, stated=False)


def _warn_of_unknown_sums(space: Space, n_rows: int, restated: Mask) -> None:
    """A fixed total, such as a cost, is a mere label unless its formula is known."""
    amounts = np.array([factor.column.kind == "number" for factor in space.factors])
    fixed = np.array([factor.stated for factor in space.factors]) & ~restated & amounts
    fixed &= ~space.grid.weights.any(axis=0)
    if fixed.any() and amounts.sum() > 2 and n_rows < amounts.sum() + SPARE_ROWS:
        name = space.names[fixed.argmax()]
        warn(
            f"{n_rows} rows are too few to show whether {name} follows from the other inputs, so "
            "those were chosen without regard to it. If it does, give its formula, as in "
            f'--constraint "{name} = 2*a + b".',
            DataWarning,
        )


def _cosine(first: Array, second: Array) -> float:
    return float(abs(first @ second) / np.linalg.norm(first) / np.linalg.norm(second))


def _with_history(space: Space, each: Sequence["TableModel"]) -> Space:
    def is_fitted(rows: Array) -> Mask:
        found = np.zeros(len(rows), dtype=bool)
        for one in each:
            if one.region_:
                values = space.values_for(one.encoder_, rows)
                found |= np.isin(fingerprints(values), one.region_.tested)
        return found

    def padded(rows: Array) -> Array:
        more = len(space.factors) - rows.shape[1]
        return np.pad(rows, ((0, 0), (0, more)), constant_values=np.nan)

    history = replace(space.history, is_fitted=is_fitted)
    if region := each[0].region_:
        examples = region.rows
        if not len(examples):
            normal = np.random.default_rng(0).normal(size=(_MADE_UP_ROWS, len(region.axes)))
            examples = region.center + normal @ region.axes
        examples = np.where(np.isnan(examples := padded(examples)), space.grid.low, examples)
        history = replace(history, observed=padded(region.rows), examples=examples)
    return replace(space, history=history)


def _with_unfinished(space: Space, unfinished: Unfinished) -> Space:
    def chance_of_failure(rows: Array) -> Array:
        return unfinished.chance_of_failure(translate(rows, space.factors, unfinished.factors))

    pending, failed = (
        translate(rows, unfinished.factors, space.factors)
        for rows in (unfinished.pending, unfinished.failed)
    )
    history = replace(space.history, pending=pending, failed=failed)
    return replace(space, history=replace(history, chance_of_failure=chance_of_failure))


def _within_cover(space: Space, model: "TableModel", restated: Mask) -> Space:
    """Keep to rows like the table's, if it is large or its inputs go together."""
    free, examples = space.free & space.grid.is_range & ~restated, space.history.examples
    if not (len(examples) and free.any()):
        return space
    if model.n_rows_ < _MANY_ROWS and not _go_together(space.to_unit(examples)[:, free], space):
        return space
    starts = space.grid.settle(examples)
    starts = space.to_unit(starts if len(starts) else examples)[:, free]
    reach = max(_REACH, _REACH_AN_INPUT * np.sqrt(free.sum()))

    def is_near(rows: Array) -> Mask:
        return cdist(space.to_unit(rows)[:, free], starts).min(axis=1) <= reach

    def is_plausible(rows: Array) -> Mask:
        plausible, values = is_near(rows), space.values_for(model.encoder_, rows).T
        odd = model.encoder_.implausible(list(values), np.zeros(values.shape, dtype=bool))
        plausible[list(odd)] = False
        return plausible

    def within(is_covered: Callable[[Array], Mask]) -> Space:
        return replace(space, history=replace(space.history, is_covered=is_covered))

    probes = within(lambda rows: np.ones(len(rows), bool)).sample(_PROBES, np.random.default_rng(0))
    probes = probes[~space.is_tried(probes)]
    for is_covered in [is_plausible] * (not restated.any()) + [is_near]:
        if len(probes) and is_covered(probes).mean() > _ENOUGH_COVERED:
            return within(is_covered)
    return space


def _go_together(points: Array, space: Space) -> bool:
    """Say whether the rows fill far fewer dimensions than independent inputs would."""
    points = points[:, np.ptp(points, axis=0) > 0]
    n, d = len(points), points.shape[1] - np.count_nonzero([not c.give for c in space.constraints])
    if d < 2:
        return False
    scores = (points - points.mean(axis=0)) / points.std(axis=0)
    variances = np.linalg.svd(scores, compute_uv=False) ** 2
    by_chance = d * (n - 1) / (d + n - 2)
    return bool(variances.sum() ** 2 / np.sum(variances**2) < _FEW_DIMENSIONS * by_chance)
