"""A basis for a log of which nothing else is known."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from occamkit._linalg import column_mean_and_spread
from occamkit._types import Array
from occamkit.rl.batch._fixed_point import RIDGE
from occamkit.rl.experience import Transitions

P = dict(m=200, per=20, width=1.0, ridge=1e-2, norm=False, lin=True)


@dataclass(frozen=True, eq=False)
class StateTable:
    """One feature for each of the `states`. Any other state shares that of the nearest."""

    states: Array
    scale: Array

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.states / self.scale)

    def __call__(self, states: Array) -> Any:
        n, nearest = len(states), self._tree.query(states / self.scale)[1]
        return sparse.csr_array((np.ones(n), nearest, np.arange(n + 1)), (n, len(self.states)))


@dataclass(frozen=True, eq=False)
class Bumps:
    mean: Array
    scale: Array
    centers: Array

    def __call__(self, states: Array) -> Array:
        z = (states - self.mean) / self.scale
        d = cdist(z, self.centers, "sqeuclidean")
        if P["norm"]:
            f = np.exp(-0.5 * (d - d.min(axis=1, keepdims=True)))
            return f / f.sum(axis=1, keepdims=True)
        return np.column_stack([np.ones(len(z)), np.exp(-0.5 * d)] + [z] * P["lin"])


def default_basis(log: Transitions, n_actions: int) -> tuple[Any, float]:
    """Return a basis and its ridge term."""
    distinct, visits = np.unique(log.states, axis=0, return_counts=True)
    mean, spread = column_mean_and_spread(log.states)
    spread = np.where(spread > 0, spread, np.inf)
    if np.sum(visits == 1) <= 0.05 * len(log):
        return StateTable(distinct, spread), RIDGE
    from occamkit.basis._centers import cover, mean_spacing

    m = int(np.clip(len(log) / n_actions / P["per"], 4, P["m"]))
    centers, reach = cover((log.states - mean) / spread, m)
    width = P["width"] * max(mean_spacing(centers), reach)
    return Bumps(mean, spread * width, centers / width), P["ridge"]
