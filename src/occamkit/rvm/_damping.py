"""Damping for steps that overshoot because they hold the likelihood's curvature fixed."""

import numpy as np

from occamkit._types import Array, Indices

_SLOWER = 0.5
_FASTER = 1.2


class Damping:
    """The share of its proposed move that each weight takes. It halves whenever a move reverses."""

    def __init__(self, n_candidates: int) -> None:
        self._pace = np.ones(n_candidates)
        self._direction = np.zeros(n_candidates)

    def apply(self, weights: Indices, before: Array, proposed: Array) -> Array:
        """Return the precisions to use in place of those proposed. Deletions stand as they are."""
        move = 1 / proposed - 1 / before
        moved, direction = weights[move != 0], np.sign(move[move != 0])
        change = np.where(direction == -self._direction[moved], _SLOWER, _FASTER)
        self._pace[moved] = np.minimum(change * self._pace[moved], 1.0)
        self._direction[moved] = direction

        damped = np.isfinite(proposed) & (move != 0) & (self._pace[weights] < 1)
        precision = proposed.copy()
        precision[damped] = 1 / (1 / before + self._pace[weights] * move)[damped]
        return precision
