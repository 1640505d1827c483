"""Extremely randomised trees, by scikit-learn."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from occamkit._cores import allowed_cores
from occamkit._trees._arrays import Trees
from occamkit._trees._models import TreeClassifier, TreeModel, TreeRegressor, standardized
from occamkit._types import Array, Indices

_MAX_INDICATORS = 32
# These bound a tree's time, and its size in a file.
_MAX_ROWS, _MAX_LEAVES, _MAX_VALUES = 50_000, 2048, 16_384
_ROWS_FOR_THREADS = 2000


def fit_forest(
    X: Array,
    y: Array,
    weights: Array | None,
    *,
    levels: Indices,
    n_classes: int,
    seed: int,
    n_trees: int,
) -> TreeModel:
    """Fit the mean of `n_trees` extremely randomised trees."""
    if not n_classes:
        z, centre, scale = standardized(y)
        return TreeRegressor(_grow(X, z[:, None], weights, levels, seed, n_trees), centre, scale)
    seen = np.unique(y).astype(np.intp)
    # The squared error of indicators is the Gini impurity.
    trees = _grow(X, y[:, None] == seen, weights, levels, seed, n_trees)
    return TreeClassifier(trees, seen, int(n_classes), logits=False, floor=0.01 / n_classes)


@dataclass(frozen=True, eq=False)
class Features:
    """What scikit-learn splits: each column scaled to [0, 1], or indicators of its levels.

    columns : (f,) each feature's column of X.
    level : (f,) the level that it indicates, or -1 for a number.
    low, span : (f,) the start and the length of its column's range.
    """

    columns: Indices
    level: Indices
    low: Array
    span: Array

    @classmethod
    def of(cls, X: Array, levels: Indices) -> Self:
        counts = np.where(levels > 2, np.minimum(levels, _MAX_INDICATORS), 1)
        columns = np.repeat(np.arange(len(levels)), counts)
        place = np.arange(len(columns)) - (np.cumsum(counts) - counts)[columns]
        low, span = X.min(axis=0), np.ptp(X, axis=0)
        span[span == 0] = 1
        return cls(columns, np.where(levels[columns] > 2, place, -1), low[columns], span[columns])

    def __call__(self, X: Array) -> NDArray[np.float32]:
        """Return the features (n, f), scaled first so that float32 loses little."""
        features = np.empty((len(X), len(self.columns)), np.float32, order="F")
        for j, (column, level) in enumerate(zip(self.columns, self.level, strict=True)):
            x = X[:, column]
            # An indicator is 0 for its level, which thus goes left.
            features[:, j] = (x - self.low[j]) / self.span[j] if level < 0 else x != level
        return features


def _grow(
    X: Array,
    y: NDArray[Any],
    weights: Array | None,
    levels: Indices,
    seed: int,
    n_trees: int,
) -> Trees:
    from sklearn import config_context
    from sklearn.tree import ExtraTreeRegressor

    features = Features.of(X, np.asarray(levels))
    shared = features(X) if len(X) <= _MAX_ROWS else None
    max_leaves = min(_MAX_LEAVES, _MAX_VALUES // y.shape[1])

    def grow(tree_seed: int) -> Any:
        rows: Any = slice(None)
        if shared is None:
            rows = np.sort(np.random.default_rng(tree_seed).choice(len(X), _MAX_ROWS, False))
        tree = ExtraTreeRegressor(
            max_features=0.5,
            max_leaf_nodes=max_leaves if len(X) > max_leaves else None,
            random_state=tree_seed,
        )
        with config_context(skip_parameter_validation=True):
            tree.fit(
                features(X[rows]) if shared is None else shared,
                y[rows],
                sample_weight=None if weights is None else weights[rows],
                check_input=False,
            )
        return tree.tree_

    seeds = np.random.default_rng(seed).integers(2**31, size=n_trees).tolist()
    if len(X) < _ROWS_FOR_THREADS:
        grown = list(map(grow, seeds))
    else:
        with ThreadPoolExecutor(allowed_cores()) as pool:
            grown = list(pool.map(grow, seeds))
    return read_forest(grown, features, X.shape[1])


def read_forest(trees: list[Any], features: Features, n_features: int) -> Trees:
    """Return the mean of scikit-learn's trees, which were fitted to `features(X)`."""
    sizes = np.array([tree.node_count for tree in trees])
    starts = np.cumsum(sizes) - sizes
    left, right, feature, threshold, value = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("children_left", "children_right", "feature", "threshold", "value")
    )
    split = left >= 0
    number = np.where(split, np.cumsum(split) - 1, ~(np.cumsum(left < 0) - 1)).astype(np.int32)
    children = np.column_stack([left, right]) + np.repeat(starts, sizes)[:, None]
    feature = feature[split]
    return Trees(
        n_features=n_features,
        roots=number[starts],
        outputs=np.zeros(len(trees), np.int32),
        columns=features.columns[feature].astype(np.int32),
        thresholds=features.low[feature] + features.span[feature] * threshold[split],
        level_sets=features.level[feature].astype(np.int32),
        level_bits=np.packbits(np.eye(_MAX_INDICATORS, dtype=bool), axis=1, bitorder="little"),
        children=number[children[split]],
        values=(value[~split, :, 0] / len(trees)).astype(np.float32),
        offset=np.zeros(value.shape[1]),
    )
