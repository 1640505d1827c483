"""What the planners return."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import as_input_errors
from occamkit._types import Array, Indices
from occamkit.errors import InputError


@dataclass(frozen=True, eq=False, kw_only=True)
class PolicyValues:
    """What a policy earns from each state.

    Attributes
    ----------
    values : array (S,)
        The expected sum of discounted rewards, or with `average=True` the reward a step.
    error_bound : float
        No value is further than this from the exact one. It is inf where nothing was proved.
    note : str
        Why `error_bound` exceeds the tolerance; otherwise empty.
    q_values : array (S, A)
        The value of taking each action first, and -inf where it is unavailable. With
        `average=True` it is on the scale of `bias`.
    bias : array (S,) or None
        With `average=True`, the total by which each start is better than a reference state.
    step_values : array (horizon + 1, S) or None
        With a horizon, the values before each step, and after the last.
    """

    values: Array
    error_bound: float
    q_values: Array
    note: str = ""
    bias: Array | None = None
    step_values: Array | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Solution(PolicyValues):
    """An optimal policy, with the attributes of `PolicyValues` for the optimal values.

    Attributes
    ----------
    policy : integer array (S,)
        The action in each state. With a horizon, that of the first step.
    step_policies : integer array (horizon, S) or None
        With a horizon, the policy of each step.
    method : str
        The method that finished the job.
    iterations : int
    """

    policy: Indices
    method: str
    iterations: int
    step_policies: Indices | None = None

    def predict(self, states: ArrayLike, step: int = 0) -> Indices:
        """Return the actions for state indices (n,) or (n, 1). With a horizon, at `step`."""
        indices = as_indices(states, len(self.policy), "state")
        if self.step_policies is None:
            return self.policy[indices]
        return self.step_policies[as_indices(step, len(self.step_policies), "step")[0], indices]


def as_indices(given: ArrayLike, count: int, kind: str) -> Indices:
    """Return whole numbers below `count`, given as (n,) or (n, 1), as an array (n,)."""
    with as_input_errors():
        numbers = np.atleast_1d(np.asarray(given, dtype=np.float64))
    if numbers.shape[1:] not in ((), (1,)):
        raise InputError(f"The {kind}s have shape {numbers.shape}, but need (n,) or (n, 1).")
    numbers = numbers.ravel()
    valid = (numbers >= 0) & (numbers < count) & (numbers == np.floor(numbers))
    if not valid.all():
        row = valid.argmin()
        raise InputError(
            f"The {kind} at row {row} is {numbers[row]:g}, "
            f"but must be a whole number from 0 to {count - 1}."
        )
    return numbers.astype(np.intp)
