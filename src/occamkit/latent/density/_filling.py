"""Choose the model that fills a matrix's gaps best, by hiding cells that are known."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from occamkit._quiet import quiet
from occamkit._types import Array, Indices, Mask, Progress
from occamkit.errors import NumericalError
from occamkit.latent import BayesianPCA, MixturePPCA, ProbabilisticPCA

_HIDDEN_SHARE = 0.1
# Small tables are hidden afresh until this many cells have been, or this many times.
_ENOUGH_CELLS, _MOST_ROUNDS = 600, 5
_TRIAL_ROWS, _FIT_ROWS = 2000, 20_000
_MOST_COMPONENTS = 30
_CLUSTERS = (2, 4, 8, 16)
_ROWS_A_CLUSTER = 30
# A column's own widening counts as much as the pooled one when it rests on this many cells.
_POOLED_CELLS = 100
_DISTINCT_ROWS = 10
_SHARED_GAPS = 0.25
_Z_95 = 1.959964


@dataclass(frozen=True)
class GapModel:
    """`build` is None for the model that fills each gap with its column's mean."""

    description: str
    build: Callable[[], Any] | None

    def fill(self, Z: Array, train: Array) -> tuple[Array, Array]:
        """Return Z with its gaps filled, and their standard deviations."""
        if self.build is None:
            gaps = np.isnan(Z)
            return np.where(gaps, np.nanmean(train, axis=0), Z), gaps.astype(float)
        with quiet():
            return self.build().fit(train).impute(Z, return_std=True)


@dataclass(frozen=True, eq=False)
class Trial:
    """A model's errors and standard deviations on hidden cells, and the column of each cell."""

    model: GapModel
    errors: Array
    stds: Array
    columns: np.ndarray

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean(self.errors**2)))

    def widening(self, n_columns: int) -> Array:
        """Return each column's factor on the standard deviation, for 95% intervals to hold."""
        ratios = np.abs(self.errors) / self.stds / _Z_95

        def log_factor(values: Array) -> float:
            level = min(0.95 * (1 + 1 / len(values)), 1)
            return float(np.log(max(np.quantile(values, level), 1e-3)))

        logs = np.full(n_columns, log_factor(ratios))
        for column in np.unique(self.columns):
            own = ratios[self.columns == column]
            logs[column] += len(own) / (len(own) + _POOLED_CELLS) * (log_factor(own) - logs[column])
        return np.exp(logs)


def fill_gaps(
    Z: Array, wanted: Mask, rng: np.random.Generator, progress: Progress
) -> tuple[Array, Array, Trial, Trial]:
    """Return standardised Z filled, its deviations, the best trial, and that of the plain mean.

    wanted : (d,) the columns whose gaps matter, which alone are scored.
    """
    sample = _some_rows(Z, _TRIAL_ROWS, rng)
    masks = _hidden_cells(sample, wanted, rng)
    models = list(_models(len(sample), Z.shape[1], seed=int(rng.integers(2**31))))
    trials: list[Trial] = []
    for done, model in enumerate(models):
        progress(done, len(models), "trying models")
        try:
            trials.append(_try(model, sample, masks))
        except NumericalError:
            continue
    progress(len(models), len(models), "filling")
    best = min(trials, key=lambda trial: trial.rmse)
    filled, stds = best.model.fill(Z, _some_rows(Z, _FIT_ROWS, rng))
    # A spread that rests on few cells is itself uncertain, as in Student's interval.
    freedom = np.maximum(np.sum(~np.isnan(Z[np.unique(_originals(Z))]), axis=0) - 1, 1)
    factors = best.widening(Z.shape[1]) * stdtrit(freedom, 0.975) / _Z_95
    return filled, stds * factors, best, trials[0]


