import numpy as np
import pytest
from numpy.testing import assert_array_equal

from occamkit import load, rl, save
from occamkit.rl.domains import OthelloPlayer, Sorting, TetrisPlayer
from occamkit.rl.recursive import AlgorithmSelector


def tetris():
    log = rl.collect(rl.domains.Tetris(8, 6), 3, random_state=0)
    return TetrisPlayer("bcts", 8, 6), log.states


def othello():
    log = rl.collect(rl.domains.Othello(6), 1, random_state=0)
    return OthelloPlayer(np.sin(np.arange(8)), 6, 3, history=np.eye(8)), log.states


def minimax_q():
    game = rl.domains.Soccer(2, 2)
    return rl.MinimaxQ(2000, random_state=0).fit(game), game.states()


def minimax_lspi():
    game = rl.domains.Soccer(2, 2)
    log = rl.collect(game, starts=np.repeat(game.states(), 300, 0), max_steps=1, random_state=0)
    return rl.MinimaxLSPI(game.standard_basis(), random_state=0).fit(log), game.states()


def selector():
    hybrid = AlgorithmSelector(n_instances=30, random_state=0).fit(Sorting())
    return hybrid, np.arange(2.0, 200)[:, None]


@pytest.mark.parametrize("make", [tetris, othello, minimax_q, minimax_lspi, selector])
def test_a_loaded_player_makes_the_same_moves(make, tmp_path):
    player, states = make()
    player.predict(states)
    save(player, tmp_path / "player.occam")
    assert_array_equal(load(tmp_path / "player.occam").predict(states), player.predict(states))
