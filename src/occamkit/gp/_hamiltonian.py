"""Draws from the posterior of a GP's hyperparameters, by Hamiltonian Monte Carlo.

The chain starts at the mode, in coordinates that the curvature there makes round. Unlike draws
from Laplace's approximation, it follows the long tails of length scales and amplitudes.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh

from occamkit import errors
from occamkit._caller import warn
from occamkit._types import Array
from occamkit.gp._tuning import HyperparameterSearch, Tuned
from occamkit.kernels import Kernel

LogDensity = Callable[[Array], tuple[float, Array]]

_WARM_UP = 30
_TARGET_ACCEPTANCE, _LEAST_ACCEPTANCE = 0.8, 0.3
# About a quarter of an orbit round a standard normal, after which the start is forgotten.
_PATH_LENGTH = 2.0
_MAX_LEAPS = 30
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
    draws, acceptance = _run_chain(log_density, start, size, rng)
    if acceptance < _LEAST_ACCEPTANCE:
        warn(
            f"The sampler of hyperparameters accepted {acceptance:.0%} of its moves, so the "
            "average understates their uncertainty. Use a simpler kernel.",
            errors.ConvergenceWarning,
        )
    return [prior.unpack(floored(z)) for z in draws]


def _run_chain(
    log_density: LogDensity, z: Array, size: int, rng: np.random.Generator
) -> tuple[list[Array], float]:
    """Return the draws, and the mean chance that a move was accepted, late warm-up included."""
    root = _covariance_root(log_density, z)
    value, gradient = log_density(z)
    step, draws, chances = 0.5, [], []
    for move in range(_WARM_UP + size):
        momentum = rng.standard_normal(len(z))
        energy = 0.5 * momentum @ momentum - value
        # A fixed step could stay in phase with an orbit, or always be too long for a tail.
        leap = step * rng.uniform(0.5, 1.2)
        end, end_value, end_gradient = z, value, gradient
        for _ in range(min(math.ceil(_PATH_LENGTH / step), _MAX_LEAPS)):
            momentum = momentum + 0.5 * leap * (root @ end_gradient)
            end = end + leap * (root @ momentum)
            end_value, end_gradient = log_density(end)
            if not np.isfinite(end_value):
                break
            momentum = momentum + 0.5 * leap * (root @ end_gradient)
        gain = float(energy - (0.5 * momentum @ momentum - end_value))
        chances.append(math.exp(min(gain, 0)) if np.isfinite(gain) else 0.0)
        if rng.random() < chances[-1]:
            z, value, gradient = end, end_value, end_gradient
        if move < _WARM_UP:
            step *= math.exp((chances[-1] - _TARGET_ACCEPTANCE) * 1.5 / math.sqrt(1 + move))
        else:
            draws.append(z)
    return draws, float(np.mean(chances[_WARM_UP * 2 // 3 :]))


def _covariance_root(log_density: LogDensity, z: Array) -> Array:
    """Return the symmetric root of Laplace's covariance, which no eigenvector's sign affects."""
    steps = _CURVATURE_STEP * np.eye(len(z))
    curvature = np.array([log_density(z - step)[1] - log_density(z + step)[1] for step in steps])
    values, vectors = eigh((curvature + curvature.T) / (4 * _CURVATURE_STEP))
    return (vectors / np.sqrt(np.maximum(np.abs(values), _LEAST_CURVATURE))) @ vectors.T
