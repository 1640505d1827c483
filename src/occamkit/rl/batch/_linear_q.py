"""What LSTD, LSTDQ and LSPI share: setting up the equations, and reading off the values."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from occamkit._caller import warn
from occamkit._checks import check_fitted, check_fraction, forget_fit
from occamkit._types import Array, Indices, Mask
from occamkit.errors import DataWarning, InputError
from occamkit.rl.batch._coverage import NO_SUPPORT, candidates, greedy
from occamkit.rl.batch._default_basis import StateTable, basis_and_ridge
from occamkit.rl.batch._features import StateActionBasis, features_for_choice
from occamkit.rl.batch._samples import Samples
from occamkit.rl.batch._system import BlockSystem, action_values
from occamkit.rl.experience import Transitions
from occamkit.rl.experience._choices import as_available
from occamkit.rl.experience._transitions import as_states

_BLOCK_ROWS = 8192
# Values of this many rewards are held back by the ridge term alone.
_ENDLESS = 1e5


class LinearValues(BaseEstimator):
    """Values that are linear in the features of a state."""

    basis: Any
    discount: float
    ridge: float | None
    coef_: Array

    def _set_up(self, log: Transitions, *, ignore_actions: bool = False) -> BlockSystem:
        forget_fit(self)
        check_fraction(discount=self.discount)
        samples = Samples(log, ignore_actions=ignore_actions)
        basis, ridge = basis_and_ridge(self, samples.preview, samples.n_actions)
        samples.use(basis, self.discount)
        system = BlockSystem(samples, ridge, centered=self.basis is None)
        if ridge and system.n_faint > samples.n_features / 4:
            warn(
                f"{system.n_faint} of {samples.n_features} features are so small on this log, "
                "compared with the others, that they hardly count. Scale them to a size near 1.",
                DataWarning,
            )
        return system

    def _keep(self, system: BlockSystem, coef: Array) -> None:
        largest = np.abs(system.samples.preview.rewards).max()
        if np.isinf(system.bounds).any() and system.size(coef) > _ENDLESS * largest:
            raise InputError(
                "With a discount of 1, the values are unbounded: from some state, the policy "
                "collects rewards and never reaches a terminal step. Lower the discount."
            )
        self.basis_, self.coverage_ = system.samples.basis, system.coverage
        self.coef_, self.intercept_ = coef, system.offset
        self.n_features_in_ = system.samples.preview.states.shape[1]

    def _by_blocks(
        self, states: Any, function: Callable[[Any, Any], Any], available: Any = None
    ) -> Any:
        """Join function(features, available) over blocks of the states, to bound the memory."""
        check_fitted(self)
        states = as_states(states, width=self.n_features_in_)
        if not len(states):
            raise InputError("states has no rows. At least one is needed.")
        shares = isinstance(self.basis_, StateActionBasis)
        n_actions = len(self.basis_.actions if shares else self.coef_)
        if available is not None:
            available = as_available(available, (len(states), n_actions))
        parts, size = [], max(_BLOCK_ROWS // (n_actions if shares else 1), 1)
        for start in range(0, len(states), size):
            rows = slice(start, start + size)
            allowed = None if available is None else available[rows]
            features = features_for_choice(self.basis_, states[rows], allowed, self.coef_.shape[-1])
            parts.append(function(features, allowed))
        return np.concatenate(parts)


class LinearQ(LinearValues):
    """Action values, and the policy that is greedy in them."""

    def q_values(self, states: Any) -> Array:
        """Return Q (n, n_actions). It means nothing where the `support` is near 0."""
        return self._by_blocks(states, lambda f, _: self.intercept_ + action_values(f, self.coef_))

    def support(self, states: Any) -> Array:
        """Return about how many of the log's steps bear on each Q, (n, n_actions)."""
        support = self._by_blocks(states, lambda features, _: self.coverage_.support(features))
        if isinstance(self.basis_, StateTable):
            support[~self.basis_.holds(as_states(states, width=self.n_features_in_))] = 0
        return support

    def covers(self, states: Any) -> Mask:
        """Return which actions have enough support for their Q to count, (n, n_actions)."""
        support = self._by_blocks(states, lambda features, _: self.coverage_.support(features))
        return candidates(support, None) & (support >= NO_SUPPORT)

    def predict(self, states: Any, available: Any = None) -> Indices:
        """Return the best of the actions that the log supports, and that `available` allows."""

        def choose(features: Any, allowed: Mask | None) -> Indices:
            supported = candidates(self.coverage_.support(features), allowed)
            return greedy(action_values(features, self.coef_), supported)

        return self._by_blocks(states, choose, available)

    def _warn_of_gaps(self, system: BlockSystem) -> None:
        """Name the actions that the log never takes, or lacks in many of the states it reaches."""
        never = np.broadcast_to(system.coverage.counts == 0, system.samples.n_actions)
        self.uncovered_ = gaps = np.where(never, 1.0, system.gaps())
        for action in np.flatnonzero(gaps > 0.01):
            where = "at all" if never[action] else f"in {gaps[action]:.0%} of the states it reaches"
            warn(
                f"The log does not cover action {action} {where}. The policy takes an action only "
                "where the log covers it; log some steps with it, if it may be better.",
                DataWarning,
            )
