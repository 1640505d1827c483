import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import occamkit as ok
from occamkit import rl
from occamkit.errors import DataWarning, InputError
from occamkit.rl.rollout import rollout_values
from occamkit.rl.rollout._policy import decision_values
from occamkit.rvm import RVMClassifier, RVMRegressor
from occamkit.svm import SVC

TREE = DecisionTreeClassifier(random_state=0)


class Threshold(rl.Simulator):
    """One step, in which action 1 is right above 0.3. Nothing matters below -0.5."""

    n_actions, discount, max_steps = 2, 1.0, 1
    low, high = np.array([-1.0]), np.array([1.0])

    def start(self, n, rng):
        return rng.uniform(-1, 1, (n, 1))

    def step(self, states, actions, rng):
        right = (actions == (states[:, 0] > 0.3)) & (states[:, 0] > -0.5)
        return states, right * 1.0, np.ones(len(states), bool)


def test_rollouts_estimate_the_exact_action_values():
    robot = rl.domains.RecyclingRobot()
    best = rl.solve(robot.mdp)
    q = rollout_values(robot, [0, 1], best, n_rollouts=500, horizon=80, random_state=0)
    assert_allclose(q, best.q_values, atol=0.6)


@pytest.mark.parametrize("classifier", [SVC(C=10, gamma=1.0), RVMClassifier(gamma=1.0)])
def test_our_machines_balance_the_pendulum_and_are_saved(classifier, tmp_path):
    pendulum = rl.domains.Pendulum()
    agent = rl.RCPI(classifier, region=([-1, -2], [1, 2]), n_iter=1, random_state=0).fit(pendulum)
    result = rl.evaluate(pendulum, agent, 20, max_steps=300, random_state=1)
    assert not result.terminated.any()
    assert agent.scores_[0] < -0.5
    ok.save(agent, tmp_path / "agent.occam")
    states = agent.states_[0]
    assert_array_equal(ok.load(tmp_path / "agent.occam").predict(states), agent.predict(states))


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_the_direct_kernel_sum_is_the_machines_own_decision(kernel):
    X = 3 + np.random.default_rng(0).normal(size=(40, 2))
    y = X[:, 0] > X[:, 1]
    svm, rvm = (machine(kernel=kernel, gamma=0.2).fit(X, y) for machine in (SVC, RVMClassifier))
    assert_allclose(decision_values(svm, X), svm.decision_function(X), atol=1e-8)
    assert_allclose(decision_values(rvm, X), rvm.predict_latent(X).mean(), atol=1e-8)


@pytest.mark.parametrize(
    "directed",
    [{"sampling": "support"}, {"sampling": "advantage", "regressor": DecisionTreeRegressor()}],
)
def test_directed_sampling_gathers_at_the_boundary(directed):
    agent = rl.RCPI(SVC(C=100), n_iter=2, random_state=0, **directed).fit(Threshold())
    before, after = np.mean(np.abs(agent.states_[:, :, 0] - 0.3) < 0.2, axis=1)
    assert before < 0.3
    assert after > 0.5
    assert_array_equal(agent.predict([0.25, 0.35]), [0, 1])
    assert_allclose(agent.advantages_, np.tanh(0.5) * (agent.states_[:, :, 0] > -0.5))


@pytest.mark.parametrize("sampling", ["uniform", "visited"])
def test_any_classifier_on_a_finite_domain_with_unavailable_actions(sampling):
    robot = rl.domains.RecyclingRobot()
    agent = rl.RCPI(TREE, n_states=20, n_rollouts=100, n_iter=2, sampling=sampling, random_state=0)
    assert_array_equal(agent.fit(robot).predict([0, 1]), rl.solve(robot.mdp).policy)
    assert agent.scores_[agent.best_iteration_] == agent.scores_[1:].max()


def test_a_policy_worse_than_the_first_warns():
    agent = rl.RCPI(TREE, region=([0.5], [1]), n_iter=1, random_state=0)
    with pytest.warns(DataWarning, match="as well as the first"):
        agent.fit(Threshold(), lambda s: s[:, 0] > 0.3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"region": ([-1], [-0.6])}, "No action stood out"),
        ({"region": (1, 0)}, "region must be"),
        ({"sampling": "support"}, "relevance vectors"),
        ({"regressor": RVMRegressor()}, "both or neither"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(InputError, match=message):
        rl.RCPI(TREE, random_state=0, **settings).fit(Threshold())
