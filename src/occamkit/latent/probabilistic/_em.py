"""Fitting one subspace to standardised cells: by likelihood, or by variational Bayes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from occamkit._types import Array, Indices
from occamkit.latent._leading_eigenpairs import stable_signs
from occamkit.latent.probabilistic._cells import Cells
from occamkit.latent.probabilistic._closed_form import closed_form
from occamkit.latent.probabilistic._m_steps import (
    Prior,
    Sums,
    complexity,
    likelihood_step,
    loading_precisions,
    variational_step,
    weighted_sums,
)
from occamkit.latent.probabilistic._subspace import NOISE_FLOOR, Posterior, Subspace, infer

LEAST_STARTING_SIGNAL = 0.1
# A column of W is dropped once its mean holds less than this share of E|w|^2.
_LEAST_SHARE = 1e-3
# A block of rows stays in the processor's cache from its E step to its sums.
_BLOCK_DOUBLES, _LEAST_BLOCK_ROWS = 2**17, 256


@dataclass(frozen=True)
class Fit:
    """path : the objective after each iteration."""

    model: Subspace
    path: Array
    converged: bool


def maximize_likelihood(
    cells: Cells, q: int, max_iter: int, tol: float, rng: np.random.Generator | None = None
) -> Fit:
    """Fit in closed form, or by EM if cells are missing. With `rng`, by EM from a random start."""
    n, d = cells.n_rows, cells.values.shape[1]
    if rng is not None:
        model = Subspace(np.zeros(d), rng.standard_normal((d, q)), 1e-3)
    elif cells.observed is None:
        model = closed_form(cells.values, q)
        model = replace(model, loadings=model.loadings * stable_signs(model.loadings))
        return Fit(model, np.array([_greatest_log_likelihood(model, cells)]), converged=True)
    else:
        model = closed_form(cells.values, q, LEAST_STARTING_SIGNAL)

    size = max(_BLOCK_DOUBLES // (d + q * q), _LEAST_BLOCK_ROWS)
    blocks = [cells.take(slice(start, start + size)) for start in range(0, len(cells.values), size)]
    log_likelihood, sums = _expectations(model, blocks)
    path = [log_likelihood]
    for _ in range(max_iter):
        model = likelihood_step(sums)
        log_likelihood, sums = _expectations(model, blocks)
        path.append(log_likelihood)
        if path[-1] - path[-2] <= tol * n:
            return Fit(model, np.array(path[1:]), converged=True)
    return Fit(model, np.array(path[1:]), converged=False)


def cell_errors(model: Subspace, cells: Cells) -> Array:
    """Return the variance (d,) of a new cell about a maximum-likelihood subspace.

    The noise variance regains the degrees of freedom that the fit used. Each column is then a
    regression on (z, 1), whose error on m rows adds a share (q + 1) / (m - q - 2).
    """
    d, q = model.loadings.shape
    spare = cells.copies * np.maximum(cells.row_counts() - q, 0).sum()
    # Two fewer, for the variance of Student's t.
    unused = max(spare - (q + 1) * (d - q) - 2, 1)
    rows = np.maximum(cells.copies * cells.column_counts() - q - 2, 1)
    return model.noise * max(spare / unused, 1) * (1 + (q + 1) / rows)


def _greatest_log_likelihood(model: Subspace, cells: Cells) -> float:
    if model.noise <= NOISE_FLOOR:
        return _log_likelihood(cells, infer(model, cells))
    # At the maximum, the rows' mean squared Mahalanobis distance is d.
    log_stretch = np.log1p(np.sum(model.loadings**2, axis=0) / model.noise).sum()
    log_volume = len(model.mean) * math.log(2 * math.pi * math.e * model.noise)
    return float(-cells.n_rows * (log_volume + log_stretch) / 2)


def _log_likelihood(cells: Cells, posterior: Posterior) -> float:
    return float(cells.copies * posterior.log_density.sum())


def _expectations(model: Subspace, blocks: list[Cells]) -> tuple[float, Sums]:
    """Return the log likelihood, and all that the M step needs."""
    log_likelihood, sums = 0.0, None
    for block in blocks:
        posterior = infer(model, block)
        log_likelihood += _log_likelihood(block, posterior)
        part = weighted_sums(block, posterior, np.ones(len(block.values)))
        sums = part if sums is None else sums + part
    assert sums is not None
    return log_likelihood, sums


def maximize_bound(cells: Cells, q: int, max_iter: int, tol: float) -> Fit:
    """Fit by variational Bayes from q components, dropping those that ARD switches off."""
    n, prior, weights = cells.n_rows, Prior.weak(cells), np.full(len(cells.values), cells.copies)
    model = closed_form(cells.values, q, LEAST_STARTING_SIGNAL)
    posterior = infer(model, cells)
    path = [-np.inf]
    for _ in range(max_iter):
        model = variational_step(cells, posterior, weights, model, prior)
        model = _keep(model, np.flatnonzero(_shares(model) > _LEAST_SHARE))
        posterior = infer(model, cells)
        path.append(_log_likelihood(cells, posterior) - complexity(model, prior))
        if path[-1] - path[-2] > tol * n:
            continue
        # A component can settle at a local maximum, or fade slowly, where none at all is better.
        if not model.loadings.size:
            return Fit(model, np.array(path[1:]), converged=True)
        smaller = _keep(model, np.arange(model.loadings.shape[1] - 1))
        smaller = variational_step(cells, infer(smaller, cells), weights, smaller, prior)
        posterior = infer(smaller, cells)
        bound = _log_likelihood(cells, posterior) - complexity(smaller, prior)
        if bound <= path[-1]:
            return Fit(model, np.array(path[1:]), converged=True)
        model, path[-1] = smaller, bound
    return Fit(model, np.array(path[1:]), converged=False)


def _shares(model: Subspace) -> Array:
    return np.mean(model.loadings**2, axis=0) * loading_precisions(model)


def _keep(model: Subspace, columns: Indices) -> Subspace:
    assert model.uncertainty is not None
    if len(columns) == model.loadings.shape[1]:
        return model
    with_mean = np.append(columns, -1)
    uncertainty = model.uncertainty[:, with_mean][:, :, with_mean]
    return replace(model, loadings=model.loadings[:, columns], uncertainty=uncertainty)
