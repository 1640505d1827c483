"""The bandwidths of Gaussian windows that have the least leave-one-out loss."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from occamkit._linalg import column_mean_and_spread
from occamkit._types import Array, Indices
from occamkit.inference._stopping import stop_when_flat
from occamkit.smoothing._leave_one_out import LeaveOneOut, Task
from occamkit.smoothing._rows import Rows

# Starts, as multiples of the rule of thumb, and the number of rows on which they are compared.
_START_FACTORS = (3.0, 1.0, 0.3, 0.1, 0.03)
_SCREENING_ROWS = 200
# The log bandwidths have a normal prior: their mean about the rule of thumb's, and each about
# that mean. A label says less than a number, so free bandwidths would overfit labels sooner.
_COMMON_SD = 3.0
_COLUMN_SD = {"regression": 3.0, "classification": 0.5, "density": 3.0}
# With fewer rows a column than this, cross-validation chooses among these shares of that spread.
_ENOUGH_ROWS, _FOLDS, _FREEDOMS = 15, 4, (0.03, 0.3, 1.0)
_BOUND = 12.0
# The search ends when a step gains less than this many nats, or every slope is below the second.
_GAIN, _SLOPE = 1e-3, 1e-2


# Each fold's rows, and the bandwidths that were tuned without them.
Folds = tuple[tuple[Indices, Array], ...]


@dataclass(frozen=True)
class Search:
    bandwidth: Array
    n_iter: int
    converged: bool
    folds: Folds = ()


def search_bandwidth(rows: Rows, task: Task, max_rows: int | None, max_iter: int) -> Search:
    """Return the bandwidths with the least leave-one-out loss; infinity for a constant column.

    At most `max_rows` rows are scored, each against all the others.
    """
    n, d = len(rows), np.count_nonzero(np.ptp(rows.points, axis=0))
    if task == "density" or d < 2 or not 2 * _FOLDS <= n < _ENOUGH_ROWS * d:
        return _descend(rows, task, max_rows, max_iter)
    # So many bandwidths can fit the noise, and the loss that they minimise would not show it.
    criterion, fold_of_row = LeaveOneOut(rows, task), np.arange(n) % _FOLDS
    least = math.inf
    for freedom in _FREEDOMS:
        folds = tuple(
            (np.flatnonzero(own), _descend(rows[~own], task, max_rows, max_iter, freedom).bandwidth)
            for own in fold_of_row == np.arange(_FOLDS)[:, None]
        )
        loss = sum(criterion.loss(bandwidth, own, slope=False)[0] for own, bandwidth in folds)
        if freedom != _FREEDOMS[0] and not loss < least:
            break
        least, best, best_folds = loss, freedom, folds
    return replace(_descend(rows, task, max_rows, max_iter, best), folds=best_folds)


def _descend(
    rows: Rows, task: Task, max_rows: int | None, max_iter: int, freedom: float = 1.0
) -> Search:
    typical, column_sd = _rule_of_thumb(rows), freedom * _COLUMN_SD[task]
    varies = np.isfinite(typical)
    if not varies.any():
        return Search(typical, 0, True)
    criterion, queries = LeaveOneOut(rows, task), rows.sample(max_rows)
    lower, upper = np.full(varies.sum(), -_BOUND), np.full(varies.sum(), _BOUND)
    if task == "density":
        # Rounded values would otherwise draw their column's bandwidth to 0.
        finest = np.array([resolution(column) for column in rows.points.T])
        lower = np.clip(np.log(finest / typical), lower, upper)

    def bandwidth_at(offsets: Array) -> Array:
        bandwidth = typical.copy()
        bandwidth[varies] *= np.exp(offsets)
        return bandwidth

    def objective(offsets: Array, queries: Indices, slope: bool = True) -> tuple[float, Array]:
        value, gradient = criterion.loss(bandwidth_at(offsets), queries, slope)
        common = offsets.mean()
        pull = (offsets - common) / column_sd**2 + common / _COMMON_SD**2 / len(offsets)
        return value + float(np.sum(offsets * pull)) / 2, gradient[varies] + pull

    starts = [np.clip(math.log(factor), lower, upper) for factor in _START_FACTORS]
    screening = rows.sample(_SCREENING_ROWS)
    start = min(starts, key=lambda offsets: objective(offsets, screening, False)[0])

    def scaled_objective(offsets: Array) -> tuple[float, Array]:
        value, gradient = objective(offsets, queries)
        return value / scale, gradient / scale

    # About the loss's curvature, so that the first step, the raw gradient, has a sensible size.
    scale = len(rows) / (1 if task == "density" else 10)
    result = optimize.minimize(
        scaled_objective,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(lower, upper),
        callback=stop_when_flat(_GAIN / scale, patience=1),
        options={"maxiter": max_iter, "maxcor": 30, "ftol": 0, "gtol": _SLOPE / scale},
    )
    return Search(bandwidth_at(result.x), result.nit, result.status != 1)


def _rule_of_thumb(rows: Rows) -> Array:
    """Return Scott's bandwidths, from a spread that a few wild values cannot inflate."""
    spread = column_mean_and_spread(rows.points)[1]
    low, high = np.quantile(rows.points, [0.25, 0.75], axis=0)
    robust = np.where(high > low, np.minimum(spread, (high - low) / 1.35), spread)
    factor = len(rows) ** (-1 / (np.count_nonzero(spread) + 4))
    return np.where(spread > 0, robust * factor, np.inf)


def resolution(values: Array) -> float:
    """Return half the usual gap between distinct values: narrower windows would not overlap."""
    gaps = np.diff(np.unique(values))
    return float(np.median(gaps)) / 2 if len(gaps) else 0.0
