"""The tables to estimate from if cells are missing, since a fixed fill biases correlated terms."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import linalg, stats

from occamkit._types import Array, Indices, Mask
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.ensemble._latent import outcomes_of
from occamkit.workflow.targets._latent import LatentTarget

_FEWEST_TABLES, _MOST_TABLES = 5, 30
_FIRST_SWEEPS = 10
_MOST_PREDICTORS = 100
# Complete rows are enough if there are this many for each coefficient.
_ROWS_A_COEFFICIENT = 2
_FEWEST_GROUPS = 3
# As a share of a scatter's greatest eigenvalue: what is only rounding.
_NOTHING = 1e-12
# In standard deviations of the measured cells.
_FARTHEST_DRAW = 10.0

_Gap = tuple[Indices, Indices]


def tables_without_gaps(data: TrainingData) -> tuple[str | None, Iterator[TrainingData]]:
    """Return the method's name and its tables, or None if the filled table must do.

    Normal regressions impute well for a number or a class in independent rows. Elsewhere the
    complete rows are safer, and they rest on the same assumption.
    """
    n, d = data.design.plain.shape
    if not (gaps := _gaps(data)) or n <= d + 1:
        return None, iter(())
    is_complete = np.ones(n, dtype=bool)
    is_complete[np.concatenate([rows for rows, _ in gaps])] = False
    is_plain = data.groups is None and data.weights is None
    if not (is_plain and not isinstance(data.target, LatentTarget)) and _suffice(data, is_complete):
        return "complete-case analysis", iter([_take(data, np.flatnonzero(is_complete))])
    # The usual rule: a table for each percent of the rows that is incomplete.
    count = np.clip(round(100 * (1 - is_complete.mean())), _FEWEST_TABLES, _MOST_TABLES)
    return "multiple imputation", _imputed(data, gaps, count)


def pooled(lower: Array, upper: Array) -> tuple[Array, Array]:
    """Combine the 95% intervals of the tables, on the first axis, by Rubin's rules.

    The variances within and between the tables each keep their own quantile, as Banerjee's do.
    """
    centres, m = (lower + upper) / 2, len(lower)
    squares = np.mean((upper - centres) ** 2, axis=0)
    if m > 1:
        squares += stats.t.ppf(0.975, m - 1) ** 2 * (1 + 1 / m) * centres.var(axis=0, ddof=1)
    return centres.mean(axis=0) - np.sqrt(squares), centres.mean(axis=0) + np.sqrt(squares)


def _gaps(data: TrainingData) -> list[_Gap]:
    """Return the rows and the encoded columns of each input's missing cells."""
    gaps, encoder = [], data.encoder
    for feature, span in zip(encoder.features, encoder.spans().values(), strict=True):
        cells = data.cells[feature.column.name]
        columns = np.arange(span.start, span.stop - feature.marks_missing)
        if cells.null_count() and len(columns) and None not in getattr(feature, "levels", ()):
            gaps.append((np.flatnonzero(cells.is_null().to_numpy()), columns))
    return gaps


def _suffice(data: TrainingData, rows: Mask) -> bool:
    if rows.sum() <= _ROWS_A_COEFFICIENT * (data.encoder.width + 1):
        return False
    n_values = len(np.unique(data.y[rows]))
    has_groups = data.groups is None or len(np.unique(data.groups[rows])) >= _FEWEST_GROUPS
    return has_groups and n_values >= (data.target.n_classes or 2)


def _take(data: TrainingData, rows: Indices) -> TrainingData:
    def ranks(values: Indices | None) -> Indices | None:
        return None if values is None else np.unique(values[rows], return_inverse=True)[1]

    return replace(
        data,
        design=data.design.take(rows),
        y=data.y[rows],
        groups=ranks(data.groups),
        times=ranks(data.times),
        weights=None if data.weights is None else data.weights[rows],
        cells={name: cells.gather(rows) for name, cells in data.cells.items()},
        dependences=tuple(
            replace(one, labels=tuple((column, x.gather(rows)) for column, x in one.labels))
            for one in data.dependences
        ),
    )


