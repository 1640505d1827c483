"""How far a true probability's observed frequency strays by luck."""

from numpy.typing import ArrayLike
from scipy.stats import binom

from occamkit._types import Array


def chance_range(probability: Array, rows: ArrayLike) -> tuple[Array, Array]:
    """Return the central 95% range of the share of successes among independent rows."""
    low, high = binom.interval(0.95, rows, probability)
    return low / rows, high / rows
