"""What a user brings to a fit: estimators, weights, labels, and a new family of candidates."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import occamkit as ok
from occamkit import errors, gp, kernels, linear
from occamkit.workflow.candidates import _registry
from occamkit.workflow.candidates._candidate import Candidate, fitting


def bowl(n, seed=0):
    x, z, noise = np.random.default_rng(seed).normal(size=(3, n))
    return pl.DataFrame({"x": x, "z": z, "y": x**2 + z - 2 + 0.3 * noise})


def classes(n, names, seed=0):
    """Return a table, and the true probabilities."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    probs = special.softmax(2 * x[:, None] * np.arange(len(names)), axis=1)
    codes = np.sum(rng.random((n, 1)) > probs.cumsum(axis=1), axis=1)
    return pl.DataFrame({"x": x, "y": np.array(names)[codes]}), probs


def fit(table, models, **options):
    return ok.TableModel(models=models).fit(table, "y", **options)


def weights_of(model):
    return {one.name: one.weight for one in model.candidates_[1:]}


def quadratic():
    return make_pipeline(PolynomialFeatures(2), LinearRegression())


def test_a_regressor_keeps_its_predictions_and_is_left_unfitted():
    table, new, own = bowl(100), bowl(20, seed=1), LinearRegression()
    expected = LinearRegression().fit(table.drop("y"), table["y"]).predict(new.drop("y"))
    assert_allclose(fit(table, own).predict(new), expected, atol=1e-9)
    assert not hasattr(own, "coef_")


def test_a_regressor_that_memorises_is_checked_and_calibrated():
    model = fit(bowl(300), DecisionTreeRegressor(random_state=0))
    fresh = model.evaluate(bowl(2000, seed=1))
    assert_allclose(model.evaluation_["rmse"], fresh["rmse"], rtol=0.25)
    assert 0.91 < fresh["coverage"] < 0.985


@pytest.mark.parametrize("models", [quadratic(), [quadratic()], ("linear", quadratic())])
def test_a_pipeline_is_one_model(models):
    model = fit(bowl(150), models)
    assert weights_of(model)["Pipeline"] > 0.8
    assert model.evaluate(bowl(1000, seed=1))["rmse"] < 0.35
    assert len(model.suggest(minimize=True, count=2)) == 2


@pytest.mark.parametrize("own", [LinearSVC(), RidgeClassifier(), LogisticRegression()], ids=repr)
@pytest.mark.parametrize("names", [["no", "yes"], ["a", "b", "c"]])
def test_a_classifiers_scores_become_probabilities(own, names):
    new, truth = classes(500, names, seed=1)
    found = fit(classes(400, names)[0], own).predict_proba(new)
    assert np.abs(found - truth).mean() < 0.07


def test_two_of_one_class_are_told_apart():
    models = [KNeighborsRegressor(100), KNeighborsRegressor(4), KNeighborsRegressor(110)]
    weights = weights_of(fit(bowl(150), models))
    assert len(weights) == 3
    assert np.argmax(list(weights.values())) == 1


@pytest.mark.parametrize(
    ("model", "is_number", "message"),
    [
        (LogisticRegression(), True, "is a number, but LogisticRegression"),
        (Ridge(), False, "holds classes, but Ridge"),
        (Ridge, True, "estimators such as Ridge()"),
        (3, True, "estimators such as Ridge()"),
        (StandardScaler(), True, "StandardScaler"),
        (KMeans(2), True, "KMeans"),
        (IsolationForest(n_estimators=2), False, "IsolationForest"),
    ],
    ids=repr,
)
def test_a_wrong_kind_of_model_is_refused(model, is_number, message):
    with pytest.raises(errors.OccamError, match=message):
        fit(bowl(30) if is_number else classes(30, ["a", "b"])[0], [model])


def test_a_foreign_estimator_is_named_when_it_cannot_be_saved(tmp_path):
    with pytest.raises(errors.ModelFileError, match=r"sklearn.*Ridge.*only occamkit's own"):
        ok.save(fit(bowl(40), [Ridge()]), tmp_path / "model.occam")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("own", [linear.Ridge(), linear.ARDRegression(), linear.NaiveBayes()])
def test_one_of_our_estimators_is_saved(own, tmp_path):
    table = classes(40, ["a", "b"])[0] if hasattr(own, "predict_proba") else bowl(40)
    model = fit(table, own)
    ok.save(model, tmp_path / "model.occam")
    assert ok.load(tmp_path / "model.occam").predict_table(table).equals(model.predict_table(table))


def test_a_family_needs_only_its_registration(monkeypatch):
    def family(problem):
        model = gp.GPRegressor(kernels.Polynomial(2))
        yield Candidate("bowl", "A quadratic", fitting(model), not problem.n_classes, view="plain")

    monkeypatch.setattr(_registry, "FAMILIES", (_registry.FAMILIES[0], family))
    for models in (None, "bowl"):
        model = fit(bowl(100), models)
        assert weights_of(model)["bowl"] > 0.8
        assert "bowl" in model.plan_[0]
        assert model.evaluate(bowl(500, seed=1))["rmse"] < 0.4


