"""A sample weight counts as that many rows, which surprises users whose weights are small."""

from typing import Any

import numpy as np

from occamkit._arrays import as_float_array, is_dask
from occamkit._caller import warn
from occamkit._types import Array
from occamkit.errors import DataWarning

# The weights of fewer rows often sum to 1 by chance.
_LEAST_ROWS_OF_SHARES = 5


def warn_light_weights(total: float, problem: str, *, argument: str = "") -> None:
    """Say what too few rows lead to, and which `argument` the user could give instead."""
    remedy = (
        f"Add rows, scale up any sample weights, or give {argument}"
        if argument
        else "Scale the weights up to a mean of 1"
    )
    warn(
        f"The rows have a total weight of {total:.3g}, {problem}. Each row counts as 1, or "
        f"as its sample weight. {remedy}.",
        DataWarning,
    )


def warn_unless_counts(class_totals: Array) -> None:
    """Warn if the classes that have rows average less than one, which counts cannot."""
    total = float(class_totals.sum())
    if total < (class_totals > 0).sum() * (1 - 1e-9):
        problem = "less than one for each class, so the prior outweighs the data"
        warn_light_weights(total, problem)


def warn_if_shares(sample_weight: Any, earlier_total: float) -> None:
    """Warn if the weights given to `partial_fit` sum to 1, alone or with all the earlier ones.

    `fit` rescales such weights. A stream cannot: rescaling one chunk would change its weight
    against the others.
    """
    if sample_weight is None or is_dask(sample_weight):
        return
    weights = as_float_array(sample_weight)
    if np.count_nonzero(weights) < _LEAST_ROWS_OF_SHARES or not np.isfinite(weights).all():
        return
    if min(abs(weights.sum() + before - 1) for before in (0.0, earlier_total)) < 0.01:
        warn(
            "The sample weights sum to 1. partial_fit counts a weight of k as k rows, so these "
            "amount to a single row, which any penalty or prior outweighs. Multiply the weights "
            "by the number of rows.",
            DataWarning,
        )
