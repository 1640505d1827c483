"""Hamiltonian Monte Carlo for chains that run side by side, with a step size that adapts."""

import math
from collections.abc import Iterator
from itertools import count
from typing import Protocol

import numpy as np

from occamkit._types import Array

_TARGET_ACCEPTANCE = 0.8
# A quarter turn of a Gaussian's orbit gives an independent draw.
_PATH_LENGTH = math.pi / 2


class Dynamics(Protocol):
    """A density, and a mass matrix near its curvature. Arrays are (r, chains, m)."""

    def log_density(self, position: Array) -> tuple[Array, Array]:
        """Return each chain's log density, which may be -inf, and its gradient."""

    def velocity(self, momentum: Array) -> Array:
        """Apply the inverse of the mass matrix."""

    def draw_momentum(self, rng: np.random.Generator) -> Array:
        """Draw from the normal whose covariance is the mass matrix."""


def run_chains(
    dynamics: Dynamics, position: Array, rng: np.random.Generator, *, warm_up: int, max_leaps: int
) -> Iterator[tuple[Array, float]]:
    """Yield without end the chains' positions after each move, and its mean acceptance.

    The first `warm_up` moves set the step size. Their positions are not draws.
    """
    value, force = dynamics.log_density(position)
    step, n_chains = 0.4, position.shape[1]
    for move in count():
        # A fixed step could stay in phase with an orbit, or always be too long for a tail.
        steps = step * rng.uniform(0.5, 1.2, (n_chains, 1))
        end, end_force, momentum = position, force, dynamics.draw_momentum(rng)
        before = value - 0.5 * chain_dots(momentum, dynamics.velocity(momentum))
        for _ in range(min(math.ceil(_PATH_LENGTH / step), max_leaps)):
            momentum = momentum + steps / 2 * end_force
            end = end + steps * dynamics.velocity(momentum)
            end_value, end_force = dynamics.log_density(end)
            if not np.isfinite(end_value).any():
                break
            momentum = momentum + steps / 2 * end_force
        after = end_value - 0.5 * chain_dots(momentum, dynamics.velocity(momentum))
        chances = np.nan_to_num(np.exp(np.minimum(after - before, 0)))
        accepted = rng.random(n_chains) < chances
        position = np.where(accepted[:, None], end, position)
        force = np.where(accepted[:, None], end_force, force)
        value, acceptance = np.where(accepted, end_value, value), float(chances.mean())
        if move < warm_up:
            gain = 1.5 / math.sqrt(1 + move)
            step = min(step * math.exp(gain * (acceptance - _TARGET_ACCEPTANCE)), 1.0)
        yield position, acceptance


def chain_dots(left: Array, right: Array) -> Array:
    """Return each chain's inner product."""
    return np.einsum("rck,rck->c", left, right)
