import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax

from occamkit.mlp._last_layer import ClassLayer, RegressionLayer, calibrate_variances


def test_regression_variance_is_that_of_bayesian_linear_regression():
    rng = np.random.default_rng(0)
    design, new = np.ones((2, 30, 5))
    design[:, :4], new[:, :4] = rng.normal(2, size=(2, 30, 4))
    precisions = rng.uniform(1, 3, 30)
    layer = RegressionLayer.fit(design[:, :4], precisions, np.full((4, 1), 2.0))
    hessian = design.T * precisions @ design + np.diag([0.25] * 4 + [0])
    assert_allclose(layer.variance(new[:, :4]), np.diag(new @ np.linalg.solve(hessian, new.T)))


def test_calibration_recovers_both_factors():
    rng = np.random.default_rng(0)
    latent, ones = rng.exponential(0.2, 20_000), np.ones(20_000)
    errors = rng.normal(scale=np.sqrt(3 + 24 * latent))
    assert_allclose(calibrate_variances(errors, ones, latent, ones), (3, 24), rtol=0.05)


def test_class_layer_undoes_overconfidence_and_doubts_far_rows():
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(3000, 4)), rng.normal(size=(4, 3))
    codes = (features @ weights + rng.gumbel(size=(3000, 3))).argmax(axis=1)
    rows = features, 2 * features @ weights, codes, np.ones(3000)
    layer = ClassLayer.fit([part[:200] for part in rows], rows, 2 * weights)
    assert_allclose(layer.temperature, 2, rtol=0.08)
    probs = np.exp(layer.log_probabilities(features, *rows[:2]))
    assert np.abs(probs - softmax(features @ weights, axis=1)).mean() < 0.01

    scores = np.array([[6.0, 0, 0]] * 2)
    new = np.outer([0, 30], np.ones(4))
    near, far = np.exp(layer.log_probabilities(new, new, scores))[:, 0]
    assert far < near - 0.1


def test_six_right_answers_do_not_make_a_class_certain():
    codes = np.arange(6) % 2
    rows = codes[:, None] * 1.0, 20 * np.eye(2)[codes], codes, np.ones(6)
    layer = ClassLayer.fit(rows, rows, np.array([[-20.0, 20.0]]))
    # The rule of succession gives 7 / 8, and the prior keeps a little of the scores' confidence.
    assert 7 / 8 < softmax(rows[1] / layer.temperature, axis=1).max() < 0.98
