"""Small fitted models that exist only as candidates of a TableModel."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.distributions import Categorical, Normal
from occamkit.kernels import Kernel
from occamkit.linear import BayesianLogisticRegression


@dataclass(frozen=True)
class Average:
    """Knows nothing but the target's mean and spread."""

    mean: float
    std: float

    def predict_dist(self, X: Array) -> Normal:
        return Normal(np.full(len(X), self.mean), np.full(len(X), self.std))


@dataclass(frozen=True, eq=False)
class Frequencies:
    """Knows nothing but how often each class occurs."""

    probs: Array

    def predict_dist(self, X: Array) -> Categorical:
        return Categorical(np.tile(self.probs, (len(X), 1)))


@dataclass(frozen=True, eq=False)
class LandmarkClassifier:
    """Bayesian logistic regression on a kernel's values at some training rows.

    Whitening by the landmarks' Gram matrix turns an isotropic prior on the weights into the
    Nystrom approximation of a GP prior.
    """

    kernel: Kernel
    landmarks: Array
    whitener: Array
    classifier: BayesianLogisticRegression

    @classmethod
    def fit(cls, X: Array, y: Array, kernel: Kernel, landmarks: Array) -> "LandmarkClassifier":
        values, vectors = linalg.eigh(kernel(landmarks))
        kept = values > 1e-8 * values[-1]
        whitener = vectors[:, kept] / np.sqrt(values[kept])
        model = cls(kernel, landmarks, whitener, BayesianLogisticRegression(normalize=False))
        model.classifier.fit(model._features(X), y)
        return model

    @property
    def log_evidence_(self) -> float:
        return self.classifier.log_evidence_

    def predict_dist(self, X: Array) -> Categorical:
        return self.classifier.predict_dist(self._features(X))

    def _features(self, X: Array) -> Array:
        return matmul(self.kernel(X, self.landmarks), self.whitener)