def _models(n: int, d: int, seed: int) -> Iterator[GapModel]:
    def model(description: str, kind: type, size: int, **options: Any) -> GapModel:
        return GapModel(description, lambda: kind(n_components=size, random_state=seed, **options))

    yield GapModel("each column's mean", None)
    most = min(d - 1, n - 2, _MOST_COMPONENTS)
    if most < 1:
        return
    yield model("Bayesian PCA", BayesianPCA, most)
    for size in sorted({1, (most + 1) // 2, most}):
        yield model(f"probabilistic PCA of dimension {size}", ProbabilisticPCA, size)
    for clusters in (k for k in _CLUSTERS if n >= _ROWS_A_CLUSTER * k):
        for size in sorted({min(most, 2), min((most + 1) // 2, 10)}):
            description = f"a mixture of {clusters} probabilistic PCAs of dimension {size}"
            yield model(description, MixturePPCA, size, n_clusters=clusters)


def _some_rows(Z: Array, size: int, rng: np.random.Generator) -> Array:
    """Return about `size` random rows, among which every column has two values."""
    if len(Z) <= size:
        return Z
    order = rng.permutation(len(Z))
    needed = [np.flatnonzero(~np.isnan(column[order]))[:2] for column in Z.T]
    return Z[order[np.union1d(np.arange(size), np.concatenate(needed))]]


def _originals(Z: Array) -> Indices:
    """Return for each row the first that it is a copy of, which may be itself."""
    _, first, group = np.unique(
        np.nan_to_num(Z, nan=np.inf), axis=0, return_index=True, return_inverse=True
    )
    # Where every column has few values, as ratings do, rows are equal by chance.
    are_copies = _DISTINCT_ROWS <= len(first) < len(Z) and any(
        2 * len(np.unique(column)) > len(first) for column in Z[first].T
    )
    return first[group] if are_copies else np.arange(len(Z))


def _hidden_cells(Z: Array, wanted: Mask, rng: np.random.Generator) -> list[Mask]:
    """Return, for each round, a tenth of each wanted column's known cells.

    A cell is hidden in every copy of its row, or the copies would give it away. So would
    a column that is never there to help in a real gap, which is hidden in the same rows.
    """
    masks: list[Mask] = []
    originals, columns = _originals(Z), np.flatnonzero(wanted)
    leaders = columns[_missing_together(Z[:, columns]).argmax(axis=1)]
    while len(masks) < _MOST_ROUNDS and sum(mask.sum() for mask in masks) < _ENOUGH_CELLS:
        masks.append(np.zeros(Z.shape, dtype=bool))
        for column, leader in zip(columns, leaders, strict=True):
            seen = ~np.isnan(Z[:, column])
            if 0 < np.sum(shared := masks[-1][:, leader] & seen) <= seen.sum() / 2:
                masks[-1][:, column] = shared
                continue
            known = np.unique(originals[seen])
            size = max(int(_HIDDEN_SHARE * len(known)), 1)
            masks[-1][:, column] = np.isin(originals, rng.choice(known, size, replace=False))
    return masks


def _missing_together(Z: Array) -> Mask:
    """Mark the pairs of columns that share far more gaps than chance explains, and the diagonal."""
    gaps = np.isnan(Z).astype(float)
    counts = gaps.sum(axis=0)
    chance = np.outer(counts, counts) / len(Z)
    needed = np.maximum(
        _SHARED_GAPS * (np.maximum.outer(counts, counts) - chance), 3 * np.sqrt(chance)
    )
    return np.logical_or(gaps.T @ gaps - chance > needed, np.eye(len(counts)))


def _try(model: GapModel, Z: Array, masks: list[Mask]) -> Trial:
    parts = []
    for hidden in masks:
        holed = np.where(hidden, np.nan, Z)
        filled, stds = model.fill(holed, holed)
        errors = filled[hidden] - Z[hidden]
        parts.append((errors, np.maximum(stds[hidden], 1e-12), np.nonzero(hidden)[1]))
    return Trial(model, *map(np.concatenate, zip(*parts, strict=True)))
