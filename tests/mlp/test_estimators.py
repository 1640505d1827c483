import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge

from occamkit import load, metrics, save
from occamkit.errors import (
    ConvergenceWarning,
    InputError,
    NotFittedError,
    NumericalError,
    TooLargeError,
)
from occamkit.mlp import MLPClassifier, MLPRegressor

QUICK = {"hidden_layer_sizes": (16, 16), "max_steps": 300, "random_state": 0}
both = pytest.mark.parametrize("cls", [MLPRegressor, MLPClassifier])


def data(cls, n=200):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    y = X @ [1, 2, 3] + 0.1 * rng.normal(size=n)
    return X, np.array(["a", "b", "c"])[np.digitize(y, [-2, 2])] if cls is MLPClassifier else y


def answers(model, X):
    if isinstance(model, MLPClassifier):
        return model.predict_proba(X)
    return np.column_stack(model.predict(X, return_std=True))


def test_defaults_learn_a_small_nonlinear_table_with_honest_intervals():
    coverages = []
    # Each fit measures its noise on only 40 rows, so coverage holds on average.
    for seed in range(4):
        X, y = make_friedman1(2200, noise=1, random_state=seed)
        dist = MLPRegressor(random_state=seed).fit(X[:200], y[:200]).predict_dist(X[200:])
        # The noise alone gives 1, and a linear model 2.6.
        assert metrics.rmse(dist, y[200:]) < 1.6
        coverages.append(metrics.coverage(dist, y[200:]))
    assert 0.91 < np.mean(coverages) < 0.98


def test_probabilities_approach_the_true_ones():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 5))
    truth = expit(2 * X[:, 0] * X[:, 1])
    model = MLPClassifier(random_state=0, max_steps=1000).fit(X, rng.random(4000) < truth)
    assert np.abs(model.predict_dist(X).probs[:, 1] - truth).mean() < 0.04


@pytest.mark.parametrize("copies", [1, 50])
def test_xor_needs_a_hidden_layer(copies):
    X, y = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (copies, 1)), np.tile([0, 1, 1, 0], copies)
    assert MLPClassifier(random_state=0).fit(X, y).score(X, y) == 1
    assert MLPClassifier((), max_steps=200, random_state=0).fit(X, y).score(X, y) <= 0.75


def test_varying_noise_is_learned_and_leaves_the_mean_alone():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (3000, 3))
    std = 0.2 * np.exp(0.7 * X[:, 1])
    y = np.sin(2 * X[:, 0]) + std * rng.normal(size=3000)
    options = QUICK | {"max_steps": 1000}
    varying = MLPRegressor(noise="varying", **options).fit(X, y)
    assert_array_equal(varying.predict(X), MLPRegressor(**options).fit(X, y).predict(X))
    assert np.abs(np.log(varying.predict_dist(X).std() / std)).mean() < 0.15

    y = np.sin(2 * X[:, 0]) + 0.2 * rng.normal(size=3000)
    assert varying.fit(X, y).noise_network_ is None


def test_error_bars_grow_away_from_the_data():
    model = MLPRegressor(**QUICK).fit(*data(MLPRegressor))
    near, far = model.predict_latent([[0, 0, 0], [30, -30, 30]]).std()
    assert far > 10 * near


def test_far_from_the_data_neither_model_trusts_its_straight_line():
    rng = np.random.default_rng(0)
    X, far = rng.uniform(-1, 1, (400, 1)), np.array([[-6.0], [6.0]])
    y = np.sin(X[:, 0]) + 0.02 * rng.normal(size=400)
    assert metrics.coverage(MLPRegressor(**QUICK).fit(X, y).predict_dist(far), np.sin([-6, 6])) == 1
    sureness = MLPClassifier(**QUICK).fit(X, y > 0).predict_proba([[0.9], *far]).max(axis=1)
    assert sureness[0] > 0.98 > 0.85 > sureness[1:].max()


def test_the_band_round_the_curve_allows_for_the_hidden_layers():
    X, truth = make_friedman1(2500, random_state=0)
    y = truth + np.random.default_rng(0).normal(size=2500)
    model = MLPRegressor((32, 32), max_steps=1500, random_state=0).fit(X[:1500], y[:1500])
    assert 0.85 < metrics.coverage(model.predict_latent(X[1500:]), truth[1500:]) < 0.995


def test_few_rows_do_not_give_false_confidence():
    X, y = data(MLPRegressor)
    dist = MLPRegressor(random_state=0).fit(X[:8], y[:8]).predict_dist(X[8:])
    assert metrics.coverage(dist, y[8:]) > 0.8
    coins = np.arange(200) % 2
    model = MLPClassifier(**QUICK).fit(X[:8], coins[:8])
    assert model.predict_proba(X[8:]).max(axis=1).mean() < 0.9
    with pytest.raises(InputError, match="row 1, column 2"):
        model.predict_proba([[0, 0, 0], [0, 0, 1e200]])


def test_a_failed_fit_leaves_no_network_for_the_wrong_columns():
    X, y = data(MLPClassifier)
    model = MLPClassifier(**QUICK).fit(X, y)
    with pytest.raises(InputError, match="one class"):
        model.fit(X[:, :2], np.zeros(200))
    with pytest.raises(NotFittedError):
        model.predict(X[:, :2])


