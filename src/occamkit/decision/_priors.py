"""Bayes' rule on finished predictions: other class priors, and several models' evidence."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax

from occamkit._checks import check_sample_weight
from occamkit._types import Array
from occamkit.decision._names import as_names, check_categorical, look_up, match_classes
from occamkit.distributions import Categorical
from occamkit.distributions._arguments import as_floats
from occamkit.errors import InputError, InputTypeError

Priors: TypeAlias = Mapping[Any, float]

# Lets typed shares such as three times 0.333 pass. Only their ratios matter.
_SUM_TOLERANCE = 5e-3


def class_priors(labels: ArrayLike, sample_weight: ArrayLike | None = None) -> dict[Any, float]:
    """Return {class: its share of the rows}, for the classes that have any weight."""
    names = as_names(labels, "labels")
    if not names:
        raise InputError("labels is empty. Give the labels that the model was trained on.")
    classes = list(dict.fromkeys(names))
    weights = check_sample_weight(sample_weight, len(names))
    totals = np.bincount(look_up(names, classes, "label"), weights)
    shares = (totals / totals.sum()).tolist()
    return {name: share for name, share in zip(classes, shares, strict=True) if share > 0}


@np.errstate(divide="ignore")
def adjust_priors(dist: Categorical, priors: Priors, *, training_priors: Priors) -> Categorical:
    """Return the prediction for a population in which the classes have the shares `priors`.

        p'(k | x) ∝ p(k | x) priors[k] / training_priors[k]

    This assumes that each class looks the same in both populations. A new prior may be 0.
    """
    classes = check_categorical(dist).classes
    new = np.log(_shares(priors, classes, "priors"))
    return _normalize(
        np.log(dist.probs) + new - _log_training_priors(training_priors, classes),
        classes,
        "the model allows only classes whose new prior is 0. Give them a small prior.",
    )


@np.errstate(divide="ignore")
def combine_independent(dists: Iterable[Categorical], *, training_priors: Priors) -> Categorical:
    """Return the posterior from m models whose inputs are independent given the class.

        p(k | x_1 … x_m) ∝ Π_i p(k | x_i) / training_priors[k]^(m - 1)

    The models predict the same rows under the same priors; `adjust_priors` brings them there.
    Models that share inputs count them twice, and the result is then too sure.
    """
    if not isinstance(dists, Iterable) or isinstance(dists, Categorical):
        raise InputTypeError("dists must be a list of Categorical predictions, one for each model.")
    parts = [check_categorical(dist, f"dists[{i}]") for i, dist in enumerate(dists)]
    lengths = [len(part) for part in parts]
    if len(set(lengths)) != 1:
        raise InputError(
            f"dists has predictions of lengths {lengths}. Give one or more predictions, all for "
            "the same rows."
        )
    classes = parts[0].classes
    log_joint = (1 - len(parts)) * _log_training_priors(training_priors, classes)
    for i, part in enumerate(parts):
        columns = match_classes(part.classes.tolist(), classes.tolist(), f"dists[{i}]")
        log_joint = log_joint + np.log(part.probs[:, columns])
    return _normalize(
        log_joint,
        classes,
        "each class is ruled out by some model. Use models that give no probability of 0.",
    )


def _shares(priors: Priors, classes: NDArray[Any], name: str) -> Array:
    """Return the priors in the order of `classes`."""
    if not isinstance(priors, Mapping):
        raise InputTypeError(f"{name} must be a mapping from each class to its probability.")
    order = match_classes(as_names(list(priors), name), classes.tolist(), name)
    shares = as_floats(list(priors.values()), name)[order]
    if shares.ndim != 1 or not (shares >= 0).all():
        raise InputError(f"{name} must give each class a number from 0 to 1, not {priors!r}.")
    if abs(shares.sum() - 1) > _SUM_TOLERANCE:
        raise InputError(f"{name} sum to {shares.sum():.6g}, not 1. Divide them by their sum.")
    return shares


def _log_training_priors(priors: Priors, classes: NDArray[Any]) -> Array:
    shares = _shares(priors, classes, "training_priors")
    if not shares.all():
        raise InputError(
            f"training_priors gives {classes.tolist()[shares.argmin()]!r} a share of 0, but a "
            "model cannot predict a class that it never saw. Give that class's share of the "
            "training rows."
        )
    return np.log(shares)


def _normalize(log_joint: Array, classes: NDArray[Any], if_impossible: str) -> Categorical:
    impossible = np.isneginf(log_joint).all(axis=1)
    if impossible.any():
        raise InputError(f"In row {impossible.argmax()}, {if_impossible}")
    return Categorical(softmax(log_joint, axis=1), classes)
