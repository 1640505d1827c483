"""The model of a finite Markov decision process, and its validation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse

from occamkit._arrays import as_array, as_float_array, as_input_errors
from occamkit._checks import check_fraction
from occamkit._types import Array, Mask
from occamkit.errors import InputError

EPS = float(np.finfo(np.float64).eps)
# Wide enough for probabilities that were once float32.
SUM_TOLERANCE = 1e-6


class FiniteMDP:
    """A Markov decision process with S states and A actions, stored sparsely.

    Parameters
    ----------
    transitions : array (S, A, S), or sparse (S * A, S) with row `state * A + action`
        The probabilities of the next states. Rows within 1e-6 of summing to one are rescaled.
        A float64 CSR matrix that needs no change is not copied, so do not edit it afterwards.
    rewards : array (S,), (S, A), (S * A,) or (S, A, S), or sparse (S * A, S)
        The reward of a state, of an action in it, or of each outcome. -inf marks an action as
        unavailable.
    discount : float
        From 0 to 1.
    available : boolean array (S, A), optional
        The actions that each state allows. The others' rows and rewards are ignored.
    terminal : state indices or boolean array (S,), optional
        A terminal state pays its reward on one last step, and the process ends. Its rows are
        ignored.
    state_names, action_names : sequence, optional
        What messages call the states and actions.

    Attributes
    ----------
    n_states, n_actions : int
    transitions : csr_array (S * A, S)
        The rows of unavailable actions and terminal states are empty.
    rewards : array (S, A)
        Expected rewards, and -inf where an action is unavailable.
    outcome_rewards : array or None
        The reward of each entry of `transitions.data`, if rewards were given by outcome.
    available : boolean array (S, A)
    terminal : boolean array (S,)

    >>> from occamkit import rl
    >>> transitions = [[[0.9, 0.1], [1, 0]], [[0, 1], [1, 0]]]  # good or worn; run or replace
    >>> mdp = rl.FiniteMDP(transitions, rewards=[[10, -20], [4, -20]], discount=0.95)
    >>> mdp.n_states, mdp.n_actions
    (2, 2)
    """

    n_states: int
    n_actions: int
    discount: float
    transitions: csr_array
    available: Mask
    terminal: Mask
    state_names: Sequence[Any]
    action_names: Sequence[Any]

    def __init__(
        self,
        transitions: Any,
        rewards: Any,
        discount: float,
        *,
        available: ArrayLike | None = None,
        terminal: ArrayLike | None = None,
        state_names: Sequence[Any] | None = None,
        action_names: Sequence[Any] | None = None,
    ) -> None:
        check_fraction(discount=discount)
        self.discount = float(discount)
        rows = _as_rows(transitions, "transitions")
        self.n_states, self.n_actions = rows.shape[1], rows.shape[0] // rows.shape[1]
        self.state_names = _as_names(state_names, self.n_states, "state")
        self.action_names = _as_names(action_names, self.n_actions, "action")
        self.terminal = _as_terminal(terminal, self.n_states)
        expected, by_outcome = self._read_rewards(rewards)
        self.available = self._read_available(available) & (expected != -np.inf)
        if (stuck := np.flatnonzero(~self.available.any(axis=1))).size:
            raise InputError(
                f"No action is available in {self.place(stuck[0])}. Allow one. If the process "
                "ends there, also list the state as terminal."
            )
        self.transitions = self._normalised(rows)
        self.outcome_rewards: Array | None = None
        if by_outcome is not None:
            expected = self._average_outcomes(by_outcome)
        if (bad := np.argwhere(self.available & ~np.isfinite(expected))).size:
            raise InputError(
                f"The reward for {self.place(*bad[0])} is {expected[tuple(bad[0])]}. Give a "
                "finite reward, or mark the action as unavailable."
            )
        self.rewards: Array = np.where(self.available, expected, -np.inf)

    def __repr__(self) -> str:
        return (
            f"<FiniteMDP: {self.n_states:,} states, {self.n_actions:,} actions, "
            f"discount {self.discount}>"
        )

    def place(self, state: int, action: int | None = None) -> str:
        """Return the words for a state, or for an action in it."""
        words = f"state {self.state_names[state]!r}"
        return words if action is None else f"{words}, action {self.action_names[action]!r}"

    def _read_rewards(self, rewards: Any) -> tuple[Array, csr_array | None]:
        """Return the rewards by action (S, A), and those by outcome if they were so given."""
        n, m = self.n_states, self.n_actions
        given: Any = rewards if issparse(rewards) else as_float_array(rewards)
        if given.shape in ((n,), (n, m), (n * m,)):
            dense = given.toarray() if issparse(given) else given
            return np.broadcast_to(dense.reshape(n, -1), (n, m)), None
        if given.shape in ((n, m, n), (n * m, n)):
            return np.zeros((n, m)), _as_rows(given, "rewards")
        raise InputError(
            f"rewards has shape {given.shape}, but {n} states and {m} actions need "
            f"({n},), ({n}, {m}) or ({n}, {m}, {n})."
        )

    def _read_available(self, available: ArrayLike | None) -> Mask:
        shape = (self.n_states, self.n_actions)
        with as_input_errors():
            mask = np.ones(shape, dtype=bool) if available is None else as_array(available)
        if mask.shape != shape or not (mask.dtype == bool or np.isin(mask, (0, 1)).all()):
            raise InputError(f"available must be an array of True and False with shape {shape}.")
        return mask.astype(bool)

    def _normalised(self, rows: csr_array) -> csr_array:
        """Return rows that are empty or sum to one, without stored zeros."""
        used = (self.available & ~self.terminal[:, None]).ravel()
        counts = np.diff(rows.indptr)
        if counts[~used].any() or not rows.data.all():
            rows = rows.copy()
            rows.data[np.repeat(~used, counts)] = 0
            rows.eliminate_zeros()
            counts = np.diff(rows.indptr)
        # Negated so that a NaN fails too.
        if not rows.data.min(initial=0) >= 0:
            entry = np.argmin(rows.data >= 0)
            row = int(np.searchsorted(rows.indptr, entry, side="right")) - 1
            raise InputError(
                f"The probability of going from {self.place(*divmod(row, self.n_actions))} to "
                f"{self.place(rows.indices[entry])} is {rows.data[entry]:.12g}. "
                "Give a number from 0 to 1."
            )
        totals = rows @ np.ones(self.n_states)
        gaps = np.abs(totals - used)
        if (bad := np.flatnonzero(gaps > SUM_TOLERANCE)).size:
            remedy = (
                "Add the missing next states, or divide the probabilities by their sum."
                if totals[bad[0]]
                else "Give it a next state, or mark the action unavailable or the state terminal."
            )
            raise InputError(
                f"The probabilities for {self.place(*divmod(bad[0], self.n_actions))} sum to "
                f"{totals[bad[0]]:.12g}, not 1. {remedy}"
            )
        # The error bounds allow for a gap of this size, which rescaling could not remove.
        if (gaps > EPS * counts).any():
            scaled = np.repeat(totals, counts)
            np.divide(rows.data, scaled, out=scaled)
            rows = csr_array((scaled, rows.indices, rows.indptr), shape=rows.shape)
        return rows

    def _average_outcomes(self, by_outcome: csr_array) -> Array:
        rows = self.transitions
        if by_outcome[np.repeat(self.terminal, self.n_actions)].count_nonzero():
            raise InputError(
                "A terminal state has no outcomes, so its rewards by outcome must be 0. "
                "Pay the reward on entering it, or give rewards with shape (S, A)."
            )
        owner = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
        self.outcome_rewards = by_outcome[owner, rows.indices] if rows.nnz else np.zeros(0)
        expected = np.bincount(owner, rows.data * self.outcome_rewards, rows.shape[0])
        return expected.reshape(self.n_states, self.n_actions).astype(np.float64)


def _as_rows(table: Any, name: str) -> csr_array:
    """Return an (S, A, S) or (S * A, S) table as CSR, with 32-bit indices where they suffice."""
    if isinstance(table, list | tuple) and any(map(issparse, table)):
        raise InputError(
            f"{name} is a list of sparse matrices, but needs one, with the row state * A + action. "
            "From one for each action: scipy.sparse.hstack(matrices).reshape(-1, n_states)."
        )
    table = table if issparse(table) else as_float_array(table)
    shape = table.shape
    stacked = len(shape) == 2 and shape[1] and shape[0] % shape[1] == 0
    if 0 in shape or not (stacked or (len(shape) == 3 and shape[0] == shape[2])):
        hint = " If actions come first, swap the first two axes." if len(shape) == 3 else ""
        raise InputError(
            f"{name} has shape {shape}, but needs (states, actions, states) "
            f"or (states * actions, states).{hint}"
        )
    rows = csr_array(table if stacked else table.reshape(-1, shape[2]), dtype=np.float64)
    if rows.nnz and not 0 <= rows.indices.min() <= rows.indices.max() < shape[-1]:
        raise InputError(f"{name} names a next state outside 0 to {shape[-1] - 1}.")
    if max(rows.nnz, rows.shape[0]) < 2**31:
        rows.indices = rows.indices.astype(np.int32, copy=False)
        rows.indptr = rows.indptr.astype(np.int32, copy=False)
    return rows


def _as_names(names: Sequence[Any] | None, count: int, kind: str) -> Sequence[Any]:
    if names is None:
        return range(count)
    if len(names) != count:
        raise InputError(f"{kind}_names has {len(names)} names, but there are {count} {kind}s.")
    return names.tolist() if isinstance(names, np.ndarray) else list(names)


def _as_terminal(terminal: ArrayLike | None, n_states: int) -> Mask:
    with as_input_errors():
        given = as_array([] if terminal is None else terminal)
    if given.dtype == bool and given.shape == (n_states,):
        return given.copy()
    if given.shape == (n_states,) and n_states > 1 and np.isin(given, (0, 1)).all():
        if n_states == 2 and given[0] != given[1]:
            raise InputError(
                f"terminal={given.tolist()} may be flags or state indices. For flags, write True "
                "and False."
            )
        return given.astype(bool)
    indices = given.dtype.kind in "iu" and np.unique(given).size == given.size
    if given.size and not (indices and 0 <= given.min() <= given.max() < n_states):
        raise InputError(
            f"terminal must list different state indices from 0 to {n_states - 1}, "
            f"or hold True or False for each of the {n_states} states."
        )
    return np.isin(np.arange(n_states), given)
