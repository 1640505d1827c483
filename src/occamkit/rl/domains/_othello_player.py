"""Othello players that search with a linear evaluation, and their learning."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from occamkit._arrays import as_input_errors, check_finite
from occamkit._checks import check_count, check_random_state
from occamkit._types import Array, Indices, Seed
from occamkit.errors import InputError
from occamkit.rl.domains._othello import Othello
from occamkit.rl.domains._othello_board import search
from occamkit.rl.experience import Transitions, collect
from occamkit.rl.games._iteration import iterate_weights, step_discounts


@dataclass(frozen=True, eq=False)
class OthelloPlayer:
    """Play either side by alpha-beta search.

    Attributes
    ----------
    weights : one for each of `Othello.features`, whose sum estimates the final lead in discs.
        None counts discs.
    size : the board's side.
    depth : how many moves to look ahead. A finished game counts as its exact result.
    history : after learning, the first weights and those of each stage, one a row.
    """

    weights: Any = None
    size: int = 8
    depth: int = 2
    history: Array | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        check_count(depth=self.depth)
        counting = [0, 0] + [1] * (Othello(self.size).cell_classes().max() + 1)
        with as_input_errors():
            weights = np.array(counting if self.weights is None else self.weights, dtype=np.float64)
        if weights.shape != (len(counting),):
            raise InputError(
                f"weights has shape {weights.shape}, but size={self.size} needs ({len(counting)},)."
            )
        check_finite(weights, "weights")
        object.__setattr__(self, "weights", weights)

    def predict(self, states: ArrayLike) -> Indices:
        """Return the first of the best moves."""
        return self.search(states)[0]

    def search(self, states: ArrayLike) -> tuple[Indices, Array]:
        """Return the best moves, and their minimax values to the side that makes them."""
        game = self._game
        boards, sides = game.pack(states)
        worth = np.pad(self.weights[2:][game.cell_classes()], 1).ravel()
        levels = min(self.depth, game.n_actions) + 1
        stack = np.empty((levels, len(worth)), np.int8), np.empty((levels, 2), np.intp)
        settings: Any = self.size + 2, *self.weights[:2], worth, *stack, np.empty((levels, 2))
        cells, values = np.full(len(boards), -1), np.zeros(len(boards))
        for row, (board, side) in enumerate(zip(boards, sides, strict=True)):
            if side:
                cells[row], values[row] = search(board, side, *settings)
            if cells[row] < 0:
                raise InputError(f"In row {row} the game is over, or the side to move has no move.")
        return np.searchsorted(game.inner_cells(), cells), values

    def improved(
        self, log: Transitions, *, max_iter: int = 20, tol: float = 1e-2
    ) -> "OthelloPlayer":
        """Return the player that LSPI learns from logged games, starting from this one."""
        discounts = step_discounts(log, 1.0)
        features = self._game.features(log.states, log.actions)
        movers, live = log.states[:, -1], ~log.terminal
        following = log.next_states[live]
        # What the next mover gains, this one loses, unless they are the same.
        signs = (movers[live] * following[:, -1])[:, None]

        def next_features(weights: Array) -> Array:
            actions = OthelloPlayer(weights, self.size, depth=1).predict(following)
            result = np.zeros(features.shape)
            result[live] = signs * self._game.features(following, actions)
            return result

        rewards = movers * log.rewards
        history = iterate_weights(
            features, next_features, rewards, discounts, self.weights, max_iter=max_iter, tol=tol
        )
        return replace(self, weights=history[-1], history=history)

    def self_taught(
        self,
        game: Othello,
        *,
        rounds: int = 4,
        games: int = 250,
        epsilon: float = 0.2,
        random_state: Seed = None,
    ) -> "OthelloPlayer":
        """Alternate self-play, one move deep and `epsilon`-greedy, with LSPI on all its games."""
        check_count(rounds=rounds, games=games)
        rng = check_random_state(random_state)
        player, logs, history = replace(self, depth=1), [], [self.weights]
        for _ in range(rounds):
            logs.append(collect(game, games, player, epsilon=epsilon, random_state=rng))
            player = player.improved(Transitions.concatenate(logs))
            history.append(player.weights)
        return replace(self, weights=player.weights, history=np.array(history))

    @cached_property
    def _game(self) -> Othello:
        return Othello(self.size)
