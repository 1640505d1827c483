"""What an equation's file leaves out, so that it holds nothing of any one row."""

from collections.abc import Iterable
from dataclasses import replace

from occamkit.workflow._notes import Note
from occamkit.workflow.insights import Insights
from occamkit.workflow.stacking._ensemble import Ensemble


def insights_to_share(insights: Insights) -> Insights:
    """Keep the importances. Odd rows are rows, and an effect is traced through real values."""
    return replace(insights, effects=(), odd_rows=(), next_rows=())


def notes_to_share(notes: Iterable[Note]) -> tuple[Note, ...]:
    return tuple(note for note in notes if not note.quotes_data)


def forget_sums(ensemble: Ensemble) -> None:
    """Drop what only `partial_fit` needs. Of few rows, it is those rows in other coordinates."""
    for member in ensemble.members:
        vars(member.model).pop("moments_", None)
