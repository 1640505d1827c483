"""Othello, or Reversi."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import check_count, check_random_state
from occamkit._types import Array, Indices, Mask, Seed
from occamkit.errors import InputError
from occamkit.rl._simulator import Simulator
from occamkit.rl.domains._othello_board import BLACK, BLOCKED, WHITE, Boards, mark_legal, play
from occamkit.rl.experience import evaluate
from occamkit.rl.experience._choices import check_actions, chooser
from occamkit.rl.experience._transitions import as_states

_MAX_DRAWS, _MAX_SIZE = 100, 256


@dataclass(frozen=True)
class Othello(Simulator):
    """Two players take turns to enclose and flip each other's discs. Black starts.

    State : the cells row by row (1 black, -1 white, 0 empty, 2 blocked), then the side to move,
        which is 0 once the game is over. A side that cannot move is skipped.
    Actions : the cell to play, for whichever side is to move.
    Reward : at the end, black's discs less white's.

    Parameters
    ----------
    size : the board's side, an even number.
    n_blocked : random cells, new in each game, that cannot be played and that break a run.
    opening_moves : random moves made before a game is handed to the players.
    """

    size: int = 8
    n_blocked: int = 0
    opening_moves: int = 0

    discount = 1.0
    n_players = 2

    def __post_init__(self) -> None:
        check_count(minimum=4, size=self.size)
        check_count(minimum=0, n_blocked=self.n_blocked, opening_moves=self.opening_moves)
        if self.size % 2 or self.size > _MAX_SIZE:
            raise InputError(f"size must be even and at most {_MAX_SIZE}, not {self.size}.")
        n = self.size**2
        if self.n_blocked + self.opening_moves >= n - 4:
            raise InputError(f"n_blocked + opening_moves must be below the {n - 4} empty cells.")
        high = np.append(np.full(n, float(BLOCKED)), BLACK)
        vars(self).update(n_actions=n, max_steps=n, low=np.full(n + 1, float(WHITE)), high=high)

    def start(self, n: int, rng: np.random.Generator) -> Array:
        states = np.zeros((n, self.n_actions + 1))
        for _ in range(_MAX_DRAWS):
            over = states[:, -1] == 0
            states[over] = self._open(int(over.sum()), rng)
            if states[:, -1].all():
                return states
        raise InputError(
            "Most games are already over after the opening. Lower n_blocked or opening_moves."
        )

    def step(self, states: Array, actions: Indices, rng: Any = None) -> tuple[Array, Array, Mask]:
        following = self._apply(states, actions)[0]
        over = following[:, -1] == 0
        return following, over * self._discs(following).sum(axis=1), over

    def available(self, states: Array) -> Mask:
        return self._legal(*self.pack(states))

    def features(self, states: ArrayLike, actions: ArrayLike) -> Array:
        """Return 1, the lead in legal moves, and the lead in discs on each of the `cell_classes`.

        They describe the board after the move, as the mover sees it.
        """
        following, leads, movers = self._apply(states, actions)
        classes = self.cell_classes().ravel()
        discs = self._discs(following) @ np.eye(classes.max() + 1)[classes]
        return np.column_stack([np.ones(len(leads)), leads, movers[:, None] * discs])

    def cell_classes(self) -> Indices:
        """Number the cells, (size, size), alike if a symmetry of the board joins them."""
        inset = np.minimum(np.arange(self.size), np.arange(self.size)[::-1])
        far, near = np.maximum.outer(inset, inset), np.minimum.outer(inset, inset)
        return far * (far + 1) // 2 + near

    def match(self, first: Any, second: Any, games: int = 200, random_state: Seed = None) -> Array:
        """Return `first`'s lead in discs in each game. None plays at random.

        Each opening is played twice in a row, with `first` as black and then as white.
        """
        check_count(games=games)
        rng = check_random_state(random_state)
        openings = self.start((games + 1) // 2, rng)
        players = [chooser(self, player, 0.0, rng) for player in (first, second)]

        def leads_as(colour: int) -> Array:
            def both(states: Array) -> Indices:
                actions = np.zeros(len(states), dtype=np.intp)
                for side, choose in zip((colour, -colour), players, strict=True):
                    if (turn := states[:, -1] == side).any():
                        actions[turn] = choose(states[turn])
                return actions

            return colour * evaluate(self, both, starts=openings).returns

        return np.column_stack([leads_as(BLACK), leads_as(WHITE)]).ravel()[:games]

    def pack(self, states: ArrayLike) -> tuple[Boards, Indices]:
        """Return flat boards with a blocked border, and the sides to move."""
        states = as_states(states, width=self.n_actions + 1)
        if not (good := (states == np.rint(states).clip(self.low, self.high)).all(axis=1)).all():
            raise InputError(
                f"Row {good.argmin()} is not an Othello state. Give cells of 1 (black), -1 "
                "(white), 0 (empty) or 2 (blocked), and then the side to move."
            )
        boards = np.full((len(states), (self.size + 2) ** 2), BLOCKED, dtype=np.int8)
        boards[:, self.inner_cells()] = states[:, :-1]
        return boards, states[:, -1].astype(np.intp)

    def inner_cells(self) -> Indices:
        """Return where each cell lies in a packed board."""
        inside = np.arange(1, self.size + 1)
        return (inside[:, None] * (self.size + 2) + inside).ravel()

    def _open(self, n: int, rng: np.random.Generator) -> Array:
        middle = self.size // 2
        board = np.pad([[WHITE, BLACK], [BLACK, WHITE]], middle - 1).ravel()
        states = np.tile(np.append(board, float(BLACK)), (n, 1))
        blocked = rng.permuted(np.tile(np.flatnonzero(board == 0), (n, 1)), axis=1)
        np.put_along_axis(states, blocked[:, : self.n_blocked], BLOCKED, axis=1)
        states[:, -1] *= self.available(states).any(axis=1)
        at_random = chooser(self, None, 0.0, rng)
        for _ in range(self.opening_moves):
            live = states[:, -1] != 0
            states[live] = self.step(states[live], at_random(states[live]))[0]
        return states

    def _legal(self, boards: Boards, sides: Indices) -> Mask:
        legal = np.empty(boards.shape, dtype=bool)
        mark_legal(boards, sides, self.size + 2, legal)
        return legal[:, self.inner_cells()]

    def _apply(self, states: ArrayLike, actions: ArrayLike) -> tuple[Array, Array, Indices]:
        """Return the next states, each mover's lead in moves, and the movers."""
        boards, movers = self.pack(states)
        cells, legal = self.inner_cells(), self._legal(boards, movers)
        shown = as_states(states, width=self.n_actions + 1)
        chosen = check_actions(np.ravel(actions), shown, self.n_actions, legal)
        sides, leads = movers.copy(), np.empty(len(boards))
        play(boards, sides, cells[chosen], self.size + 2, leads)
        return np.column_stack([boards[:, cells], 1.0 * sides]), leads, movers

    @staticmethod
    def _discs(states: Array) -> Array:
        return np.where(states[:, :-1] == BLOCKED, 0, states[:, :-1])
