"""Draws from the posterior of a GP's hyperparameters, by Hamiltonian Monte Carlo.

The chain starts at the mode, in coordinates that the curvature there makes round. Unlike draws
from Laplace's approximation, it follows the long tails of length scales and amplitudes.
"""

import math
from collections.abc import Callable
from itertools import islice

import numpy as np
from scipy.linalg import eigh

from occamkit import errors
from occamkit._caller import warn
from occamkit._types import Array
from occamkit.gp._tuning import HyperparameterSearch, Tuned
from occamkit.inference._hamiltonian import run_chains
from occamkit.kernels import Kernel

LogDensity = Callable[[Array], tuple[float, Array]]

_WARM_UP, _MAX_LEAPS = 30, 30
_LEAST_ACCEPTANCE = 0.3
_CURVATURE_STEP = 1e-3
# No direction of the posterior is wider than the widest prior, whose sd is 3.
_LEAST_CURVATURE = 1 / 9


def draw_hyperparameters(
    search: HyperparameterSearch, mode: Tuned, size: int, rng: np.random.Generator
) -> list[tuple[Kernel, float]]:
    """Return `size` draws of the kernel and the noise variance."""
    prior = search.prior
    least_log_noise = prior.center[-1] + prior.lower[-1]

    # The noise's floor is added to it: as a wall, it would stop a chain that starts against it.
    def floored(z: Array) -> Array:
        return np.append(z[:-1], np.logaddexp(z[-1], least_log_noise))

    def log_density(z: Array) -> tuple[float, Array]:
        if not np.all(np.abs(z - prior.center) < 2 * np.abs(prior.lower)):
            return -np.inf, np.zeros_like(z)
        try:
            value, gradient = search.log_posterior(shifted := floored(z))
        except errors.NumericalError:
            return -np.inf, np.zeros_like(z)
        log_slope = z[-1] - shifted[-1]
        gradient[-1] = (gradient[-1] - 1) * math.exp(log_slope) + 1
        return value + log_slope, gradient

    start = prior.pack(mode.kernel, mode.noise_variance)
    dynamics = _WhitenedDynamics(log_density, start)
    origin = np.zeros((len(start), 1, 1))
    chain = run_chains(dynamics, origin, rng, warm_up=_WARM_UP, max_leaps=_MAX_LEAPS)
    positions, chances = zip(*islice(chain, _WARM_UP + size), strict=True)
    if (acceptance := np.mean(chances[_WARM_UP * 2 // 3 :])) < _LEAST_ACCEPTANCE:
        warn(
            f"The sampler of hyperparameters accepted {acceptance:.0%} of its moves, so the "
            "intervals may be too narrow. Use a simpler kernel, or hyperparameter_draws=0.",
            errors.ConvergenceWarning,
        )
    return [prior.unpack(floored(dynamics.point(w))) for w in positions[_WARM_UP:]]


class _WhitenedDynamics:
    """One chain, whose position (p, 1, 1) is standard normal under Laplace's approximation."""

    def __init__(self, log_density: LogDensity, mode: Array) -> None:
        self._log_density, self._mode = log_density, mode
        self._root = _covariance_root(log_density, mode)

    def point(self, position: Array) -> Array:
        return self._mode + self._root @ position.ravel()

    def log_density(self, position: Array) -> tuple[Array, Array]:
        value, gradient = self._log_density(self.point(position))
        return np.array([value]), (self._root @ gradient)[:, None, None]

    def velocity(self, momentum: Array) -> Array:
        return momentum

    def draw_momentum(self, rng: np.random.Generator) -> Array:
        return rng.standard_normal((len(self._mode), 1, 1))


def _covariance_root(log_density: LogDensity, z: Array) -> Array:
    """Return the symmetric root of Laplace's covariance, which no eigenvector's sign affects."""
    steps = _CURVATURE_STEP * np.eye(len(z))
    curvature = np.array([log_density(z - step)[1] - log_density(z + step)[1] for step in steps])
    values, vectors = eigh((curvature + curvature.T) / (4 * _CURVATURE_STEP))
    return (vectors / np.sqrt(np.maximum(np.abs(values), _LEAST_CURVATURE))) @ vectors.T
