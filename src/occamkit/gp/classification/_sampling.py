"""Draws from the exact posterior by Hamiltonian Monte Carlo.

The position w is white under the prior: the scores are L w, with K = L L^T. A Gaussian
approximation supplies the mass matrix, which sets the speed of mixing but not the answer.
"""

import math
from dataclasses import dataclass
from itertools import islice

import numpy as np

from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.gp.classification._evidence import Approximation
from occamkit.gp.classification._gram import Gram
from occamkit.gp.classification._labels import Labels
from occamkit.gp.classification._posterior import principal_axes
from occamkit.inference._hamiltonian import chain_dots, run_chains

_CHAINS = 16
_WARM_UP = 60
_LEAST_ROUNDS = 20
_MAX_LEAPS = 100


@dataclass(frozen=True, eq=False)
class Draws:
    """`coefficients` (n, draws, m) are K^-1 (f - prior mean). `r_hat` is 1 if the chains agree."""

    coefficients: Array
    r_hat: float


class _Dynamics:
    """Positions and momenta are (r, chains, sites a row); latent values are (n, chains, m)."""

    def __init__(self, root: Array, labels: Labels, fit: Approximation) -> None:
        self._root, self._labels, self._sites = root, labels, fit.sites
        self._codes = labels.codes.repeat(_CHAINS)

    def latent(self, position: Array) -> Array:
        return _product(self._root, _log_odds(position))

    def force(self, slope: Array) -> Array:
        """Carry a gradient for the log odds back to the position."""
        force = _product(self._root.T, slope)
        if force.shape[2] == 1:
            return force
        return np.concatenate([-force.sum(axis=2, keepdims=True), force], axis=2)

    def log_density(self, position: Array) -> tuple[Array, Array]:
        """Return each chain's log joint, and its gradient."""
        latent = self._labels.prior_mean + self.latent(position)
        flat = latent.reshape(-1, latent.shape[2])
        log_density, slope, _ = self._labels.likelihood.expand(flat, self._codes)
        value = log_density.reshape(-1, _CHAINS).sum(axis=0) - 0.5 * chain_dots(position, position)
        return value, self.force(slope.reshape(latent.shape)) - position

    def velocity(self, momentum: Array) -> Array:
        """Apply the inverse mass, (I + L^T W L)^-1 = I - L^T R L."""
        return momentum - self.force(self._sites.times(self.latent(momentum)))

    def draw_momentum(self, rng: np.random.Generator) -> Array:
        d = self._sites.precisions[:, None, :]
        noise = np.sqrt(d) * rng.standard_normal((len(d), _CHAINS, d.shape[2]))
        if d.shape[2] > 1:
            noise = noise - d * noise.sum(axis=2, keepdims=True) / d.sum(axis=2, keepdims=True)
            noise = noise[:, :, 1:]
        force = self.force(noise)
        return force + rng.standard_normal(force.shape)


def sample_posterior(
    gram: Gram, labels: Labels, fit: Approximation, n_draws: int, rng: np.random.Generator
) -> Draws:
    """Run chains side by side from the approximation's mean, and keep `n_draws` after warm-up."""
    vectors, roots = principal_axes(gram)
    dynamics = _Dynamics(vectors * roots, labels, fit)
    start = dynamics.force(fit.dual[:, None, :]).repeat(_CHAINS, axis=1)
    chains = run_chains(dynamics, start, rng, warm_up=_WARM_UP, max_leaps=_MAX_LEAPS)
    n_rounds = max(math.ceil(n_draws / _CHAINS), _LEAST_ROUNDS)
    rounds = [_log_odds(position) for position, _ in islice(chains, _WARM_UP, _WARM_UP + n_rounds)]
    draws = np.concatenate(rounds, axis=1)[:, -n_draws:]
    coefficients = np.ascontiguousarray(_product(vectors / roots, draws))
    return Draws(coefficients, _r_hat(np.stack(rounds)))


def _r_hat(rounds: Array) -> float:
    """Return the worst ratio of total to within-chain spread, for (rounds, r, chains, m)."""
    within = rounds.var(axis=0, ddof=1).mean(axis=1)
    total = rounds.var(axis=(0, 2), ddof=1)
    return math.sqrt(np.max(total / np.maximum(within, 1e-100), initial=1.0))


def _log_odds(scores: Array) -> Array:
    return scores if scores.shape[2] == 1 else scores[:, :, 1:] - scores[:, :, :1]


def _product(matrix: Array, values: Array) -> Array:
    _, chains, m = values.shape
    return matmul(matrix, values.reshape(-1, chains * m)).reshape(-1, chains, m)
