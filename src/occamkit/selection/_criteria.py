"""Evidence, BIC and posterior model probabilities."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from occamkit import errors
from occamkit._arrays import as_float_array
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.selection._models import check_model, final_step


def log_evidence(model: Any) -> float | None:
    """Return a fitted model's log p(y | X), or None if it has no evidence. Higher is better."""
    value = getattr(_fitted_step(model), "log_evidence_", None)
    return None if value is None else float(value)


def bic(model: Any) -> float | None:
    """Return -2 log L + k log n for a model fitted by maximum likelihood. Lower is better.

    -BIC / 2 approximates the log evidence. A model without `log_likelihood_`, `n_parameters_` and
    `n_samples_seen_` gives None, and so does one that has the evidence itself.
    """
    step = _fitted_step(model)
    needed = ("log_likelihood_", "n_parameters_", "n_samples_seen_")
    if hasattr(step, "log_evidence_") or not all(hasattr(step, name) for name in needed):
        return None
    return float(-2 * step.log_likelihood_ + step.n_parameters_ * math.log(step.n_samples_seen_))


def model_probabilities(log_evidences: ArrayLike, prior: ArrayLike | None = None) -> Array:
    """Return p(model | data) (k,), proportional to prior times evidence. None is a flat prior."""
    logs = as_float_array(log_evidences)
    if logs.ndim != 1 or not logs.size or not (logs < np.inf).all():
        raise InputError(
            f"log_evidences needs one number per model, with no None, NaN or +inf, not {logs}."
        )
    joint = logs + log_prior(prior, len(logs))
    if joint.max() == -np.inf:
        raise InputError("Every model has zero evidence or zero prior. Change the prior or models.")
    return softmax(joint)


def log_prior(prior: ArrayLike | None, n_models: int) -> Array:
    """Return the logs (k,) of the prior weights, scaled to sum to one."""
    weights = np.ones(n_models) if prior is None else as_float_array(prior)
    if weights.shape != (n_models,) or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise InputError(
            f"prior needs {n_models} finite weights, one per model, none negative and not all "
            f"zero, not {prior!r}."
        )
    with np.errstate(divide="ignore"):
        return np.log(weights / weights.sum())


def _fitted_step(model: Any) -> Any:
    """Without this check, an unfitted model would look like one that has no such figure."""
    step = final_step(model)
    check_model(step)
    try:
        check_is_fitted(step)
    except NotFittedError as error:
        name = type(step).__name__
        raise errors.NotFittedError(f"This {name} is not fitted yet. Call fit first.") from error
    return step
