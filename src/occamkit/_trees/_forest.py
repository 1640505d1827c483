"""Extremely randomised trees, by scikit-learn."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._cores import allowed_cores
from occamkit._trees._arrays import Trees
from occamkit._trees._level_order import LevelOrder
from occamkit._trees._models import TreeClassifier, TreeModel, TreeRegressor, standardized
from occamkit._types import Array, Indices

# These bound a tree's time,
_MAX_ROWS, _MAX_TARGET_CELLS, _MAX_CANDIDATES = 50_000, 1_000_000, 48
# and these its size in a file.
_MAX_LEAVES, _MAX_VALUES = 2048, 16_384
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
    levels, rng = np.asarray(levels), np.random.default_rng(seed)
    if not n_classes:
        z, centre, scale = standardized(y)
        order = LevelOrder.fit(X, z, weights, levels, 1, rng)
        return TreeRegressor(_grow(X, z[:, None], weights, order, n_trees, rng), centre, scale)
    seen, labels = np.unique(y.astype(np.intp), return_inverse=True)
    order = LevelOrder.fit(X, labels.astype(np.float64), weights, levels, len(seen), rng)
    # The squared error of indicators is the Gini impurity.
    trees = _grow(X, y[:, None] == seen, weights, order, n_trees, rng)
    return TreeClassifier(trees, seen, int(n_classes), logits=False, floor=0.04 / n_classes)


def _grow(
    X: Array,
    targets: NDArray[Any],
    weights: Array | None,
    order: LevelOrder,
    n_trees: int,
    rng: np.random.Generator,
) -> Trees:
    from sklearn import config_context
    from sklearn.tree import ExtraTreeRegressor

    (n, d), k = X.shape, targets.shape[1]
    features, centre, unit = _in_single_precision(order.encode(np.array(X, order="F")))
    max_rows, max_leaves = (
        min(_MAX_ROWS, _MAX_TARGET_CELLS // k),
        min(_MAX_LEAVES, _MAX_VALUES // k),
    )

    def grow(seed: int) -> Any:
        rows: Any = slice(None)
        if n > max_rows:
            rows = np.sort(np.random.default_rng(seed).choice(n, max_rows, replace=False))
        tree = ExtraTreeRegressor(
            max_features=min(max(1, 3 * d // 4), _MAX_CANDIDATES),
            max_leaf_nodes=max_leaves if n > max_leaves else None,
            random_state=seed,
        )
        weight = None if weights is None else weights[rows]
        with config_context(skip_parameter_validation=True):
            return tree.fit(features[rows], targets[rows], weight, check_input=False).tree_

    seeds = rng.integers(2**31, size=n_trees).tolist()
    if n < _ROWS_FOR_THREADS:
        grown = list(map(grow, seeds))
    else:
        with ThreadPoolExecutor(allowed_cores()) as pool:
            grown = list(pool.map(grow, seeds))
    trees = read_forest(grown)
    thresholds = centre[trees.columns] + unit[trees.columns] * trees.thresholds
    return order.decode(replace(trees, thresholds=thresholds))


def _in_single_precision(X: Array) -> tuple[NDArray[np.float32], Array, Array]:
    """Return (X - centre) / unit, the centre and the unit. X is overwritten.

    scikit-learn splits in float32, and takes values within 1e-7 of each other to be equal.
    """
    centre = np.median(X[:: math.ceil(len(X) / 1000)], axis=0)
    unit = np.ptp(X, axis=0) * 1e-12
    unit[unit == 0] = 1
    X -= centre
    X /= unit
    return X.astype(np.float32), centre, unit


def read_forest(trees: list[Any]) -> Trees:
    """Return the mean of scikit-learn's regression trees, each given as its `tree_`."""
    sizes = np.array([tree.node_count for tree in trees])
    starts = np.cumsum(sizes) - sizes
    left, right, feature, threshold, value = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("children_left", "children_right", "feature", "threshold", "value")
    )
    split, leaf = left >= 0, left < 0
    number = np.where(split, np.cumsum(split) - 1, ~(np.cumsum(leaf) - 1)).astype(np.int32)
    children = np.column_stack([left, right]) + np.repeat(starts, sizes)[:, None]
    return Trees(
        n_features=int(trees[0].n_features),
        roots=number[starts],
        outputs=np.zeros(len(trees), np.int32),
        columns=feature[split].astype(np.int32),
        thresholds=threshold[split],
        level_sets=np.zeros(split.sum(), np.int32),
        members=np.zeros((1, 1), bool),
        children=number[children[split]],
        values=(value[leaf, :, 0] / len(trees)).astype(np.float32),
        offset=np.zeros(value.shape[1]),
    )
