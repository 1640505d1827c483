"""The distribution of a regressor's held-out errors."""

import numpy as np

from occamkit._types import Array
from occamkit.distributions import StudentT

# From heavy tails that still have a variance, to nearly normal.
_DEGREES_OF_FREEDOM = (3.0, 4.0, 6.0, 10.0, 20.0, 100.0)
_EM_STEPS = 50


def fit_student_t(errors: Array, weights: Array) -> tuple[float, float]:
    """Return the likeliest scale and degrees of freedom of a Student-t centred on zero."""
    unit = float(np.abs(errors).max())
    if not unit:
        return 0.0, _DEGREES_OF_FREEDOM[-1]
    errors = errors / unit
    squares, fits = errors**2, []
    for df in _DEGREES_OF_FREEDOM:
        variance = np.average(squares, weights=weights)
        for _ in range(_EM_STEPS):
            variance = np.average(squares * (df + 1) / (df + squares / variance), weights=weights)
        scale = float(np.sqrt(variance))
        fits.append((weights @ StudentT(0.0, scale, df).logpdf(errors), unit * scale, df))
    return max(fits)[1:]
