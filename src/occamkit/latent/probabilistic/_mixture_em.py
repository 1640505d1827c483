"""Fitting a mixture of subspaces to standardised cells by variational Bayes."""

from dataclasses import dataclass, replace

import numpy as np

from occamkit._types import Array
from occamkit.inference._k_means import k_means
from occamkit.latent.probabilistic._cells import Cells
from occamkit.latent.probabilistic._closed_form import closed_form
from occamkit.latent.probabilistic._em import LEAST_STARTING_SIGNAL, maximize_likelihood
from occamkit.latent.probabilistic._m_steps import Prior, complexity, variational_step
from occamkit.latent.probabilistic._subspace import NOISE_FLOOR, Subspace, cell_means, infer

# Every cluster's noise has seen this many imaginary cells, so none can collapse onto a few rows.
_NOISE_PRIOR_CELLS = 2.0
# Rows with less responsibility than this are left out of a cluster's M step.
_NEGLIGIBLE = 1e-10
_STARTING_ITERATIONS = 10
_SEEDINGS = 4


@dataclass(frozen=True)
class MixtureFit:
    """weights : (k,). path : the bound after each iteration."""

    clusters: list[Subspace]
    weights: Array
    path: Array
    converged: bool


def normalize(log_joint: Array) -> tuple[Array, Array]:
    """Return the responsibilities (n, k) and the log of each row's total (n,)."""
    top = log_joint.max(axis=1)
    shares = np.exp(log_joint - top[:, None])
    totals = shares.sum(axis=1)
    return shares / totals[:, None], top + np.log(totals)


def fit_mixture(
    cells: Cells, k: int, q: int, max_iter: int, tol: float, rng: np.random.Generator
) -> MixtureFit:
    """Fit k subspaces of q dimensions from one k-means start."""
    n = len(cells.values)
    clusters, weights, noise = _start(cells, k, q, rng)
    prior = Prior.weak(cells, _NOISE_PRIOR_CELLS, noise)
    path: list[float] = []
    for iteration in range(max_iter + 1):
        posteriors = [infer(cluster, cells) for cluster in clusters]
        log_joint = np.column_stack([p.log_density for p in posteriors]) + np.log(weights)
        shares, log_density = normalize(log_joint)
        if iteration:
            penalty = sum(complexity(cluster, prior) for cluster in clusters)
            path.append(log_density.sum() + np.log(weights).sum() - penalty)
        converged = len(path) > 1 and path[-1] - path[-2] <= tol * n
        if converged or iteration == max_iter:
            break
        # One imaginary row in each cluster keeps every weight positive.
        weights = (shares.sum(axis=0) + 1) / (n + k)
        for c, posterior in enumerate(posteriors):
            share = np.maximum(shares[:, c], _NEGLIGIBLE / n)
            rows = np.flatnonzero(share >= _NEGLIGIBLE * share.max())
            cov = posterior.cov if cells.observed is None else posterior.cov[rows]
            members = replace(posterior, mean=posterior.mean[rows], cov=cov)
            clusters[c] = variational_step(
                cells.take(rows), members, share[rows], clusters[c], prior
            )
    return MixtureFit(clusters, weights, np.array(path), converged)


def _start(
    cells: Cells, k: int, q: int, rng: np.random.Generator
) -> tuple[list[Subspace], Array, float]:
    """Return a subspace and a weight for each k-means cluster, and a typical noise variance."""
    filled = cells.values
    if cells.observed is not None:
        rank = max(q, min(filled.shape[1] // 2, 10))
        whole = maximize_likelihood(cells, rank, _STARTING_ITERATIONS, 0.0).model
        filled = np.where(cells.observed, filled, cell_means(whole, infer(whole, cells)))
    labels = k_means(filled, k, _SEEDINGS, _STARTING_ITERATIONS, rng).labels
    counts = np.bincount(labels, minlength=k)
    members = [filled[labels == c] if counts[c] else filled for c in range(k)]
    fits = [closed_form(rows, q) for rows in members]
    noise = float(np.average([fit.noise for fit in fits], weights=counts))
    if noise <= 2 * NOISE_FLOOR:
        # Every cluster is fitted exactly, so their residuals say nothing about the noise.
        noise = 1e-3
    clusters = []
    for fit in fits:
        level = max(fit.noise, LEAST_STARTING_SIGNAL * noise)
        nudge = rng.standard_normal(fit.loadings.shape) * np.sqrt(level / len(fit.mean))
        clusters.append(Subspace(fit.mean, fit.loadings + LEAST_STARTING_SIGNAL * nudge, level))
    return clusters, (counts + 1) / (len(filled) + k), noise
