"""LSTDQ's sums, for features that fill the block of their action and are 0 elsewhere.

A `StateActionBasis` has one block, which all the actions share.
"""

from collections.abc import Callable
from functools import cached_property, partial, reduce
from itertools import pairwise
from operator import add
from typing import Any

import numpy as np
from scipy import sparse

from occamkit._linalg import matmul
from occamkit._memory import check_memory
from occamkit._types import Array, Indices, Mask
from occamkit.errors import InputError
from occamkit.rl.batch._coverage import NO_SUPPORT, Coverage, candidates, greedy
from occamkit.rl.batch._features import reshaped
from occamkit.rl.batch._fixed_point import RIDGE, feature_sizes, inner, scale_rows, solver
from occamkit.rl.batch._samples import Chunk, Samples, Sums

# From a chunk and the candidates in its next states to the actions (n,) taken there, or to their
# probabilities (n, n_actions).
NextActions = Callable[[Chunk, Mask], Any]


class BlockSystem:
    """The equations for Q(s, a) = offset + φ(s) · coef[a], of which only a part needs the policy.

    average : the best constant Q. A next state that the log never acts in is given this value.
    offset : the average if `centered`, so that the ridge term shrinks towards it; otherwise 0.
    bounds : the least and greatest values that the log's rewards could add up to.
    n_faint : how many features are so small over the log that the ridge term outweighs them.
    """

    def __init__(self, samples: Samples, ridge: float, *, centered: bool) -> None:
        self.samples, self.ridge = samples, ridge
        self.shape = n_blocks, k = samples.n_blocks, samples.n_features
        check_memory(
            8.0 * n_blocks * k if samples.is_sparse else 6.0 * (n_blocks * k) ** 2,
            f"Solving for {samples.n_actions:,} actions with {k:,} features each",
            "Number the actions from 0, use fewer features, or return them as a sparse matrix.",
        )
        sums = samples.sum(partial(_fixed_sums, n_blocks))
        if sums.leak <= 0:
            raise InputError(
                "With a discount of 1 and no terminal step, the values are unbounded. "
                "Lower the discount, or mark the steps that end an episode as terminal."
            )
        self.gram, self.n = sums.gram, sums.counts.sum()
        self.average = float(sums.reward / sums.leak)
        self.bounds = min(sums.extremes), max(sums.extremes)
        self.offset = self.average if centered else 0.0
        self.target = sums.target - self.offset * sums.leak_target
        squares = self.gram.diagonal().reshape(self.shape).sum(axis=0)
        sizes = feature_sizes(squares, self.n)
        self.n_faint = np.count_nonzero((squares > 0) & (squares < 10 * RIDGE * sizes**2))
        self.sizes = np.tile(sizes, n_blocks)
        if samples.is_sparse:
            self.coverage = Coverage(sums.counts, sums.activity.reshape(self.shape))
        else:
            grams = [self.gram[i : i + k, i : i + k] for i in range(0, n_blocks * k, k)]
            self.coverage = Coverage.of_grams(sums.counts, grams, sizes, ridge)

    def equations(self, next_actions: NextActions) -> tuple[Any, Array, float]:
        """Return A and b for a policy, and how many of its next actions have no support."""
        sums = self.samples.sum(partial(_policy_sums, self.coverage, next_actions))
        target = self.target + (self.average - self.offset) * sums.unknown
        return self.gram - sums.cross, target, sums.n_unknown

    def gaps(self) -> Array:
        """Return, for each action, the share of the next states that allow it but lack support."""
        sums = self.samples.sum(partial(_gap_sums, self.coverage))
        return sums.gaps / max(sums.n, 1)

    def solve(self, matrix: Any, target: Array) -> Array:
        """Return coef (n_blocks, k)."""
        return solver(matrix, self.sizes, self.ridge)(target).reshape(self.shape)

    @cached_property
    def _project(self) -> Callable[[Array], Array]:
        return solver(self.gram, self.sizes, self.ridge)

    def backup(self, coef: Array) -> Array:
        """Return the coef that best fits r + discount max Q(s', ·), with that max in `bounds`."""
        average, low, high = (value - self.offset for value in (self.average, *self.bounds))
        sums = self.samples.sum(partial(_backup_sums, self.coverage, coef, average, low, high))
        return self._project(self.target + sums.ahead).reshape(self.shape)

    def size(self, coef: Array) -> float:
        """Return the root mean square of φ(s) · coef[a] over the log."""
        return float(np.sqrt(max(coef.ravel() @ _times(self.gram, coef.ravel()), 0) / self.n))

    def residual(self, matrix: Any, target: Array, coef: Array) -> float:
        """Return the root mean square of the Bellman error's projection on the features."""
        w = coef.ravel()
        error = target - _times(matrix, w) - self.ridge * self.sizes**2 * w
        return self.size(self._project(error))


def action_values(features: Any, coef: Array) -> Array:
    """Return φ · coef[a] for each action, (n, n_actions)."""
    return _times(reshaped(features, coef.shape[1]), coef.T).reshape(features.shape[0], -1)


def greedy_next(coef: Array, chunk: Chunk, allowed: Mask) -> Indices:
    """Return the best allowed action in each next state."""
    return greedy(action_values(chunk.next_features, coef), allowed)


def _times(matrix: Any, other: Array) -> Array:
    return matrix @ other if sparse.issparse(matrix) else matmul(matrix, other)


