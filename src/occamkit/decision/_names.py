"""Matching classes and decisions by name, never by position."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._arrays import as_input_errors, as_label_array, is_missing
from occamkit._types import Indices
from occamkit.distributions import Categorical
from occamkit.errors import InputError, InputTypeError

_MOST_LISTED = 10


def check_categorical(dist: object, name: str = "dist") -> Categorical:
    """Return `dist`, once it is known to be a distribution over classes."""
    if not isinstance(dist, Categorical):
        raise InputTypeError(
            f"{name} must be a Categorical, not a {type(dist).__name__}. Get one from "
            "occamkit.predict_dist(classifier, X) or Categorical(probs, classes)."
        )
    return dist


def as_names(values: Any, name: str) -> list[Any]:
    """Return a flat sequence of labels as plain Python values, none of them missing."""
    with as_input_errors():
        array = as_label_array(values)
        if array.ndim != 1:
            raise InputError(f"{name} must be a flat list, but has shape {array.shape}.")
        names = [item.item() if isinstance(item, np.generic) else item for item in array.tolist()]
        if any(map(is_missing, set(names))):
            raise InputError(f"{name} has a missing entry. Fill it in, or leave its row out.")
    return names


def distinct_names(values: Any, name: str) -> tuple[Any, ...]:
    """Return at least one name, none of them twice."""
    names = as_names(values, name)
    if not names:
        raise InputError(f"{name} is empty. Give at least one name.")
    commonest, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{name} holds {commonest!r} more than once. Keep one.")
    return tuple(names)


def name_array(names: Sequence[Any]) -> NDArray[Any]:
    """Return the names as an array, of objects if their types differ."""
    return np.array(names, dtype=None if len({type(name) for name in names}) == 1 else object)


def listed(names: Iterable[Any]) -> str:
    """Return the first few names, for a message."""
    shown = [repr(name) for name in names]
    return ", ".join(shown[:_MOST_LISTED]) + (", …" if len(shown) > _MOST_LISTED else "")


def match_classes(given: Sequence[Any], classes: Sequence[Any], owner: str) -> Indices:
    """Return the position in `given` of each of a model's classes. The two sets must be equal."""
    position, known = {name: i for i, name in enumerate(given)}, set(classes)
    if unknown := [name for name in given if name not in known]:
        raise InputError(
            f"{owner} names {listed(unknown)}, but the model's classes are {listed(classes)}. "
            "Use those names, in the same spelling and type."
        )
    if missing := [name for name in classes if name not in position]:
        raise InputError(f"{owner} leaves out {listed(missing)}. Give an entry for every class.")
    return np.array([position[name] for name in classes], dtype=np.intp)


def look_up(names: Sequence[Any], known: Sequence[Any], what: str) -> Indices:
    """Return the position in `known` of each name. `what` is the singular for a message."""
    position = {name: i for i, name in enumerate(known)}
    try:
        return np.array([position[name] for name in names], dtype=np.intp)
    except KeyError as error:
        raise InputError(
            f"The {what} {error.args[0]!r} is not one of {listed(known)}. Correct it."
        ) from None
