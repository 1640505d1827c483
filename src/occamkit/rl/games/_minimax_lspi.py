"""Least-squares policy iteration for zero-sum games."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator

from occamkit._caller import warn
from occamkit._checks import check_count, check_fitted, check_random_state
from occamkit._memory import check_memory
from occamkit._types import Array, Seed
from occamkit.errors import DataWarning, InputError
from occamkit.rl.batch._default_basis import basis_and_ridge
from occamkit.rl.batch._features import features_of
from occamkit.rl.experience import Transitions
from occamkit.rl.experience._transitions import as_states, count_actions, has_indexed_actions
from occamkit.rl.games._game import MinimaxPlayer
from occamkit.rl.games._iteration import iterate_weights, step_discounts
from occamkit.rl.games._matrix_games import solve_matrix_game


class MinimaxLSPI(MinimaxPlayer, BaseEstimator):
    """Learn an equilibrium from a log whose actions are `move * n_moves[1] + reply`.

    Parameters
    ----------
    basis : features of the states, as for `LSPI`. Each pair of a move and a reply gets its own
        weights.
    discount : what a reward is worth one step later, from 0 to 1.
    n_moves : how many moves each of the two players has. None means that they have equally many.
    ridge : the penalty on each squared weight. None chooses one, as in `LSPI`.
    max_iter, tol : the most policies to evaluate, and the relative change in Q at which to stop.
    random_state : for the moves that `predict` draws.

    Attributes
    ----------
    coef_, basis_ : Q(s, move, reply) = basis_(s) @ coef_[move, reply].
    n_iter_ : the number of policies evaluated.

    >>> from occamkit import rl
    >>> moves, payoffs = [0, 1, 2, 3] * 5, [2, -1, -1, 1] * 5  # a game of one state and one step
    >>> log = rl.Transitions([0] * 20, moves, payoffs, [0] * 20, terminal=[True] * 20)
    >>> print(rl.MinimaxLSPI().fit(log).predict_proba([[0]]).round(2))
    [[0.4 0.6]]
    """

    def __init__(
        self,
        basis: Any = None,
        discount: float = 0.9,
        *,
        n_moves: tuple[int, int] | None = None,
        ridge: float | None = None,
        max_iter: int = 100,
        tol: float = 1e-5,
        random_state: Seed = None,
    ) -> None:
        self.basis = basis
        self.discount = discount
        self.n_moves = n_moves
        self.ridge = ridge
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, transitions: Transitions) -> Self:
        """Learn from a log, whichever policies made it."""
        log, discounts = transitions, step_discounts(transitions, self.discount)
        shape, rng = _count_moves(log, self.n_moves), check_random_state(self.random_state)
        n_pairs = shape[0] * shape[1]
        basis, ridge = basis_and_ridge(self, log, n_pairs)

        # Steps that recur are counted, which makes a table's long log cheap.
        steps = np.column_stack([log.states, log.actions, log.rewards, log.next_states, discounts])
        kept, counts = _distinct_rows(steps)
        log, discounts = log[kept], discounts[kept]
        # A terminal state needs no features, and may lie where the basis has none.
        following = np.where(log.terminal[:, None], log.states, log.next_states)
        distinct, which = np.unique(following, axis=0, return_inverse=True)
        now, later = features_of(basis, log.states), features_of(basis, distinct)
        stored = now.nnz if sparse.issparse(now) else now.size
        job = f"MinimaxLSPI on {len(log):,} steps"
        check_memory(6.0 * stored * max(shape), job, "Use fewer features, or sparse ones.")

        def next_features(weights: Array) -> Any:
            q_values = (later @ weights.reshape(n_pairs, -1).T).reshape(-1, *shape)
            _, moves, replies = solve_matrix_game(q_values)
            shares = (moves[:, :, None] * replies[:, None, :]).reshape(-1, n_pairs)
            # Where all pairs tie, any one will do, and one keeps the equations sparse.
            shares[np.ptp(q_values, axis=(1, 2)) == 0] = np.arange(n_pairs) == 0
            return _in_blocks(later, shares)[which]

        path = iterate_weights(
            _in_blocks(now, log.actions[:, None] == np.arange(n_pairs)),
            next_features,
            log.rewards,
            discounts,
            np.zeros(n_pairs * now.shape[1]),
            max_iter=self.max_iter,
            tol=self.tol,
            sample_weight=counts,
            ridge=ridge,
        )
        self.basis_, self.coef_, self.n_iter_ = basis, path[-1].reshape(*shape, -1), len(path) - 1
        self.n_features_in_, self.rng_ = log.states.shape[1], rng
        _warn_of_gaps(now, log, shape)
        return self

    def q_values(self, states: ArrayLike) -> Array:
        check_fitted(self)
        features = features_of(self.basis_, as_states(states, width=self.n_features_in_))
        *shape, k = self.coef_.shape
        return (features @ self.coef_.reshape(-1, k).T).reshape(-1, *shape)


def _count_moves(log: Transitions, given: Any) -> tuple[int, int]:
    if not has_indexed_actions(log):
        raise InputError("actions must be the whole numbers move * n_moves[1] + reply.")
    if log.next_available is not None and not log.next_available[~log.terminal].all():
        raise InputError("Every move must be allowed in every state. Give a bad one a penalty.")
    n_pairs = count_actions(log)
    if given is None:
        given = (round(n_pairs**0.5),) * 2
    if np.shape(given) != (2,):
        raise InputError(f"n_moves must be a count for each of the two players, not {given!r}.")
    check_count(**{f"n_moves[{player}]": count for player, count in enumerate(given)})
    if not n_pairs <= given[0] * given[1] <= (log.n_actions or np.inf):
        raise InputError(
            f"The log has {n_pairs} pairs of moves, which is not {given[0]} x {given[1]}. "
            "Give n_moves, the number of moves of each player."
        )
    return int(given[0]), int(given[1])


def _distinct_rows(rows: Array) -> tuple[Any, Array]:
    as_bytes = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")
    _, first, counts = np.unique(as_bytes, return_index=True, return_counts=True)
    return first, counts.astype(np.float64)


def _in_blocks(features: Any, shares: Any) -> Any:
    """Return a block of features for each pair of moves, scaled by its share."""
    features = sparse.csr_array(features)
    blocks = [sparse.diags_array(share.astype(np.float64)) @ features for share in shares.T]
    return sparse.hstack(blocks, format="csr")


def _warn_of_gaps(features: Any, log: Transitions, shape: tuple[int, int]) -> None:
    taken = log.actions[:, None] == np.arange(shape[0] * shape[1])
    active = sparse.csr_array(features != 0, dtype=np.float64)
    # A state lacks a pair if none of its features was ever active together with that pair.
    gaps = active @ (active.T @ taken) == 0
    if (share := gaps.any(axis=1).mean()) > 0.01:
        move, reply = divmod(gaps.sum(axis=0).argmax(), shape[1])
        warn(
            f"In {share:.0%} of its steps the log lacks some pair of moves for that state, most "
            f"often move {move} with reply {reply}. Such a pair is valued at 0. Log more steps, "
            "from more varied starts.",
            DataWarning,
        )
