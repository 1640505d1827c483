"""What each input does: accumulated local effects.

The input's range is cut into steps. Rows that lie in a step are moved to its two ends, with their
other cells kept, and the mean changes in prediction are added up. No row is moved far.
For classes the changes are in log odds, which a row that is already certain still shows.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl
from scipy import special

from occamkit._types import Array, Indices
from occamkit.workflow._ensemble import Ensemble
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.insights._associations import Associations, is_ordered, level_codes
from occamkit.workflow.insights._probing import Checks, expected, expected_by_checks, swapped
from occamkit.workflow.insights._results import Effect

# Dates get more steps, so that the seasons of several years show.
_STEPS, _DATE_STEPS, _MOST_LEVELS, _HISTOGRAM_BINS = 10, 36, 12, 30
_MOST_ROWS_A_STEP = 60
# The share of rows at each end that is left out, so that a stray value does not set the scale.
_TAIL = 0.005
# A refit that lacks under a tenth of the rows differs more by its own randomness than by them.
_MOST_INFLATION = 9.0
_ENOUGH_CHECKS = 3
_WIDE_RATIO = 50
_LEAST_PROBABILITY = 1e-300


@dataclass(frozen=True, eq=False)
class _Path:
    """The points that an input passes through.

    effect : all but the curve itself.
    donors : (m,) for each point, a row that has its value.
    steps : the rows that lie between each point and the next.
    weights : (m,) the share of the rows that is nearest each point.
    """

    effect: Effect
    donors: Indices
    steps: list[Indices]
    weights: Array


def trace_effects(
    data: TrainingData,
    checks: Checks,
    final: Ensemble,
    names: list[str],
    associations: Associations,
    budget: int,
    rng: np.random.Generator,
) -> tuple[Effect, ...]:
    """Return the effects of the first of these inputs, as many as `budget` predicted rows allow."""
    found = (
        (_ordered_path if is_ordered(data.cells[name]) else _level_path)(data, name, associations)
        for name in names
    )
    paths = [path for path in found if path]
    if not paths:
        return ()
    # A row is predicted at both ends of its step, by the final blend and by one check.
    n_steps = np.cumsum([len(path.steps) for path in paths])
    paths = paths[: max(np.sum(4 * _ENOUGH_CHECKS * n_steps <= budget), 1)]
    n_rows = int(np.clip(budget // (4 * n_steps[len(paths) - 1]), 2, _MOST_ROWS_A_STEP))
    are_folds = sum(len(rows) for _, rows in checks) == len(data.y) and n_rows >= _ENOUGH_CHECKS
    checks = [(blend.without_safety_net(), rows) for blend, rows in checks[-n_rows:]]
    final = final.without_safety_net()
    n_rows -= n_rows % len(checks)

    swaps = {}
    for path in paths:
        drawn = [rng.choice(rows, min(len(rows), n_rows), replace=False) for rows in path.steps]
        rows = np.concatenate([np.resize(rows, n_rows) for rows in drawn])
        ends = np.concatenate([path.donors[:-1], path.donors[1:]])
        swaps[path.effect.name] = np.tile(rows, 2), np.repeat(ends, n_rows)
    design = swapped(data, swaps)
    owners = np.arange(len(design)) % len(checks)
    both = np.stack([expected(final, design), expected_by_checks(checks, design, owners)])
    blocks = np.split(both, np.cumsum([len(rows) for rows, _ in swaps.values()])[:-1], axis=1)
    inflation = np.array([_inflation(data, rows) for _, rows in checks])
    return tuple(
        _accumulate(path, block.reshape(2, 2, len(path.steps), n_rows, -1), inflation, are_folds)
        for path, block in zip(paths, blocks, strict=True)
    )


def _inflation(data: TrainingData, held_out: Indices) -> float:
    """Return m / (n - m): a fit's variance, over that of its gap from a refit to m of n rows."""
    n = len(data.y)
    m = n - len(held_out) if data.times is None else np.sum(data.times < data.times[held_out].min())
    return min(float(m / (n - m)), _MOST_INFLATION)


def _accumulate(path: _Path, predictions: Array, inflation: Array, are_folds: bool) -> Effect:
    """Add up the steps, and estimate the curve's standard error.

    predictions : (final or check, start or end, step, row, output). Checks take turns by row.
    are_folds : the checks share out all rows, so that each is a different refit.
    """
    if has_classes := predictions.shape[-1] > 1:
        predictions = np.log(np.maximum(predictions, _LEAST_PROBABILITY))
        predictions -= predictions.mean(axis=-1, keepdims=True)
    final, refitted = predictions[:, 1] - predictions[:, 0]
    n_steps, n_rows, n_outputs = final.shape
    # Turns the steps' changes into a curve whose average over the rows is zero.
    summing = np.tri(n_steps + 1, n_steps, -1)
    summing -= path.weights @ summing

    distinct = np.array([min(len(rows), n_rows) for rows in path.steps])
    from_rows = summing**2 @ (final.var(axis=1) / np.maximum(distinct - 1, 1)[:, None])
    gaps = (refitted - final).reshape(n_steps, -1, len(inflation), n_outputs)
    from_refits = _refit_variance(gaps, summing, inflation, are_folds)
    change = summing @ final.mean(axis=1)
    error = np.sqrt(from_rows + from_refits)
    if has_classes:
        change, error = _as_probabilities(path, predictions[0, 0], change, error)
    return replace(path.effect, change=change, standard_error=error)


