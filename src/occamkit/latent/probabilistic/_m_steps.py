"""M steps for one subspace: maximum likelihood, and variational Bayes with ARD.

Each regresses every column on (z, 1) over the rows that observe it, then moves and rescales the
latent space so that the posteriors average to the prior. That parameter expansion also raises the
objective, and removes the crawl of plain EM when the noise is small.
"""

from dataclasses import dataclass
from operator import add

import numpy as np

from occamkit._types import Array
from occamkit.latent._leading_eigenpairs import stable_signs
from occamkit.latent._small_systems import product, solve_each
from occamkit.latent.probabilistic._cells import Cells
from occamkit.latent.probabilistic._subspace import (
    NOISE_FLOOR,
    Posterior,
    Subspace,
    second_moments,
    with_ones,
)


@dataclass(frozen=True)
class Prior:
    """Each mean is N(0, 1 / mean_precision); the noise has seen `noise_cells` cells of `noise`."""

    mean_precision: float
    noise_cells: float = 0.0
    noise: float = 0.0

    @classmethod
    def weak(cls, cells: Cells, noise_cells: float = 0.0, noise: float = 0.0) -> "Prior":
        variances = np.einsum("nj,nj->j", cells.values, cells.values) / cells.column_counts()
        return cls(1 / float(variances.max()), noise_cells, noise)


@dataclass(frozen=True)
class Sums:
    """Weighted sums over rows, with u = (z, 1).

    gram : E[u u'] where each column is observed, (d, q + 1, q + 1) or shared (1, q + 1, q + 1).
    total : E[u u'] over all rows. cross : x u', (d, q + 1). squares, count : x^2 and 1, over cells.
    """

    gram: Array
    total: Array
    cross: Array
    squares: float
    count: float

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*map(add, vars(self).values(), vars(other).values()))

    def squared_error(self, coef: Array) -> float:
        fitted = np.einsum("...ij,...j->...i", self.gram, coef)
        return self.squares + float(np.sum(coef * (fitted - 2 * self.cross)))


def weighted_sums(cells: Cells, posterior: Posterior, weights: Array) -> Sums:
    u = with_ones(posterior.mean)
    n, size = u.shape
    weighted = u * weights[:, None]
    if cells.observed is None:
        total = product(weighted.T, u)
        total[:-1, :-1] += weights.sum() * posterior.cov[0]
        gram = total[None]
    else:
        moments = second_moments(posterior).reshape(n, -1)
        moments *= weights[:, None]
        total = moments.sum(axis=0).reshape(size, size)
        gram = product(cells.observed.T, moments).reshape(-1, size, size)
    squares = np.sum(weights * np.vecdot(cells.values, cells.values))
    count = np.sum(weights * cells.row_counts())
    return Sums(gram, total, product(cells.values.T, weighted), float(squares), float(count))


def likelihood_step(sums: Sums) -> Subspace:
    """Return parameters whose likelihood is no lower than that of those behind `sums`."""
    coef = solve_each(sums.gram.copy(), sums.cross)[0]
    noise = max(sums.squared_error(coef) / sums.count, NOISE_FLOOR)
    shift = sums.total[:-1, -1] / sums.total[-1, -1]
    return _change_latent_space(coef, None, noise, shift, _latent_root(sums.total, shift))


def variational_step(
    cells: Cells, posterior: Posterior, weights: Array, model: Subspace, prior: Prior
) -> Subspace:
    """Return a Gaussian posterior for W and the mean, and a noise, that raise the bound."""
    sums = weighted_sums(cells, posterior, weights)
    d = len(model.mean)
    precisions = np.append(loading_precisions(model), prior.mean_precision)
    coef, cov, _ = solve_each(
        sums.gram / model.noise + np.diag(precisions), sums.cross / model.noise
    )
    error = sums.squared_error(coef) + d / len(cov) * float(np.sum(sums.gram * cov))
    noise = (error + prior.noise_cells * prior.noise) / (sums.count + prior.noise_cells)

    # Moving z by `shift` moves the mean by W shift, which the mean's prior resists.
    pull = sums.total[-1, -1] * np.eye(len(precisions)) + prior.mean_precision * _scatter(coef, cov)
    shift = np.linalg.solve(pull[:-1, :-1], sums.total[:-1, -1] - pull[:-1, -1])
    root = _latent_root(sums.total, shift)
    return _change_latent_space(coef, cov, max(noise, NOISE_FLOOR), shift, root)


def loading_precisions(model: Subspace) -> Array:
    """Return alpha = d / E|w|^2 for each column w of W, which maximises the bound."""
    mean_squares = np.mean(model.loadings**2, axis=0)
    if model.uncertainty is not None:
        mean_squares = mean_squares + np.einsum("jii->ji", model.uncertainty).mean(axis=0)[:-1]
    return 1 / mean_squares


def complexity(model: Subspace, prior: Prior) -> float:
    """Return KL(posterior of W and the mean || prior), less the noise's log prior."""
    assert model.uncertainty is not None
    d = len(model.mean)
    cov = model.uncertainty
    log_det = solve_each(cov.copy(), np.zeros(cov.shape[:2]))[2].mean()
    mean_square = np.mean(model.mean**2) + cov[:, -1, -1].mean()
    for_mean = prior.mean_precision * mean_square - 1 - np.log(prior.mean_precision)
    divergence = d * (for_mean - np.log(loading_precisions(model)).sum() - log_det)
    for_noise = prior.noise_cells * (np.log(model.noise) + prior.noise / model.noise)
    return float(divergence + for_noise) / 2


def _scatter(coef: Array, cov: Array | None) -> Array:
    """Return E[C'C] for C = (W, mean)."""
    scatter = product(coef.T, coef)
    return scatter if cov is None else scatter + len(coef) * cov.mean(axis=0)


def _latent_root(total: Array, shift: Array) -> Array:
    """Return the Cholesky factor of the average of E[(z - shift) (z - shift)']."""
    move = np.column_stack([np.eye(len(shift)), -shift])
    return np.linalg.cholesky(move @ total @ move.T / total[-1, -1])


def _change_latent_space(
    coef: Array, cov: Array | None, noise: float, shift: Array, root: Array
) -> Subspace:
    """Substitute z = shift + root R z', where the rotation R makes E[W'W] diagonal and falling."""
    q = len(shift)
    scatter = _scatter(coef, cov)[:q, :q]
    linear = root @ np.linalg.eigh(root.T @ scatter @ root)[1][:, ::-1]
    change = np.eye(q + 1)
    change[:q, :q] = linear * stable_signs(product(coef[:, :q], linear))
    change[:q, q] = shift
    coef = product(coef, change)
    spread = None if cov is None else change.T @ cov @ change
    return Subspace(coef[:, q].copy(), coef[:, :q].copy(), noise, spread)
