"""A zero-sum game with a known model, and minimax value iteration."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from occamkit._arrays import as_float_array, as_input_errors, check_finite
from occamkit._checks import check_count, check_non_negative, check_positive, warn_iteration_cap
from occamkit._types import Array
from occamkit.errors import InputError, InputTypeError
from occamkit.rl.games._matrix_games import solve_matrix_game


class MarkovGame:
    """S states, in each of which player 0 picks one of A moves and player 1 one of O replies.

    Parameters
    ----------
    transitions : (S, A, O, S) dense, or (S * A * O, S) sparse.
    rewards : (S, A, O), paid by player 1 to player 0.
    discount : below 1.
    ending : (S, A, O), the probability that the game ends, which `transitions` leaves out.
    """

    def __init__(
        self, transitions: Any, rewards: ArrayLike, discount: float, ending: ArrayLike = 0.0
    ) -> None:
        check_non_negative(discount=discount)
        if discount >= 1:
            raise InputError(f"discount must be below 1, not {discount}.")
        with as_input_errors():
            rewards = as_float_array(rewards).copy()
            ending = np.broadcast_to(as_float_array(ending), rewards.shape).ravel()
            if not sparse.issparse(transitions):
                transitions = as_float_array(transitions)
        if rewards.ndim != 3 or not rewards.size:
            raise InputError(f"rewards has shape {rewards.shape}; give (states, moves, replies).")
        shapes = (*rewards.shape, len(rewards)), (rewards.size, len(rewards))
        if transitions.shape not in shapes:
            raise InputError(
                f"transitions has shape {transitions.shape}, but needs {shapes[0]} or {shapes[1]}."
            )
        check_finite(rewards, "rewards")
        rows = sparse.csr_array(transitions.reshape(shapes[1]), dtype=np.float64)
        totals = rows.sum(axis=1) + ending
        negative = ((rows < 0).sum(axis=1) > 0) | (ending < 0)
        if (bad := np.flatnonzero(negative | ~(np.abs(totals - 1) <= 1e-6))).size:
            state, move, reply = np.unravel_index(bad[0], rewards.shape)
            fault = "include a negative one" if negative[bad[0]] else f"sum to {totals[bad[0]]:.9g}"
            raise InputError(
                f"The probabilities for state {state}, move {move}, reply {reply} {fault}. "
                "Together with the probability of ending, they must be a distribution."
            )
        self.transitions = sparse.diags_array(1 / totals) @ rows
        self.rewards, self.discount = rewards, discount

    def q_values(self, values: Array) -> Array:
        """Return the reward plus the discounted `values` of the next state, (S, A, O)."""
        future = (self.transitions @ values).reshape(self.rewards.shape)
        return self.rewards + self.discount * future


@dataclass(frozen=True, eq=False)
class GameSolution:
    """The value of each state to player 0, and an equilibrium.

    values : (S,), each within `error_bound` of the exact one.
    q_values : (S, A, O).
    strategies, replies : (S, A) and (S, O), the probabilities of each player's moves.
    """

    values: Array
    error_bound: float
    q_values: Array
    strategies: Array
    replies: Array
    iterations: int


def solve_game(game: MarkovGame, *, tol: float = 1e-8, max_iter: int = 10_000) -> GameSolution:
    """Iterate V(s) = max_p min_reply sum_move p(move) Q(s, move, reply), a contraction."""
    if not isinstance(game, MarkovGame):
        hint = "Pass its .model()." if hasattr(game, "model") else "Build one from your arrays."
        raise InputTypeError(f"game must be a MarkovGame, not a {type(game).__name__}. {hint}")
    check_positive(tol=tol)
    check_count(max_iter=max_iter)
    values, bound, iterations = np.zeros(len(game.rewards)), np.inf, 0
    while bound > tol and iterations < max_iter:
        q_values = game.q_values(values)
        previous, (values, strategies, replies) = values, solve_matrix_game(q_values)
        # Each matrix game's exact value lies between what its two strategies guarantee.
        floor = np.einsum("sa,sao->so", strategies, q_values).min(axis=1)
        ceiling = np.einsum("sao,so->sa", q_values, replies).max(axis=1)
        slack = max((ceiling - floor).max(), 0) + 16 * np.spacing(np.abs(q_values).max())
        bound = (game.discount * np.abs(values - previous).max() + slack) / (1 - game.discount)
        iterations += 1
    if bound > tol:
        warn_iteration_cap(
            f"Minimax value iteration, with an error bound of {bound:.2g},", max_iter
        )
    return GameSolution(values, float(bound), q_values, strategies, replies, iterations)
