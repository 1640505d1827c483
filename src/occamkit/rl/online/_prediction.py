"""The values of a fixed policy: ADP, Monte Carlo and TD(λ)."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from occamkit._checks import check_choice, check_fraction
from occamkit._types import Array, Indices, Seed
from occamkit.errors import InputError
from occamkit.rl.online._base import Learner, seeded, start_learning
from occamkit.rl.online._estimates import (
    Update,
    count_and_solve,
    fit_returns,
    follow_differences,
    regress_returns,
)
from occamkit.rl.online._experience import Experience
from occamkit.rl.online._progress import Progress
from occamkit.rl.online._schedules import Schedule
from occamkit.rl.online._task import Task
from occamkit.rl.online._values import Nonlinear, Regressed


class _Prediction(Learner, ABC):
    start_anywhere: bool | None

    def fit(self, domain: Any, policy: Any = None) -> Self:
        """Follow a policy in a simulator or a Gymnasium environment, or read a log of one.

        policy : an agent, a function of the states, or an action for each numbered state.
            In place of an action, the last two may give each action's probability. None takes
            random actions.
        """
        return self._learn(self._task(domain, resume=False), policy)

    def partial_fit(self, domain: Any, policy: Any = None) -> Self:
        """Go on learning, for as many more `episodes` or `steps`, or from one more log."""
        return self._learn(self._task(domain, resume=True), policy)

    def _learn(self, task: Task, policy: Any) -> Self:
        check_choice("start_anywhere", self.start_anywhere, (None, True, False))
        if task.is_log and policy is not None:
            raise InputError(
                "A log shows the values of the policy that made it. Leave out policy, or use "
                "rl.LSTDQ to evaluate another."
            )
        if self.start_anywhere and not task.is_simulator:
            raise InputError("Only a simulator can start in any state. Leave out start_anywhere.")
        finite = task.is_simulator and task.index is not None
        anywhere = finite if self.start_anywhere is None else self.start_anywhere
        values, experience = self._knowledge(task, by_action=False)
        update = self._update(task, values, experience)

        def stage(progress: Progress, last: bool) -> None:
            update(list(progress.logs(policy, anywhere)), progress, last)

        fast = finite and not isinstance(values, Nonlinear)
        self._run(task, values, experience, stage, fast=fast)
        return self

    @abstractmethod
    def _update(self, task: Task, values: Any, experience: Experience) -> Update: ...

    def predict(self, states: Any) -> Array:
        """Return the policy's value (n,) in each state."""
        states = self._states(states)
        return self.value_function_(states)[:, 0]

    @property
    def values_(self) -> Array:
        return self._table("weights")[:, 0]

    @property
    def visits_(self) -> Indices:
        return self._table("counts")[:, 0].astype(np.intp)


class ADP(_Prediction):
    """Adaptive dynamic programming: counts transitions, averages rewards, and solves that model.

    It estimates a given policy's state values from few steps, and needs discrete states. The
    attributes are those of `TD`.

    Parameters
    ----------
    discount : what a reward is worth one step later. None takes the domain's.
    episodes, steps : how long to learn. Learning ends with the episode that reaches either. With
        neither, it takes up to a million steps, depending on the domain and the value function.
    max_steps : where an episode is cut off. None takes the domain's limit.
    start_anywhere : whether episodes start uniformly over all states, so that states that the
        policy avoids get values too. None does so in a finite simulator.
    random_state : a seed, which makes the result repeatable.

    >>> from occamkit import rl
    >>> mdp = rl.FiniteMDP([[[0, 1]], [[0, 1]]], rewards=[1, 5], discount=0.9, terminal=[1])
    >>> world = rl.MDPSimulator(mdp)
    >>> print(rl.ADP(episodes=500, random_state=0).fit(world).values_.round(1))
    [5.5 5. ]
    """

    def __init__(
        self,
        *,
        discount: float | None = None,
        episodes: int | None = None,
        steps: int | None = None,
        max_steps: int | None = None,
        start_anywhere: bool | None = None,
        random_state: Seed = None,
    ) -> None:
        self.discount = discount
        self.episodes = episodes
        self.steps = steps
        self.max_steps = max_steps
        self.start_anywhere = start_anywhere
        self.random_state = random_state

    def _update(self, task: Task, values: Any, experience: Experience) -> Update:
        everywhere = np.ones(values.weights.shape, bool)
        return count_and_solve(task, values, experience, lambda: everywhere, 0.0)


