"""What an equation's file leaves out, and whether the rest gives any row away."""

from collections.abc import Iterable
from dataclasses import replace

from occamkit.linear.columns._span import Span
from occamkit.workflow._notes import Note
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.ensemble._stack import Stack
from occamkit.workflow.insights import Insights

# Means and covariances fix a row of leverage h to within sqrt(1 - h) of the inputs' spread.
MOST_LEVERAGE = 0.9


def reveals_rows(data: TrainingData, span: Span) -> bool:
    """Say whether some cells of a row give back others, by the inputs' means and covariances.

    The file must hold those, because the widths of its predictions follow from them.
    """
    leverages, numbers = span.leverages(), data.design.plain[:, ~data.encoder.indicators()]
    # Repeats of a few rows have little leverage each, but tie the columns together. One tie is
    # usual, such as a mixture's total.
    ties = numbers.shape[1] - len(Span.of(numbers).sizes)
    return bool(leverages.max() > MOST_LEVERAGE or leverages.mean() > 0.5 or ties > 1)


def insights_to_share(insights: Insights) -> Insights:
    """Keep the importances. Odd rows are rows, and an effect is traced through real values."""
    return replace(insights, effects=(), odd_rows=(), next_rows=(), curves=())


def notes_to_share(notes: Iterable[Note]) -> tuple[Note, ...]:
    return tuple(note for note in notes if not note.quotes_data)


def forget_sums(stack: Stack) -> None:
    """Drop what only `partial_fit` needs. Of few rows, it is those rows in other coordinates."""
    for member in stack.members:
        vars(member.model).pop("moments_", None)
