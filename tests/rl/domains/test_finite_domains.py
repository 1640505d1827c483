import numpy as np
import pytest
from numpy.testing import assert_allclose

from occamkit.rl import domains, evaluate_policy, solve
from occamkit.rl.planning import METHODS


def to_six_places(value):
    return pytest.approx(value, abs=5.1e-7)


@pytest.mark.parametrize("method", METHODS)
def test_grid_world(method):
    world = domains.GridWorld()
    found = solve(world.mdp, method, tol=1e-9)
    rows = [0.705308, 0.655308, 0.611416, 0.387925], [0.761558, 0.660274, -1]
    assert found.values == to_six_places([*rows[0], *rows[1], 0.811558, 0.867808, 0.917808, 1])
    assert "".join("^>v<"[a] for a in found.policy[~world.mdp.terminal]) == "^<<<^^>>>"


def test_grid_world_with_a_horizon():
    world = domains.GridWorld()
    assert solve(world.mdp, horizon=6).step_values[:2, 0] == to_six_places([0.137498, -0.2])
    arrival = domains.GridWorld(exits={(4, 3): 1, (4, 2): 0}, step_reward=0).mdp
    plan = np.repeat([[0], [0], [1], [1], [1], [0]], 11, axis=1)
    assert evaluate_policy(arrival, plan, horizon=6).values[0] == pytest.approx(0.32776)


def test_recycling_robot():
    mdp = domains.RecyclingRobot().mdp
    found = solve(mdp)
    assert found.values == to_six_places([42.372881, 38.135593])
    assert [mdp.action_names[action] for action in found.policy] == ["search", "recharge"]
    assert_allclose(solve(mdp, average=True).values, 25 / 6)


@pytest.mark.parametrize(
    ("policy", "state", "value", "gain"),
    [
        ("RRLL", 0, 8.1, 0.9),
        ("L" * 10 + "R" * 10, 0, 9.022624, 0.888889),
        ("R" * 9 + "?" + "L" * 15 + "R" * 15 + "?" + "L" * 9, 9, 4.800190, 0.444444),
    ],
)
def test_chain_walk(policy, state, value, gain):
    mdp = domains.ChainWalk(len(policy)).mdp
    found = solve(mdp)
    assert all(best in ("LR"[a], "?") for a, best in zip(found.policy, policy, strict=True))
    assert found.values[state] == to_six_places(value)
    assert solve(mdp, average=True, tol=1e-8).values == to_six_places(gain)


def test_chain_walk_bases():
    assert_allclose(
        domains.ChainWalk(4).standard_basis()([[0], [3]]), [[1, 2.5, 6.25], [1, 10, 100]]
    )
    features = domains.ChainWalk(50).standard_basis()([[4], [49]])
    assert features.shape == (2, 11)
    assert_allclose([*features[0, :2], features[1, -1]], [1, np.exp(-0.5), 1])


def test_load_balancing():
    domain = domains.LoadBalancing()
    mdp = domain.mdp
    assert solve(mdp).values[0] == to_six_places(-30.516699)
    assert solve(mdp, average=True).values == to_six_places(-2.197768)
    for policy, value, gain in (
        (domain.queues.argmin(axis=1), -31.004972, -2.434420),
        (np.full((36, 2), 0.5), -42.350727, -3.769841),
    ):
        assert evaluate_policy(mdp, policy).values[0] == to_six_places(value)
        assert evaluate_policy(mdp, policy, average=True).values == to_six_places(gain)
