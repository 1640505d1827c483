import tracemalloc

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as peer
from sklearn.utils.estimator_checks import parametrize_with_checks

from occamkit import _memory, errors
from occamkit.gp import GPRegressor, SparseGPRegressor
from occamkit.gp._rows import MemoryRows, chunked_rows, random_rows
from occamkit.kernels import RBF, FunctionKernel, Linear, Matern, Sigmoid


def sine(x=None, noise=0.1):
    x = np.linspace(0, 10, 60) if x is None else x
    return x[:, None], np.sin(x) + noise * np.random.default_rng(0).normal(size=len(x))


def plane():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3))
    return X, X @ [1, 2, 3] + 0.1 * rng.normal(size=100)


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@parametrize_with_checks([SparseGPRegressor(n_inducing=8, tol=100, max_tuning_rows=30)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("given", [False, True])
def test_with_every_row_as_an_inducing_point_it_is_the_exact_gp(given):
    X, y = plane()
    new = np.random.default_rng(1).normal(size=(20, 3))
    model = SparseGPRegressor(
        2 * Matern([1, 2, 3]), 0.05, False, False, inducing_points=X if given else None
    ).fit(X, y)
    theirs = 2 * peer.Matern([1, 2, 3], nu=2.5)
    reference = GaussianProcessRegressor(theirs, alpha=0.05, optimizer=None).fit(X, y)
    mean, cov = reference.predict(new, return_cov=True)

    assert_allclose(model.log_evidence_, reference.log_marginal_likelihood_value_, rtol=1e-8)
    assert_allclose(model.predict(new), mean, atol=1e-7)
    assert_allclose(model.predict_latent(new).variance(), cov.diagonal(), atol=1e-8)
    assert_allclose(model.predict(new, return_cov=True)[1], cov + 0.05 * np.eye(20), atol=1e-8)


def test_a_target_whose_mean_is_zero_gets_the_intervals_of_any_other():
    X, y = np.arange(8.0)[:, None], np.array([1.0, -1, 2, -2, 3, -3, 0, 0])
    centred, shifted = (SparseGPRegressor().fit(X, y + c).predict_dist(X).std() for c in (0, 8))
    assert_allclose(centred, shifted, rtol=1e-6)


def test_predictions_match_the_dense_formula():
    X, y = sine()
    kernel, Z, new = 0.7 * RBF(1.5), X[::12], np.array([[0.3], [4.4], [12.0]])
    model = SparseGPRegressor(kernel, 0.02, optimize=False, inducing_points=Z).fit(X, y)
    inner, cross = np.linalg.inv(kernel(Z) + kernel(Z, X) @ kernel(X, Z) / 0.02), kernel(new, Z)
    mean = y.mean() + cross @ inner @ kernel(Z, X) @ (y - y.mean()) / 0.02
    cov = kernel(new) + cross @ (inner - np.linalg.inv(kernel(Z))) @ cross.T

    assert_allclose(model.predict_dist(new).mean(), mean, atol=1e-8)
    assert_allclose(model.predict_dist(new).variance(), cov.diagonal() + 0.02, atol=1e-8)
    assert_allclose(model.predict_joint(new).cov, cov, atol=1e-8)
    assert_allclose(np.cov(model.sample(new, 40_000, 0).T), cov, atol=0.02)


def test_the_bound_rises_to_the_evidence():
    data, settings = sine(), (RBF(1.0), 0.02, True, False)
    evidence = GPRegressor(*settings).fit(*data).log_evidence_
    fits = [SparseGPRegressor(*settings, n_inducing=m).fit(*data) for m in (8, 12, 16, 50)]
    bounds = [model.log_evidence_ for model in fits]
    assert np.all(np.diff([*bounds, evidence]) > 0)
    assert_allclose(bounds[-1], evidence, atol=1e-5)
    assert len(fits[-1].inducing_points_) < 40


@pytest.fixture(scope="module")
def friedman():
    X, y = make_friedman1(3000, 8, noise=1, random_state=0)
    model = SparseGPRegressor(n_inducing=40, max_tuning_rows=400).fit(X[:2000], y[:2000])
    return model, X, y


def test_ard_finds_the_noise_and_the_inputs_that_matter(friedman):
    model, X, y = friedman
    lengths = np.array(model.kernel_.right.length_scale)
    lower, upper = model.predict_dist(X[2000:]).interval(0.95)
    assert lengths[5:].min() > 2 * lengths[:3].max()
    assert rmse(model.predict(X[2000:]), y[2000:]) < 1.15
    assert 0.93 < np.mean((lower < y[2000:]) & (y[2000:] < upper)) < 0.98


def test_moving_the_points_brings_the_bound_towards_the_evidence():
    X, y = sine()
    evidence = GPRegressor(RBF()).fit(X, y).log_evidence_
    moved = SparseGPRegressor(RBF(), n_inducing=6).fit(X, y)
    fixed = SparseGPRegressor(RBF(), n_inducing=6, optimize_inducing=False).fit(X, y)
    even = clone(fixed).set_params(inducing_points=np.linspace(0, 10, 6)).fit(X, y)
    assert max(fixed.log_evidence_, even.log_evidence_) < moved.log_evidence_ < evidence
    assert np.isin(fixed.inducing_points_, X).all()


def test_a_warm_start_needs_few_steps(friedman):
    model, X, y = friedman
    warm = SparseGPRegressor(
        model.kernel_,
        model.noise_variance_,
        inducing_points=model.inducing_points_,
        max_tuning_rows=400,
    ).fit(X[:2000], y[:2000])
    assert warm.n_iter_ < model.n_iter_ / 3
    assert_allclose(warm.log_evidence_, model.log_evidence_, atol=10)


def test_a_hopeless_start_is_rescued():
    X, y = sine()
    model = SparseGPRegressor(1.0 * RBF(1.0), 1.0, n_inducing=15).fit(X * 1e9, y * 1e9)
    assert rmse(model.predict(X * 1e9) / 1e9, np.sin(X[:, 0])) < 0.1


def test_a_signal_too_faint_for_the_exact_start_is_found(monkeypatch):
    monkeypatch.setattr("occamkit.gp._sparse_tuning._START_ROWS", 60)
    X, y = sine(np.random.default_rng(1).uniform(0, 50, 3000), noise=3)
    # Predicting 0 has an RMSE of 0.71.
    assert rmse(SparseGPRegressor(n_inducing=40).fit(X, y).predict(X), np.sin(X[:, 0])) < 0.4


def test_a_linear_kernel_needs_one_point_for_each_weight():
    X, y = plane()
    model = SparseGPRegressor(Linear(), n_inducing=30).fit(X, y)
    assert len(model.inducing_points_) <= 5
    assert_allclose(model.predict(X), GPRegressor(Linear()).fit(X, y).predict(X), atol=1e-3)


def test_a_kernel_without_input_gradients_keeps_its_points():
    X, y = sine()
    model = SparseGPRegressor(FunctionKernel(peer.RBF(2.0)), n_inducing=7).fit(X, y)
    assert np.isin(model.inducing_points_, X).all()
    assert rmse(model.predict(X), np.sin(X[:, 0])) < 0.2


@pytest.mark.parametrize("max_tuning_rows", [80, None])
def test_dask_gives_the_fit_in_memory(max_tuning_rows, monkeypatch):
    monkeypatch.setattr("occamkit.gp._sparse_regressor._SAMPLE_ROWS", 80)
    X, y = sine(np.random.default_rng(1).uniform(0, 10, 300))
    model = SparseGPRegressor(n_inducing=8, max_tuning_rows=max_tuning_rows, tol=30)
    expected = model.fit(X, y).predict(X, return_std=True)
    bound = model.log_evidence_
    model.fit(da.from_array(X, ((100, 0, 170, 30), 1)), da.from_array(y, 160))
    assert_allclose(model.predict(X, return_std=True), expected, atol=1e-7)
    assert_allclose(model.log_evidence_, bound, atol=1e-5)


def test_a_dask_dataframe_gives_its_names_and_its_faults():
    X, y = sine()
    table = pd.DataFrame({"x": X[:, 0], "y": y, "text": "a"})
    frame, model = dd.from_pandas(table, 3), SparseGPRegressor(RBF(1.5), 0.01, optimize=False)
    assert rmse(model.fit(frame[["x"]], frame.y).predict(table[["x"]]), np.sin(X[:, 0])) < 0.1
    assert model.feature_names_in_.tolist() == ["x"]
    for target, message in [(frame.text, "numbers"), (frame[["x", "y"]], "one number per row")]:
        with pytest.raises(errors.InputError, match=message):
            model.fit(frame[["x"]], target)


def test_memory_does_not_grow_with_the_rows():
    def peak(n):
        X, y = sine(np.linspace(0, 10, n))
        tracemalloc.start()
        model = SparseGPRegressor(RBF(1.0), 0.01, optimize=False, n_inducing=20).fit(X, y)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert rmse(model.predict(X[::100]), np.sin(X[::100, 0])) < 0.01
        return used

    assert peak(600_000) < 1.3 * peak(30_000)


def test_the_noise_answers_for_rows_that_tuning_never_saw():
    X, y = np.linspace(0, 10, 5000)[:, None], np.zeros(5000)
    y[1234] = 50
    model = SparseGPRegressor(n_inducing=10, max_tuning_rows=50).fit(X, y)
    assert_allclose(model.noise_variance_, y.var(), rtol=0.01)


@pytest.mark.parametrize("size", [200, 3000])
def test_a_rare_indicator_is_learned_whatever_the_chunks(size, monkeypatch):
    monkeypatch.setattr("occamkit.gp._sparse_tuning._START_ROWS", 100)
    x, y = sine(np.random.default_rng(1).uniform(0, 3, 3000))
    X = np.column_stack([x, np.arange(3000) > 2993])
    model = SparseGPRegressor(n_inducing=16, max_tuning_rows=size, tol=10)
    predictions = model.fit(X, y + 2 * X[:, 1]).predict([[1.5, 0], [1.5, 1]])
    assert_allclose(predictions, np.sin(1.5) + np.array([0, 2]), atol=0.4)

    chunked = chunked_rows(model, da.from_array(X, (2996, 2)), y)
    drawn = (random_rows(r, size, np.random.default_rng(0)).X for r in (chunked, MemoryRows(X, y)))
    assert_array_equal(*drawn)


def test_copied_rows_do_not_erase_the_noise():
    X, y = sine()
    model = SparseGPRegressor(max_tuning_rows=400).fit(np.tile(X, (20, 1)), np.tile(y, 20))
    assert 0.07 < np.sqrt(model.noise_variance_) < 0.13


def test_exact_data_is_interpolated_closely():
    grid = np.linspace(0, 10, 333)
    model = SparseGPRegressor(RBF(), n_inducing=40).fit(*sine(np.linspace(0, 10, 150), noise=0))
    dist = model.predict_dist(grid[:, None])
    assert np.all(np.abs(dist.mean() - np.sin(grid)) < 3 * dist.std())
    assert dist.std().max() < 1e-3


@pytest.mark.parametrize("n_inducing", [10, 500])
def test_gp_duplicates(n_inducing):
    X, y = sine(np.repeat(np.linspace(0, 10, 20), 5))
    std = SparseGPRegressor(n_inducing=n_inducing).fit(X, y).predict_dist(X).std()
    assert 0.08 < std.min() <= std.max() < 0.14


@pytest.mark.parametrize("n_inducing", [8, 500])
@pytest.mark.parametrize(
    ("offset", "unit", "y_unit"), [(1.7e9, 86400, 1), (0, 1e-9, 1), (0, 1, 1e-9), (0, 1, 1e9)]
)
def test_gp_units(offset, unit, y_unit, n_inducing):
    X, y = sine()
    model, moved = SparseGPRegressor(n_inducing=n_inducing), offset + unit * X
    expected = model.fit(X, y).predict(X, return_std=True)
    mean, std = model.fit(moved, y * y_unit).predict(moved, return_std=True)
    assert rmse(mean / y_unit, np.sin(X[:, 0])) < 0.1
    assert_allclose(np.divide([mean, std], y_unit), expected, atol=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda X: X * [1e-9, 1, 1e9], id="column-units"),
        pytest.param(lambda X: X * [1e7, 1, 1] + [1.7e9, 0, 0], id="timestamp"),
        pytest.param(lambda X: X + 1.7e9, id="offset"),
    ],
)
@pytest.mark.parametrize("move", [False, True])
def test_changed_columns_give_the_same_fit(change, move):
    X, y = plane()
    model = SparseGPRegressor(n_inducing=6, optimize_inducing=move, tol=10)
    expected = model.fit(X, y).predict(X, return_std=True)
    found = model.fit(change(X), y).predict(change(X), return_std=True)
    assert_allclose(found, expected, atol=1e-5 * y.std())


