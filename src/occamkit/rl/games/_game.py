"""Games in which both players move at once, and the players of them."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import check_choice
from occamkit._types import Array, Indices, Mask
from occamkit.rl._simulator import Simulator
from occamkit.rl.experience._choices import as_function, check_actions
from occamkit.rl.games._matrix_games import solve_matrix_game


class SimultaneousGame(Simulator):
    """A simulator whose action is `move * n_moves[1] + reply`, and whose reward is player 0's.

    `rl.collect` therefore logs random play by both. Player 1 receives the negative of the reward.
    """

    n_moves: tuple[int, int]
    n_players = 2

    @property
    def n_actions(self) -> int:  # type: ignore[override]
        return self.n_moves[0] * self.n_moves[1]

    def against(self, opponent: Any = None) -> Simulator:
        """Return the single-agent domain in which `opponent` is player 1. None moves at random.

        A minimax agent takes player 1's side by itself. Any other policy must return replies.
        """
        return _Against(self, opponent)


class MinimaxPlayer(ABC):
    """What follows from Q(state, move, reply): values, and mixed strategies for either side."""

    rng_: np.random.Generator

    @abstractmethod
    def q_values(self, states: ArrayLike) -> Array:
        """Return Q for player 0, shape (n, n_moves, n_replies)."""

    def values(self, states: ArrayLike) -> Array:
        """Return what each state is worth to player 0."""
        return solve_matrix_game(self.q_values(states))[0]

    def predict_proba(self, states: ArrayLike, player: int = 0) -> Array:
        """Return the probability of each of the player's moves."""
        check_choice("player", player, (0, 1))
        return solve_matrix_game(self.q_values(states))[1 + player]

    def predict(self, states: ArrayLike, player: int = 0) -> Indices:
        """Draw the player's moves. Always taking the likeliest one could be exploited."""
        return draw(self.predict_proba(states, player), self.rng_)


def draw(probabilities: Array, rng: np.random.Generator) -> Indices:
    totals = probabilities.cumsum(axis=1)
    return (totals[:, :-1] <= rng.random((len(totals), 1)) * totals[:, -1:]).sum(axis=1)


class _Against(Simulator):
    def __init__(self, game: SimultaneousGame, opponent: Any) -> None:
        self.game, self.opponent = game, opponent
        self.n_actions, self.discount = game.n_moves[0], game.discount
        self.max_steps, self.low, self.high = game.max_steps, game.low, game.high

    def start(self, n: int, rng: np.random.Generator) -> Array:
        return self.game.start(n, rng)

    def step(
        self, states: Array, actions: Indices, rng: np.random.Generator
    ) -> tuple[Array, Array, Mask]:
        n_replies = self.game.n_moves[1]
        if self.opponent is None:
            replies = rng.integers(n_replies, size=len(states))
        elif isinstance(self.opponent, MinimaxPlayer):
            replies = draw(self.opponent.predict_proba(states, player=1), rng)
        else:
            replies = as_function(self.opponent)(states, None)
            replies = check_actions(replies, states, n_replies, None)
        return self.game.step(states, np.asarray(actions) * n_replies + replies, rng)
