"""Gradient boosting, by LightGBM."""

import math
from typing import Any

import numpy as np

from occamkit._cores import allowed_cores
from occamkit._trees._arrays import Trees
from occamkit._trees._level_order import LevelOrder
from occamkit._trees._lightgbm_text import read_booster
from occamkit._trees._models import TreeClassifier, TreeModel, TreeRegressor, standardized
from occamkit._trees._plans import Plan, plans_for
from occamkit._types import Array, Indices

_SETTINGS = {
    "min_data_in_leaf": 2,
    "min_data_in_bin": 1,
    "lambda_l2": 1,
    "max_cat_to_onehot": 256,
    "feature_pre_filter": False,
    "use_missing": False,
    "verbose": -1,
    # Dense columns, each summed by one thread, give the same trees for any number of threads.
    "deterministic": True,
    "force_col_wise": True,
    "is_enable_sparse": False,
    "enable_bundle": False,
}
_CELLS_FOR_THREADS = 50_000
# LightGBM keeps 16 bytes for each row and class.
_MAX_SCORES = 30_000_000
_HELD_SHARE, _MAX_HELD = 0.1, 20_000
_ROUNDS_A_CHECK, _MIN_PATIENCE = 5, 30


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
    """Fit the mean of a few boosters. Their rounds, and so the time, grow with `effort`."""

    def boost(target: Array, n_outputs: int) -> Trees:
        rng = np.random.default_rng(seed)
        plans = plans_for(*X.shape, n_outputs if n_outputs > 2 else 1, effort)
        return Trees.average(
            [
                _follow(plan, X, target, weights, np.asarray(levels), n_outputs, rng)
                for plan in plans
            ]
        )

    if not n_classes:
        z, centre, scale = standardized(y)
        return TreeRegressor(boost(z, 1), centre, scale)
    seen, labels = np.unique(y.astype(np.intp), return_inverse=True)
    trees = boost(labels.astype(np.float64), len(seen))
    return TreeClassifier(trees, seen, int(n_classes), logits=True, floor=0.01 / len(y))


def _follow(
    plan: Plan,
    X: Array,
    y: Array,
    weights: Array | None,
    levels: Indices,
    n_outputs: int,
    rng: np.random.Generator,
) -> Trees:
    """Fit one booster. Each holds out other rows, so their mean has learnt from all."""
    import lightgbm

    shuffled = rng.permutation(len(y))[: _MAX_SCORES // n_outputs]
    n_held = min(int(_HELD_SHARE * len(shuffled)), _MAX_HELD) if plan.stops_early else 0
    held, train = np.sort(shuffled[:n_held]), np.sort(shuffled[n_held:])
    weights = np.ones(len(y)) if weights is None else weights
    settings: dict[str, Any] = {
        **_SETTINGS,
        **plan.settings,
        "objective": {1: "l2", 2: "binary"}.get(n_outputs, "multiclass"),
        "num_class": n_outputs if n_outputs > 2 else 1,
        "learning_rate": plan.rate,
        "num_leaves": plan.leaves,
        "num_threads": allowed_cores() if X.size >= _CELLS_FOR_THREADS else 1,
        "seed": int(rng.integers(2**31)),
    }
    inputs = X[train]
    ranked, native = (levels, 0 * levels) if plan.ranked else (0 * levels, levels)
    order = LevelOrder.fit(inputs, y[train], weights[train], ranked, n_outputs, rng)
    shared = {"categorical_feature": np.flatnonzero(native > 2).tolist(), "params": settings}
    data = lightgbm.Dataset(order.encode(inputs), y[train], weight=weights[train], **shared)
    booster = lightgbm.Booster(settings, data)
    del inputs
    if n_held:
        check = data.create_valid(order.encode(X[held]), y[held], weights[held], params=settings)
        booster.add_valid(check, "held")
    rounds = _run(booster, plan)
    return order.decode(read_booster(booster.model_to_string(rounds), X.shape[1], n_outputs))


def _run(booster: Any, plan: Plan) -> int:
    """Add rounds until the held-out loss has long stopped falling. Return how many to keep."""
    best, lowest = plan.rounds, math.inf
    for done in range(1, plan.rounds + 1):
        booster.update()
        if plan.stops_early and done % _ROUNDS_A_CHECK == 0:
            loss = booster.eval_valid()[0][2]
            if loss < lowest:
                best, lowest = done, loss
            elif done - best >= max(_MIN_PATIENCE, best / 4):
                break
    # A mean of boosters overfits later than each of them.
    return min(done, math.ceil(1.25 * best))
