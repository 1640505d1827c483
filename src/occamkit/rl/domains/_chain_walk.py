"""The chain walk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array

from occamkit._checks import check_count, check_positive
from occamkit._types import Array
from occamkit.rl._indices import as_indices
from occamkit.rl.planning import FiniteMDP, MDPSimulator

_REWARDED = {4: (1, 2), 50: (9, 40)}


@dataclass(frozen=True)
class ChainPowers:
    """The powers, from 0 to `degree`, of a position scaled so that the last is 10."""

    n_states: int
    degree: int

    def __call__(self, states: ArrayLike) -> Array:
        positions = as_indices(states, self.n_states, "state") + 1
        return np.vander(10 * positions / self.n_states, self.degree + 1, increasing=True)


@dataclass(frozen=True)
class ChainGaussians:
    """A constant, and Gaussians whose centres are evenly spaced from one end to the other."""

    n_states: int
    n_centers: int
    width: float

    def __call__(self, states: ArrayLike) -> Array:
        centers = np.linspace(0, self.n_states - 1, self.n_centers)
        offsets = (as_indices(states, self.n_states, "state")[:, None] - centers) / self.width
        return np.column_stack([np.ones(len(offsets)), np.exp(-0.5 * offsets**2)])


class ChainWalk(MDPSimulator):
    """A walk along a chain.

    States: the indices from 0 to `n_states` - 1. Each is as likely to be the start.
    Actions: left (0) and right (1). A move goes the other way with probability 0.1, and one off
    an end stays.
    Reward: 1 for a step from a state of `rewarded`. By default these are the two ends, but
    states 1 and 2 of a chain of 4, and states 9 and 40 of a chain of 50. No episode ends.
    """

    def __init__(
        self, n_states: int = 20, *, rewarded: Sequence[int] | None = None, discount: float = 0.9
    ) -> None:
        check_count(minimum=2, n_states=n_states)
        if rewarded is None:
            rewarded = _REWARDED.get(n_states, (0, n_states - 1))
        reached = np.clip(np.arange(n_states)[:, None] + [-1, 1, 1, -1], 0, n_states - 1)
        rows = np.arange(2 * n_states).repeat(2)
        transitions = coo_array((np.tile([0.9, 0.1], 2 * n_states), (rows, reached.ravel())))
        rewards = np.bincount(as_indices(rewarded, n_states, "state"), minlength=n_states)
        super().__init__(FiniteMDP(transitions, rewards, discount, action_names=("left", "right")))

    def polynomial_basis(self, degree: int = 4) -> ChainPowers:
        """Return the function from states to the powers of their positions."""
        check_count(minimum=0, degree=degree)
        return ChainPowers(self.n_states, degree)

    def gaussian_basis(self, n_centers: int = 10, width: float = 4.0) -> ChainGaussians:
        """Return the function from states to a constant and Gaussians of deviation `width`."""
        check_count(n_centers=n_centers)
        check_positive(width=width)
        return ChainGaussians(self.n_states, n_centers, width)

    def standard_basis(self) -> Callable[[Array], Array]:
        """Return a quadratic for up to 4 states, a quartic for up to 20, and then Gaussians."""
        if self.n_states > 20:
            return self.gaussian_basis(width=0.08 * self.n_states)
        return self.polynomial_basis(2 if self.n_states <= 4 else 4)
