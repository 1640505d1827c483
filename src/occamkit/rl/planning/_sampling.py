"""A finite model as a simulator, for the learners."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from occamkit._arrays import as_float_array
from occamkit._checks import check_count
from occamkit._memory import check_memory
from occamkit._types import Array, Indices, Mask
from occamkit.errors import InputError
from occamkit.rl._indices import as_indices
from occamkit.rl._simulator import Simulator
from occamkit.rl.planning._model import SUM_TOLERANCE, FiniteMDP


@dataclass(frozen=True)
class OneHotStates:
    """One feature a state, with which a linear learner is tabular."""

    n_states: int

    def __call__(self, states: ArrayLike) -> Array:
        indices = as_indices(states, self.n_states, "state")
        check_memory(len(indices) * self.n_states, "A one-hot basis", "Use fewer features.")
        features = np.zeros((len(indices), self.n_states))
        features[np.arange(len(indices)), indices] = 1
        return features


class MDPSimulator(Simulator):
    """Samples a `FiniteMDP`. States are arrays (n, 1) that hold each state's index.

    An episode ends with the step that is taken from a terminal state.

    Parameters
    ----------
    mdp : FiniteMDP
    start : int or array (S,), optional
        The first state, or each state's probability of being it. By default, all are as likely.
    max_steps : int
        Where an episode is cut off.

    Attributes
    ----------
    cumulative : array
        The running sum of `mdp.transitions.data`, from 0, in which a draw finds its next state.
    """

    def __init__(
        self, mdp: FiniteMDP, start: ArrayLike | None = None, *, max_steps: int = 200
    ) -> None:
        check_count(max_steps=max_steps)
        self.mdp, self.max_steps = mdp, max_steps
        self.n_states, self.n_actions, self.discount = mdp.n_states, mdp.n_actions, mdp.discount
        self.low, self.high = np.zeros(1), np.array([mdp.n_states - 1.0])
        self.start_probabilities = _start_probabilities(start, mdp.n_states)
        self.cumulative = np.concatenate([[0], np.cumsum(mdp.transitions.data)])

    def start(self, n: int, rng: np.random.Generator) -> Array:
        return rng.choice(self.n_states, (n, 1), p=self.start_probabilities).astype(np.float64)

    def step(
        self, states: Array, actions: Indices, rng: np.random.Generator
    ) -> tuple[Array, Array, Mask]:
        mdp, table = self.mdp, self.mdp.transitions
        here = as_indices(states, self.n_states, "state")
        actions = as_indices(actions, self.n_actions, "action")
        if (bad := np.flatnonzero(~mdp.available[here, actions])).size:
            raise InputError(
                f"The step from {mdp.place(here[bad[0]], actions[bad[0]])} is unavailable. "
                "Choose among the actions that available(states) allows."
            )
        ended, rewards = mdp.terminal[here], mdp.rewards[here, actions]
        rows = (here * self.n_actions + actions)[~ended]
        draws = self.cumulative[table.indptr[rows]] + rng.random(len(rows))
        entries = np.searchsorted(self.cumulative, draws, side="right") - 1
        # Rounding in the running sum can carry a draw past the end of its row.
        entries = np.minimum(entries, table.indptr[rows + 1] - 1)
        here[~ended] = table.indices[entries]
        if mdp.outcome_rewards is not None:
            rewards[~ended] = mdp.outcome_rewards[entries]
        return here[:, None].astype(np.float64), rewards, ended

    def available(self, states: Array) -> Mask:
        return self.mdp.available[as_indices(states, self.n_states, "state")]

    def standard_basis(self) -> Callable[[Array], Array]:
        """Return the function from states to the domain's usual features."""
        return OneHotStates(self.n_states)


def _start_probabilities(start: ArrayLike | None, n_states: int) -> Array:
    if start is None:
        return np.full(n_states, 1 / n_states)
    given = as_float_array(start)
    if given.ndim == 0:
        return OneHotStates(n_states)(as_indices(given, n_states, "start"))[0]
    if not (
        given.shape == (n_states,) and given.min() >= 0 and abs(given.sum() - 1) <= SUM_TOLERANCE
    ):
        raise InputError(f"start must be one state, or {n_states} probabilities that sum to 1.")
    return given / given.sum()
