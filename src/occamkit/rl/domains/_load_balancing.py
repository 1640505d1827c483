"""Load balancing between two queues."""

import numpy as np
from scipy.sparse import coo_array

from occamkit._checks import check_count
from occamkit.rl.planning import FiniteMDP, MDPSimulator

# An arrival, a departure from the first queue, and one from the second.
_EVENTS = (0.4, 0.4, 0.2)
_LOSS = 4


class LoadBalancing(MDPSimulator):
    """Jobs are sent to a fast or a slow queue.

    States: the two lengths, each from 0 to `capacity`; `queues[state]` holds them. Both start
    at 0.
    Actions: the queue for the next job, fast (0) or slow (1). In each step a job arrives
    (probability 0.4), or one leaves the fast queue (0.4) or the slow one (0.2) if it has any.
    An arrival at a full queue is lost.
    Reward: minus the number of jobs, and 4 less if the chosen queue is full. No episode ends.
    """

    def __init__(self, capacity: int = 5, *, discount: float = 0.95) -> None:
        check_count(capacity=capacity)
        self.capacity, n = capacity, (capacity + 1) ** 2
        self.queues = np.column_stack(np.divmod(np.arange(n), capacity + 1))
        changes = np.array([[arrival, (-1, 0), (0, -1)] for arrival in ((1, 0), (0, 1))])
        reached = np.clip(self.queues[:, None, None] + changes, 0, capacity) @ [capacity + 1, 1]
        rows = np.arange(2 * n).repeat(len(_EVENTS))
        mdp = FiniteMDP(
            coo_array((np.tile(_EVENTS, 2 * n), (rows, reached.ravel()))),
            -self.queues.sum(axis=1, keepdims=True) - _LOSS * (self.queues == capacity),
            discount,
            state_names=[tuple(pair) for pair in self.queues.tolist()],
            action_names=("fast", "slow"),
        )
        super().__init__(mdp, 0)