def _imputed(data: TrainingData, gaps: list[_Gap], count: int) -> Iterator[TrainingData]:
    """Draw each input in turn given the others and the target: chained equations."""
    rng, d = np.random.default_rng(0), data.encoder.width
    Z = np.column_stack([data.design.plain, _outcomes(data), np.ones(len(data.y))])
    scatter = Z.T @ Z
    for sweep in range(_FIRST_SWEEPS + count):
        for rows, columns in gaps:
            own, n = Z[rows], len(Z) - len(rows)
            scatter -= own.T @ own
            used = _predictors(scatter, columns, d, min(_MOST_PREDICTORS, n // 2))
            drawn = _draw(scatter, n, used, columns, own[:, used], rng)
            own[:, columns] = _within_reach(drawn, scatter, columns)
            scatter += own.T @ own
            Z[rows] = own
        if sweep >= _FIRST_SWEEPS:
            yield replace(data, design=replace(data.design, plain=Z[:, :d].copy()))


def _within_reach(drawn: Array, scatter: Array, columns: Indices) -> Array:
    """Pull far draws toward the mean. Unchecked, they diverge if a level never has the input."""
    n = scatter[-1, -1]
    means = scatter[columns, -1] / n
    spreads = np.sqrt((scatter.diagonal()[columns] / n - means**2).clip(_NOTHING))
    excess = np.abs((drawn - means) / spreads).max(axis=1, keepdims=True) / _FARTHEST_DRAW
    return means + (drawn - means) / excess.clip(1)


def _outcomes(data: TrainingData) -> Array:
    if isinstance(data.target, LatentTarget):
        outcomes = outcomes_of(data.design, data.y)
        values = np.column_stack([data.target.family.rough_latent(outcomes), outcomes[:, 1]])
    elif data.target.n_classes:
        values = data.y[:, None] == np.arange(1, data.target.n_classes)
    else:
        values = data.y[:, None]
    return stats.zscore(1.0 * values[:, np.ptp(1.0 * values, axis=0) > 0])


def _predictors(scatter: Array, columns: Indices, d: int, most: int) -> Indices:
    """Return the other inputs' columns that best go with these, and all from d on."""
    others = np.delete(np.arange(d), columns)
    if len(others) > most:
        sizes = np.sqrt(scatter.diagonal()[others].clip(_NOTHING))
        fits = np.abs(scatter[np.ix_(columns, others)]).max(axis=0) / sizes
        others = others[np.argsort(-fits)[:most]]
    return np.append(others, np.arange(d, len(scatter)))


def _draw(
    scatter: Array, n: int, used: Indices, columns: Indices, X: Array, rng: np.random.Generator
) -> Array:
    """Draw the columns for rows X, from the posterior predictive of their regression on `used`.

    scatter : Z^T Z of the n rows that have them. Exact ties, as among indicators, are kept.
    """
    values, vectors = np.linalg.eigh(scatter[np.ix_(used, used)])
    kept = values > _NOTHING * len(values) * values[-1]
    whitening, k = vectors[:, kept] / np.sqrt(values[kept]), len(columns)
    weights, whole = whitening.T @ scatter[np.ix_(used, columns)], scatter[np.ix_(columns, columns)]
    values, vectors = np.linalg.eigh(whole - weights.T @ weights)
    root = vectors * np.sqrt(np.where(values > _NOTHING * len(used) * whole.trace(), values, 0))
    # Bartlett's factor of a Wishart, which makes the noise's covariance an inverse Wishart.
    factor = np.tril(rng.normal(size=(k, k)), -1)
    factor += np.diag(np.sqrt(rng.chisquare(max(n - len(weights), k + 2) - np.arange(k))))
    noise = linalg.solve_triangular(factor, root.T, lower=True)
    weights += rng.normal(size=weights.shape) @ noise
    return X @ (whitening @ weights) + rng.normal(size=(len(X), k)) @ noise
