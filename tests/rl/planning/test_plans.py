import numpy as np
import pytest
from numpy.testing import assert_allclose

from occamkit.errors import InputError
from occamkit.rl import FiniteMDP, domains, execute_plan


def test_the_shortest_route_through_the_grid_world_usually_fails():
    world = domains.GridWorld()
    chances = execute_plan(world.mdp, [0, 0, 1, 1, 1], world.index[1, 1])
    assert_allclose(chances.sum(axis=1), 1)
    assert_allclose(chances[2, [world.index[1, 3], world.index[1, 2]]], [0.64, 0.24])
    assert_allclose(chances[5, world.index[4, 3]], 0.8**5 + 0.1**4 * 0.8)


def test_it_is_a_product_of_transition_matrices():
    rng = np.random.default_rng(0)
    P, start = rng.dirichlet(np.ones(4), size=(4, 3)), rng.dirichlet(np.ones(4))
    mdp = FiniteMDP(P, np.zeros(4), 0.9, terminal=[3])
    P[3] = [0, 0, 0, 1]
    assert_allclose(execute_plan(mdp, [2, 0, 1], start)[-1], start @ P[:, 2] @ P[:, 0] @ P[:, 1])
    assert_allclose(execute_plan(mdp, [], start), [start])


def test_an_action_that_may_be_unavailable_is_refused():
    mdp = domains.RecyclingRobot().mdp
    with pytest.raises(InputError, match=r"Step 1 .* 'high', action 'recharge'"):
        execute_plan(mdp, [0, 2], 0)
    with pytest.raises(InputError, match="from 0 to 2"):
        execute_plan(mdp, [3], 0)
