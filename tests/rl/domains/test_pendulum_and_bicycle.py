import numpy as np
from numpy.testing import assert_allclose

from occamkit import rl

RNG = np.random.default_rng(0)


def test_pendulum_step_matches_the_reference():
    for pendulum, action in (
        (rl.domains.Pendulum(None), 2),
        (rl.domains.Pendulum(None, continuous=True), 50.0),
    ):
        after, _, ended = pendulum.step(np.array([[0.1, 0.0]]), np.array([action]), RNG)
        assert_allclose(after, [[0.064256, -0.725636]], atol=1e-6)
        assert not ended[0]


def test_pendulum_pays_only_for_a_fall():
    states = np.array([[1.5, 3.0], [0.0, 0.0]])
    _, rewards, ended = rl.domains.Pendulum().step(states, np.array([1, 1]), RNG)
    assert (rewards.tolist(), ended.tolist()) == ([-1, 0], [True, False])


def test_pendulum_basis_is_a_constant_and_nine_gaussians():
    states = RNG.normal(size=(5, 2))
    centers = np.array([(a, b) for a in (-np.pi / 4, 0, np.pi / 4) for b in (-1, 0, 1)])
    bumps = np.exp(-0.5 * ((states[:, None] - centers) ** 2).sum(axis=2))
    assert_allclose(rl.domains.Pendulum().standard_basis()(states), np.c_[np.ones(5), bumps])


def test_bicycle_step_matches_the_reference():
    state = np.array([[0.01, 0.02, 0.03, 0.04, np.pi / 2, 0, 0]])
    after, rewards, _ = rl.domains.Bicycle(noise=0).step(state, np.array([2]), RNG)
    assert_allclose(after[0, :4], [0.012137, 0.213738, 0.030411, 0.041053], atol=1e-6)
    assert_allclose(rewards, -0.000569, atol=1e-6)


def test_bicycle_ends_by_falling_or_arriving():
    bicycle, states = rl.domains.Bicycle(), np.zeros((3, 7))
    states[0, 2], states[1, 5] = 0.21, 989
    after, _, ended = bicycle.step(states, np.zeros(3, dtype=int), RNG)
    assert ended.tolist() == [True, True, False]
    assert bicycle.arrived(after).tolist() == [False, True, False]
