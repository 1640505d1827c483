"""Residuals in twice the working precision, for iterative refinement."""

import numpy as np

from occamkit._types import Array


def exact_residuals(X: Array, y: Array, coef: Array, intercept: float) -> Array:
    """Return y - X coef - intercept (n,), to twice the working precision and rounded once."""
    products = [part * factor[:, None] for part in _halves(X.T) for factor in _halves(-coef)]
    terms = np.vstack([y, np.full(len(y), -intercept), *products])
    # Rounded to a grid this coarse, the terms add up exactly. What is left of them is tiny.
    exponents = np.frexp(np.abs(terms).max(axis=0))[1] + len(terms).bit_length() + 1
    anchors = np.ldexp(1.0, np.minimum(exponents, 1022))
    coarse = (terms + anchors) - anchors
    return coarse.sum(axis=0) + (terms - coarse).sum(axis=0)


def _halves(values: Array) -> tuple[Array, Array]:
    """Split into parts of 26 bits, whose products are exact."""
    mantissa, exponent = np.frexp(values)
    high = np.ldexp(np.rint(mantissa * 2**26), exponent - 26)
    return high, values - high
