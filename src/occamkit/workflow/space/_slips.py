"""A mixture's total that all rows keep but a few, in which a part was mistyped."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from occamkit._types import Array, Mask
from occamkit.linear.columns._constraints import SPARE_ROWS, find_constraints
from occamkit.workflow.space._region import Region

_MOST_COLUMNS, _MOST_SLIPS = 40, 0.1


def without_slips(region: Region, is_amount: Mask) -> Region:
    """Return the region with the sums that its rows keep, apart from the rows with a slip."""
    amounts = region.rows[:, is_amount]
    if not len(amounts) or amounts.shape[1] > _MOST_COLUMNS or not (slips := _slips(amounts)).any():
        return region
    found, exact = find_constraints(amounts[~slips])
    weights = np.zeros((len(found), len(is_amount)))
    weights[:, is_amount] = found
    totals = np.quantile(amounts[~slips] @ found.T, [0.05, 0.95], axis=0).T
    return replace(region, weights=weights, totals=totals, exact=exact)


def _slips(amounts: Array) -> Mask:
    """Return the few rows that miss a total of neighbouring columns which all others keep."""
    slips = np.zeros(len(amounts), dtype=bool)
    for first, last in combinations(range(amounts.shape[1]), 2):
        parts = amounts[:, first : last + 1]
        totals = parts.sum(axis=1)
        misses = ~np.isclose(totals, np.median(totals), rtol=1e-9, atol=0)
        if 0 < misses.sum() <= max(1, _MOST_SLIPS * len(totals)):
            # Columns that merely stay at their usual values have a constant total too.
            kept = np.unique(parts[~misses], axis=0)
            if len(kept) >= SPARE_ROWS and np.ptp(kept[:, [0, -1]], axis=0).all():
                slips |= misses
    return slips
