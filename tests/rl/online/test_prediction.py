import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.tree import DecisionTreeRegressor

from occamkit import rl
from occamkit.errors import ConvergenceWarning, DataWarning, InputError, NumericalError
from occamkit.rl.online import Differentiable

# Row by row from the bottom left.
EXACT = [0.705308, 0.655308, 0.611416, 0.387925, 0.761558, 0.660274, -1]
EXACT += [0.811558, 0.867808, 0.917808, 1]
BEST = [0, 3, 3, 3, 0, 0, 0, 1, 1, 1, 0]
TREE = DecisionTreeRegressor()


def one_hot(states):
    return np.eye(11)[states[:, 0].astype(int)]


def loop(max_steps, discount=0.9):
    mdp = rl.FiniteMDP(np.ones((1, 1, 1)), [1.0], discount)
    return rl.MDPSimulator(mdp, max_steps=max_steps)


@pytest.mark.parametrize("learner", [rl.ADP, rl.MonteCarlo, rl.TD])
def test_defaults_reach_the_grid_worlds_values(learner):
    model = learner(random_state=0).fit(rl.domains.GridWorld(), BEST)
    assert_allclose(model.values_, EXACT, atol=0.05)
    assert model.visits_.sum() == model.lengths_.sum()
    assert model.checkpoints_[-1] == len(model.returns_)
    assert model.start_values_[-1] == pytest.approx(model.values_[0])


@pytest.mark.parametrize(
    "model",
    [
        rl.TD(trace_decay=0.5, steps=50_000),
        rl.TD(lambda s: sparse.csr_array(one_hot(s)), steps=100_000),
        rl.TD(regressor=TREE, trace_decay=0.5, n_sweeps=2),
        rl.MonteCarlo(one_hot, steps=20_000),
        rl.MonteCarlo(regressor=TREE),
    ],
)
def test_features_traces_and_regressors_reach_them_roughly(model):
    model.set_params(random_state=0).fit(rl.domains.GridWorld(), BEST)
    assert_allclose(model.predict(np.arange(11)), EXACT, atol=0.15)


@pytest.mark.parametrize(
    "model",
    [
        rl.ADP(),
        rl.MonteCarlo(),
        rl.MonteCarlo(np.ones_like),
        rl.MonteCarlo(regressor=TREE),
        rl.TD(learning_rate=0.5, trace_decay=0.5),
        rl.TD(regressor=TREE, n_sweeps=10),
    ],
)
def test_truncation_is_not_termination(model):
    assert_allclose(model.set_params(steps=400).fit(loop(2)).predict([0]), 10, rtol=1e-3)


def test_each_method_on_a_log_worked_by_hand():
    # Two episodes: 0 -> 1 -> end pays 0 then 0, and 1 -> end pays 1.
    log = rl.Transitions([0, 1, 1], [0, 0, 0], [0, 0, 1], [1, 1, 1], [0, 1, 1])
    assert_allclose(rl.ADP(discount=1).fit(log).values_, [0.5, 0.5])
    assert_allclose(rl.MonteCarlo(discount=1).fit(log).values_, [0, 0.5])
    td = rl.TD(discount=1, learning_rate=0.5, trace_decay=0.5, initial_value=2).fit(log)
    # The errors are 0, -2 and 0, and the second reaches state 0 through a trace of a half.
    assert_allclose(td.values_, [1.5, 1])


@pytest.mark.parametrize(("traces", "expected"), [("accumulating", 0.15), ("replacing", 0.1)])
def test_the_two_kinds_of_trace_differ_on_a_revisit(traces, expected):
    log = rl.Transitions([0, 0], [0, 0], [0, 1], [0, 0], [0, 1])
    td = rl.TD(discount=1, learning_rate=0.1, trace_decay=0.5, traces=traces).fit(log)
    assert_allclose(td.values_, expected)


def test_a_nonlinear_function_follows_its_gradient():
    square = Differentiable(lambda _, w: (w[0] ** 2, 2 * w), [1.0])
    log = rl.Transitions([0.5], [0], [3], [0.5], [1])
    td = rl.TD(regressor=square, discount=1, learning_rate=0.1).fit(log)
    assert_allclose(td.predict([0.5]), (1 + 0.1 * 2 * (3 - 1)) ** 2)
    assert_allclose(rl.TD(regressor=square, steps=1500).fit(loop(50, 0.5)).predict([0]), 2)


def test_the_classic_off_policy_divergence_is_an_error():
    log = rl.Transitions([1] * 500, [0] * 500, [1] * 500, [2] * 500)
    with pytest.raises(NumericalError, match=r"diverged.*Lower learning_rate"):
        rl.TD(lambda s: s, discount=0.9, learning_rate=0.1).fit(log)


def test_values_that_do_not_exist_are_not_reported_silently():
    with pytest.warns(ConvergenceWarning, match="Raise max_steps"):
        rl.MonteCarlo(episodes=1).fit(loop(2, discount=0.99999))
    with pytest.raises(InputError):
        rl.ADP(episodes=2).fit(loop(5, discount=1.0))
    model = rl.TD(episodes=50, start_anywhere=False, random_state=0)
    model.fit(rl.domains.GridWorld(), BEST)
    with pytest.warns(DataWarning, match="never took a step"):
        model.predict([3])
    with pytest.raises(InputError, match="whole number from 0 to 10"):
        model.predict([1.5])
    with pytest.raises(InputError, match="discrete states"):
        rl.ADP().fit(rl.domains.MountainCar())
