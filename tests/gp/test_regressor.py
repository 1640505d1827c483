import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as peer

from occamkit import _memory, errors
from occamkit.gp import GPRegressor
from occamkit.kernels import RBF, Exponential, Linear, Matern, Periodic, Polynomial


def sine(x=None, noise=0.1):
    x = np.linspace(0, 10, 60) if x is None else x
    return x[:, None], np.sin(x) + noise * np.random.default_rng(0).normal(size=len(x))


def plane():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3))
    return X, X @ [1, 2, 3] + 0.1 * rng.normal(size=100)


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (RBF(0.9), peer.RBF(0.9)),
        (2 * Matern([1, 2, 3], 1.5), 2 * peer.Matern([1, 2, 3], nu=1.5)),
        (Exponential(2) + Linear(4), peer.Matern(2, nu=0.5) + peer.DotProduct(2)),
    ],
    ids=repr,
)
def test_fixed_kernel_matches_scikit_learn(ours, theirs):
    X, y = plane()
    new = np.vstack([X[:5], np.random.default_rng(1).normal(size=(20, 3))])
    model = GPRegressor(ours, 0.05, normalize=False, optimize=False).fit(X, y)
    reference = GaussianProcessRegressor(theirs, alpha=0.05, optimizer=None).fit(X, y)
    mean, cov = reference.predict(new, return_cov=True)

    assert model.kernel_ == ours
    assert_allclose(model.log_evidence_, reference.log_marginal_likelihood_value_, rtol=1e-11)
    assert_allclose(model.predict(new), mean, atol=1e-10)
    assert_allclose(model.predict_latent(new).variance(), cov.diagonal(), atol=1e-10)
    assert_allclose(model.predict(new, return_std=True)[1] ** 2, cov.diagonal() + 0.05, atol=1e-10)
    assert_allclose(model.predict(new, return_cov=True)[1], cov + 0.05 * np.eye(25), atol=1e-10)


def test_normalising_keeps_lengths_noise_and_evidence_in_the_users_units():
    X, y = plane()
    X, y = X * [1, 10, 100], 50 * y + 7
    model = GPRegressor(RBF(40.0), 30.0, optimize=False).fit(X, y)
    reference = GaussianProcessRegressor(
        peer.RBF(40.0), alpha=30 / y.var(), normalize_y=True, optimizer=None
    ).fit(X, y)
    assert_allclose(model.predict(X + 1), reference.predict(X + 1), rtol=1e-9)
    jacobian = len(y) * np.log(y.std())
    assert_allclose(model.log_evidence_, reference.log_marginal_likelihood_value_ - jacobian)


def test_leave_one_out_equals_refitting_without_each_row():
    X, y = sine(np.linspace(0, 10, 15))
    model = GPRegressor(RBF(1.5), 0.02, normalize=False, optimize=False)
    held_out = model.fit(X, y).leave_one_out()
    for i in range(len(y)):
        mean, std = model.fit(np.delete(X, i, 0), np.delete(y, i)).predict(X[[i]], return_std=True)
        assert_allclose([held_out.mean()[i], held_out.std()[i]], [mean[0], std[0]], rtol=1e-9)


@pytest.mark.parametrize("noise", [False, True])
def test_samples_are_joint(noise):
    X, y = sine()
    new = np.array([[11.0], [11.2], [13.0]])
    model = GPRegressor(RBF(1.5), 0.2, normalize=False, optimize=False).fit(X, y)
    reference = GaussianProcessRegressor(peer.RBF(1.5), alpha=0.2, optimizer=None).fit(X, y)
    mean, cov = reference.predict(new, return_cov=True)
    draws = model.sample(new, 40_000, random_state=0, noise=noise)
    assert_allclose(draws.mean(axis=0), mean, atol=0.02)
    assert_allclose(np.cov(draws.T), cov + noise * 0.2 * np.eye(3), atol=0.03)


