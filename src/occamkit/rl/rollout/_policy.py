"""A policy made of classifiers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from occamkit._types import Array, Indices, Mask
from occamkit.rl.online._allowed import best_allowed, restrict


@dataclass(frozen=True, eq=False)
class ClassifierPolicy:
    """For each action a classifier of whether it is best, or a bool if it always or never was.

    allowed : the actions (states, actions) that a finite domain allows, or None.
    """

    classifiers: list[Any]
    allowed: Mask | None

    @classmethod
    def learn(
        cls, classifier: Any, states: Array, q: Array, allowed: Mask | None
    ) -> "ClassifierPolicy":
        """An action is a positive example where it maximises Q, and a negative one elsewhere."""
        classifiers: list[Any] = []
        for column in q.T:
            tried = column > -np.inf
            best = (column == q.max(axis=1))[tried]
            if best.all() or not best.any():
                classifiers.append(bool(best.any()))
            else:
                classifiers.append(clone(classifier).fit(states[tried], best.astype(np.intp)))
        return cls(classifiers, allowed)

    def predict(self, states: Array, available: Mask | None = None) -> Indices:
        """Return the available action whose classifier is surest."""
        scores = np.empty((len(states), len(self.classifiers)))
        for action, model in enumerate(self.classifiers):
            if isinstance(model, bool):
                scores[:, action] = np.finfo(float).max * (1 if model else -1)
            elif hasattr(model, "decision_function"):
                scores[:, action] = model.decision_function(states)
            elif hasattr(model, "predict_proba"):
                scores[:, action] = model.predict_proba(states)[:, 1]
            else:
                scores[:, action] = model.predict(states)
        return best_allowed(restrict(scores, states, self.allowed), available)
