"""A comparison in words that need no training in statistics."""

import math
import textwrap
from typing import TYPE_CHECKING

from occamkit._caller import spell_option
from occamkit._numerals import count, score
from occamkit._terminal import escape_controls
from occamkit.workflow.text._summary import in_words, section_text

if TYPE_CHECKING:
    from occamkit.workflow.compare._results import Difference, TreatmentComparison

_MOST_SENTENCES, _WIDTH = 6, 88


def comparison_text(found: "TreatmentComparison") -> str:
    sections = {
        "The intervals:": _assumptions(found),
        "Notes:": [*found.warnings, *(n for n in found.notes if n not in found.warnings)],
    }
    parts = [
        "\n".join(textwrap.fill(one, _WIDTH, break_on_hyphens=False) for one in _verdicts(found)),
        _table(found),
        *(section_text(title, sentences) for title, sentences in sections.items() if sentences),
    ]
    return escape_controls("\n\n".join(parts))


def _verdicts(found: "TreatmentComparison") -> list[str]:
    differences = found.differences
    if len(differences) <= _MOST_SENTENCES:
        return [_verdict(found, one) for one in differences]
    higher, lower = sum(d.lower > 0 for d in differences), sum(d.upper < 0 for d in differences)
    return [
        f"Against {found.by} {differences[0].reference}, {found.target} is clearly higher with "
        f"{higher:,} of the {len(differences):,} others, and clearly lower with {lower:,}."
    ]


def _verdict(found: "TreatmentComparison", one: "Difference") -> str:
    def shown(value: float) -> str:
        return _number(abs(value), _narrowest(found))

    unit, interval = f" {found.unit}" if found.unit else "", f"{_share(found.level)} interval"
    way = "higher" if one.estimate >= 0 else "lower"
    size = f"{shown(one.estimate)}{unit} {way}"
    if one.lower > 0 or one.upper < 0:
        least, most = map(shown, sorted((one.lower, one.upper), key=abs))
        return (
            f"With {found.by} {one.level}, {found.target} is {size} than with {one.reference} "
            f"({interval} {least} to {most})."
        )
    return (
        f"With {found.by} {one.level}, {found.target} does not clearly differ from that with "
        f"{one.reference}: it is {size}, but could be from {shown(one.lower)} lower to "
        f"{shown(one.upper)} higher."
    )


def _table(found: "TreatmentComparison") -> str:
    width = _narrowest(found)
    mean = "Adjusted mean" if found.covariates else "Mean"
    rows = [[found.by, "Rows", mean, "Difference", f"{_share(found.level)} interval", "p"]]
    for average, one in zip(found.means, (None, *found.differences), strict=True):
        cells = ["reference", "", ""]
        if one:
            middle, low, high = (_number(x, width) for x in (one.estimate, one.lower, one.upper))
            p_value = "<0.001" if one.p_value < 0.001 else f"{one.p_value:.3f}"
            cells = [middle, f"{low} to {high}", p_value]
        rows.append([average.level, count(average.rows), _number(average.estimate, width), *cells])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join(["", name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in rows
    )


def _assumptions(found: "TreatmentComparison") -> list[str]:
    sentences = [
        f"They treat the {count(len(found.observed), 'row')} as independent. If some belong "
        f"together, as pairs, blocks or repeats do, name that column in {spell_option('groups')}."
    ]
    if found.groups:
        layers = (f"{count(one.groups, 'group')} of {one.name}" for one in found.groups)
        sentences = [f"They allow for {', and within them '.join(layers)}."]
    if found.varying_effect:
        sentences.append(
            f"The effect of {found.by} may differ from one group to the next, so they are for its "
            "average, and repeats within a group count for less."
        )
    if found.noise_variance is None:
        sentences.append(f"They let each {found.by} have its own variance.")
    if found.covariates:
        sentences.append(
            f"They are adjusted for {in_words(found.covariates)}. Name in "
            f"{spell_option('ignore')} any column that {found.by} could have changed."
        )
    if (n := len(found.differences)) > 1:
        miss = (1 - found.level) / n
        decimals = 1 - math.floor(math.log10(miss))
        joint = math.ceil(round((1 - miss) * 10**decimals, 6)) / 10**decimals
        sentences.append(
            f"Each is a {_share(found.level)} interval on its own. To be as sure of "
            f"{'both' if n == 2 else f'all {n:,}'} at once (Bonferroni), set the level to "
            f"{joint:.10g}."
        )
    return sentences


def _narrowest(found: "TreatmentComparison") -> float:
    return min(one.upper - one.lower for one in found.differences)


def _share(level: float) -> str:
    return f"{100 * level:.10g}%"


def _number(value: float, width: float) -> str:
    """Round to the place that gives an interval of this width three digits."""
    decimals = 2 - math.floor(math.log10(width)) if 0 < width < math.inf else 2
    return score(value, max(decimals, 0)) if decimals < 9 else f"{value:.3g}"
