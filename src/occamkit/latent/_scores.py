"""Validation of the latent coordinates that `inverse_transform` takes."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from occamkit._checks import as_input_errors, check_finite, check_fitted, unmasked
from occamkit._types import Array
from occamkit.errors import InputError


def check_scores(estimator: Any, X: Any) -> Array:
    """Return X (n, q) as float64, once it has a column for each of the model's components."""
    check_fitted(estimator)
    with as_input_errors():
        scores = check_array(
            unmasked(X), dtype=np.float64, ensure_all_finite=False, ensure_min_features=0
        )
    check_finite(scores, "X")
    if scores.shape[1] != estimator._n_features_out:
        raise InputError(
            f"X has {scores.shape[1]} columns, but the model has {estimator._n_features_out} "
            "components. inverse_transform takes what transform returns."
        )
    return scores
