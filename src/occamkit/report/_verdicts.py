"""Short answers to the question of whether the stated uncertainty can be trusted."""

import math
from collections.abc import Sequence

from occamkit._numerals import percent
from occamkit._types import Array, Indices

_FEW_ROWS = 30
# A gap must exceed both chance, in standard deviations, and a size that could matter.
_CHANCE, _LEAST_GAP = 2.5, 0.015
_TOO_FEW = "There are too few rows to tell."


def intervals_verdict(coverage: Sequence[tuple[float, float]], rows: int) -> str:
    """coverage : pairs of a stated level and the share of rows that its intervals held."""
    faults: dict[str, list[str]] = {}
    for level, achieved in coverage:
        if _is_real_gap(achieved - level, level * (1 - level), rows):
            fault = "too narrow" if achieved < level else "wider than they need be"
            faults.setdefault(fault, []).append(percent(level))
    if faults:
        clauses = (f"the {_listed(levels)} intervals were {f}" for f, levels in faults.items())
        return f"With care: {', and '.join(clauses)}."
    if rows < _FEW_ROWS:
        return _TOO_FEW
    return "Yes, on average: the intervals held the observed value about as often as they state."


def probabilities_verdict(observed: Indices, probs: Array) -> str:
    """Compare the probability of the predicted class with how often that class was right."""
    sureness, rows = probs.max(axis=1), len(probs)
    stated, right = sureness.mean(), (probs.argmax(axis=1) == observed).mean()
    facts = (
        f"gave its predicted class a probability of {percent(stated)} on average, "
        f"and was right {percent(right)} of the time"
    )
    if _is_real_gap(right - stated, (sureness * (1 - sureness)).mean(), rows):
        fault = "too sure of itself" if right < stated else "too cautious"
        return f"With care: the model is {fault}. It {facts}."
    return _TOO_FEW if rows < _FEW_ROWS else f"Yes, on the whole: the model {facts}."


def _is_real_gap(gap: float, row_variance: float, rows: int) -> bool:
    return abs(gap) > max(_CHANCE * math.sqrt(max(row_variance, 0) / rows), _LEAST_GAP)


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
