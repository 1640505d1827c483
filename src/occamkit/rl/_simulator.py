"""The interface of a domain that can be sampled."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from occamkit._types import Array, Indices, Mask
from occamkit.errors import InputError, InputTypeError


class Simulator(ABC):
    """A decision process that is stepped in batches and keeps no state of its own.

    States are the rows of an array of floats, and actions are indices from 0.

    Attributes
    ----------
    n_actions : int
    discount : float
        The domain's usual discount.
    max_steps : int
        Where an episode is cut off. The cut is not a terminal state.
    low, high : array
        For each state variable, the range that matters.
    action_range : (low, high) or None
        Set only where an action is a number in this range, and not an index.
    n_players : int
        2 in a game whose actions are both sides' moves.
    """

    n_actions: int
    discount: float
    max_steps: int
    low: Array
    high: Array
    action_range: tuple[float, float] | None = None
    n_players = 1

    @abstractmethod
    def start(self, n: int, rng: np.random.Generator) -> Array:
        """Return the first states of `n` episodes."""

    @abstractmethod
    def step(
        self, states: Array, actions: Indices, rng: np.random.Generator
    ) -> tuple[Array, Array, Mask]:
        """Return the next states, the rewards, and which of the steps ended their episodes."""

    def available(self, states: Array) -> Mask:
        """Return which actions (columns) each state allows."""
        return np.ones((len(states), self.n_actions), dtype=bool)


def take_step(
    simulator: Simulator, states: Array, actions: Any, rng: np.random.Generator
) -> tuple[Array, Array, Mask]:
    """Step a user's simulator, which may edit its states in place or flag the ends with 0 and 1."""
    after, rewards, ended = simulator.step(states.copy(), actions, rng)
    after, rewards = np.asarray(after, dtype=np.float64), np.asarray(rewards, dtype=np.float64)
    ended, n = np.asarray(ended, dtype=bool), len(states)
    if (shapes := (after.shape, rewards.shape, ended.shape)) != (states.shape, (n,), (n,)):
        raise InputError(
            f"{type(simulator).__name__}.step returned the shapes {shapes}. It must return next "
            f"states {states.shape}, rewards ({n},) and end flags ({n},)."
        )
    return after, rewards, ended


def require_one_player(domain: Any) -> None:
    """Refuse a game, in which one agent would move for both sides and make them cooperate."""
    if getattr(domain, "n_players", 1) > 1:
        raise InputTypeError(
            f"{type(domain).__name__} has two players, and a single agent would play both sides "
            "as a team. For simultaneous moves, use game.against(opponent), rl.MinimaxQ or "
            "rl.MinimaxLSPI; for Othello, rl.domains.OthelloPlayer."
        )
