"""How the inputs go together: what a missing cell may hold, and which rows are unlike any seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from occamkit._types import Array, Indices, Mask
from occamkit.latent.density._mixture import Gaussian, Mixture, is_dense
from occamkit.latent.density._search import DensitySearch
from occamkit.workflow.encoding._features import (
    N_STAND_INS,
    CategoryFeature,
    Feature,
    NumberFeature,
)

_MOST_WIDE_ROWS, _MOST_WIDE_CELLS = 400, 500_000
# Variances added to a standardised number, and to an indicator in its own units.
_NUMBER_BLUR, _INDICATOR_BLUR = 1e-5, 0.02
# In standard deviations: far enough to be implausible, near enough to keep sums exact.
_FARTHEST = 1e3
# Beyond this many incomplete rows, a table gets half the draws.
_MANY_INCOMPLETE = 20_000
# A draw may lie this share of the training range beyond it.
_MARGIN = 0.25
_MOST_CLUSTER_FILLS = 1_000_000
# A column is named if it has this share of the greatest contribution.
_NAMED_SHARE, _MOST_NAMED = 0.3, 4


@dataclass(frozen=True, eq=False)
class InputDensity:
    """A mixture of Gaussians over the features' coordinates.

    The methods take `values`: for each feature, its numbers or level codes, with NaN if unknown.

    logs : numbers that suit a log scale are on one.
    weights, means, factors, noises, log_dets : the k clusters, each as in `Gaussian`.
    limit : the negative log density beyond which a row is implausible.
    """

    logs: bool
    weights: Array
    means: Array
    factors: Array
    noises: Array
    log_dets: Array
    limit: float
    n_draws: int

    @classmethod
    def learn(
        cls,
        features: Sequence[Feature],
        values: Sequence[Array],
        groups: Indices | None,
        n_incomplete: int,
        *,
        clusters: bool = True,
    ) -> "InputDensity | None":
        """Learn from shuffled rows of a table in which `n_incomplete` rows have missing values."""
        d, n = len(_source_columns(features)), len(values[0])
        if not d:
            return None
        if not is_dense(n // 2, d):
            n = min(n, _MOST_WIDE_ROWS, max(_MOST_WIDE_CELLS // d, 100))
            values, groups = [v[:n] for v in values], None if groups is None else groups[:n]

        def search(*, logs: bool) -> DensitySearch:
            X = _coordinates(features, values, logs=logs)
            return DensitySearch(X, _blur(features, X), groups)

        # Sums hold on the plain scale and products on the log scale, so the rows choose.
        best, logs = search(logs=False), False
        if stretches := [
            np.nansum(np.log(f.scale[1] / f.log_scale[1] / v)) / n
            for f, v in zip(features, values, strict=True)
            if isinstance(f, NumberFeature) and f.log_scale
        ]:
            logged = search(logs=True)
            if logged.score + sum(stretches) > best.score:
                best, logs = logged, True
        mixture, limit = best.finish(_MOST_CLUSTER_FILLS // max(n_incomplete, 1) if clusters else 1)
        means, factors, noises, log_dets = map(np.array, zip(*mixture.parts, strict=True))
        if len(set(_source_columns(features))) == 1:
            limit = np.inf
        n_draws = N_STAND_INS // 2 if n_incomplete > _MANY_INCOMPLETE else N_STAND_INS
        return cls(logs, mixture.weights, means, factors, noises, log_dets, limit, n_draws)

    @cached_property
    def _mixture(self) -> Mixture:
        parts = map(Gaussian, self.means, self.factors, self.noises, self.log_dets)
        return Mixture(self.weights, list(parts))

    def fills(self, features: Sequence[Feature], values: Sequence[Array]) -> Iterator[Array]:
        """Yield, for each feature's unknown cells, their expected numbers or levels' chances."""
        expected = self._mixture.condition(
            _coordinates(features, values, logs=self.logs)
        ).expected()
        for feature, own, span in zip(features, values, _spans(features), strict=True):
            yield feature.from_coordinates(expected[np.isnan(own), span], logs=self.logs)

    def imputation_draws(
        self, features: Sequence[Feature], values: Sequence[Array]
    ) -> Iterator[Array]:
        """Yield each feature's values with every row `n_draws` times, and unknown cells drawn."""
        seen = self._mixture.condition(_coordinates(features, values, logs=self.logs))
        expected, draws, count = seen.expected(), seen.draws(self.n_draws), self.n_draws
        for i, (feature, span) in enumerate(zip(features, _spans(features), strict=True)):
            filled, rows = np.repeat(values[i][:, None], count, axis=1), np.isnan(values[i])
            if not rows.any():
                pass
            elif isinstance(feature, CategoryFeature):
                edges = feature.from_coordinates(expected[rows, span], logs=False).cumsum(axis=1)
                turns = (np.random.default_rng(i).permutation(count) + 0.5) / count
                filled[rows] = np.sum(edges[:, :-1, None] < turns, axis=1)
            elif feature.n_coordinates:
                # Centred on the fill, which is in range, so that the draws spread even at its end.
                fill = feature.from_coordinates(expected[rows, span], logs=self.logs)
                own = draws[rows, span.start]
                own += feature.coordinates(fill, logs=self.logs) - own.mean(axis=1, keepdims=True)
                drawn = feature.from_coordinates(own.reshape(-1, 1), logs=self.logs, margin=_MARGIN)
                filled[rows] = drawn.reshape(-1, count)
            yield filled.ravel()

    def draw(self, features: Sequence[Feature], count: int) -> Iterator[Array]:
        """Yield each feature's coordinates in `count` new rows."""
        unknown = np.full((1, self.means.shape[1]), np.nan)
        rows = self._mixture.condition(unknown).draws(count)[0].T
        return (rows[:, span] for span in _spans(features))

    def implausible_rows(
        self, features: Sequence[Feature], values: Sequence[Array], outside: Mask
    ) -> tuple[Indices, list[str]]:
        """Return the implausible rows, and what to say of each.

        outside : (n, features), the cells beyond the training range, which are warned of anyway.
        """
        X = _coordinates(features, values, logs=self.logs)
        rows = np.flatnonzero(self._mixture.condition(X).negative_log_density() > self.limit)
        contributions = np.zeros((len(features), len(rows)))
        np.add.at(
            contributions,
            _source_columns(features),
            self._mixture.condition(X[rows]).contributions().T,
        )
        worst = np.argsort(-contributions.T, axis=1)[:, :_MOST_NAMED]
        shares = np.take_along_axis(contributions.T, worst, axis=1)
        named = shares >= _NAMED_SHARE * shares[:, :1]
        in_range = ~np.any(outside[rows[:, None], worst] & named, axis=1)
        sets, which = np.unique(
            np.sort(np.where(named, worst, -1)[in_range], axis=1), axis=0, return_inverse=True
        )
        texts = [_message([features[i].column.name for i in each if i >= 0]) for each in sets]
        return rows[in_range], [texts[i] for i in which.ravel()]


