"""What every classifier derives from its probabilities."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._scoring import Classifier
from occamkit._types import Array
from occamkit.distributions import Categorical


class ProbabilityClassifier(Classifier, ABC):
    """A classifier that defines `predict_proba`."""

    classes_: NDArray[Any]

    @abstractmethod
    def predict_proba(self, X: Any) -> Array:
        """Return the probability (n, k) of each class."""

    def predict_dist(self, X: Any) -> Categorical:
        """Return the distribution of the label at each row."""
        return Categorical(self.predict_proba(X), self.classes_)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest class of each row."""
        # First, so that an unfitted model says so before `classes_` is missed.
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class LogProbabilityClassifier(ProbabilityClassifier):
    """A classifier that defines `predict_log_proba`."""

    @abstractmethod
    def predict_log_proba(self, X: Any) -> Array:
        """Return the log probability (n, k) of each class."""

    def predict_proba(self, X: Any) -> Array:
        """Return the probability (n, k) of each class."""
        return np.exp(self.predict_log_proba(X))
