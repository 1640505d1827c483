"""The leave-one-out loss of Gaussian windows, with its exact gradient.

At a row x, point z has the share p of the weight, and d log(weight) / d log(bandwidth) is
(x - z)^2 in each column, in units of the bandwidths. So for a loss L, the gradient is the sum over
pairs of dL/d log(weight) (x - z)^2, which expands into one matrix product.
"""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from occamkit._estimator._kernel_inputs import weighted_mean_and_spread
from occamkit._linalg import matmul
from occamkit._types import Array, Indices
from occamkit.smoothing._rows import Rows, blocks, central_point
from occamkit.smoothing._windows import GaussianWindows, relative_weights

Task = Literal["regression", "classification", "density"]
Blocks = Iterator[tuple[Indices, Array, Array]]

# Leave-one-out errors below this share of the target's variance are rounding.
_LEAST_ERROR = 1e-20
# Bounds the loss of one mislabelled row, which could otherwise set the bandwidth for all.
_LEAST_CHANCE = 1e-12


class LeaveOneOut:
    """The negative log score, in nats, of predicting each row from all the others."""

    def __init__(self, rows: Rows, task: Task) -> None:
        self._rows, self._task = rows, task
        self._center = central_point(rows.points)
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

    def weights(self, bandwidth: Array, queries: Indices) -> Blocks:
        """Yield rows, the others' weights there, and the log of each row's unit of weight."""
        windows = GaussianWindows.of(self._rows.points, self._rows.weights, bandwidth, self._center)
        in_range = windows.in_range()
        for block in blocks(len(queries), len(self._rows)):
            own = queries[block]
            logs, offsets = windows.log_weights_at(windows.scaled[own])
            logs[np.arange(len(own)), own] += self._log_kept[own]
            weights, shift = (np.exp(logs, out=logs), 0.0) if in_range else relative_weights(logs)
            yield own, weights, offsets + shift

    def loss(self, bandwidth: Array, queries: Indices, slope: bool = True) -> tuple[float, Array]:
        """Return the loss and, with `slope`, its gradient for the log bandwidths."""
        d = len(bandwidth) * slope
        scaled = ((self._rows.points - self._center) / bandwidth)[:, :d]
        powers = np.column_stack([np.ones(len(scaled)), scaled, scaled**2])
        importance = self._rows.weights[queries] / self._rows.weights[queries].sum()
        terms = {
            "density": self._density_terms,
            "regression": self._regression_terms,
            "classification": self._class_terms,
        }
        losses, moments = terms[self._task](self.weights(bandwidth, queries), powers)
        x, (zeroth, first, second) = scaled[queries], np.split(moments, [1, 1 + d], axis=1)
        value, gradient = float(np.sum(importance * losses)), np.zeros(len(bandwidth))
        gradient[:d] = np.einsum("i,ij->j", importance, x * (zeroth * x - 2 * first) + second)

        if self._task == "density":
            value, gradient = value + np.log(bandwidth).sum(), gradient + 1
        elif self._task == "regression":
            # The score of normal errors whose variance is the mean squared error.
            error = value + _LEAST_ERROR
            value, gradient = math.log(error) / 2, gradient / (2 * error)
        return self._n_observations * value, self._n_observations * gradient

    def _density_terms(self, weights: Blocks, powers: Array) -> tuple[Array, Array]:
        """Return each row's loss, and its sum of dL/d log(weight) times the points' `powers`."""
        _, means, log_totals = _weighted_means(weights, powers)
        return -log_totals, -means

    def _regression_terms(self, weights: Blocks, powers: Array) -> tuple[Array, Array]:
        """As `_density_terms`. dL/d log(weight) = 2 error p (y - prediction), linear in y."""
        own, means, _ = _weighted_means(weights, np.hstack([powers, self._targets * powers]))
        plain, with_target = np.hsplit(means, 2)
        predicted = with_target[:, :1]
        errors = predicted - self._targets[own]
        return np.square(errors[:, 0]), 2 * errors * (with_target - predicted * plain)

    def _class_terms(self, weights: Blocks, powers: Array) -> tuple[Array, Array]:
        """As `_density_terms`, a block at a time: the means would need a column a class."""
        # A little of each label goes to the other classes, so separable ones stay short of 1.
        doubt, losses, moments = 1 / (self._n_observations + 2), [], []
        for own, block, _ in weights:
            sums, labels = matmul(block, self._targets), self._targets[own]
            totals = sums.sum(axis=1, keepdims=True)
            predicted = sums / totals
            right = (predicted * labels).sum(axis=1, keepdims=True) + _LEAST_CHANCE
            wrong = (predicted * (1 - labels)).sum(axis=1, keepdims=True) + _LEAST_CHANCE
            losses.append(-(1 - doubt) * np.log(right) - doubt * np.log(wrong))
            slopes = -(1 - doubt) * labels / right - doubt * (1 - labels) / wrong
            slopes -= (slopes * predicted).sum(axis=1, keepdims=True)
            block *= matmul(self._targets, slopes.T).T
            moments.append(matmul(block, powers) / totals)
        return np.vstack(losses)[:, 0], np.vstack(moments)


def _weighted_means(weights: Blocks, values: Array) -> tuple[Indices, Array, Array]:
    """Return the rows, their means of `values`, whose first column is 1, and log total weights."""
    values = np.asfortranarray(values)
    parts = [(own, matmul(block, values), log_unit) for own, block, log_unit in weights]
    own, sums, log_units = map(np.concatenate, zip(*parts, strict=True))
    return own, sums / sums[:, :1], log_units + np.log(sums[:, 0])
