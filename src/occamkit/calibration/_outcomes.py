"""Validation of the labels and weights that calibration learns from."""

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import check_sample_weight, shares_as_rows
from occamkit._types import Array, Indices
from occamkit.distributions import Categorical
from occamkit.errors import InputError


def check_outcomes(
    labels: ArrayLike, classes: ArrayLike, n_rows: int, sample_weight: ArrayLike | None
) -> tuple[Indices, Array]:
    """Return each label's position in `classes` (n,), and the rows' weights (n,)."""
    if not n_rows:
        raise InputError("There are no rows. Give predictions for held-out rows, and their labels.")
    codes = Categorical(np.empty((0, np.size(classes))), classes).class_indices(labels)
    if codes.shape != (n_rows,):
        raise InputError(
            f"labels has shape {codes.shape}, but needs ({n_rows},): one label per row."
        )
    weights = check_sample_weight(shares_as_rows(sample_weight), n_rows)
    return codes, np.ones(n_rows) if weights is None else weights
