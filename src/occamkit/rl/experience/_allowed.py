"""Keeping a learned policy to the actions that are available."""

from typing import Any

import numpy as np

from occamkit._types import Array, Indices, Mask
from occamkit.rl._indices import as_indices
from occamkit.rl.experience._choices import as_available


def allowed_by_state(domain: Any) -> Mask | None:
    """Return the actions (states, actions) that a finite simulator allows, unless it allows all."""
    if not hasattr(domain, "n_states"):
        return None
    allowed = domain.available(np.arange(float(domain.n_states))[:, None])
    return None if allowed.all() else allowed


def restrict(scores: Array, states: Array | Indices, allowed: Mask | None) -> Array:
    """Return the scores (n, actions) with -inf where `allowed_by_state` forbids the action."""
    if allowed is None:
        return scores
    return np.where(allowed[as_indices(states, len(allowed), "state")], scores, -np.inf)


def best_allowed(scores: Array, available: Any) -> Indices:
    """Return each row's highest column, among those that are available."""
    if available is None:
        return scores.argmax(axis=1)
    available = as_available(available, scores.shape)
    return np.where(available, np.maximum(scores, np.finfo(float).min), -np.inf).argmax(axis=1)
