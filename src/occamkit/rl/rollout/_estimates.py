"""Action values from rollouts."""

from typing import Any

import numpy as np

from occamkit._checks import check_count, check_fraction, check_random_state
from occamkit._memory import check_memory
from occamkit._types import Array, Seed
from occamkit.errors import InputError, InputTypeError
from occamkit.rl._simulator import Simulator, take_step
from occamkit.rl.experience._choices import chooser
from occamkit.rl.experience._transitions import as_states


def checked_discount(simulator: Any, discount: float | None) -> float:
    """Return the discount to use, once the domain is known to allow rollouts."""
    if not isinstance(simulator, Simulator):
        raise InputTypeError(
            f"Rollouts start from any state, which needs an rl.Simulator, not {simulator!r}. "
            "For a Gymnasium environment or a log, use rl.QLearning or rl.LSPI."
        )
    if simulator.action_range is not None:
        raise InputError(
            "The actions are continuous amounts, not indices. Use rl.BinaryActionSearch."
        )
    discount = simulator.discount if discount is None else discount
    check_fraction(discount=discount)
    return discount


def rollout_values(
    simulator: Simulator,
    states: Any,
    policy: Any = None,
    *,
    n_rollouts: int = 10,
    horizon: int = 30,
    discount: float | None = None,
    random_state: Seed = None,
) -> Array:
    """Return Q (n, n_actions) of a policy (None: random), and -inf for unavailable actions.

    Each is the mean return of `n_rollouts` runs of `horizon` steps, which take that action first.
    """
    discount = checked_discount(simulator, discount)
    check_count(n_rollouts=n_rollouts, horizon=horizon)
    rng = check_random_state(random_state)
    states = as_states(states, width=len(simulator.low))
    allowed = simulator.available(states)
    rows, first_actions = np.nonzero(allowed)
    n = len(rows) * n_rollouts
    check_memory(
        4.0 * n * (states.shape[1] + 2), f"{n:,} rollouts", "Use fewer states or rollouts."
    )
    choose = chooser(simulator, policy, 0.0, rng)
    here, running, returns = states[rows.repeat(n_rollouts)], np.arange(n), np.zeros(n)
    for time in range(horizon):
        actions = choose(here) if time else first_actions.repeat(n_rollouts)
        here, rewards, ended = take_step(simulator, here, actions, rng)
        returns[running] += discount**time * rewards
        here, running = here[~ended], running[~ended]
        if not len(running):
            break
    if (bad := np.flatnonzero(~np.isfinite(returns))).size:
        raise InputError(
            f"A rollout from the state {states[rows[bad[0] // n_rollouts]].tolist()} returned "
            f"{returns[bad[0]]}. Make the domain's rewards finite."
        )
    q = np.full(allowed.shape, -np.inf)
    q[allowed] = returns.reshape(-1, n_rollouts).mean(axis=1)
    return q
