"""A model's description in words that need no training in statistics."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from occamkit._numerals import amount, count, percent
from occamkit.workflow.equation import comparison_sentences, term_meaning, term_sentences
from occamkit.workflow.stacking._scores import beats_guessing
from occamkit.workflow.text._rule_words import rule_sentences, score_sentences

_ROWS_FOR_A_VERDICT = 5
_MOST_NAMED = 4
_WIDTH = 88
_NOTES = "Notes:"

Sections = list[tuple[str, list[str]]]


def evaluation_sentences(
    scores: Mapping[str, Any], target: str, unit: str | None = None, has_errors: bool = False
) -> list[str]:
    """Say how good predictions were, given a model's `evaluation_` or the result of `evaluate`."""
    if "concordance" in scores:
        sentences = [
            f"The concordance for {target} is {percent(scores['concordance'])}: it put that share "
            "of the comparable pairs of rows in the right order. Chance gives 50%.",
            _coverage_sentence(scores, "true value"),
        ]
    elif "rmse" in scores:
        ours, theirs = amount(scores["rmse"], unit), amount(scores["baseline_rmse"], unit)
        sentences = [
            f"The typical error (RMSE) in {target} is {ours}. Always predicting the average gives "
            f"{theirs}.",
            _coverage_sentence(scores, "measurement" if has_errors else "true value"),
        ]
    else:
        ours, theirs = (percent(math.exp(scores[k])) for k in ("log_score", "baseline_log_score"))
        sentences = [
            f"The predicted {target} was right {percent(scores['accuracy'])} of the time "
            "(accuracy). Always predicting the most common class gives "
            f"{percent(scores['baseline_accuracy'])}.",
            f"The true class got a probability of {ours} (geometric mean). The classes' "
            f"frequencies alone give {theirs}.",
        ]
    if scores["rows"] < _ROWS_FOR_A_VERDICT:
        sentences.append("That is too few rows to judge the model by.")
    elif not beats_guessing(scores):
        sentences.append(
            "It is no better than guessing: allowing for chance, its log score does not beat "
            "that of a baseline that ignores the inputs."
        )
    return sentences


def importance_sentence(importance: Sequence[Mapping[str, Any]]) -> str:
    """Name the inputs that matter most, given `describe()["importance"]`."""
    clear = [one["name"] for one in importance if one["clear"]]
    if not clear:
        return "No single input could be shown to matter."
    if len(clear) == 1:
        return f"Only {clear[0]} could be shown to matter."
    first, *others = clear[:_MOST_NAMED]
    n_more = len(clear[_MOST_NAMED:])
    more = {0: "", 1: " One other matters too."}.get(n_more, f" {n_more:,} others matter too.")
    return f"{first} matters most, then {in_words(others)}.{more}"


def split_notes(description: Mapping[str, Any]) -> tuple[list[str], list[str]]:
    """Return the warnings, which put the scores in doubt, and the other notes."""
    warnings = description["warnings"]
    return warnings, [note for note in description["notes"] if note not in warnings]


