"""The inverted pendulum on a cart."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from occamkit._checks import check_choice
from occamkit._types import Array, Mask
from occamkit.rl._simulator import Simulator

_GRAVITY, _POLE_MASS, _CART_MASS, _LENGTH = 9.8, 2.0, 8.0, 0.5
_MAX_FORCE, _NOISE, _SECONDS = 50.0, 10.0, 0.1


class Pendulum(Simulator):
    """Keep a pole upright by pushing its cart.

    State : the angle from upright and its rate. Both start within ±0.2.
    Actions : a force of -50, 0 or 50 N, plus noise, held for 0.1 s.
    Reward : -1 when the pole passes the horizontal, which ends the episode; otherwise 0.

    Parameters
    ----------
    noise : "uniform" within ±10 N, "gaussian" with a deviation of 10 N, or None.
    continuous : whether an action is any force from -50 to 50 N. A step then costs
        (2 angle / π)² + rate² + (force / 50)², and a fall costs 1000.
    """

    n_actions = 3
    discount = 0.95
    max_steps = 3000
    low = np.array([-np.pi / 2, -6.0])
    high = -low

    def __init__(self, noise: str | None = "uniform", *, continuous: bool = False) -> None:
        check_choice("noise", noise, ("uniform", "gaussian", None))
        self.noise = noise
        self.action_range = (-_MAX_FORCE, _MAX_FORCE) if continuous else None

    def start(self, n: int, rng: np.random.Generator) -> Array:
        return rng.uniform(-0.2, 0.2, size=(n, 2))

    def step(
        self, states: Array, actions: Any, rng: np.random.Generator
    ) -> tuple[Array, Array, Mask]:
        if self.action_range is None:
            force = _MAX_FORCE * (np.asarray(actions) - 1.0)
        else:
            force = np.clip(np.ravel(actions), *self.action_range)
        noise: Any = 0.0
        if self.noise == "uniform":
            noise = rng.uniform(-_NOISE, _NOISE, len(force))
        elif self.noise == "gaussian":
            noise = rng.normal(0, _NOISE, len(force))
        angle, rate = _runge_kutta(np.asarray(states, dtype=np.float64).T, force + noise)
        fallen = np.abs(angle) > np.pi / 2
        if self.action_range is None:
            rewards = np.where(fallen, -1.0, 0.0)
        else:
            cost = (2 * angle / np.pi) ** 2 + rate**2 + (force / _MAX_FORCE) ** 2
            rewards = np.where(fallen, -1000.0, -cost)
        return np.column_stack([angle, rate]), rewards, fallen

    def standard_basis(self) -> "PendulumBasis":
        """Return a constant and Gaussians on a 3 x 3 grid; 3 x 3 x 3 with a continuous force."""
        return PendulumBasis()


@dataclass(frozen=True)
class PendulumBasis:
    """1 and exp(-|s - center|² / 2). A third column is a force, and is measured in 50 N."""

    def __call__(self, states: Array) -> Array:
        states = np.asarray(states, dtype=np.float64)
        axes = [np.pi / 4, 1.0, 1.0][: states.shape[1]]
        scaled = states.T / np.array([1.0, 1.0, _MAX_FORCE])[: len(axes), None]
        # A Gaussian is a product over the axes, so three exponentials serve each axis.
        bumps = [
            np.exp(-0.5 * (values - spacing * np.array([[-1.0], [0.0], [1.0]])) ** 2)
            for values, spacing in zip(scaled, axes, strict=True)
        ]
        features = np.ones((1 + 3 ** len(axes), len(states)))
        for row, factors in zip(features[1:], product(*bumps), strict=True):
            for factor in factors:
                row *= factor
        return features.T


def _runge_kutta(state: Array, force: Array) -> Array:
    k1 = _derivative(state, force)
    k2 = _derivative(state + _SECONDS / 2 * k1, force)
    k3 = _derivative(state + _SECONDS / 2 * k2, force)
    k4 = _derivative(state + _SECONDS * k3, force)
    return state + _SECONDS / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def _derivative(state: Array, force: Array) -> Array:
    angle, rate = state
    sin, cos = np.sin(angle), np.cos(angle)
    share = cos / (_POLE_MASS + _CART_MASS)
    torque = _GRAVITY * sin - share * (_POLE_MASS * _LENGTH * rate**2 * sin + force)
    return np.array([rate, torque / (_LENGTH * (4 / 3 - _POLE_MASS * share * cos))])
