"""The arrays give the libraries' own predictions, and damaged ones are refused."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import ExtraTreesRegressor

from occamkit._trees import fit_forest
from occamkit._trees._arrays import Trees
from occamkit._trees._forest import read_forest
from occamkit._trees._level_order import LevelOrder
from occamkit._trees._lightgbm_text import read_booster
from occamkit.errors import InputError

LEVELS = np.array([0, 5, 200])


def table(n, seed=0):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=n), rng.integers(5, size=n), rng.integers(200, size=n)])
    return X, X[:, 0] + np.sin(3 * X[:, 1]) + np.sin(X[:, 2])


def fresh_rows():
    X = table(300, seed=1)[0]
    X[:20, 1], X[10:30, 2], X[30:33, 0] = -1, -1, (1e30, -1e30, 0)
    return X


def booster(X, y, n_outputs=1, categories=(1, 2), **settings):
    settings |= {
        "objective": {1: "l2", 2: "binary", 3: "multiclass"}[n_outputs],
        "num_class": 3 if n_outputs == 3 else 1,
        "min_data_per_group": 2,
        "min_data_in_bin": 1,
        "cat_smooth": 1,
        "use_missing": False,
        "num_threads": 1,
        "verbose": -1,
    }
    fitted = lightgbm.train(settings, lightgbm.Dataset(X, y, categorical_feature=[*categories]), 8)
    return fitted, read_booster(fitted.model_to_string(), X.shape[1], n_outputs)


@pytest.mark.parametrize("n_outputs", [1, 2, 3])
@pytest.mark.parametrize(
    "settings", [{}, {"max_cat_to_onehot": 256}, {"min_gain_to_split": 150}, {"categories": ()}]
)
def test_boosters_match_lightgbm(n_outputs, settings):
    X, y = table(1000)
    y = y if n_outputs == 1 else np.digitize(y, [0, 1][: n_outputs - 1])
    fitted, trees = booster(X, y, n_outputs, **settings)
    rows = np.vstack([X, fresh_rows()])
    expected = fitted.predict(rows, raw_score=True).reshape(len(rows), -1)
    if n_outputs == 2:
        expected = np.column_stack([0 * expected, expected])
    # Leaves are stored in float32.
    assert_allclose(trees(rows), expected, atol=1e-6)


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("max_leaves", [None, 20])
def test_forests_match_scikit_learn(n_outputs, max_leaves):
    X, y = table(200)
    y = y if n_outputs == 1 else np.digitize(y, [0, 1])[:, None] == np.arange(3)
    forest = ExtraTreesRegressor(5, max_leaf_nodes=max_leaves, random_state=0).fit(X, y)
    trees = read_forest([tree.tree_ for tree in forest])
    assert_allclose(trees(fresh_rows()).squeeze(), forest.predict(fresh_rows()), atol=1e-6)


def test_splits_of_ranks_become_sets_of_levels_and_average_with_others():
    X, y = table(1000)
    order = LevelOrder.fit(X, y, None, LEVELS, 1, np.random.default_rng(0))
    ranked, of_ranks = booster(order.encode(X.copy()), y, categories=())
    native, of_levels = booster(X, y, categories=(1,))
    mean = Trees.average([order.decode(of_ranks), of_levels])
    expected = (ranked.predict(order.encode(fresh_rows())) + native.predict(fresh_rows())) / 2
    assert_allclose(mean(fresh_rows())[:, 0], expected, atol=1e-6)


def test_a_new_level_is_ranked_between_the_low_and_the_high():
    X = np.repeat(np.arange(4.0), 5)[:, None]
    y = np.repeat([2.0, -1, 1, -2], 5)
    order = LevelOrder.fit(X, y, None, np.array([4]), 1, np.random.default_rng(0))
    new, *ranks = order.ranks[0]
    assert ranks == [4, 2, 3, 1]
    assert 2 <= new <= 3


@pytest.fixture(scope="module")
def model():
    X, y = table(40)
    return fit_forest(X, 1.0 * (y > 0), None, levels=LEVELS, n_classes=3, seed=0, n_trees=2)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[(name, 10**6) for name in ("roots", "outputs", "columns", "level_sets", "children")],
        *[(name, -(10**6)) for name in ("roots", "outputs", "columns", "level_sets", "children")],
        ("outputs", 1),
        ("children", 0),
        ("values", np.nan),
        ("offset", np.inf),
    ],
)
def test_a_damaged_entry_is_refused(model, name, value):
    array = getattr(model.trees, name).copy()
    array.flat[0] = value
    with pytest.raises(InputError, match="do not describe"):
        replace(model.trees, **{name: array})


@pytest.mark.parametrize("name", [name for name in Trees.__annotations__ if name != "n_features"])
@pytest.mark.parametrize(
    "damage", [lambda a: a[:0], lambda a: a[..., :0], lambda a: a[None], np.float16, list]
)
def test_a_damaged_layout_is_refused(model, name, damage):
    with np.errstate(over="ignore"), pytest.raises(InputError, match="do not describe"):
        replace(model.trees, **{name: damage(getattr(model.trees, name))})


@pytest.mark.parametrize("change", [{"n_classes": 1}, {"seen": np.arange(3)}, {"trees": None}])
def test_damaged_classes_are_refused(model, change):
    with pytest.raises(InputError, match="do not match"):
        replace(model, **change)


@pytest.mark.parametrize("shape", [(3,), (5, 2), (5, 4)])
def test_the_wrong_width_is_refused(model, shape):
    with pytest.raises(InputError, match="fitted on 3 columns"):
        model.predict_dist(np.zeros(shape))
