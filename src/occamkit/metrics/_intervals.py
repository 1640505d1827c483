"""Estimates with their 95% intervals, from rows that are independent or come in groups."""

import math

import numpy as np
from scipy import optimize, special, stats

from occamkit._types import Array, Indices, Mask

# A value and the ends of its interval; all None if the rows do not define it.
Estimate = tuple[float, float, float] | tuple[None, None, None]

UNDEFINED: Estimate = (None, None, None)
_Z = float(special.ndtri(0.975))


def standard_errors(values: Array, units: Indices) -> Array:
    """Return that of the mean of each row of `values` (m, n). A unit's values go together."""
    labels = np.unique(units, return_inverse=True)[1]
    n_units = labels.max() + 1
    sums = np.array([np.bincount(labels, row - row.mean()) for row in values])
    return np.linalg.norm(sums, axis=1) * np.sqrt(n_units / max(n_units - 1, 1)) / len(units)


def design_effect(values: Array, groups: Indices | None) -> float:
    """Return how many rows in these groups are worth one independent row, for a mean of `values`.

    This is Korn and Graubard's: the ratio of the variances, raised where the groups are few.
    """
    n = len(values)
    if groups is None or (n_groups := len(np.unique(groups))) == n:
        return 1.0
    # Values that all agree cannot show that a group's rows differ, so the groups count as rows.
    if n_groups == 1 or not np.ptp(values):
        return n / n_groups
    ratio = standard_errors(values[None], groups)[0] ** 2 / (values.var(ddof=1) / n)
    few = (special.stdtrit(n_groups - 1, 0.975) / special.stdtrit(n - 1, 0.975)) ** 2
    return float(np.clip(ratio * few, 1, n))


def share_of(hits: Mask, groups: Indices | None) -> Estimate:
    """Return the share of the rows that are hits."""
    effect = design_effect(hits.astype(float), groups)
    return proportion(hits.sum() / effect, len(hits) / effect)


def proportion(hits: float, rows: float) -> Estimate:
    """Return hits / rows with Wilson's interval."""
    if not rows:
        return UNDEFINED
    share, extra = float(hits / rows), _Z**2 / float(rows)
    reach = math.sqrt(extra * (share * (1 - share) + extra / 4))
    lower, upper = ((share + extra / 2 + sign * reach) / (1 + extra) for sign in (-1, 1))
    return share, lower if hits else 0.0, upper if hits < rows else 1.0


def area_under_curve(scores: Array, is_positive: Mask, groups: Indices | None = None) -> Estimate:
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
        sides = (is_positive, ~is_positive)
        fewer = min(m, n) if groups is None else min(len(np.unique(groups[s])) for s in sides)
        return proportion(area * fewer, fewer)
    influence = np.empty(m + n)
    influence[is_positive] = (of_positives - area) / m
    influence[~is_positive] = (1 - of_negatives - area) / n
    reach = _Z * math.sqrt(variance * design_effect(influence, groups)) / (area * (1 - area))
    lower, upper = special.expit(special.logit(area) + np.array([-reach, reach])).tolist()
    return area, lower, upper


def mean_of_outcomes(values: Array, counts: Array | Indices) -> Estimate:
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
