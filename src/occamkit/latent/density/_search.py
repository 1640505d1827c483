"""Choose a density for the inputs, and the limit below which a row is unlike them."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from occamkit._estimator._repeats import has_measurements
from occamkit._types import Array, Indices, Mask
from occamkit.latent.density._mixture import Mixture, fit_clusters, fit_singles, is_dense

_FOLDS, _FILL_ROUNDS, _FILL_DRAWS = 4, 4, 4
# Folds are held out until this many rows have been: to choose a density, and to set its limit.
_ROWS_TO_CHOOSE, _ROWS_FOR_LIMIT = 100, 250
_CLUSTER_COUNTS, _MOST_CLUSTERED_COLUMNS = (2, 6, 16), 30
# In nats a row: what more clusters must gain to be worth their cost.
_LEAST_GAIN = 0.03
_ROWS_TO_WARN = 10
_FALSE_ALARMS = 0.005
# An exponential tail reaches that rate this many times as far beyond its median as it does 10%.
_TAIL_REACH = np.log(0.5 / _FALSE_ALARMS) / np.log(5)
_LEAST_EXCESS = 4.0


Fit = Callable[[Array], Mixture]


class DensitySearch:
    """Fits densities to standardised rows X, with NaN where missing, and scores them in folds.

    fit, score : the best density so far, and its mean held-out log density.
    """

    def __init__(self, X: Array, blur: Array, groups: Indices | None) -> None:
        self.X, self.blur, self.rng = X, blur, np.random.default_rng(0)
        self.dense = _is_dense_in_folds(X)
        self.folds = deal_folds(X, groups, self.rng)
        self.choosing = self._first_folds(_ROWS_TO_CHOOSE)
        self.filled = first_draws(X, blur, self.rng)
        fits = [fit_singles(self.filled[~out], blur, dense=self.dense) for out in self.choosing]
        scores = [self._score([make() for make in alike]) for alike in zip(*fits, strict=True)]
        self.fit: Fit = partial(self._single, int(np.argmax(scores)))
        self.score = max(scores)

    def finish(self, most_clusters: int) -> tuple[Mixture, float]:
        """Try clusters. Return the best density, fitted to all rows, and its limit."""
        (n, d), misses = self.X.shape, 0
        for k in _CLUSTER_COUNTS if self.dense and d <= _MOST_CLUSTERED_COLUMNS else ():
            if k > most_clusters or n < k * (2 * d + 12) or misses == 2:
                break
            fit = partial(fit_clusters, blur=self.blur, k=k, rng=self.rng)
            score = self._score([fit(self.filled[~out]) for out in self.choosing])
            misses += 1
            if score > self.score + _LEAST_GAIN:
                self.fit, self.score, misses = fit, score, 0
        if np.isnan(self.X).any():
            self.filled = redrawn(self.fit(self.filled), self.X, self.rng)
        return self.fit(self.filled), self._limit()

    def _first_folds(self, n_rows: int) -> list[Mask]:
        return self.folds[: np.cumsum([out.sum() for out in self.folds]).searchsorted(n_rows) + 1]

    def _single(self, index: int, X: Array) -> Mixture:
        return fit_singles(X, self.blur, dense=self.dense)[index]()

    def _score(self, mixtures: list[Mixture]) -> float:
        pairs = zip(mixtures, self.choosing, strict=True)
        scores = np.sort(
            np.concatenate([m.condition(self.X[out]).log_density() for m, out in pairs])
        )
        # One slip in the table must not decide.
        return float(np.maximum(scores, scores[math.ceil(0.01 * (len(scores) - 1))]).mean())

    def _limit(self) -> float:
        if len(self.X) < _ROWS_TO_WARN:
            return np.inf
        folds = self._first_folds(_ROWS_FOR_LIMIT)
        seen = (self.fit(self.filled[~out]).condition(self.X[out]) for out in folds)
        losses = np.concatenate([rows.negative_log_density() for rows in seen])
        middle, high = np.quantile(losses, [0.5, 0.9])
        # Few rows do not reach the tail, so it is extrapolated, with room for the error in that.
        reach = max((high - middle) * _TAIL_REACH * (1 + 10 / len(losses)), _LEAST_EXCESS)
        # A row with a value far from all others gets another warning, and so sets no limit here.
        ordered = np.sort(self.filled, axis=0)
        low, top = ordered[1], ordered[-2]
        far = np.any(np.abs(self.filled - (low + top) / 2) > top - low, axis=1)
        far = np.concatenate([far[out] for out in folds])
        usual = losses if far.mean() > 0.1 else losses[~far]
        return float(max(middle + reach, np.quantile(usual, 1 - _FALSE_ALARMS, method="higher")))


def _is_dense_in_folds(X: Array) -> bool:
    return is_dense(len(X) * (_FOLDS - 1) // _FOLDS, X.shape[1])


def first_draws(X: Array, blur: Array, rng: np.random.Generator) -> Array:
    """Return X with its missing values drawn from one Gaussian, as a start for any other model."""
    dense, filled, complete = _is_dense_in_folds(X), np.nan_to_num(X), ~np.isnan(X).any(axis=1)
    enough = is_dense(complete.sum() // 2, X.shape[1])
    # Stochastic EM: missing values are drawn, not averaged, so that they keep their spread.
    start = X[complete] if enough else filled
    for _ in range(0 if complete.all() else _FILL_ROUNDS if dense and not enough else 1):
        start = filled = redrawn(
            fit_singles(start, blur, dense=dense)[-1 if dense else -3](), X, rng
        )
    return filled


def redrawn(mixture: Mixture, X: Array, rng: np.random.Generator) -> Array:
    """Return X with one imputation draw in place of each missing value."""
    draws = mixture.condition(X).draws(_FILL_DRAWS)
    picks = draws[np.arange(len(draws)), :, rng.integers(_FILL_DRAWS, size=len(draws))]
    return np.where(np.isnan(X), picks, X)


def deal_folds(X: Array, groups: Indices | None, rng: np.random.Generator) -> list[Mask]:
    """Hold out whole groups, or else rows with their repeats, unless a fold would take over."""
    known = np.nan_to_num(X)
    if groups is None and has_measurements(known):
        groups = np.unique(np.sum(known * rng.random(X.shape[1]), axis=1), return_inverse=True)[1]
    fold = rng.permutation(len(X)) % _FOLDS
    if groups is not None:
        by_group = rng.permutation(groups.max() + 1)[groups] % _FOLDS
        fold = by_group if np.bincount(by_group).max() <= len(X) / 2 else fold
    return [fold == k for k in np.unique(fold)]
