from itertools import takewhile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamkit import rl
from occamkit.errors import InputError
from occamkit.rl.domains import Tetris, TetrisPlayer

# The (row, column) of each cell of O, I, S, Z, T, J and L, with row 0 lowest.
CELLS = ["00 01 10 11", "00 01 02 03", "00 01 11 12", "01 02 10 11", "01 10 11 12"]
CELLS += ["00 01 02 10", "00 01 02 12"]


def outline(board):
    heights = np.array([np.flatnonzero(c).max(initial=-1) + 1 for c in board.T])
    holes = heights.sum() - board.sum()
    return np.array([heights.max(), holes, heights.mean(), np.abs(np.diff(heights)).sum()])


def slow_drop(board, piece, action):
    """Move the piece down a row at a time, and count the features cell by cell."""
    height, width = board.shape
    rotation, left = divmod(action, width)
    cells, seen = np.array([list(map(int, cell)) for cell in CELLS[piece].split()]), []
    for _ in range(rotation):
        seen.append(sorted(cells.tolist()))
        cells = np.column_stack([cells[:, 1].max() - cells[:, 1], cells[:, 0]])
    rows, columns = (cells + np.array([height, left])).T
    if sorted(cells.tolist()) in seen or columns.max() >= width:
        return None
    tall = np.vstack([board, np.zeros((4, width), int)])
    while rows.min() > 0 and not tall[rows - 1, columns].any():
        rows -= 1
    if rows.max() >= height:
        return None
    tall[rows, columns] = 1
    full = tall.all(axis=1)
    after = tall[~full][:height]
    walled = np.pad(after, ((0, 0), (1, 1)), constant_values=1)
    floored = np.pad(after, ((1, 1), (0, 0)), constant_values=((1, 0), (0, 0)))
    holes = (after == 0) & (after[::-1].cumsum(axis=0)[::-1] > 0)
    wells = np.argwhere((after == 0) & (walled[:, :-2] == 1) & (walled[:, 2:] == 1))
    return after, [
        *(1, full.sum()),
        *np.column_stack([outline(board), outline(after) - outline(board)]).ravel(),
        *((rows.min() + rows.max()) / 2, full.sum() * full[rows].sum()),
        *(np.abs(np.diff(walled)).sum(), np.abs(np.diff(floored, axis=0)).sum(), holes.sum()),
        sum(len(list(takewhile(lambda x: not x, after[r::-1, c]))) for r, c in wells),
        *((after * (holes.cumsum(axis=0) > 0)).sum(), holes.any(axis=1).sum()),
    ]


def test_moves_and_features_match_a_cell_by_cell_game():
    game, rng = Tetris(8, 5), np.random.default_rng(0)
    log = rl.collect(game, 5, TetrisPlayer("bcts", 8, 5), epsilon=0.2, random_state=0)
    assert log.rewards.max() >= 2
    assert set(log.states[:, -1]) == set(range(7))
    assert_array_equal(log.terminal, ~game.available(log.next_states).any(axis=1))
    for state in log.states[:70]:
        board, piece = state[:-1].reshape(8, 5).astype(int), int(state[-1])
        expected = [slow_drop(board, piece, action) for action in range(20)]
        actions = np.flatnonzero(game.available(state)[0])
        assert actions.tolist() == [a for a in range(20) if expected[a]]
        states = np.tile(state, (len(actions), 1))
        following, rewards, _ = game.step(states, actions, rng)
        assert_array_equal(following[:, :-1], [expected[a][0].ravel() for a in actions])
        features = np.array([expected[a][1] for a in actions])
        assert_allclose(game.features(states, actions), features, atol=1e-12)
        assert_array_equal(rewards, features[:, 1])


def test_an_empty_board_has_the_known_placements():
    states = np.column_stack([np.zeros((7, 200)), np.arange(7)])
    assert Tetris().available(states).sum(axis=1).tolist() == [9, 17, 17, 17, 34, 34, 34]


def test_the_hand_coded_player_scores_as_known_and_lspi_beats_it():
    game, teacher = Tetris(10), TetrisPlayer(height=10)
    log = rl.collect(game, 100, teacher, random_state=0)
    assert_allclose(log.rewards.sum() / 100, 77, rtol=0.25)
    learned = rl.evaluate(game, teacher.improved(log), 100, random_state=1)
    assert learned.terminated.all()
    assert learned.returns.mean() > 1.2 * 77


def test_it_passes_gymnasiums_checks():
    checker = pytest.importorskip("gymnasium.utils.env_checker")
    checker.check_env(rl.to_gymnasium(Tetris()), skip_render_check=True)


def test_bad_input_is_refused():
    game, rng = Tetris(), np.random.default_rng(0)
    with pytest.raises(InputError, match="Action 9 cannot place the piece O"):
        game.step(np.zeros((1, 201)), [9], rng)
    with pytest.raises(InputError, match="not a Tetris state"):
        game.available(np.append(np.zeros(200), 7))
    with pytest.raises(InputError, match="already over"):
        TetrisPlayer().predict(np.ones(201))
    with pytest.raises(InputError, match="shape"):
        TetrisPlayer(height=10).predict(game.start(1, rng))
    with pytest.raises(InputError, match="10 or 18"):
        TetrisPlayer([1, 2])


def test_a_huge_board_is_refused_before_it_is_built():
    with pytest.raises(InputError, match="width must be at most"):
        Tetris(width=10**12)
