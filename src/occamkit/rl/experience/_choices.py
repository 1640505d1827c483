"""From whatever a user calls a policy to a function that chooses allowed actions."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from occamkit._arrays import as_array, as_float_array, as_input_errors, check_present
from occamkit._checks import check_fraction
from occamkit._types import Array, Mask
from occamkit.errors import InputError, InputTypeError

Choose = Callable[[Array], Any]


def as_function(policy: Any) -> Callable[[Array, Mask | None], Any]:
    """Return act(states, available) for an agent, a function, or a table by state."""
    policy = getattr(policy, "policy", policy) if not hasattr(policy, "predict") else policy
    if hasattr(policy, "predict"):
        if "available" in inspect.signature(policy.predict).parameters:
            return lambda states, available: policy.predict(states, available=available)
        return lambda states, _: policy.predict(states)
    if callable(policy):
        return lambda states, _: policy(states)
    if np.ndim(policy) not in (1, 2):
        raise InputTypeError(
            "A policy must have predict(states), be a function of the states, or list an action "
            f"or its probabilities for each state; it cannot be a {type(policy).__name__}."
        )
    table = as_array(policy)

    def look_up(states: Array, _: Mask | None) -> Any:
        if states.shape[1] != 1 or not np.isin(states, np.arange(len(table))).all():
            raise InputError(
                f"A list of {len(table)} actions is a policy only for states numbered from 0 to "
                f"{len(table) - 1}. Give a function of the states."
            )
        return table[states[:, 0].astype(np.intp)]

    return look_up


def check_actions(actions: Any, states: Array, n_actions: int, available: Mask | None) -> Any:
    """Return a policy's answer as indices, once each is an action that its state allows."""
    actions = as_array(actions)
    if actions.shape != (len(states),) or actions.dtype.kind not in "biuf":
        raise InputError(
            f"The policy returned {actions.dtype} of shape {actions.shape} for {len(states)} "
            "states. It must return one action index for each row."
        )
    good = (actions >= 0) & (actions < n_actions)
    if actions.dtype.kind == "f":
        good &= actions == np.rint(actions)
    indices = np.where(good, actions, 0).astype(np.intp)
    if available is not None:
        good &= available[np.arange(len(states)), indices]
    if not good.all():
        row = good.argmin()
        allowed = np.arange(n_actions) if available is None else np.flatnonzero(available[row])
        raise InputError(
            f"The policy chose action {actions[row]} in state {states[row].tolist()}, "
            f"which allows only {allowed.tolist()}."
        )
    return indices


def check_chances(answer: Any, states: Array, n_actions: int, available: Mask | None) -> Array:
    """Return a stochastic policy's answer (n, n_actions), once it is a distribution in each row."""
    chances = as_float_array(answer)
    if chances.shape != (len(states), n_actions):
        raise InputError(
            f"The policy returned shape {chances.shape} for {len(states)} states. It must return "
            f"one action index for each row, or a probability for each of {n_actions} actions."
        )
    allowed = np.ones(chances.shape, bool) if available is None else available
    totals = chances.sum(axis=1)
    good = np.where(allowed, chances >= 0, chances == 0).all(axis=1) & (np.abs(totals - 1) <= 1e-6)
    if not good.all():
        row = good.argmin()
        raise InputError(
            f"The policy gave the probabilities {chances[row].tolist()} in state "
            f"{states[row].tolist()}. They must not be negative, and must sum to 1 over the "
            f"actions that it allows, {np.flatnonzero(allowed[row]).tolist()}."
        )
    return chances / totals[:, None]


def as_available(available: Any, shape: tuple[int, ...]) -> Mask:
    """Return flags for the actions (columns) that each state allows."""
    with as_input_errors():
        given = np.atleast_2d(as_array(available))
        check_present(given, "available")
        flags = given.astype(bool)
    if flags.shape != shape or not flags.any(axis=1).all():
        raise InputError(f"available must have shape {shape}, and a True in each row.")
    return flags


def chooser(simulator: Any, policy: Any, epsilon: float, rng: np.random.Generator) -> Choose:
    """Return choose(states): the policy's actions, or random ones with probability epsilon."""
    check_fraction(epsilon=epsilon)
    act = None if policy is None else as_function(policy)
    limits = getattr(simulator, "action_range", None)

    def at_random(n: int, available: Mask | None) -> Any:
        if limits is not None:
            return rng.uniform(limits[0], limits[1], size=(n, *np.shape(limits[0])))
        if available is None:
            return rng.integers(simulator.n_actions, size=n)
        return np.where(available, rng.random(available.shape), -1).argmax(axis=1)

    def choose(states: Array) -> Any:
        available = restrictions(simulator, states)
        if act is None:
            return at_random(len(states), available)
        actions = act(states, available)
        if limits is None and np.ndim(actions) == 2:
            below = check_chances(actions, states, simulator.n_actions, available).cumsum(axis=1)
            actions = (below > rng.random((len(states), 1)) * below[:, -1:]).argmax(axis=1)
        elif limits is None:
            actions = check_actions(actions, states, simulator.n_actions, available)
        else:
            actions = np.array(actions, dtype=np.float64)
        if epsilon:
            exploring = rng.random(len(states)) < epsilon
            actions[exploring] = at_random(len(states), available)[exploring]
        return actions

    return choose


def restrictions(simulator: Any, states: Array) -> Mask | None:
    """Return the actions that the states allow, or None if they allow all."""
    if not hasattr(simulator, "available"):
        return None
    available = simulator.available(states)
    return None if available.all() else available
