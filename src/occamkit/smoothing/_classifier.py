"""What follows from a classifier's probabilities."""

from abc import ABC, abstractmethod
from typing import Any

from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from occamkit._types import Array
from occamkit.distributions import Categorical
from occamkit.inference.kernel_inputs import with_kernel_tags


class KernelClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier with a `kernel` argument and probabilities."""

    kernel: Any
    classes_: NDArray[Any]

    @abstractmethod
    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class, shape (n, k)."""

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable class of each row."""
        probabilities = self.predict_proba(X)
        return self.classes_[probabilities.argmax(axis=1)]

    def predict_dist(self, X: Any) -> Categorical:
        """Return the distribution over classes at each row."""
        return Categorical(self.predict_proba(X), self.classes_)

    def __sklearn_tags__(self) -> Any:
        return with_kernel_tags(super().__sklearn_tags__(), self.kernel)
