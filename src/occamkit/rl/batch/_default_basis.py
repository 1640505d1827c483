"""A basis for a log of which nothing else is known."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from occamkit._checks import check_non_negative
from occamkit._linalg import column_mean_and_spread
from occamkit._types import Array, Mask
from occamkit.basis._centers import cover, mean_spacing
from occamkit.errors import InputError
from occamkit.rl.batch._features import StateActionBasis, fitted_basis
from occamkit.rl.batch._fixed_point import RIDGE
from occamkit.rl.batch._iteration import iterate_values
from occamkit.rl.batch._samples import Samples
from occamkit.rl.batch._system import BlockSystem, action_values
from occamkit.rl.experience import Transitions

_BUMP_RIDGE = 0.1
_MAX_BUMPS, _STEPS_PER_WEIGHT, _WIDTH_IN_SPACINGS = 100, 15, 2.0
_PILOT_STEPS, _PILOT_FITS = 10_000, 3
# A variable that moves Q by less than this share of what the strongest does is turned down.
_RELEVANT = 0.25
# A slope of this many standard errors is no accident.
_CLEAR = 5.0


@dataclass(frozen=True, eq=False)
class StateTable:
    """One feature for each of the `states`. Any other state shares that of the nearest."""

    states: Array
    scale: Array

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.states / self.scale)

    def holds(self, states: Array) -> Mask:
        """Return which of the states have a feature of their own."""
        return self._tree.query(states / self.scale)[0] < 1e-9

    def __call__(self, states: Array) -> Any:
        n, nearest = len(states), self._tree.query(states / self.scale)[1]
        return sparse.csr_array((np.ones(n), nearest, np.arange(n + 1)), (n, len(self.states)))


@dataclass(frozen=True, eq=False)
class Bumps:
    """1, z and exp(-|z * sharpness - center|² / 2), for z = (state - mean) / scale."""

    mean: Array
    scale: Array
    sharpness: Array
    centers: Array

    def __call__(self, states: Array) -> Array:
        z = (states - self.mean) / self.scale
        bumps = np.exp(-0.5 * cdist(z * self.sharpness, self.centers, "sqeuclidean"))
        return np.column_stack([np.ones(len(z)), z, bumps])


def basis_and_ridge(learner: Any, log: Transitions, n_actions: int) -> tuple[Any, float]:
    """Return the learner's basis, ready for use, and its ridge term; or defaults for either."""
    check_non_negative(ridge=learner.ridge or 0)
    basis: Any
    if learner.basis is None:
        basis = _default_basis(log, n_actions, learner.discount)
        ridge = default_ridge(basis)
    elif isinstance(learner.basis, StateActionBasis) and hasattr(learner, "q_values"):
        known = log.n_actions is not None or log.next_available is not None
        basis, ridge = learner.basis.fitted(log.states, log.actions, n_actions), RIDGE
        if known and len(basis.actions) > n_actions:
            raise InputError(f"The basis lists more actions than the log's {n_actions}.")
    else:
        basis, ridge = fitted_basis(learner.basis, log.states), RIDGE
    return basis, ridge if learner.ridge is None else learner.ridge


def default_ridge(basis: StateTable | Bumps) -> float:
    """Return the ridge term that suits a default basis."""
    return _BUMP_RIDGE if isinstance(basis, Bumps) else RIDGE


def _default_basis(log: Transitions, n_actions: int, discount: float) -> StateTable | Bumps:
    """Return a basis that does not depend on the units of the states."""
    low, high = log.states.min(axis=0), log.states.max(axis=0)
    mean, spread = column_mean_and_spread(log.states)
    # A rare flag has a small deviation, which would put its rows out of every bump's reach.
    is_flag = np.all((log.states == low) | (log.states == high), axis=0)
    scale = np.where(spread > 0, np.where(is_flag, (high - low) / 2, spread), np.inf)
    distinct, numbers = np.unique(log.states, axis=0, return_inverse=True)
    if _suits_a_table(log, numbers, n_actions):
        return StateTable(distinct, scale)

    def bumps(steps: Transitions, relevance: Array) -> Bumps:
        size = np.clip(len(steps) // (n_actions * _STEPS_PER_WEIGHT), 3, _MAX_BUMPS)
        centers, reach = cover((steps.states - mean) / scale * relevance, int(size))
        width = _WIDTH_IN_SPACINGS * max(mean_spacing(centers), reach) or 1.0
        return Bumps(mean, scale, relevance / width, centers / width)

    pilot = log[np.random.default_rng(0).permutation(len(log))[:_PILOT_STEPS]]
    relevance = np.ones(len(scale))
    # Along a variable that it steers, a policy could leave the log; full bumps hold it back.
    steered = _steered(pilot, scale, n_actions)
    for _ in range(0 if len(scale) == 1 or steered.all() else _PILOT_FITS):
        found = np.maximum(steered, _relevance(pilot, bumps(pilot, relevance), discount))
        before, relevance = relevance, found
        if np.allclose(relevance, before, atol=0.05):
            break
    return bumps(log, relevance)


def _suits_a_table(log: Transitions, numbers: Any, n_actions: int) -> bool:
    """Whether states recur, and either often enough to average out the noise, or without any."""
    seen_once = np.mean(np.bincount(numbers)[numbers] == 1)
    keys = numbers * n_actions + log.actions
    _, first, pairs, repeats = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    if np.array_equal(log.next_states, log.next_states[first[pairs]]) and np.array_equal(
        log.rewards, log.rewards[first[pairs]]
    ):
        return bool(seen_once <= 0.25 or len(log) < _STEPS_PER_WEIGHT)
    return bool(seen_once <= 0.05 and np.median(repeats[pairs]) >= 10)


def _steered(log: Transitions, scale: Array, n_actions: int) -> Mask:
    """Return the variables whose next values depend on the action, directly or through others."""
    log = log[~log.terminal] if not log.terminal.all() else log
    causes = np.hstack([log.actions[:, None] == np.arange(1, n_actions), log.states / scale])
    causes, effects = (v - v.mean(axis=0) for v in (causes, log.next_states / scale))
    inverse = np.linalg.pinv(causes.T @ causes, rtol=1e-10, hermitian=True)
    slopes = inverse @ (causes.T @ effects)
    noise = np.mean((effects - causes @ slopes) ** 2, axis=0) + 1e-12
    links = slopes**2 > _CLEAR**2 * np.outer(inverse.diagonal(), noise) + 1e-20
    steered = links[: n_actions - 1].any(axis=0)
    for _ in scale:
        steered = steered | links[n_actions - 1 :][steered].any(axis=0)
    return steered


def _relevance(log: Transitions, basis: Bumps, discount: float) -> Array:
    """Return a factor up to 1 for each variable, from how much it moves a rough Q."""
    if discount == 1 and log.discounts is None:
        # These steps may hold no terminal one.
        discount = 0.99
    samples = Samples(log)
    samples.use(basis, discount)
    coef = iterate_values(BlockSystem(samples, _BUMP_RIDGE, centered=True), 4, 1e-2).best
    states = log.states[:1000]
    features = basis(states)
    nudges = np.diag(np.where(np.isfinite(basis.scale), 0.1 * basis.scale, 0.0))
    changes = [action_values(basis(states + nudge) - features, coef) for nudge in nudges]
    effects = np.sqrt(np.mean(np.square(changes), axis=(1, 2)))
    if not effects.any():
        return np.ones(len(effects))
    return np.minimum(1, effects / (_RELEVANT * effects.max())) ** 2
