"""The model x = mean + W z + noise with z ~ N(0, I), and its E step."""

from dataclasses import dataclass

import numpy as np

from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.latent._small_systems import product, solve_each
from occamkit.latent.probabilistic._cells import Cells

# The least noise variance, for data of unit mean square. The likelihood has no maximum without it.
NOISE_FLOOR = 1e-12


@dataclass(frozen=True)
class Subspace:
    """mean : (d,). loadings : W, (d, q). noise : the variance of a cell about the subspace.

    uncertainty : the posterior covariance of (row j of W, mean j), (d, q + 1, q + 1), or one for
        all columns, (1, q + 1, q + 1). None for a point estimate.
    """

    mean: Array
    loadings: Array
    noise: float
    uncertainty: Array | None = None

    def in_units(self, center: Array, scale: float) -> "Subspace":
        """Return the model of center + scale * x."""
        spread = None if self.uncertainty is None else self.uncertainty * scale**2
        return Subspace(
            center + scale * self.mean, scale * self.loadings, self.noise * scale**2, spread
        )

    def padded(self, q: int) -> "Subspace":
        """Return the same distribution with q latent dimensions, the added ones unused."""
        extra = q - self.loadings.shape[1]
        if not extra:
            return self
        spread = self.uncertainty
        if spread is not None:
            for axis in (1, 2):
                spread = np.insert(spread, [-1] * extra, 0.0, axis=axis)
        return Subspace(self.mean, np.pad(self.loadings, ((0, 0), (0, extra))), self.noise, spread)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        d, q = self.loadings.shape
        signal = product(rng.standard_normal((n, q)), self.loadings.T)
        return self.mean + signal + np.sqrt(self.noise) * rng.standard_normal((n, d))


@dataclass(frozen=True)
class Posterior:
    """mean : (n, q). cov : (n, q, q), or (1, q, q) if shared. log_density : (n,)."""

    mean: Array
    cov: Array
    log_density: Array


def outer_rows(rows: Array) -> Array:
    return np.einsum("ni,nj->nij", rows, rows)


def with_ones(rows: Array) -> Array:
    return np.column_stack([rows, np.ones(len(rows))])


def infer(model: Subspace, cells: Cells) -> Posterior:
    """Return p(z | observed cells) and the log density of those cells, for each row.

    With W and x cut to a row's observed cells, and s the noise variance:

        M = I + W'W / s,  z = M^-1 W'(x - mean) / s,  cov = M^-1
        -2 log p = count log(2 pi s) + log|M| + |x - mean - W z|^2 / s + |z|^2

    If the model has an `uncertainty`, the squares are averaged over it, which gives the
    variational posterior and a lower bound.
    """
    W, noise = model.loadings, model.noise
    (n, d), q = cells.values.shape, W.shape[1]
    deviations = cells.masked(cells.values - model.mean)
    right = product(deviations, W)
    if cells.observed is None:
        gram = product(W.T, W)[None]
    else:
        check_memory(
            4 * (n + d) * (q + 1) ** 2,
            f"Inferring {q} components for {n:,} rows with missing cells",
            "Lower n_components, or pass fewer rows.",
        )
        gram = cells.sum_observed(outer_rows(W))
    if model.uncertainty is not None:
        spread = cells.sum_observed(model.uncertainty)
        gram += spread[:, :q, :q]
        right -= spread[:, :q, q]
    gram /= noise
    np.einsum("nii->ni", gram)[...] += 1
    z, cov, log_det = solve_each(gram, right / noise)

    # Woodbury's difference of two large terms would cancel when the noise is small.
    deviations -= cells.masked(product(z, W.T))
    squares = np.vecdot(deviations, deviations)
    if model.uncertainty is not None:
        z1 = with_ones(z)
        squares += np.einsum("ni,ni->n", np.einsum("...ij,...j->...i", spread, z1), z1)
    distance = squares / noise + np.einsum("ni,ni->n", z, z)
    log_density = -0.5 * (cells.row_counts() * np.log(2 * np.pi * noise) + log_det + distance)
    return Posterior(z, cov, log_density)


def cell_means(model: Subspace, posterior: Posterior) -> Array:
    """Return the predictive mean (n, d), which is meaningful at the missing cells."""
    return model.mean + product(posterior.mean, model.loadings.T)


def cell_variances(model: Subspace, posterior: Posterior) -> Array:
    """Return the predictive variance (n, d), widened by the parameters' `uncertainty`."""

    def traces(by_row: Array, by_column: Array) -> Array:
        size = by_row.shape[1] ** 2
        return product(by_row.reshape(len(by_row), size), by_column.reshape(len(by_column), size).T)

    variances = np.full((len(posterior.mean), len(model.mean)), model.noise)
    variances += np.maximum(traces(posterior.cov, outer_rows(model.loadings)), 0)
    if model.uncertainty is not None:
        variances += traces(second_moments(posterior), model.uncertainty)
    return variances


def second_moments(posterior: Posterior) -> Array:
    """Return E[(z, 1) (z, 1)'], shape (n, q + 1, q + 1)."""
    moments = outer_rows(with_ones(posterior.mean))
    moments[:, :-1, :-1] += posterior.cov
    return moments
