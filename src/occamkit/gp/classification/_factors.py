"""The likelihood as a product of log-concave factors of one variable each.

Two classes have one logistic factor a row. The softmax has one Poisson factor a class, by

    softmax(f)_y = integral over u of prod_c exp([c = y] z_c - exp(z_c)),  z_c = f_c - u

so its sites need no integral of more than one dimension.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from occamkit._types import Array

# Where a Poisson factor is far beyond negligible, and exp has not yet overflowed.
_LARGEST_LOG_RATE = 100.0


class Match(NamedTuple):
    """The Gaussian that stands for cavity times factor, for each site.

    log_mass : the log integral of that product, or a lower bound on it.
    slope : its derivative for the cavity's mean. The mean is cavity mean + cavity variance * slope.
    precision : what the site adds to the cavity's precision.
    """

    log_mass: Array
    slope: Array
    precision: Array


# From the observed 0 or 1 and z, to the log factor, its slope and its negative second derivative.
Factor = Callable[[Array, Array], tuple[Array, Array, Array]]


def logistic(observed: Array, z: Array) -> tuple[Array, Array, Array]:
    sign = 2 * observed - 1
    margin = sign * z
    miss = expit(-margin)
    return np.minimum(margin, 0) - np.log1p(np.exp(-np.abs(z))), sign * miss, miss * (1 - miss)


def poisson(observed: Array, z: Array) -> tuple[Array, Array, Array]:
    rate = np.exp(np.minimum(z, _LARGEST_LOG_RATE))
    return observed * z - rate, observed - rate, rate


def bisect(rising: Callable[[Array], Array], low: Array, high: Array, n_steps: int) -> Array:
    """Return where each entry of a rising function crosses zero, or else the nearer end."""
    middle, step = (low + high) / 2, (high - low) / 4
    for _ in range(n_steps):
        middle = middle - np.copysign(step, rising(middle))
        step = step / 2
    return middle
