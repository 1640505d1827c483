"""Compiled loops for kernels of the form profile(sum_j w_j compare(x_j, y_j)).

Points come transposed, (d, n), in float32 or float64. Two values of column j are
min(|x_j - y_j|, caps[j]) apart. With `lower`, a row is filled only as far as the diagonal,
rounded up to a length that vectorises.
"""

import numpy as np

from occamkit._jit import compiled
from occamkit._types import Array
from occamkit.kernels._columnwise import INTERACTIONS, MATERN_3, MATERN_5, TREE

_STRIDE = 32
# Here exp(-x) is rounding error, which a Matern's polynomial must not go on magnifying.
_FADED = 40


@compiled(fastmath=True, inline="always")
def _decay(x: float, real: type) -> float:
    """Return exp(-x) to within rounding of 1. Unlike numba's exp, it vectorises."""
    y, one = min(x, real(_FADED)) * real(-1 / 128), real(1)
    series = one + y * real(1 / 5) * (one + y * real(1 / 6) * (one + y * real(1 / 7)))
    e = y * (one + y * real(1 / 2) * (one + y * real(1 / 3) * (one + y * real(1 / 4) * series)))
    # Squaring as (1 + e)^2 = 1 + e (2 + e) keeps the digits of a small e.
    for _ in range(7):
        e *= real(2) + e
    return one + e


@compiled(fastmath=True, inline="always")
def _compare(form: int, difference: float, cap: float, real: type) -> float:
    t = min(abs(difference), cap)
    if form == TREE:
        return t
    if form == INTERACTIONS:
        u = real(1) - t
        return u * u * u * (real(1) + real(3) * t)
    return t * t


@compiled(fastmath=True, inline="always")
def _profile(form: int, total: float, real: type) -> tuple[float, float]:
    """Return the kernel's value and its slope in the sum."""
    one = real(1)
    if form == INTERACTIONS:
        return total * (one + total), one + real(2) * total
    if form == TREE:
        e = _decay(total, real)
        return e, -e
    if form == MATERN_3:
        s = min(np.sqrt(real(3) * total), real(_FADED))
        e = _decay(s, real)
        return (one + s) * e, real(-1.5) * e
    if form == MATERN_5:
        s = min(np.sqrt(real(5) * total), real(_FADED))
        e = _decay(s, real)
        return (one + s + s * s * real(1 / 3)) * e, real(-5 / 6) * (one + s) * e
    e = _decay(real(0.5) * total, real)
    return e, real(-0.5) * e


@compiled(fastmath=True, nogil=True)
def fill(
    form: int, X: Array, Y: Array, weights: Array, caps: Array, lower: bool, out: Array
) -> None:
    """Write the kernel's values into out[0], (n, m), and its slopes into out[1] if there is one."""
    real, m = X.dtype.type, Y.shape[1]
    sums, spare = np.empty(m, X.dtype), np.empty(m, X.dtype)
    for i in range(X.shape[1]):
        end = min(m, (i // _STRIDE + 1) * _STRIDE) if lower else m
        sums[:] = 0
        for j in range(len(X)):
            x, y, cap, weight = X[j, i], Y[j], caps[j], weights[j]
            # With a constant form in each branch, the loops vectorise.
            if form == TREE:
                for k in range(end):
                    sums[k] += weight * _compare(TREE, x - y[k], cap, real)
            elif form == INTERACTIONS:
                for k in range(end):
                    sums[k] += weight * _compare(INTERACTIONS, x - y[k], cap, real)
            else:
                for k in range(end):
                    sums[k] += weight * _compare(MATERN_5, x - y[k], cap, real)
        values, slopes = out[0, i], out[1, i] if len(out) > 1 else spare
        for k in range(end):
            values[k], slopes[k] = _profile(form, sums[k], real)


@compiled(fastmath=True, nogil=True)
def contract(
    form: int, X: Array, caps: Array, filled: Array, G: Array, v: Array
) -> tuple[Array, Array]:
    """Return sum(G * D_j), (d + 1,), and D_j v, (d + 1, n), from lower triangles alone.

    D_j is the derivative of k(X, X) in weight j, and the last is k(X, X) itself.
    """
    real, (d, n) = X.dtype.type, X.shape
    traces, products = np.zeros(d + 1), np.zeros((d + 1, n), X.dtype)
    with_g, along, across = np.zeros(n, X.dtype), np.zeros(n, X.dtype), np.zeros(n, X.dtype)
    for i in range(n):
        values, slopes, g, own = filled[0, i], filled[1, i], G[i], v[i]
        trace, product, out = real(0), real(0), products[d]
        for k in range(i):
            with_g[k], along[k], across[k] = slopes[k] * g[k], slopes[k] * v[k], slopes[k] * own
        for k in range(i):
            trace += values[k] * g[k]
            product += values[k] * v[k]
            out[k] += values[k] * own
        traces[d] += 2 * trace + values[i] * g[i]
        out[i] += product + values[i] * own
        with_g[i], along[i] = slopes[i] * g[i] / 2, slopes[i] * own
        end = min(n, (i // _STRIDE + 1) * _STRIDE)
        for j in range(d):
            x, y, cap, out = X[j, i], X[j], caps[j], products[j]
            trace, product = real(0), real(0)
            for k in range(end):
                term = _compare(form, x - y[k], cap, real)
                trace += with_g[k] * term
                product += along[k] * term
                out[k] += across[k] * term
            traces[j] += 2 * trace
            out[i] += product
    return traces, products


@compiled(fastmath=True, nogil=True)
def pull(form: int, X: Array, Y: Array, caps: Array, G: Array) -> Array:
    """Return sum(G * compare(X_j, Y_j)) for each column j, given G of shape (n, m)."""
    sums = np.zeros(len(X))
    for j in range(len(X)):
        for i in range(X.shape[1]):
            total = 0.0
            for k in range(Y.shape[1]):
                total += G[i, k] * _compare(form, X[j, i] - Y[j, k], caps[j], np.float64)
            sums[j] += total
    return sums
