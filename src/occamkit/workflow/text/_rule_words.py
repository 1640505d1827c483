"""A rule and its scores in words."""

import math
from collections.abc import Mapping
from typing import Any

from occamkit._numerals import amount, count, percent
from occamkit.decision import REFER
from occamkit.workflow.decisions._costs import is_referral

_MOST_COSTS_NAMED = 6
_SHARES = {
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "positive_predictive_value": "positive predictive value",
    "negative_predictive_value": "negative predictive value",
}


def rule_sentences(rule: Mapping[str, Any]) -> list[str]:
    """Say what a rule decides, and why, given `describe()["rule"]`."""
    refer_cost, limit = rule["refer_cost"], rule["referral_pays_below"]
    pays = refer_cost is not None and refer_cost < limit and not math.isclose(refer_cost, limit)
    sentences = [_by_bands(rule) if rule["bands"] else _by_expected_cost(rule, refers=pays)]
    if refer_cost is not None and not pays:
        would = (
            f" Rows would be referred if it cost less than {amount(limit)}." if limit > 0 else ""
        )
        sentences.append(f"Referral never pays at a cost of {refer_cost:g}.{would}")
    return [*sentences, _prices(rule)]


def score_sentences(scores: Mapping[str, Any]) -> list[str]:
    """Say how well the decisions did, given a classifier's `evaluation_` or `evaluate`."""
    if "by_class" in scores:
        sentences = ["Each class is scored against the rest, with 95% intervals in brackets."]
        sentences += [f"“{c['positive_class']}”: {_all_of(c)}." for c in scores["by_class"]]
    elif "positive_class" in scores:
        positive = f"With “{scores['positive_class']}” as positive, and 95% intervals in brackets"
        sentences = [f"{positive}: {_all_of(scores)}."]
    else:
        return []
    if "mean_cost" in scores:
        cost = f"The mean cost is {estimate_text(scores, 'mean_cost')} per row"
        share = f", and {estimate_text(scores, 'referral_rate')} of rows are referred"
        sentences.append(f"{cost}{share if scores['referral_rate_upper'] else ''}.")
    return sentences + undecided_sentences(scores)


def undecided_sentences(scores: Mapping[str, Any]) -> list[str]:
    """Say how the rows that got no verdict count, if there are any."""
    one = scores["by_class"][0] if "by_class" in scores else scores
    n_open = one["undecided_positives"] + one["undecided_negatives"]
    if not n_open:
        return []
    n_referred = round(scores["referral_rate"] * scores["rows"])
    how = (
        "referred"
        if n_referred == n_open
        else "referred or given a decision that stands for no class"
    )
    sentences = [
        f"Rows that were {how} ({n_open:,}) count in the AUC and the mean cost, but not in "
        "sensitivity, specificity or the predictive values."
    ]
    if "by_class" not in scores and one["auc"] is not None:
        found, missed = one["true_positives"], one["false_negatives"]
        waiting = one["undecided_positives"]
        sentences.append(
            f"Of the {count(found + missed + waiting, 'row')} of “{one['positive_class']}”, the "
            f"rule found {found:,}, missed {missed:,} and left {waiting:,} undecided."
        )
    return sentences


def estimate_text(scores: Mapping[str, Any], name: str) -> str:
    """Return a score with its interval, such as "88% (76% to 95%)"."""
    if scores[name] is None:
        return "undefined"
    value, lower, upper = (
        {"auc": "{:.3f}".format, "mean_cost": amount}.get(name, percent)(scores[name + suffix])
        for suffix in ("", "_lower", "_upper")
    )
    return f"{value} ({lower} to {upper})"


def _all_of(scores: Mapping[str, Any]) -> str:
    names = _SHARES | {"auc": "AUC"}
    return ", ".join(f"{words} {estimate_text(scores, name)}" for name, words in names.items())


def _by_bands(rule: Mapping[str, Any]) -> str:
    def action(band: Mapping[str, Any]) -> str:
        decision = band["decision"]
        return REFER if is_referral(decision, rule["costs"]) else f"decide “{decision}”"

    first, *rest = rule["bands"]
    if not rest:
        return f"At these costs, always {action(first)}, whatever the model says."
    clauses = [
        f"{action(first)} below {_threshold(first['to'])}",
        *(
            f"{action(band)} between {_threshold(band['from'])} and {_threshold(band['to'])}"
            for band in rest[:-1]
        ),
        f"{action(rest[-1])} above {_threshold(rest[-1]['from'])}",
    ]
    return f"By the probability of “{rule['positive_class']}”: {', '.join(clauses)}."


def _by_expected_cost(rule: Mapping[str, Any], *, refers: bool) -> str:
    refer_cost = rule["refer_cost"]
    if refers and all(min(row.values()) >= refer_cost for row in rule["costs"].values()):
        return "At these costs, always refer, whatever the model says."
    if mistake := _cost_of_every_mistake(rule["costs"]):
        if not refers:
            return "Decide the likeliest class."
        least = _threshold(1 - refer_cost / mistake)
        return f"Decide the likeliest class, but refer unless its probability is above {least}."
    unless = f", but refer unless that is below {refer_cost:g}" if refers else ""
    return f"Take the decision of least expected cost{unless}."


def _cost_of_every_mistake(costs: Mapping[str, Mapping[str, float]]) -> float | None:
    """Return it if decisions are classes, all mistakes cost the same, and nothing else costs."""
    if any(row.keys() != costs.keys() or row[truth] for truth, row in costs.items()):
        return None
    cost, *others = {c for truth, row in costs.items() for name, c in row.items() if name != truth}
    return cost if cost > 0 and not others else None


def _prices(rule: Mapping[str, Any]) -> str:
    prices = [
        f"{cost:g} for deciding “{decision}” when it is “{truth}”"
        for truth, row in rule["costs"].items()
        for decision, cost in row.items()
        if cost
    ]
    if mistake := _cost_of_every_mistake(rule["costs"]):
        prices = [f"{mistake:g} for any mistake"]
    elif len(prices) > _MOST_COSTS_NAMED:
        prices = ["as in the table of costs"]
    if rule["refer_cost"] is not None:
        prices.append(f"{rule['refer_cost']:g} for a referral")
    return f"Costs: {'; '.join(prices) or 'none'}."


def _threshold(probability: float) -> str:
    """Give a percentage, with three digits of its distance from the nearer end."""
    distance = max(100 * min(probability, 1 - probability), 1e-10)
    digits = f"{100 * probability:.{2 - math.floor(math.log10(distance))}f}"
    return f"{digits.rstrip('0').rstrip('.')}%"
