import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamkit import rl
from occamkit.errors import InputError


class Countdown(rl.Simulator):
    """Action a subtracts a + 1 and pays as much. State 1 forbids action 1, and 0 is the end."""

    n_actions, discount, max_steps = 2, 0.5, 100
    low, high = np.array([0.0]), np.array([6.0])

    def start(self, n, rng):
        return np.full((n, 1), 6.0)

    def step(self, states, actions, rng):
        after = states - 1 - actions[:, None]
        return after, actions + 1.0, after[:, 0] <= 0

    def available(self, states):
        return np.c_[np.ones(len(states), bool), states[:, 0] != 1]


def always(action):
    return lambda states: np.full(len(states), action)


def test_random_episodes_are_contiguous_and_take_only_allowed_actions():
    log = rl.collect(Countdown(), 50, random_state=0)
    assert_array_equal(log.next_states[log.terminal], np.zeros((50, 1)))
    assert_array_equal(log.next_states[~log.terminal], log.states[1:][np.diff(log.episodes) == 0])
    assert_array_equal(log.next_available[:, 1], log.next_states[:, 0] != 1)


def test_a_cut_is_not_terminal():
    log = rl.collect(Countdown(), 3, always(0), max_steps=2)
    assert (len(log), log.terminal.any()) == (6, False)


def test_epsilon_is_the_share_of_random_actions():
    log = rl.collect(Countdown(), 4000, always(0), epsilon=0.4, max_steps=1, random_state=0)
    assert_allclose(log.actions.mean(), 0.2, atol=0.02)


def test_evaluate_sums_rewards_for_simulators_and_adapters():
    class Adapter:
        n_actions, discount, max_steps = 2, 0.5, 100

        def run_episodes(self, choose, episodes, max_steps, rng):
            return rl.collect(Countdown(), episodes, choose, max_steps=max_steps)

    for domain in (Countdown(), Adapter()):
        result = rl.evaluate(domain, always(1), episodes=2)
        assert (result.returns.tolist(), result.lengths.tolist()) == ([6, 6], [3, 3])
        assert_allclose(result.discounted_returns, 2 + 1 + 0.5)
        assert result.terminated.all()


def test_a_forbidden_action_is_named():
    with pytest.raises(InputError, match=r"action 1 in state \[1.0\]"):
        rl.evaluate(Countdown(), np.ones(7, dtype=int), starts=[3.0])


def test_joined_logs_keep_their_episodes_apart():
    log = rl.collect(Countdown(), 2, always(1))
    assert rl.Transitions.concatenate([log, log]).episodes.tolist() == sorted([0, 1, 2, 3] * 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rewards": [1, np.nan]}, "rewards is missing or infinite at row 1"),
        ({"actions": [0]}, r"actions has shape \(1,\), but states has 2 rows"),
        ({"actions": ["a", "b"]}, "TablePolicy"),
        ({"next_states": np.ones((2, 3))}, r"needs \(n, 1\)"),
        ({"terminal": [0, 2]}, "neither true nor false at row 1"),
        ({"discounts": [1, 1.5]}, "not from 0 to 1 at row 1"),
        ({"n_actions": 1}, "not an index below 1 at row 1"),
        ({"next_available": [[1, 1], [0, 0]]}, "allows no action at row 1"),
    ],
)
def test_bad_logs_are_refused(change, message):
    good = {"states": [0, 1], "actions": [0, 1], "rewards": [0, 0], "next_states": [1, 0]}
    with pytest.raises(InputError, match=message):
        rl.Transitions(**good | change)


class Loose(rl.Simulator):
    """Edits its states in place, and flags the end with 0 and 1."""

    n_actions, discount, max_steps = 1, 1.0, 10
    low, high = np.zeros(1), np.full(1, 3.0)

    def step(self, states, actions, rng):
        states -= 1
        return states, [1] * len(states), (states[:, 0] == 0).astype(int)

    def start(self, n, rng):
        return np.arange(1.0, n + 1)[:, None]


def test_a_loosely_written_simulator_is_run_correctly():
    log = rl.collect(Loose(), 3)
    assert log.states[:, 0].tolist() == [1, 2, 1, 3, 2, 1]
    assert log.next_states[:, 0].tolist() == [0, 1, 0, 2, 1, 0]
    assert rl.evaluate(Loose(), None, 3).returns.tolist() == [1, 2, 3]
    assert rl.rollout_values(Loose(), [1, 2, 3]).tolist() == [[1], [2], [3]]


def test_every_listed_name_exists():
    for package in (rl, rl.domains):
        assert all(hasattr(package, name) for name in dir(package))
    assert {"LSPI", "domains", "rollout_values"} <= set(dir(rl))


def test_a_simulator_without_a_time_limit_needs_one():
    simulator = Countdown()
    simulator.max_steps = None
    with pytest.raises(InputError, match="max_steps"):
        rl.collect(simulator)
    assert len(rl.collect(simulator, 1, max_steps=2)) == 2
