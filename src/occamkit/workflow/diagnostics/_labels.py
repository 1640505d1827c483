"""Labels that occur once, as misspellings do, or that are too many to use."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from occamkit.tables._text import quoted
from occamkit.workflow._notes import Note
from occamkit.workflow.encoding._features import MAX_LEVELS, CategoryFeature, Feature

_ALIKE, _MOST_SHOWN = 0.75, 4


def notes_on_labels(features: Iterable[Feature]) -> Iterator[Note]:
    for feature in features:
        if not isinstance(feature, CategoryFeature):
            continue
        name = feature.column.name
        if len(feature.column.levels) > MAX_LEVELS:
            text = (
                f"{name} has over {MAX_LEVELS} levels, so the rarer ones are treated as new "
                "levels, with no effect of their own."
            )
            yield Note("many-levels", text, columns=(name,))
        elif singles := _single_labels(feature):
            more = f" and {len(singles) - _MOST_SHOWN} more" * (len(singles) > _MOST_SHOWN)
            text = f"{name} has labels that occur once: {', '.join(singles[:_MOST_SHOWN])}{more}."
            yield Note("single-levels", text, quotes_data=True, columns=(name,))


def _single_labels(feature: CategoryFeature) -> list[str]:
    """Return them as a note shows them, with probable misspellings first."""
    # Labels with other digits, such as "plot 11" and "plot 12", are meant to differ.
    repeated: dict[str, list[str]] = defaultdict(list)
    for level in filter(None, feature.levels[: feature.n_repeated]):
        repeated[re.sub(r"\D", "", level)].append(level)
    misspelt, others = [], []
    for level in filter(None, feature.levels[feature.n_repeated :]):
        if matches := get_close_matches(level, repeated[re.sub(r"\D", "", level)], 1, _ALIKE):
            misspelt.append(f"{quoted(level)} (a misspelling of {quoted(matches[0])}?)")
        else:
            others.append(quoted(level))
    return misspelt + others
