from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamkit import rl
from occamkit.errors import InputError
from occamkit.rl.domains import Othello, OthelloPlayer


def flips(board, cell, side):
    found = []
    for step in product((-1, 0, 1), repeat=2) if board[cell] == 0 else ():
        run, here = [], cell
        while board.get(here := (here[0] + step[0], here[1] + step[1])) == -side:
            run.append(here)
        found += run if board.get(here) == side else []
    return found


def minimax(game, state, depth, weights):
    """Return the value of each legal move to its maker, without pruning."""
    actions = np.flatnonzero(game.available(state)[0])
    states, side = np.tile(state, (len(actions), 1)), state[-1]
    following, rewards, over = game.step(states, actions)
    values = np.where(over, side * rewards, game.features(states, actions) @ weights)
    for k in np.flatnonzero(~over) if depth > 1 else ():
        values[k] = side * following[k, -1] * minimax(game, following[k], depth - 1, weights).max()
    return values


def test_perft():
    game, counts = Othello(), []
    states = game.start(1, np.random.default_rng(0))
    assert np.flatnonzero(states[0, :-1] == 1).tolist() == [28, 35]
    for depth in range(7):
        rows, actions = np.nonzero(game.available(states))
        counts.append(len(rows))
        states = game.step(states[rows], actions)[0] if depth < 6 else None
    assert counts == [4, 12, 56, 244, 1396, 8200, 55092]


@pytest.mark.parametrize(("size", "blocked", "games"), [(10, 8, 1), (4, 1, 12)])
def test_games_follow_the_rules(size, blocked, games):
    game, cells = Othello(size, blocked), list(product(range(size), repeat=2))
    log = rl.collect(game, games, random_state=0)
    assert size > 4 or np.any(log.states[:, -1] == log.next_states[:, -1])
    leads, legal = game.features(log.states, log.actions)[:, 1], game.available(log.states)
    for k, state in enumerate(log.states):
        board, side, move = dict(zip(cells, state, strict=False)), state[-1], cells[log.actions[k]]
        assert np.sum(state == 2) == blocked
        assert legal[k].tolist() == [bool(flips(board, cell, side)) for cell in cells]
        board |= dict.fromkeys([move, *flips(board, move, side)], side)
        own, other = (sum(bool(flips(board, c, s)) for c in cells) for s in (side, -side))
        assert log.next_states[k].tolist() == [
            *board.values(),
            -side if other else side * (own > 0),
        ]
        assert leads[k] == own - other
        assert log.terminal[k] == (own + other == 0)
        assert log.rewards[k] == log.terminal[k] * sum(v for v in board.values() if v != 2)


@pytest.mark.parametrize(("size", "depth", "stride"), [(4, 4, 3), (8, 3, 28), (10, 2, 30)])
def test_alpha_beta_equals_minimax(size, depth, stride):
    game, rng = Othello(size, n_blocked=1), np.random.default_rng(0)
    weights = rng.normal(size=game.cell_classes().max() + 3)
    states = rl.collect(game, 32 // size**2 * 2 or 1, random_state=1).states[::stride]
    moves, values = OthelloPlayer(weights, size, depth).search(states)
    for state, move, value in zip(states, moves, values, strict=True):
        expected = minimax(game, state, depth, weights)
        chosen = np.flatnonzero(game.available(state)[0]).tolist().index(move)
        assert_allclose([value, expected[chosen]], expected.max(), atol=1e-9)


def test_the_small_board_is_solved_as_a_win_for_white_by_eight():
    start = Othello(4).start(1, np.random.default_rng(0))
    assert OthelloPlayer(size=4, depth=12).search(start)[1] == -8


def test_cell_classes_are_the_boards_symmetries():
    classes = Othello().cell_classes()
    assert len(np.unique(classes)) == 10
    assert_array_equal([classes.T, classes[::-1]], [classes, classes])


def test_self_play_beats_disc_counting():
    game, counter = Othello(opening_moves=4), OthelloPlayer(depth=1)
    learned = counter.self_taught(game, rounds=1, games=150, random_state=0)
    assert learned.weights.argmax() == 2  # the corners
    assert np.mean(game.match(learned, counter, 100, random_state=1) > 0) > 0.7
    mirrored = game.match(counter, replace(counter), 10, random_state=2)
    assert_array_equal(mirrored[::2], -mirrored[1::2])


def test_bad_input_is_refused():
    game = Othello()
    with pytest.raises(InputError, match=r"allows only \[19, 26, 37, 44\]"):
        game.step(game.start(1, np.random.default_rng(0)), [0])
    with pytest.raises(InputError, match="not an Othello state"):
        game.available(np.full(65, 3))
    with pytest.raises(InputError, match="game is over"):
        OthelloPlayer().predict(np.ones(65))
    with pytest.raises(InputError, match="even"):
        Othello(7)
    with pytest.raises(InputError, match=r"needs \(17,\)"):
        OthelloPlayer(np.ones(12), size=10)
