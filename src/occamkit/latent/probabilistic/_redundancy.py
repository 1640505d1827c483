"""Constant and duplicated columns, which a choice of dimension would take as proof of no noise."""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag

from occamkit._types import Array, Indices, Mask
from occamkit.latent._leading_eigenpairs import stable_signs
from occamkit.latent._small_systems import product
from occamkit.latent.probabilistic._cells import Cells, is_complete
from occamkit.latent.probabilistic._subspace import Subspace

# A line that leaves less than this share of a column's variance is exact but for rounding.
_EXACT = 1e-10
# Fewer rows could lie on a line by chance.
_LEAST_ROWS = 5
# With more columns, all pairs cost more than the fit, which a few copies no longer mislead.
_MOST_COLUMNS = 1000
# So many rows usually show that nothing is redundant.
_FIRST_ROWS = 200


class Redundancy(NamedTuple):
    """Column `columns[i]` is offsets[i] + slopes[i] * column `sources[i]`. A constant's slope is 0.

    Less that multiple of its source, a copy is a constant too, which needs no loadings.
    """

    columns: Indices
    sources: Indices
    slopes: Array
    offsets: Array

    @classmethod
    def find(cls, X: Array) -> Self | None:
        """Return None if no column is redundant, or if fewer than two others would remain."""
        n, d = X.shape
        if n > 2 * _FIRST_ROWS and _all_distinct(X[:: n // _FIRST_ROWS]):
            return None
        high = np.fmax.reduce(X)
        # The fit names an empty column, by its place in X.
        if np.isnan(high).any():
            return None
        redundant = high == np.fmin.reduce(X)
        sources, slopes, offsets = np.arange(d), np.zeros(d), high.copy()
        if not is_complete(X):
            redundant &= np.sum(~np.isnan(X), axis=0) > 1
        # A far wider table keeps its noise, and would have columns that agree by chance.
        if n >= _LEAST_ROWS and 2 < d - redundant.sum() <= min(2 * n, _MOST_COLUMNS):
            varying = np.flatnonzero(~redundant)
            pairs = np.tril(_on_a_line(X[:, varying] - high[varying]), -1)
            for column, source in varying[np.argwhere(pairs)]:
                if not (redundant[column] or redundant[source]):
                    redundant[column], sources[column] = True, source
                    slopes[column], offsets[column] = _line(X[:, source], X[:, column])
        if not 2 <= d - redundant.sum() < d:
            return None
        columns = np.flatnonzero(redundant)
        return cls(columns, sources[columns], slopes[columns], offsets[columns])

    @property
    def places(self) -> Indices:
        """Where to insert the redundant columns among the others."""
        return self.columns - np.arange(len(self.columns))

    def distinct(self, X: Array) -> Array:
        """Return the other columns of X."""
        return np.delete(self.separate(X), self.columns, axis=1)

    def separate(self, X: Array) -> Array:
        """Return X with each source filled from its copies, and then subtracted from them."""
        X = X.copy()
        for column, source, slope, offset in zip(*self, strict=True):
            if slope:
                np.copyto(
                    X[:, source], (X[:, column] - offset) / slope, where=np.isnan(X[:, source])
                )
                X[:, column] -= slope * X[:, source]
        return X

    def complete(self, rows: Array) -> Array:
        """Set the redundant columns from their sources, in place."""
        rows[:, self.columns] = self.offsets + self.slopes * rows[:, self.sources]
        return rows

    def restore(self, X: Array, filled: Array, std: Array) -> tuple[Array, Array]:
        """Return the imputation of X, given that of its separated rows."""
        std[:, self.columns] = np.abs(self.slopes) * std[:, self.sources]
        missing = np.isnan(X)
        return np.where(missing, self.complete(filled), X), std * missing

    def widen(self, model: Subspace) -> Subspace:
        """Return the model of all the columns, from that of the distinct ones."""
        places = self.places
        mean = self.complete(np.insert(model.mean, places, 0.0)[None])[0]
        loadings = np.insert(model.loadings, places, 0.0, axis=0)
        loadings[self.columns] = self.slopes[:, None] * loadings[self.sources]
        spread = model.uncertainty
        if spread is not None and len(spread) > 1:
            spread = np.insert(spread, places, 0.0, axis=0)
        if model.loadings.size:
            # The copies tilt the columns of W, and a rotation of z makes them orthogonal again.
            turn = np.linalg.eigh(product(loadings.T, loadings))[1][:, ::-1]
            turn = turn * stable_signs(product(loadings, turn))
            loadings, change = product(loadings, turn), block_diag(turn, 1.0)
            spread = None if spread is None else change.T @ spread @ change
        return Subspace(mean, loadings, model.noise, spread)


@np.errstate(all="ignore")
def _all_distinct(rows: Array) -> bool:
    """Say whether these rows alone rule out any constant or copy."""
    if rows.shape[1] > _MOST_COLUMNS or not is_complete(rows):
        return False
    # A column that varies is on a line with itself.
    return np.array_equal(_on_a_line(rows - rows[0]), np.eye(rows.shape[1]))


@np.errstate(all="ignore")
def _on_a_line(X: Array) -> Mask:
    """Return which pairs of columns are perfectly correlated, over most rows of one of them."""
    cells = Cells.from_array(X)
    values, seen = cells.values, cells.observed
    cross = product(values.T, values)
    if seen is None:
        counts = np.full((1, 1), len(X))
        sums, squares = values.sum(axis=0, keepdims=True), cross.diagonal()[None]
    else:
        counts, sums, squares = (product(seen.T, part) for part in (seen, values, values**2))
    means, squares = sums / counts, squares / counts
    variances = squares - means**2
    spread = np.sqrt(np.where(variances > _EXACT * squares, variances, np.nan))
    correlations = (cross / counts - means * means.T) / spread / spread.T
    enough = (counts >= _LEAST_ROWS) & (2 * counts > counts.diagonal())
    return (correlations**2 > 1 - _EXACT) & (enough | enough.T)


def _line(x: Array, y: Array) -> tuple[float, float]:
    """Return the slope and offset of the line on which the observed pairs lie."""
    both = np.flatnonzero(~np.isnan(x + y))
    low, high = both[x[both].argmin()], both[x[both].argmax()]
    slope = (y[high] - y[low]) / (x[high] - x[low])
    return slope, y[low] - slope * x[low]
