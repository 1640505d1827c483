"""Gradient boosting, by LightGBM."""

from typing import Any

import numpy as np

from occamkit._cores import allowed_cores
from occamkit._trees._arrays import Trees
from occamkit._trees._lightgbm_text import read_booster
from occamkit._trees._models import TreeClassifier, TreeModel, TreeRegressor, standardized
from occamkit._types import Array, Indices


def fit_boosting(
    X: Array,
    y: Array,
    weights: Array | None,
    *,
    levels: Indices,
    n_classes: int,
    seed: int,
    effort: float = 1.0,
) -> TreeModel:
    """Fit boosted trees. The time is about proportional to `effort`."""
    if not n_classes:
        z, centre, scale = standardized(y)
        return TreeRegressor(_boost(X, z, weights, levels, 1, seed, effort), centre, scale)
    seen, labels = np.unique(y.astype(np.intp), return_inverse=True)
    trees = _boost(X, labels.astype(np.float64), weights, levels, len(seen), seed, effort)
    return TreeClassifier(trees, seen, int(n_classes), logits=True, floor=0.01 / len(y))


def _boost(
    X: Array, y: Array, weights: Array | None, levels: Indices, k: int, seed: int, effort: float
) -> Trees:
    import lightgbm

    large = len(X) > 2000
    settings: dict[str, Any] = {
        "objective": {1: "l2", 2: "binary"}.get(k, "multiclass"),
        "num_class": k if k > 2 else 1,
        "learning_rate": min(0.07 / effort, 0.3),
        "num_leaves": 31 if large else 12,
        "min_data_in_leaf": 4,
        "feature_fraction": 0.5,
        "extra_trees": not large,
        "max_bin": 255 if large else 63,
        "min_data_in_bin": 1,
        "lambda_l2": 1,
        "min_data_per_group": 5,
        "max_cat_to_onehot": 8,
        "feature_pre_filter": False,
        "use_missing": False,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": allowed_cores() if large else 1,
        "seed": seed % 2**31,
        "verbose": -1,
    }
    categories = np.flatnonzero(np.asarray(levels) > 2).tolist()
    data = lightgbm.Dataset(X, y, weight=weights, categorical_feature=categories, params=settings)
    booster = lightgbm.Booster(settings, data)
    for _ in range(max(1, round(effort * (300 if large else 100)))):
        booster.update()
    return read_booster(booster.model_to_string(), X.shape[1], k)
