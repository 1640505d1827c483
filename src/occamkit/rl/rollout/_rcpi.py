"""Rollout classification policy iteration."""

from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from occamkit._caller import warn
from occamkit._checks import (
    check_choice,
    check_count,
    check_fitted,
    check_non_negative,
    check_random_state,
    forget_fit,
)
from occamkit._types import Array, Indices, Mask, Seed
from occamkit.errors import DataWarning, InputError, InputTypeError
from occamkit.rl._simulator import Simulator, require_one_player
from occamkit.rl.experience import evaluate
from occamkit.rl.experience._allowed import allowed_by_state
from occamkit.rl.experience._transitions import as_states
from occamkit.rl.rollout._estimates import checked_discount, rollout_values
from occamkit.rl.rollout._policy import ClassifierPolicy
from occamkit.rl.rollout._sampling import Region

# A policy's score looks this many rollout horizons ahead, or to the domain's limit.
_SCORED_HORIZONS = 10


class RCPI(BaseEstimator):
    """Policy iteration in which the policy is a classifier, and no value function is kept.

    Each iteration estimates Q by rollouts of the last policy at some states, keeps those whose
    advantage tanh((max Q - min Q) / 2) exceeds `threshold`, and learns where each action is best.
    An iteration can make the policy worse, so each is scored, and the best is kept.

    Parameters
    ----------
    classifier : any scikit-learn classifier, such as `svm.SVC` or `rvm.RVMClassifier`.
    n_states, n_rollouts, horizon : the states drawn in each iteration, the rollouts for each
        action in each state, and the steps of a rollout.
    threshold : the least advantage for which a state is kept. Lower it if rewards are small.
    sampling : where those states lie. "uniform": anywhere in the region. "visited": on the last
        policy's episodes. "support": half of them near its support or relevance vectors.
        "advantage": half where its action changes and `regressor` predicts that this matters.
    regressor : learns the advantage, such as `rvm.RVMRegressor`.
    region : (low, high). By default, the domain's range.
    discount : by default, the domain's.
    n_iter : the number of iterations.
    n_episodes : how many episodes from the domain's start score each policy.
    random_state : a seed, which makes the result repeatable.

    Attributes
    ----------
    policy_ : the best policy; its `classifiers` has one entry an action.
    scores_ : the mean discounted return of the first policy, and after each iteration.
    best_iteration_ : where `policy_` stands in `scores_`.
    states_, advantages_ : (n_iter, n_states, d) and (n_iter, n_states).

    >>> from occamkit import rl
    >>> from occamkit.svm import SVC
    >>> agent = rl.RCPI(SVC(C=10, gamma=1.0), region=([-1, -2], [1, 2]), n_iter=1, random_state=0)
    >>> print(agent.fit(rl.domains.Pendulum()).predict([[-0.5, 0.0], [0.5, 0.0]]))
    [0 2]
    """

    def __init__(
        self,
        classifier: Any,
        *,
        n_states: int = 200,
        n_rollouts: int = 10,
        horizon: int = 30,
        threshold: float = 0.01,
        sampling: str = "uniform",
        regressor: Any = None,
        region: Any = None,
        discount: float | None = None,
        n_iter: int = 5,
        n_episodes: int = 50,
        random_state: Seed = None,
    ) -> None:
        self.classifier = classifier
        self.n_states = n_states
        self.n_rollouts = n_rollouts
        self.horizon = horizon
        self.threshold = threshold
        self.sampling = sampling
        self.regressor = regressor
        self.region = region
        self.discount = discount
        self.n_iter = n_iter
        self.n_episodes = n_episodes
        self.random_state = random_state

    def fit(self, simulator: Simulator, policy: Any = None) -> Self:
        """Improve on a first policy, which by default is random."""
        forget_fit(self)
        discount = checked_discount(simulator, self.discount)
        require_one_player(simulator)
        self._check_arguments()
        rng = check_random_state(self.random_state)
        region, allowed = Region(simulator, self.region, rng), allowed_by_state(simulator)
        steps = min(simulator.max_steps, _SCORED_HORIZONS * self.horizon)
        # One seed for all gives every policy the same starts.
        trial = {"max_steps": steps, "random_state": int(rng.integers(2**32))}
        judge = copy(simulator)
        judge.discount = discount

        def score(policy: Any) -> float:
            return evaluate(judge, policy, self.n_episodes, **trial).discounted_returns.mean()

        scores = [score(policy)]
        policies: dict[int, ClassifierPolicy] = {}
        places: list[Array] = []
        advantages: list[Array] = []
        for iteration in range(1, self.n_iter + 1):
            if self.sampling == "visited":
                states = region.visited(self.n_states, policy, steps)
            elif self.sampling == "uniform" or not policies:
                states = region.uniform(self.n_states)
            else:
                states = self._directed(region, policy, places[-1], advantages[-1])
            q = rollout_values(
                simulator,
                states,
                policy,
                n_rollouts=self.n_rollouts,
                horizon=self.horizon,
                discount=discount,
                random_state=rng,
            )
            advantage = np.tanh((q.max(axis=1) - np.where(q > -np.inf, q, np.inf).min(axis=1)) / 2)
            places.append(states)
            advantages.append(advantage)
            if not (kept := advantage > self.threshold).any():
                scores.append(scores[-1])
                continue
            policy = ClassifierPolicy.learn(self.classifier, states[kept], q[kept], allowed)
            policies[iteration] = policy
            scores.append(score(policy))

        if not policies:
            raise InputError(
                "No action stood out in any state: the largest advantage was "
                f"{np.max(advantages):.3g}, and threshold is {self.threshold}. Lower threshold, "
                "or raise horizon until rollouts reach a reward."
            )
        self.best_iteration_ = max(reversed(policies), key=scores.__getitem__)
        self.policy_, self.scores_ = policies[self.best_iteration_], np.array(scores)
        self.states_, self.advantages_ = np.array(places), np.array(advantages)
        self.n_features_in_ = len(region.low)
        if scores[self.best_iteration_] < scores[0]:
            warn(
                "No learned policy scored as well as the first one "
                f"({scores[self.best_iteration_]:.4g} against {scores[0]:.4g}). Raise n_states "
                "and n_rollouts, or try another classifier.",
                DataWarning,
            )
        return self

    def predict(self, states: Any, available: Mask | None = None) -> Indices:
        """Return the action in each state, among those that `available` allows."""
        check_fitted(self)
        return self.policy_.predict(as_states(states, width=self.n_features_in_), available)

    def _directed(self, region: Region, policy: Any, states: Array, advantage: Array) -> Array:
        """Half stay uniform, or the classifiers would forget the rest of the region."""
        n = self.n_states // 2
        if self.sampling == "support":
            directed = region.near_vectors(n, policy)
        else:
            directed = region.near_switches(n, policy, clone(self.regressor).fit(states, advantage))
        return np.vstack([directed, region.uniform(self.n_states - n)])

    def _check_arguments(self) -> None:
        check_count(minimum=2, n_states=self.n_states)
        check_count(horizon=self.horizon, n_iter=self.n_iter, n_episodes=self.n_episodes)
        check_non_negative(threshold=self.threshold)
        check_choice("sampling", self.sampling, ("uniform", "visited", "support", "advantage"))
        if (self.sampling == "advantage") != (self.regressor is not None):
            raise InputError(
                'sampling="advantage" and a regressor, such as occamkit.rvm.RVMRegressor(), go '
                "together. Give both or neither."
            )
        for name in ("classifier", "regressor")[: 1 + (self.regressor is not None)]:
            model = getattr(self, name)
            if isinstance(model, type) or not hasattr(model, "get_params"):
                raise InputTypeError(f"{name} must be a scikit-learn {name}, not {model!r}.")
