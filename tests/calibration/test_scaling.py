import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from occamkit.calibration import PlattScaling, TemperatureScaling
from occamkit.distributions import Categorical
from occamkit.errors import DataWarning, InputError

RNG = np.random.default_rng(0)
SCORES = RNG.normal(size=300)
POSITIVE = RNG.random(300) < expit(2 * SCORES - 1)
LOGITS = 6 * RNG.normal(size=(300, 4))
CODES = Categorical(softmax(LOGITS / 3, axis=1)).sample(1, RNG)[0]


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-100, 0), (-1e100, 0), (1, 1e7)])
def test_platt_is_logistic_regression_on_soft_targets(scale, offset):
    n = POSITIVE.sum()
    soft = np.where(POSITIVE, (n + 1) / (n + 2), 1 / (300 - n + 2))
    peer = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-12)
    peer.fit(np.tile(SCORES, 2)[:, None], np.repeat([1, 0], 300), np.append(soft, 1 - soft))
    scores = scale * SCORES + offset
    ours = PlattScaling.from_data(scores, POSITIVE).probabilities(scores)
    assert_allclose(ours, peer.predict_proba(SCORES[:, None]), atol=1e-7)


def test_separable_data_gives_the_rule_of_succession():
    labels = np.repeat([0, 1], [3, 8])
    platt = PlattScaling.from_data(labels, labels)
    assert_allclose(platt.probabilities([0, 1])[:, 1], [1 / 5, 9 / 10])
    scaling = TemperatureScaling.from_data(np.eye(2)[labels], labels)
    assert_allclose(scaling.probabilities([[0, 1]]), [[1 / 13, 12 / 13]])


def test_temperature_minimises_the_log_loss():
    rows = np.arange(300)
    rival = np.where(np.eye(4)[CODES], -np.inf, LOGITS).argmax(axis=1)

    def loss(temperature):
        log_p = log_softmax(LOGITS / temperature, axis=1)
        return -(301 * log_p[rows, CODES] + log_p[rows, rival]).mean()

    expected = minimize_scalar(loss, bounds=(1, 9), options={"xatol": 1e-9}).x
    assert_allclose(TemperatureScaling.from_data(LOGITS, CODES).temperature, expected, rtol=1e-6)
    assert expected == pytest.approx(3, rel=0.15)
    # An impossible class changes nothing.
    dist = Categorical(np.column_stack([softmax(LOGITS, axis=1), np.zeros(300)]), list("dcbaz"))
    found = TemperatureScaling.from_data(dist, dist.classes[CODES])
    assert_allclose(found.temperature, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("method", "scores", "labels"),
    [(PlattScaling, SCORES, POSITIVE), (TemperatureScaling, LOGITS, CODES)],
)
def test_weights_are_copies(method, scores, labels):
    weights = np.arange(300) % 4
    copied = method.from_data(scores.repeat(weights, axis=0), labels.repeat(weights))
    weighted = method.from_data(scores, labels, weights)
    assert_allclose(weighted.probabilities(scores), copied.probabilities(scores))


def test_useless_scores_give_no_confidence():
    platt = PlattScaling.from_data([2, 2], [0, 1])
    assert_allclose(platt.probabilities([9]), 0.5)
    with pytest.warns(DataWarning, match="chance"):
        scaling = TemperatureScaling.from_data(-LOGITS, CODES)
    assert_allclose(scaling.probabilities(LOGITS), 0.25)


@pytest.mark.parametrize(
    ("method", "scores", "labels", "message"),
    [
        (PlattScaling, [0, 1], [1, 1], "both classes"),
        (PlattScaling, [0, 1], ["a", "b"], "positive_class"),
        (PlattScaling, [0, 1], [-1, 1], "-1"),
        (PlattScaling, [0, np.nan], [0, 1], "finite"),
        (PlattScaling, [0, 1], [0, 1, 1], "shape"),
        (TemperatureScaling, [0, 1], [0, 1], "PlattScaling"),
        (TemperatureScaling, [[0, np.nan]], [0], "finite"),
        (TemperatureScaling, Categorical([1, 0]), [1], "probability 0"),
    ],
)
def test_bad_input_is_named(method, scores, labels, message):
    with pytest.raises(InputError, match=message):
        method.from_data(scores, labels)
