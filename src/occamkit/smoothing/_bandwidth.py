"""Bandwidths of Gaussian windows by leave-one-out, with exact gradients.

At a row x, point z has the share p of the weight, and d log(weight) / d log(bandwidth) is
(x - z)^2 in each column, in units of the bandwidths. So for a loss L, the gradient is the sum over
pairs of dL/d log(weight) (x - z)^2, which expands into one matrix product.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import optimize

from occamkit._linalg import column_mean_and_spread, matmul
from occamkit._types import Array, Indices
from occamkit.smoothing._rows import Rows, blocks, weighted_mean_and_spread
from occamkit.smoothing._windows import GaussianWindows, relative_weights

Task = Literal["regression", "classification", "density"]

# Starts, as multiples of the rule of thumb, and the number of rows on which they are compared.
_START_FACTORS = (3.0, 1.0, 0.3, 0.1, 0.03)
_SCREENING_ROWS = 200
# The log bandwidths have a normal prior: their mean about the rule of thumb's, and each about
# that mean. A label says less than a number, so free bandwidths would overfit labels sooner.
_COMMON_SD = 3.0
_COLUMN_SD = {"regression": 3.0, "classification": 0.5, "density": 3.0}
_BOUND = 12.0
# The search ends when a step gains less than this many nats, or every slope is below the second.
_GAIN, _SLOPE = 1e-3, 1e-2
# Leave-one-out errors below this share of the target's variance are rounding.
_LEAST_ERROR = 1e-20
# Bounds the loss of one mislabelled row, which could otherwise set the bandwidth for all.
_LEAST_CHANCE = 1e-12
# The bandwidths tried for the target: each is the one before over sqrt(2).
_N_TARGET_WIDTHS = 16


@dataclass(frozen=True)
class Search:
    bandwidth: Array
    n_iter: int
    converged: bool


class LeaveOneOut:
    """The negative log score, in nats, of predicting each row from all the others."""

    def __init__(self, rows: Rows, task: Task) -> None:
        self._rows, self._task = rows, task
        self._center = np.median(rows.points, axis=0)
        self._targets = rows.targets
        if task == "regression":
            mean, spread = weighted_mean_and_spread(rows.targets, rows.weights)
            self._targets = (rows.targets - mean) / (spread[0] or 1.0)
        # Equal points would give a density no width at all, so there they always leave together.
        left_out = rows.weights if task == "density" else rows.left_out
        with np.errstate(divide="ignore"):
            self._log_kept = np.log1p(-left_out / rows.weights)
        # Rows that leave together are one observation.
        self._n_observations = float(np.sum(rows.weights / left_out))

    def weights(self, bandwidth: Array, queries: Indices) -> Iterator[tuple[Indices, Array, Array]]:
        """Yield rows, the others' weights there relative to the largest, and that one's log."""
        windows = GaussianWindows.of(self._rows.points, self._rows.weights, bandwidth, self._center)
        for block in blocks(len(queries), len(self._rows)):
            own = queries[block]
            logs, offsets = windows.log_weights_at(windows.scaled[own])
            logs[np.arange(len(own)), own] += self._log_kept[own]
            weights, largest = relative_weights(logs)
            yield own, weights, offsets + largest

    def loss(self, bandwidth: Array, queries: Indices, slope: bool = True) -> tuple[float, Array]:
        """Return the loss and, with `slope`, its gradient for the log bandwidths."""
        scaled = (self._rows.points - self._center) / bandwidth
        ones = np.ones((len(scaled), 1))
        powers, targets = np.hstack([ones, scaled, scaled**2]), np.hstack([ones, self._targets])
        importance = self._rows.weights / self._rows.weights[queries].sum()
        value, gradient = 0.0, np.zeros(len(bandwidth))
        for own, weights, largest in self.weights(bandwidth, queries):
            sums = matmul(weights, targets)
            totals, predicted = sums[:, 0], sums[:, 1:] / sums[:, :1]
            if self._task == "density":
                losses, factors = -largest - np.log(totals), -importance[own] / totals
            else:
                losses, slopes = self._row_losses(predicted, self._targets[own])
                factors = importance[own] / totals
                if slope:
                    slopes = np.column_stack([-(slopes * predicted).sum(axis=1), slopes])
                    weights *= matmul(targets, slopes.T).T
            value += float(np.sum(importance[own] * losses))
            if slope:
                moments = matmul(weights, powers) * factors[:, None]
                zeroth, first, second = np.split(moments, [1, 1 + len(bandwidth)], axis=1)
                gradient += (scaled[own] * (zeroth * scaled[own] - 2 * first) + second).sum(axis=0)

        if self._task == "density":
            value, gradient = value + np.log(bandwidth).sum(), gradient + 1
        elif self._task == "regression":
            # The score of normal errors whose variance is the mean squared error.
            error = value + _LEAST_ERROR
            value, gradient = math.log(error) / 2, gradient / (2 * error)
        return self._n_observations * value, self._n_observations * gradient

    def _row_losses(self, predicted: Array, targets: Array) -> tuple[Array, Array]:
        """Return each row's loss, and its slope in the prediction."""
        if self._task == "regression":
            errors = predicted - targets
            return np.square(errors[:, 0]), 2 * errors
        # A little of each label goes to the other classes, so separable ones stay short of 1.
        doubt = 1 / (self._n_observations + 2)
        right = (predicted * targets).sum(axis=1, keepdims=True) + _LEAST_CHANCE
        wrong = (predicted * (1 - targets)).sum(axis=1, keepdims=True) + _LEAST_CHANCE
        losses = -(1 - doubt) * np.log(right) - doubt * np.log(wrong)
        return losses[:, 0], -(1 - doubt) * targets / right - doubt * (1 - targets) / wrong


