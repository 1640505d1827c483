"""Latent coordinates: those of rows on given axes, and those that `inverse_transform` takes."""

from typing import Any

import numpy as np

from occamkit._arrays import as_checked_array, check_finite
from occamkit._checks import check_fitted
from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.errors import InputError

_BLOCK_DOUBLES = 2**17


def project(X: Array, mean: Array, axes: Array, spread: Array | float) -> Array:
    """Return (X - mean) @ axes, shape (n, q). `spread` is the usual size of each result."""
    # Centring afterwards saves a copy of X, but loses the digits of data with a large offset.
    if (np.abs(mean) @ np.abs(axes) <= 100 * spread).all():
        return matmul(X, axes) - mean @ axes
    size = max(_BLOCK_DOUBLES // X.shape[1], 1)
    return np.vstack([matmul(X[i : i + size] - mean, axes) for i in range(0, len(X), size)])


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
