"""Optimal policies."""

import numpy as np

from occamkit.rl.planning._model import FiniteMDP
from occamkit.rl.planning._solution import Solution

METHODS = ("value_iteration",)


def solve(mdp: FiniteMDP, method: str = "auto", tol: float = 1e-6) -> Solution:
    """Return an optimal policy and its values."""
    values = np.zeros(mdp.n_states)
    for iterations in range(100_000):  # noqa: B007
        q = mdp.rewards + mdp.discount * (mdp.transitions @ values).reshape(mdp.rewards.shape)
        values, old = q.max(axis=1), values
        if np.abs(values - old).max() < 1e-4 * tol:
            break
    return Solution(
        values=values,
        error_bound=np.inf,
        q_values=q,
        policy=q.argmax(axis=1),
        method="value_iteration",
        iterations=iterations,
    )
