"""A policy made of classifiers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from occamkit._types import Array, Indices, Mask
from occamkit.kernels import Kernel
from occamkit.rl.experience._allowed import best_allowed, restrict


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
        scores = np.column_stack([decision_values(model, states) for model in self.classifiers])
        return best_allowed(restrict(scores, states, self.allowed), available)


def vectors_of(model: Any) -> Array | None:
    """Return a classifier's support or relevance vectors, if it has any."""
    return getattr(model, "support_vectors_", getattr(model, "relevance_vectors_", None))


def decision_values(model: Any, states: Array) -> Array:
    """Return (n,) how strongly a classifier believes that its action is best."""
    if isinstance(model, bool):
        return np.full(len(states), np.finfo(float).max * (1 if model else -1))
    vectors = vectors_of(model)
    if vectors is not None and isinstance(getattr(model, "kernel_", None), Kernel):
        # A policy is asked about a few states at a time, thousands of times. Summing our own
        # machines' kernels here skips their validation, which costs several times the sum.
        gram = model.kernel_(states, vectors) if len(vectors) else np.zeros((len(states), 0))
        return gram @ model.dual_coef_[0] + model.intercept_[0]
    if hasattr(model, "decision_function"):
        return model.decision_function(states)
    if hasattr(model, "predict_proba"):
        return model.predict_proba(states)[:, 1]
    return model.predict(states)
