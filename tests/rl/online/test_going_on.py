"""Learning from logs, from a counted model and with a network, and going on afterwards."""

import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeRegressor

import occamkit as ok
from occamkit import rl
from occamkit.errors import InputError
from occamkit.mlp import MLPRegressor

from ... import warm

CHAIN, ROBOT = rl.domains.ChainWalk(4), rl.domains.RecyclingRobot()
WALKS = rl.collect(CHAIN, 20, max_steps=25, random_state=0)
# Action a leads to state a, and staying in state 1 pays 1.
SWITCH = rl.Transitions([0, 0, 1, 1], [0, 1, 0, 1], [0, 0, 0, 1], [0, 1, 0, 1])


def one_hot(states):
    return states == np.arange(4)


def counted_q(log, discount):
    """Return the optimal Q of the log's own frequencies, by plain value iteration."""
    here, there = log.states[:, 0].astype(int), log.next_states[:, 0].astype(int)
    q, counts = np.zeros((2, 4, 2))
    np.add.at(counts, (here, log.actions), 1)
    for _ in range(300):
        targets, q = log.rewards + discount * q[there].max(axis=1), np.zeros((4, 2))
        np.add.at(q, (here, log.actions), targets / counts[here, log.actions])
    return q


@pytest.mark.parametrize(
    ("agent", "tolerance"),
    [(rl.QLearning(), 0.02), (rl.QLearning(one_hot), 0.1), (rl.ActiveADP(), 1e-5)],
)
@pytest.mark.parametrize("in_parts", [False, True])
def test_a_log_gives_the_values_of_its_own_frequencies(agent, tolerance, in_parts):
    agent.set_params(discount=0.9, random_state=0)
    if in_parts:
        # The second log has states that the first lacks.
        low = np.maximum(WALKS.states, WALKS.next_states)[:, 0] < 3
        agent.fit(WALKS[low]).partial_fit(WALKS[~low])
    else:
        agent.fit(WALKS)
    assert_allclose(agent.q_values(range(4)), counted_q(WALKS, 0.9), atol=tolerance)


@pytest.mark.parametrize("learner", [rl.QLearning, rl.ActiveADP])
def test_an_action_that_a_log_never_tried_in_a_state_does_not_win_there(learner):
    log = rl.Transitions([0, 0, 1], [0, 1, 1], [-3, -1, -1], [0, 1, 1])
    agent = learner(discount=0.5).fit(log)
    assert_allclose(agent.q_values_, [[-4, -2], [-np.inf, -2]], atol=1e-3)
    assert_array_equal(agent.visits_, [[1, 1], [0, 1]])


def test_traces_on_a_log_stop_at_an_action_that_is_not_greedy():
    settings = {"discount": 1, "trace_decay": 1, "learning_rate": 0.5, "n_sweeps": 1}
    good = rl.Transitions([0, 1], [0, 0], [0, 8], [1, 2], [0, 1], n_actions=2)
    agent = rl.QLearning(**settings).fit(good)
    assert_allclose(agent.q_values_[:2, 0], [4, 4])
    bad = rl.Transitions([0, 1], [1, 1], [0, -8], [1, 2], [0, 1])
    # In either order of the two episodes, the loss of 8 stays in state 1.
    assert agent.partial_fit(bad).q_values_[0, 1] in (2, 3)


def test_a_learned_model_finds_the_grid_worlds_policy_in_few_steps():
    world = rl.domains.GridWorld()
    agent = rl.ActiveADP(steps=4000, initial_value=1, random_state=0).fit(world)
    assert rl.evaluate_policy(world.mdp, agent).values[0] > 0.705308 - 0.03
    assert agent.visits_.sum() == agent.lengths_.sum()
    assert_allclose(rl.solve(agent.mdp_).q_values[:-1], agent.q_values_, atol=1e-5)


def test_a_learned_model_keeps_to_available_actions_and_needs_a_table():
    agent = rl.ActiveADP(steps=3000, max_steps=50, random_state=0).fit(ROBOT)
    assert_array_equal(agent.predict([0, 1]), rl.solve(ROBOT.mdp).policy)
    assert_array_equal(agent.visits_ > 0, ROBOT.mdp.available)
    with pytest.raises(InputError, match="discrete states"):
        agent.fit(rl.domains.Pendulum())


def test_a_network_solves_the_bellman_equation_of_a_log():
    agent = rl.QLearning(regressor=MLPRegressor(16, random_state=0), discount=0.5, random_state=0)
    assert_allclose(agent.fit(SWITCH).q_values([0, 1]), [[0.5, 1], [0.5, 2]], atol=0.05)


def test_a_network_gives_a_small_gap_between_actions_at_its_true_size():
    states = np.linspace(-1, 1, 200).repeat(2)
    actions = np.arange(400) % 2
    rewards = 10 * np.sin(3 * states) + 0.1 * (actions == (states > 0))
    log = rl.Transitions(states, actions, rewards, states, np.ones(400, bool))
    agent = rl.QLearning(regressor=MLPRegressor(32), discount=0.9, random_state=0).fit(log)
    asked = np.array([-0.9, -0.7, -0.5, -0.3, 0.3, 0.5, 0.7, 0.9])
    assert_array_equal(agent.predict(asked), asked > 0)
    assert_allclose(np.ptp(agent.q_values(asked), axis=1), 0.1, atol=0.07)


