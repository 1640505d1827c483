import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.tree import DecisionTreeRegressor

import occamkit as ok
from occamkit import rl
from occamkit.errors import InputError, NotFittedError, NumericalError
from occamkit.linear import Ridge
from occamkit.rl.online import (
    CountBonus,
    Differentiable,
    EpsilonGreedy,
    Geometric,
    Harmonic,
    Softmax,
)

BOTH = pytest.mark.parametrize("learner", [rl.SARSA, rl.QLearning])
TREE = DecisionTreeRegressor()


class Stepwise(rl.MDPSimulator):
    """Has a step of its own, so it cannot be compiled."""

    def step(self, *arguments):
        return super().step(*arguments)


def bandit(rewards, kind=rl.MDPSimulator, discount=0.0, max_steps=50):
    mdp = rl.FiniteMDP(np.ones((1, len(rewards), 1)), [rewards], discount)
    return kind(mdp, max_steps=max_steps)


@BOTH
@pytest.mark.parametrize("seed", range(3))
def test_defaults_find_the_grid_worlds_policy(learner, seed):
    world = rl.domains.GridWorld()
    agent = learner(random_state=seed).fit(world)
    assert rl.evaluate_policy(world.mdp, agent).values[0] > 0.705308 - 0.05
    assert agent.start_values_[-1] == pytest.approx(0.705308, abs=0.05)
    assert agent.returns_[-1000:].mean() > agent.returns_[:10].mean()
    assert agent.visits_.sum() == agent.lengths_.sum()


@pytest.mark.parametrize("kind", [rl.MDPSimulator, Stepwise])
@pytest.mark.parametrize(("learner", "ahead"), [(rl.SARSA, 1.0), (rl.QLearning, 2.0)])
def test_sarsa_values_its_exploration_and_q_learning_does_not(learner, ahead, kind):
    agent = learner(exploration=EpsilonGreedy(1), steps=1500, random_state=0)
    agent.fit(bandit([0, 1], kind, discount=0.5, max_steps=3))
    # Episodes of three steps would earn less, if the cut were an end.
    assert_allclose(agent.q_values_[0], np.array([0, 1]) + 0.5 * ahead, atol=0.06)


@BOTH
@pytest.mark.parametrize("kind", [rl.MDPSimulator, Stepwise])
def test_traces_carry_a_reward_back_along_the_episode(learner, kind):
    chain = np.eye(4, k=1)[:, None]
    simulator = kind(rl.FiniteMDP(chain, [0, 0, 0, 1], 0.9, terminal=[3]), 0)
    agent = learner(learning_rate=0.5, trace_decay=0.8, episodes=1).fit(simulator)
    assert_allclose(agent.q_values_[:, 0], 0.5 * 0.72 ** np.array([3, 2, 1, 0]))


@pytest.mark.parametrize("kind", [rl.MDPSimulator, Stepwise])
def test_q_learning_cuts_its_traces_when_it_explores(kind):
    chances = np.zeros((2, 2, 2))
    chances[0, :, 1] = 1
    mdp = rl.FiniteMDP(chances, [[0, -np.inf], [0, 1]], 1.0, terminal=[1])
    settings = {"exploration": EpsilonGreedy(1), "trace_decay": 1, "steps": 1000, "random_state": 0}
    for learner, value in ((rl.QLearning, 1.0), (rl.SARSA, 0.5)):
        assert learner(**settings).fit(kind(mdp, 0)).q_values_[0, 0] == pytest.approx(
            value, abs=0.07
        )


@pytest.mark.parametrize(
    ("exploration", "shares"),
    [
        (EpsilonGreedy(0.3), [0.1, 0.45, 0, 0.45]),
        (Softmax(0.5), softmax([0, 2, -np.inf, 2])),
        (Softmax(1e-9), [0, 0.5, 0, 0.5]),
    ],
)
def test_exploration_takes_actions_in_the_stated_shares(exploration, shares):
    agent = rl.QLearning(exploration=exploration, initial_value=5, learning_rate=1, steps=50_000)
    agent.set_params(random_state=0).fit(bandit([0, 1, -np.inf, 1]))
    assert_allclose(agent.visits_[0] / agent.visits_.sum(), shares, atol=0.01)


def test_a_count_bonus_tries_a_worse_action_logarithmically_often():
    agent = rl.QLearning(exploration=CountBonus(2), steps=20_000).fit(bandit([0, 1]))
    assert agent.visits_[0, 0] == pytest.approx(4 * np.log(20_000), rel=0.12)


@pytest.mark.parametrize("basis", [None, rl.TileCoding(), lambda s: 2 + s])
def test_optimism_makes_a_greedy_learner_try_everything(basis):
    agent = rl.SARSA(basis, exploration=EpsilonGreedy(0), initial_value=9, steps=200)
    assert agent.set_params(random_state=0).fit(bandit([1, 2, 3, 5, 4])).predict([0]) == [3]


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        (Harmonic(0.5, 2, power=0.7), 0.5 / (1 + np.arange(4) / 2) ** 0.7),
        (Geometric(0.5, 0.5, floor=0.1, per="step"), [0.5, 0.25, 0.125, 0.1]),
        (Geometric(0.5, 0.5), [0.5, 0.5, 0.25, 0.25]),
    ],
)
@pytest.mark.parametrize("kind", [rl.MDPSimulator, Stepwise])
def test_schedules(schedule, rates, kind):
    agent = rl.QLearning(learning_rate=schedule, episodes=2).fit(bandit([1], kind, max_steps=2))
    assert_allclose(agent.q_values_, 1 - np.prod(1 - np.array(rates)))


