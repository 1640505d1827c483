"""A model of the few inputs that matter, for tables that have many."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from occamkit._types import Array, Indices
from occamkit.distributions import Predictive
from occamkit.inference._forward_selection import select_forward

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
        inputs = _relevant_inputs(X[rows], targets / np.abs(targets).max())
        return cls(inputs, fit(X[:, inputs], y, weights, levels=np.zeros(len(inputs), dtype=int)))

    def predict(self, X: Array) -> Array:
        return self.model.predict(X[:, self.inputs])

    def predict_dist(self, X: Array) -> Predictive:
        return self.model.predict_dist(X[:, self.inputs])


def _relevant_inputs(X: Array, targets: Array) -> Indices:
    """Add the input, or the square of one, that explains most, while that is more than chance."""
    n, d = X.shape
    features = np.column_stack([X, np.minimum((X - X.mean(axis=0)) ** 2, 9)])
    features -= features.mean(axis=0)
    chosen: list[int] = []
    for best, gain, left in select_forward(features, targets - targets.mean(axis=0), 1e-9 * n):
        # The best of m useless features explains about 2 ln m rows' worth, less a little.
        if chosen and gain <= 1.6 * np.log(2 * d) * left / (n - len(chosen)) + 1e-12:
            break
        chosen.append(best % d)
        if len(set(chosen)) >= min(_MOST_INPUTS, n // 5):
            break
    return np.unique(chosen)
