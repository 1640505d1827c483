import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamkit import rl
from occamkit.errors import ConvergenceWarning, DataWarning, InputError, NotFittedError
from occamkit.rl.games import solve_game

NORTH, SOUTH, EAST, WEST, STAND = range(5)
SMALL = rl.domains.Soccer(2, 3)


def every_step(game):
    """Every state and pair of moves, in both orders."""
    states = game.states()
    state, actions, first = np.indices((len(states), 25, 2)).reshape(3, -1)
    following, rewards, ended = game._run(states[state], actions, first)
    return rl.Transitions(states[state], actions, rewards, following, ended)


def outcomes(state, move, reply):
    states, actions = np.tile(state, (40, 1)), np.full(40, 5 * move + reply)
    following, rewards, _ = rl.domains.Soccer().step(states, actions, np.random.default_rng(0))
    return {r or tuple(s) for s, r in zip(following, rewards, strict=True)}


def test_rules():
    assert outcomes([1, 0, 3, 3, 0], WEST, STAND) == {1}
    assert outcomes([2, 4, 3, 3, 0], EAST, STAND) == {-1}
    assert outcomes([0, 0, 3, 3, 0], WEST, SOUTH) == {(0, 0, 3, 3, 0)}
    assert outcomes([1, 0, 3, 3, 1], WEST, NORTH) == {(1, 0, 2, 3, 1)}
    assert outcomes([1, 2, 1, 1, 0], WEST, STAND) == {(1, 2, 1, 1, 1)}
    assert outcomes([1, 2, 1, 1, 0], WEST, NORTH) == {(1, 2, 0, 1, 1), (1, 1, 0, 1, 0)}


def test_exact_values():
    soccer = rl.domains.Soccer()
    solution = solve_game(soccer.model(), tol=1e-10)
    assert_array_equal(soccer.index(soccer.states()), np.arange(760))
    starts = np.unique(soccer.start(20, np.random.default_rng(0)), axis=0)
    assert_array_equal(starts, [[2, 3, 1, 1, 0], [2, 3, 1, 1, 1]])
    assert_allclose(solution.values[soccer.index(starts)], [0.218484, -0.218484], atol=1e-6)
    q = solution.q_values
    assert np.sum(q.max(axis=1).min(axis=1) - q.min(axis=2).max(axis=1) > 1e-7) == 56


def test_minimax_lspi_finds_the_exact_values():
    game = rl.domains.Soccer()
    agent = rl.MinimaxLSPI(game.standard_basis(), ridge=1e-10, tol=1e-8).fit(every_step(game))
    assert_allclose(agent.values(game.states()), solve_game(game.model()).values, atol=1e-6)


def test_minimax_lspi_counts_repeats_and_takes_dense_features_and_unequal_moves():
    payoffs = np.array([[2, -1, 5], [-1, 1, 5]])
    rewards = np.concatenate([payoffs.ravel() + shift for shift in (1, 1, -2)])
    log = rl.Transitions(np.zeros(18), np.tile(np.arange(6), 3), rewards, np.zeros(18))
    agent = rl.MinimaxLSPI(np.cos, n_moves=(2, 3), random_state=0).fit(log)
    assert_allclose(agent.values([0]), 0.2 / (1 - 0.9), rtol=1e-4)
    assert_allclose(agent.predict_proba([0], player=1), [[0.4, 0.6, 0]], atol=1e-5)
    assert_allclose(agent.predict(np.zeros(4000)).mean(), 0.6, atol=0.03)
    assert_allclose(rl.MinimaxLSPI(n_moves=(2, 3)).fit(log).values([0]), 2, rtol=0.05)
    with pytest.raises(InputError, match="Give n_moves"):
        rl.MinimaxLSPI().fit(log)


def test_minimax_lspi_warns_of_gaps_and_of_its_cap():
    log = every_step(SMALL)
    agent = rl.MinimaxLSPI(SMALL.standard_basis(), n_moves=(5, 5), max_iter=1)
    with pytest.warns(ConvergenceWarning), pytest.warns(DataWarning, match="move 1 with reply 2"):
        agent.fit(log[log.actions != 7])


def test_minimax_q_nears_the_exact_values_and_plays_either_side():
    exact = solve_game(SMALL.model())
    agent = rl.MinimaxQ(100_000, random_state=0).fit(SMALL)
    assert agent.visits_.sum() == 100_000
    assert np.abs(agent.values(SMALL.states()) - exact.values).mean() < 0.03
    assert rl.evaluate(SMALL.against(), agent, 300, random_state=0).returns.mean() > 0.6
    assert rl.evaluate(SMALL.against(agent), None, 300, random_state=0).returns.mean() < -0.6
    with pytest.raises(InputError, match="not in MinimaxQ's table"):
        agent.predict([0.5, 0, 1, 1, 0])


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="not a state"):
        SMALL.step([[0, 0, 0, 0, 0]], [0], np.random.default_rng(0))
    with pytest.raises(InputError, match="SimultaneousGame"):
        rl.MinimaxQ().fit(SMALL.against())
    with pytest.raises(NotFittedError):
        rl.MinimaxQ().predict(SMALL.states())
