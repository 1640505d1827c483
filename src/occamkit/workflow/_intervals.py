"""Estimates from independent rows, each with its 95% interval."""

import math

import numpy as np
from scipy import optimize, special, stats

from occamkit._types import Array, Indices, Mask

# A value and the ends of its interval; all None if the rows do not define it.
Estimate = tuple[float, float, float] | tuple[None, None, None]

UNDEFINED: Estimate = (None, None, None)
_Z = float(special.ndtri(0.975))


def proportion(hits: float, rows: float) -> Estimate:
    """Return hits / rows with Wilson's interval."""
    if not rows:
        return UNDEFINED
    share, extra = float(hits / rows), _Z**2 / float(rows)
    reach = math.sqrt(extra * (share * (1 - share) + extra / 4))
    lower, upper = ((share + extra / 2 + sign * reach) / (1 + extra) for sign in (-1, 1))
    return share, lower if hits else 0.0, upper if hits < rows else 1.0


def area_under_curve(scores: Array, is_positive: Mask) -> Estimate:
    """Return the area under the ROC curve, with DeLong's interval on the log-odds scale."""
    positives, negatives = scores[is_positive], scores[~is_positive]
    m, n = len(positives), len(negatives)
    if not (m and n):
        return UNDEFINED
    # For each row, the share of the other class that scores lower. A tie counts half.
    ranks = stats.rankdata(scores)
    of_positives = (ranks[is_positive] - stats.rankdata(positives)) / n
    of_negatives = (ranks[~is_positive] - stats.rankdata(negatives)) / m
    area, variance = float(of_positives.mean()), 0.0
    if min(m, n) > 1:
        variance = of_positives.var(ddof=1) / m + of_negatives.var(ddof=1) / n
    if not variance:
        # As in a perfect ranking. No area varies more than a share of the smaller class does.
        return proportion(area * min(m, n), min(m, n))
    reach = _Z * math.sqrt(variance) / (area * (1 - area))
    lower, upper = special.expit(special.logit(area) + np.array([-reach, reach])).tolist()
    return area, lower, upper


def mean_of_outcomes(values: Array, counts: Indices) -> Estimate:
    """Return the mean of `values` (k,) seen `counts` (k,) times, with its likelihood interval.

    A value that was never seen stays possible, so a rare and dear mistake widens the interval.
    """
    mean = float(np.average(values, weights=counts))
    least, span = float(values.min()), float(np.ptp(values))
    if not span:
        return mean, mean, mean
    seen, counts = (values[counts > 0] - least) / span, counts[counts > 0]

    def excess(candidate: float) -> float:
        """Return twice the log of the multinomial likelihood ratio, less its critical value."""
        edges = (1 - 1e-12) * np.array([-1 / (1 - candidate), 1 / candidate])
        found = optimize.minimize_scalar(
            lambda tilt: -counts @ np.log1p(tilt * (seen - candidate)),
            bounds=edges,
            options={"xatol": 1e-10},
        )
        return float(-2 * found.fun - _Z**2)

    def end(extreme: float) -> float:
        start, stop = np.clip([(mean - least) / span, extreme], 1e-9, 1 - 1e-9)
        found = optimize.brentq(excess, start, stop) if excess(stop) > 0 else extreme
        return least + span * float(found)

    return mean, min(end(0.0), mean), max(end(1.0), mean)
