"""A log of steps."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from occamkit._arrays import (
    as_array,
    as_float_array,
    check_present,
    is_dask,
    refuse_times,
)
from occamkit._checks import check_count
from occamkit._types import Array
from occamkit.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Transitions:
    """Steps (s, a, r, s'), one a row, in any order. The arrays may be Dask's.

    Attributes
    ----------
    states, next_states : (n, d), or (n,) for one state variable.
    actions : (n,) indices from 0. For `BinaryActionSearch`, numbers: (n,) or (n, k).
    rewards : (n,).
    terminal : (n,) whether nothing can follow the step. A step at which the log or a time limit
        merely stops is not terminal. By default none is.
    episodes : (n,) optional episode numbers.
    discounts : (n,) optional discounts, which replace the learner's: for steps of unequal length.
    next_available : (n, n_actions) optional flags for the actions that each next state allows.
    n_actions : how many actions exist, if the log may lack the last ones.
    """

    states: Any
    actions: Any
    rewards: Any
    next_states: Any
    terminal: Any = None
    episodes: Any = None
    discounts: Any = None
    next_available: Any = None
    n_actions: int | None = None

    def __post_init__(self) -> None:
        if self.n_actions is not None:
            check_count(n_actions=self.n_actions)
        if self.is_dask:
            # Each chunk is checked when it is computed.
            return
        for name, values in _checked(self.columns(), self.n_actions).items():
            object.__setattr__(self, name, values)

    def __len__(self) -> int:
        return len(self.rewards)

    def __repr__(self) -> str:
        return f"Transitions({', '.join(f'{k}: {np.shape(v)}' for k, v in self.columns().items())})"

    def __getitem__(self, rows: Any) -> "Transitions":
        """Return the steps that a slice, a mask or an array of positions selects."""
        rows = [rows] if isinstance(rows, int | np.integer) else rows
        return replace(self, **{name: values[rows] for name, values in self.columns().items()})

    @property
    def is_dask(self) -> bool:
        """Whether any of the arrays is Dask's."""
        return any(map(is_dask, self.columns().values()))

    def columns(self) -> dict[str, Any]:
        """Return the arrays that are present, by name."""
        found = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "n_actions"}
        return {name: values for name, values in found.items() if values is not None}

    @classmethod
    def concatenate(cls, logs: Sequence["Transitions"]) -> "Transitions":
        """Join logs. Their episodes are renumbered, so that they stay apart."""
        parts = [log.columns() for log in logs]
        layouts = {tuple((name, v.shape[1:]) for name, v in part.items()) for part in parts}
        if len(layouts) != 1:
            raise InputError("Give one or more logs with the same fields and state variables.")
        first = 0
        for part in parts:
            if "episodes" in part:
                part["episodes"] = first + np.unique(part["episodes"], return_inverse=True)[1]
                first = part["episodes"].max() + 1
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return cls(**joined, n_actions=max(log.n_actions or 0 for log in logs) or None)


def has_indexed_actions(log: Transitions) -> bool:
    """Return whether the actions are indices from 0, and not amounts."""
    return log.actions.ndim == 1 and log.actions.dtype.kind == "i" and log.actions.min() >= 0


def count_actions(log: Transitions) -> int:
    """Return how many indexed actions exist, which may be more than the log takes."""
    if log.next_available is not None:
        return log.next_available.shape[1]
    return log.n_actions or int(log.actions.max()) + 1


def as_states(states: Any, name: str = "states", width: int | None = None) -> Array:
    """Return finite states (n, d). A vector is n states of one variable, or one of `width`."""
    values = _numbers(states, name)
    if values.ndim < 2:
        values = values.reshape((1, -1) if values.size == width else (-1, 1))
    if values.ndim != 2 or not values.shape[1] or values.shape[1] != (width or values.shape[1]):
        raise InputError(
            f"{name} has shape {np.shape(states)}, but needs (n, {width or 'd'}): "
            "a row for each state, and a column for each state variable."
        )
    return values


def _numbers(values: Any, name: str) -> Array:
    refuse_times(values, name)
    try:
        numbers = as_float_array(values)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must be an array of numbers ({error}). "
            "For named states or actions, use occamkit.workflow.policy.TablePolicy."
        ) from error
    remedy = "If the step is terminal, repeat its state; if not, remove it."
    _require(
        np.isfinite(numbers),
        f"{name} is missing or infinite",
        remedy if name == "next_states" else "Remove that row.",
    )
    return numbers


def _require(good: Any, fault: str, remedy: str) -> None:
    if not good.all():
        raise InputError(f"{fault} at row {np.argwhere(~np.atleast_1d(good))[0, 0]}. {remedy}")


def _checked(given: dict[str, Any], n_actions: int | None) -> dict[str, Any]:
    states = as_states(given.pop("states", None))
    if not (n := len(states)):
        raise InputError("The log has no steps. At least one is needed.")
    found: dict[str, Any] = {"terminal": np.zeros(n), "states": states}
    found["next_states"] = as_states(given.pop("next_states", None), "next_states", states.shape[1])
    for name in dict.fromkeys(("actions", "rewards", *given)):
        values = given.get(name)
        found[name] = as_array(values) if name == "episodes" else _numbers(values, name)
        if name != "next_available" and found[name].shape[1:] == (1,):
            found[name] = found[name][:, 0]
    for name, values in found.items():
        ranks = (2,) if name.endswith(("states", "available")) else (1, 1 + (name == "actions"))
        if values.ndim not in ranks or len(values) != n:
            raise InputError(
                f"{name} has shape {values.shape}, but states has {n} rows. "
                f"Give one {'row' if ranks == (2,) else 'value'} for each step."
            )
    if "episodes" in found:
        check_present(found["episodes"], "episodes")
    for name in {"terminal", "next_available"} & set(found):
        flags = found[name]
        _require((flags == 0) | (flags == 1), f"{name} is neither true nor false", "Use 0 or 1.")
        found[name] = flags.astype(bool)
    if (discounts := found.get("discounts")) is not None:
        _require((discounts >= 0) & (discounts <= 1), "discounts is not from 0 to 1", "Correct it.")
    if (allowed := found.get("next_available")) is not None:
        open_ended = allowed.any(axis=1) | found["terminal"]
        _require(open_ended, "next_available allows no action", "Mark that step as terminal.")
        if allowed.shape[1] != (n_actions or allowed.shape[1]):
            raise InputError(f"next_available needs a column for each of the {n_actions} actions.")
        n_actions = allowed.shape[1]
    actions = found["actions"]
    whole = actions == np.rint(actions)
    if n_actions is not None:
        known = whole & (actions >= 0) & (actions < n_actions)
        _require(known, f"actions is not an index below {n_actions}", "Number them from 0.")
    if whole.all() and np.abs(actions).max() < 2**53:
        found["actions"] = actions.astype(np.intp)
    return found
