"""B-splines of one variable, by the Cox-de Boor recursion."""

import numpy as np

from occamkit._types import Array, Indices


def bsplines(x: Array, knots: Array, degree: int, extrapolation: str) -> Array:
    """Return all the B-splines on the rising knots (k,) at x (n,).

    There are k + degree - 1, or k - 1 periodic ones. Each row sums to one.
    """
    periodic = extrapolation == "periodic"
    # Measuring from the first knot keeps a large offset out of the padded knots.
    x, knots = x - knots[0], knots - knots[0]
    if periodic:
        x = x % knots[-1]
    inside = x if extrapolation == "continue" else np.clip(x, 0, knots[-1])
    padded = _pad(knots, degree, periodic)
    piece = np.clip(np.searchsorted(knots, inside, side="right") - 1, 0, len(knots) - 2)
    values, slopes = _nonzero_splines(inside, padded, piece + degree, degree)
    if extrapolation == "linear":
        values += slopes * (x - inside)[:, None]
    count = len(knots) - 1 + (0 if periodic else degree)
    design = np.zeros((len(x), count))
    for offset, value in enumerate(values.T):
        design[np.arange(len(x)), (piece + offset) % count] += value
    return design


def _pad(knots: Array, degree: int, periodic: bool) -> Array:
    """Add `degree` knots at each end, continuing the cycle or the spacing at that end."""
    if periodic:
        cycles, index = np.divmod(np.arange(-degree, len(knots) + degree), len(knots) - 1)
        return knots[index] + cycles * knots[-1]
    steps = np.arange(1, degree + 1)
    before, after = -steps[::-1] * knots[1], knots[-1] + steps * (knots[-1] - knots[-2])
    return np.concatenate([before, knots, after])


def _nonzero_splines(x: Array, knots: Array, left: Indices, degree: int) -> tuple[Array, Array]:
    """Return the values and slopes (n, degree + 1) of the splines just past knots[left]."""
    values, slopes = np.ones((len(x), 1)), np.zeros((len(x), 1))
    for order in range(1, degree + 1):
        ends = left[:, None] + np.arange(1, order + 1)
        start, end = knots[ends - order], knots[ends]
        share = values / (end - start)
        values, slopes = np.zeros((2, len(x), order + 1))
        values[:, :-1] = (end - x[:, None]) * share
        values[:, 1:] += (x[:, None] - start) * share
        slopes[:, :-1] = -order * share
        slopes[:, 1:] += order * share
    return values, slopes
