"""Continuous actions as a series of binary choices (Pazis and Lagoudakis, 2009)."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from occamkit._arrays import as_input_errors
from occamkit._checks import check_count, check_fitted, check_fraction
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.rl.batch._features import StateActionBasis
from occamkit.rl.batch._lspi import LSPI
from occamkit.rl.batch._samples import check_log
from occamkit.rl.experience import Transitions
from occamkit.rl.experience._transitions import as_states

# Near the root the midpoint takes few values, which makes its features nearly dependent.
_RIDGE = 1e-2


class BinaryActionSearch(BaseEstimator):
    """LSPI for continuous actions: choose the lower or upper half of the range, again and again.

    Each depth of the search has its own weights. The action's dimensions take turns.

    Parameters
    ----------
    basis : features of a state followed by the midpoint of each dimension's remaining range.
        None picks one.
    n_bits : each dimension has 2 ** n_bits evenly spaced values, the ends of its range among them.
    action_range : (low, high), numbers or one for each dimension. None takes the log's.
    discount : what a reward is worth one step later, from 0 to 1.
    ridge : the penalty on each squared weight. With a given basis, None is 0.01.
    max_iter, tol : the most policies to evaluate, and the relative change in Q at which to stop.

    Attributes
    ----------
    agent_ : the LSPI of the binary choices. Its action 2 * depth is lower, and the next upper.
    low_, high_ : (k,) the range of the actions.

    >>> from occamkit import rl
    >>> pendulum = rl.domains.Pendulum(continuous=True)
    >>> log = rl.collect(pendulum, episodes=50, random_state=0)
    >>> agent = rl.BinaryActionSearch(pendulum.standard_basis(), n_bits=2, action_range=(-50, 50))
    >>> agent.fit(log).predict([[0.3, 0.0]]).shape  # a force for each state
    (1,)
    """

    def __init__(
        self,
        basis: Any = None,
        discount: float = 0.95,
        *,
        n_bits: int = 5,
        action_range: Any = None,
        ridge: float | None = None,
        max_iter: int = 50,
        tol: float = 1e-3,
    ) -> None:
        self.basis = basis
        self.discount = discount
        self.n_bits = n_bits
        self.action_range = action_range
        self.ridge = ridge
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, transitions: Transitions) -> Self:
        """Learn from a log in memory, whose actions are numbers (n,) or (n, k)."""
        check_log(transitions)
        check_count(n_bits=self.n_bits)
        check_fraction(discount=self.discount)
        if self.n_bits > 30:
            raise InputError(f"n_bits must be at most 30, not {self.n_bits}.")
        if transitions.is_dask:
            raise InputError(
                "BinaryActionSearch needs the log in memory. Call compute() on its Dask arrays "
                "first."
            )
        if isinstance(self.basis, StateActionBasis):
            raise InputError(
                "BinaryActionSearch already passes the action to its basis, as further columns. "
                "Give a plain function or transformer, not a StateActionBasis."
            )
        actions = as_states(transitions.actions, "actions")
        low, high = _range_of(actions, self.action_range)
        leaves = np.rint((actions - low) / (high - low) * (2**self.n_bits - 1)).astype(np.intp)
        log = _binary_steps(transitions, leaves, _Tree(low, high, self.n_bits), self.discount)
        ridge = _RIDGE if self.ridge is None and self.basis is not None else self.ridge
        agent = LSPI(self.basis, self.discount, ridge=ridge, max_iter=self.max_iter, tol=self.tol)
        self.agent_ = agent.fit(log)
        self.low_, self.high_ = low, high
        self.n_features_in_ = transitions.states.shape[1]
        return self

    def predict(self, states: Any) -> Array:
        """Return the actions: (n,), or (n, k) if they have several dimensions."""
        check_fitted(self)
        states = as_states(states, width=self.n_features_in_)
        n, k = len(states), len(self.low_)
        tree = _Tree(self.low_, self.high_, len(self.agent_.coef_) // (2 * k))
        leaves = np.zeros((n, k), dtype=np.intp)
        for depth in range(tree.height):
            nodes = np.hstack([states, tree.midpoints(leaves, depth)])
            upper = self.agent_.predict(nodes, tree.choices(depth, n)) % 2
            leaves[:, depth % k] += upper << tree.bit(depth)
        actions = tree.midpoints(leaves, tree.height)
        return actions[:, 0] if k == 1 else actions


class _Tree:
    """The search over evenly spaced leaves, which are numbered in each dimension from 0."""

    def __init__(self, low: Array, high: Array, n_bits: int) -> None:
        self.low, self.high, self.n_bits, self.height = low, high, n_bits, n_bits * len(low)

    def bit(self, depth: int) -> int:
        """Return which bit of its dimension's leaf number a choice sets."""
        return self.n_bits - 1 - depth // len(self.low)

    def midpoints(self, leaves: Any, depth: int) -> Array:
        """Return the middle of the range that is left after `depth` choices towards the leaves."""
        k = len(self.low)
        sizes = 2 ** (self.n_bits - (depth + k - 1 - np.arange(k)) // k)
        share = (leaves // sizes * sizes + (sizes - 1) / 2) / (2**self.n_bits - 1)
        return self.low * (1 - share) + self.high * share

    def choices(self, depth: int, n: int) -> Any:
        return np.broadcast_to(np.arange(2 * self.height) // 2 == depth, (n, 2 * self.height))


def _binary_steps(log: Transitions, leaves: Any, tree: _Tree, discount: float) -> Transitions:
    """Make each step one for each choice. Only the last has the reward and the discount."""
    n, parts = len(log), []
    for depth in range(tree.height):
        last, below = depth == tree.height - 1, (depth + 1) % tree.height
        discounts = np.full(n, discount) if log.discounts is None else log.discounts
        parts.append(
            Transitions(
                np.hstack([log.states, tree.midpoints(leaves, depth)]),
                2 * depth + (leaves[:, depth % len(tree.low)] >> tree.bit(depth) & 1),
                log.rewards * last,
                np.hstack([log.next_states if last else log.states, tree.midpoints(leaves, below)]),
                log.terminal & last,
                discounts=discounts if last else np.ones(n),
                next_available=tree.choices(below, n),
            )
        )
    return Transitions.concatenate(parts)


def _range_of(actions: Array, given: Any) -> tuple[Array, Array]:
    limits = (actions.min(axis=0), actions.max(axis=0)) if given is None else given
    with as_input_errors():
        low, high = (np.full(actions.shape[1], end, dtype=np.float64) for end in limits)
    if not np.all(np.isfinite(high - low) & (low < high)):
        raise InputError(
            f"The actions range from {low} to {high}. Give an action_range (low, high) "
            "with low below high, and a log in which the actions vary."
        )
    if len(outside := np.argwhere((actions < low) | (actions > high))):
        row, column = outside[0]
        raise InputError(
            f"The action {actions[row, column]} at row {row} is outside action_range. Widen it."
        )
    return low, high
