"""A policy's gain over the logged behaviour, by LSTDQ. Nothing here knows a column or a label."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from occamkit._quiet import quiet
from occamkit._types import Array, Indices, Mask
from occamkit.errors import DataWarning
from occamkit.rl.batch import LSTDQ
from occamkit.rl.batch._features import features_of
from occamkit.rl.experience import Transitions

LEVEL = 0.9
# Two steps are the fewest that show any noise. A smooth basis counts in fractions of a step.
_COVERED = 1.5
_MAX_PLAIN_STATES, _RESAMPLES = 30, 2000
_TABLE_RIDGE, _SMOOTH_RIDGE = 1e-8, 0.03
# Standard errors that are no accident, and a correlation too large to blame on the basis.
_CLEAR, _CORRELATED = 3.5, 0.05


@dataclass(frozen=True, eq=False)
class Value:
    """One way of acting, seen from the arrivals: the n next states, and then the first states.

    values : its value in each arrival.
    reach : its discounted chance of each arrival, summed over time.
    covered : whether the log shows what its action does there.
    errors : (n,) each step's temporal difference.
    influence : (n,) each step's first-order share in the error of the mean over the first states.
    """

    values: Array
    reach: Array
    covered: Mask
    errors: Array
    influence: Array


def compare(
    steps: Transitions,
    weights: Array,
    firsts: Indices,
    act: Callable[[Array], Indices],
    discount: float,
) -> tuple[Value, Value]:
    """Return the values of the policy `act`, which is -1 where it has no action, and of the log.

    Both come from the same steps, features and discounts, so both stop at a terminal step and
    both look past the end of the recording. Where the policy is not covered, the log takes over.
    """
    n, states = len(steps), np.vstack([steps.states, steps.next_states])
    features, support, ridge = _features(steps, states, discount)
    rows = np.concatenate([np.arange(n, 2 * n), firsts])
    discounts = np.where(steps.terminal, 0.0, discount)
    average = (weights @ steps.rewards) / (weights @ (1 - discounts))

    def value(taken: Indices, chosen: Indices, counts: Array, fallback: Array) -> Value:
        covered = (chosen >= 0) & (counts[rows, chosen] >= _COVERED)
        # Values are measured from the average, towards which the ridge term then shrinks them.
        rewards = steps.rewards - average * (1 - discounts)
        sample = _Sample(features[:n], taken, rewards, discounts, weights)
        chosen = np.where(covered, chosen, -1)
        values, visits, errors = _lstdq(sample, features[rows], chosen, fallback, ridge)
        reach = np.concatenate([visits * discounts, np.full(len(firsts), 1 / len(firsts))])
        # A step pulls the fit towards itself, which hides 1 / count of its error's variance.
        hidden = 1 / np.maximum(counts[np.arange(n), taken], 2)
        return Value(
            values + average, reach, covered, errors, visits * errors / np.sqrt(1 - hidden)
        )

    same = np.zeros(len(rows), dtype=np.intp)
    logged = value(same[:n], same, support.sum(axis=1, keepdims=True), np.zeros(len(rows)))
    return value(steps.actions, act(states[rows]), support, logged.values - average), logged


def gain_interval(policy: Value, logged: Value, units: Indices) -> tuple[float, float, float]:
    """Return the gain and its studentised bootstrap interval, resampling whole `units` of steps.

    A resample's gain is taken to first order, as the mean of its units' influences.
    """
    gains = (policy.values - logged.values)[len(units) :]
    m, gain = len(gains), float(gains.mean())
    own = gains + m * np.bincount(units, policy.influence - logged.influence)
    own -= own.mean()
    if not (spread := own.std()):
        return gain, gain, gain
    rng = np.random.default_rng(0)
    batch = int(np.clip(1e6 // m, 1, _RESAMPLES))
    resamples = (own[rng.integers(m, size=(batch, m))] for _ in range(_RESAMPLES // batch))
    # The floor keeps the interval finite where nearly all units are alike.
    pivots = [drawn.mean(axis=1) / drawn.std(axis=1).clip(0.1 * spread) for drawn in resamples]
    low, high = gain - spread * np.quantile(pivots, [(1 + LEVEL) / 2, (1 - LEVEL) / 2])
    return gain, float(low), float(high)


def has_memory(logged: Value, units: Indices) -> bool:
    """Whether one step's surprise foretells the next, which it cannot if the state tells all."""
    errors = logged.errors
    products = (errors[1:] * errors[:-1])[units[1:] == units[:-1]]
    total = abs(products.sum())
    is_noisy = errors.std() > 1e-6 * np.abs(logged.values).max()
    is_clear = total > _CLEAR * np.linalg.norm(products)
    return bool(is_noisy and is_clear and total > _CORRELATED * (errors @ errors))