def test_collinear():
    X, y = plane()
    X = np.column_stack([X, X[:, 0], np.full(100, 0.1)])
    model = SparseGPRegressor(n_inducing=15).fit(X, y)
    assert model.score(X, y) > 0.99
    assert_allclose(model.predict(X * [1, 1, 1, 1, 70]), model.predict(X), atol=1e-6)


@pytest.mark.parametrize("value", [0.1, 0.0])
def test_constant_target(value):
    X, _ = plane()
    model = SparseGPRegressor(n_inducing=10, max_tuning_rows=50).fit(X, np.full(100, value))
    mean, std = model.predict(X + 1, return_std=True)
    assert_array_equal(mean, value)
    assert np.all((std > 0) & (std < 1e-9))


@pytest.mark.parametrize("n_inducing", [5, 500])
def test_iteration_cap(n_inducing):
    with pytest.warns(errors.ConvergenceWarning, match="max_iter=1"):
        SparseGPRegressor(n_inducing=n_inducing, max_iter=1).fit(*plane())


def test_jobs_beyond_memory_name_the_remedy(monkeypatch):
    monkeypatch.setattr(_memory, "available_bytes", lambda: 10**9)
    data = sine(np.arange(20_000.0))
    with pytest.raises(errors.TooLargeError, match="Use SparseGPRegressor"):
        GPRegressor().fit(*data)
    with pytest.raises(errors.TooLargeError, match="9,000 inducing points"):
        SparseGPRegressor(n_inducing=9000).fit(*data)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_inducing": 0}, "n_inducing must be a whole number"),
        ({"optimize": False}, "needs a positive noise_variance"),
        ({"inducing_points": np.ones((4, 2))}, r"inducing_points has shape \(4, 2\)"),
        ({"inducing_points": [[1, 2, np.nan]]}, "inducing_points contains NaN"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(errors.InputError, match=message):
        SparseGPRegressor(**arguments).fit(*plane())


def test_a_kernel_that_is_no_covariance_is_refused():
    X = 2 * np.random.default_rng(0).normal(size=(200, 3))
    with pytest.raises(errors.InputError, match="not positive semi-definite"):
        SparseGPRegressor(Sigmoid(0.3), 0.1, optimize=False, n_inducing=15).fit(X, X[:, 0])
