"""Short answers to the questions of how good a model is, and whether its uncertainty is honest."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from occamkit._numerals import amount, count, percent
from occamkit._types import Array, Indices, Mask
from occamkit.workflow.text import in_words

_FEW_ROWS = 30
# A gap must exceed both chance, in standard deviations, and a size that could matter.
_CHANCE, _LEAST_GAP = 2.5, 0.015
_SHARE_REFERRED = 0.2
_TOO_FEW = "There are too few rows to tell."


def quality_verdict(about: Mapping[str, Any]) -> str:
    """about : `TableModel.describe()`."""
    if checks := about.get("checks"):
        each = (
            f"For {one['serves']}, {_facts(one['evaluation'], about['unit'])}." for one in checks
        )
        return " ".join(each)
    facts = _facts(about["evaluation"], about["unit"])
    return f"I{facts[1:]}." if about["beats_guessing"] else f"No better than guessing: {facts}."


def _facts(scores: Mapping[str, Any], unit: str | None) -> str:
    if "concordance" in scores:
        facts = (
            f"it puts {percent(scores['concordance'])} of pairs of rows in the right order "
            "(concordance), against 50% by chance"
        )
    elif "rmse" in scores:
        ours, theirs = amount(scores["rmse"], unit), amount(scores["baseline_rmse"], unit)
        facts = (
            f"its typical error (RMSE) is {ours}, against {theirs} for always predicting the "
            "average"
        )
    else:
        ours, theirs = percent(scores["accuracy"]), percent(scores["baseline_accuracy"])
        facts = (
            f"it is right {ours} of the time, against {theirs} for always predicting the most "
            "common class"
        )
    return facts


def intervals_verdict(coverage: Sequence[tuple[float, float]], rows: int, censored: int) -> str:
    """coverage : pairs of a stated level and the share of rows that its intervals held."""
    faults: dict[str, list[str]] = {}
    for level, achieved in coverage:
        if _is_real_gap(achieved - level, level * (1 - level), rows):
            fault = "too narrow" if achieved < level else "wider than necessary"
            faults.setdefault(fault, []).append(percent(level))
    if faults:
        clauses = (f"the {in_words(levels)} intervals were {f}" for f, levels in faults.items())
        return f"With care: {', and '.join(clauses)}."
    if rows - censored < _FEW_ROWS:
        return "Too few rows have a measured value to tell." if censored else _TOO_FEW
    return (
        "Yes, on average: the intervals contained the observed value about as often as they state."
    )


def probabilities_verdict(observed: Indices, probs: Array) -> str:
    """Compare the probability of the predicted class with how often that class was right."""
    sureness, rows = probs.max(axis=1), len(probs)
    stated, right = sureness.mean(), (probs.argmax(axis=1) == observed).mean()
    facts = (
        f"gave its predicted class a probability of {percent(stated)} on average, "
        f"and was right {percent(right)} of the time"
    )
    if _is_real_gap(right - stated, (sureness * (1 - sureness)).mean(), rows):
        fault = "overconfident" if right < stated else "underconfident"
        return f"With care: the model is {fault}. It {facts}."
    return _TOO_FEW if rows < _FEW_ROWS else f"Yes, on the whole: the model {facts}."


def referral_verdict(sureness: Array, wrong: Mask) -> str:
    """Say how many of the mistakes lie in the least sure fifth of the rows."""
    if not wrong.any():
        return "It made no mistake on these rows, so there was nothing to gain."
    # Rows that are equally sure cannot be parted.
    referred = sureness < np.quantile(sureness, _SHARE_REFERRED)
    if not referred.any():
        return "No: it is about equally sure of every row."
    if not wrong[~referred].any():
        referred = sureness <= sureness[wrong].max()
    caught = f"{wrong[referred].sum():,} of its {count(wrong.sum(), 'mistake')}"
    return (
        f"Referring the least sure {percent(referred.mean())} of the rows would have caught "
        f"{caught if wrong[~referred].any() else 'every mistake'}."
    )


def _is_real_gap(gap: float, row_variance: float, rows: int) -> bool:
    return abs(gap) > max(_CHANCE * math.sqrt(max(row_variance, 0) / rows), _LEAST_GAP)