def test_a_network_finds_the_values_of_a_short_log():
    log = rl.Transitions([0, 1, 2], [0, 0, 0], [1, 0, 8], [1, 2, 3], [0, 0, 1])
    found = rl.TD(regressor=MLPRegressor(16, random_state=0), discount=0.5).fit(log)
    assert_allclose(found.predict([0, 1, 2]), [3, 4, 8], atol=0.05)


def test_a_network_learns_while_acting():
    network = MLPRegressor(16, random_state=0)
    agent = rl.QLearning(regressor=network, discount=0.5, steps=3000, max_steps=20, n_sweeps=3)
    assert_array_equal(agent.set_params(random_state=0).fit(CHAIN).predict(range(4)), [1, 1, 0, 0])


@pytest.mark.parametrize(
    "learner",
    [
        rl.ADP(),
        rl.TD(),
        rl.TD(lambda s: s == np.arange(11), learning_rate=rl.Harmonic(0.5, 10, per="step")),
        rl.MonteCarlo(),
        rl.MonteCarlo(lambda s: np.hstack([s**0, s])),
        rl.MonteCarlo(regressor=DecisionTreeRegressor()),
    ],
)
def test_two_logs_in_turn_give_the_values_of_both_together(learner):
    log = rl.collect(rl.domains.GridWorld(), 30, max_steps=10_000, random_state=0)
    learner.set_params(discount=0.9)
    states = np.unique(log.states)
    together = learner.fit(log).predict(states)
    learner.fit(log[log.episodes < 20]).partial_fit(log[log.episodes >= 20])
    assert_allclose(learner.predict(states), together, atol=1e-4)
    assert learner.lengths_.sum() == len(log)


@pytest.mark.parametrize("basis", [None, one_hot])
def test_a_learning_rate_goes_on_falling(basis):
    bandit = rl.MDPSimulator(rl.FiniteMDP(np.ones((1, 1, 1)), [1.0], 0.0), max_steps=1)
    agent = rl.SARSA(basis, learning_rate=rl.Geometric(0.5, 0.5), episodes=2)
    agent.partial_fit(bandit).partial_fit(bandit)
    assert_allclose(agent.q_values([0]), 1 - np.prod(1 - 0.5 ** np.arange(1, 5)))
    assert_array_equal(agent.checkpoints_, [1, 2, 3, 4])


def test_going_on_takes_new_episodes_and_a_refusal_loses_nothing():
    agent = rl.TD(episodes=10, random_state=0).fit(CHAIN).partial_fit(CHAIN)
    assert (agent.returns_[:10] != agent.returns_[10:]).any()
    values = agent.values_.copy()
    for domain in (rl.domains.Pendulum(), rl.domains.ChainWalk(3)):
        with pytest.raises(InputError, match="all fit"):
            agent.partial_fit(domain)
    with pytest.raises(InputError, match="chose action"):
        agent.partial_fit(CHAIN, lambda states: np.where(states[:, 0] == 3, 9, 1))
    assert_array_equal(agent.values_, values)


GO_ON = """
import pathlib, sys
import numpy as np
import occamkit as ok
for path in pathlib.Path(sys.argv[1]).glob("*.occam"):
    agent = ok.load(path)
    said = [agent.q_values(range(4))]
    if hasattr(agent, "partial_fit"):
        said.append(agent.partial_fit(ok.rl.domains.ChainWalk(4)).q_values(range(4)))
    np.save(path.with_suffix(".npy"), said)
"""


def test_saved_learners_answer_and_go_on_alike_in_another_process(tmp_path):
    short = {"steps": 300, "max_steps": 20, "discount": 0.9, "random_state": 0}
    agents = [
        rl.QLearning(**short).fit(WALKS),
        rl.ActiveADP(**short).fit(CHAIN),
        rl.QLearning(regressor=MLPRegressor(8, random_state=0), **short).fit(CHAIN),
        rl.LSPI(rl.StateActionBasis(ok.basis.Polynomial(4, include_bias=True))).fit(WALKS),
    ]
    for i, agent in enumerate(agents):
        ok.save(agent, tmp_path / f"{i}.occam")
    subprocess.run([warm.python(), "-c", GO_ON, tmp_path], check=True)
    for i, agent in enumerate(agents):
        said = [agent.q_values(range(4))]
        if hasattr(agent, "partial_fit"):
            said.append(agent.partial_fit(CHAIN).q_values(range(4)))
        assert_array_equal(np.load(tmp_path / f"{i}.npy"), said)


@pytest.mark.parametrize("learner", [rl.QLearning, rl.TD, rl.MonteCarlo])
def test_the_learners_seed_reaches_a_regressor_that_has_none(learner):
    tree = DecisionTreeRegressor(splitter="random", max_depth=3)
    car = rl.domains.MountainCar()
    fits = [
        learner(regressor=tree, discount=0.5, steps=60, max_steps=10, random_state=0).fit(car)
        for _ in range(2)
    ]
    assert_array_equal(*(one.start_values_ for one in fits))
    assert tree.random_state is None


def test_one_seed_gives_one_network():
    agent = rl.QLearning(regressor=MLPRegressor(), steps=150, max_steps=25, random_state=0)
    assert_array_equal(agent.fit(CHAIN).q_values([0, 1]), agent.fit(CHAIN).q_values([0, 1]))


def test_going_on_from_a_log_keeps_the_discount():
    agent = rl.ActiveADP(steps=50, random_state=0).fit(CHAIN)
    assert agent.partial_fit(WALKS).discount_ == CHAIN.discount
    with pytest.raises(InputError, match="no discount"):
        agent.fit(WALKS)