class MonteCarlo(_Prediction):
    """Direct utility estimation: fits the return that followed every visit to a state.

    A table takes their mean, a basis their least squares, and a regressor its own fit. Where an
    episode was cut off, the estimated value of its last state stands in for the rest. The
    attributes are those of `TD`.

    Parameters
    ----------
    basis : features of the states, in which the values are linear: a function, or a transformer
        such as `TileCoding`. None is a table for discrete states, and otherwise tiles.
    regressor : a scikit-learn regressor to hold the values instead.
    discount : what a reward is worth one step later. None takes the domain's.
    episodes, steps : how long to learn. Learning ends with the episode that reaches either. With
        neither, it takes up to a million steps, depending on the domain and the value function.
    max_steps : where an episode is cut off. None takes the domain's limit.
    start_anywhere : whether episodes start uniformly over all states, so that states that the
        policy avoids get values too. None does so in a finite simulator.
    random_state : a seed, which makes the result repeatable.

    >>> from occamkit import rl
    >>> mdp = rl.FiniteMDP([[[0, 1]], [[0, 1]]], rewards=[1, 5], discount=0.9, terminal=[1])
    >>> world = rl.MDPSimulator(mdp)
    >>> print(rl.MonteCarlo(episodes=500, random_state=0).fit(world).values_.round(1))
    [5.5 5. ]
    """

    _bootstraps = False

    def __init__(
        self,
        basis: Any = None,
        *,
        regressor: Any = None,
        discount: float | None = None,
        episodes: int | None = None,
        steps: int | None = None,
        max_steps: int | None = None,
        start_anywhere: bool | None = None,
        random_state: Seed = None,
    ) -> None:
        self.basis = basis
        self.regressor = regressor
        self.discount = discount
        self.episodes = episodes
        self.steps = steps
        self.max_steps = max_steps
        self.start_anywhere = start_anywhere
        self.random_state = random_state

    def _update(self, task: Task, values: Any, experience: Experience) -> Update:
        if isinstance(values, Nonlinear):
            raise InputError("For a Differentiable, use TD with trace_decay=1.")
        if isinstance(values, Regressed):
            n_sweeps = self._n_sweeps(task, values)
            return regress_returns(
                task, values, experience, seeded(self.regressor, task), 1.0, n_sweeps
            )
        return fit_returns(task, values, experience)


class TD(_Prediction):
    """Temporal-difference learning, TD(λ): estimates the state values of a given policy.

        V(s) += rate * (r + discount * V(s') - V(s))

    The next value is 0 after a terminal step, and is kept after a time limit. A log is read
    once, in its order.

    Parameters
    ----------
    basis : features of the states, in which the values are linear: a function, or a transformer
        such as `TileCoding`. None is a table for discrete states, and otherwise tiles.
    regressor : a scikit-learn regressor or a `Differentiable` to hold the values instead.
    discount : what a reward is worth one step later. None takes the domain's.
    episodes, steps : how long to learn. Learning ends with the episode that reaches either. With
        neither, it takes up to a million steps, depending on the domain and the value function.
    max_steps : where an episode is cut off. None takes the domain's limit.
    start_anywhere : whether episodes start uniformly over all states, so that states that the
        policy avoids get values too. None does so in a finite simulator.
    initial_value : the value that every state starts with.
    learning_rate : a number, a `Harmonic` or a `Geometric`. None is a falling rate that suits the
        size of the features.
    trace_decay : λ, the decay of the eligibility traces, from 0 to 1. A regressor is fitted to the
        λ-returns.
    traces : "accumulating" or "replacing". "auto" is replacing for tables and tiles.
    n_sweeps : the most refits of a regressor in each round, as in `QLearning`.
    random_state : a seed, which makes the result repeatable.

    Attributes
    ----------
    returns_, lengths_ : the undiscounted return and the steps of each episode.
    checkpoints_, start_values_ : numbers of episodes, and the value of the start after each.
    values_, visits_ : (states,), for a table.
    value_function_ : what predictions use.

    >>> from occamkit import rl
    >>> mdp = rl.FiniteMDP([[[0, 1]], [[0, 1]]], rewards=[1, 5], discount=0.9, terminal=[1])
    >>> world = rl.MDPSimulator(mdp)
    >>> print(rl.TD(episodes=500, random_state=0).fit(world).values_.round(1))
    [5.5 5. ]
    """

    def __init__(
        self,
        basis: Any = None,
        *,
        regressor: Any = None,
        discount: float | None = None,
        episodes: int | None = None,
        steps: int | None = None,
        max_steps: int | None = None,
        start_anywhere: bool | None = None,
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
        self.start_anywhere = start_anywhere
        self.initial_value = initial_value
        self.learning_rate = learning_rate
        self.trace_decay = trace_decay
        self.traces = traces
        self.n_sweeps = n_sweeps
        self.random_state = random_state

    def _update(self, task: Task, values: Any, experience: Experience) -> Update:
        if not isinstance(values, Regressed):
            steps = start_learning(
                task, values, self.learning_rate, self.trace_decay, self.traces, control=False
            )
            return follow_differences(values, *steps)
        if self.learning_rate is not None:
            raise InputError(
                "A regressor is refitted to all the data, not updated step by step. Leave out "
                "learning_rate."
            )
        check_fraction(trace_decay=self.trace_decay)
        decay = float(self.trace_decay)
        return regress_returns(
            task,
            values,
            experience,
            seeded(self.regressor, task),
            decay,
            self._n_sweeps(task, values),
        )
