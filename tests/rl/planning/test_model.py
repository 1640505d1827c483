import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_matrix, csr_array

from occamkit.errors import InputError
from occamkit.rl import FiniteMDP, MDPSimulator, domains

TABLE = np.array([[[0.5, 0.5], [1, 0]], [[0, 1], [0.25, 0.75]]])


def changed(place, value):
    table = TABLE.copy()
    table[place] = value
    return table


@pytest.mark.parametrize("form", [csr_array, coo_matrix, np.asarray])
def test_forms_of_transitions_and_rewards(form):
    by_outcome = np.arange(8.0).reshape(4, 2)
    mdp = FiniteMDP(form(TABLE.reshape(4, 2)), form(by_outcome), 0.9)
    assert_array_equal(mdp.transitions.toarray(), TABLE.reshape(4, 2))
    assert_array_equal(mdp.rewards, [[0.5, 2], [5, 6.75]])


def test_unused_rows_are_ignored_and_the_input_is_left_alone():
    given = csr_array(changed((0, 1), [np.nan, -3]).reshape(4, 2) * (1 + 1e-7))
    before = given.toarray()
    mdp = FiniteMDP(given, [[0, -np.inf], [1, 2]], 0.9, terminal=[1])
    assert_allclose(mdp.transitions.sum(axis=1), [1, 0, 0, 0], atol=1e-15, rtol=0)
    assert mdp.available.tolist() == [[True, False], [True, True]]
    assert_array_equal(given.toarray(), before)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"transitions": changed((1, 0), [-0.5, 1.5])}, "state 'b', action 0 to state 'a' is -0.5"),
        ({"transitions": changed((0, 1, 1), np.nan)}, "state 'a', action 1 to state 'b' is nan"),
        ({"transitions": changed((1, 1), 0)}, "state 'b', action 1 sum to 0, .* unavailable"),
        ({"transitions": np.ones((3, 2, 2))}, "swap the first two axes"),
        ({"rewards": [[0, 0], [np.nan, 0]]}, "reward for state 'b', action 0 is nan"),
        ({"rewards": [0, 0, 0]}, "rewards has shape"),
        ({"rewards": np.ones((2, 2, 2)), "terminal": [1]}, "no outcomes"),
        ({"available": [[1, 1], [0, 0]]}, "No action is available in state 'b'"),
        ({"terminal": [2]}, "terminal must list"),
        ({"discount": 1.01}, "from 0 to 1"),
    ],
)
def test_a_malformed_model_is_refused(fault, message):
    good = {"transitions": TABLE, "rewards": [0, 0], "discount": 0.9, "state_names": ["a", "b"]}
    with pytest.raises(InputError, match=message):
        FiniteMDP(**good | fault)


def test_simulator_samples_outcomes_with_their_own_rewards():
    robot, rng = domains.RecyclingRobot(), np.random.default_rng(0)
    reached, rewards, ended = robot.step(np.ones((20_000, 1)), np.zeros(20_000, dtype=int), rng)
    assert reached.mean() == pytest.approx(0.6, abs=0.015)
    assert_array_equal(rewards, np.where(reached[:, 0], 5, -3))
    assert not ended.any()
    with pytest.raises(InputError, match="'recharge' is unavailable"):
        robot.step(robot.start(1, rng), [2], rng)


def test_simulator_starts_and_ends():
    simulator = MDPSimulator(FiniteMDP(TABLE, [0, 7], 1, terminal=[1]), start=[0.2, 0.8])
    rng = np.random.default_rng(0)
    states = simulator.start(5000, rng)
    assert states.mean() == pytest.approx(0.8, abs=0.03)
    _, rewards, ended = simulator.step(states, np.zeros(5000, dtype=int), rng)
    assert_array_equal(ended, states[:, 0] == 1)
    assert_array_equal(rewards, 7 * ended)
    assert_array_equal(simulator.standard_basis()([[1.0], [0.0]]), [[0, 1], [1, 0]])


def test_terminal_flags_may_be_0_and_1_unless_they_read_as_indices():
    mdp = FiniteMDP(np.full((3, 2, 3), 1 / 3), np.arange(6), 0.9, terminal=[0, 0, 1])
    assert mdp.terminal.tolist() == [False, False, True]
    assert mdp.rewards.tolist() == [[0, 1], [2, 3], [4, 5]]
    with pytest.raises(InputError, match="flags or state indices"):
        FiniteMDP(np.full((2, 1, 2), 0.5), [1, 0], 0.9, terminal=[0, 1])
