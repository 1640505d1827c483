"""The Kalman filter, and the pass back through it that differentiates the evidence.

    y_t = h_t . x_t + noise_t,    x_t = A_t x_(t-1) + shock_t

The first m states move by a matrix. The others are random walks, so a row costs O(d^2).

H : (n, d) the rows h_t.
gap : (n,) each row's place among the distinct times between rows, `lengths` (g,).
A, Q : (g, m, m) the transition and the shocks' covariance over each of those.

Copies are plain loops: numba takes seconds to compile `np.diag`, a transpose or an array's square.
"""

import numpy as np

from occamkit._jit import compiled
from occamkit._types import Array, Indices


@compiled(fastmath=True)
def _transform(A: Array, x: Array, P: Array, work: Array) -> None:
    """Replace x by A x, and the symmetric P by A P A^T. A is the identity beyond m states."""
    m, d = work.shape
    work[:] = 0
    for i in range(m):
        for k in range(m):
            if A[i, k]:
                for j in range(d):
                    work[i, j] += A[i, k] * P[k, j]
    for i in range(m):
        for j in range(m, d):
            P[i, j] = P[j, i] = work[i, j]
        for j in range(i + 1):
            total = 0.0
            for k in range(m):
                total += work[i, k] * A[j, k]
            P[i, j] = P[j, i] = total
    for i in range(m):
        work[i, 0] = 0
        for k in range(m):
            work[i, 0] += A[i, k] * x[k]
    for i in range(m):
        x[i] = work[i, 0]


@compiled(fastmath=True)
def _inner(left: Array, right: Array) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@compiled(fastmath=True)
def run_filter(
    H: Array,
    y: Array,
    noise: Array,
    gap: Indices,
    lengths: Array,
    A: Array,
    Q: Array,
    start: Array,
    drift: Array,
) -> tuple[Array, Array, Array, Array, Array]:
    """Return the last state's mean and covariance, and each row's error, its variance, and gain.

    start, drift : (d,) each state's first variance, and what a unit of time adds to it.
    """
    (n, d), m = H.shape, A.shape[1]
    x, P, work = np.zeros(d), np.zeros((d, d)), np.empty((m, d))
    errors, variances, gains = np.empty(n), np.empty(n), np.empty((n, d))
    for i in range(d):
        P[i, i] = start[i]
    for t in range(n):
        g, h, gain = gap[t], H[t], gains[t]
        if lengths[g] > 0:
            _transform(A[g], x, P, work)
            for i in range(m):
                for j in range(m):
                    P[i, j] += Q[g, i, j]
            for i in range(d):
                P[i, i] += lengths[g] * drift[i]
        for i in range(d):
            gain[i] = _inner(P[i], h)
        errors[t], variances[t] = y[t] - _inner(h, x), max(_inner(h, gain), 0.0) + noise[t]
        for i in range(d):
            gain[i] /= variances[t]
        for i in range(d):
            x[i] += gain[i] * errors[t]
            size = gain[i] * variances[t]
            for j in range(d):
                P[i, j] -= size * gain[j]
    return x, P, errors, variances, gains


@compiled(fastmath=True)
def run_back(
    H: Array, gap: Indices, lengths: Array, A: Array, errors: Array, variances: Array, gains: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """Return C^-1 y, the diagonal of C^-1, and twice the log evidence's slopes in `Q`, `start`
    and `drift`. C is the covariance of the rows.

    The slope in a shock's covariance is r r^T - N, where r is the smoother's weighted sum of the
    later errors and N is its variance.
    """
    (n, d), m = H.shape, A.shape[1]
    r, N, Nk, work = np.zeros(d), np.zeros((d, d)), np.empty(d), np.empty((m, d))
    dual, precisions, of_Q, of_drift = np.empty(n), np.empty(n), np.zeros(A.shape), np.zeros(d)
    of_start, transposed = np.empty(d), np.zeros(A.shape)
    for g in range(len(A)):
        for i in range(m):
            for j in range(m):
                transposed[g, i, j] = A[g, j, i]
    for t in range(n - 1, -1, -1):
        g, h, gain = gap[t], H[t], gains[t]
        for i in range(d):
            Nk[i] = _inner(N[i], gain)
        error = errors[t] / variances[t] - _inner(gain, r)
        precision = 1 / variances[t] + _inner(gain, Nk)
        dual[t], precisions[t] = error, precision
        for i in range(d):
            r[i] += h[i] * error
            own, size = h[i], h[i] * precision - Nk[i]
            for j in range(d):
                N[i, j] += size * h[j] - own * Nk[j]
        if lengths[g] > 0:
            for i in range(m):
                for j in range(m):
                    of_Q[g, i, j] += r[i] * r[j] - N[i, j]
            for i in range(d):
                of_drift[i] += lengths[g] * (r[i] * r[i] - N[i, i])
            _transform(transposed[g], r, N, work)
    for i in range(d):
        of_start[i] = r[i] * r[i] - N[i, i]
    return dual, precisions, of_Q, of_start, of_drift
