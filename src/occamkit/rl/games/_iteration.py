"""LSPI for features of a state and a move together."""

from collections.abc import Callable
from typing import Any

import numpy as np

from occamkit._checks import check_count, check_fraction, check_non_negative, warn_iteration_cap
from occamkit._types import Array
from occamkit.errors import InputError, InputTypeError
from occamkit.rl.batch._fixed_point import lstd_weights
from occamkit.rl.experience import Transitions


def step_discounts(log: Transitions, discount: float) -> Array:
    """Return each step's discount, which is 0 where the game ends."""
    if not isinstance(log, Transitions) or log.is_dask:
        raise InputTypeError(
            f"Learning a game needs Transitions in memory, not {log!r:.60}. Use rl.collect."
        )
    check_fraction(discount=discount)
    discounts = np.where(log.terminal, 0.0, discount if log.discounts is None else log.discounts)
    if discounts.min() == 1:
        raise InputError(
            "With a discount of 1 and no finished game, the values are unbounded. "
            "Lower the discount, or log whole games."
        )
    return discounts


def iterate_weights(
    features: Any,
    next_features: Callable[[Array], Any],
    rewards: Array,
    discounts: Array,
    weights: Array,
    *,
    max_iter: int,
    tol: float,
    **options: Any,
) -> Array:
    """Return the first weights and those of each later policy, one a row.

    `next_features(weights)` is φ(s', a') under the policy of those weights. The iteration ends
    once Q changes over the log by less than `tol` of its spread. `options` go to LSTDQ.
    """
    check_count(max_iter=max_iter)
    check_non_negative(tol=tol)
    path = [weights]
    for _ in range(max_iter):
        path.append(lstd_weights(features, next_features(path[-1]), rewards, discounts, **options))
        q_values, change = features @ path[-1], features @ (path[-1] - path[-2])
        if np.sqrt(np.mean(change**2)) <= tol * q_values.std() + 1e-12 * np.abs(q_values).max():
            break
    else:
        warn_iteration_cap("Least-squares policy iteration", max_iter)
    return np.array(path)
