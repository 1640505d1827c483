"""A user's own scikit-learn estimator as a candidate."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from occamkit._types import Array
from occamkit.distributions import Categorical, Normal, Predictive
from occamkit.errors import InputError, InputTypeError
from occamkit.workflow.candidates._candidate import Candidate, Problem, fitting


def users_candidate(estimator: Any, problem: Problem) -> Candidate:
    name = type(estimator).__name__
    predicts = all(hasattr(estimator, x) for x in ("fit", "get_params", "predict"))
    # An estimator of scikit-learn's that learns from X alone has this method.
    if isinstance(estimator, type) or not predicts or hasattr(estimator, "fit_predict"):
        raise InputTypeError(
            f"models takes names, and estimators such as Ridge(), not {estimator!r}."
        )
    classifies = any(hasattr(estimator, x) for x in ("predict_proba", "decision_function"))
    if classifies != bool(problem.n_classes):
        target = "holds classes" if problem.n_classes else "is a number"
        gives = "scores classes" if classifies else "gives no scores for classes"
        raise InputError(
            f"The target {target}, but {name} {gives}. Choose another model, or set task."
        )
    fit = partial(UsersModel.fit, estimator, classes=classifies)
    return Candidate(name, f"Your own {name}", fit, view="plain", seconds_a_row=1e-4)


@dataclass(frozen=True, eq=False)
class UsersModel:
    """classes : those that it was fitted on; None for a number. `std` is calibrated later."""

    estimator: Any
    classes: Array | None
    std: float

    @classmethod
    def fit(
        cls, estimator: Any, X: Array, y: Array, weights: Array | None, *, classes: bool
    ) -> "UsersModel":
        # Some libraries insist on classes that count up from 0.
        seen = np.unique(y) if classes else None
        codes: Any = y if seen is None else seen.searchsorted(y)
        try:
            fitted = cls(fitting(estimator)(X, codes, weights), seen, float(y.std()))
            fitted.predict_dist(X[:1])
        except ValueError as error:
            name = type(estimator).__name__
            raise InputError(f"{name} failed on {len(y):,} of the rows: {error}") from error
        return fitted

    def predict(self, X: Array) -> Array:
        return np.asarray(self.estimator.predict(X), dtype=np.float64).ravel()

    def predict_dist(self, X: Array) -> Predictive:
        if self.classes is None:
            if hasattr(self.estimator, "predict_dist"):
                return self.estimator.predict_dist(X)
            return Normal(self.predict(X), self.std)
        if hasattr(self.estimator, "predict_proba"):
            probs = np.asarray(self.estimator.predict_proba(X), dtype=np.float64)
            return Categorical(probs / probs.sum(axis=1, keepdims=True), self.classes)
        scores = self.estimator.decision_function(X)
        scores = np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores
        return Categorical(special.softmax(scores, axis=1), self.classes)
