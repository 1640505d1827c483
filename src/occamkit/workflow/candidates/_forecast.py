"""A trend and seasons, beside a smooth effect for each other input. It predicts later rows only."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from occamkit._types import Array, Indices
from occamkit.distributions import Normal
from occamkit.gp.forecast._fit import Series
from occamkit.gp.forecast._scales import ScaledForecasters
from occamkit.gp.forecast._seasons import as_months, calendar_seasons, is_monthly, likely_seasons
from occamkit.smoothing._terms import Terms
from occamkit.workflow.candidates._candidate import Candidate, Problem
from occamkit.workflow.encoding._dependence import Boundary
from occamkit.workflow.encoding._encoder import Encoder
from occamkit.workflow.encoding._features import NumberFeature

# Each feature is a state of the filter, whose work grows as their square.
_MOST_FEATURES, _WAVES = 48, 3
_MOST_ROWS = 50_000
# Ten million years, within which numpy's calendar is safe.
_FARTHEST_DAY = 3e9


def forecasters(problem: Problem, encoder: Encoder, boundary: Boundary) -> list[Candidate]:
    """Return the candidates that only a check forward in time can try."""
    if boundary.kind != "later" or problem.n_classes or problem.likelihood:
        return []
    place = list(encoder.spans()).index(boundary.name)
    feature, own = encoder.features[place], np.flatnonzero(encoder.coded_owners() == place)
    assert isinstance(feature, NumberFeature)
    clock = Clock(int(own[0]), feature.log_scale or feature.scale, feature.log_scale is not None)
    others = np.delete(np.arange(len(problem.levels)), own)
    is_date = feature.column.kind == "date"
    fit = partial(TableForecaster.fit, clock, others, problem.levels[others], is_date)
    words = "A trend and seasons, and an effect for each other input"
    return [
        Candidate(
            "seasonal",
            words,
            fit,
            view="coded",
            seconds_a_row=1e-4,
            forecasts=True,
            takes_counts=False,
        )
    ]


@dataclass(frozen=True)
class Clock:
    """Reads the time from its standardised column."""

    column: int
    scale: tuple[float, float]
    is_logged: bool
    in_months: bool = False

    def __call__(self, X: Array) -> Array:
        times = self.scale[0] + self.scale[1] * X[:, self.column]
        if self.in_months:
            # Rounded, or the first of a month could become the last instant of the one before.
            return as_months(times.clip(-_FARTHEST_DAY, _FARTHEST_DAY).round(6))
        return np.exp(times) if self.is_logged else times


@dataclass(frozen=True, eq=False)
class Effects:
    """Features of the other inputs.

    columns, levels : for each line, its column, and the level that it marks or -1 for a number.
    pairs : (2, m) lines whose products are features too, with one variance for all.
    """

    columns: Indices
    levels: Indices
    terms: Terms
    pairs: Indices

    @classmethod
    def learn(cls, X: Array, y: Array, columns: Indices, n_levels: Indices) -> "Effects":
        """Of too many, keep those whose changes from row to row best follow the target's."""
        counts = np.where(n_levels > 2, n_levels, 1).clip(max=4 * _MOST_FEATURES)
        order = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        levels = np.where(np.repeat(n_levels, counts) > 0, order, -1)
        columns = np.repeat(columns, counts)
        if len(columns) > _MOST_FEATURES:
            changes = np.diff(_lines(X[-2000:], columns, levels), axis=0)
            sizes = np.linalg.norm(changes, axis=0) + 1e-12
            kept = np.argsort(-np.abs(np.diff(y[-2000:]) @ changes) / sizes)[:_MOST_FEATURES]
            columns, levels = columns[kept], levels[kept]
        n_waves = min((_MOST_FEATURES - len(columns)) // max(int(np.sum(levels < 0)), 1), _WAVES)
        terms = Terms.learn(_lines(X, columns, levels), columns, n_waves)
        pairs = np.array(np.nonzero(columns[:, None] < columns))
        has_room = len(terms.groups) + pairs.shape[1] <= _MOST_FEATURES
        return cls(columns, levels, terms, pairs if has_room else pairs[:, :0])

    @property
    def groups(self) -> Indices:
        """Which prior variance each feature has."""
        own = self.terms.groups
        return np.append(own, np.full(self.pairs.shape[1], own.max(initial=-1) + 1))

    def __call__(self, X: Array) -> Array:
        lines = _lines(X, self.columns, self.levels)
        return np.hstack([self.terms(lines)[:, 1:], lines[:, self.pairs].prod(axis=1)])


def _lines(X: Array, columns: Indices, levels: Indices) -> Array:
    return np.where(levels < 0, X[:, columns], X[:, columns] == levels)


@dataclass(frozen=True, eq=False)
class TableForecaster:
    clock: Clock
    effects: Effects
    forecasters: ScaledForecasters

    @classmethod
    def fit(
        cls,
        clock: Clock,
        others: Indices,
        n_levels: Indices,
        is_date: bool,
        X: Array,
        y: Array,
        weights: Array | None,
    ) -> "TableForecaster":
        order = X[:, clock.column].argsort(kind="stable")[-_MOST_ROWS:]
        X, y, weights = (
            X[order],
            y[order],
            np.ones(len(order)) if weights is None else weights[order],
        )
        clock = replace(clock, in_months=is_date and is_monthly(clock(X)))
        times, effects = clock(X), Effects.learn(X, y, others, n_levels)
        if is_date:
            choices = [calendar_seasons(times, in_months=clock.in_months)]
        else:
            choices = [(), *((one,) for one in likely_seasons(times, y))]
        series = Series(times, effects(X), effects.groups, y, weights)
        return cls(clock, effects, ScaledForecasters.fit(series, choices))

    def predict(self, X: Array) -> Array:
        return self.predict_dist(X).mean()

    def predict_dist(self, X: Array) -> Normal:
        return self.forecasters.forecast(self.clock(X), self.effects(X))
