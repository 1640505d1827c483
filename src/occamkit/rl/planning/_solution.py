"""What the planners return."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from occamkit._types import Array, Indices
from occamkit.rl._indices import as_indices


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
