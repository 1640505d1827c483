"""How cost falls as the riskiest rows are referred."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import check_non_negative, check_sample_weight
from occamkit._types import Array
from occamkit.decision._loss_matrix import Costs
from occamkit.decision._names import as_names, look_up
from occamkit.decision._rules import aligned_loss, check_refer_is_free, least_risk
from occamkit.distributions import Categorical
from occamkit.errors import InputError


@dataclass(frozen=True, eq=False)
class ReferralCurve:
    """One point for each distinct rule, from referring no row to referring all. Arrays are (m,).

    cutoff : rows whose least expected cost is this or more are referred. The first is infinite.
    referral_rate : the share of rows referred.
    decided_cost : the cost of the rows not referred, divided by the number of all rows.
    """

    cutoff: Array
    referral_rate: Array
    decided_cost: Array

    def mean_cost(self, refer_cost: float) -> Array:
        """Return the mean cost a row at each point, when a referral costs `refer_cost`."""
        check_non_negative(refer_cost=refer_cost)
        return self.decided_cost + refer_cost * self.referral_rate

    def cost_per_decision(self) -> Array:
        """Return the mean cost among the rows not referred; NaN where there are none."""
        kept = 1 - self.referral_rate
        return np.divide(self.decided_cost, kept, out=np.full_like(kept, np.nan), where=kept > 0)


def referral_curve(
    dist: Categorical,
    labels: ArrayLike | None = None,
    costs: Costs | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> ReferralCurve:
    """Return cost against referral: realised on `labels`, or as the model expects without them."""
    loss = aligned_loss(dist, costs)
    check_refer_is_free(loss.decisions)
    if not len(dist):
        raise InputError("There are no rows to draw a referral curve from.")
    best, risk = least_risk(dist, loss)
    paid = risk
    if labels is not None:
        truth = look_up(as_names(labels, "labels"), loss.classes, "label")
        if len(truth) != len(dist):
            raise InputError(
                f"There are {len(dist)} rows but {len(truth)} labels. Give one label per row."
            )
        paid = loss.costs[truth, best]
    weights = check_sample_weight(sample_weight, len(dist))
    weights = np.ones(len(dist)) if weights is None else weights
    risk, paid, weights = (values[weights > 0] for values in (risk, paid, weights))

    # No rule can part rows of equal risk, so they are referred together.
    levels, group = np.unique(risk, return_inverse=True)
    referred = np.append(0.0, np.bincount(group, weights)[::-1].cumsum())
    decided = np.append(np.bincount(group, weights * paid).cumsum()[::-1], 0.0)
    total = referred[-1]
    return ReferralCurve(np.append(np.inf, levels[::-1]), referred / total, decided / total)
