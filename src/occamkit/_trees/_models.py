"""Fitted tree ensembles: what turns the trees' outputs into predictions."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.special import softmax

from occamkit._trees._arrays import Trees, has_layout, within
from occamkit._types import Array, Indices
from occamkit.distributions import Categorical, Normal
from occamkit.errors import InputError


@dataclass(frozen=True, eq=False)
class TreeRegressor:
    """Trees whose one output is (y - centre) / scale."""

    trees: Trees
    centre: float
    scale: float

    def __post_init__(self) -> None:
        if not (isinstance(self.trees, Trees) and len(self.trees.offset) == 1 and self.scale > 0):
            raise InputError("The trees do not predict one number. Fit the model again.")

    def predict(self, X: Array) -> Array:
        """Return the means (n,)."""
        return self.centre + self.scale * self.trees(X)[:, 0]

    def predict_dist(self, X: Array) -> Normal:
        """Return normals as wide as the targets, for the caller to calibrate on held-out rows."""
        return Normal(self.predict(X), self.scale)


@dataclass(frozen=True, eq=False)
class TreeClassifier:
    """Trees with an output for each class in `seen`, out of range(n_classes).

    logits : whether the outputs are logits. Otherwise they are probabilities.
    floor : added to the probability of every class, before normalising.
    """

    trees: Trees
    seen: Indices
    n_classes: int
    logits: bool
    floor: float

    def __post_init__(self) -> None:
        if not (
            isinstance(self.trees, Trees)
            and has_layout(self.seen, np.intp, len(self.trees.offset))
            and within(self.seen, 0, self.n_classes)
            and self.floor > 0
        ):
            raise InputError("The trees do not match their classes. Fit the model again.")

    def predict_dist(self, X: Array) -> Categorical:
        """Return a positive probability for every class."""
        outputs = self.trees(X)
        probs = np.full((len(outputs), self.n_classes), self.floor)
        probs[:, self.seen] += softmax(outputs, axis=1) if self.logits else outputs
        return Categorical(probs / probs.sum(axis=1, keepdims=True))


TreeModel: TypeAlias = TreeRegressor | TreeClassifier


def standardized(y: Array) -> tuple[Array, float, float]:
    """Return (y - centre) / scale, the centre and the scale, which is positive."""
    # Squares of the raw values could overflow or vanish.
    size = float(np.abs(y).max()) or 1.0
    y = y / size
    centre, scale = float(y.mean()), float(y.std()) or 1.0
    return (y - centre) / scale, centre * size, scale * size
