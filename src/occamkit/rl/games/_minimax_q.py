"""Minimax-Q: Q-learning for zero-sum games."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from occamkit._checks import (
    check_count,
    check_fitted,
    check_fraction,
    check_positive,
    check_random_state,
)
from occamkit._memory import check_memory
from occamkit._types import Array, Indices, Seed
from occamkit.errors import InputError, InputTypeError
from occamkit.rl._simulator import take_step
from occamkit.rl.experience._transitions import as_states
from occamkit.rl.games._game import MinimaxPlayer, SimultaneousGame, draw
from occamkit.rl.games._matrix_games import solve_matrix_game


class MinimaxQ(MinimaxPlayer, BaseEstimator):
    """Learn a table Q(s, move, reply) by self-play, moving it towards r + discount V(s').

    The state variables must be whole numbers, from the game's `low` to its `high`.

    Parameters
    ----------
    n_steps, n_games : the total number of steps, and how many games are played side by side.
    discount : what a reward is worth one step later. None takes the game's.
    epsilon : how often each player moves at random.
    rate_power : an entry's k-th update has the learning rate k ** -rate_power.
        Convergence needs more than 0.5.
    random_state : a seed, which makes the result repeatable.

    Attributes
    ----------
    q_, visits_ : (*states, n_moves, n_replies), with an axis for each state variable.
    low_ : the state at the table's origin.

    >>> from occamkit import rl
    >>> soccer = rl.domains.Soccer()
    >>> agent = rl.MinimaxQ(n_steps=2_000, random_state=0).fit(soccer)  # a brief run
    >>> agent.predict_proba(soccer.states()[:2]).shape  # each move's probability in two states
    (2, 5)
    """

    def __init__(
        self,
        n_steps: int = 1_000_000,
        discount: float | None = None,
        *,
        epsilon: float = 0.8,
        rate_power: float = 0.51,
        n_games: int = 256,
        random_state: Seed = None,
    ) -> None:
        self.n_steps = n_steps
        self.discount = discount
        self.epsilon = epsilon
        self.rate_power = rate_power
        self.n_games = n_games
        self.random_state = random_state

    def fit(self, game: SimultaneousGame) -> Self:
        """Play the game, starting from a table of zeros."""
        discount, shape = self._check(game)
        rng = check_random_state(self.random_state)
        q_values = np.zeros((int(np.prod(shape)), *game.n_moves))
        visits, flat = np.zeros(q_values.size), q_values.reshape(-1)
        states, ages = game.start(self.n_games, rng), np.zeros(self.n_games, dtype=np.intp)
        rows = _rows(states, game.low, shape)
        _, *strategies = solve_matrix_game(q_values)
        values = np.zeros(len(q_values))

        for done in range(0, self.n_steps, self.n_games):
            left = self.n_steps - done
            states, rows, ages = states[:left], rows[:left], ages[:left]
            moves, replies = (
                draw((1 - self.epsilon) * side[rows] + self.epsilon / side.shape[1], rng)
                for side in strategies
            )
            actions = moves * game.n_moves[1] + replies
            states, rewards, ended = take_step(game, states, actions, rng)
            following = _rows(states[~ended], game.low, shape)
            targets = rewards.copy()
            targets[~ended] += discount * values[following]

            # Games that meet in one entry make one larger step, towards their mean target.
            entries, which = np.unique(rows * game.n_actions + actions, return_inverse=True)
            counts = np.bincount(which)
            rates = 1 - (1 - (visits[entries] + (counts + 1) / 2) ** -self.rate_power) ** counts
            rates[visits[entries] == 0] = 1
            visits[entries] += counts
            flat[entries] += rates * (np.bincount(which, targets) / counts - flat[entries])
            changed = np.unique(rows)
            values[changed], strategies[0][changed], strategies[1][changed] = solve_matrix_game(
                q_values[changed]
            )

            ages += 1
            if (over := ended | (ages >= game.max_steps)).any():
                states[over], ages[over] = game.start(int(over.sum()), rng), 0
            rows = _rows(states, game.low, shape)

        self.q_ = q_values.reshape(*shape, *game.n_moves)
        self.visits_ = visits.reshape(self.q_.shape).astype(np.int64)
        self.low_, self.rng_ = np.array(game.low, dtype=np.float64), rng
        return self

    def q_values(self, states: ArrayLike) -> Array:
        check_fitted(self)
        rows = _rows(as_states(states, width=len(self.low_)), self.low_, self.q_.shape[:-2])
        return self.q_.reshape(-1, *self.q_.shape[-2:])[rows]

    def _check(self, game: Any) -> tuple[float, tuple[int, ...]]:
        if not isinstance(game, SimultaneousGame):
            raise InputTypeError(
                f"fit needs a SimultaneousGame, such as rl.domains.Soccer(), not {game!r:.60}. "
                "To learn from a log, use MinimaxLSPI."
            )
        check_count(n_steps=self.n_steps, n_games=self.n_games)
        check_positive(rate_power=self.rate_power)
        discount = game.discount if self.discount is None else self.discount
        check_fraction(discount=discount, epsilon=self.epsilon, rate_power=self.rate_power)
        sizes = np.asarray(game.high) - game.low + 1.0
        remedy = "Use MinimaxLSPI with a basis."
        check_memory(8 * sizes.prod() * game.n_actions, "A table of this game's states", remedy)
        return discount, tuple(sizes.astype(int))


def _rows(states: Array, low: Array, shape: tuple[int, ...]) -> Indices:
    cells = states - low
    if not (good := (cells == np.rint(cells)) & (cells >= 0) & (cells < shape)).all():
        raise InputError(
            f"The state {states[good.all(axis=1).argmin()].tolist()} is not in MinimaxQ's table of "
            "whole numbers from low to high. For other states, use MinimaxLSPI."
        )
    return np.ravel_multi_index(tuple(cells.astype(np.intp).T), shape)
