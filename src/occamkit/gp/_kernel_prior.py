"""The prior on a kernel's log hyperparameters, as offsets from values that suit the data.

Were each input's length scale free, then among many inputs some would fit noise. So the offsets u
of one kernel's d length scales have a joint prior:

    overall = -log(mean(exp(-2 u))) / 2, which is normal
    log p(ratios) = -(2 / d) sum over pairs of log(1 + (u_i - u_j)^2)

The second line is nearly a Student's t about a common length scale. An input leaves that only on
clear evidence, and is then almost free.
"""

import math

import numpy as np

from occamkit._estimator._kernel_inputs import Points
from occamkit._types import Array
from occamkit.kernels import Kernel

# Standard deviation of each log hyperparameter: one is a factor of 20.
_SD = 3.0
# A short length scale can pass noise off as signal; a long one only switches an input off.
_SHORT_LENGTH_SD = 1.0
# (df + 1) / 2 for a t with three degrees of freedom.
_POOLING = 2.0


class KernelPrior:
    """`spread` is each column's standard deviation.

    lengths : like theta, the typical log length scales, and NaN elsewhere.
    is_length : which of them follow the spread. A constant column's does not.
    groups : the positions in theta of each set of length scales that are pooled.
    """

    def __init__(self, kernel: Kernel, X: Points, spread: Array) -> None:
        if spread.any():
            # By its standard deviation, a rare indicator would cut its rows off from all others.
            spread = np.where(spread > 0, np.maximum(spread, _least_steps(X) / 2), 0.0)
        self.lengths = kernel.typical_log_lengths(spread)
        self.is_length = kernel.typical_log_lengths(spread / 2) < self.lengths
        # Another hyperparameter, such as an amplitude, separates one term's from the next's.
        term = np.where(self.is_length, np.cumsum(np.isnan(self.lengths)), -1)
        groups = (np.flatnonzero(term == k) for k in range(term.max(initial=-1) + 1))
        self.groups = [group for group in groups if len(group) > 1]
        self.n_pooled = sum(map(len, self.groups))

    def log_density(self, offset: Array, pooling: float = 1.0) -> tuple[float, Array]:
        """Return the log density, up to a constant, and its gradient.

        pooling : the power to which the ratios' prior is raised.
        """
        gradient = -self._own_precisions(offset) * offset
        terms = 0.5 * gradient * offset
        for group in self.groups:
            u, weight = offset[group], pooling * _POOLING / len(group)
            overall, shares, precision = _overall(u)
            gaps = u[:, None] - u
            widths = 1 + gaps * gaps
            terms[group] = -0.5 * (precision * overall**2 * shares + weight * np.log(widths).sum(1))
            gradient[group] = -precision * overall * shares - 2 * weight * (gaps / widths).sum(1)
        return float(terms.sum()), gradient

    def precision(self, offset: Array) -> Array:
        """Return the precision matrix of a normal prior that pulls as this one does at `offset`."""
        matrix = np.diag(self._own_precisions(offset))
        for group in self.groups:
            u = offset[group]
            _, shares, precision = _overall(u)
            springs = 2 * _POOLING / len(u) / (1 + (u[:, None] - u) ** 2)
            ratios = np.diag(springs.sum(axis=1)) - springs
            matrix[np.ix_(group, group)] = ratios + precision * np.outer(shares, shares)
        return matrix

    def _own_precisions(self, offset: Array) -> Array:
        return np.where(self.is_length & (offset <= 0), _SHORT_LENGTH_SD**-2, _SD**-2)


def _least_steps(X: Array) -> Array:
    """Return the least difference between two values of each column, or 0 if it has only one."""
    steps = np.diff(np.sort(X, axis=0), axis=0)
    return np.nan_to_num(steps.min(axis=0, where=steps > 0, initial=np.inf), posinf=0.0)


def _overall(u: Array) -> tuple[float, Array, float]:
    """Return the overall offset, its gradient, and its prior's precision.

    One length scale with that offset would put the rows as far apart as these do.
    """
    shortest = u.min()
    weights = np.exp(2 * (shortest - u))
    total = weights.sum()
    overall = shortest - 0.5 * math.log(total / len(u))
    return overall, weights / total, (_SHORT_LENGTH_SD if overall <= 0 else _SD) ** -2
