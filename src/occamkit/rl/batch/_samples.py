"""A log as chunks of features: kept, recomputed on each pass, or left on Dask's workers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from occamkit._arrays import as_array, is_dask
from occamkit._memory import available_bytes
from occamkit._types import Array, Indices, Mask
from occamkit.errors import InputError, InputTypeError
from occamkit.inference.chunks import ChunkedRows
from occamkit.rl.batch._features import StateActionBasis, features_of
from occamkit.rl.experience import Transitions
from occamkit.rl.experience._transitions import count_actions, has_indexed_actions

_CHUNK_DOUBLES = 2**20
_KEPT_BYTES = 2**30
# A basis is placed on at most this many steps of a log that is on Dask.
_PREVIEW_ROWS = 100_000


class Sums(SimpleNamespace):
    """Named arrays and numbers that add up by name."""

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(**{name: value + getattr(other, name) for name, value in vars(self).items()})


@dataclass(eq=False)
class Chunk:
    """Steps sorted by action, with their features. A terminal step has the discount 0.

    blocks : whose weights each step's features meet: its action's, or 0 if all share them. The
        next features are then those of every action, side by side.
    """

    features: Any
    next_features: Any
    blocks: Indices
    rewards: Array
    discounts: Array
    next_states: Array
    next_available: Mask | None
    # The first pass works out the coverage of the next states, and later ones use it again.
    covered: tuple[Mask, Mask] | None = None

    @classmethod
    def of(cls, log: Transitions, rows: Indices, basis: Any, discount: float) -> "Chunk":
        rows = rows[np.argsort(log.actions[rows], kind="stable")]
        states, terminal = log.states[rows], log.terminal[rows]
        # A terminal state needs no features, and may lie where the basis has none.
        next_states = np.where(terminal[:, None], states, log.next_states[rows])
        actions = log.actions[rows]
        allowed = None if log.next_available is None else log.next_available[rows]
        if isinstance(basis, StateActionBasis):
            features, asked = basis.of_pairs(states, actions), allowed
            if allowed is not None:
                own = actions[:, None] == np.arange(allowed.shape[1])
                asked = np.where(terminal[:, None], own, allowed)
            ahead, actions = basis.of_all(next_states, asked, features.shape[1]), 0 * actions
        else:
            features, ahead = features_of(basis, states), features_of(basis, next_states)
        return cls(
            features,
            ahead,
            actions,
            log.rewards[rows],
            np.where(terminal, 0.0, discount if log.discounts is None else log.discounts[rows]),
            next_states,
            None if allowed is None else allowed | terminal[:, None],
        )


class Samples:
    """The steps of a log, for sums over them.

    preview : steps in memory on which to place a basis: all, or some of those on Dask.
    n_actions, n_blocks : how many actions exist, and how many vectors of weights they have.
    """

    def __init__(self, log: Transitions, *, ignore_actions: bool = False) -> None:
        check_log(log)
        self._ignore_actions = ignore_actions
        self._rows: ChunkedRows | None = None
        self._kept: list[Chunk] | None = None
        if log.is_dask:
            self._rows, self._layout = _packed(log)
            n = self._rows.n_samples
            rows = np.random.default_rng(0).choice(n, min(n, _PREVIEW_ROWS), replace=False)
            counts = self._rows.reduce(_count_packed, self._layout, ignore_actions)
            parts = self._rows.select(np.sort(rows)).reduce(_listed)
            self.preview = _unpacked(np.vstack(parts), self._layout, ignore_actions)
            self.n_actions = max(counts)
        else:
            self.preview = _one_action(log) if ignore_actions else log
            self.n_actions = _count_actions(self.preview)

    def use(self, basis: Any, discount: float) -> None:
        """Set the features, and keep them if they fit in memory."""
        self.basis, states = basis, self.preview.states[:16]
        if isinstance(basis, StateActionBasis):
            probe = basis.of_pairs(states, self.preview.actions[:16])
            self.n_actions, self.n_blocks = len(basis.actions), 1
        else:
            probe, self.n_blocks = features_of(basis, states), self.n_actions
        self.n_features, self.is_sparse = probe.shape[1], sparse.issparse(probe)
        stored = 2 * probe.nnz // probe.shape[0] if self.is_sparse else self.n_features
        copies = 1 + self.n_actions // self.n_blocks
        width = copies * stored + self.n_actions + self.preview.states.shape[1] + 4
        self._recipe = basis, discount, max(256, _CHUNK_DOUBLES // width)
        room = min(_KEPT_BYTES, available_bytes() // 4)
        if self._rows is None and 8 * width * len(self.preview) <= room:
            self._kept = list(_chunks(self.preview, *self._recipe))

    def sum(self, function: Callable[[Chunk], Sums]) -> Sums:
        """Return the sum of function(chunk) over the chunks."""
        if self._rows is not None:
            unpacking = self._layout, self._ignore_actions
            return self._rows.reduce(_sum_packed, unpacking, self._recipe, function)
        return reduce(add, map(function, self._kept or _chunks(self.preview, *self._recipe)))


def check_log(log: Any) -> None:
    if not isinstance(log, Transitions):
        raise InputTypeError(
            f"fit needs Transitions, not a {type(log).__name__}. Make them with rl.collect, "
            "or with rl.Transitions(states, actions, rewards, next_states, terminal)."
        )


def _chunks(log: Transitions, basis: Any, discount: float, size: int) -> Iterator[Chunk]:
    for start in range(0, len(log), size):
        yield Chunk.of(log, np.arange(start, min(start + size, len(log))), basis, discount)


def _one_action(log: Transitions) -> Transitions:
    actions = np.zeros(len(log), dtype=np.intp)
    return Transitions(
        log.states, actions, log.rewards, log.next_states, log.terminal, discounts=log.discounts
    )


def _count_actions(log: Transitions) -> int:
    if not has_indexed_actions(log):
        raise InputError(
            "actions must be indices from 0. Number them with np.unique(actions, "
            "return_inverse=True), or use rl.BinaryActionSearch for continuous actions."
        )
    return count_actions(log)


def _packed(log: Transitions) -> tuple[ChunkedRows, Any]:
    """Return the log as one Dask matrix, and what is needed to take its chunks apart."""
    import dask.array as da

    columns = {}
    for name, values in log.columns().items():
        if name != "episodes":
            framed = hasattr(values, "to_dask_array")
            array = values.to_dask_array(lengths=True) if framed else values
            if not is_dask(array):
                array = da.from_array(as_array(array), chunks=-1)
            if np.isnan(array.shape).any():
                array = array.copy().compute_chunk_sizes()
            columns[name] = array[:, None] if array.ndim == 1 else array
    lengths = {name: len(values) for name, values in columns.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(f"The arrays differ in length: {lengths}. Give one row for each step.")
    matrix = da.concatenate([v.astype(np.float64) for v in columns.values()], axis=1)
    widths = {name: values.shape[1] for name, values in columns.items()}
    return ChunkedRows.from_input(BaseEstimator(), matrix), (widths, log.n_actions)


def _unpacked(matrix: Array, layout: Any, ignore_actions: bool) -> Transitions:
    widths, n_actions = layout
    parts = np.split(matrix, np.cumsum(list(widths.values()))[:-1], axis=1)
    log = Transitions(**dict(zip(widths, parts, strict=True)), n_actions=n_actions)
    return _one_action(log) if ignore_actions else log


def _listed(matrix: Array, _y: None, _weights: None) -> list[Array]:
    return [matrix]


def _count_packed(matrix: Array, _y: None, _weights: None, *unpacking: Any) -> list[int]:
    return [_count_actions(_unpacked(matrix, *unpacking))]


def _sum_packed(
    matrix: Array, _y: None, _weights: None, unpacking: Any, recipe: Any, function: Any
) -> Sums:
    return reduce(add, map(function, _chunks(_unpacked(matrix, *unpacking), *recipe)))
