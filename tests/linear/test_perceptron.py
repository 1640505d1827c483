import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model

from occamkit.errors import ConvergenceWarning, InputError
from occamkit.linear import Perceptron

pytestmark = pytest.mark.filterwarnings("ignore:The perceptron stopped")

y = np.arange(300) % 3
X = np.random.default_rng(0).normal(size=(300, 4)) + 2 * np.eye(3, 4)[y]
PLAIN = {"normalize": False, "average": False}


@pytest.mark.parametrize(
    "arguments",
    [
        {"tol": None, "max_iter": 7},
        {"n_iter_no_change": 5, "eta0": 0.3},
        {"n_iter_no_change": 3, "fit_intercept": False},
        {"tol": None, "max_iter": 7, "penalty": "l2", "alpha": 0.01},
    ],
)
def test_matches_scikit_learn_step_for_step(arguments):
    ours = Perceptron(shuffle=False, **PLAIN, **arguments).fit(X, y)
    peer = linear_model.Perceptron(shuffle=False, **arguments).fit(X, y)
    assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=1e-9)
    assert ours.n_iter_ == peer.n_iter_


def test_partial_fit_matches_scikit_learn():
    ours, peer = Perceptron(shuffle=False, **PLAIN), linear_model.Perceptron(shuffle=False)
    for rows in np.split(np.arange(300), [1, 100]):
        for model in (ours, peer):
            model.partial_fit(X[rows], y[rows], classes=[0, 1, 2])
    assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=1e-9)


def test_partial_fit_learns_raw_units_a_row_at_a_time():
    raw, model = X * [1e-6, 1, 1e6, 1] + [0, 1e9, 0, 0], Perceptron("adaline")
    for i in range(300):
        model.partial_fit(raw[i : i + 1], y[i : i + 1], classes=[0, 1, 2])
    assert model.score(raw, y) > 0.75


@pytest.mark.filterwarnings("error")
def test_separable_classes_are_separated_and_a_warm_start_keeps_them():
    apart = X + 6 * np.eye(3, 4)[y]
    model = Perceptron(warm_start=True).fit(apart, y)
    assert model.separated_.all()
    assert model.score(apart, y) == 1
    assert model.fit(apart, y).n_iter_ == 1


def test_exclusive_or_warns():
    with pytest.warns(ConvergenceWarning, match="class 1 is not linearly separable"):
        Perceptron().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])


@pytest.mark.filterwarnings("error")
def test_adaline_approaches_least_squares():
    design = np.column_stack([X, np.ones(300)])
    expected = design @ np.linalg.lstsq(design, 2 * np.eye(3)[y] - 1)[0]
    assert_allclose(Perceptron("adaline").fit(X, y).decision_function(X), expected, atol=0.05)
    slow = Perceptron("adaline", tol=None, max_iter=1000).fit(X, y)
    assert_allclose(slow.decision_function(X), expected, atol=2e-3)


def test_l1_penalty_removes_a_column_of_noise():
    model = Perceptron("adaline", penalty="l1", alpha=0.2).fit(X, y == 0)
    assert abs(model.coef_[0, 3]) < 0.05 * model.coef_[0, 0]


def test_early_stopping_and_class_weight():
    assert Perceptron(early_stopping=True).fit(X, y).score(X, y) > 0.75
    weighted = Perceptron(class_weight={0: 3, 1: 1, 2: 1}).fit(X, y)
    assert_allclose(weighted.coef_, Perceptron().fit(X, y, np.where(y == 0, 3, 1)).coef_)
    with pytest.raises(InputError, match="validation_fraction"):
        Perceptron(early_stopping=True).fit(X[:6], y[:6])
