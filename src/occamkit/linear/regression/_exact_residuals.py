"""Residuals in twice the working precision, for iterative refinement."""

from math import fsum

import numpy as np

from occamkit._types import Array


def exact_residuals(X: Array, y: Array, coef: Array, intercept: float) -> Array:
    """Return y - X coef - intercept (n,), rounded only once."""
    products = [-part * factor for part in _halves(X) for factor in _halves(coef)]
    terms = np.column_stack([y, np.full(len(y), -intercept), *products])
    return np.array([fsum(row) for row in terms.tolist()])


def _halves(values: Array) -> tuple[Array, Array]:
    """Split into parts of 26 bits, whose products are exact."""
    mantissa, exponent = np.frexp(values)
    high = np.ldexp(np.rint(np.ldexp(mantissa, 26)), exponent - 26)
    return high, values - high