def test_many_new_rows_give_what_few_do():
    model = GPRegressor().fit(*sine())
    new = np.linspace(-1, 11, 80_000)[:, None]
    assert_allclose(model.predict_dist(new).std()[::999], model.predict_dist(new[::999]).std())


def test_ard_finds_the_noise_and_the_inputs_that_matter():
    X, y = make_friedman1(700, 8, noise=1, random_state=0)
    model = GPRegressor().fit(X[:200], y[:200])
    lengths = np.array(model.kernel_.right.length_scale)
    lower, upper = model.predict_dist(X[200:]).interval(0.95)
    assert lengths[5:].min() > 2 * lengths[:3].max()
    assert 0.7 < np.sqrt(model.noise_variance_) < 1.3
    assert 0.9 < np.mean((lower < y[200:]) & (y[200:] < upper)) < 0.99


def test_evidence_is_close_to_the_maximum_that_scikit_learn_finds():
    X, y = sine()
    reference = GaussianProcessRegressor(1.0 * peer.RBF() + peer.WhiteKernel()).fit(X, y)
    found = GPRegressor(RBF(), normalize=False).fit(X, y).log_evidence_
    assert -0.1 < found - reference.log_marginal_likelihood_value_ < 1e-6


@pytest.mark.parametrize("n", [250, 600])
def test_a_fast_wave_is_not_taken_for_noise(n):
    x = np.random.default_rng(1).uniform(0, 200, n)
    grid = np.linspace(5, 195, 500)
    assert rmse(GPRegressor().fit(*sine(x)).predict(grid[:, None]), np.sin(grid)) < 0.3


@pytest.mark.parametrize("seed", range(5))
def test_pure_noise_is_not_taken_for_signal(seed):
    rng = np.random.default_rng(seed)
    model = GPRegressor().fit(rng.normal(size=(80, 2)), rng.normal(size=80))
    dist = model.predict_dist(rng.normal(size=(500, 2)))
    # The true distribution scores -1.42.
    assert dist.logpdf(rng.normal(size=500)).mean() > -1.6


def test_exact_data_is_interpolated_closely():
    grid = np.linspace(0, 10, 333)
    dist = GPRegressor().fit(*sine(noise=0)).predict_dist(grid[:, None])
    assert np.all(np.abs(dist.mean() - np.sin(grid)) < 3 * dist.std())
    assert dist.std().max() < 5e-3


def test_copied_rows_do_not_erase_the_noise():
    X, y = sine()
    y = np.tile(y, 3)
    y[0] += 0.01
    assert 0.07 < np.sqrt(GPRegressor().fit(np.tile(X, (3, 1)), y).noise_variance_) < 0.13


def test_a_few_settings_that_always_give_the_same_result_are_learned():
    X, y = np.tile(np.arange(6.0), 10)[:, None], np.tile([1, 5, 2, 7, 3, 4.0], 10)
    assert_allclose(GPRegressor().fit(X, y).predict(X), y, atol=1e-4)


def test_gp_duplicates():
    X, y = sine(np.repeat(np.linspace(0, 10, 20), 5))
    std = GPRegressor().fit(X, y).predict_dist(X).std()
    assert 0.08 < std.min() <= std.max() < 0.14


@pytest.mark.parametrize(
    ("offset", "unit", "y_unit"), [(1.7e9, 86400, 1), (0, 1e-9, 1), (0, 1, 1e-9), (0, 1, 1e9)]
)
def test_gp_units(offset, unit, y_unit):
    X, y = sine()
    expected = GPRegressor().fit(X, y).predict(X, return_std=True)
    moved = offset + unit * X
    mean, std = GPRegressor().fit(moved, y * y_unit).predict(moved, return_std=True)
    assert rmse(mean / y_unit, np.sin(X[:, 0])) < 0.1
    assert_allclose(np.divide([mean, std], y_unit), expected, atol=1e-6)


