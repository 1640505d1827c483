"""The width and the tails of a model's errors, and how the width varies from row to row."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from occamkit._linalg import matmul
from occamkit._types import Array, Indices
from occamkit.smoothing._terms import Terms, fit_terms

# Degrees of freedom.
HEAVIEST_TAIL, LIGHTEST_TAIL = 2.5, 100.0
_LEAST_SCALE = 0.02
# The widest and the narrowest row differ from a typical one by at most this factor.
_REACH = 12.0
_FEWEST_ROWS, _MOST_ROWS, _MOST_INPUTS = 25, 4000, 60
_CAUTION = 2.5
_TIED_SHARE, _FEWEST_TIES = 0.1, 5


def fit_student(
    errors: Array, heaviest: float = HEAVIEST_TAIL, *, weights: Array | None = None
) -> tuple[float, float]:
    """Return the scale and the degrees of freedom of a Student-t for errors of about 1."""
    n = len(errors)
    rows = slice(None, None, n // _MOST_ROWS + 1)
    squares = np.minimum(np.abs(errors), 1e60)[rows] ** 2
    m = len(squares)
    worth = np.full(m, 1 / m) if weights is None else weights[rows] / weights[rows].sum()
    # Few rows leave the scale itself uncertain, which is the same as heavy tails.
    df, constant = _tails(heaviest, min(max(n, heaviest), LIGHTEST_TAIL))
    typical = np.interp(0.68 * (m - 1), np.arange(m), np.sort(squares))
    log_scale = np.full(len(df), 0.5 * math.log(typical + _LEAST_SCALE**2))
    power, least, in_df = df + 1, math.log(_LEAST_SCALE), squares / df[:, None]
    # Newton's method for every tail at once. A weak prior favours a scale of 1.
    for _ in range(6):
        share = in_df / (in_df + np.exp(2 * log_scale)[:, None])
        pull = power * share.dot(worth)
        curvature = 2 * (pull - power * (share * share).dot(worth)) + 1 / n
        step = (pull - 1 - log_scale / n) / curvature
        log_scale = np.maximum(log_scale + np.minimum(np.maximum(step, -1), 1), least)
    misfit = np.log1p(in_df * np.exp(-2 * log_scale)[:, None]).dot(worth)
    best = (constant - log_scale - power / 2 * misfit - 0.5 * log_scale**2 / n).argmax()
    return float(np.exp(log_scale[best])), float(df[best])


@cache
def _tails(heaviest: float, lightest: float) -> tuple[Array, Array]:
    """Return the degrees of freedom to try, and the log of each density's constant."""
    df = 1 / np.linspace(1 / heaviest, 1 / lightest, 9)
    return df, -special.betaln(0.5, df / 2) - 0.5 * np.log(df)


def independent_errors(errors: Array, units: Indices) -> float:
    """Return how many independent errors these are worth, given that those of a unit may agree."""
    units = np.unique(units, return_inverse=True)[1]
    errors = np.clip(errors / (np.median(np.abs(errors)) or 1.0), -5, 5)
    inflation = np.sum(np.bincount(units, errors) ** 2) / (np.sum(errors**2) or 1.0)
    return float(np.clip(len(errors) / max(inflation, 1), units.max() + 1, len(errors)))


def least_width(y: Array) -> float:
    """Return the spread that rounding gives the commonest value, if that is common; else 0.

    A narrower prediction would win the log score by a spike on the ties, and know nothing.
    """
    values, counts = np.unique(y, return_counts=True)
    top = int(counts.argmax())
    if len(values) < 2 or counts[top] < max(_TIED_SHARE * len(y), _FEWEST_TIES):
        return 0.0
    return float(np.diff(values[max(top - 1, 0) : top + 2]).min() / np.sqrt(12))


@dataclass(frozen=True, eq=False)
class VaryingNoise:
    """A factor on the width whose logarithm is a sum of terms in the prediction and the inputs.

    center, spread : standardise the prediction.
    inputs : the columns that it may depend on.
    """

    center: float
    spread: float
    inputs: Indices
    terms: Terms
    weights: Array

    @classmethod
    def fit(
        cls, X: Array, owners: Indices, means: Array, errors: Array, worth: Array | float = 1.0
    ) -> "VaryingNoise | None":
        """Return None unless the errors show that their width varies.

        worth : how much of an independent error each one is.
        """
        counts = worth * np.ones(len(errors))
        if counts.sum() < _FEWEST_ROWS:
            return None
        rows = slice(None, None, len(errors) // _MOST_ROWS + 1)
        X, means, errors, counts = X[rows], means[rows], errors[rows], counts[rows]
        inputs = np.arange(X.shape[1] if X.shape[1] <= min(_MOST_INPUTS, len(X) / 5) else 0)
        center, spread = float(means.mean()), float(means.std()) or 1.0
        columns = np.column_stack([X[:, inputs], (means - center) / spread])
        n_waves = 3 if len(X) < 30 * columns.shape[1] else 6
        terms = Terms.learn(columns, np.append(owners[inputs], len(inputs)), n_waves, bounded=True)
        squares = np.minimum(np.abs(errors / fit_student(errors, weights=counts)[0]), 1e60) ** 2

        def linearise(log_widths: Array, freedom: float) -> tuple[Array, Array]:
            """Take a step of Fisher scoring for a Student-t's log scale."""
            log_widths = np.clip(log_widths, -np.log(_REACH), np.log(_REACH))
            ratios = squares * np.exp(-2 * log_widths)
            # Light tails would let one wild row widen its whole neighbourhood.
            df = min(fit_student(np.sqrt(ratios), weights=counts)[1], 12.0)
            information = 2 * df / (df + 3)
            slopes = (df + 1) * ratios / (df + ratios) - 1
            return log_widths + slopes / information, counts * information

        features = terms(columns)
        weights, _ = fit_terms(features, terms.groups, linearise, rounds=4, caution=_CAUTION)
        weights[0] = 0
        varies = matmul(features, weights).std() > 0.05
        return cls(center, spread, inputs, terms, weights) if varies else None

    def __call__(self, X: Array, means: Array) -> Array:
        columns = np.column_stack([X[:, self.inputs], (means - self.center) / self.spread])
        logs = matmul(self.terms(columns), self.weights)
        return np.exp(np.clip(logs, -np.log(_REACH), np.log(_REACH)))


def row_variances(X: Array, owners: Indices, means: Array, errors: Array) -> Array:
    """Return the noise variance at which each training row should count, given errors near 1.

    It is large where the noise is, and for an outlier: a step of EM for Student-t noise.
    """
    varying = VaryingNoise.fit(X, owners, means, errors)
    widths = 1.0 if varying is None else varying(X, means)
    scale, df = fit_student(errors / widths)
    return (df * (scale * widths) ** 2 + errors**2) / (df + 1)