def _as_probabilities(
    path: _Path, starts: Array, change: Array, error: Array
) -> tuple[Array, Array]:
    """Move every sampled row along a curve of log odds, and average its probabilities.

    starts : (step, row, class), each row's log odds at the start of its step.
    """
    others = starts - change[:-1, None]
    probs = special.softmax(others + change[:, None, None], axis=-1)
    shares = path.weights[:-1] + path.weights[1:]
    curve, slope = (
        np.average(part.mean(axis=2), axis=1, weights=shares)
        for part in (probs, probs * (1 - probs))
    )
    # A class's log odds against the rest move further than its log probability less their mean.
    n_classes = change.shape[1]
    return curve - path.weights @ curve, slope * error * n_classes / (n_classes - 1)


def _refit_variance(gaps: Array, summing: Array, inflation: Array, are_folds: bool) -> Array:
    """gaps : (step, row, check, output), a check's change less the final blend's."""
    strays = np.tensordot(summing, gaps.mean(axis=1), axes=1)
    if not are_folds:
        variance = (inflation[:, None] * strays**2).mean(axis=1)
        # What may be a lone refit crosses the curve somewhere, which is no sign of certainty there.
        return np.maximum(variance, variance.mean(axis=0))
    # As in the jackknife, only the folds' spread is scaled up. Part of it is due to their rows.
    spread, n_rows = strays.var(axis=1), gaps.shape[1]
    of_rows = summing**2 @ gaps.var(axis=1).mean(axis=1) / max(n_rows - 1, 1)
    of_fits = spread - of_rows * (1 - 1 / len(inflation))
    return strays.mean(axis=1) ** 2 + np.maximum(inflation.mean() * of_fits, spread)


def _ordered_path(data: TrainingData, name: str, associations: Associations) -> _Path | None:
    cells = data.cells[name]
    is_date = cells.dtype.is_temporal()
    values = (cells.dt.epoch("ms") / 86_400_000 if is_date else cells.cast(pl.Float64)).to_numpy()
    low, high = np.nanquantile(values, [_TAIL, 1 - _TAIL], method="nearest")
    if low == high:
        low, high = np.nanmin(values), np.nanmax(values)
    if low == high:
        return None
    rows = np.flatnonzero((low <= values) & (values <= high))
    values = values[rows]
    points, first, counts = np.unique(values, return_index=True, return_counts=True)
    crowded = np.median(values) - low < 0.1 * (high - low)
    log = bool(not is_date and low > 0 and high > _WIDE_RATIO * low and crowded)

    def along(x: Array) -> Array:
        return np.log(x / low) / np.log(high / low) if log else (x - low) / (high - low)

    n_steps = _DATE_STEPS if is_date else _STEPS
    if len(points) > n_steps + 1:
        # Halfway between steps of equal width and steps of equally many distinct values.
        position = along(points) + np.linspace(0, 1, len(points))
        kept = np.unique([np.abs(position - at).argmin() for at in np.linspace(0, 2, n_steps + 1)])
        counts = np.bincount(np.searchsorted((points[kept][1:] + points[kept][:-1]) / 2, values))
        points, first = points[kept], first[kept]
        steps = [rows[(start <= values) & (values <= end)] for start, end in pairwise(points)]
    else:
        steps = associations.overlaps(name, [rows[values == point] for point in points])
    bins = (along(values) * _HISTOGRAM_BINS).astype(int)
    histogram = np.bincount(bins.clip(max=_HISTOGRAM_BINS - 1))
    effect = _bare_effect(data, name, "date" if is_date else "number", points, (), histogram)
    return _Path(replace(effect, log=log), rows[first], steps, counts / counts.sum())


def _level_path(data: TrainingData, name: str, associations: Associations) -> _Path | None:
    levels, codes = level_codes(data.cells[name], _MOST_LEVELS)
    # A level that is seen once is one that the model has not learned.
    n_levels = int(np.sum(np.bincount(codes[codes >= 0]) > 1))
    if n_levels < 2:
        return None
    order = associations.alike_in_turn(name, codes, n_levels)
    members = [np.flatnonzero(codes == code) for code in order]
    steps = associations.overlaps(name, members)
    counts = np.array([len(rows) for rows in members])
    names = tuple(levels[code] for code in order)
    effect = _bare_effect(data, name, "category", np.arange(float(n_levels)), names, counts)
    return _Path(effect, np.array([rows[0] for rows in members]), steps, counts / counts.sum())


def _bare_effect(
    data: TrainingData,
    name: str,
    kind: str,
    points: Array,
    levels: tuple[str, ...],
    counts: Indices,
) -> Effect:
    unit = next(f.column.unit for f in data.encoder.features if f.column.name == name)
    left_out = len(data.y) - int(counts.sum())
    return Effect(name, kind, unit, points, levels, np.empty(0), np.empty(0), counts, left_out)
