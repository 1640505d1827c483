"""Intervals of an equation's coefficients, from the likelihood and at most a weak prior.

The evidence's prior predicts well, but its posterior covers badly: it takes one estimated
precision as known and as right for every coefficient, so a lone real effect is drawn to 0 with
hardly any width.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, stats

from occamkit._types import Array, Indices
from occamkit.inference._likelihoods import class_likelihood
from occamkit.linear import BayesianLogisticRegression
from occamkit.linear.columns._span import Span
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.equation._mixed_intervals import mixed_intervals, suits_mixed_model
from occamkit.workflow.equation._terms import Term

# The weak prior's standard deviation for an encoded column, in log odds or spreads of the target.
WEAK_PRIOR = 4.0
MOST_BLOCKS = 30
_PERIODS = 10
_RIDGE = 1e-10


class _Peak(NamedTuple):
    """A quadratic approximation on an orthonormal design (n, p), for m outputs.

    weights : (m, p) the mode, of the log odds or of the centred target.
    errors : (n, m) targets or class indicators, less their fitted values.
    probs : (n, m) of all classes but the first; None for a number.
    prior : (m p, m p) its precision.
    counts : (n,) the rows' weights.
    are_precisions : they say how much each row tells, as copies and known errors do.
    """

    design: Array
    weights: Array
    errors: Array
    probs: Array | None
    prior: Array
    counts: Array
    are_precisions: bool

    @classmethod
    def of_classes(
        cls, design: Array, log_probs: Array, data: TrainingData, precisions: Array
    ) -> "_Peak":
        k, probs = log_probs.shape[1], np.exp(log_probs[:, 1:])
        weights = (log_probs[:, 1:] - log_probs[:, :1]).T @ design
        prior: Any = np.kron(
            class_likelihood(k).prior_coupling(), np.diag(np.append(precisions, 0))
        )
        errors = (data.y[:, None] == np.arange(1, k)) - probs
        return cls(
            design, weights, errors, probs, prior, row_weights(data), data.counts is not None
        )

    def score(self, rows: Indices | slice) -> Array:
        return (self.errors[rows].T * self.counts[rows] @ self.design[rows]).ravel()

    def information(self, rows: Indices | slice) -> Array:
        Z = self.design[rows] * np.sqrt(self.counts[rows, None])
        if self.probs is None:
            return Z.T @ Z
        probs = list(enumerate(self.probs[rows].T))
        return np.block([[Z.T * (p * ((j == k) - q)) @ Z for k, q in probs] for j, p in probs])

    def root(self) -> Array:
        """Return R (m, p, m p), for which R R^T is the inverse of the Hessian."""
        values, vectors = np.linalg.eigh(self.information(slice(None)) + self.prior)
        return (vectors / np.sqrt(values.clip(1e-15))).reshape(*self.weights.shape, -1)

    def spread(self) -> Array:
        """Return a root of the mode's covariance: a sandwich, as a heavy row is still one row."""
        root = self.root()
        if self.are_precisions or not np.ptp(self.counts):
            return root
        flat = root.reshape(self.weights.size, -1)
        filling = self._replace(counts=self.counts**2).information(slice(None)) + self.prior
        values, vectors = np.linalg.eigh(flat.T @ filling @ flat)
        return root @ (vectors * np.sqrt(values.clip(0)))

    def shifts(self, blocks: Indices) -> Array:
        """Return how the mode moves (blocks, m, p) without each block, by one step of Newton's."""
        # The ridge takes to 0 whatever one block alone determines.
        hessian = self.information(slice(None)) + self.prior + _RIDGE * np.eye(self.weights.size)
        pull, each = _RIDGE * self.weights.ravel(), []
        for block in range(blocks.max() + 1):
            rows = np.flatnonzero(blocks == block)
            each.append(-np.linalg.solve(hessian - self.information(rows), self.score(rows) + pull))
        return np.reshape(each, (-1, *self.weights.shape))


class Intervals(NamedTuple):
    """The ends of the 95% intervals, each (outputs, terms).

    is_mixed : they are a mixed model's.
    """

    lower: Array
    upper: Array
    is_mixed: bool = False


