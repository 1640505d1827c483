"""Classification by a multilayer perceptron."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import check_classification_data, check_random_state
from occamkit._classifier import LogProbabilityClassifier
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.mlp._base import LAPLACE_ROWS, BaseMLP, last_layers
from occamkit.mlp._last_layer import ClassLayer
from occamkit.mlp._losses import cross_entropy
from occamkit.mlp._plan import Task

# A label tells less than a number does, so it supports less training and needs more shrinkage.
_CLASSES = Task(cross_entropy, effort=0.5, shrinkage=2.0)


class MLPClassifier(LogProbabilityClassifier, BaseMLP):
    """A neural network with a softmax output, whose probabilities are calibrated.

    It scales the inputs itself, and holds rows out to stop early and to set a temperature.
    The arguments are scikit-learn's, with `max_steps` and `shrinkage`; see docs/mlp.md.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the network. A sample weight of k counts as k copies of the row."""
        self._begin_fit()
        rng = check_random_state(self.random_state)
        X, classes, codes = check_classification_data(
            self, X, y, reset=not self._resumes, accept_sparse="csr"
        )
        if len(classes) < 2:
            raise InputError(f"y holds only one class, {classes.tolist()[0]!r}. Give two or more.")
        if self._resumes and not np.array_equal(classes, self.classes_):
            raise InputError(
                f"warm_start needs the classes {self.classes_.tolist()} again, "
                f"but y has {classes.tolist()}. Set warm_start=False."
            )
        rows, scaling = self._prepare(X, codes, sample_weight, rng)
        totals = np.bincount(rows[0].targets, rows[0].weights, len(classes))
        start = self._start(np.log(totals / totals.max() + 1e-12), rng)
        network, history = self._minimize(start, _CLASSES, rows, rng)

        samples = (part.at_most(LAPLACE_ROWS, rng) for part in rows)
        training, held = ((*last_layers(network, s), s.targets, s.weights) for s in samples)
        unseen = None if rows[1] is rows[0] else held
        self.last_layer_ = ClassLayer.fit(training, unseen, network.layers[-1][0])
        self.classes_ = classes
        self._store(network, scaling, history)
        return self

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return each class's log probability (n, k), averaged over the last layer's posterior."""
        passes = self._passes(X)
        return np.vstack([self.last_layer_.log_probabilities(*values[-2:]) for values in passes])
