"""Class probabilities from margins, calibrated without changing any decision."""

import numpy as np

from occamkit._caller import warn
from occamkit._types import Array, Indices
from occamkit.calibration import TemperatureScaling
from occamkit.errors import DataWarning
from occamkit.svm._pairs import pair_numbers, pairs_of

# The predicted class leads by at least this much, which survives renormalising.
_LEAD = 1e-14


def fit_temperature(scores: Array, labels: Indices, weights: Array) -> TemperatureScaling:
    """`TemperatureScaling.from_data`, with advice that suits a support vector machine."""
    own = scores[np.arange(len(labels)), labels]
    rival = np.where(labels[:, None] == np.arange(scores.shape[1]), -np.inf, scores).max(axis=1)
    target = own + (rival - own) / (weights.sum() + 2)
    spread = np.ptp(scores, axis=1).max()
    if spread and weights @ (target - scores.mean(axis=1)) <= 1e-9 * spread * weights.sum():
        warn(
            "In cross-validation the classifier is no better than chance, so it gives all "
            "classes nearly the same probability. Add rows, standardise the inputs, or tune "
            "the kernel.",
            DataWarning,
        )
        return TemperatureScaling(float(1e6 * spread))
    return TemperatureScaling.from_data(scores, labels, weights)


def fit_pair_temperature(
    margins: Array, labels: Indices, weights: Array, n_classes: int
) -> TemperatureScaling:
    """Return one temperature for all pairs, from each row's margins in the pairs of its class."""
    first, second = pairs_of(n_classes)
    rows, pairs = np.nonzero((labels[:, None] == first) | (labels[:, None] == second))
    scores = np.column_stack([np.zeros(len(rows)), margins[rows, pairs]])
    return fit_temperature(scores, (labels[rows] == first[pairs]).astype(np.intp), weights[rows])


def couple(log_odds: Array, n_classes: int) -> Array:
    """Return log p (n, n_classes), up to a constant, from each pair's log(p_i / p_j), i < j.

    It rests on the identity 1 / p_i = 1 + sum over the other classes of p_j / p_i.
    """
    classes = np.arange(n_classes)
    against = log_odds.T[pair_numbers(n_classes)]
    against *= np.sign(classes[:, None] - classes)[:, :, None]
    largest = against.max(axis=1)
    against -= largest[:, None]
    return -(largest + np.log(np.exp(against, out=against).sum(axis=1))).T


def with_winners(probs: Array, winners: Indices) -> Array:
    """Return the nearest probabilities in which each row's winner is the strict argmax.

    A winner that trails is pooled with the classes above the pool's mean.
    """
    is_winner = winners[:, None] == np.arange(probs.shape[1])
    own, rivals = probs[is_winner], np.where(is_winner, 0.0, probs)
    rows = np.flatnonzero(own <= rivals.max(axis=1) + _LEAD)
    pooled = own[rows, None] + np.cumsum(-np.sort(-rivals[rows], axis=1), axis=1)
    level = (pooled / np.arange(2, probs.shape[1] + 2)).max(axis=1, keepdims=True)
    adjusted = np.where(is_winner[rows], level + 2 * _LEAD, np.minimum(probs[rows], level))
    probs = probs.copy()
    probs[rows] = adjusted / adjusted.sum(axis=1, keepdims=True)
    return probs
