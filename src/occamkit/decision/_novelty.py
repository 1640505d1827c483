"""How unlike the usual data a row is, by any density model."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from occamkit._types import Array
from occamkit.distributions._arguments import as_floats, require
from occamkit.errors import InputError, InputTypeError


def novelty_scores(model: Any, X: Any) -> Array:
    """Return -log p(x) (n,) under a fitted model with `score_samples`. Higher is more novel."""
    if not hasattr(model, "score_samples"):
        raise InputTypeError(
            f"{type(model).__name__} has no score_samples. Use a fitted density model."
        )
    return -_as_scores(model.score_samples(X), "The result of score_samples")


def novelty_p_values(scores: ArrayLike, reference: ArrayLike) -> Array:
    """Return the chance (n,) that an ordinary row scores as high as each of `scores`.

        p = (1 + number of reference scores >= score) / (1 + m)

    `reference` (m,) holds the scores of ordinary rows that the model was not fitted on. A new row
    from the same source then has P(p <= a) <= a, however wrong the density model is.
    """
    ordinary = _sorted_reference(reference)
    as_high = len(ordinary) - np.searchsorted(ordinary, _as_scores(scores, "scores"), side="left")
    return (1 + as_high) / (1 + len(ordinary))


def novelty_threshold(reference: ArrayLike, false_alarm_rate: float = 0.05) -> float:
    """Return the t for which `score > t` means a p-value of at most `false_alarm_rate`."""
    if not (isinstance(false_alarm_rate, Real) and 0 < false_alarm_rate < 1):
        raise InputError(
            f"false_alarm_rate must be between 0 and 1, such as 0.05, not {false_alarm_rate!r}."
        )
    ordinary = _sorted_reference(reference)
    # Counted by the p-values' own division, so that the two agree to the last bit.
    possible = np.arange(1, len(ordinary) + 1) / (1 + len(ordinary))
    n_small = np.count_nonzero(possible <= false_alarm_rate)
    if not n_small:
        raise InputError(
            f"A false alarm rate of {false_alarm_rate:g} needs at least "
            f"{np.ceil(1 / false_alarm_rate) - 1:.0f} reference scores, not {len(ordinary)}. "
            "Hold out more rows, or raise the rate."
        )
    return float(ordinary[-n_small])


def _as_scores(values: ArrayLike, name: str) -> Array:
    scores = np.atleast_1d(as_floats(values, name))
    if scores.ndim != 1:
        raise InputError(f"{name} has shape {scores.shape}. Give one score per row.")
    require(~np.isnan(scores), scores, name, "a number")
    return scores


def _sorted_reference(reference: ArrayLike) -> Array:
    scores = np.sort(_as_scores(reference, "reference"))
    if not len(scores):
        raise InputError(
            "reference is empty. Give the novelty scores of ordinary rows that the density was "
            "not fitted on."
        )
    return scores
