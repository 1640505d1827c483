"""A model of the few inputs that matter, for tables that have many."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from occamkit._types import Array, Indices
from occamkit.distributions import Predictive

_MOST_INPUTS = 12
_SEARCH_VALUES = 2 * 10**6


@dataclass(frozen=True, eq=False)
class Screened:
    inputs: Indices
    model: Any

    @classmethod
    def fit(
        cls, X: Array, y: Array, weights: Array | None, *, fit: Callable[..., Any], classes: bool
    ) -> "Screened":
        rows = slice(None, None, X.size // _SEARCH_VALUES + 1 if len(X) > 500 else 1)
        targets = 1.0 * (y[rows, None] == np.unique(y)) if classes else y[rows, None]
        inputs = _select_forward(X[rows], targets / np.abs(targets).max())
        return cls(inputs, fit(X[:, inputs], y, weights, levels=np.zeros(len(inputs), dtype=int)))

    def predict(self, X: Array) -> Array:
        return self.model.predict(X[:, self.inputs])

    def predict_dist(self, X: Array) -> Predictive:
        return self.model.predict_dist(X[:, self.inputs])


def _select_forward(X: Array, targets: Array) -> Indices:
    """Add the input, or the square of one, that explains most, while that is more than chance."""
    n, d = X.shape
    features = np.column_stack([X, np.minimum((X - X.mean(axis=0)) ** 2, 9)])
    features, residuals = features - features.mean(axis=0), targets - targets.mean(axis=0)
    chosen: list[int] = []
    while len(set(chosen)) < min(_MOST_INPUTS, max(n // 5, 1)):
        norms = np.einsum("ij,ij->j", features, features)
        gains = np.square(features.T @ residuals).sum(axis=1) / np.maximum(norms, 1e-9 * n)
        best = int(gains.argmax())
        # The best of m useless features explains about 2 ln m rows' worth, less a little.
        by_chance = 1.6 * np.log(2 * d) * np.square(residuals).sum() / (n - len(chosen))
        if chosen and gains[best] <= by_chance + 1e-12:
            break
        chosen.append(best % d)
        unit = features[:, best] / np.sqrt(max(norms[best], 1e-9 * n))
        features -= np.outer(unit, unit @ features)
        residuals -= np.outer(unit, unit @ residuals)
    return np.unique(chosen)
