"""The sections on a classifier's decisions, and on a model that is an equation."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from occamkit.workflow.equation import (
    comparison_sentences,
    equation_notes,
    equation_tables,
    formula,
    term_meaning,
)
from occamkit.workflow.text import estimate_text, rule_sentences, undecided_sentences


def rule_section(about: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return None for a number, and for a classifier that was saved without these scores."""
    scores, rule = about["evaluation"], about["rule"]
    if "positive_class" not in scores and "by_class" not in scores:
        return None
    if about["task"] == "ordinal" and not rule and "by_class" in scores:
        return None  # One grade against those on both sides of it is no question that anyone asks.
    return {
        "sentences": rule_sentences(rule) if rule else [],
        "estimate": partial(estimate_text, scores),
        "by_class": [
            (one["positive_class"], partial(estimate_text, one))
            for one in scores.get("by_class", ())
        ],
        "undecided": undecided_sentences(scores),
    }


def equation_section(about: Mapping[str, Any]) -> dict[str, Any] | None:
    if not (equation := about["equation"]):
        return None
    return {
        "formula": "\n".join(formula(equation)),
        "notes": equation_notes(equation),
        "tables": list(equation_tables(equation)),
        "meaning": term_meaning(equation),
        "comparison": comparison_sentences(about),
    }
