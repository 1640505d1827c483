import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression

from occamkit.errors import InputError
from occamkit.selection import bias_variance, bootstrap_bias_variance

X = np.linspace(-1, 1, 20)[:, None]


def test_a_line_through_a_parabola_matches_the_hat_matrix():
    design = X ** [0, 1]
    hat, truth = design @ np.linalg.pinv(design), X[:, 0] ** 2
    parts = bias_variance(LinearRegression(), np.square, X, noise_std=0.5, n_repeats=600)
    assert_allclose(parts.squared_bias, np.mean((hat @ truth - truth) ** 2), rtol=0.01)
    assert_allclose(parts.variance, 0.25 * 2 / 20, rtol=0.12)
    assert_allclose(parts.mean_prediction, hat @ truth, atol=0.03)
    assert_allclose(parts.prediction_variance, 0.25 * hat.diagonal(), rtol=0.2)
    assert_allclose(parts.error, parts.squared_bias + parts.variance + 0.25)


def test_drawn_inputs_add_their_own_variance():
    def draw(rng):
        return rng.normal(size=(10, 1))

    parts = bias_variance(DummyRegressor(), np.ravel, draw, noise_std=1, X_test=X, n_repeats=600)
    assert_allclose(parts.variance, (1 + 1) / 10, rtol=0.15)
    assert_allclose(parts.squared_bias, np.mean(X**2), rtol=0.02)


def test_few_repeats_do_not_turn_variance_into_bias():
    options = {"noise_std": 1, "n_repeats": 2}
    runs = [
        bias_variance(DummyRegressor(), np.zeros_like, X, random_state=seed, **options)
        for seed in range(300)
    ]
    # Uncorrected, the mean would be 1 / 40.
    assert abs(np.mean([run.squared_bias for run in runs])) < 0.01


def test_the_bootstrap_of_a_mean_matches_its_closed_form():
    y = np.random.default_rng(0).normal(size=20) + 1e9
    parts = bootstrap_bias_variance(DummyRegressor(), X, y, n_repeats=1500)
    others = np.array([np.delete(y - 1e9, row) for row in range(20)])
    assert_allclose(parts.variance, others.var(axis=1).mean() / 20, rtol=0.1)
    rest = np.mean((others.mean(axis=1) - (y - 1e9)) ** 2)
    assert_allclose(parts.squared_bias_plus_noise, rest, rtol=0.02)
    assert parts.n_rows == 20


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="X_test"):
        bias_variance(DummyRegressor(), np.square, lambda rng: X, noise_std=1)
    with pytest.raises(InputError, match="function returned shape"):
        bias_variance(DummyRegressor(), np.sum, X, noise_std=1)
    with pytest.raises(InputError, match="not a regressor"):
        bootstrap_bias_variance(DummyClassifier(), X, np.arange(20) % 2)
    with pytest.raises(InputError, match="at least two resamples"):
        bootstrap_bias_variance(DummyRegressor(), X[:1], [1.0])
