import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from occamkit.errors import ConvergenceWarning, InputError
from occamkit.rl.domains import Soccer
from occamkit.rl.games import MarkovGame, _matrix_games, alpha_beta, solve_game, solve_matrix_game


def program_value(payoffs):
    m, n = payoffs.shape
    floors = np.column_stack([-payoffs.T, np.ones(n)])
    bounds = [(0, 1)] * m + [(None, None)]
    return -linprog([0] * m + [-1], floors, np.zeros(n), [[1] * m + [0]], [1], bounds).fun


def test_two_by_two_game_has_its_closed_form():
    value, rows, columns = solve_matrix_game([[2, -1], [-1, 1]])
    assert_allclose([value, *rows, *columns], [0.2, 0.4, 0.6, 0.4, 0.6])


@pytest.mark.parametrize("shape", [(1, 4), (4, 1), (5, 5), (3, 9)])
def test_values_match_a_linear_program(shape):
    rng = np.random.default_rng(0)
    games = np.concatenate([rng.normal(size=(8, *shape)), rng.integers(2, size=(8, *shape))])
    assert_allclose(solve_matrix_game(games)[0], [program_value(g) for g in games], atol=1e-9)


@pytest.mark.parametrize("scale", [1e-150, 1, 1e150])
def test_nearly_degenerate_games_give_equilibria(scale):
    rng = np.random.default_rng(1)
    noise = rng.normal(size=(1000, 5, 5)) * 10.0 ** rng.integers(-15, -4, size=(1000, 1, 1))
    games = rng.integers(3, size=noise.shape) + noise
    values, rows, columns = solve_matrix_game(scale * games)
    assert min(rows.min(), columns.min()) >= 0
    assert_allclose([rows.sum(axis=1), columns.sum(axis=1)], 1)
    assert_allclose((rows[:, None] @ games).min(axis=(1, 2)), values / scale, atol=1e-7)
    assert_allclose((games @ columns[..., None]).max(axis=(1, 2)), values / scale, atol=1e-7)


def test_a_failed_simplex_is_noticed_and_replaced(monkeypatch):
    monkeypatch.setattr(_matrix_games, "_simplex", lambda *arrays: arrays[-1].fill(1))
    assert_allclose(solve_matrix_game([[2, -1], [-1, 1]])[1], [0.4, 0.6])


def test_a_repeated_game_is_worth_a_geometric_series():
    game = MarkovGame(np.full((1, 2, 2, 1), 0.5), [[[2, -1], [-1, 1]]], 0.9, ending=0.5)
    solution = solve_game(game, tol=1e-4)
    assert abs(solution.values[0] - 0.2 / 0.55) <= solution.error_bound <= 1e-4
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert solve_game(game, max_iter=2).error_bound > 1e-4


def test_bad_games_are_refused():
    transitions = np.ones((1, 2, 2, 1))
    transitions[0, 1, 0] = 0.7
    with pytest.raises(InputError, match=r"state 0, move 1, reply 0 sum to 0\.7"):
        MarkovGame(transitions, np.zeros((1, 2, 2)), 0.9)
    with pytest.raises(InputError, match="below 1"):
        MarkovGame(transitions, np.zeros((1, 2, 2)), 1)
    with pytest.raises(InputError, match="NaN"):
        solve_matrix_game([[1, np.nan]])


def test_alpha_beta_equals_minimax_and_looks_at_fewer_leaves():
    rng = np.random.default_rng(2)
    leaves, seen = rng.normal(size=(4,) * 5), []
    ups = [True, False, False, True, False]
    values = leaves
    for up in ups[:0:-1]:
        values = values.max(axis=-1) if up else values.min(axis=-1)
    found = alpha_beta(
        (),
        9,
        moves=lambda path: [(k, (*path, k)) for k in range(4) if len(path) < 5],
        value=lambda path: seen.append(path) or leaves[path],
        maximizing=lambda path: len(path) < 5 and ups[len(path)],
    )
    assert found == (values.max(), values.argmax())
    assert len(seen) < 0.7 * leaves.size


def test_a_simulator_is_not_a_model():
    with pytest.raises(InputError, match=r"not a Soccer\. Pass its \.model"):
        solve_game(Soccer())
