"""What every classifier derives from its probabilities."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from occamkit._arrays import as_input_errors
from occamkit._scoring import Classifier
from occamkit._types import Array
from occamkit.distributions import Categorical
from occamkit.errors import InputError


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


def stream_classes(
    labels: NDArray[Any], given: ArrayLike | None, known: NDArray[Any] | None
) -> NDArray[Any]:
    """Return a stream's classes, which its first call fixes and which must hold these labels."""
    with as_input_errors():
        named = None if given is None else np.unique(given)
    if known is None:
        known = labels if named is None else named
        if len(known) < 2:
            raise InputError("y holds only one class. List every class in the argument `classes`.")
    elif named is not None and not np.array_equal(named, known):
        raise InputError(
            f"classes is {named.tolist()}, but the model has {known.tolist()}. Start a new model."
        )
    if strangers := set(labels.tolist()) - set(known.tolist()):
        raise InputError(
            f"y holds {min(strangers)!r}, but the classes are {known.tolist()}. "
            "Name them all in `classes` on the first call of partial_fit."
        )
    return known
