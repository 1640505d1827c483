import numpy as np
import pytest
from numpy.testing import assert_allclose

from occamkit import rl

gymnasium = pytest.importorskip("gymnasium")


@pytest.mark.parametrize(
    ("name", "rate", "start", "length"),
    [("MountainCar", 1, [-0.5, 0], 124), ("Acrobot", 3, [0, 0, 0, 0], 73)],
)
class TestAgainstGymnasium:
    def pair(self, name):
        env = gymnasium.make({"MountainCar": "MountainCar-v0", "Acrobot": "Acrobot-v1"}[name])
        domain = getattr(rl.domains, name)()
        assert domain.max_steps == env.spec.max_episode_steps
        return domain, env.unwrapped

    def test_a_whole_episode(self, name, rate, start, length):
        domain, env = self.pair(name)
        log = rl.collect(domain, policy=lambda s: 2 * (s[:, rate] >= 0), starts=[start])
        assert len(log) == length
        env.state = np.array(start, dtype=float)
        for t in range(length):
            _, reward, terminated, *_ = env.step(int(log.actions[t]))
            assert_allclose(log.next_states[t], env.state, atol=1e-9)
            assert (reward, terminated) == (log.rewards[t], log.terminal[t])

    def test_steps_from_anywhere_with_walls_and_limits(self, name, rate, start, length):
        domain, env = self.pair(name)
        rng = np.random.default_rng(0)
        states = rng.uniform(domain.low, domain.high, (500, len(start)))
        states[:2] = domain.low, domain.high
        actions = rng.integers(3, size=500)
        for state, action, after, *outcome in zip(
            states, actions, *domain.step(states, actions, rng), strict=True
        ):
            env.state = state
            assert list(env.step(int(action))[1:3]) == outcome
            assert_allclose(after, env.state, atol=1e-8)

    def test_starts(self, name, rate, start, length):
        domain, env = self.pair(name)
        env.reset(seed=3)
        assert_allclose(domain.start(1, np.random.default_rng(3))[0], env.state, atol=1e-7)


def test_the_fourier_features_are_the_formula():
    features = rl.domains.MountainCar().standard_basis()(np.array([[-0.35, -0.035]]))[0]
    expected = [
        np.cos(np.pi * (i / 2 + j / 4)) / np.sqrt(max(1, np.hypot(i, j)))
        for i in range(4)
        for j in range(4)
    ]
    assert_allclose(features, expected, atol=1e-12)
