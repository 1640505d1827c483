"""The views of a table's columns that the kernels compare."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from occamkit._linalg import matmul
from occamkit._types import Array, Indices

_MOST_KNOTS, _SAMPLE_ROWS = 128, 5000
# The width of a uniform distribution whose variance is 1.
_RANK_SPAN = 12**0.5
MOST_AXES, _FLATTEST = 20, 1e-4
_LEVELS_WITH_OWN_NOISE = 6
_FARTHEST = 1e6


@dataclass(frozen=True, eq=False)
class InputViews:
    """Turns d standardised columns into 2 d: as they are, then evened out.

    An evened number lies halfway between its value and its rank, so that a skewed column's
    crowded end is spread out. One with two values becomes a category.

    levels : (d,) each category's number of levels; 0 for a number.
    knots, ranks : (d, m) points on the curve from each number to its rank.
    axes : if given, the numbers are first replaced by their whitened principal components, which
        come before the categories. Rows are then d' wide, with d' - sum(levels > 0) rows of axes.
    """

    levels: Indices
    knots: Array
    ranks: Array
    axes: Array | None = None

    @classmethod
    def learn(cls, X: Array, levels: Indices, *, rotate: bool) -> Self:
        X, axes = X[:: len(X) // _SAMPLE_ROWS + 1], None
        if rotate:
            numbers = X[:, levels == 0]
            _, sizes, axes = linalg.svd(numbers - numbers.mean(axis=0), full_matrices=False)
            sizes = sizes[: max(np.sum(sizes > _FLATTEST * sizes[0]), 1)][:MOST_AXES]
            axes = axes[: len(sizes)].T * np.sqrt(len(X)) / np.maximum(sizes, 1e-9)
            X = _rotated(X, levels, axes)
        ordered = np.sort(X, axis=0).T
        knots = ordered[:, np.linspace(0, len(X) - 1, min(len(X), _MOST_KNOTS)).round().astype(int)]
        ranks = [
            (column.searchsorted(own) + column.searchsorted(own, "right")) / (2 * len(X))
            for column, own in zip(ordered, knots, strict=True)
        ]
        return cls(levels, knots, _RANK_SPAN * (np.array(ranks) - 0.5), axes)

    @property
    def n_levels(self) -> Indices:
        """The levels of each of the 2 d columns; 0 for a number."""
        levels = self.levels
        if self.axes is not None:
            levels = np.append(np.zeros(self.axes.shape[1], dtype=int), levels[levels > 0])
        low, high = self.knots[:, :1], self.knots[:, -1:]
        is_switch = np.all((self.knots == low) | (self.knots == high), axis=1) & (low < high)[:, 0]
        return np.append(levels, np.where(levels > 0, levels, 2 * is_switch))

    def __call__(self, X: Array) -> Array:
        X = np.clip(X, -_FARTHEST, _FARTHEST)
        X = X if self.axes is None else _rotated(X, self.levels, self.axes)
        evened, (before, after) = X.copy(), np.split(self.n_levels, 2)
        for j in np.flatnonzero(before == 0):
            knots, x = self.knots[j], X[:, j]
            if after[j]:
                evened[:, j] = np.interp(x, knots[[0, -1]], [0, 1])
            else:
                evened[:, j] = (x + np.interp(x, knots, self.ranks[j])) / 2
        return np.hstack([X, evened])

    def noise_features(self, views: Array) -> Array:
        """Return what the log of the noise may be linear in. It levels off beyond the data."""
        evened, levels = np.hsplit(views, 2)[1], np.split(self.n_levels, 2)[1]
        counts = np.where(levels == 2, 1, np.minimum(levels, _LEVELS_WITH_OWN_NOISE))
        columns = np.repeat(np.arange(len(levels)), counts)
        level = np.arange(len(columns)) - np.repeat(counts.cumsum() - counts, counts)
        return np.hstack(
            [evened[:, levels == 0].clip(-2, 2), 2.0 * (evened[:, columns] == level) - 1]
        )


def _rotated(X: Array, levels: Indices, axes: Array) -> Array:
    return np.hstack([matmul(X[:, levels == 0], axes), X[:, levels > 0]])