@pytest.mark.parametrize("models", ["linear-flat", LinearRegression()], ids=repr)
def test_weights_give_weighted_least_squares(models):
    table, weights = bowl(60), np.random.default_rng(1).integers(0, 4, 60)
    copies = table[np.repeat(np.arange(60), weights)]
    expected = LinearRegression().fit(copies.drop("y"), copies["y"]).predict(table.drop("y"))
    assert_allclose(fit(table, models, sample_weight=weights).predict(table), expected, atol=1e-8)


def test_a_row_of_weight_zero_is_as_good_as_absent():
    table = bowl(60)
    table[55, "y"] = 1e6
    weighted = fit(table, "gp", sample_weight=np.arange(60) < 50)
    assert_allclose(weighted.predict(table), fit(table[:50], "gp").predict(table), atol=1e-9)
    assert weighted.evaluation_["rows"] == 50


@pytest.mark.parametrize("names", [["a", "b", "c"], [1, 2, 3]])
def test_a_class_of_weight_zero_is_as_good_as_absent(names):
    table = classes(90, names)[0]
    kept = table["y"] != names[1]
    weighted = fit(table, "logistic", sample_weight=kept.to_numpy())
    assert weighted.classes_.tolist() == names[::2]
    expected = fit(table.filter(kept), "logistic").predict_proba(table)
    assert_allclose(weighted.predict_proba(table), expected, atol=1e-9)


@pytest.mark.parametrize("models", ["linear-flat", "logistic-flat"])
def test_an_equations_intervals_allow_for_the_weights(models):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 150))
    is_number = models == "linear-flat"
    y = x + noise if is_number else x + 2 * noise > 0
    weights = np.exp(rng.normal(size=150) + 0.5 * (y > 0) * x)
    model = fit({"x": x, "y": y}, models, sample_weight=weights)
    assert not model.describe()["warnings"]

    X, terms = np.column_stack([np.ones(150), x]), model.equation_["outputs"][0]["terms"]
    found, lower, upper = np.array(
        [[t[k] for t in terms] for k in ("coefficient", "lower", "upper")]
    )
    fitted = X @ found if is_number else special.expit(X @ found)
    assert_allclose(X.T @ (weights * (y - fitted)), 0, atol=1e-3)
    variances = np.sum((y - fitted) ** 2) / 148 if is_number else fitted * (1 - fitted)
    bread = np.linalg.inv(X.T * (weights if is_number else weights * variances) @ X)
    stds = np.sqrt(np.diag(bread @ (X.T * weights**2 * variances @ X) @ bread))
    reach = stats.t.ppf(0.975, 148 if is_number else np.inf) * stds
    assert_allclose([lower, upper], [found - reach, found + reach], atol=1e-6)


@pytest.mark.parametrize("models", [None, "gp", "boosting"])
def test_heavier_rows_pull_the_mean(models):
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    heavy = np.arange(200) % 2
    table = {"x": x, "y": x + 2 * heavy + 0.3 * noise}
    found = fit(table, models, sample_weight=1 + 8 * heavy).predict(table)
    assert_allclose(np.mean(found - x), 1.8, atol=0.15)


@pytest.mark.parametrize("models", [None, "logistic", "gp", "boosting"])
def test_heavier_rows_raise_their_class(models):
    yes = np.arange(200) % 2
    table = {"x": np.random.default_rng(0).normal(size=200), "y": yes}
    model = fit(table, models, sample_weight=1 + 3 * yes)
    assert_allclose(model.class_prior_, [0.2, 0.8])
    assert_allclose(model.predict_proba(table)[:, 1].mean(), 0.8, atol=0.05)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.ones(29), "shape"),
        (np.arange(30) - 1, "negative"),
        (np.arange(30) < 4, "leaves 4 rows"),
        (np.arange(30) % 2, "leaves one class"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(errors.InputError, match=message):
        fit({"x": np.sin(np.arange(30)), "y": ["a", "b"] * 15}, None, sample_weight=weights)


def test_weights_that_leave_one_value_are_refused():
    table = {"x": np.sin(np.arange(30)), "y": np.maximum(np.arange(30) - 20.5, 0)}
    with pytest.raises(errors.InputError, match="leaves one value"):
        fit(table, None, sample_weight=np.arange(30) < 20)


def test_a_model_that_takes_no_weights_is_named():
    with pytest.raises(errors.InputError, match="KNeighborsRegressor takes no sample_weight"):
        fit(bowl(30), KNeighborsRegressor(), sample_weight=np.arange(30))


@pytest.mark.parametrize("n_unknown", [3, 20])
def test_labels_may_mix_numerals_and_letters(n_unknown):
    y = ["1"] * 40 + ["2"] * 40 + ["U"] * n_unknown
    table = {"x": np.unique(y, return_inverse=True)[1] + np.linspace(0, 0.1, len(y)), "y": y}
    model = ok.TableModel(task="classification", models="logistic").fit(table, "y")
    assert model.classes_.tolist() == ["1", "2", "U"]
    assert_array_equal(model.predict(table), y)
    assert model.evaluate(table)["accuracy"] == 1
