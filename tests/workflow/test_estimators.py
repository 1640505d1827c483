"""TableRegressor and TableClassifier among scikit-learn's tools."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import occamkit as ok
from occamkit.errors import InputError

SOILS = {"clay": 0.0, "loam": 3.0, "sand": -2.0}
NOISE = 0.3


@pytest.fixture(scope="module")
def field():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "dose": rng.uniform(0, 5, 90),
            "soil": pd.Categorical(rng.choice(list(SOILS), 90)),
            "farm": rng.choice(["north", "south", None], 90),
            "sown": pd.Timestamp("2020-03-01") + pd.to_timedelta(rng.integers(0, 60, 90), "D"),
            "rain": np.where(rng.random(90) < 0.1, np.nan, rng.normal(size=90)),
        }
    )
    y = 2 * X["dose"] + X["soil"].map(SOILS).astype(float) + NOISE * rng.normal(size=90)
    return X, y.rename("crop")


@pytest.fixture(scope="module")
def fitted(field):
    return ok.TableRegressor(models="linear").fit(*field)


def test_it_predicts_as_a_table_model_does(field, fitted):
    X, y = field
    direct = ok.TableModel(models="linear").fit(X.assign(crop=y), "crop")
    assert_array_equal(fitted.predict(X), direct.predict(X))
    assert fitted.model_.summary() == direct.summary()
    assert list(fitted.feature_names_in_) == list(X)


def test_any_kind_of_table_gives_the_same_predictions(field, fitted):
    X, y = field
    columns = {name: X[name].tolist() for name in X}
    cells = ok.tables.as_raw_table(columns).cells
    for table in (columns, cells, cells.lazy(), X.to_numpy(), X.to_numpy().tolist()):
        model = ok.TableRegressor(models="linear").fit(table, y.to_numpy())
        assert model.n_features_in_ == 5
        # The density of the inputs takes them in the order of their names.
        assert_allclose(model.predict(table), fitted.predict(X), atol=0.1 * NOISE)


def test_columns_are_taken_by_position_unless_names_disagree(field, fitted):
    X, _ = field
    with pytest.warns(UserWarning, match="feature names"):
        assert_allclose(fitted.predict(X.to_numpy()), fitted.predict(X))
    with pytest.raises(InputError, match="same order"):
        fitted.predict(X[X.columns[::-1]])


@pytest.mark.parametrize("name", ["dose", "DOSE", None])
def test_an_input_may_be_named_like_the_target(field, fitted, name):
    X, y = field[0].rename(columns={"soil": "target"}), field[1]
    model = ok.TableRegressor(models="linear").fit(X, y.rename(name))
    assert_allclose(model.predict(X), fitted.predict(field[0]), atol=0.1 * NOISE)


def test_a_search_over_a_pipeline_reaches_the_noise(field):
    X, y = field
    pipeline = make_pipeline(FunctionTransformer(), ok.TableRegressor(models="linear"))
    grid = {"tableregressor__effort": ["quick"]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_root_mean_squared_error").fit(X, y)
    assert -search.best_score_ < 1.5 * NOISE
    assert_allclose(ok.predict_dist(search, X).std().mean(), NOISE, rtol=0.3)


def test_inspection_finds_the_true_effects(field, fitted):
    X, y = field
    drops = permutation_importance(fitted, X, y, n_repeats=2, random_state=0).importances_mean
    assert list(X.columns[drops > 0.05]) == ["dose", "soil"]
    soil = partial_dependence(fitted, X, ["soil"], categorical_features=["soil"])["average"][0]
    assert_allclose(soil - soil[0], list(SOILS.values()), atol=NOISE)
    dose = partial_dependence(fitted, X, ["dose"], grid_resolution=3)
    assert_allclose(np.diff(dose["average"][0]) / np.diff(dose["grid_values"][0]), 2, rtol=0.05)


def test_a_classifier_is_scored_by_its_probabilities(field):
    X, y = field
    model, labels = ok.TableClassifier(models="logistic"), np.where(y > 5, "good", "bad")
    assert cross_val_score(model, X, labels, cv=2, scoring="roc_auc").mean() > 0.9
    good = partial_dependence(model.fit(X, labels), X, ["soil"], categorical_features=["soil"])
    assert_array_equal(good["average"][0].argsort(), np.argsort(list(SOILS.values())))


@pytest.mark.parametrize(
    "labels",
    [
        ["b", "a", "c"],
        [True, False],
        [7, -1, 30],
        [2.0, 1.0],
        [2**60, 2**60 + 1],
        ["10", "9", "1"],
        ["a", "A", "a ", "NA", ""],
        ["true", "false"],
        ["2020-01-01", "2021-06-30"],
        np.array(["2020-01-01", "2021-06-30"]).astype(object),
    ],
    ids=str,
)
def test_labels_come_back_as_they_were_given(labels, tmp_path):
    codes = np.arange(12 * len(labels)) % len(labels)
    X, y = pl.DataFrame({"kind": [f"k{code}" for code in codes]}), np.array(labels)[codes]
    ok.save(ok.TableClassifier(models="logistic").fit(X, y), tmp_path / "model.occam")
    model = ok.load(tmp_path / "model.occam")
    assert_array_equal(model.classes_, np.unique(y), strict=True)
    assert_array_equal(model.predict(X), y, strict=True)
    assert_array_equal(model.predict_dist(X).mode(), y)
