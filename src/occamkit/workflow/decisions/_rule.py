"""A classifier's rule: what mistakes and referrals cost, and what follows from that."""

import math
from dataclasses import dataclass, replace
from itertools import combinations, groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog

from occamkit._types import Array
from occamkit.decision import LossMatrix, decide
from occamkit.decision._rules import aligned_loss
from occamkit.distributions import Categorical
from occamkit.errors import InputError
from occamkit.workflow.decisions._costs import (
    is_referral,
    spelled_class,
    spelled_costs,
    warn_of_lost_classes,
)
from occamkit.workflow.targets._target import Target


@dataclass(frozen=True)
class Rule:
    """Take the decision of least expected cost. Without `costs`, every mistake costs 1.

    classes : as the training table spelled them.
    positive : of two classes, the one that sensitivity and odds refer to.
    """

    classes: tuple[str, ...]
    costs: LossMatrix | None = None
    refer_cost: float | None = None
    positive: str | None = None

    @property
    def has_costs(self) -> bool:
        return self.costs is not None or self.refer_cost is not None

    @property
    def loss(self) -> LossMatrix:
        """The costs, with their rows in the order of `classes`."""
        return aligned_loss(self._dist(np.eye(len(self.classes))), self.costs)

    def decide(self, probs: Array) -> NDArray[Any]:
        return decide(self._dist(probs), self.costs, refer_cost=self.refer_cost)

    def describe(self) -> dict[str, Any]:
        """Return the rule as plain values. `bands` is None for more than two classes."""
        return {
            "costs": self.loss.to_dict(),
            "refer_cost": self.refer_cost,
            "positive_class": self.positive,
            "bands": None if self.positive is None else self._bands(),
            "referral_pays_below": self._greatest_risk(),
        }

    def _bands(self) -> list[dict[str, Any]]:
        """Return the decision for each stretch of the positive class's probability."""
        order = slice(None, None, 1 if self.positive == self.classes[1] else -1)
        # Each decision's expected cost is a line in that probability, and referral's is level.
        lines = self.loss.costs[order].T.tolist()
        if self.refer_cost is not None:
            lines.append([self.refer_cost] * 2)
        crossings = {
            round((a0 - b0) / ((a0 - b0) - (a1 - b1)), 12)
            for (a0, a1), (b0, b1) in combinations(lines, 2)
            if np.sign(a0 - b0) * np.sign(a1 - b1) < 0
        }
        stretches = list(pairwise(sorted({0.0, 1.0, *crossings})))
        middles = np.mean(stretches, axis=1)
        made = self.decide(np.column_stack([1 - middles, middles])[:, order]).tolist()
        bands = []
        for decision, pairs in groupby(zip(made, stretches, strict=True), key=lambda p: p[0]):
            ends = [end for _, stretch in pairs for end in stretch]
            bands.append({"decision": decision, "from": ends[0], "to": ends[-1]})
        return bands

    def _greatest_risk(self) -> float:
        """Return the greatest expected cost of the best decision, over all probabilities."""
        costs = self.loss.costs
        (k, m), scale = costs.shape, float(np.abs(costs).max()) or 1.0
        best = linprog(
            np.append(np.zeros(k), -1),
            A_ub=np.column_stack([-costs.T / scale, np.ones(m)]),
            b_ub=np.zeros(m),
            A_eq=[[1] * k + [0]],
            b_eq=[1],
            bounds=[(0, 1)] * k + [(None, None)],
        )
        return 0.0 - scale * float(best.fun)

    def _dist(self, probs: Array) -> Categorical:
        return Categorical(probs, np.array(self.classes, dtype=object))


def choose_rule(
    target: Target,
    saved: Rule | None,
    costs: Any = None,
    refer_cost: float | None = None,
    positive: Any = None,
) -> Rule | None:
    """Return the saved rule with each part that is given replaced; None for a numeric target.

    An infinite `refer_cost` means no referral.
    """
    name, classes = target.column.name, target.column.levels
    if target.classes is None:
        if any(given is not None for given in (costs, refer_cost, positive)):
            raise InputError(
                f"Costs and a positive class apply to classes, but {name} is a number. "
                "Leave them out, or fit with --task classification."
            )
        return None
    rule = saved or Rule(classes)
    if costs is not None:
        rule = replace(rule, costs=spelled_costs(target, costs))
        if any(is_referral(decision, classes) for decision in rule.loss.decisions):
            rule = replace(rule, refer_cost=None)  # The new costs price referral themselves.
    if refer_cost is not None:
        rule = replace(rule, refer_cost=None if refer_cost == math.inf else refer_cost)
    rule.decide(np.eye(len(classes)))  # Refuses what a prediction would.
    if costs is not None:
        warn_of_lost_classes(rule.loss)
    if rule.refer_cost is not None:
        rule = replace(rule, refer_cost=float(rule.refer_cost))

    if positive is not None:
        if len(classes) > 2:
            raise InputError(
                f"{name} has {len(classes)} classes, and each is scored against the rest in turn. "
                "Leave out --positive."
            )
        if (spelled := spelled_class(target, positive)) not in classes:
            raise InputError(
                f"{name} has no class {positive!r}. Choose {classes[0]!r} or {classes[1]!r}."
            )
        return replace(rule, positive=spelled)
    if rule.positive is None and len(classes) == 2:
        return replace(rule, positive=_dearer_to_miss(rule.loss))
    return rule


def _dearer_to_miss(loss: LossMatrix) -> str:
    """Return the class for which the decision matters more; in a tie, the second."""
    first, second = np.ptp(loss.costs, axis=1)
    return str(loss.classes[int(second >= first)])
