"""The kinds of point that kernels compare, each as an array whose rows can be indexed."""

import json
from collections.abc import Set
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from occamkit._arrays import as_array, as_float_array, check_finite, refuse_times
from occamkit.errors import InputError, InputTypeError

# "precomputed" points are rows of a kernel matrix. "any" suits a kernel that never looks inside.
PointKind: TypeAlias = Literal["vectors", "strings", "sets", "precomputed", "any"]
# (n, d) floats, or (n,) objects.
Points: TypeAlias = NDArray[Any]


def as_points(kind: PointKind, given: Any, name: str) -> Points:
    """Return checked points of this kind. A vector of numbers is n points on a line."""
    if not takes_objects(kind, given):
        return _as_vectors(given, name)
    items = _one_item_a_row(given, name)
    if kind == "sets":
        items = [_set_as_text(item, f"Row {row} of {name}") for row, item in enumerate(items)]
    elif kind == "strings":
        for row, item in enumerate(items):
            if not isinstance(item, str):
                raise InputTypeError(
                    f"Row {row} of {name} is {item!r:.40}, but this kernel compares strings. "
                    "Give one string a row, or choose a kernel for numbers."
                )
        items = list(map(str, items))
    return np.fromiter(items, dtype=object, count=len(items))


def takes_objects(kind: PointKind, given: Any) -> bool:
    """Say whether these points are to be kept as objects rather than read as numbers."""
    if kind != "any":
        return kind in ("strings", "sets")
    is_sequence = isinstance(given, list | tuple) or getattr(given, "ndim", 1) == 1
    return is_sequence and isinstance(_first(given), str | Set)


def _first(given: Any) -> object:
    return next(iter(given), None) if hasattr(given, "__iter__") else None


def _as_vectors(given: Any, name: str) -> Points:
    refuse_times(given, name)
    points = as_float_array(given)
    if points.ndim not in (1, 2) or not points.size:
        raise InputError(f"{name} has shape {points.shape}, but needs one row for each point.")
    check_finite(points, name)
    return points.reshape(len(points), -1)


def _one_item_a_row(given: Any, name: str) -> list[Any]:
    if len(shape := getattr(given, "shape", ())) > 1:
        if shape[1:] != (1,):
            raise InputError(f"{name} has shape {shape}. Give one string or one set a row.")
        given = as_array(given, object)[:, 0]
    if isinstance(given, str | Set | dict) or not hasattr(given, "__iter__"):
        raise InputTypeError(f"{name} is {given!r:.40}. Give a list, with one point a row.")
    if not (items := list(given)):
        raise InputError(f"{name} is empty, but needs one row for each point.")
    return items


def _set_as_text(item: Any, place: str) -> str:
    """Return a set as a sorted JSON list: unlike a set, text can be ordered and saved."""
    members = item
    if isinstance(item, str):
        try:
            members = json.loads(item)
        except ValueError:
            members = None
    if isinstance(members, str | dict) or not hasattr(members, "__iter__"):
        raise InputTypeError(
            f"{place} is {item!r:.40}, but this kernel compares sets. Give a set or a list a row."
        )
    return f"[{', '.join(sorted({_member_as_text(member, place) for member in members}))}]"


def _member_as_text(member: Any, place: str) -> str:
    if isinstance(member, str):
        return json.dumps(member)
    member = member.item() if isinstance(member, np.generic) else member
    if not isinstance(member, Real) or not -np.inf < float(member) < np.inf:
        raise InputTypeError(f"{place} holds {member!r:.40}. Use strings or finite numbers.")
    # 1 and 1.0 are the same member of a Python set.
    return json.dumps(int(member) if member == int(member) else float(member))  # type: ignore[call-overload]
