"""The interface of a domain that can be sampled."""

from abc import ABC, abstractmethod

import numpy as np

from occamkit._types import Array, Indices, Mask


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
    """

    n_actions: int
    discount: float
    max_steps: int
    low: Array
    high: Array
    action_range: tuple[float, float] | None = None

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
