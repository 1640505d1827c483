"""Categories as numbers: levels ranked by their mean target, so that one split parts many."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from occamkit._trees._arrays import Trees
from occamkit._types import Array, Indices

# A level's mean is shrunk as if it had so many more rows at the overall mean.
_PRIOR_ROWS = 10


@dataclass(frozen=True, eq=False)
class LevelOrder:
    """Ranks (c, 1 + levels) in c columns: that of any new level, then of level 0, and so on."""

    columns: Indices
    ranks: Array

    @classmethod
    def fit(
        cls,
        X: Array,
        y: Array,
        weights: Array | None,
        levels: Indices,
        n_outputs: int,
        rng: np.random.Generator,
    ) -> Self:
        """Rank the levels of each category that has more than two."""
        if n_outputs > 1:
            # Classes have no order. A random one differs between the fits that are averaged.
            y = rng.permutation(np.arange(float(n_outputs)))[y.astype(np.intp)]
        weights = np.ones(len(y)) if weights is None else weights
        residuals = weights * (y - np.average(y, weights=weights))
        columns = np.flatnonzero(levels > 2)
        ranks = np.empty((len(columns), 1 + levels.max(initial=0)))
        for rank, column in zip(ranks, columns, strict=True):
            slots, size = X[:, column].astype(np.intp) + 1, 1 + levels[column]
            counts = np.bincount(slots, weights, size)
            means = np.bincount(slots, residuals, size) / (counts + _PRIOR_ROWS)
            # Levels with equal means stay apart: they may differ in an interaction.
            order = np.lexsort((rng.random(size), means))
            rank[order] = np.cumsum(counts[order] > 0)
            rank[size:] = rank[0]
        return cls(columns, ranks)

    def encode(self, X: Array) -> Array:
        """Replace each level by its rank, in place, and return X."""
        for rank, column in zip(self.ranks, self.columns, strict=True):
            X[:, column] = rank[X[:, column].astype(np.intp) + 1]
        return X

    def decode(self, trees: Trees) -> Trees:
        """Return trees that read levels, given trees without sets that read their ranks."""
        splits = np.flatnonzero(np.isin(trees.columns, self.columns))
        if not splits.size:
            return trees
        n_slots = self.ranks.shape[1]
        cuts = np.clip(trees.thresholds[splits], 0, n_slots - 1).astype(np.intp)
        category = np.searchsorted(self.columns, trees.columns[splits])
        distinct, sets = np.unique(category * n_slots + cuts, return_inverse=True)
        members = self.ranks[distinct // n_slots] <= (distinct % n_slots)[:, None]
        thresholds, level_sets = trees.thresholds.copy(), trees.level_sets.copy()
        thresholds[splits], level_sets[splits] = -np.inf, 1 + sets
        members = np.vstack([np.zeros(n_slots, bool), members])
        return replace(trees, thresholds=thresholds, level_sets=level_sets, members=members)
