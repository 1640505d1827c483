"""What a model file keeps of the region that its table covers."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from occamkit._types import Array, Indices, Mask
from occamkit.linear.columns._constraints import find_constraints
from occamkit.workflow._hashing import fingerprints
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.encoding._features import NumberFeature, ScalarFeature

_MOST_ROWS, _MOST_CELLS, _LEAST_ROWS = 1000, 50_000, 20
_MOST_TESTED, _MOST_TESTED_CELLS = 20_000, 500_000
_EXTREME_ROWS, _MOST_AXES = 25, 20
_MOST_SETTINGS = 16
# A column is rounded to a power of ten that splits its range into at least this many steps.
_STEPS, _STEPS_OF_A_TOTAL = 200, 10
_ZERO_SHARE = 0.1
_MINUTE = 1 / 1440


@dataclass(frozen=True, eq=False)
class Region:
    """Rows hold a value for each of the d inputs: a number, a date in days, or a level's index.

    rows : (m, d) observed rows, the best and the worst among them. Empty if none may be kept.
    tested : the sorted `fingerprints` of observed rows. Empty likewise.
    center, axes : (d,) and (k, d), the mean and a root of the covariance, in place of `rows`.
    steps : (d,) what each input is rounded to.
    settings : each input's values, if it takes only a few; else empty.
    least_amounts : (d,) for an input that is often exactly zero, its least other value; else 0.
    weights, totals, exact : (r, d), (r, 2) and (r,). Each weighted sum of a row lies between two
        totals, either without exception or roughly.
    extremes : unused. Files of format 2 hold it.
    """

    rows: Array
    tested: NDArray[np.uint64]
    center: Array
    axes: Array
    steps: Array
    settings: tuple[tuple[float, ...], ...]
    least_amounts: Array
    weights: Array
    totals: Array
    exact: Mask
    extremes: Array | None = None

    @classmethod
    def learn(cls, data: TrainingData, rng: np.random.Generator, *, keep_rows: bool) -> "Region":
        features, n = data.encoder.scalars, len(data.y)
        d = len(features)
        n_kept = max(min(_MOST_ROWS, _MOST_CELLS // d), _LEAST_ROWS)
        n_tested = max(min(_MOST_TESTED, _MOST_TESTED_CELLS // d), n_kept)
        ends = _extreme_rows(data.y, min(_EXTREME_ROWS, n_kept // 4))
        others = rng.choice(n, min(n, n_tested), replace=False)
        sample = np.append(ends, others[~np.isin(others, ends)])[:n_tested]
        values = np.column_stack(data.encoder.values(data.cells, sample))
        prints, firsts = np.unique(fingerprints(values), return_index=True)
        seen = values[np.sort(firsts)[: max(n_kept, min(_MOST_ROWS, n_tested))]]

        amounts = np.array([f.column.kind == "number" for f in features])
        complete = seen[~np.isnan(seen[:, amounts]).any(axis=1)]
        found, exact = find_constraints(complete[:, amounts])
        weights, totals = np.zeros((len(found), d)), np.zeros((len(found), 2))
        weights[:, amounts] = found
        if len(found):
            totals[:] = np.quantile(complete[:, amounts] @ found.T, [0.05, 0.95], axis=0).T
        sizes = np.abs(weights[exact]) @ np.abs(np.nan_to_num(complete)).max(axis=0, initial=0)
        sizes = np.where(totals[exact, 1] > 1e-6 * sizes, totals[exact, 1], sizes)
        in_total = np.max((weights[exact] != 0) * sizes[:, None], axis=0, initial=0)
        steps, settings, least_amounts = zip(
            *map(
                partial(_habits, keep_rows=keep_rows), features, np.sort(seen, axis=0).T, in_total
            ),
            strict=True,
        )

        rows = seen[:n_kept]
        if not keep_rows:
            # All of them, because a sample can single out a row that the table hides.
            rows = np.column_stack(data.encoder.values(data.cells, slice(None)))
        usual = [f.median if isinstance(f, NumberFeature) else 0 for f in features]
        rows = np.where(np.isnan(rows), usual, rows)
        return cls(
            rows if keep_rows else np.empty((0, d)),
            prints if keep_rows else np.empty(0, dtype=np.uint64),
            rows.mean(axis=0),
            np.empty((0, d)) if keep_rows else _principal_axes(rows),
            np.array(steps),
            settings,
            np.array(least_amounts),
            weights,
            totals,
            exact,
        )


def _extreme_rows(y: Array, count: int) -> Indices:
    if len(y) <= 2 * count:
        return np.arange(len(y))
    order = np.argpartition(y, [count, -count])
    return np.append(order[:count], order[-count:])


def _principal_axes(rows: Array) -> Array:
    centred = rows - rows.mean(axis=0)
    spreads = np.where(np.ptp(rows, axis=0) > 0, centred.std(axis=0), 1)
    _, sizes, axes = linalg.svd(centred / spreads / np.sqrt(len(rows)), full_matrices=False)
    return (sizes[:, None] * axes * spreads)[:_MOST_AXES]


def _habits(
    feature: ScalarFeature, ordered: Array, total: float, *, keep_rows: bool
) -> tuple[float, tuple[float, ...], float]:
    """Return how people set an input: its step, its few settings, and its least amount.

    total : the size of the sum that it is a part of, or 0.

    Without `keep_rows`, none of these is the value of one row alone.
    """
    if not isinstance(feature, NumberFeature):
        return 1.0, tuple(map(float, range(len(feature.levels)))), 0.0
    known = ordered[~np.isnan(ordered)]
    distinct, counts = np.unique(known if len(known) else feature.median, return_counts=True)
    if feature.column.kind == "date":
        return (_MINUTE if np.any(distinct % 1) else 1.0), (), 0.0
    if feature.low == feature.high:
        return 1.0, (feature.low,), 0.0
    # Beside the commonest value, which may merely stand for "none", values must recur.
    recurring = len(known) - counts.max() >= 1.5 * (len(distinct) - 1)
    few = 1 < len(distinct) <= min(_MOST_SETTINGS, len(known) / 2) and recurring
    step = _step(feature, distinct, total / _STEPS_OF_A_TOTAL if total else 0 if few else np.inf)
    # The parts of a total have to give way to each other.
    if few and not total:
        return step, tuple(distinct[keep_rows | (counts > 1)].tolist()), 0.0
    often_zero = distinct[0] == 0 == feature.low and counts[0] >= max(_ZERO_SHARE * len(known), 2)
    least = float(distinct[1]) if often_zero and not few and len(distinct) > 1 else 0.0
    return step, (), least if keep_rows else float(f"{least:.1g}")


def fine_step(feature: NumberFeature) -> float:
    span = 10 * feature.low if feature.log_scale else feature.high - feature.low
    return float(f"1e{int(np.floor(np.log10(span / _STEPS)))}")


def _step(feature: NumberFeature, distinct: Array, coarsest: float) -> float:
    """Return a fine round step, or a coarser one on which all the values lie."""
    power = round(np.log10(fine_step(feature)))
    if not np.any(distinct % 1) and not 0 < coarsest < 1:
        power = max(power, 0)
    steps = [float(f"{digit}e{power + more}") for more in range(3) for digit in (1, 5)]
    if feature.column.clock and feature.column.unit and (power > 1 or not np.any(distinct % 60)):
        return 60.0
    multiples = distinct[:, None] / steps
    fits = np.abs(multiples - np.rint(multiples)).max(axis=0) < 1e-6
    return steps[np.flatnonzero(fits & (np.array(steps) < 1.001 * coarsest)).max(initial=0)]
