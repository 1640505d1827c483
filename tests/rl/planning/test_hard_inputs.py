import numpy as np
import pytest
from numpy.testing import assert_allclose

from occamkit.errors import InputError
from occamkit.rl import FiniteMDP, solve
from occamkit.rl.planning import METHODS

every_method = pytest.mark.parametrize("method", METHODS)
CHAIN = np.eye(5)[[1, 2, 3, 4, 4], None]


@every_method
def test_mdp_values(method):
    found = solve(FiniteMDP([[[0.9, 0.1]], [[0.1, 0.9]]], [[1], [0]], 0.999), method)
    exact = 0.5 / (1 - 0.999) + np.array([0.5, -0.5]) / (1 - 0.999 * 0.8)
    assert_allclose(found.values, [502.490, 497.510], atol=0.01)
    assert np.abs(found.values - exact).max() <= found.error_bound <= 1e-6


@every_method
def test_mdp_episodic(method):
    found = solve(FiniteMDP(CHAIN, [-1, -1, -1, -1, 0], 1), method)
    assert np.abs(found.values - [-4, -3, -2, -1, 0]).max() <= found.error_bound <= 1e-6


@every_method
@pytest.mark.parametrize("reward", [1, -1])
def test_mdp_endless(method, reward):
    with pytest.raises(InputError, match="value of state 0 is unbounded"):
        solve(FiniteMDP([[[1]]], [[reward]], 1), method)


@every_method
def test_mdp_rounding(method):
    mdp = FiniteMDP(np.full((3, 1, 3), 1 / 3, dtype=np.float32), np.ones((3, 1)), 0.999999)
    found = solve(mdp, method)
    assert np.abs(found.values - 1 / (1 - 0.999999)).max() <= found.error_bound <= 1e-6


def test_mdp_bad_row():
    table = CHAIN.repeat(2, axis=1)
    table[3, 1] *= 0.9
    with pytest.raises(InputError, match=r"state 3, action 1 sum to 0\.9,"):
        FiniteMDP(table, np.zeros(5), 0.9)


@every_method
def test_mdp_flat(method):
    found = solve(FiniteMDP(CHAIN.repeat(2, axis=1), np.zeros((5, 2)), 0.9), method)
    assert found.values.tolist() == [0] * 5
    assert found.policy.tolist() == [0] * 5
    assert found.iterations < 10