def search_bandwidth(rows: Rows, task: Task, max_rows: int | None, max_iter: int) -> Search:
    """Return the bandwidths with the least leave-one-out loss; infinity for a constant column.

    At most `max_rows` rows are scored, each against all the others.
    """
    typical = _rule_of_thumb(rows)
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
        pull = (offsets - common) / _COLUMN_SD[task] ** 2 + common / _COMMON_SD**2 / len(offsets)
        return value + float(np.sum(offsets * pull)) / 2, gradient[varies] + pull

    starts = [np.clip(math.log(factor), lower, upper) for factor in _START_FACTORS]
    screening = rows.sample(_SCREENING_ROWS)
    start = min(starts, key=lambda offsets: objective(offsets, screening, False)[0])
    history = [np.inf]

    def stop_when_flat(intermediate_result: optimize.OptimizeResult) -> None:
        history.append(intermediate_result.fun * scale)
        if history[-2] - history[-1] < _GAIN:
            raise StopIteration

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
        callback=stop_when_flat,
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


def search_target_bandwidth(
    rows: Rows, others: Callable[[], Iterator[tuple[Indices, Array]]]
) -> float:
    """Return the width of the target's windows with the best leave-one-out log density.

    `others()` yields some rows, and the weight at each of every training point but itself.
    """
    (mean,), (spread,) = weighted_mean_and_spread(rows.targets, rows.weights)
    if not spread:
        return 0.0
    y = (rows.targets[:, 0] - mean) / spread
    parts = [(own, matmul(weights, y) / weights.sum(axis=1)) for own, weights in others()]
    if not parts:
        return float(spread)
    own, predicted = map(np.concatenate, zip(*parts, strict=True))
    errors = predicted - y[own]
    finest = resolution(y)
    widest = max(2 * math.sqrt(np.average(errors**2, weights=rows.weights[own])), finest)

    densities = np.hstack(
        [_window_means(weights, y[part, None] / widest - y / widest) for part, weights in others()]
    )
    widths = widest * 2 ** (-np.arange(_N_TARGET_WIDTHS) / 2)
    densities /= widths[:, None]
    # A little of a broad density keeps one outlier from setting the width for all.
    densities += 0.01 / (len(rows) * widest)
    scores = np.average(np.log(densities), axis=1, weights=rows.weights[own])
    best = int(scores.argmax())
    width = widths[best]
    if 0 < best < len(widths) - 1:
        wider, top, narrower = scores[best - 1 : best + 2]
        width *= 2 ** ((narrower - wider) / (4 * (wider - 2 * top + narrower)))
    return float(max(width, finest) * spread)


def _window_means(weights: Array, gaps: Array) -> Array:
    """Return each row's mean of exp(-(gaps / width)^2 / 2) for widths 1, 1 / sqrt(2), 1 / 2, ..."""
    gaps *= gaps
    gaps *= -0.5
    windows = np.exp(np.maximum(gaps, -50.0, out=gaps), out=gaps)
    sums = []
    for step in range(_N_TARGET_WIDTHS):
        sums.append(np.vecdot(weights, windows))
        # Three squarings cannot take this floor to subnormal numbers, which are slow.
        if step % 3 == 0:
            np.maximum(windows, 1e-20, out=windows)
        # Squaring a Gaussian divides its width by sqrt(2).
        windows *= windows
    return np.array(sums) / weights.sum(axis=1)
