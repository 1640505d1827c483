import importlib
import sys
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamkit import rl
from occamkit.errors import InputError

gymnasium = pytest.importorskip("gymnasium")
spaces = gymnasium.spaces
check_env = importlib.import_module("gymnasium.utils.env_checker").check_env

SINGLE_AGENT = (
    *("GridWorld", "RecyclingRobot", "ChainWalk", "LoadBalancing", "Pendulum"),
    *("MountainCar", "Acrobot", "Bicycle", "Tetris"),
)


class Echo(gymnasium.Env):
    """Shows random observations, and pays the sum of the action."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.observation_space.sample(), np.sum(action), False, False, {}


@pytest.mark.parametrize("name", [*SINGLE_AGENT, "continuous"])
def test_every_single_agent_domain_passes_check_env(name):
    continuous = name == "continuous"
    domain = rl.domains.Pendulum(continuous=True) if continuous else getattr(rl.domains, name)()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        # Gymnasium advises a range of ±1 for actions, and ours are in newtons.
        warnings.filterwarnings("ignore", ".*symmetric and normalized")
        check_env(rl.to_gymnasium(domain))


def test_an_exported_domain_tells_truncation_from_termination():
    env = rl.to_gymnasium(rl.domains.MountainCar(), max_steps=2)
    env.reset(seed=0)
    assert [env.step(1)[2:4] for _ in range(2)] == [(False, False), (False, True)]
    env = rl.to_gymnasium(rl.domains.GridWorld(start=(4, 3)), max_steps=1)
    env.reset(seed=0)
    with pytest.raises(InputError, match="from 0 to 3"):
        env.step(4)
    assert env.step(0)[1:4] == (1.0, True, False)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_an_unavailable_action_is_masked_and_replaced():
    mdp = rl.FiniteMDP(np.ones((1, 3, 1)), [[1, 2, -np.inf]], 0.9)
    env = rl.to_gymnasium(rl.MDPSimulator(mdp))
    assert_array_equal(env.reset(seed=0)[1]["action_mask"], [1, 1, 0])
    _, reward, _, _, info = env.step(2)
    assert (reward, info["action"]) == (2, 1)


@pytest.mark.parametrize(
    ("space", "low", "high", "sizes"),
    [
        (spaces.Discrete(3, start=-1), [-1], [1], [3]),
        (spaces.MultiDiscrete([2, 3], start=[5, -2]), [5, -2], [6, 0], [2, 3]),
        (spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2)]), [0] * 3, [1] * 3, [2] * 3),
        (spaces.Dict(a=spaces.Box(0, 1, (1, 2)), b=spaces.Discrete(4)), [0] * 3, [1, 1, 3], None),
    ],
)
def test_observations_keep_their_numbers_and_learners_run_on_them(space, low, high, sizes):
    env = Echo(space, spaces.Discrete(3, start=-1))
    domain = rl.from_gymnasium(env)
    assert_array_equal([domain.low, domain.high], [low, high])
    assert_array_equal(domain.sizes, sizes)
    log, again = (rl.collect(domain, 2, max_steps=60, random_state=0) for _ in range(2))
    assert_array_equal(log.states, again.states)
    assert_allclose([log.states.min(axis=0), log.states.max(axis=0)], [low, high], atol=0.1)
    assert_array_equal(log.rewards, log.actions - 1)
    agent = rl.QLearning(discount=0, steps=1, max_steps=500, random_state=0)
    assert np.mean(agent.fit(env).predict(log.states) == 2) > 0.9


def test_a_box_of_actions_becomes_a_grid_on_request():
    env = Echo(spaces.Discrete(2), spaces.Box(np.float32([0, -1]), np.float32([2, 1])))
    with pytest.raises(InputError, match="action_levels=5"):
        rl.from_gymnasium(env)
    actions = rl.from_gymnasium(env, action_levels=3).actions
    assert_array_equal(actions, [[x, y] for x in (0, 1, 2) for y in (-1, 0, 1)])
    assert all(map(env.action_space.contains, actions))


def test_a_time_limit_is_not_a_terminal_step():
    env = Echo(spaces.Discrete(1), spaces.Discrete(1, start=1))
    env = gymnasium.wrappers.TimeLimit(env, 2)
    log = rl.collect(rl.from_gymnasium(env), 3, random_state=0)
    assert_array_equal(log.episodes, [0, 0, 1, 1, 2, 2])
    assert not log.terminal.any()
    agent = rl.SARSA(discount=0.9, learning_rate=1, steps=200).fit(env)
    assert_allclose(agent.q_values_, 10, rtol=1e-6)
    assert rl.collect(rl.from_gymnasium("CartPole-v1"), 3, random_state=0).terminal.sum() == 3


def test_a_table_finds_the_shortest_way_across_the_lake():
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    agent = rl.QLearning(initial_value=1, steps=3000, random_state=0).fit(env)
    result = rl.evaluate(rl.from_gymnasium(env), agent, 1)
    assert (result.returns[0], result.lengths[0]) == (1, 6)


def test_refusals(monkeypatch):
    with pytest.raises(InputError, match="cannot make 'Nowhere-v0'"):
        rl.from_gymnasium("Nowhere-v0")
    with pytest.raises(InputError, match="fixed length"):
        rl.from_gymnasium(Echo(spaces.Text(5), spaces.Discrete(2)))
    with pytest.raises(InputError, match="MDPSimulator"):
        rl.to_gymnasium(rl.domains.GridWorld().mdp)
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    monkeypatch.delitem(sys.modules, "occamkit.rl.gym")
    with pytest.raises(ImportError, match=r"\.\[gym\]"):
        importlib.import_module("occamkit.rl.gym")


def test_learners_keep_to_an_action_mask():
    # The missing action's value would stay at 0, above the others.
    mdp = rl.FiniteMDP(np.full((2, 3, 2), 0.5), [[-1, -2, -np.inf], [-np.inf, -2, -1]], 0.5)
    domain = rl.from_gymnasium(rl.to_gymnasium(rl.MDPSimulator(mdp, max_steps=50)))
    log = rl.collect(domain, 1, random_state=0)
    assert mdp.available[log.states[:, 0].astype(int), log.actions].all()
    assert_array_equal(log.next_available, mdp.available[log.next_states[:, 0].astype(int)])
    agent = rl.QLearning(discount=0.5, steps=200, random_state=0).fit(domain)
    assert_array_equal(agent.predict([0, 1]), [0, 2])
    assert_allclose(agent.q_values_, [[-2, -3, -np.inf], [-np.inf, -3, -2]], atol=0.05)
    heedless = rl.from_gymnasium(domain.env, action_mask=False)
    assert rl.collect(heedless, 1, random_state=0).next_available is None


@pytest.mark.parametrize("use", [rl.to_gymnasium, rl.SARSA().fit])
def test_one_agent_may_not_move_for_two_players(use):
    for game in (rl.domains.Soccer(), rl.domains.Othello()):
        with pytest.raises(InputError, match="two players"):
            use(game)


def test_the_time_limit_of_an_unregistered_environment_is_heeded():
    env = gymnasium.wrappers.TimeLimit(Echo(spaces.Discrete(1), spaces.Discrete(1)), 1200)
    env = gymnasium.wrappers.TimeLimit(env, 1500)
    domain = rl.from_gymnasium(gymnasium.wrappers.RecordEpisodeStatistics(env))
    assert domain.max_steps == len(rl.collect(domain, 1)) == 1200


def test_an_environment_may_change_the_action_that_it_is_given():
    class Halving(Echo):
        def step(self, action):
            action /= 2
            return super().step(action)

    domain = rl.from_gymnasium(Halving(spaces.Discrete(1), spaces.Box(0, 4)), action_levels=2)
    assert_array_equal(rl.collect(domain, 1, [1], max_steps=3).rewards, [2, 2, 2])


def test_a_mask_stays_with_its_step():
    class Turns(Echo):
        """One observation, whose two actions are allowed in turn."""

        def reset(self, *, seed=None, options=None):
            self.mask = np.array([1, 0])
            return 0, {"action_mask": self.mask}

        def step(self, action):
            assert self.mask[action]
            self.mask[:] = 1 - self.mask
            return 0, action, False, False, {"action_mask": self.mask}

    domain = rl.from_gymnasium(Turns(spaces.Discrete(1), spaces.Discrete(2)))
    assert_array_equal(rl.collect(domain, 1, max_steps=4).next_available, [[0, 1], [1, 0]] * 2)
    agent = rl.QLearning(discount=0.5, steps=2000, max_steps=10, random_state=0).fit(domain)
    assert_allclose(agent.q_values_, [[2 / 3, 4 / 3]], atol=0.01)


def test_a_box_of_integers_is_discrete():
    env = Echo(spaces.Box(-1, 1, (2,), np.int8), spaces.Box(-2, 1, (1,), np.int64))
    domain = rl.from_gymnasium(env)
    assert_array_equal(domain.sizes, [3, 3])
    assert_array_equal(domain.actions, [[-2], [-1], [0], [1]])
    assert_array_equal(rl.from_gymnasium(env, action_levels=9).actions, domain.actions)
    assert_array_equal(rl.from_gymnasium(env, action_levels=2).actions, [[-2], [1]])
    endless = rl.from_gymnasium(Echo(spaces.Box(0, np.inf, (1,), np.int64), spaces.Discrete(2)))
    assert (endless.sizes, endless.high[0]) == (None, np.inf)
