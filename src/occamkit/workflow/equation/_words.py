"""An equation, and what it gives up, in words. They are made from `TableModel.describe()`."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from occamkit._numerals import amount, percent, score
from occamkit.workflow.equation._family_words import (
    family_lines,
    family_notes,
    ratio_meaning,
    ratio_title,
)

Facts = Mapping[str, Any]
Row = tuple[str, str, str]

_MOST_IN_A_SUMMARY = 8


def formula(equation: Facts) -> list[str]:
    """Return the lines of the equation, a term to each."""
    outputs, reference = equation["outputs"], equation["reference_class"]
    symbols = ["z"] if len(outputs) == 1 else [f"z{i + 1}" for i in range(len(outputs))]
    while {one["name"] for one in equation["inputs"]} & set(symbols):
        symbols = [f"z{symbol}" for symbol in symbols]
    lines, family = [], equation.get("family")
    for symbol, output in zip(symbols, outputs, strict=True):
        constant, *terms = output["terms"]
        left = equation["target"] if reference is None and not family else symbol
        lines.append(f"{left} = {_exact(constant['rounded'])}")
        lines += [
            f"    {'+-'[t['rounded'] < 0]} {_exact(abs(t['rounded']))} × {t['label']}"
            for t in terms
        ]
    if family:
        return [*lines, *family_lines(family, equation["target"], symbols[0])]
    if reference is None:
        return lines
    if len(outputs) == 1:
        return [*lines, f"probability of “{outputs[0]['class']}” = 1 / (1 + exp(-{symbols[0]}))"]
    return [
        *lines,
        f"total = 1 + {' + '.join(f'exp({symbol})' for symbol in symbols)}",
        f"probability of “{reference}” = 1 / total",
        *(
            f"probability of “{output['class']}” = exp({symbol}) / total"
            for symbol, output in zip(symbols, outputs, strict=True)
        ),
    ]


def equation_notes(equation: Facts) -> list[str]:
    """Say how to apply the equation to any row, and what its intervals assume."""
    inputs, terms = equation["inputs"], equation["outputs"][0]["terms"]

    def listing(key: str, joint: str) -> str:
        pairs = ((one["name"], one[key]) for one in inputs if one.get(key) is not None)
        return "; ".join(f"{n} {joint} {v if isinstance(v, str) else _exact(v)}" for n, v in pairs)

    notes = []
    if units := listing("unit", "in"):
        notes.append(f"Units: {units}.")
    if any(term["kind"] in ("level", "missing") for term in terms):
        notes.append("A statement in square brackets is 1 if it is true, and 0 if not.")
    if references := listing("reference", "is"):
        notes.append(f"Reference levels, which add nothing: {references}.")
    if starts := listing("start", "from"):
        notes.append(f"days(…) counts days, with their fractions: {starts}.")
    if fills := listing("fill", "="):
        notes.append(f"For a missing cell, use its column's average: {fills}.")
    if codes := listing("missing_codes", "="):
        notes.append(f"These count as missing: {codes}.")
    if averages := [term["label"] for term in terms if not term["estimated"]]:
        notes.append(
            "These terms are averages of other terms, not estimates of their own: "
            f"{'; '.join(averages)}."
        )
    if equation.get("is_bounded"):
        notes.append("Near a bound, predictions differ from the equation, which can cross it.")
    if any(term["lower"] is None for term in terms):
        notes.append(
            "A term without an interval is collinear with other terms, so these rows cannot "
            "estimate it."
        )
    if family := equation.get("family"):
        notes += family_notes(family, equation["target"])
    if method := equation.get("missing_cells"):
        notes.append(
            "Filling missing cells with one value biases coefficients, so the estimates and their "
            f"intervals come from {method}. They can differ from the equation's own "
            "coefficients, which are for predicting."
        )
    if _is_mixed(equation):
        fitted = (
            "by least squares"
            if equation["prior"] == "flat"
            else "with a prior that shrinks its coefficients"
        )
        notes.append(
            f"The equation is fitted {fitted}, to predict for a new group. The estimates are a "
            "mixed model's, as in occamkit compare, and their intervals allow for the groups."
        )
        return notes
    flat = "linear-flat" if equation["reference_class"] is None else "logistic-flat"
    # An equation of format 2, which lacks this key, has the posterior's own intervals.
    intervals = "but not their intervals" if "reveals_rows" in equation else "with their intervals"
    prior = (
        "The prior is flat, so these are the classical estimates."
        if equation["prior"] == "flat"
        else (
            f"A prior, tuned to the data, shrinks the coefficients towards 0, {intervals}. For "
            f"the classical estimates, use --models {flat}."
        )
    )
    if method:
        prior = ""
    rows = "allow for the groups" if equation.get("groups") else "treat the rows as independent"
    if equation.get("is_in_time"):
        rows = "allow for correlation between rows that are close in time"
    return [*notes, f"{prior} The intervals {rows}.".lstrip()]


def equation_tables(equation: Facts) -> Iterator[tuple[Row, list[Row]]]:
    """Yield a header and rows for each output: its coefficients, or its odds ratios."""
    reference, outputs = equation["reference_class"], equation["outputs"]
    for output in outputs:
        keys, terms = (
            ("coefficient", "lower", "upper"),
            [t for t in output["terms"] if t["estimated"]],
        )
        title = "Coefficient"
        if "estimate" in terms[0]:
            keys, title = ("estimate", "lower", "upper"), "Estimate"
        ratio = None
        if family := equation.get("family"):
            ratio, title = family["ratio"], ratio_title(family)
        elif reference is not None:
            against = f" against “{reference}”" if len(outputs) > 1 else ""
            ratio, title = "odds_ratio", f"Odds ratio of “{output['class']}”{against}"
        if ratio:
            keys, terms = (ratio, f"{ratio}_lower", f"{ratio}_upper"), terms[1:]
        rows = [(_per_unit(term), *_with_interval(*(term[k] for k in keys))) for term in terms]
        yield ("Term", title, "95% interval"), rows


def term_meaning(equation: Facts) -> str:
    """Say how to read a row of the `equation_tables`."""
    if family := equation.get("family"):
        start = ratio_meaning(family, equation["target"])
    elif equation["reference_class"] is None and equation.get("missing_cells"):
        start = "An estimate is the change in the target's average"
    elif equation["reference_class"] is None:
        start = "A coefficient is added to the prediction"
    else:
        start = "An odds ratio multiplies the odds"
    return f"{start} when its term rises by 1 and the others stay as they are."


def term_sentences(equation: Facts) -> list[str]:
    """Give a summary the first terms, if their sizes are what the user is likely to be after."""
    if not (equation.get("family") or _is_mixed(equation)):
        return []
    rows = [row for row in next(equation_tables(equation))[1] if row[0] != "constant"]
    sentences = [f"{term}: {value} (95% interval {ends})." for term, value, ends in rows]
    if len(rows) > _MOST_IN_A_SUMMARY:
        left = len(rows) - _MOST_IN_A_SUMMARY + 1
        sentences[-left:] = [f"The equation has {left:,} more terms."]
    return sentences


def comparison_sentences(description: Facts) -> list[str]:
    """Say what an equation gives up against the full model."""
    comparison = description["comparison"]
    if comparison is None:
        return ["It was not compared with the full model."]
    ours, full, unit = description["evaluation"], comparison["evaluation"], description["unit"]
    loss, lower, upper = (comparison[f"log_score_loss{end}"] for end in ("", "_lower", "_upper"))
    verdict = "The equation predicts as well as the full model, within chance."
    if lower > 0:
        verdict = "The full model is clearly better."
    elif upper < 0:
        verdict = "The equation is better than the full model."
    if "concordance" in ours:
        theirs, own = percent(full["concordance"]), percent(ours["concordance"])
        facts = f"puts {theirs} of the pairs in the right order, and the equation {own}"
    elif "rmse" in ours:
        theirs, own = amount(full["rmse"], unit), amount(ours["rmse"], unit)
        facts = f"has a typical error (RMSE) of {theirs}, and the equation {own}"
    else:
        theirs, own = percent(full["accuracy"]), percent(ours["accuracy"])
        facts = f"is right {theirs} of the time, and the equation {own}"
    way, (least, most) = ("higher", (-upper, -lower)) if loss < 0 else ("lower", (lower, upper))
    sentences = [
        f"{verdict} On the same held-out rows, the full model {facts}.",
        f"The equation's log score is {way} by {score(abs(loss), 3)} (95% interval "
        f"{score(least, 3)} to {score(most, 3)}): {score(ours['log_score'], 3)} against "
        f"{score(full['log_score'], 3)}.",
    ]
    if "mean_cost" in ours:
        sentences.append(
            f"The rule's mean cost is {amount(full['mean_cost'])} with the full model, and "
            f"{amount(ours['mean_cost'])} with the equation."
        )
    return sentences


def _is_mixed(equation: Facts) -> bool:
    return bool(equation.get("is_mixed", "estimate" in equation["outputs"][0]["terms"][0]))


def _exact(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")


def _per_unit(term: Facts) -> str:
    return term["label"] + {"number": ", per unit", "days": ", per day"}.get(term["kind"], "")


def _with_interval(value: float, lower: float | None, upper: float | None) -> tuple[str, str]:
    """Give enough digits to tell the interval's ends apart, and at least three."""
    if lower is None or upper is None:
        return f"{value:.3g}", "none"
    ratio = abs(value) / (upper - lower) if lower < upper < math.inf else 0
    digits = min(3 + math.floor(math.log10(max(3 * ratio, 1))), 12)
    middle, low, high = (f"{x:#.{digits}g}".removesuffix(".") for x in (value, lower, upper))
    return middle, f"{low} to {high}"
