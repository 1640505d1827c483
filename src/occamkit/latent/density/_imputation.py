"""Multiple imputation of a table by Gaussian mixtures, averaged and calibrated on hidden cells.

Each model is fitted by stochastic EM, a fold at a time: it is fitted to the other rows, and then
predicts and redraws the fold's missing values. So no row confirms its own imputation.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from occamkit._types import Array, Indices, Mask, Progress
from occamkit.latent.density._hidden_cells import find_originals, hidden_cells
from occamkit.latent.density._mixture import (
    Mixture,
    fit_clusters,
    fit_low_rank_clusters,
    fit_singles,
    is_dense,
)
from occamkit.latent.density._search import Fit, deal_folds, first_draws, redrawn

_MOST_ROWS, _MOST_CELLS = 5000, 2_000_000
_BLUR = 1e-6
_LEAST_SWEEPS, _MOST_SWEEPS = 6, 25
_CLUSTER_COUNTS, _MOST_FULL_CLUSTER_COLUMNS = (2, 4, 8, 16), 64
# More clusters are tried while the last ones lowered the squared error by this share.
_LEAST_GAIN = 0.01
_VOTES = 8
# A column's own widening counts as much as the pooled one when it rests on this many cells.
_POOLED_CELLS = 100
_BLOCK_CELLS = 2**18
_Z_95 = 1.959964


class Imputed(NamedTuple):
    """means, stds : (n, d), meaningful where a value was missing.

    relative_error : the RMSE on the hidden cells, over that of the column means.
    """

    means: Array
    stds: Array
    models: str
    n_hidden: int
    relative_error: float


class _Predictions(NamedTuple):
    """One model's means and variances for each row of `_Problem.queries`, and some of its fits."""

    name: str
    means: Array
    variances: Array
    mixtures: list[Mixture]