def _message(names: list[str]) -> str:
    *first, last = names if len(names) > 1 else [*names, "the other inputs"]
    return f"an implausible combination of {', '.join(first)} and {last}"


def _source_columns(features: Sequence[Feature]) -> Indices:
    return np.repeat(np.arange(len(features)), [f.n_coordinates for f in features])


def _spans(features: Sequence[Feature]) -> Iterator[slice]:
    ends = np.cumsum([0, *(f.n_coordinates for f in features)]).tolist()
    return map(slice, ends, ends[1:])


def _coordinates(features: Sequence[Feature], values: Sequence[Array], *, logs: bool) -> Array:
    X = np.hstack([f.coordinates(v, logs=logs) for f, v in zip(features, values, strict=True)])
    return np.clip(X, -_FARTHEST, _FARTHEST, out=X)


def _blur(features: Sequence[Feature], X: Array) -> Array:
    """Spread each value over the step to the next, so that one between two settings is no hole."""
    steps = np.diff(np.sort(X, axis=0), axis=0)
    steps = np.sort(np.where(steps > 0, steps, np.nan), axis=0)
    middle = np.maximum(np.sum(steps > 0, axis=0) - 1, 0) // 2
    step = np.nan_to_num(steps[middle, np.arange(X.shape[1])], nan=1.0)
    is_level = np.array([isinstance(f, CategoryFeature) for f in features])[
        _source_columns(features)
    ]
    return step**2 * np.where(is_level, _INDICATOR_BLUR, 1 / 12) + _NUMBER_BLUR
