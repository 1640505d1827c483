"""The learner of a hybrid algorithm."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator

from occamkit._checks import (
    check_choice,
    check_count,
    check_fitted,
    check_random_state,
)
from occamkit._types import Indices, Seed
from occamkit.errors import InputError, InputTypeError
from occamkit.rl.experience._transitions import as_states
from occamkit.rl.recursive._bootstrap import learn_by_bootstrap
from occamkit.rl.recursive._problem import RecursiveProblem
from occamkit.rl.recursive._rollouts import learn_by_rollouts


class AlgorithmSelector(BaseEstimator):
    """Learn which algorithm to run in each state of a `RecursiveProblem`, by solving instances.

    Parameters
    ----------
    method : {"bootstrap", "rollout"}
        "bootstrap" solves Q(s, a) = cost + sum over the subtasks of min Q. It is right when a
        state tells all that matters about a task, however it arose. "rollout" tries each
        algorithm on the same tasks and counts the whole cost; it is slower, and assumes nothing.
    n_instances : int
        Fresh instances in each round.
    n_rounds : int
        How many times to solve instances and then improve the choices.
    timed : bool
        Minimise seconds on this machine, instead of the operations that the algorithms report.
    random_state : a seed, which makes the result repeatable.

    Attributes
    ----------
    algorithms_ : list of str
    states_ : array (n, d)
        The states met. Any other state acts like the nearest of them.
    actions_ : array (n,)
    q_values_ : array (n, n_algorithms)
        The cost of starting with each algorithm; infinite where it was not tried.

    >>> from occamkit import rl
    >>> problem = rl.domains.Sorting(max_size=10)
    >>> hybrid = rl.AlgorithmSelector(n_instances=30, random_state=0).fit(problem)
    >>> result, cost = problem.solve([3, 1, 2], hybrid)
    >>> result
    [1, 2, 3]
    """

    def __init__(
        self,
        *,
        method: str = "bootstrap",
        n_instances: int = 500,
        n_rounds: int = 4,
        timed: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.method = method
        self.n_instances = n_instances
        self.n_rounds = n_rounds
        self.timed = timed
        self.random_state = random_state

    def fit(self, problem: RecursiveProblem) -> Self:
        if not isinstance(problem, RecursiveProblem):
            raise InputTypeError(
                f"fit needs a RecursiveProblem, such as rl.domains.Sorting(), not {problem!r:.60}."
            )
        check_choice("method", self.method, ("bootstrap", "rollout"))
        check_count(n_instances=self.n_instances, n_rounds=self.n_rounds)
        rng = check_random_state(self.random_state)
        rounds = (
            [problem.prepare(problem.sample(rng)) for _ in range(self.n_instances)]
            for _ in range(self.n_rounds)
        )
        if self.method == "bootstrap":
            states, q_values = learn_by_bootstrap(problem, rounds, self.timed, rng)
            actions = q_values.argmin(axis=1)
            # Where only some algorithms were tried, a neighbour's comparison is worth more.
            if (compared := np.flatnonzero(np.isfinite(q_values).all(axis=1))).size:
                states = [states[k] for k in compared]
                actions, q_values = actions[compared], q_values[compared]
        else:
            policy, costs = learn_by_rollouts(problem, rounds, self.timed, rng)
            states = list(costs)
            actions = np.array([policy[state] for state in states])
            q_values = np.array(list(costs.values()))
        if not states:
            raise InputError("Every instance was trivial, so nothing was chosen. Use larger ones.")

        order = sorted(range(len(states)), key=states.__getitem__)
        self.states_ = as_states(states)[order]
        self.n_features_in_ = self.states_.shape[1]
        self.actions_, self.q_values_ = actions[order], q_values[order]
        self.algorithms_ = list(problem.algorithms)
        self.__dict__.pop("_tree", None)
        return self

    def predict(self, states: ArrayLike) -> Indices:
        """Return the index into `algorithms_` for each state."""
        check_fitted(self)
        points = np.arcsinh(as_states(states, width=self.n_features_in_))
        return self.actions_[self._tree.query(points)[1]]

    @cached_property
    def _tree(self) -> KDTree:
        # States are mostly sizes, whose ratios matter.
        return KDTree(np.arcsinh(self.states_))