class _Problem:
    """A table Z in a few rounds, each of which hides other cells from its fits.

    queries : the rows of Z that lack a wanted value, and then each round's rows with hidden cells.
    source, turn : the row of Z behind each query, and its round; -1 for every round.
    n_hidden : how many different cells are hidden, in one round or more.
    hidden, truth : which cells of the queries are hidden, and their values.
    tables, filled : each round's table, and that with the best model's imputation draws.
    """

    def __init__(self, Z: Array, wanted: Mask, rng: np.random.Generator) -> None:
        self.Z, self.rng, self.originals = Z, rng, find_originals(Z)
        self.incomplete = np.flatnonzero(np.isnan(Z[:, wanted]).any(axis=1))
        masks = np.array(hidden_cells(Z, wanted, self.originals, rng))
        self.n_hidden = int(masks.any(axis=0).sum())
        turns, rows = np.nonzero(masks.any(axis=2))
        self.source = np.concatenate([self.incomplete, rows])
        self.turn = np.concatenate([np.full(len(self.incomplete), -1), turns])
        self.hidden = np.vstack([np.zeros(Z[self.incomplete].shape, bool), masks[turns, rows]])
        self.truth = Z[self.source][self.hidden]
        self.queries = np.where(self.hidden, np.nan, Z[self.source])
        self.tables = np.where(masks, np.nan, Z)
        # A sweep renews a column's fit only in proportion to the column's known share.
        least_known = np.mean(~np.isnan(Z[:, wanted]), axis=0).min()
        self.n_sweeps = math.ceil(
            np.clip(3 / least_known, _LEAST_SWEEPS, _MOST_SWEEPS) / len(masks)
        )
        blur, self._least_error = np.full(Z.shape[1], _BLUR), math.inf
        self.filled = np.array([first_draws(table, blur, rng) for table in self.tables])

    def errors(self, means: Array) -> Array:
        return means[self.hidden] - self.truth

    def column_means(self) -> _Predictions:
        """Z is centred, so a column's mean is 0, and -z / (n - 1) without its cell z."""
        n_known = np.sum(~np.isnan(self.Z), axis=0)
        means = np.where(self.hidden, -self.Z[self.source] / np.maximum(n_known - 1, 1), 0)
        return _Predictions("the column means", means, np.ones(means.shape), [])

    def best_of(self, fit_all: Callable[[Array], list[Callable[[], Mixture]]]) -> Fit:
        """Return the fit that predicts the hidden cells best, without redrawing."""
        squares = 0.0
        for out in deal_folds(self.Z, self.originals, self.rng):
            asked = out[self.source] & self.hidden.any(axis=1)
            hidden, truth = self.hidden[asked], self.Z[self.source[asked]]
            seen = (make().condition(self.queries[asked]) for make in fit_all(self.filled[0][~out]))
            squares += np.array([np.sum((s.expected() - truth)[hidden] ** 2) for s in seen])
        index = int(np.argmin(squares))
        return lambda rows: fit_all(rows)[index]()

    def predict(self, name: str, fit: Fit) -> _Predictions:
        """Average the predictions of many fits, each of which redraws some missing values."""
        (first, second), counts = np.zeros((2, *self.queries.shape)), np.zeros((len(self.turn), 1))
        mixtures: list[Mixture] = []
        all_filled = self.filled.copy()
        for turn, (table, filled) in enumerate(zip(self.tables, all_filled, strict=True)):
            # The first sweeps only let the draws of an earlier model fade.
            for sweep in range(-self.n_sweeps // 2, self.n_sweeps):
                for out in deal_folds(self.Z, self.originals, self.rng):
                    mixture = fit(filled[~out])
                    filled[out] = redrawn(mixture, table[out], self.rng)
                    if sweep >= 0:
                        asked = out[self.source] & ((self.turn < 0) | (self.turn == turn))
                        means, variances = _predict(mixture, self.queries[asked])
                        first[asked] += means
                        second[asked] += variances + means**2
                        counts[asked] += 1
                        mixtures = [*mixtures[-_VOTES:], mixture]
        means = first / counts
        # A worse model's draws would blur exact relations among the columns for the next.
        if (error := float(np.linalg.norm(self.errors(means)))) < self._least_error:
            self.filled, self._least_error = all_filled, error
        return _Predictions(name, means, second / counts - means**2, mixtures)


def impute(Z: Array, wanted: Mask, rng: np.random.Generator, progress: Progress) -> Imputed:
    """Estimate the missing values of standardised Z (n, d) in the `wanted` columns (d,)."""
    learned = _some_rows(Z, min(_MOST_ROWS, _MOST_CELLS // Z.shape[1]), rng)
    problem = _Problem(Z[learned], wanted, rng)
    candidates = list(_candidates(problem, progress))
    votes, _ = _vote([problem.errors(candidate.means) for candidate in candidates])
    chosen = [candidates[i] for i in votes]
    means, variances = _pooled([(candidate.means, candidate.variances) for candidate in chosen])
    errors = problem.errors(means)
    ratios = np.abs(errors) / np.sqrt(variances[problem.hidden])
    factors = _widening(ratios, np.nonzero(problem.hidden)[1], Z.shape[1])
    # A spread that rests on few cells is itself uncertain, as in Student's interval.
    n_known = np.sum(~np.isnan(Z[np.unique(find_originals(Z))]), axis=0)
    factors *= stdtrit(np.maximum(n_known - 1, 1), 0.975) / _Z_95

    result = np.zeros((2, *Z.shape))
    own = slice(len(problem.incomplete))
    result[:, learned[problem.incomplete]] = means[own], variances[own]
    rest = np.setdiff1d(np.flatnonzero(np.isnan(Z[:, wanted]).any(axis=1)), learned)
    size = max(_BLOCK_CELLS // Z.shape[1], 1)
    for start in range(0, len(rest), size):
        rows = rest[start : start + size]
        result[:, rows] = _pooled([_by_one_fit(f, i, Z[rows]) for i, f in enumerate(chosen)])
    names = list(dict.fromkeys(candidates[i].name for i in sorted(votes)))
    models = names[0] if len(names) == 1 else f"averaging {', '.join(names[:-1])} and {names[-1]}"
    plain = np.linalg.norm(problem.errors(candidates[0].means))
    relative_error = float(np.linalg.norm(errors) / plain) if votes.any() and plain else 1.0
    stds = np.sqrt(result[1]) * factors
    return Imputed(result[0], stds, models, problem.n_hidden, relative_error)


def _candidates(problem: _Problem, progress: Progress) -> Iterator[_Predictions]:
    """Yield the column means, single Gaussians, and then ever more clusters while they help."""
    yield problem.column_means()
    (n, d), rng = problem.Z.shape, problem.rng
    if d == 1:
        return
    blur, n_steps = np.full(d, _BLUR), 2 + len(_CLUSTER_COUNTS)
    errors: list[Array] = []
    # The form that suits the table's shape goes first, and improves the draws for the other.
    forms = is_dense(n, d), not is_dense(n, d)
    for dense in forms if is_dense(_MOST_ROWS, d) else (False,):
        progress(len(errors), n_steps, "trying models")
        fit = problem.best_of(partial(fit_singles, blur=blur, dense=dense))
        yield (last := problem.predict("a Gaussian" if dense else "a low-rank Gaussian", fit))
        errors.append(problem.errors(last.means))
    misses = 0
    for k in _CLUSTER_COUNTS:
        if n < k * min(d + 12, 40) or misses == 2:
            return
        progress(len(errors), n_steps, "trying models")
        if d <= _MOST_FULL_CLUSTER_COLUMNS:
            fit = partial(fit_clusters, blur=blur, k=k, rng=rng)
        else:
            fit = problem.best_of(partial(fit_low_rank_clusters, blur=blur, k=k, rng=rng))
        yield (last := problem.predict("Gaussian mixtures", fit))
        errors.append(problem.errors(last.means))
        misses = 0 if _vote(errors)[1] < (1 - _LEAST_GAIN) * _vote(errors[:-1])[1] else misses + 1


def _vote(errors: list[Array]) -> tuple[Indices, float]:
    """Choose models greedily, with repeats, for the least mean squared error of their average."""
    each, total, votes = np.array(errors), np.zeros(len(errors[0])), []
    for _ in range(_VOTES):
        votes.append(np.sum((total + each) ** 2, axis=1).argmin())
        total += each[votes[-1]]
    return np.array(votes), float(np.mean((total / _VOTES) ** 2))


def _pooled(predictions: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    """Return the mean and variance of an equal mixture of these."""
    mean = np.mean([means for means, _ in predictions], axis=0)
    variance = np.mean([own + (means - mean) ** 2 for means, own in predictions], axis=0)
    return mean, np.maximum(variance, _BLUR)


def _predict(mixture: Mixture, rows: Array) -> tuple[Array, Array]:
    """Return the cells' means and variances, each (n, d)."""
    seen = mixture.condition(rows)
    return seen.expected(), seen.variances()


def _by_one_fit(candidate: _Predictions, turn: int, rows: Array) -> tuple[Array, Array]:
    if not candidate.mixtures:
        return np.zeros(rows.shape), np.ones(rows.shape)
    return _predict(candidate.mixtures[turn % len(candidate.mixtures)], rows)


def _widening(ratios: Array, columns: Indices, n_columns: int) -> Array:
    """Return each column's factor on the standard deviation, for 95% intervals to hold.

    ratios, columns : each hidden cell's error in standard deviations, and its column.
    """

    def log_factor(values: Array) -> float:
        level = min(0.95 * (1 + 1 / len(values)), 1)
        return float(np.log(max(np.quantile(values, level) / _Z_95, 1e-3)))

    logs = np.full(n_columns, log_factor(ratios))
    for column in np.unique(columns):
        own = ratios[columns == column]
        logs[column] += len(own) / (len(own) + _POOLED_CELLS) * (log_factor(own) - logs[column])
    return np.exp(logs)


def _some_rows(Z: Array, size: int, rng: np.random.Generator) -> Indices:
    """Return about `size` random rows, among which every column has some values."""
    if len(Z) <= size:
        return np.arange(len(Z))
    order = rng.permutation(len(Z))
    needed = [np.flatnonzero(~np.isnan(column[order]))[: size // 10] for column in Z.T]
    return order[np.union1d(np.arange(size), np.concatenate(needed))]
