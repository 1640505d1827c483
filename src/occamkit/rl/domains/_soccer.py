"""Littman's soccer on a grid."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from occamkit._checks import check_count
from occamkit._types import Array, Indices, Mask
from occamkit.errors import InputError
from occamkit.rl.batch._default_basis import StateTable
from occamkit.rl.experience._choices import check_actions
from occamkit.rl.experience._transitions import as_states
from occamkit.rl.games import MarkovGame, SimultaneousGame

_STEPS = np.array([[-1, 0], [1, 0], [0, 1], [0, -1], [0, 0]])


@dataclass(frozen=True)
class Soccer(SimultaneousGame):
    """A (player 0) carries the ball out to the west, and B to the east.

    State : A's row and column, B's row and column, and who has the ball (0 or 1). Row 0 is north.
    Moves : north, south, east, west or stand. The two run one after the other, in random order.
        A move into the other player is cancelled, and that player gets or keeps the ball.
    Reward : +1 when the ball leaves by the west edge and -1 by the east, whoever carries it,
        in the two or three middle rows. That ends the game. Any other move off the field stays.
    """

    rows: int = 4
    columns: int = 5

    n_moves = (5, 5)
    move_names = ("north", "south", "east", "west", "stand")
    discount = 0.9
    max_steps = 100

    def __post_init__(self) -> None:
        check_count(minimum=2, rows=self.rows, columns=self.columns)
        object.__setattr__(self, "low", np.zeros(5))
        object.__setattr__(self, "high", np.array([self.rows, self.columns] * 2 + [2.0]) - 1)

    def start(self, n: int, rng: np.random.Generator) -> Array:
        b = np.array([(self.rows - 1) // 2, (self.columns - 1) // 4])
        places = np.tile([*(self.high[:2] - b), *b], (n, 1))
        return np.column_stack([places, rng.integers(2, size=n)])

    def step(
        self, states: Array, actions: Indices, rng: np.random.Generator
    ) -> tuple[Array, Array, Mask]:
        states = self._checked(states)
        actions = check_actions(actions, states, self.n_actions, None)
        return self._run(states, actions, rng.integers(2, size=len(states)))

    def states(self) -> Array:
        """Return every state, in the order that `model` numbers them."""
        grid = np.indices(tuple(self.high.astype(int) + 1)).reshape(5, -1).T
        return grid[(grid[:, :2] != grid[:, 2:4]).any(axis=1)].astype(np.float64)

    def index(self, states: Array) -> Indices:
        """Return each state's row in `states()`."""
        a_row, a_column, b_row, b_column, owner = self._checked(states).astype(np.intp).T
        a, b = a_row * self.columns + a_column, b_row * self.columns + b_column
        return 2 * (a * (self.rows * self.columns - 1) + b - (b > a)) + owner

    def standard_basis(self) -> StateTable:
        """Return one feature for each state."""
        return StateTable(self.states(), np.ones(5))

    def model(self) -> MarkovGame:
        """Return the exact model, for `solve_game`."""
        states = self.states()
        shape = (len(states), *self.n_moves)
        state, action, first = np.indices((len(states), self.n_actions, 2)).reshape(3, -1)
        following, rewards, ended = self._run(states[state], action, first)
        pairs = state * self.n_actions + action
        transitions = sparse.csr_array(
            (0.5 * ~ended, (pairs, self.index(following))), shape=(len(pairs) // 2, len(states))
        )
        rewards, ending = (each.reshape(*shape, 2).mean(axis=-1) for each in (rewards, ended))
        return MarkovGame(transitions, rewards, self.discount, ending)

    def _run(self, states: Array, actions: Indices, first: Indices) -> tuple[Array, Array, Mask]:
        games = np.arange(len(states))
        places, owner = states[:, :4].reshape(-1, 2, 2).copy(), states[:, 4].copy()
        moves, rewards = np.array(np.divmod(actions, 5)), np.zeros(len(states))
        for mover in (first, 1 - first):
            live = rewards == 0
            target = places[games, mover] + _STEPS[moves[mover, games]]
            row, column = target.T
            shot = live & (owner == mover) & (np.abs(row - (self.rows - 1) / 2) <= 1)
            rewards += 1.0 * (shot & (column < 0)) - (shot & (column >= self.columns))
            blocked = live & (target == places[games, 1 - mover]).all(axis=1)
            owner = np.where(blocked, 1 - mover, owner)
            free = live & ~blocked & ((target >= 0) & (target <= self.high[:2])).all(axis=1)
            places[free, mover[free]] = target[free]
        return np.column_stack([places.reshape(-1, 4), owner]), rewards, rewards != 0

    def _checked(self, states: Array) -> Array:
        states = as_states(states, width=5)
        good = ((states == np.rint(states)) & (states >= 0) & (states <= self.high)).all(axis=1)
        good &= (states[:, :2] != states[:, 2:4]).any(axis=1)
        if not good.all():
            raise InputError(
                f"{states[good.argmin()].tolist()} is not a state. Give two different cells of "
                f"the {self.rows} x {self.columns} field, counted from 0, and the owner, 0 or 1."
            )
        return states
