"""A sample weight counts as that many rows, which surprises users whose weights are small."""

from occamkit._caller import warn
from occamkit._types import Array
from occamkit.errors import DataWarning


def warn_light_weights(total: float, problem: str, *, argument: str = "") -> None:
    """Say what too few rows lead to, and which `argument` the user could give instead."""
    remedy = (
        f"Add rows, scale the weights up, or give {argument}"
        if argument
        else "Scale the weights up"
    )
    warn(
        f"The rows have a total weight of {total:.3g}, {problem}. A sample weight counts as that "
        f"many rows. {remedy}.",
        DataWarning,
    )


def warn_unless_counts(class_totals: Array) -> None:
    """Warn if the classes that have rows average less than one, which counts cannot."""
    total = float(class_totals.sum())
    if total < (class_totals > 0).sum() * (1 - 1e-9):
        problem = "less than one a class, so the prior outweighs them"
        warn_light_weights(total, problem)
