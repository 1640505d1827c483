"""The values of a given policy."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from occamkit._arrays import as_array, as_input_errors
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.rl._indices import as_indices
from occamkit.rl.experience._choices import as_function
from occamkit.rl.planning._criteria import (
    as_values,
    check_criterion,
    induct_backwards,
    maximize,
    results,
)
from occamkit.rl.planning._model import EPS, SUM_TOLERANCE, FiniteMDP
from occamkit.rl.planning._problem import Problem, largest, rounding_of
from occamkit.rl.planning._solution import PolicyValues, Solution
from occamkit.rl.planning._total import MAX_ITER


def evaluate_policy(
    mdp: FiniteMDP,
    policy: Any,
    tol: float = 1e-6,
    *,
    horizon: int | None = None,
    final_values: ArrayLike | None = None,
    average: bool = False,
) -> PolicyValues:
    """Return what a policy earns from each state, with a proved bound on the error.

    Parameters
    ----------
    policy
        Actions (S,), probabilities (S, A), a function of the states, or an agent. With a
        horizon, also integer actions (horizon, S) or a `Solution` for that horizon.

    The other arguments are those of `solve`.
    """
    check_criterion(mdp, tol, horizon, average, final_values)
    if isinstance(policy, Solution) and horizon is not None and policy.step_policies is not None:
        policy = policy.step_policies
    elif hasattr(policy, "predict") or callable(policy):
        states = np.arange(mdp.n_states, dtype=np.float64)[:, None]
        policy = as_function(policy)(states, None if mdp.available.all() else mdp.available)
    with as_input_errors():
        policy = as_array(policy)
    step_values = None
    if horizon is None:
        found = maximize(
            _following(mdp, policy),
            np.zeros(mdp.n_states),
            "auto",
            tol,
            MAX_ITER,
            average=average,
            place=lambda state: f"{mdp.place(state)} under this policy",
        )
    else:
        by_step = policy.shape == (horizon, mdp.n_states) and policy.dtype.kind in "iu"
        fixed = None if by_step else _following(mdp, policy)
        found, step_values, _ = induct_backwards(
            lambda step: fixed or _following(mdp, policy[step]),
            horizon,
            as_values(mdp, final_values, "final_values"),
        )
    return PolicyValues(**results(mdp, found, tol, step_values))


def _following(mdp: FiniteMDP, policy: Array) -> Problem:
    """Return the problem whose only action is to follow the policy."""
    weights, n = _probabilities(mdp, policy), mdp.n_states
    if (bad := np.argwhere((weights > 0) & ~mdp.available)).size:
        raise InputError(
            f"The policy uses {mdp.place(*bad[0])}, which is unavailable. "
            "Choose among the actions that mdp.available allows."
        )
    used = np.flatnonzero(weights)
    shape = (n, weights.size)
    mixing = csr_array((weights.ravel()[used], (used // mdp.n_actions, used)), shape=shape)
    rows, rewards = mixing @ mdp.transitions, mdp.rewards.ravel()
    mixing_error = 2 * mdp.n_actions * EPS if len(used) > n else 0.0
    return Problem(
        rows,
        mixing @ rewards,
        np.arange(n + 1),
        mdp.discount,
        rounding_of(mdp.transitions) + rounding_of(rows) + mixing_error,
        mixing_error * largest(mixing @ np.abs(rewards)),
    )


def _probabilities(mdp: FiniteMDP, policy: Array) -> Array:
    n, m = mdp.n_states, mdp.n_actions
    if policy.shape == (n,):
        return (as_indices(policy, m, "action")[:, None] == np.arange(m)).astype(np.float64)
    if policy.shape != (n, m):
        raise InputError(
            f"The policy has shape {policy.shape}, but needs an action for each state ({n},), "
            f"probabilities ({n}, {m}), or with a horizon, integer actions (horizon, {n})."
        )
    with as_input_errors():
        weights = policy.astype(np.float64)
    totals = weights.sum(axis=1)
    valid = (np.abs(totals - 1) <= SUM_TOLERANCE) & (weights.min(axis=1) >= 0)
    if not valid.all():
        state = int(valid.argmin())
        raise InputError(
            f"The policy's probabilities in {mdp.place(state)} are {weights[state]}. Give "
            "non-negative numbers that sum to 1."
        )
    return weights / totals[:, None]
