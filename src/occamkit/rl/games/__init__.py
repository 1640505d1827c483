"""Zero-sum games of two players: solving, searching and learning."""

from occamkit.rl.games._alpha_beta import alpha_beta
from occamkit.rl.games._game import SimultaneousGame
from occamkit.rl.games._markov_game import GameSolution, MarkovGame, solve_game
from occamkit.rl.games._matrix_games import solve_matrix_game
from occamkit.rl.games._minimax_lspi import MinimaxLSPI
from occamkit.rl.games._minimax_q import MinimaxQ

__all__ = [
    "GameSolution",
    "MarkovGame",
    "MinimaxLSPI",
    "MinimaxQ",
    "SimultaneousGame",
    "alpha_beta",
    "solve_game",
    "solve_matrix_game",
]
