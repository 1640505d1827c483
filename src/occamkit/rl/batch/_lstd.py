"""The values of a fixed policy, from a log."""

from functools import partial
from typing import Any, Self

import numpy as np

from occamkit._caller import warn
from occamkit._types import Array, Indices, Mask
from occamkit.errors import DataWarning
from occamkit.rl.batch._linear_q import LinearQ, LinearValues
from occamkit.rl.batch._samples import Chunk
from occamkit.rl.batch._system import action_values
from occamkit.rl.experience import Transitions
from occamkit.rl.experience._choices import as_function, check_actions, check_chances


class LSTD(LinearValues):
    """The state values of the policy that made a log, by least-squares temporal differences.

    The fitted values are V(s) = intercept_ + basis_(s) @ coef_.

    Parameters
    ----------
    basis : a function from states (n, d) to features (n, k), dense or sparse, or a transformer.
        None picks a lookup table if states recur, and otherwise Gaussian features.
    discount : what a reward is worth one step later, from 0 to 1.
    ridge : the penalty on each squared weight. None is 1e-6, or 0.1 for the default Gaussians.

    >>> from occamkit import rl
    >>> log = rl.Transitions([0, 1] * 10, [0] * 20, rewards=[0, 1] * 10, next_states=[1, 1] * 10)
    >>> print(rl.LSTD(discount=0.9).fit(log).values([0, 1]).round(1))
    [ 9. 10.]
    """

    def __init__(
        self, basis: Any = None, discount: float = 0.95, *, ridge: float | None = None
    ) -> None:
        self.basis = basis
        self.discount = discount
        self.ridge = ridge

    def fit(self, transitions: Transitions) -> Self:
        """Learn from a log. Its actions are ignored."""
        system = self._set_up(transitions, ignore_actions=True)
        matrix, target, _ = system.equations(_only_action)
        self._keep(system, system.solve(matrix, target)[0])
        return self

    def values(self, states: Any) -> Array:
        """Return V (n,)."""
        parts = self._by_blocks(states, lambda f, _: action_values(f, self.coef_[None]))
        return self.intercept_ + parts[:, 0]

    predict = values


class LSTDQ(LinearQ):
    """The action values of any policy, from a log that another policy may have made.

    The attributes are those of `LSPI`. `predict` gives the improved, greedy policy.

    Parameters
    ----------
    basis : a function from states (n, d) to features (n, k), dense or sparse, or a transformer.
        None picks a lookup table if states recur, and otherwise Gaussian features.
    discount : what a reward is worth one step later, from 0 to 1.
    ridge : the penalty on each squared weight. None is 1e-6, or 0.1 for the default Gaussians.

    >>> from occamkit import rl
    >>> # In either of two states, action 0 stays and action 1 switches. State 1 pays 1.
    >>> states, actions = [0, 0, 1, 1] * 10, [0, 1, 0, 1] * 10
    >>> log = rl.Transitions(states, actions, rewards=states, next_states=[0, 1, 1, 0] * 10)
    >>> print(rl.LSTDQ(discount=0.9).fit(log, policy=[1, 0]).q_values([0]).round(1))
    [[8.1 9. ]]
    """

    def __init__(
        self, basis: Any = None, discount: float = 0.95, *, ridge: float | None = None
    ) -> None:
        self.basis = basis
        self.discount = discount
        self.ridge = ridge

    def fit(self, transitions: Transitions, policy: Any) -> Self:
        """Evaluate an agent, a function of the states, or an action for each numbered state.

        A stochastic policy gives the probabilities of all actions in place of one.
        """
        act = as_function(policy)
        system = self._set_up(transitions)
        matrix, target, guessed = system.equations(partial(_followed, act))
        self._keep(system, system.solve(matrix, target))
        if guessed >= 0.5:
            warn(
                f"After {guessed:,.0f} of {system.n:,.0f} steps the policy takes an action that "
                "the log does not cover there. The log's average value is used instead. Log some "
                "steps with this policy.",
                DataWarning,
            )
        return self


def _only_action(chunk: Chunk, _: Mask) -> Indices:
    return chunk.blocks


def _followed(act: Any, chunk: Chunk, candidates: Mask) -> Any:
    chosen: Any = np.zeros(len(candidates), dtype=np.intp)
    if (going_on := chunk.discounts > 0).any():
        states = chunk.next_states[going_on]
        available = None if chunk.next_available is None else chunk.next_available[going_on]
        if is_stochastic := np.ndim(answer := act(states, available)) == 2:
            chosen = np.zeros(candidates.shape)
        check = check_chances if is_stochastic else check_actions
        chosen[going_on] = check(answer, states, candidates.shape[1], available)
    return chosen
