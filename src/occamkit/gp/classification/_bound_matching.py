"""The variational update: the Gaussian that maximises a bound on each site's log mass.

For z ~ N(m, v), a Poisson factor's mean log is exact, and the logistic's has Saul and Jordan's
bound, which holds for any p:

    E log(1 + exp(z)) <= p^2 v / 2 + log(1 + exp(m + (1 - 2 p) v / 2))
"""

import math

import numpy as np
from scipy.special import expit

from occamkit._types import Array
from occamkit.gp.classification._factors import Match, bisect

# The softmax's offset u is the log of an exponential variable. A Gaussian in its place costs
# exactly this much in each row, which the bound may therefore take back.
_OFFSET_GAP = 1 - 0.5 * math.log(2 * math.pi)
# A site whose log rate lies beyond this has no weight left to lose.
_RANGE = 40.0


def match_bound(observed: Array, mean: Array, variance: Array) -> Match:
    """Match each site, given its observed 0 or 1 and its cavity; all are (n, 1) or (n, k)."""
    binary = observed.shape[1] == 1

    def site(t: Array) -> tuple[Array, Array, Array, Array]:
        """Return the slope, precision and variance for logit(p) or log rate t, and a new t."""
        rate = expit(t) if binary else np.exp(t)
        precision = rate * (1 - rate) if binary else rate
        v = variance / (1 + variance * precision)
        lift = (0.5 - rate) * v if binary else 0.5 * v
        return observed - rate, precision, v, mean + variance * (observed - rate) + lift

    limit = np.full_like(mean, _RANGE)
    slope, precision, v, t = site(bisect(lambda t: t - site(t)[3], -limit, limit, 50))
    divergence = 0.5 * (variance * slope**2 - precision * v + np.log1p(variance * precision))
    if binary:
        normaliser = 0.5 * (observed - slope) ** 2 * v + np.logaddexp(0, t)
    else:
        normaliser = precision - _OFFSET_GAP / observed.shape[1]
    return Match(observed * (mean + variance * slope) - normaliser - divergence, slope, precision)
