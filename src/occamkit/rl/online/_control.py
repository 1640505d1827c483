"""Learning a policy: by SARSA, by Q-learning, or from a counted model."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from occamkit._checks import check_fitted
from occamkit._types import Array, Indices, Mask, Seed
from occamkit.errors import InputError
from occamkit.rl._simulator import require_one_player
from occamkit.rl.experience._allowed import allowed_by_state, best_allowed, restrict
from occamkit.rl.online._acting import (
    Explore,
    act_by_model,
    act_compiled,
    act_in_rounds,
    act_stepwise,
    is_compilable,
)
from occamkit.rl.online._base import Learner, seeded, start_learning, without_visits
from occamkit.rl.online._estimates import count_and_solve, replay
from occamkit.rl.online._experience import Experience
from occamkit.rl.online._progress import Stage
from occamkit.rl.online._schedules import (
    CountBonus,
    EpsilonGreedy,
    Exploration,
    Harmonic,
    Packed,
    Schedule,
    pack_exploration,
)
from occamkit.rl.online._task import Task
from occamkit.rl.online._values import Neural, Regressed, Weighted, is_table
from occamkit.rl.planning import FiniteMDP


class _Agent(Learner, ABC):
    exploration: Exploration | None
    allowed_: Mask | None

    def fit(self, domain: Any) -> Self:
        """Learn by acting in a simulator or a Gymnasium environment, or, but for SARSA, a log."""
        return self._learn(self._task(domain, resume=False))

    def partial_fit(self, domain: Any) -> Self:
        """Go on learning, for as many more `episodes` or `steps`, or from one more log."""
        return self._learn(self._task(domain, resume=True))

    def _learn(self, task: Task) -> Self:
        require_one_player(task.domain)
        task.require_indexed_actions()
        values, experience = self._knowledge(task, by_action=True)
        stage, fast = self._stage(task, values, experience, self._exploration(values))
        self._run(task, values, experience, stage, fast=fast)
        allowed = self._allowed(task, values)
        self.allowed_ = None if allowed is None or allowed.all() else allowed
        return self

    @abstractmethod
    def _stage(
        self, task: Task, values: Any, experience: Experience, exploration: Explore
    ) -> tuple[Stage, bool]:
        """Return what runs a stage, and whether it is compiled."""

    def _allowed(self, task: Task, values: Any) -> Mask | None:
        """Return what a finite simulator allows, or for a table, what the states that it met did.

        A log allows only the actions that it tried.
        """
        earlier = getattr(self, "allowed_", None)
        if hasattr(task.domain, "n_states"):
            return allowed_by_state(task.domain)
        if not is_table(values):
            return earlier
        allowed = values.counts > 0
        met = allowed.any(axis=1)
        if not task.is_log:
            # A mask may differ between visits to a state, and be unknown since an earlier call.
            latest = task.available(values.basis.states(np.flatnonzero(met)))
            is_known = earlier is not None and earlier.shape == allowed.shape
            allowed[met] |= latest & (np.asarray(earlier)[met] if is_known else True)
        allowed[~met] = True
        return allowed

    def _exploration(self, values: Any) -> tuple[int, Packed]:
        counts, exploration = isinstance(values, Weighted), self.exploration
        if exploration is None:
            if isinstance(values, Regressed):
                exploration = EpsilonGreedy(Harmonic(1.0, 1000, floor=0.05))
            elif is_table(values):
                exploration = EpsilonGreedy(Harmonic(1.0, 20, power=0.5))
            else:
                exploration = EpsilonGreedy(Harmonic(0.2, 50, per="episode"))
        if isinstance(exploration, CountBonus) and not counts:
            raise InputError(
                "CountBonus needs counts of visits, which a regressor does not keep. Explore by "
                "EpsilonGreedy or Softmax."
            )
        rule, setting = pack_exploration(exploration)
        return rule, setting if counts else without_visits(setting)

    def q_values(self, states: Any) -> Array:
        """Return Q (n, n_actions); -inf where a finite domain does not allow the action."""
        return self._q_values(self._states(states))

    def predict(self, states: Any, available: Mask | None = None) -> Indices:
        """Return the best action in each state, among those that `available` allows."""
        return best_allowed(self._q_values(self._states(states)), available)

    def _q_values(self, states: Array) -> Array:
        values = self.value_function_
        numbers = values.basis(states) if is_table(values) else states
        return restrict(values(states), numbers, self.allowed_)

    @property
    def q_values_(self) -> Array:
        q = self._table("weights")
        return q if self.allowed_ is None else np.where(self.allowed_, q, -np.inf)

    @property
    def visits_(self) -> Indices:
        return self._table("counts").astype(np.intp)


class _Control(_Agent):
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

    def _stage(
        self, task: Task, values: Any, experience: Experience, exploration: Explore
    ) -> tuple[Stage, bool]:
        off_policy = self._off_policy
        if task.is_log:
            self._check_log(task, values)
        if isinstance(values, Regressed):
            if self.trace_decay or self.learning_rate is not None:
                raise InputError(
                    "A regressor is refitted to all the data, not updated step by step. Leave "
                    "out learning_rate and trace_decay."
                )
            is_paced = isinstance(values, Neural) and not task.is_log
            n_sweeps = (self.n_sweeps or 1) if is_paced else self._n_sweeps(task, values)
            fits = seeded(self.regressor, task), n_sweeps
            return act_in_rounds(task, values, experience, exploration, off_policy, *fits), False
        steps = start_learning(
            task, values, self.learning_rate, self.trace_decay, self.traces, control=True
        )
        if task.is_log:
            update = replay(task, values, experience, steps, self.n_sweeps)
            return lambda progress, last: update([*progress.logs(None)], progress, last), False
        compiled = is_compilable(task, values)
        act = act_compiled if compiled else act_stepwise
        return act(task, values, exploration, off_policy, *steps), compiled

    def _check_log(self, task: Task, values: Any) -> None:
        if not self._off_policy:
            raise InputError(
                "SARSA chooses its own actions. To learn from a log, use rl.LSPI or rl.QLearning."
            )
        if not isinstance(values, Regressed | Weighted):
            raise InputError(
                "A Differentiable learns only by acting. To learn from a log, use a basis or an "
                "MLPRegressor."
            )
        missing = np.setdiff1d(np.arange(task.n_actions), task.domain.actions)
        if missing.size and not (is_table(values) or task.earlier[0]):
            raise InputError(
                f"The log never takes action {missing[0]}, so its value is unknown. Log some steps "
                "with it, or use rl.LSPI, which keeps to the actions that the log covers."
            )


class QLearning(_Control):
    """Q-learning: learns the optimal policy's action values, however it explores.

        Q(s, a) += rate * (r + discount * max Q(s', ·) - Q(s, a))

    The next value is 0 after a terminal step, and is kept after a time limit.

    Parameters
    ----------
    basis : features of the states, in which each action's Q is linear: a function, or a
        transformer such as `TileCoding`. None is a table for discrete states, and otherwise tiles.
    regressor : a `Differentiable`, or a scikit-learn regressor. A copy of that for each action is
        refitted to all the steps so far, up to `n_sweeps` times in each of eight rounds
        (fitted Q iteration). An `MLPRegressor` is one network for all actions, which makes
        `n_sweeps` passes (by default 1) over a draw of past steps after every 128 new ones.
    n_sweeps : with a log and a table or a basis, the passes over it. None is at least 20, and a
        million updates.
    discount, max_steps : by default, the domain's.
    episodes, steps : learning ends with the episode that reaches either. With neither: a million
        steps for a table on a finite MDP, 10,000 for a regressor, 50,000 for a network, and
        otherwise 100,000.
    exploration : an `EpsilonGreedy`, a `Softmax` or a `CountBonus`. None is a falling epsilon.
    initial_value : the first Q. One above the true values makes untried actions attractive.
    learning_rate : a number, a `Harmonic` or a `Geometric`. None is a falling rate that suits
        the size of the features.
    trace_decay : λ. An action that is not greedy cuts the traces.
    traces : "accumulating" or "replacing". "auto" replaces for tables and tiles.
    random_state : a seed, which makes the result repeatable.

    Attributes
    ----------
    returns_, lengths_ : the undiscounted return and the steps of each episode of learning.
    checkpoints_, start_values_ : numbers of episodes, and the value of the start after each.
    q_values_, visits_ : (states, actions), for a table.
    value_function_, allowed_ : what predictions use.
    experience_ : the steps that a regressor, or learning from a log, goes over again.

    >>> from occamkit import rl
    >>> transitions = [[[0.9, 0.1], [1, 0]], [[0, 1], [1, 0]]]  # good or worn; run or replace
    >>> mdp = rl.FiniteMDP(transitions, rewards=[[10, -5], [0, -5]], discount=0.9)
    >>> agent = rl.QLearning(steps=20_000, random_state=0).fit(rl.MDPSimulator(mdp))
    >>> print(agent.predict([0, 1]))
    [0 1]
    """

    _off_policy = True


class SARSA(_Control):
    """Learns the values of the policy that it follows, exploration included.

        Q(s, a) += rate * (r + discount * Q(s', a') - Q(s, a)),  a' the next action taken

    The attributes are those of `QLearning`. Traces last to the end of the episode.
    With a regressor, a' is drawn afresh from the current policy.

    Parameters
    ----------
    basis : features of the states, in which the values are linear: a function, or a transformer
        such as `TileCoding`. None is a table for discrete states, and otherwise tiles.
    regressor : a scikit-learn regressor or a `Differentiable` to hold the values instead.
    discount : what a reward is worth one step later. None takes the domain's.
    episodes, steps : how long to learn. Learning ends with the episode that reaches either. With
        neither, it takes up to a million steps, depending on the domain and the value function.
    max_steps : where an episode is cut off. None takes the domain's limit.
    exploration : an `EpsilonGreedy`, a `Softmax` or a `CountBonus`. None is a falling epsilon.
    initial_value : the value that every state starts with.
    learning_rate : a number, a `Harmonic` or a `Geometric`. None is a falling rate that suits the
        size of the features.
    trace_decay : λ, the decay of the eligibility traces, from 0 to 1.
    traces : "accumulating" or "replacing". "auto" is replacing for tables and tiles.
    n_sweeps : the most refits of a regressor in each round, as in `QLearning`.
    random_state : a seed, which makes the result repeatable.

    >>> from occamkit import rl
    >>> transitions = [[[0.9, 0.1], [1, 0]], [[0, 1], [1, 0]]]  # good or worn; run or replace
    >>> mdp = rl.FiniteMDP(transitions, rewards=[[10, -5], [0, -5]], discount=0.9)
    >>> agent = rl.SARSA(steps=20_000, random_state=0).fit(rl.MDPSimulator(mdp))
    >>> print(agent.predict([0, 1]))
    [0 1]
    """

    _off_policy = False


class ActiveADP(_Agent):
    """Control by a learned model: counts transitions, solves that MDP, and acts by the solution.

    It suits costly steps, and needs discrete states. The model is solved again as the steps
    accumulate, and is kept as `mdp_`. The other attributes are those of `QLearning`.

    Parameters
    ----------
    discount : what a reward is worth one step later. None takes the domain's.
    episodes, steps : how long to learn. Learning ends with the episode that reaches either. With
        neither, it takes up to a million steps, depending on the domain and the value function.
    max_steps : where an episode is cut off. None takes the domain's limit.
    exploration : an `EpsilonGreedy`, a `Softmax` or a `CountBonus`. None is a falling epsilon.
    initial_value : the value of an untried action. When learning from a log, such an action is
        ruled out instead.
    random_state : a seed, which makes the result repeatable.

    >>> from occamkit import rl
    >>> transitions = [[[0.9, 0.1], [1, 0]], [[0, 1], [1, 0]]]  # good or worn; run or replace
    >>> mdp = rl.FiniteMDP(transitions, rewards=[[10, -5], [0, -5]], discount=0.9)
    >>> agent = rl.ActiveADP(steps=1_000, random_state=0).fit(rl.MDPSimulator(mdp))
    >>> print(agent.predict([0, 1]))
    [0 1]
    """

    def __init__(
        self,
        *,
        discount: float | None = None,
        episodes: int | None = None,
        steps: int | None = None,
        max_steps: int | None = None,
        exploration: Exploration | None = None,
        initial_value: float = 0.0,
        random_state: Seed = None,
    ) -> None:
        self.discount = discount
        self.episodes = episodes
        self.steps = steps
        self.max_steps = max_steps
        self.exploration = exploration
        self.initial_value = initial_value
        self.random_state = random_state

    def _stage(
        self, task: Task, values: Any, experience: Experience, exploration: Explore
    ) -> tuple[Stage, bool]:
        def allowed() -> Mask:
            return _flags(self._allowed(task, values), values)

        update = count_and_solve(task, values, experience, allowed, self.initial_value)
        return act_by_model(task, values, exploration, update), False

    @property
    def mdp_(self) -> FiniteMDP:
        """The counted model. Its last state, one more than the table has, is the end."""
        check_fitted(self)
        table = self.value_function_
        allowed = _flags(self.allowed_, table)
        return self.experience_.model(table.basis, allowed, self.discount_, self.initial_value)


def _flags(allowed: Mask | None, table: Weighted) -> Mask:
    return np.ones(table.weights.shape, bool) if allowed is None else allowed
