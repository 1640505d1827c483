"""What a classifier without probabilities derives from its scores."""

from abc import ABC, abstractmethod
from typing import Any

from numpy.typing import ArrayLike, NDArray

from occamkit._scoring import Classifier
from occamkit._types import Array


class ScoreClassifier(Classifier, ABC):
    """A classifier that defines `decision_function`."""

    classes_: NDArray[Any]

    @abstractmethod
    def decision_function(self, X: ArrayLike) -> Array:
        """Return the score (n,) of `classes_[1]`, or with more classes their scores (n, k)."""

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class of the highest score at each row."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]
