"""Cholesky's method on many matrices in lockstep, so that the innermost loops vectorise."""

import math

import numpy as np

from occamkit._jit import compiled
from occamkit._types import Array

_LANES = 32


@compiled(fastmath={"contract"}, inline="always")
def _dots(out: Array, a: Array, i: int, b: Array, j: int, start: int, stop: int) -> None:
    """Set `out` to a[i, start:stop] . b[j, start:stop] in each lane, which is the last axis."""
    for lane in range(len(out)):
        out[lane] = 0.0
    for k in range(start, stop):
        for lane in range(len(out)):
            out[lane] += a[i, k, lane] * b[j, k, lane]


@compiled(fastmath={"contract"}, error_model="numpy")
def solve_in_place(matrices: Array, right: Array, log_dets: Array) -> None:
    """Leave A^-1 in `matrices` (m, q, q) and A^-1 b in `right` (m, q); add log|A| to `log_dets`."""
    m, q = right.shape
    # With A = L L', `factor` becomes L above one more row, L^-1 b, and `root` becomes L^-T.
    factor, root = np.empty((q + 1, q, min(m, _LANES))), np.empty((q, q, min(m, _LANES)))
    for first in range(0, m, _LANES):
        width = min(_LANES, m - first)
        dots = np.empty(width)
        for lane in range(width):
            for i in range(q):
                factor[q, i, lane] = right[first + lane, i]
                for j in range(i + 1):
                    factor[i, j, lane] = matrices[first + lane, i, j]
        for j in range(q):
            _dots(dots, factor, j, factor, j, 0, j)
            for lane in range(width):
                # Below this a pivot is all rounding error, and may be negative.
                pivot = max(factor[j, j, lane] - dots[lane], 1e-16 * factor[j, j, lane])
                log_dets[first + lane] += math.log(pivot)
                root[j, j, lane] = 1 / math.sqrt(pivot)
            for i in range(j + 1, q + 1):
                _dots(dots, factor, i, factor, j, 0, j)
                for lane in range(width):
                    factor[i, j, lane] = (factor[i, j, lane] - dots[lane]) * root[j, j, lane]
            for i in range(j):
                _dots(dots, factor, j, root, i, i, j)
                for lane in range(width):
                    root[i, j, lane] = -dots[lane] * root[j, j, lane]
        for i in range(q):
            # Applying the two factors in turn loses half as many digits as applying the inverse.
            _dots(dots, root, i, factor, q, i, q)
            for lane in range(width):
                right[first + lane, i] = dots[lane]
            for j in range(i + 1):
                _dots(dots, root, i, root, j, i, q)
                for lane in range(width):
                    matrices[first + lane, i, j] = matrices[first + lane, j, i] = dots[lane]
