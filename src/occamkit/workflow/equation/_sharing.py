"""What an equation's file leaves out, so that it holds nothing of any one row."""

from collections.abc import Iterable
from dataclasses import replace

from occamkit.workflow.insights import Insights
from occamkit.workflow.stacking._ensemble import Ensemble

# The notes that quote a cell: a far value, and labels that are seen once.
_QUOTING = (", but mostly between ", " has values too rare to learn from: ")


def insights_to_share(insights: Insights) -> Insights:
    """Keep the importances. Odd rows are rows, and an effect is traced through real values."""
    return replace(insights, effects=(), odd_rows=(), next_rows=())


def notes_to_share(notes: Iterable[str]) -> tuple[str, ...]:
    return tuple(note for note in notes if not any(words in note for words in _QUOTING))


def forget_sums(ensemble: Ensemble) -> None:
    """Drop what only `partial_fit` needs. Of few rows, it is those rows in other coordinates."""
    for member in ensemble.members:
        vars(member.model).pop("moments_", None)