def _features(steps: Transitions, states: Array, discount: float) -> tuple[Any, Array, float]:
    """Return the states' features, the steps that bear on each action there, and a ridge term."""
    distinct, numbers = np.unique(states, axis=0, return_inverse=True)
    if len(distinct) > _MAX_PLAIN_STATES:
        # This fit serves for the basis that it picks and for its support, not for its values.
        with quiet(DataWarning):
            pilot = LSTDQ(discount=min(discount, 0.999))
            pilot.fit(steps, lambda given: np.zeros(len(given), dtype=np.intp))
        if not sparse.issparse(features := features_of(pilot.basis_, states)):
            return features, pilot.support(states), _SMOOTH_RIDGE
    counts = np.zeros((len(distinct), steps.n_actions or 0))
    np.add.at(counts, (numbers[: len(steps)], steps.actions), 1)
    return sparse.eye_array(len(distinct), format="csr")[numbers], counts[numbers], _TABLE_RIDGE


@dataclass(frozen=True, eq=False)
class _Sample:
    features: Any
    actions: Indices
    rewards: Array
    discounts: Array
    weights: Array


def _lstdq(
    sample: _Sample, arrivals: Any, chosen: Indices, fallback: Array, ridge: float
) -> tuple[Array, Array, Array]:
    """Return the arrivals' values, and the steps' visits and temporal differences.

        A w = Σ φ r,  A = Σ φ (φ - discount φ')^T,  A^T u = the mean φ of the first states

    The estimate is Σ (φ · u) r, so φ · u is the visits: how often the policy would take a step,
    discounted. Where `chosen` is -1, the value is the `fallback`.
    """
    n, k = sample.features.shape
    values, visits, fitted = fallback.copy(), np.zeros(n), np.zeros(n)
    # Steps with an action that the policy never takes have no bearing on its value.
    if used := np.unique(chosen[chosen >= 0]).tolist():
        rewards = sample.rewards + sample.discounts * np.where(chosen < 0, fallback, 0)[:n]
        blocks: list[list[Any]] = []
        target = []
        for action in used:
            rows = np.flatnonzero(sample.actions == action)
            weighted = sparse.diags_array(sample.weights[rows]) @ sample.features[rows]
            ahead = sparse.diags_array(sample.discounts[rows]) @ arrivals[rows]
            follows = (np.flatnonzero(chosen[rows] == other) for other in used)
            row = [-(weighted[these].T @ ahead[these]) for these in follows]
            row[len(blocks)] += weighted.T @ sample.features[rows]
            blocks.append([sparse.csr_array(block) for block in row])
            target.append(weighted.T @ rewards[rows])
        lu = splu((sparse.block_array(blocks) + ridge * sparse.eye_array(k * len(used))).tocsc())
        start = [arrivals[n:].T @ ((chosen[n:] == action) / (len(chosen) - n)) for action in used]
        coef = lu.solve(np.concatenate(target)).reshape(-1, k)
        dual = lu.solve(np.concatenate(start), trans="T").reshape(-1, k)
        for action, w, u in zip(used, coef, dual, strict=True):
            values = np.where(chosen == action, arrivals @ w, values)
            fitted = np.where(sample.actions == action, sample.features @ w, fitted)
            visits = np.where(sample.actions == action, sample.features @ u, visits)
    visits *= sample.weights
    errors = sample.rewards + sample.discounts * values[:n] - fitted
    return values, visits, errors
