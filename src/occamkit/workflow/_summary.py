"""A model's description in words that need no training in statistics."""

import math
import textwrap
from collections.abc import Mapping
from typing import Any

# Below this gain in log score, the inputs add nothing that is worth the name.
_NO_GAIN = 0.02


def evaluation_sentences(
    scores: Mapping[str, float], target: str, unit: str | None = None
) -> list[str]:
    """Say how good predictions were, given a model's `evaluation_` or the result of `evaluate`."""
    if "rmse" in scores:
        ours, theirs = (
            f"{_rounded(scores[key])} {unit or ''}".rstrip() for key in ("rmse", "baseline_rmse")
        )
        sentences = [
            f"Predictions of {target} are typically off by {ours}. "
            f"Always guessing the average is off by {theirs}.",
            f"The 95% intervals held the true value {_percent(scores['coverage'])} of the time"
            f"{_coverage_verdict(scores['coverage'], scores['rows'])}.",
        ]
    else:
        sentences = [
            f"The predicted {target} was right {_percent(scores['accuracy'])} of the time. Always "
            f"guessing the commonest class is right {_percent(scores['baseline_accuracy'])} of "
            "the time.",
            f"The true class typically got a probability of {math.exp(scores['log_score']):.0%}, "
            f"against {math.exp(scores['baseline_log_score']):.0%} from guessing.",
        ]
    if scores["log_score"] < scores["baseline_log_score"] + _NO_GAIN:
        sentences.append("Overall, the model is no better than guessing.")
    return sentences


def summary_text(description: Mapping[str, Any], width: int = 88) -> str:
    """Lay out `TableModel.describe()` as a few short paragraphs."""
    scores, n_inputs = description["evaluation"], len(description["inputs"])
    blend = sorted(description["candidates"], key=lambda result: -result["weight"])
    shares = [f"{one['weight']:.0%} {one['name']}" for one in blend if one["weight"] >= 0.005]
    notes = list(description["notes"])
    if description["contains_training_rows"]:
        notes.append("The saved model contains training rows: share it as you would the data.")

    def paragraph(text: str, indent: str = "") -> str:
        hanging = " " * len(indent)
        return textwrap.fill(text, width, initial_indent=indent, subsequent_indent=hanging)

    sentences = evaluation_sentences(scores, description["target"], description["unit"])
    lines = [
        paragraph(
            f"A model of {description['target']} from {n_inputs:,} "
            f"input{'s' * (n_inputs != 1)} and {description['rows']:,} rows: {', '.join(shares)}."
        ),
        "",
        paragraph(f"Checked on {scores['rows']:,} unseen rows ({description['check']}):"),
        *(paragraph(sentence, "  - ") for sentence in sentences),
    ]
    if notes:
        lines += ["", "Notes:", *(paragraph(note, "  - ") for note in notes)]
    return "\n".join(lines)


def _coverage_verdict(coverage: float, rows: float) -> str:
    chance = max(2.5 * math.sqrt(0.95 * 0.05 / rows), 0.015)
    if coverage < 0.95 - chance:
        return ", so they are too narrow"
    if coverage > 0.95 + chance:
        return ", so they are wider than they need be"
    return ", as they should" if rows >= 30 else ", but so few rows prove little"


def _percent(share: float) -> str:
    """Never round a result with errors up to 100%."""
    return f"{math.floor(share * 1000) / 10}%" if 0.99 < share < 1 else f"{share:.0%}"


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}" if 1000 <= value < 1e12 else f"{value:.3g}"