def _fixed_sums(n_blocks: int, chunk: Chunk) -> Sums:
    features, actions, leaks = chunk.features, chunk.blocks, 1 - chunk.discounts
    is_sparse = sparse.issparse(features)
    with np.errstate(divide="ignore", invalid="ignore"):
        for_ever = (chunk.rewards / leaks)[(leaks > 0) | (chunk.rewards != 0)]
    return Sums(
        gram=_block_inner(chunk, features, actions, np.ones(len(actions)), n_blocks),
        target=block_totals(features, actions, chunk.rewards, n_blocks),
        leak_target=block_totals(features, actions, leaks, n_blocks),
        activity=is_sparse and block_totals(features != 0, actions, np.ones_like(leaks), n_blocks),
        counts=np.bincount(actions, minlength=n_blocks).astype(np.float64),
        reward=chunk.rewards.sum(),
        leak=leaks.sum(),
        extremes=[for_ever.min(), for_ever.max()] if len(for_ever) else [],
    )


def _covered(coverage: Coverage, chunk: Chunk) -> tuple[Mask, Mask]:
    """Return the candidates in the next states, and the actions that have no support there."""
    if chunk.covered is None:
        support = coverage.support(chunk.next_features)
        allowed = np.asfortranarray(candidates(support, chunk.next_available))
        chunk.covered = allowed, np.asfortranarray(support < NO_SUPPORT)
    return chunk.covered


def _gap_sums(coverage: Coverage, chunk: Chunk) -> Sums:
    allowed, unknown = _covered(coverage, chunk)
    gaps = (unknown | ~allowed) & (True if chunk.next_available is None else chunk.next_available)
    going_on = chunk.discounts > 0
    return Sums(gaps=gaps[going_on].sum(axis=0), n=going_on.sum())


def _policy_sums(coverage: Coverage, next_actions: NextActions, chunk: Chunk) -> Sums:
    allowed, unknown = _covered(coverage, chunk)
    chosen, n = next_actions(chunk, allowed), len(allowed)
    if chosen.ndim == 1:
        return _choice_sums(coverage, chunk, chosen, np.ones(n), unknown)
    parts = (
        _choice_sums(coverage, chunk, np.full(n, action), chances, unknown)
        for action, chances in enumerate(chosen.T)
    )
    return reduce(add, parts)


def _choice_sums(
    coverage: Coverage, chunk: Chunk, chosen: Indices, chances: Array, unknown: Mask
) -> Sums:
    """Return the sums for next actions that are taken with these probabilities."""
    rows, n_blocks, ahead = np.arange(len(chosen)), len(coverage.counts), chunk.next_features
    discounts = chances * chunk.discounts
    lost = discounts * unknown[rows, chosen]
    if n_blocks < (n_actions := unknown.shape[1]):
        ahead = reshaped(ahead, chunk.features.shape[1])[rows * n_actions + chosen]
        chosen = chunk.blocks
    return Sums(
        cross=_block_inner(chunk, ahead, chosen, discounts - lost, n_blocks),
        unknown=block_totals(chunk.features, chunk.blocks, lost, n_blocks) if lost.any() else 0,
        n_unknown=chances[lost > 0].sum(),
    )


def _backup_sums(
    coverage: Coverage, coef: Array, average: float, low: float, high: float, chunk: Chunk
) -> Sums:
    allowed, unknown = _covered(coverage, chunk)
    q_values = np.where(unknown, average, action_values(chunk.next_features, coef))
    ahead = chunk.discounts * np.clip(np.where(allowed, q_values, -np.inf).max(axis=1), low, high)
    return Sums(ahead=block_totals(chunk.features, chunk.blocks, ahead, len(coef)))


def block_totals(features: Any, actions: Indices, factors: Array, n_blocks: int) -> Array:
    """Return Σ factor φ(s, a) over steps that are sorted by action."""
    edges = np.searchsorted(actions, np.arange(n_blocks + 1))
    return np.concatenate([_times(features[i:j].T, factors[i:j]) for i, j in pairwise(edges)])


def _block_inner(
    chunk: Chunk, others: Any, other_actions: Indices, factors: Array, n_blocks: int
) -> Any:
    """Return Σ factor φ(s, a) φ(other state, other action)^T."""
    others = scale_rows(others, factors)
    if sparse.issparse(others):
        left = _in_blocks(chunk.features, chunk.blocks, n_blocks)
        return inner(left, _in_blocks(others.tocsr(), other_actions, n_blocks))
    k = others.shape[1]
    total = np.zeros((n_blocks, k, n_blocks, k))
    pairs = chunk.blocks * n_blocks + other_actions
    order = np.argsort(pairs.astype(np.min_scalar_type(n_blocks**2)), kind="stable")
    for start, stop in pairwise([0, *np.flatnonzero(np.diff(pairs[order])) + 1, len(order)]):
        rows = order[start:stop]
        action, other = divmod(pairs[rows[0]], n_blocks)
        total[action, :, other] = inner(chunk.features[rows], others[rows])
    return total.reshape(n_blocks * k, -1)


def _in_blocks(features: Any, actions: Indices, n_blocks: int) -> Any:
    n, k = features.shape
    columns = features.indices + k * np.repeat(actions, np.diff(features.indptr))
    return sparse.csr_array((features.data, columns, features.indptr), shape=(n, n_blocks * k))
