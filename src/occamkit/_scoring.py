"""scikit-learn's regressor and classifier mixins, with a `score` that respects masked entries."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin

from occamkit._arrays import as_input_errors, check_present, unmasked


class Regressor(RegressorMixin):
    """A regressor that is scored by R²."""

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R², the share of the variance of y that the predictions explain."""
        with as_input_errors():
            return super().score(X, unmasked(y), unmasked(sample_weight))


class Classifier(ClassifierMixin):
    """A classifier that is scored by its accuracy."""

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of the rows whose class is predicted rightly."""
        with as_input_errors():
            y = unmasked(y)
            check_present(np.asarray(y), "y")
            return super().score(X, y, unmasked(sample_weight))
