"""What a learner needs to know of the place where it learns."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from occamkit._checks import check_count, check_fraction, check_random_state
from occamkit._types import Array, Indices, Mask, Seed
from occamkit.errors import InputError, InputTypeError
from occamkit.rl._simulator import Simulator, take_step
from occamkit.rl.experience import Transitions, collect
from occamkit.rl.experience._transitions import count_actions, has_indexed_actions

_N_PROBES = 1000
# More combinations of discrete variables than this are not worth a table.
_MAX_TABLE = 10**7


@dataclass(frozen=True, eq=False)
class StateIndex:
    """Numbers the states whose variables are whole numbers, `sizes` of them from `low` up."""

    low: Array
    sizes: Indices

    def __len__(self) -> int:
        return math.prod(self.sizes.tolist())

    def __call__(self, states: Array) -> Indices:
        places = states - self.low
        digits = np.minimum(np.maximum(places, 0), self.sizes - 1).astype(np.intp)
        if (wrong := digits != places).any():
            row, column = np.argwhere(wrong)[0]
            raise InputError(
                f"The state at row {row} is {states[row].tolist()}, but column {column} must be a "
                f"whole number from {self.low[column]:g} to "
                f"{self.low[column] + self.sizes[column] - 1:g}."
            )
        return np.asarray(np.ravel_multi_index(tuple(digits.T), tuple(self.sizes)))

    def states(self, numbers: Indices) -> Array:
        """Return the states that have these numbers."""
        return self.low + np.column_stack(np.unravel_index(numbers, tuple(self.sizes)))

    def joined(self, other: "StateIndex") -> "StateIndex":
        """Return the least index that holds the states of both."""
        low = np.minimum(self.low, other.low)
        stop = np.maximum(self.low + self.sizes, other.low + other.sizes)
        return StateIndex(low, (stop - low).astype(np.intp))


class Task:
    """A simulator, a Gymnasium environment or a log, with the settings of one fit.

    index : numbers the states, or is None if they are not few and discrete.
    earlier : the steps and the episodes of the learning that this fit continues.
    """

    def __init__(
        self,
        domain: Any,
        discount: float | None,
        max_steps: int | None,
        random_state: Seed,
        earlier: tuple[int, int] = (0, 0),
    ) -> None:
        self.rng, self.earlier = check_random_state(random_state), earlier
        if earlier[0]:
            # One seed must not give every call the same episodes.
            self.rng = np.random.default_rng([int(self.rng.integers(2**63)), earlier[0]])
        if hasattr(domain, "observation_space") or isinstance(domain, str):
            from occamkit.rl.gym import from_gymnasium

            domain = from_gymnasium(domain)
        self.domain: Any = domain
        self.is_log = isinstance(domain, Transitions)
        self.is_simulator = isinstance(domain, Simulator)
        if not (self.is_log or self.is_simulator or hasattr(domain, "act")):
            raise InputTypeError(
                f"Cannot learn from {domain!r}. Give a simulator such as rl.domains.GridWorld() "
                "or rl.MDPSimulator(mdp), a Gymnasium environment, or rl.Transitions."
            )
        self._sizes: Any
        if self.is_log:
            self._read_log(domain, discount)
        else:
            self.n_actions, self.low, self.high = domain.n_actions, domain.low, domain.high
            finite = hasattr(domain, "n_states")
            self._sizes = np.array([domain.n_states]) if finite else getattr(domain, "sizes", None)
        few = self._sizes is not None and math.prod(self._sizes.tolist()) <= _MAX_TABLE
        self.index = StateIndex(np.array(self.low), self._sizes) if few else None

        discount = domain.discount if discount is None else discount
        check_fraction(discount=discount)
        self.discount = float(discount)
        self.max_steps = getattr(domain, "max_steps", 200) if max_steps is None else max_steps
        check_count(max_steps=self.max_steps)

    def _read_log(self, log: Transitions, discount: float | None) -> None:
        if log.is_dask or log.discounts is not None:
            raise InputError(
                "This learner takes a log in memory, with one discount. Use rl.LSTD or rl.LSPI."
            )
        if discount is None:
            raise InputError("A log has no discount of its own. Give one, as in discount=0.95.")
        seen = np.vstack([log.states, log.next_states])
        self.low, self.high = seen.min(axis=0), seen.max(axis=0)
        self.n_actions = count_actions(log)
        whole = not (seen % 1).any() and (self.high - self.low).max() < _MAX_TABLE
        self._sizes = (self.high - self.low + 1).astype(np.intp) if whole else None

    def require_indexed_actions(self) -> None:
        """Refuse actions that are amounts."""
        if self.is_log:
            indexed = has_indexed_actions(self.domain)
        else:
            indexed = getattr(self.domain, "action_range", None) is None
        if not indexed:
            raise InputError(
                "The actions are not indices from 0. For continuous actions, use "
                "rl.BinaryActionSearch."
            )

    def horizon(self, limit: float) -> float:
        """Return about how many steps' rewards a value sums, and at most `limit`."""
        return 1 / max(1 - self.discount, 1 / limit)

    def available(self, states: Array) -> Mask:
        """Return the actions (n, n_actions) that the states allow."""
        if hasattr(self.domain, "available"):
            return self.domain.available(states)
        return np.ones((len(states), self.n_actions), dtype=bool)

    def anywhere(self, n: int) -> Array:
        """Return states that are uniform over the whole range."""
        if self._sizes is not None:
            return self.low + self.rng.integers(self._sizes, size=(n, len(self._sizes)))
        return self.rng.uniform(self.low, self.high, (n, len(self.low)))

    @cached_property
    def probes(self) -> Array:
        """States that span the range. Where it has no bounds, random episodes show it."""
        if self.is_log:
            rows = self.rng.integers(len(self.domain), size=_N_PROBES)
            return np.vstack([self.low, self.high, self.domain.states[rows]])
        if not np.isfinite([self.low, self.high]).all():
            seen = collect(self.domain, 50, max_steps=100, random_state=self.rng).next_states
            self.low = np.where(np.isfinite(self.low), self.low, seen.min(axis=0))
            self.high = np.where(np.isfinite(self.high), self.high, seen.max(axis=0))
        return np.vstack([self.low, self.high, self.anywhere(_N_PROBES)])

    @cached_property
    def starts(self) -> Array:
        """Some first states, at which the learning curve reads the values."""
        if self.is_log:
            return self.domain.states[np.roll(last_steps(self.domain), 1)][:_N_PROBES]
        if self.is_simulator:
            return self.domain.start(20, self.rng)
        return np.vstack([self.reset() for _ in range(20)])

    def reset(self) -> Array:
        """Begin an episode, and return its first state (1, d)."""
        return self.domain.start(1, self.rng) if self.is_simulator else self.domain.reset(self.rng)

    def act(self, state: Array, action: int) -> tuple[Array, float, bool, bool]:
        """Return the next state (1, d), the reward, and whether it terminated or was truncated."""
        if self.is_simulator:
            after, rewards, ended = take_step(self.domain, state, np.array([action]), self.rng)
            outcome = after, float(rewards[0]), bool(ended[0]), False
        else:
            outcome = self.domain.act(action)
        if not math.isfinite(outcome[1] + outcome[0].sum()):
            raise InputError(
                f"Action {action} in the state {state[0].tolist()} gave the reward {outcome[1]} "
                f"and the state {outcome[0][0].tolist()}. Make the domain return finite numbers."
            )
        return outcome


def last_steps(log: Transitions) -> Mask:
    """Return which steps the next row does not continue."""
    last = log.terminal.copy()
    last[:-1] |= (log.next_states[:-1] != log.states[1:]).any(axis=1)
    if log.episodes is not None:
        last[:-1] |= log.episodes[:-1] != log.episodes[1:]
    last[-1] = True
    return last
