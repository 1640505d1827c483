"""Tetris, with pieces that drop straight down."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import check_count
from occamkit._types import Array, Indices, Mask
from occamkit.errors import InputError
from occamkit.rl._simulator import Simulator
from occamkit.rl.domains._tetris_board import N_FEATURES, N_LECTURE_FEATURES, PIECES, drop
from occamkit.rl.experience._choices import check_actions
from occamkit.rl.experience._transitions import as_states

_MAX_HEIGHT, _MAX_WIDTH = 50, 1024


@dataclass(frozen=True)
class Tetris(Simulator):
    """Clear as many rows as possible. Each piece is random, and there is no preview.

    State : the cells (0 or 1) row by row from the floor up, then the piece's index in "OISZTJL".
    Actions : `width * rotation + column`, for clockwise quarter turns and the piece's left edge.
        Only distinct rotations that fit below the top, before rows are cleared, are available.
    Reward : the rows cleared. The game ends when the next piece has no place.
    """

    height: int = 20
    width: int = 10

    discount = 1.0
    max_steps = 100_000

    def __post_init__(self) -> None:
        check_count(minimum=4, height=self.height, width=self.width)
        if self.height > _MAX_HEIGHT:
            raise InputError(f"height must be at most {_MAX_HEIGHT}, not {self.height}.")
        if self.width > _MAX_WIDTH:
            raise InputError(f"width must be at most {_MAX_WIDTH}, not {self.width}.")
        high = np.append(np.ones(self.height * self.width), len(PIECES) - 1)
        vars(self).update(n_actions=4 * self.width, low=0 * high, high=high)

    def start(self, n: int, rng: np.random.Generator) -> Array:
        return np.column_stack([np.zeros((n, len(self.low) - 1)), rng.integers(7, size=n)])

    def step(
        self, states: Array, actions: Indices, rng: np.random.Generator
    ) -> tuple[Array, Array, Mask]:
        boards, features = self._apply(states, actions, N_LECTURE_FEATURES)
        pieces = rng.integers(len(PIECES), size=len(boards))
        cells = boards[:, None, :] >> np.arange(self.height)[:, None] & 1
        following = np.column_stack([cells.reshape(len(boards), len(self.low) - 1), 1.0 * pieces])
        return following, features[:, 1], self.try_all(boards, pieces, 0)[0].sum(axis=1) == 0

    def available(self, states: Array) -> Mask:
        return self.try_all(*self.pack(states), 0)[0]

    def features(self, states: ArrayLike, actions: ArrayLike) -> Array:
        """Return the 18 features of each move, (n, 18). The lectures use the first ten.

        0, 1 : the constant 1; the rows cleared.
        2 to 9 : the greatest height, the holes, the mean height and the sum of the steps between
            columns; each before the move, and followed by its change.
        10, 11 : the landing height; the rows cleared times the piece's cells in them.
        12 to 17 : after the move, the changes along rows and along columns, the holes, the wells,
            the cells above holes, and the rows with holes.
        """
        return self._apply(states, actions, N_FEATURES)[1]

    def pack(self, states: ArrayLike) -> tuple[Indices, Indices]:
        """Return each column as an integer whose bit r is row r, (n, width), and the pieces."""
        states = as_states(states, width=len(self.low))
        cells, pieces = states[:, :-1], states[:, -1]
        good = ((cells == 0) | (cells == 1)).all(axis=1) & (pieces == np.rint(pieces).clip(0, 6))
        if not good.all():
            raise InputError(
                f"Row {good.argmin()} is not a Tetris state. Give cells of 0 or 1, "
                "and then a piece from 0 to 6."
            )
        boards = 2.0 ** np.arange(self.height) @ cells.reshape(-1, self.height, self.width)
        return boards.astype(np.int64), pieces.astype(np.int64)

    def try_all(self, boards: Indices, pieces: Indices, n_features: int) -> tuple[Mask, Array]:
        """Return which actions packed states allow, and their first 0, 10 or 18 features."""
        actions = np.tile(np.arange(self.n_actions, dtype=np.int64), (len(boards), 1))
        legal, _, features = self._drop(boards, pieces, actions, n_features)
        return legal, features

    def _apply(self, states: ArrayLike, actions: ArrayLike, m: int) -> tuple[Indices, Array]:
        boards, pieces = self.pack(states)
        shown = as_states(states, width=len(self.low))
        chosen = check_actions(np.ravel(actions), shown, self.n_actions, None).astype(np.int64)
        legal, results, features = self._drop(boards, pieces, chosen.reshape(-1, 1), m)
        if not legal.all():
            row = legal.argmin()
            raise InputError(
                f"Action {chosen[row]} cannot place the piece {PIECES[pieces[row]]} in row {row} "
                "of states. Choose one that available(states) marks."
            )
        return results, features[:, 0]

    def _drop(
        self, boards: Indices, pieces: Indices, actions: Indices, m: int
    ) -> tuple[Mask, Indices, Array]:
        filled = np.zeros(actions.shape, bool), boards.copy(), np.zeros((*actions.shape, m))
        drop(boards, pieces, actions, self.height, *filled)
        return filled
