"""B-splines of each column, by the Cox-de Boor recursion."""

from typing import Any

import numpy as np

from occamkit._types import Array


def bsplines(X: Array, knots: Array, degree: int, extrapolation: str) -> Array:
    """Return all the B-splines (n, d, m) of X (n, d), on each column's rising knots (k, d).

    m is k + degree - 1, or k - 1 for periodic ones. A column's splines sum to one.
    """
    periodic, (k, d) = extrapolation == "periodic", knots.shape
    # Measuring from the first knot keeps a large offset out of the padded knots.
    X, knots = X - knots[0], knots - knots[0]
    if periodic:
        X = X % knots[-1]
    inside = X if extrapolation == "continue" else np.minimum(np.maximum(X, 0.0), knots[-1])
    piece = np.zeros(X.shape, dtype=np.intp)
    for knot in knots[1:-1]:
        piece += inside >= knot
    padded, places = _pad(knots, degree, periodic).ravel(), piece * d + np.arange(d)
    gaps = [padded[j * d :].take(places) - inside for j in range(1, 2 * degree + 1)]
    values = _nonzero_splines(gaps, X - inside if extrapolation == "linear" else None)

    count = k - 1 + (0 if periodic else degree)
    design, starts = np.zeros(X.size * count), np.arange(0, X.size * count, count).reshape(X.shape)
    for offset, value in enumerate(values):
        if periodic:
            design[starts + (piece + offset) % count] += value
        else:
            design[offset:][starts + piece] = value
    return design.reshape(*X.shape, count)


def _pad(knots: Array, degree: int, periodic: bool) -> Array:
    """Add `degree` knots at each end, continuing the cycle or the spacing at that end."""
    if periodic:
        cycles, index = np.divmod(np.arange(-degree, len(knots) + degree), len(knots) - 1)
        return knots[index] + cycles[:, None] * knots[-1]
    steps = np.arange(1, degree + 1)[:, None]
    before, after = -steps[::-1] * knots[1], knots[-1] + steps * (knots[-1] - knots[-2])
    return np.concatenate([before, knots, after])


def _nonzero_splines(gaps: list[Array], beyond: Array | None) -> list[Any]:
    """Return the degree + 1 splines that are not zero at x, given its 2 degree knots less x.

    beyond : how far to follow their tangents from x.
    """
    degree, values = len(gaps) // 2, list[Any]([1.0])
    for order in range(1, degree + 1):
        raised: list[Any] = [0.0]
        for j, value in enumerate(values):
            start, end = gaps[degree + j - order], gaps[degree + j]
            share = value / (end - start)
            if beyond is not None and order == degree:
                start, end = start - degree * beyond, end - degree * beyond
            raised[-1] = raised[-1] + end * share
            raised.append(-start * share)
        values = raised
    return values