@pytest.mark.parametrize("solver", ["lbfgs", "sgd", "adam"])
def test_without_hidden_layers_alpha_gives_ridge_regression(solver):
    X, y = data(MLPRegressor)
    options = {"alpha": 50, "shrinkage": 0, "batch_size": 200, "validation_fraction": 0}
    model = MLPRegressor((), solver=solver, tol=1e-9, n_iter_no_change=1000, **options).fit(X, y)
    scaled = X / X.std(axis=0)
    assert_allclose(model.predict(X), Ridge(50).fit(scaled, y).predict(scaled), atol=0.02)


@pytest.mark.parametrize("schedule", ["cosine", "constant", "invscaling", "adaptive"])
def test_sgd_learns_under_every_schedule(schedule):
    X, y = data(MLPRegressor)
    model = MLPRegressor(solver="sgd", learning_rate=schedule, power_t=0.1, **QUICK).fit(X, y)
    assert model.score(X, y) > 0.98


def test_early_stopping_keeps_noise_from_being_learned():
    X, y = data(MLPRegressor)[0], np.random.default_rng(1).normal(size=200)
    options = {"shrinkage": 0, "max_steps": 1000, "random_state": 0}
    stopped = MLPRegressor(n_iter_no_change=3, **options).fit(X, y)
    assert stopped.n_iter_ == len(stopped.validation_loss_curve_) < 30
    overfitted = MLPRegressor(early_stopping=False, **options).fit(X, y)
    assert stopped.predict(X).std() < 0.3 < overfitted.predict(X).std()


def test_warm_start_goes_on_from_the_last_fit():
    X, y = data(MLPRegressor)
    model = MLPRegressor(warm_start=True, **QUICK).fit(X, y)
    assert model.set_params(max_steps=1).fit(X, y).score(X, y) > 0.99
    with pytest.raises(InputError, match="warm_start"):
        model.set_params(hidden_layer_sizes=3).fit(X, y)


@both
def test_units(cls):
    X, y = data(cls)
    changed = np.column_stack([X * [1e-9, 1e7, 1e200] + [0, 1.7e9, 0]])
    expected = answers(cls(**QUICK).fit(X, y), X)
    assert_allclose(answers(cls(**QUICK).fit(changed, y), changed), expected, atol=1e-5)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_target_units(unit):
    X, y = data(MLPRegressor)
    expected = answers(MLPRegressor(**QUICK).fit(X, y), X)
    assert_allclose(answers(MLPRegressor(**QUICK).fit(X, unit * y), X) / unit, expected, atol=1e-5)


@both
def test_weights(cls):
    X, y = data(cls)
    weights = np.arange(200) % 3
    repeated = cls(**QUICK).fit(X.repeat(weights, axis=0)[::-1], y.repeat(weights)[::-1])
    assert_allclose(answers(cls(**QUICK).fit(X, y, weights), X), answers(repeated, X), atol=1e-6)


def test_weights_set_the_class_shares():
    X, y = np.ones((200, 2)), np.arange(200) % 2
    probs = MLPClassifier(**QUICK).fit(X, y, 1 + 2 * y).predict_proba(X[:1])
    assert_allclose(probs, [[0.25, 0.75]], atol=0.02)


@pytest.mark.parametrize("noise", ["constant", "varying"])
def test_constant_target(noise):
    X, _ = data(MLPRegressor)
    model = MLPRegressor(noise=noise, **QUICK).fit(X, np.full(200, 0.1))
    assert_allclose(answers(model, X), [[0.1, 0]] * 200, atol=1e-9)


@both
@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
def test_iteration_cap(cls, solver):
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        cls(8, solver=solver, max_iter=1).fit(*data(cls))


@pytest.mark.filterwarnings("error")
def test_max_steps_is_a_budget_and_does_not_warn():
    assert MLPRegressor(max_steps=7).fit(*data(MLPRegressor)).n_steps_ == 7


def test_argmax():
    X, y = data(MLPClassifier)
    model = MLPClassifier(**QUICK).fit(X[:10], y[:10])
    assert_array_equal(model.predict(X), model.classes_[model.predict_proba(X).argmax(axis=1)])


def test_many_classes():
    y = np.arange(800) % 40
    X = np.eye(40)[y] + np.random.default_rng(0).normal(0, 0.05, (800, 40))
    assert MLPClassifier(64, max_steps=400, random_state=0).fit(X, y).score(X, y) > 0.95


@both
def test_sparse_input_equals_dense(cls):
    X, y = data(cls)
    X[X < 0] = 0
    expected = answers(cls(**QUICK).fit(X, y), X)
    X = sparse.csr_array(X)
    assert_allclose(answers(cls(**QUICK).fit(X, y), X), expected)


@both
def test_model_file(cls, tmp_path):
    X, y = data(cls, 1000)
    model = cls(**QUICK)
    if cls is MLPRegressor:
        y += 3 * (X[:, 0] > 0) * np.random.default_rng(1).normal(size=1000)
        assert model.set_params(noise="varying").fit(X, y).noise_network_ is not None
    save(model.fit(X, y), tmp_path / "model.occam")
    assert_array_equal(answers(load(tmp_path / "model.occam"), X), answers(model, X))


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("hidden_layer_sizes", (8, 0), InputError),
        ("hidden_layer_sizes", (10**7, 10**7), TooLargeError),
        ("activation", "step", InputError),
        ("noise", "loud", InputError),
        ("shrinkage", "none", InputError),
        ("validation_fraction", 1, InputError),
        ("max_steps", 0, InputError),
        ("learning_rate_init", 1e3, NumericalError),
    ],
)
def test_errors_name_the_argument(name, value, error):
    with pytest.raises(error, match=name):
        MLPRegressor(solver="sgd", **{name: value}).fit(*data(MLPRegressor))
