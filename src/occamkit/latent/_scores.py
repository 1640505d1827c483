"""Validation of the latent coordinates that `inverse_transform` takes."""

from typing import Any

from occamkit._checks import as_checked_array, check_finite, check_fitted
from occamkit._types import Array
from occamkit.errors import InputError


def check_scores(estimator: Any, X: Any) -> Array:
    """Return X (n, q) as float64, once it has a column for each of the model's components."""
    check_fitted(estimator)
    scores = as_checked_array(X, "X", ensure_min_features=0)
    check_finite(scores, "X")
    if scores.shape[1] != estimator._n_features_out:
        raise InputError(
            f"X has {scores.shape[1]} columns, but the model has {estimator._n_features_out} "
            "components. inverse_transform takes what transform returns."
        )
    return scores
