"""LSTDQ's sums, for features that fill the block of their action and are 0 elsewhere."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from occamkit._linalg import matmul
from occamkit._memory import check_memory
from occamkit._types import Array, Indices, Mask
from occamkit.errors import InputError
from occamkit.rl.batch._coverage import NO_SUPPORT, Coverage, candidates
from occamkit.rl.batch._fixed_point import feature_sizes, inner, scale_rows, solve_system
from occamkit.rl.batch._samples import Chunk, Samples, Sums

# From a chunk and the candidates in its next states to the actions taken there.
NextActions = Callable[[Chunk, Mask], Indices]


class BlockSystem:
    """The equations for Q(s, a) = offset + φ(s) · coef[a], of which only a part needs the policy.

    average : the best constant Q. A next state that the log never acts in is given this value.
    offset : the average if `centered`, so that the ridge term shrinks towards it; otherwise 0.
    """

    def __init__(self, samples: Samples, ridge: float, *, centered: bool) -> None:
        self.samples, self.ridge = samples, ridge
        self.shape = n_actions, k = samples.n_actions, samples.n_features
        check_memory(
            8.0 * n_actions * k if samples.is_sparse else 6.0 * (n_actions * k) ** 2,
            f"Solving for {n_actions:,} actions with {k:,} features each",
            "Number the actions from 0, use fewer features, or return them as a sparse matrix.",
        )
        sums = samples.sum(partial(_fixed_sums, n_actions))
        if sums.leak <= 0:
            raise InputError(
                "With a discount of 1 and no terminal step, the values are unbounded. "
                "Lower the discount, or mark the steps that end an episode as terminal."
            )
        self.gram, self.n = sums.gram, sums.counts.sum()
        self.average = float(sums.reward / sums.leak)
        self.offset = self.average if centered else 0.0
        self.target = sums.target - self.offset * sums.leak_target
        sizes = feature_sizes(self.gram.diagonal().reshape(self.shape).sum(axis=0), self.n)
        self.sizes = np.tile(sizes, n_actions)
        if samples.is_sparse:
            self.coverage = Coverage(sums.counts, sums.activity.reshape(self.shape))
        else:
            grams = [self.gram[i : i + k, i : i + k] for i in range(0, n_actions * k, k)]
            self.coverage = Coverage.of_grams(sums.counts, grams, sizes, 0.0)

    def equations(self, next_actions: NextActions) -> tuple[Any, Array, int]:
        """Return A and b for a policy, and how many of its next actions have no support."""
        sums = self.samples.sum(partial(_policy_sums, self.coverage, next_actions))
        target = self.target + (self.average - self.offset) * sums.unknown
        return self.gram - sums.cross, target, sums.n_unknown

    def gaps(self) -> Array:
        """Return, for each action, the share of the next states that allow it but lack support."""
        sums = self.samples.sum(partial(_gap_sums, self.coverage))
        return sums.gaps / max(sums.n, 1)

    def solve(self, matrix: Any, target: Array) -> Array:
        """Return coef (n_actions, k)."""
        return solve_system(matrix, target, self.sizes, self.ridge).reshape(self.shape)

    def size(self, coef: Array) -> float:
        """Return the root mean square of φ(s) · coef[a] over the log."""
        return float(np.sqrt(max(coef.ravel() @ _times(self.gram, coef.ravel()), 0) / self.n))

    def residual(self, matrix: Any, target: Array, coef: Array) -> float:
        """Return the root mean square of the Bellman error's projection on the features."""
        w = coef.ravel()
        error = target - _times(matrix, w) - self.ridge * self.sizes**2 * w
        return self.size(self.solve(self.gram, error))


def action_values(features: Any, coef: Array) -> Array:
    """Return φ · coef[a] for each action, (n, n_actions)."""
    return _times(features, coef.T)


def _times(matrix: Any, other: Array) -> Array:
    return matrix @ other if sparse.issparse(matrix) else matmul(matrix, other)


def _fixed_sums(n_actions: int, chunk: Chunk) -> Sums:
    features, actions, leaks = chunk.features, chunk.actions, 1 - chunk.discounts
    is_sparse = sparse.issparse(features)
    return Sums(
        gram=_block_inner(chunk, features, actions, np.ones(len(actions)), n_actions),
        target=_block_totals(features, actions, chunk.rewards, n_actions),
        leak_target=_block_totals(features, actions, leaks, n_actions),
        activity=is_sparse and _block_totals(features != 0, actions, 1 + 0 * leaks, n_actions),
        counts=np.bincount(actions, minlength=n_actions).astype(np.float64),
        reward=chunk.rewards.sum(),
        leak=leaks.sum(),
    )


def _covered(coverage: Coverage, chunk: Chunk) -> tuple[Mask, Mask]:
    """Return the candidates in the next states, and the actions that have no support there."""
    if chunk.covered is None:
        support = coverage.support(chunk.next_features)
        chunk.covered = candidates(support, chunk.next_available), support < NO_SUPPORT
    return chunk.covered


def _gap_sums(coverage: Coverage, chunk: Chunk) -> Sums:
    allowed, unknown = _covered(coverage, chunk)
    gaps = (unknown | ~allowed) & (True if chunk.next_available is None else chunk.next_available)
    going_on = chunk.discounts > 0
    return Sums(gaps=gaps[going_on].sum(axis=0), n=going_on.sum())


def _policy_sums(coverage: Coverage, next_actions: NextActions, chunk: Chunk) -> Sums:
    allowed, unknown = _covered(coverage, chunk)
    chosen, n_actions = next_actions(chunk, allowed), len(coverage.counts)
    lost = chunk.discounts * unknown[np.arange(len(chosen)), chosen]
    return Sums(
        cross=_block_inner(chunk, chunk.next_features, chosen, chunk.discounts - lost, n_actions),
        unknown=_block_totals(chunk.features, chunk.actions, lost, n_actions) if lost.any() else 0,
        n_unknown=np.count_nonzero(lost),
    )


def _block_totals(features: Any, actions: Indices, factors: Array, n_actions: int) -> Array:
    """Return Σ factor φ(s, a)."""
    spread = np.zeros((len(actions), n_actions))
    spread[np.arange(len(actions)), actions] = factors
    return inner(features, spread).T.ravel()


def _block_inner(
    chunk: Chunk, others: Any, other_actions: Indices, factors: Array, n_actions: int
) -> Any:
    """Return Σ factor φ(s, a) φ(other state, other action)^T."""
    others = scale_rows(others, factors)
    if sparse.issparse(others):
        left = _in_blocks(chunk.features, chunk.actions, n_actions)
        return inner(left, _in_blocks(others.tocsr(), other_actions, n_actions))
    k = others.shape[1]
    total = np.zeros((n_actions, k, n_actions, k))
    pairs = chunk.actions * n_actions + other_actions
    order = np.argsort(pairs.astype(np.min_scalar_type(n_actions**2)), kind="stable")
    for start, stop in pairwise([0, *np.flatnonzero(np.diff(pairs[order])) + 1, len(order)]):
        rows = order[start:stop]
        action, other = divmod(pairs[rows[0]], n_actions)
        total[action, :, other] = inner(chunk.features[rows], others[rows])
    return total.reshape(n_actions * k, -1)


def _in_blocks(features: Any, actions: Indices, n_actions: int) -> Any:
    n, k = features.shape
    columns = features.indices + k * np.repeat(actions, np.diff(features.indptr))
    return sparse.csr_array((features.data, columns, features.indptr), shape=(n, n_actions * k))
