"""What distributions on the real line share, and what lets them be mixed and truncated.

Probabilities pass between distributions as the logarithm of a tail, because 1 - p loses an upper
tail below 1e-16 and p itself underflows 38 standard deviations out.
"""

from abc import abstractmethod
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from occamkit._types import Array
from occamkit.distributions._arguments import require
from occamkit.distributions._predictive import Predictive
from occamkit.errors import InputTypeError

# Which tail is meant, for all entries or for each: P(Y <= y) or P(Y > y).
Side: TypeAlias = float | Array
LOWER, UPPER = 1.0, -1.0
# The power of |y| at which a function grows as y falls and as y rises; inf for exponentially.
Growth: TypeAlias = tuple[float, float]
LOG_HALF = -np.log(2)


class RealPredictive(Predictive):
    """A Predictive of real numbers.

    The private methods take valid arguments and compute through infinities, so their callers
    switch numpy's floating-point warnings off.
    """

    @np.errstate(all="ignore")
    def logpdf(self, y: ArrayLike) -> Array:
        return self._logpdf(self._argument(y, "y"))

    @np.errstate(all="ignore")
    def cdf(self, y: ArrayLike) -> Array:
        return np.minimum(np.exp(self._log_tail(self._argument(y, "y"), LOWER)), 1.0)

    @np.errstate(all="ignore")
    def icdf(self, q: ArrayLike) -> Array:
        q = self._argument(q, "q")
        require((q >= 0) & (q <= 1), q, "q", "a probability from 0 to 1")
        return self._invert_small_tail(
            np.log(np.minimum(q, 1 - q)), np.where(q <= 0.5, LOWER, UPPER)
        )

    def tail_index(self) -> Array:
        return np.minimum(self._tail_index(LOWER), self._tail_index(UPPER))

    def _point_masses(self) -> list[Array]:
        """Return places, each (n,), where a row may have a point mass. They speed up quantiles."""
        return []

    def _invert_tail(self, log_p: Array, side: Side) -> Array:
        """Return the y whose tail on `side` has the log probability `log_p`."""
        small = log_p <= LOG_HALF
        other = np.log(-np.expm1(np.minimum(log_p, 0.0)))
        return self._invert_small_tail(np.where(small, log_p, other), np.where(small, side, -side))

    @abstractmethod
    def _logpdf(self, y: Array) -> Array: ...

    @abstractmethod
    def _log_tail(self, y: Array, side: Side) -> Array:
        """Return the log probability of the tail on `side` of y."""

    @abstractmethod
    def _invert_small_tail(self, log_p: Array, side: Side) -> Array:
        """As `_invert_tail`, for a tail of at most one half."""

    @abstractmethod
    def _tail_index(self, side: float) -> Array:
        """As `tail_index`, for the tail on `side` alone."""

    @abstractmethod
    def _quadrature(
        self, low: float, high: float, order: int, growth: Growth
    ) -> tuple[Array, Array]:
        """Return nodes and log weights, each (m, n), of a rule for E[g(Y); low <= Y <= high].

        The rule improves with `order`, and reaches far enough for a smooth g of this `growth`.
        """


def check_real(dist: object, name: str) -> RealPredictive:
    """Return `dist`, once it is known to be a distribution of numbers."""
    if not isinstance(dist, RealPredictive):
        raise InputTypeError(
            f"{name} must be a Normal, StudentT, Mixture or Transformed, "
            f"not a {type(dist).__name__}."
        )
    return dist
