"""Kernel matrices, evaluated in pieces that stay in the processor's cache, or on some rows."""

from collections.abc import Iterator

import numpy as np

from occamkit._types import Array, Indices
from occamkit.kernels import Kernel
from occamkit.kernels._points import Points

_TILE = 256
_BLOCK_DOUBLES, _MOST_DOUBLES = 2**16, 2**22


def kernel_blocks(kernel: Kernel, X: Points, points: Points) -> Iterator[tuple[slice, Array]]:
    """Yield rows of X and their kernel values against `points`."""
    # Each call prepares all the points again, which a tall block repays.
    size = max(_BLOCK_DOUBLES // len(points), min(_MOST_DOUBLES // len(points), 2 * _TILE), 16)
    for start in range(0, len(X), size):
        block = slice(start, start + size)
        yield block, kernel.forward(X[block], points)[0]


def lower_gram(kernel: Kernel, X: Points) -> Array:
    """Return k(X, X) in Fortran order, of which only the lower triangle may be read."""
    n = len(X)
    gram = np.zeros((n, n), order="F")
    for left in range(0, n, _TILE):
        columns = slice(left, left + _TILE)
        own = X[columns]
        gram[columns, columns] = kernel.forward(own, own)[0]
        for top in range(columns.stop, n, 2 * _TILE):
            rows = slice(top, top + 2 * _TILE)
            gram[rows, columns] = kernel.forward(X[rows], own)[0]
    return gram


def spread_rows(n: int, size: int | None) -> Indices:
    """Return at most `size` of the rows 0 to n - 1, in order, to stand for all of them."""
    # Multiples of the golden ratio spread evenly, yet never fall into step with a grid.
    phases = np.arange(n) * ((5**0.5 - 1) / 2) % 1
    return np.sort(phases.argsort()[:size])
