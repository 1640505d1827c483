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
    squares, shares, df = errors**2, weights / weights.sum(), np.array(_DEGREES_OF_FREEDOM)[:, None]
    variance = np.full(df.shape, shares @ squares)
    for _ in range(_EM_STEPS):
        variance = (df + 1) * (squares / (df + squares / variance) @ shares[:, None])
    scores = [
        shares @ StudentT(0.0, scale, each).logpdf(errors)
        for scale, each in zip(np.sqrt(variance[:, 0]), _DEGREES_OF_FREEDOM, strict=True)
    ]
    best = int(np.argmax(scores))
    return unit * float(np.sqrt(variance[best, 0])), _DEGREES_OF_FREEDOM[best]
