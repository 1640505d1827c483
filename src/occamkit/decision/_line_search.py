"""Roots and global minima of many functions of one variable at once."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from occamkit._types import Array, Indices

# Gives the values (m,) of the functions of some rows (m,), each at its own point (m,).
RowFunction: TypeAlias = Callable[[Indices, Array], Array]

_GOLDEN_SHARE = (3 - np.sqrt(5)) / 2
_MAX_STEPS = 300
_SLACK = 1e-8


def rising_root(function: RowFunction, rows: Indices, grid: Array) -> tuple[Array, Array]:
    """Return each row's root and the value there, which is NaN if its grid (g, m) misses the root.

    Steps are by false position, and every third is a bisection, so that both ends move.
    """
    values = function(np.tile(rows, len(grid)), grid.ravel()).reshape(grid.shape)
    columns = np.arange(len(rows))
    ends = np.maximum((values >= 0).argmax(axis=0), 1) + np.array([[-1], [0]])
    x, f = grid[ends, columns], values[ends, columns]
    bracketed = (f[0] <= 0) & (f[1] >= 0)
    for step in range(_MAX_STEPS):
        middle = x[0] / 2 + x[1] / 2
        secant = x[0] + (x[1] - x[0]) * (f[0] / (f[0] - f[1]))
        trial = np.where((x[0] < secant) & (secant < x[1]) & (step % 3 < 2), secant, middle)
        unsettled = (np.abs(f).min(axis=0) > 1e-13) & (x[0] < trial) & (trial < x[1])
        going = np.flatnonzero(bracketed & unsettled)
        if not going.size:
            break
        value = function(rows[going], trial[going])
        end = (value > 0).astype(np.intp)
        x[end, going], f[end, going] = trial[going], value
    nearer = np.abs(f).argmin(axis=0)
    return x[nearer, columns], np.where(bracketed, f[nearer, columns], np.nan)


def lowest_dip(function: RowFunction, rows: Indices, grid: Array) -> tuple[Array, Array]:
    """Return the best point and its value for each row, given its sorted starting points (g, m)."""
    values = function(np.tile(rows, len(grid)), grid.ravel()).reshape(grid.shape)
    grid, values = (np.pad(table, ((1, 1), (0, 0)), mode="edge") for table in (grid, values))
    # The slack keeps rounding between two nearly equal points from hiding a dip beside them.
    place, owner = np.nonzero(values[1:-1] <= np.minimum(values[:-2], values[2:]) + _SLACK)
    around = place + np.arange(3)[:, None]
    points, lows = _golden_section(
        function, rows[owner], grid[around, owner], values[around, owner]
    )
    order = np.lexsort((lows, owner))
    best = order[np.searchsorted(owner[order], np.arange(len(rows)))]
    return points[best], lows[best]


def _golden_section(
    function: RowFunction, rows: Indices, x: Array, f: Array
) -> tuple[Array, Array]:
    """Narrow brackets x (3, m), with values f, in place. Return their middles and values.

    The middle is always the best point seen, so a cusp at a point mass is kept exactly.
    """
    for _ in range(_MAX_STEPS):
        far = np.where(x[2] - x[1] > x[1] - x[0], 2, 0)
        trial = x[1] + _GOLDEN_SHARE * (np.where(far, x[2], x[0]) - x[1])
        # Equal values at the ends of a wide bracket may flank a dip, if the middle is on one end.
        lopsided = np.minimum(x[2] - x[1], x[1] - x[0]) < 0.01 * (x[2] - x[0])
        sloped = f.max(axis=0) - f[1] > 1e-14
        going = np.flatnonzero((sloped | lopsided) & (trial != x[1]) & np.isfinite(f[1]))
        if not going.size:
            break
        far, trial = far[going], trial[going]
        value = function(rows[going], trial)
        better = value < f[1, going]
        for table, new in ((x, trial), (f, value)):
            middle = table[1, going]
            table[np.where(better, 2 - far, far), going] = np.where(better, middle, new)
            table[1, going] = np.where(better, new, middle)
    return x[1], f[1]
