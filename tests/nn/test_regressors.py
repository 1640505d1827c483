import numpy as np
import pytest
from numpy.testing import assert_allclose

pytest.importorskip("torch")

from occamkit.errors import InputError, InputTypeError
from occamkit.nn import ImageRegressor, SequenceRegressor
from occamkit.nn._numbers import ErrorModel
from occamkit.nn.sequences._windows import cut_windows

SMALL = {"hidden_size": 16, "epochs": 8, "learning_rate": 0.02, "random_state": 0}


def coverage(dist, y):
    low, high = dist.interval(0.95)
    return np.mean((low <= y) & (y <= high))


def rmse(a, b):
    return np.sqrt(np.mean(np.square(np.subtract(a, b))))


def test_the_error_model_believes_the_spreads_only_if_they_tell():
    rng = np.random.default_rng(0)
    spreads = rng.uniform(0.1, 2, (4000, 2))
    errors = rng.normal(size=(4000, 2)) * [3, 0] + rng.normal(size=(4000, 2)) * spreads * [0, 5]
    model = ErrorModel.from_errors(errors, spreads)
    assert_allclose(model.scale(np.array([[0.5], [2]])), [[3, 2.5], [3, 10]], rtol=0.12)


@pytest.mark.parametrize("n", [120, 400])
def test_an_image_gives_a_vector_in_its_own_units_with_honest_intervals(n):
    rng = np.random.default_rng(0)
    light = rng.uniform(size=(1400, 2))
    images = light.repeat(3, axis=1)[:, None].repeat(6, axis=1) + rng.normal(0, 0.05, (1400, 6, 6))
    y = [1e6, 0] + (light + rng.normal(0, 0.1, (1400, 2))) * [1e3, 1e-4]
    model = ImageRegressor(width=0.25, epochs=2000 // n, learning_rate=0.01, random_state=0).fit(
        images[:n], y[:n]
    )
    for dist, mean, truth, noise in zip(
        model.predict_dist(images[400:]),
        model.predict(images[400:]).T,
        y[400:].T,
        (100, 1e-5),
        strict=True,
    ):
        assert_allclose(dist.mean(), mean)
        assert rmse(mean, truth) < 1.5 * noise
        assert 0.9 <= coverage(dist, truth) <= 0.99


def test_a_sequence_gives_a_number_whose_interval_follows_the_noise():
    rng = np.random.default_rng(0)
    levels = rng.uniform(-1, 1, 1800)
    X = [level + rng.normal(0, 0.05, rng.integers(2, 7)) for level in levels]
    y = 3 * levels + np.where(levels > 0, 1, 0.2) * rng.normal(size=1800)
    model = SequenceRegressor(**SMALL).fit(X[:800], y[:800])
    dist, noisy = model.predict_dist(X[800:]), levels[800:] > 0
    assert rmse(dist.mean(), 3 * levels[800:]) < 0.3
    assert 0.9 <= coverage(dist, y[800:]) <= 0.98
    assert dist.std()[noisy].mean() > 2 * dist.std()[~noisy].mean()


def test_each_step_gets_a_vector_that_a_causal_network_takes_from_the_past():
    rng = np.random.default_rng(0)
    X = [rng.normal(size=rng.integers(3, 9)) for _ in range(400)]
    y = [np.c_[x, np.r_[0, x[:-1]]] + rng.normal(0, 0.2, (len(x), 2)) for x in X]
    model = SequenceRegressor(bidirectional=False, **SMALL).fit(X[:250], y[:250])
    assert model.score(X[250:], y[250:]) > 0.9
    pairs = zip(model.predict_dist(X[250:]), y[250:], strict=True)
    assert 0.9 <= np.mean([coverage(dists[1], own[:, 1]) for dists, own in pairs]) <= 0.98
    whole, start = model.predict([X[0], X[0][:2]])
    assert_allclose(whole[:2], start, atol=1e-5)


def test_a_forecast_follows_a_trend_beyond_the_training_range():
    rng, t = np.random.default_rng(0), np.arange(1500)
    series = 0.05 * t + np.sin(t * 2 * np.pi / 8) + rng.normal(0, 0.1, 1500)
    model = SequenceRegressor(horizon=3, context=10, **SMALL).fit([series[:700]])
    pasts = [series[:end] for end in range(800, 1497)]
    futures = np.array([series[len(past) : len(past) + 3] for past in pasts])
    assert rmse(model.predict(pasts), futures) < 0.15
    assert 0.9 <= np.mean([*map(coverage, model.predict_dist(pasts), futures.T)]) <= 0.98
    two = SequenceRegressor(horizon=3, context=4, **SMALL | {"epochs": 1})
    both = np.c_[series, 1000 - series][:100]
    assert_allclose(two.fit([both]).predict([both, both[:50]]), [both[-3:], both[47:50]], atol=4)


@pytest.mark.parametrize("n_series", [2, 20])
def test_no_held_out_target_is_trained_on(n_series):
    series = list(np.arange(60.0 * n_series).reshape(n_series, 60))
    windows, held_out = cut_windows(series, 5, 4, 0.2)
    windows = np.array(windows)
    assert not np.isin(windows[held_out, 5:], np.delete(windows, held_out, axis=0)).any()
    assert 0.15 < len(held_out) / len(windows) < 0.25


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({}, None, "requires y"),
        ({}, ["a"] * 6, "must hold real numbers"),
        ({}, [1, 2, 3, np.nan, 5, 6], "in row 3"),
        ({}, [1.0] * 5, "6 items"),
        ({"each_step": True}, np.ones((6, 2)), r"y\[0\] has shape \(2,\)"),
        ({"horizon": 2}, np.ones(6), "forecasts the series in X itself"),
        ({"horizon": 9}, None, "longer series"),
    ],
)
def test_bad_targets_are_refused(settings, y, message):
    with pytest.raises(InputError, match=message):
        SequenceRegressor(**settings).fit(np.arange(24.0).reshape(6, 4), y)


def test_ragged_targets_and_a_bare_series_are_explained():
    with pytest.raises(InputTypeError, match=r"y\[0\] must hold real numbers"):
        SequenceRegressor().fit([np.ones(3)] * 6, [[1, [2, 3], 3]] * 6)
    with pytest.raises(InputError, match="single series in a list"):
        SequenceRegressor(horizon=3).fit(np.ones((150, 2)))