def test_rewards_by_outcome_are_sampled():
    mdp = rl.FiniteMDP(np.tile([0.25, 0.75], (2, 1, 1)), np.tile([4.0, 0.0], (2, 1, 1)), 0.0)
    agent = rl.QLearning(episodes=4000, max_steps=1, random_state=0).fit(rl.MDPSimulator(mdp))
    assert set(agent.returns_) == {0, 4}
    assert agent.returns_.mean() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    "agent",
    [
        rl.QLearning(steps=50_000),
        rl.QLearning(lambda s: np.hstack([s, 1 - s]), steps=3000, exploration=EpsilonGreedy(0.5)),
        rl.QLearning(regressor=TREE, episodes=80, max_steps=10, n_sweeps=4),
        rl.SARSA(regressor=TREE, episodes=80, max_steps=10, n_sweeps=4),
    ],
)
def test_unavailable_actions_are_neither_taken_nor_predicted(agent):
    robot = rl.domains.RecyclingRobot()
    agent.set_params(random_state=0).fit(robot)
    assert_array_equal(agent.predict([0, 1]), rl.solve(robot.mdp).policy)
    assert_array_equal(agent.q_values([0, 1]) > -np.inf, robot.mdp.available)
    assert agent.predict([0], available=[[0, 1, 0]]) == [1]


def test_fitted_q_iteration_on_a_log_solves_the_bellman_equation():
    log = rl.Transitions([0, 0, 1, 1], [0, 1, 0, 1], [0, 0, 0, 1], [0, 1, 0, 1])
    agent = rl.QLearning(regressor=TREE, discount=0.5, n_sweeps=25).fit(log)
    assert_allclose(agent.q_values([0, 1]), [[0.5, 1], [0.5, 2]], atol=1e-4)
    with pytest.raises(InputError, match="never takes action 0"):
        agent.fit(log[log.actions == 1])


def test_a_differentiable_function_learns_each_action():
    cube = Differentiable(lambda _, w: (w[0] ** 3, 3 * w**2), [1.0])
    agent = rl.QLearning(regressor=cube, exploration=EpsilonGreedy(1), steps=600, random_state=0)
    assert_allclose(agent.fit(bandit([1, 2], discount=0.5)).q_values([0]), [[3, 4]], atol=1e-3)


@pytest.mark.parametrize("tabular", [True, False])
def test_divergence_names_the_remedy_and_leaves_no_model(tabular):
    domain = rl.domains.GridWorld() if tabular else rl.domains.MountainCar()
    agent = rl.QLearning(learning_rate=5, random_state=0)
    with pytest.raises(NumericalError, match=r"diverged.*Lower learning_rate"):
        agent.fit(domain)
    with pytest.raises(NotFittedError):
        agent.predict([0])


@pytest.mark.parametrize(
    "wrong",
    [
        {"discount": 1.5},
        {"steps": 0},
        {"trace_decay": 2},
        {"exploration": 0.1},
        {"learning_rate": "fast"},
        {"initial_value": np.nan},
        {"regressor": Ridge},
    ],
)
def test_bad_arguments_are_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        rl.SARSA(**wrong).fit(rl.domains.GridWorld())


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        (rl.QLearning(exploration=Softmax(Geometric()), steps=500), "RecyclingRobot"),
        (rl.SARSA(exploration=CountBonus(), learning_rate=Harmonic(0.1), episodes=1), "Pendulum"),
        (rl.SARSA(rl.domains.Acrobot().standard_basis(), exploration=EpsilonGreedy()), "Acrobot"),
        (rl.QLearning(regressor=Ridge(1.0), episodes=3, n_sweeps=1), "Pendulum"),
        (rl.TD(episodes=3), "Pendulum"),
        (rl.MonteCarlo(episodes=3), "Pendulum"),
        (rl.ADP(steps=500), "RecyclingRobot"),
    ],
)
def test_fitted_learners_repeat_and_are_saved(agent, name, tmp_path):
    domain = getattr(rl.domains, name)()
    states = domain.start(5, np.random.default_rng(0))
    agent.set_params(random_state=0, max_steps=20, steps=agent.steps or 40)
    ok.save(agent.fit(domain), tmp_path / "agent.occam")
    loaded = ok.load(tmp_path / "agent.occam")
    read = "q_values" if hasattr(agent, "q_values") else "predict"
    assert_array_equal(getattr(loaded, read)(states), getattr(agent.fit(domain), read)(states))


def test_an_action_that_a_log_allows_but_never_takes_is_named():
    log = rl.Transitions([0, 1], [0, 1], [0, 1], [1, 0], next_available=np.ones((2, 3)))
    with pytest.raises(InputError, match="never takes action 2"):
        rl.QLearning(regressor=DecisionTreeRegressor(), discount=0.9).fit(log)
