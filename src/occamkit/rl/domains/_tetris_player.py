"""Tetris players that maximise a weighted sum of a move's features, and their learning."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from occamkit._arrays import as_input_errors, check_finite
from occamkit._checks import check_choice
from occamkit._types import Array, Indices
from occamkit.errors import InputError
from occamkit.rl.domains._tetris import Tetris
from occamkit.rl.domains._tetris_board import N_FEATURES, N_LECTURE_FEATURES
from occamkit.rl.experience import Transitions
from occamkit.rl.games._iteration import iterate_weights, step_discounts

_NAMED = {
    "hand_coded": [0, 2, 0, -1, 0, -4, 0, 0, 0, -1],
    "lectures": [1946.7, 388.43, -3.36, -4.82, -68.4, -111.74, -10.92, 379.08, -22.02, -20.79],
    "dellacherie": [0] * 10 + [-1, 1, -1, -1, -4, -1, 0, 0],
    "bcts": [0] * 10 + [-12.63, 6.6, -9.22, -19.77, -13.08, -10.49, -1.61, -24.04],
}
_BLOCK_ROWS = 512


@dataclass(frozen=True, eq=False)
class TetrisPlayer:
    """Take the move whose `Tetris.features` have the greatest weighted sum.

    Attributes
    ----------
    weights : 10 or 18 numbers, or "hand_coded", "lectures", "dellacherie" or "bcts".
    height, width : of the board.
    history : after `improved`, the first weights and those of each iteration, one a row.
    """

    weights: Any = "hand_coded"
    height: int = 20
    width: int = 10
    history: Array | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        Tetris(self.height, self.width)
        if isinstance(weights := self.weights, str):
            check_choice("weights", weights, _NAMED)
            weights = _NAMED[weights]
        with as_input_errors():
            weights = np.array(weights, dtype=np.float64)
        if weights.shape not in ((N_LECTURE_FEATURES,), (N_FEATURES,)):
            raise InputError(f"weights has shape {weights.shape}. Give 10 or 18 numbers.")
        check_finite(weights, "weights")
        object.__setattr__(self, "weights", weights)

    def predict(self, states: ArrayLike) -> Indices:
        """Return the best moves. A hash of the board breaks ties, as if at random."""
        return self._best(self.weights, *self._game.pack(states))[0]

    def improved(
        self, log: Transitions, *, discount: float = 0.9, max_iter: int = 20, tol: float = 1e-3
    ) -> "TetrisPlayer":
        """Return the player that LSPI learns from logged games, starting from this one.

        With a discount of 1, the first iteration is strong and later ones usually collapse.
        """
        discounts = step_discounts(log, discount)
        features = self._game.features(log.states, log.actions)[:, : len(self.weights)]
        following = self._game.pack(np.where(log.terminal[:, None], 0, log.next_states))
        history = iterate_weights(
            features,
            lambda weights: self._best(weights, *following)[1],
            log.rewards,
            discounts,
            self.weights,
            max_iter=max_iter,
            tol=tol,
        )
        return replace(self, weights=history[-1], history=history)

    @cached_property
    def _game(self) -> Tetris:
        return Tetris(self.height, self.width)

    def _best(self, weights: Array, boards: Indices, pieces: Indices) -> tuple[Indices, Array]:
        """Return the best actions and their features."""
        actions, chosen = np.zeros(len(boards), np.intp), np.zeros((len(boards), len(weights)))
        for start in range(0, len(boards), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            legal, features = self._game.try_all(boards[rows], pieces[rows], len(weights))
            if not (playable := legal.any(axis=1)).all():
                raise InputError(f"The game in row {start + playable.argmin()} is already over.")
            scores = np.where(legal, features @ weights, -np.inf)
            tied = scores >= scores.max(axis=1, keepdims=True) - 1e-12 * np.abs(weights).sum()
            rank = _hash(boards[rows]) % tied.sum(axis=1)
            actions[rows] = (tied.cumsum(axis=1) > rank[:, None]).argmax(axis=1)
            chosen[rows] = features[np.arange(len(rank)), actions[rows]]
        return actions, chosen


def _hash(boards: Indices) -> Indices:
    powers = np.full(boards.shape[1], 0x5851F42D4C957F2D).cumprod()
    return boards @ powers >> 32
