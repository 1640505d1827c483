"""Parts of older model files that no fit makes any more. They only predict."""

from dataclasses import dataclass
from typing import Any

from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.distributions import Categorical
from occamkit.kernels import Kernel


@dataclass(frozen=True, eq=False)
class LandmarkClassifier:
    """A linear classifier of a kernel's whitened values at some training rows."""

    kernel: Kernel
    landmarks: Array
    whitener: Array
    classifier: Any

    def predict_dist(self, X: Array) -> Categorical:
        return self.classifier.predict_dist(matmul(self.kernel(X, self.landmarks), self.whitener))
