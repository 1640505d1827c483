"""Tile coding."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from occamkit._arrays import as_float_array
from occamkit._checks import check_count, check_new_inputs
from occamkit._types import Array, Indices
from occamkit.basis._base import Basis
from occamkit.errors import InputError

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class TileCoding(Basis):
    """Overlapping grids. A state switches on one feature in each: the tile that holds it.

    The online learners touch only those features, so a step's cost does not grow with the grids.

    Parameters
    ----------
    n_tilings : the number of grids. Each is shifted by a different fraction of a tile.
    n_tiles : the tiles across the range: one number, or one a column.
    low, high : the range. None takes it from the data. A state beyond it is moved to its edge.
    max_features : if there are more tiles than this, they share features by hashing.

    Attributes
    ----------
    low_, high_, n_tiles_ : (d,).
    hashed_ : whether tiles share features.
    n_features_out_ : the number of features.

    >>> from occamkit import rl
    >>> tiles = rl.TileCoding(n_tilings=4, n_tiles=5).fit([[0.0], [1.0]])
    >>> int(tiles.transform([[0.3]]).sum())  # one tile in each grid
    4
    """

    def __init__(
        self,
        n_tilings: int = 8,
        n_tiles: ArrayLike = 8,
        *,
        low: ArrayLike | None = None,
        high: ArrayLike | None = None,
        max_features: int = 2**18,
    ) -> None:
        self.n_tilings = n_tilings
        self.n_tiles = n_tiles
        self.low = low
        self.high = high
        self.max_features = max_features

    def _place(self, X: Array) -> int:
        check_count(n_tilings=self.n_tilings)
        check_count(minimum=self.n_tilings, max_features=self.max_features)
        d = X.shape[1]
        low = X.min(axis=0) if self.low is None else _per_column("low", self.low, d)
        high = X.max(axis=0) if self.high is None else _per_column("high", self.high, d)
        if (wrong := np.flatnonzero(high < low)).size:
            raise InputError(f"high is below low in column {wrong[0]}. Swap them.")
        tiles = _per_column("n_tiles", self.n_tiles, d)
        if (tiles < 1).any() or (tiles % 1).any():
            raise InputError(f"n_tiles must be whole numbers from 1 up, not {self.n_tiles!r}.")
        self.low_, self.high_, self.n_tiles_ = low, high, tiles.astype(np.intp)

        # A shifted grid needs one more tile to reach the far edge.
        sides = [int(n) + (self.n_tilings > 1) for n in tiles]
        each, room = math.prod(sides), self.max_features // self.n_tilings
        self.hashed_ = each > room
        self._strides: Any = np.array(
            [math.prod(sides[:j]) % 2**64 for j in range(d)], dtype=np.uint64
        )
        if self.hashed_:
            self._strides = np.random.default_rng(0).integers(2**64, size=d, dtype=np.uint64)
        # Odd multiples keep the shifts off the diagonal, along which they would generalise badly.
        self._shifts = (
            np.outer(np.arange(self.n_tilings), 2 * np.arange(d) + 1) / self.n_tilings % 1
        )
        self._firsts = min(each, room) * np.arange(self.n_tilings)
        self._density = tiles * (1 - 1e-12) / np.where(high > low, high - low, np.inf)
        return self.n_tilings * min(each, room)

    def active(self, X: ArrayLike) -> Indices:
        """Return the features (n, n_tilings) that are on in the states (n, d)."""
        return self._active(check_new_inputs(self, X))

    def _active(self, X: Array) -> Indices:
        places = (np.minimum(np.maximum(X, self.low_), self.high_) - self.low_) * self._density
        tiles = (places[:, None] + self._shifts).astype(np.uint64) @ self._strides
        if self.hashed_:
            tiles = (tiles * _GOLDEN >> np.uint64(32)) % (self.n_features_out_ // self.n_tilings)
        return tiles.astype(np.intp) + self._firsts

    def _evaluate(self, X: Array) -> Array:
        design = np.zeros((len(X), self.n_features_out_))
        np.put_along_axis(design, self._active(X), 1.0, axis=1)
        return design

    def _names(self, inputs: list[str]) -> list[str]:
        each = self.n_features_out_ // self.n_tilings
        return [f"tiling{i // each}_tile{i % each}" for i in range(self.n_features_out_)]


def _per_column(name: str, value: ArrayLike, n_columns: int) -> Array:
    values = as_float_array(value)
    if values.shape not in ((), (n_columns,)) or not np.isfinite(values).all():
        raise InputError(
            f"{name} must be one finite number, or one for each of {n_columns} columns, "
            f"not {value!r}."
        )
    return np.full(n_columns, values)