def in_words(items: Sequence[str]) -> str:
    """Return "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def check_sections(description: Mapping[str, Any]) -> Sections:
    """Say how good the model was in each of its checks, beginning with that of `evaluation`."""
    checks = description.get("checks") or [description]
    about = description["target"], description["unit"], description["has_errors"]
    sections: Sections = []
    for one in sorted(checks, key=lambda one: one["check"] != description["check"]):
        scores = one["evaluation"]
        opening = f"For {one['serves']}, cross-validated" if "serves" in one else "Cross-validated"
        sentences = evaluation_sentences(scores, *about)
        if sections:
            sentences.append(f"Predictions for such rows use {_shares(one['weights'])}.")
        sections.append((f"{opening} on {scores['rows']:,} rows ({one['check']}):", sentences))
    return sections


def _shares(weights: Mapping[str, float]) -> str:
    names = sorted(weights, key=lambda name: -weights[name])
    return ", ".join(f"{weights[name]:.0%} {name}" for name in names if weights[name] >= 0.005)


def summary_parts(description: Mapping[str, Any]) -> tuple[str, Sections]:
    """Return an opening sentence, and titled lists of sentences, for `TableModel.describe()`."""
    scores, n_inputs = description["evaluation"], len(description["inputs"])
    shares = _shares({one["name"]: one["weight"] for one in description["candidates"]})
    warnings, notes = split_notes(description)
    rule, equation = description.get("rule"), description.get("equation")
    if not description["contains_training_rows"]:
        notes.append("The saved model is an equation, and holds no training rows.")
    elif equation:
        notes.append(
            "In effect, the saved model contains training rows: they could be recovered from its "
            "covariances, because there are few rows for each input or one row is extreme. Share "
            "it only as you would share the data."
        )
    else:
        notes.append(
            "The saved model contains training rows, whole or in part. Share it only as you "
            "would share the data."
        )
    importance = description.get("importance") if n_inputs > 1 else None
    terms = [(term_meaning(equation)[:-1] + ":", term_sentences(equation))] if equation else []

    opening = (
        f"A model of {description['target']} from {count(n_inputs, 'input')} and "
        f"{description['rows']:,} rows. The candidate models and their weights: {shares}."
    )
    sections = [
        ("Read this first:", warnings),
        *check_sections(description),
        ("The rule:", rule_sentences(rule) if rule else []),
        ("The rule on the held-out rows:", score_sentences(scores) if rule else []),
        *terms,
        ("Against the full model:", comparison_sentences(description) if equation else []),
        ("Inputs:", [importance_sentence(importance)] if importance else []),
        (_NOTES, notes),
    ]
    return opening, [(title, sentences) for title, sentences in sections if sentences]


def summary_chapters(description: Mapping[str, Any]) -> list[tuple[str, Sections]]:
    """Return the `summary_parts` of each target. What holds for all of several is said once."""
    if "targets" not in description:
        return [summary_parts(description)]
    each = [summary_parts(one) for one in description["targets"].values()]
    notes = [dict(sections).get(_NOTES, []) for _, sections in each]
    common = [note for note in notes[0] if all(note in own for own in notes)]
    chapters = []
    for opening, sections in each:
        own = [(title, [x for x in lines if x not in common]) for title, lines in sections]
        chapters.append((opening, [(title, lines) for title, lines in own if lines]))
    names = in_words(description["target"])
    closing = f"One model predicts {names}. None of them is an input to another."
    return [*chapters, (closing, [("Notes on all of them:", common)] if common else [])]


def summary_text(description: Mapping[str, Any], width: int = _WIDTH) -> str:
    """Lay out `TableModel.describe()` as a few short paragraphs."""
    paragraphs = []
    for opening, sections in summary_chapters(description):
        paragraphs.append(textwrap.fill(opening, width, break_on_hyphens=False))
        paragraphs += [section_text(title, sentences, width) for title, sentences in sections]
    return "\n\n".join(paragraphs)


def plans_in_words(plans: Mapping[str, str]) -> str:
    """Join the plans of the targets, by name. Those that are alike are said once."""
    if len(plans) == 1:
        return next(iter(plans.values()))
    targets_of: dict[str, list[str]] = {}
    for target, plan in plans.items():
        targets_of.setdefault(plan, []).append(target)
    return " ".join(
        f"For {'each of ' * (len(targets) > 1)}{in_words(targets)}, {plan}"
        for plan, targets in targets_of.items()
    )


def section_text(title: str, sentences: Sequence[str], width: int = _WIDTH) -> str:
    bullet = textwrap.TextWrapper(
        width, initial_indent="  - ", subsequent_indent="    ", break_on_hyphens=False
    )
    return "\n".join([textwrap.fill(title, width), *map(bullet.fill, sentences)])


def _coverage_sentence(scores: Mapping[str, Any], held: str) -> str:
    coverage, due = scores["coverage"], scores.get("expected_coverage", 0.95)
    verdict = _coverage_verdict(coverage, due, max(scores["rows"] - scores.get("censored", 0), 1))
    sentence = (
        f"The 95% prediction intervals contained the {held} {percent(coverage)} of the "
        f"time{verdict}."
    )
    if scores.get("censored"):
        return (
            f"{sentence} For a censored row, this counts the probability that its true value is "
            "inside."
        )
    if due >= 0.955:
        return (
            f"{sentence} Because their ends are whole numbers, they are expected to contain "
            f"{percent(due)}."
        )
    return sentence


def _coverage_verdict(coverage: float, due: float, rows: float) -> str:
    chance = max(2.5 * math.sqrt(max(due * (1 - due), 0) / rows), 0.015)
    if coverage < due - chance:
        return ", so they are too narrow"
    if coverage > due + chance:
        return ", so they are wider than necessary"
    return ", as they should" if rows >= 30 else ", but these are too few rows to judge by"
