"""What all the discriminants, naive Bayes and the perceptron promise alike."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from occamkit.errors import ConvergenceWarning, InputError, NotFittedError
from occamkit.linear import (
    FisherDiscriminant,
    GaussianDiscriminant,
    LeastSquaresClassifier,
    NaiveBayes,
    Perceptron,
)

pytestmark = pytest.mark.filterwarnings("ignore:The perceptron stopped")

GENERATIVE = [
    GaussianDiscriminant(),
    GaussianDiscriminant("full"),
    GaussianDiscriminant("diagonal"),
    FisherDiscriminant(),
    NaiveBayes(),
]
SHRUNK = [GaussianDiscriminant(kind, shrinkage="auto") for kind in ("shared", "full", "diagonal")]
SUMMARIZED = [*GENERATIVE, *SHRUNK, LeastSquaresClassifier()]
PERCEPTRONS = [Perceptron(), Perceptron("adaline")]
ALL = SUMMARIZED + PERCEPTRONS


def each(models):
    return pytest.mark.parametrize("model", models, ids=repr)


def data_c():
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) % 2
    X[:, 0] += 2 * y
    return X, y


def outputs(model, X, y, new=None, **options):
    return outputs_of(clone(model).fit(X, y, **options), X if new is None else new)


def outputs_of(fitted, X):
    return getattr(fitted, "predict_proba", fitted.decision_function)(X)


@parametrize_with_checks([m for m in (*GENERATIVE, *PERCEPTRONS) if repr(m) != repr(type(m)())])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@each([*SUMMARIZED, Perceptron("adaline")])
def test_class_units(model):
    X, y = data_c()
    for changed in (X * 1e-3, X * [1e-9, 1, 1e9], X + 1.7e9, X * [1e-170, 1, 1e170]):
        assert_allclose(outputs(model, changed, y), outputs(model, X, y), atol=1e-5)


def test_class_units_of_the_perceptron_rule():
    X, y = data_c()
    expected = outputs(Perceptron(), X, y)
    for changed in (X * 1e-3, X * [1e-9, 1, 1e9], X + 1.7e9):
        assert_allclose(outputs(Perceptron(), changed, y), expected, rtol=1e-4, atol=1e-4)


@each(ALL)
def test_class_timestamp(model):
    X, y = data_c()
    X = np.column_stack([X, 1.7e9 + 86400 * np.arange(200)])
    assert clone(model).fit(X, y).score(X, y) >= 0.78


@each(ALL)
def test_constant_column(model):
    X, y = data_c()
    wider = np.column_stack([X, np.full(200, 0.1)])
    assert_allclose(outputs(model, wider, y), outputs(model, X, y), atol=1e-6)


@each(SUMMARIZED)
def test_no_signal(model):
    expected = 0.5 if hasattr(model, "predict_proba") else 0.0
    assert_allclose(outputs(model, np.ones((200, 3)), data_c()[1]), expected, atol=1e-12)


@each([*SUMMARIZED, Perceptron()])
@pytest.mark.filterwarnings("error")
def test_separable(model):
    X = np.linspace(-1, 1, 40)[:, None]
    fitted = clone(model).fit(X, X[:, 0] > 0)
    assert np.isfinite(fitted.decision_function(X)).all()
    assert fitted.score(X, X[:, 0] > 0) == 1


@each(GENERATIVE + SHRUNK)
def test_quasi_separable(model):
    X, y = np.repeat([0.0, 1.0], [30, 10])[:, None], np.r_[np.arange(30) % 2, np.ones(10, int)]
    fitted = clone(model).fit(X, y)
    assert np.isfinite(fitted.decision_function(X)).all()
    assert fitted.predict([[1.0]]) == 1


def test_quasi_separable_warns_in_the_perceptron():
    X, y = np.repeat([0.0, 1.0], [30, 10])[:, None], np.r_[np.arange(30) % 2, np.ones(10, int)]
    with pytest.warns(ConvergenceWarning, match="not linearly separable"):
        assert not Perceptron().fit(X, y).separated_.any()


@each(GENERATIVE + SHRUNK)
def test_argmax(model):
    X, y = data_c()
    fitted = clone(model).fit(X[:10], y[:10])
    assert_array_equal(fitted.predict(X), fitted.predict_proba(X).argmax(axis=1))
    assert_array_equal(fitted.predict(X), fitted.predict_dist(X).mode())


@each([*ALL, Perceptron(shuffle=False, n_iter_no_change=5)])
def test_weights(model):
    X, y = data_c()
    weights = np.arange(200) % 3
    repeated = outputs(model, X.repeat(weights, axis=0), y.repeat(weights), X)
    assert_allclose(outputs(model, X, y, sample_weight=weights), repeated, atol=1e-6)


@each(PERCEPTRONS)
def test_iteration_cap(model):
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        clone(model).set_params(max_iter=1).fit(*data_c())


@each([GENERATIVE[0], GENERATIVE[1], GENERATIVE[3], LeastSquaresClassifier()])
def test_collinear_columns_change_nothing(model):
    X, y = data_c()
    wider = np.column_stack([X, X[:, 0], 3 * X[:, 1] - X[:, 2]])
    assert_allclose(outputs(model, wider, y), outputs(model, X, y), atol=1e-9)
    assert_allclose(outputs(model, wider + 1.7e9, y), outputs(model, X, y), atol=1e-5)


@each([*GENERATIVE, Perceptron()])
def test_a_class_of_one_row_is_recognised(model):
    X, y = data_c()
    X[0], y[0] = 12, 2
    fitted = clone(model).fit(X, y)
    assert fitted.predict(X[:1] + 0.1) == 2
    assert fitted.score(X, y) > 0.75


@each(ALL)
def test_more_columns_than_rows(model):
    y = np.arange(330) % 3
    X = np.random.default_rng(0).normal(size=(330, 200))
    X += 1.2 * (np.arange(200) % 3 == y[:, None])
    X *= np.logspace(-6, 6, 200)
    assert clone(model).fit(X[:30], y[:30]).score(X[30:], y[30:]) > 0.95


@each(SUMMARIZED)
def test_a_column_that_is_constant_within_classes_decides(model):
    X, y = data_c()
    X[:, 2] = 0.3 * y
    assert clone(model).fit(X, y).score(X, y) == 1


def awkward_rows():
    """Sorted by class, with an offset, a copied column, and columns whose kind shows late."""
    rng = np.random.default_rng(1)
    codes = np.repeat([2, 0, 1], 50)
    X = rng.normal(size=(150, 7)) + codes[:, None]
    X[:, 1] += 1.7e9
    X[:, 2] = X[:, 0]
    X[:, 3] = rng.integers(2, size=150)
    X[:, 4] = np.where(codes == 2, 1, rng.integers(2, 5, size=150))
    X[:100, 5] = X[:100, 5].round()
    weights = rng.uniform(0.5, 2, size=150)
    weights[20:40] = 0
    return X, np.array(["a", "b", "c"])[codes], weights


def assert_same_fit(actual, expected, X):
    assert_array_equal(actual.classes_, expected.classes_)
    assert_allclose(outputs_of(actual, X), outputs_of(expected, X), rtol=0, atol=1e-9)
    for name in ("log_likelihood_", "n_parameters_", "n_samples_seen_", "coef_", "scalings_"):
        if hasattr(expected, name):
            assert_allclose(getattr(actual, name), getattr(expected, name), rtol=1e-9, atol=1e-12)


@each(SUMMARIZED)
def test_chunks_in_any_order_equal_one_fit(model):
    X, y, weights = awkward_rows()
    whole = clone(model).fit(X, y, weights)
    chunks = np.split(np.arange(150), [1, 2, 45, 60, 100, 149])
    for order in (chunks, chunks[::-1]):
        streamed = clone(model)
        for rows in order:
            streamed.partial_fit(X[rows], y[rows], sample_weight=weights[rows])
        assert_same_fit(streamed, whole, X)


@each(SUMMARIZED)
def test_dask_equals_memory(model):
    X, y, weights = awkward_rows()
    on_dask = clone(model).fit(da.from_array(X, (20, 4)), da.from_array(y, 70), weights)
    assert_same_fit(on_dask, clone(model).fit(X, y, weights), X)


def test_dask_dataframe_with_text_equals_memory():
    X, y, _ = awkward_rows()
    frame = pd.DataFrame(X).add_prefix("x").assign(town=[f"t{i // 35}" for i in range(150)])
    frame["grade"] = pd.Categorical(np.where(X[:, 0] > 1, "high", "low"))
    on_dask = NaiveBayes().fit(dd.from_pandas(frame, npartitions=4), y)
    assert_same_fit(on_dask, NaiveBayes().fit(frame, y), frame)


@each(SUMMARIZED)
def test_a_declared_class_has_a_column_but_is_never_predicted(model):
    X, y = data_c()
    streamed = clone(model).partial_fit(X, 2 * y, classes=[0, 1, 2])
    assert outputs_of(streamed, X).shape == (200, 3)
    assert_array_equal(streamed.predict(X), clone(model).fit(X, 2 * y).predict(X))
    with pytest.raises(InputError, match="label 5, which is not in classes"):
        streamed.partial_fit(X, 5 * y, classes=[0, 1, 2])


@each(SUMMARIZED)
def test_bad_streams_are_named(model):
    X, y = data_c()
    streamed = clone(model).partial_fit(X[::2], y[::2])
    with pytest.raises(NotFittedError, match="only one class so far"):
        streamed.predict(X)
    with pytest.raises(InputError, match="mix text and numbers"):
        streamed.partial_fit(X, y.astype(str))
    X[7, 1] = np.nan
    with pytest.raises(InputError, match="NaN at row 7, column 1"):
        streamed.partial_fit(X, y)
    assert streamed.n_samples_seen_ == 100


@each(SUMMARIZED)
@pytest.mark.parametrize("classes", [None, ["no", "yes"]])
def test_a_later_chunk_of_zero_weight_adds_nothing(model, classes):
    X, y = data_c()
    y, weights = np.array(["no", "yes"])[y], np.repeat([1.0, 0.0, 2.0, 0.0], 50)
    streamed = clone(model)
    for rows in np.split(np.arange(200), 4):
        streamed.partial_fit(X[rows], y[rows], classes, weights[rows])
    assert_allclose(outputs_of(streamed, X), outputs(model, X, y, sample_weight=weights), atol=1e-9)
    with pytest.raises(InputError, match="features"):
        streamed.partial_fit(X[:5, :2], y[:5], classes, np.zeros(5))
