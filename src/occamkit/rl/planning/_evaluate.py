"""The values of a given policy."""

from typing import Any

import numpy as np

from occamkit.rl.planning._model import FiniteMDP
from occamkit.rl.planning._solution import PolicyValues


def evaluate_policy(mdp: FiniteMDP, policy: Any) -> PolicyValues:
    """Evaluate actions (S,), probabilities (S, A), or an object with `predict`."""
    n = mdp.n_states
    if hasattr(policy, "predict"):
        policy = policy.predict(np.arange(n, dtype=float)[:, None])
    weights = np.eye(mdp.n_actions)[policy] if np.ndim(policy) == 1 else np.asarray(policy)
    table = mdp.transitions.toarray().reshape(n, -1, n)
    chain = np.einsum("sa,sat->st", weights, table)
    rewards = (weights * np.where(mdp.available, mdp.rewards, 0)).sum(axis=1)
    values = np.linalg.solve(np.eye(n) - mdp.discount * chain, rewards)
    q_values = mdp.rewards + mdp.discount * table @ values
    return PolicyValues(values=values, error_bound=np.inf, q_values=q_values)