def intervals(
    data: TrainingData, span: Span, terms: Sequence[Term], directions: sparse.csr_array, flat: Any
) -> Intervals:
    """flat : the fitted model if its prior is flat, else None. A term that the rows do not fix then
    has NaN, and otherwise the width of the weak prior.
    """
    y, design, n, counts = data.y, span.design(), len(data.y), row_weights(data)
    (steps, across), constant = span.steps(directions), directions[:, [-1]].toarray()
    # The variance that the rows leave open, in units of the target's or of the log odds'.
    unfixed = WEAK_PRIOR**2 * across if flat is None else np.where(across, np.nan, 0)

    if suits_mixed_model(data, design):
        means, reaches = mixed_intervals(data, terms, directions)
        reaches = np.hypot(reaches, stats.norm.ppf(0.975) * np.sqrt(y.var(ddof=1) * unfixed))
        return Intervals((means - reaches)[None], (means + reaches)[None], is_mixed=True)

    level, noise, unit, df = 0.0, 1.0, 1.0, math.inf
    if data.target.classes is None:
        level, unit = y.mean(), y.var(ddof=1)
        weights, spare = (counts * (y - level)) @ design, data.n_rows - design.shape[1]
        if data.weights is not None:
            weights = np.linalg.solve(design.T * counts @ design, weights)
        errors = y - level - design @ weights
        are_precisions = data.counts is not None or data.errors is not None
        squares = errors @ (counts * errors if are_precisions else errors)
        # With no row to spare, all of the target's variance may be noise.
        noise, df = (squares / spare, spare) if spare > 0 else (unit, n - 1)
        if data.errors is not None:
            # Residuals that are small by chance do not make the measurements better than they are.
            noise = max(noise, np.average(data.errors**2, weights=counts))
        prior = np.zeros((1, 1))
        peak = _Peak(design, weights[None], errors[:, None], None, prior, counts, are_precisions)
    elif flat is None:
        X, weak = span.rows * span.sizes, WEAK_PRIOR**-2
        model = BayesianLogisticRegression(weight_precision=weak, variance_scale=0)
        model.fit(X, y, sample_weight=data.weights)
        peak = _Peak.of_classes(design, model.predict_log_proba(X), data, weak / span.sizes**2)
        unit = 1 + (len(peak.weights) > 1)  # Of more classes, log odds are two scores' difference.
        # With few rows for each weight, the curvature understates the mode's variance.
        noise = 1 / max(1 - design.shape[1] / data.n_rows, 1 / 2)
    else:
        peak = _flat_peak(flat, data, span)

    means = peak.weights @ steps.T + level * constant.T
    variances = noise * np.sum((steps @ peak.spread()) ** 2, axis=2)
    if (units := dependent_units(data)) is not None:
        shifts = peak.shifts(units % MOST_BLOCKS) @ steps.T
        df = min(df, len(shifts) - 1)
        variances = np.maximum(variances, (len(shifts) - 1) * np.mean(shifts**2, axis=0))
    variances += unit * unfixed
    reaches = stats.t.ppf(0.975, df) * np.sqrt(variances)
    return Intervals(means - reaches, means + reaches)


def dependent_units(data: TrainingData) -> Indices | None:
    """Number the rows whose errors may go together: a group, or one of a few periods of time."""
    if data.times is None:
        return data.groups
    n_times = int(data.times.max()) + 1
    return data.times * min(_PERIODS, n_times) // n_times


def is_separated(flat: Any, data: TrainingData) -> bool:
    """Say whether a maximum-likelihood classifier stopped on its way to infinity.

    On that way, each of Newton's steps moves some log odds by about 1. At a maximum none moves.
    """
    peak = _flat_peak(flat, data, Span.of(data.design.plain))
    root = peak.root()
    step = root @ (peak.score(slice(None)) @ root.reshape(peak.weights.size, -1))
    moves, log_odds = np.abs(np.array([step, peak.weights]) @ peak.design.T)
    return bool(np.any(moves > 0.1 + 1e-3 * log_odds))


def _flat_peak(model: Any, data: TrainingData, span: Span) -> _Peak:
    log_probs = model.predict_log_proba(data.design.plain)
    return _Peak.of_classes(span.design(), log_probs, data, 0 * span.sizes)


def row_weights(data: TrainingData) -> Array:
    return np.ones(len(data.y)) if data.weights is None else data.weights
