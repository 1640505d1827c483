"""Quantiles of a distribution that has only a density and tails."""

import numpy as np

from occamkit._types import Array
from occamkit.distributions._real import RealPredictive

_LARGEST = np.finfo(np.float64).max
_MAGNITUDE_BITS = np.int64(2**63 - 1)
# The relative error of the tail probability before a last Newton step, which squares it.
_TOLERANCE = 1e-8
# After this many rounds every step halves the number of floats in the bracket, so 65 more end it.
_NEWTON_ROUNDS = 40


def search_quantiles(
    dist: RealPredictive, log_p: Array, side: Array, guess: Array, low: Array, high: Array
) -> Array:
    """Return the y in [low, high] at which each row's tail on `side` has log probability `log_p`.

    Newton's method runs on the log tail, which is nearly straight where the tail is not. A step
    that leaves the bracket, or follows one that failed to halve the error, becomes a bisection.
    All arrays are (n,).
    """
    result = np.where(side > 0, low, high)
    rows = np.flatnonzero((low < high) & np.isfinite(log_p))
    dist, log_p, side = dist._take(rows), log_p[rows], side[rows]
    # The answer stays in (low, high], even when it is a point mass on the first `low`.
    low, high = np.maximum(np.nextafter(low[rows], -np.inf), -_LARGEST), high[rows]
    y = np.clip(np.nan_to_num(guess[rows]), low, high)
    last_error = np.full(len(rows), np.inf)
    for round_ in range(_NEWTON_ROUNDS + 66):
        log_tail = dist._log_tail(y, side)
        excess = side * (log_tail - log_p)
        error = np.abs(excess)
        low, high = np.where(excess < 0, y, low), np.where(excess < 0, high, y)
        newton = y - excess * np.exp(log_tail - dist._logpdf(y))
        # A step too small to change y must still cross the root, for the bracket to close.
        stalled = (newton == y) & (error > _TOLERANCE)
        newton[stalled] = np.nextafter(y[stalled], -excess[stalled] * np.inf)
        inside = (low < newton) & (newton < high)
        converged = error <= _TOLERANCE
        result[rows] = np.where(converged, np.where(inside, newton, y), high)
        if round_ < _NEWTON_ROUNDS:
            middle = np.minimum(low / 2 + high / 2, _LARGEST)
            y = np.where(inside & (error <= last_error / 2), newton, middle)
        else:
            y = _middle_float(low, high)
        last_error = np.where(y == newton, error, np.inf)
        going = np.flatnonzero(~converged & (np.nextafter(low, np.inf) < high))
        if not going.size:
            break
        if going.size < rows.size:
            dist, rows = dist._take(going), rows[going]
            log_p, side, y, low, high, last_error = (
                values[going] for values in (log_p, side, y, low, high, last_error)
            )
    return result


def _middle_float(low: Array, high: Array) -> Array:
    """Return the float that has equally many floats between it and each end."""
    a, b = (_flip_negatives(end.view(np.int64)) for end in (low, high))
    return _flip_negatives((a >> 1) + (b >> 1) + (a & b & 1)).view(np.float64)


def _flip_negatives(bits: np.ndarray) -> np.ndarray:
    """Map the bits of floats to integers in the same order, and back."""
    return bits ^ ((bits >> 63) & _MAGNITUDE_BITS)
