"""Least-squares policy iteration."""

from typing import Any, Self

import numpy as np

from occamkit._caller import warn
from occamkit._checks import check_count, check_non_negative, warn_iteration_cap
from occamkit.errors import ConvergenceWarning, DataWarning
from occamkit.rl.batch._default_basis import Bumps, StateTable
from occamkit.rl.batch._iteration import iterate_policies, iterate_values
from occamkit.rl.batch._linear_q import LinearQ
from occamkit.rl.batch._system import BlockSystem
from occamkit.rl.experience import Transitions

# Fewer steps than this with an outcome unlike the rest cannot shape smooth values.
_FEW = 20


class LSPI(LinearQ):
    """Least-squares policy iteration: learns a policy from a fixed log of steps.

    It evaluates the current policy by LSTDQ, improves it, and repeats on the same steps.

    Parameters
    ----------
    basis : a function from states (n, d) to features (n, k), dense or sparse, or a transformer.
        Each action gets its own weights, except under a `StateActionBasis`. None picks a table if
        states recur, or else Gaussians, for which an iteration is 20 bounded backups in place of
        an exact evaluation.
    discount : what a reward is worth one step later, from 0 to 1.
    ridge : the penalty on each squared weight. None is 1e-6, or 0.1 for picked Gaussians.
    max_iter : the most policies to evaluate.
    tol : stop once Q changes by less than this share of its size over the log.

    Attributes
    ----------
    coef_, intercept_, basis_ : Q(s, a) = intercept_ + basis_(s) @ coef_[a]. Under a
        `StateActionBasis`, Q(s, a) = φ(s, a) @ coef_[0].
    n_iter_, converged_ : the number of policies evaluated, and whether the last was a fixed point.
    cycle_length_ : how many policies the iteration went round in, or 0. Without a fixed point,
        the result is the Q whose projected Bellman error is least.
    uncovered_ : (n_actions,) the share of the log's next states in which each lacks support.
    coef_path_ : (n_iter_, n_actions, k) the weights after each evaluation.

    >>> from occamkit import rl
    >>> # In either of two states, action 0 stays and action 1 switches. State 1 pays 1.
    >>> states, actions = [0, 0, 1, 1] * 10, [0, 1, 0, 1] * 10
    >>> log = rl.Transitions(states, actions, rewards=states, next_states=[0, 1, 1, 0] * 10)
    >>> print(rl.LSPI(discount=0.9).fit(log).predict([0, 1]))
    [1 0]
    """

    def __init__(
        self,
        basis: Any = None,
        discount: float = 0.95,
        *,
        ridge: float | None = None,
        max_iter: int = 50,
        tol: float = 1e-4,
    ) -> None:
        self.basis = basis
        self.discount = discount
        self.ridge = ridge
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, transitions: Transitions) -> Self:
        """Learn from a log, whichever policy made it."""
        check_count(max_iter=self.max_iter)
        check_non_negative(tol=self.tol)
        system = self._set_up(transitions)
        is_picked_smooth = self.basis is None and isinstance(system.samples.basis, Bumps)
        iterate = iterate_values if is_picked_smooth else iterate_policies
        found = iterate(system, self.max_iter, self.tol)
        self._keep(system, found.best)
        self.coef_path_, self.n_iter_ = np.array(found.path), len(found.path)
        self.converged_ = found.period == 1
        self.cycle_length_ = 0 if self.converged_ else found.period
        self._warn_of_gaps(system)
        if system.samples.n_actions > 1:
            _warn_of_rare_rewards(system, self.discount)
        if self.cycle_length_:
            warn(
                f"LSPI cycles among {self.cycle_length_} policies, and kept the one with the "
                "least Bellman error. More varied steps or other features may make it converge.",
                ConvergenceWarning,
            )
        elif not self.converged_:
            warn_iteration_cap("LSPI", self.max_iter)
        return self


def _warn_of_rare_rewards(system: BlockSystem, discount: float) -> None:
    """Say so if the log never, or hardly ever, shows an outcome that differs from the rest."""
    log = system.samples.preview
    if system.bounds[0] == system.bounds[1]:
        fault = "Every sequence of actions in this log earns the same, so the policy is arbitrary."
    else:
        rare = (log.rewards != np.median(log.rewards)) | (log.terminal & (log.rewards != 0))
        n_rare = np.count_nonzero(rare) * system.n / len(log)
        if isinstance(system.samples.basis, StateTable) or not 0 < n_rare < min(
            _FEW, system.n / 100
        ):
            return
        fault = (
            f"Only {n_rare:.0f} of the log's {system.n:,.0f} steps differ from the rest in reward "
            "or ending, so the policy is unreliable."
        )
    lower = ", or lower the discount" if discount == 1 else ""
    warn(
        f"{fault} Log more steps that reach a goal or fail: longer episodes, varied starts or a "
        f"better policy{lower}.",
        DataWarning,
    )
