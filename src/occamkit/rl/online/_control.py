"""SARSA and Q-learning."""

from typing import Any, Self

import numpy as np

from occamkit._types import Array, Indices, Mask, Seed
from occamkit.errors import InputError
from occamkit.rl._simulator import require_one_player
from occamkit.rl.experience._allowed import allowed_by_state, best_allowed, restrict
from occamkit.rl.online._acting import act_compiled, act_in_rounds, act_stepwise, is_compilable
from occamkit.rl.online._base import Learner, start_learning, without_visits
from occamkit.rl.online._schedules import (
    CountBonus,
    EpsilonGreedy,
    Exploration,
    Harmonic,
    Packed,
    Schedule,
    pack_exploration,
)
from occamkit.rl.online._task import StateIndex, Task
from occamkit.rl.online._values import Regressed, Weighted


class _Control(Learner):
    _off_policy: bool

    def __init__(
        self,
        basis: Any = None,
        *,
        regressor: Any = None,
        discount: float | None = None,
        episodes: int | None = None,
        steps: int | None = None,
        max_steps: int | None = None,
        exploration: Exploration | None = None,
        initial_value: float = 0.0,
        learning_rate: Schedule | None = None,
        trace_decay: float = 0.0,
        traces: str = "auto",
        n_sweeps: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.basis = basis
        self.regressor = regressor
        self.discount = discount
        self.episodes = episodes
        self.steps = steps
        self.max_steps = max_steps
        self.exploration = exploration
        self.initial_value = initial_value
        self.learning_rate = learning_rate
        self.trace_decay = trace_decay
        self.traces = traces
        self.n_sweeps = n_sweeps
        self.random_state = random_state

    def fit(self, domain: Any) -> Self:
        """Learn by acting in a simulator or a Gymnasium environment."""
        task = self._task(domain)
        require_one_player(domain)
        task.require_indexed_actions()
        values = self._first_values(task, task.n_actions)
        exploration, off_policy = self._exploration(values), self._off_policy
        if task.is_log and not (off_policy and isinstance(values, Regressed)):
            raise InputError(
                f"{type(self).__name__} chooses its own actions. To learn from a log, use rl.LSPI, "
                "or QLearning with a regressor."
            )
        compiled = is_compilable(task, values)
        if isinstance(values, Regressed):
            if self.trace_decay or self.learning_rate is not None:
                raise InputError(
                    "A regressor is refitted, and takes no steps. "
                    "Leave out learning_rate and trace_decay."
                )
            stage = act_in_rounds(
                task, values, exploration, off_policy, self.regressor, self._n_sweeps(task)
            )
        else:
            steps = start_learning(
                task, values, self.learning_rate, self.trace_decay, self.traces, control=True
            )
            act = act_compiled if compiled else act_stepwise
            stage = act(task, values, exploration, off_policy, *steps)
        self._run(task, values, stage, fast=compiled)
        self.allowed_ = _remembered_actions(task, values)
        return self

    def _exploration(self, values: Any) -> tuple[int, Packed]:
        counts, exploration = isinstance(values, Weighted), self.exploration
        if exploration is None:
            if isinstance(values, Regressed):
                exploration = EpsilonGreedy(Harmonic(1.0, 1000, floor=0.05))
            elif counts and isinstance(values.basis, StateIndex):
                exploration = EpsilonGreedy(Harmonic(1.0, 20, power=0.5))
            else:
                exploration = EpsilonGreedy(Harmonic(0.2, 50, per="episode"))
        if isinstance(exploration, CountBonus) and not counts:
            raise InputError("A regressor counts no visits. Explore by EpsilonGreedy or Softmax.")
        rule, setting = pack_exploration(exploration)
        return rule, setting if counts else without_visits(setting)

    def q_values(self, states: Any) -> Array:
        """Return Q (n, n_actions); -inf where a finite domain does not allow the action."""
        return self._q_values(self._states(states))

    def predict(self, states: Any, available: Mask | None = None) -> Indices:
        """Return the best action in each state, among those that `available` allows."""
        return best_allowed(self._q_values(self._states(states)), available)

    def _q_values(self, states: Array) -> Array:
        index = getattr(self.value_function_, "basis", None)
        numbers = index(states) if isinstance(index, StateIndex) else states
        return restrict(self.value_function_(states), numbers, self.allowed_)

    @property
    def q_values_(self) -> Array:
        q = self._table("weights")
        return q if self.allowed_ is None else np.where(self.allowed_, q, -np.inf)

    @property
    def visits_(self) -> Indices:
        return self._table("counts").astype(np.intp)


def _remembered_actions(task: Task, values: Any) -> Mask | None:
    """Return what a finite simulator allows, or for a table, what the states that it met did."""
    if hasattr(task.domain, "n_states") or not isinstance(
        getattr(values, "basis", None), StateIndex
    ):
        return allowed_by_state(task.domain)
    allowed, met = np.ones(values.counts.shape, bool), np.flatnonzero(values.counts.any(axis=1))
    allowed[met] = task.available(values.basis.states(met))
    return None if allowed.all() else allowed


class QLearning(_Control):
    """Learns the best policy's values, whatever it does to explore.

        Q(s, a) += rate * (r + discount * max Q(s', ·) - Q(s, a))

    The next value is 0 after a terminal step, and is kept after a time limit.

    Parameters
    ----------
    basis : features of the states, in which each action's Q is linear: a function, or a
        transformer such as `TileCoding`. None is a table for discrete states, and otherwise tiles.
    regressor : a `Differentiable`, or a scikit-learn regressor. A copy of that for each action is
        refitted to all the steps so far, up to `n_sweeps` times in each of eight rounds
        (fitted Q iteration). `fit` then also takes a log.
    discount, max_steps : by default, the domain's.
    episodes, steps : learning ends with the episode that reaches either. With neither: a million
        steps for a table on a finite MDP, 10,000 for a regressor, and otherwise 100,000.
    exploration : an `EpsilonGreedy`, a `Softmax` or a `CountBonus`. None is a falling epsilon.
    initial_value : the first Q. One above the true values makes untried actions attractive.
    learning_rate : a number, a `Harmonic` or a `Geometric`. None is a falling rate that suits
        the size of the features.
    trace_decay : λ. An action that is not greedy cuts the traces.
    traces : "accumulating" or "replacing". "auto" replaces for tables and tiles.

    Attributes
    ----------
    returns_, lengths_ : the undiscounted return and the steps of each episode of learning.
    checkpoints_, start_values_ : numbers of episodes, and the value of the start after each.
    q_values_, visits_ : (states, actions), for a table.
    value_function_, allowed_ : what predictions use.
    """

    _off_policy = True


class SARSA(_Control):
    """Learns the values of the policy that it follows, exploration included.

        Q(s, a) += rate * (r + discount * Q(s', a') - Q(s, a)),  a' the next action taken

    Parameters and attributes are those of `QLearning`, but traces last to the end of the episode.
    With a regressor, a' is drawn afresh from the current policy.
    """

    _off_policy = False
