"""How well a rule's decisions find each class, and what they cost."""

from typing import Any

import numpy as np

from occamkit._types import Array, Indices, Mask
from occamkit.decision import REFER
from occamkit.workflow._decisions import is_referral
from occamkit.workflow._intervals import Estimate, area_under_curve, mean_of_outcomes, proportion
from occamkit.workflow._rule import Rule


def rule_scores(rule: Rule, probs: Array, y: Array) -> dict[str, Any]:
    """Score the decisions for `probs` (n, k), given the indices `y` (n,) of the true classes.

    Rows without a verdict, such as referred ones, are left out of sensitivity, specificity and
    the predictive values. The other scores count every row.
    """
    loss, truth = rule.loss, y.astype(int)
    costs, decisions = loss.costs, list(loss.decisions)
    if rule.refer_cost is not None:
        costs = np.column_stack([costs, np.full(len(costs), rule.refer_cost)])
        decisions.append(REFER)
    columns = {name: j for j, name in enumerate(decisions)}
    made = np.array([columns[name] for name in rule.decide(probs).tolist()])
    counts = np.bincount(truth * len(columns) + made, minlength=costs.size).reshape(costs.shape)
    verdicts = _verdicts(rule.classes, decisions, costs)

    def against_the_rest(k: int) -> dict[str, Any]:
        auc = area_under_curve(probs[:, k], truth == k)
        return {"positive_class": rule.classes[k], **_detection(counts, verdicts, k, auc)}

    scores: dict[str, Any]
    if rule.positive is None:
        scores = {"by_class": [against_the_rest(k) for k in range(len(rule.classes))]}
    else:
        scores = against_the_rest(rule.classes.index(rule.positive))
    if rule.has_costs:
        refers = [is_referral(name, rule.classes) for name in decisions]
        scores |= _flat(
            referral_rate=proportion(counts[:, refers].sum(), len(y)) if any(refers) else (0, 0, 0),
            mean_cost=mean_of_outcomes(costs.ravel(), counts.ravel()),
        )
    return scores


def _verdicts(classes: tuple[str, ...], decisions: list[str], costs: Array) -> Mask:
    """Return which decisions (columns) say that a row is of each class (rows).

    A decision that is named after no class speaks for those for which it is the cheapest.
    """
    named = np.array([[decision == name for decision in decisions] for name in classes])
    actions = np.array([not is_referral(name, classes) for name in decisions])
    cheapest = costs == costs.min(axis=1, keepdims=True, where=actions, initial=np.inf)
    verdicts: Mask = named | (cheapest & actions & ~named.any(axis=0))
    return verdicts


def _detection(counts: Indices, verdicts: Mask, k: int, auc: Estimate) -> dict[str, Any]:
    decided = verdicts.any(axis=0)
    kinds = verdicts[k], decided & ~verdicts[k], ~decided
    found, missed, open_positives = (int(counts[k, kind].sum()) for kind in kinds)
    others = np.delete(counts, k, axis=0)
    alarms, cleared, open_negatives = (int(others[:, kind].sum()) for kind in kinds)
    return {
        "true_positives": found,
        "false_negatives": missed,
        "undecided_positives": open_positives,
        "false_positives": alarms,
        "true_negatives": cleared,
        "undecided_negatives": open_negatives,
        **_flat(
            sensitivity=proportion(found, found + missed),
            specificity=proportion(cleared, cleared + alarms),
            positive_predictive_value=proportion(found, found + alarms),
            negative_predictive_value=proportion(cleared, cleared + missed),
            auc=auc,
        ),
    }


def _flat(**estimates: Estimate) -> dict[str, float | None]:
    return {
        name + suffix: value
        for name, estimate in estimates.items()
        for suffix, value in zip(("", "_lower", "_upper"), estimate, strict=True)
    }