@pytest.mark.parametrize("kernel", [None, RBF() + Linear(), Polynomial(2)], ids=repr)
def test_no_column_has_units_or_an_offset(kernel):
    X, y = make_friedman1(150, 5, noise=1, random_state=0)
    X = np.column_stack([X, np.repeat([0.1, 7.0], [120, 30])])  # Constant in training only.
    moved = X * [1e-9, 1e9, -3, 86400, 1e-200, 1e-9] + [0, 0, 273.15, 1.7e9, 0, 0]
    plain = GPRegressor(kernel).fit(X[:120], y[:120])
    model = GPRegressor(kernel).fit(moved[:120], 1e3 * y[:120] + 1e6)
    mean, std = model.predict(moved[120:], return_std=True)
    expected = plain.predict(X[120:], return_std=True)
    assert_allclose([(mean - 1e6) / 1e3, std / 1e3], expected, atol=1e-5 * y.std())
    assert_allclose(model.log_evidence_, plain.log_evidence_ - 120 * np.log(1e3), atol=1e-3)


def test_a_given_period_is_a_start_in_the_users_units():
    X, y = sine(np.linspace(0, 30, 120))
    model = GPRegressor(Periodic(1.0, 6.1e3)).fit(X * 1e3, 100 * y)
    assert_allclose(model.kernel_.right.period, 2e3 * np.pi, rtol=0.01)


def test_a_hopeless_start_is_rescued():
    X, y = sine()
    model = GPRegressor(1.0 * RBF(1.0), 1.0, n_starts=1).fit(X * 1e9, y * 1e9)
    assert rmse(model.predict(X * 1e9) / 1e9, np.sin(X[:, 0])) < 0.1


def test_tuning_on_a_subset_still_conditions_on_every_row():
    X, y = sine(np.linspace(0, 10, 900))
    model = GPRegressor(max_tuning_rows=60).fit(X, y)
    assert model.predict_latent(X).std().mean() < 0.025


def test_repeated_rows_without_noise_get_jitter_and_no_more_than_needed():
    X, y = sine(np.repeat(np.linspace(0, 10, 8), 2), noise=0)
    model = GPRegressor(RBF(1.0), normalize=False, optimize=False)
    assert 0 < model.fit(X, y).jitter_ < 1e-9
    assert_allclose(model.predict(X), y, atol=1e-8)
    assert model.fit(X[::2], y[::2]).jitter_ == 0


@pytest.mark.parametrize("value", [0.1, 0.0])
def test_constant_target(value):
    X, _ = plane()
    mean, std = GPRegressor().fit(X, np.full(100, value)).predict(X + 1, return_std=True)
    assert_array_equal(mean, value)
    assert np.all((std > 0) & (std < 1e-9))


def test_iteration_cap():
    with pytest.warns(errors.ConvergenceWarning, match="max_iter=1"):
        GPRegressor(max_iter=1).fit(*plane())


def test_the_model_keeps_its_own_copy_of_the_data():
    X, y = sine()
    model = GPRegressor().fit(X, y)
    before = model.predict([[3.3]])
    X[:], y[:] = 0, 0
    assert model.predict([[3.3]]) == before


def test_a_job_beyond_memory_is_refused(monkeypatch):
    monkeypatch.setattr(_memory, "available_bytes", lambda: 10**9)
    with pytest.raises(errors.TooLargeError, match=r"50,000 rows needs about 60\.0 GB"):
        GPRegressor().fit(*sine(np.arange(50_000.0)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kernel": peer.RBF()}, "must come from occamkit.kernels"),
        ({"kernel": RBF([1, 2])}, "2 values, but the data has 3 columns"),
        ({"noise_variance": -1}, "noise_variance must be zero or a positive"),
        ({"optimize": "no"}, "optimize must be one of"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(errors.InputError, match=message):
        GPRegressor(**arguments).fit(*plane())
