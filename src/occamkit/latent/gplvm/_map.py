"""A fitted GP-LVM's map from latent points to rows, and the search that inverts it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack
from scipy.spatial.distance import cdist

from occamkit._caller import warn
from occamkit._linalg import matmul
from occamkit._memory import check_memory
from occamkit._types import Array, Indices
from occamkit.errors import ConvergenceWarning
from occamkit.inference._gp_evidence import factor_covariance
from occamkit.kernels import Kernel

_CHUNK_ROWS = 128
# The density has a mode wherever the surface passes near a row, so one start is not enough.
_STARTS = 3
_MAX_STEPS = 200
_LEAST_GAIN = 1e-6


@dataclass(frozen=True, eq=False)
class LatentMap:
    """Gaussian processes with one kernel, conditioned on `rows` (n, p) at `points` (n, q)."""

    kernel: Kernel
    noise_variance: float
    points: Array
    rows: Array

    @cached_property
    def _cholesky(self) -> Array:
        n = len(self.points)
        check_memory(n * n, f"A GPLVM on {n:,} rows", "Use a larger machine.")
        return factor_covariance(self.kernel, self.noise_variance, self.points)[0]

    @cached_property
    def _dual(self) -> Array:
        return lapack.dpotrs(self._cholesky, self.rows, lower=True)[0]

    def predict(self, points: Array) -> tuple[Array, Array]:
        """Return the mean row (m, p) at each point, and its cells' variance (m,) with the noise."""
        means, variances = [], []
        for chunk in _chunks(points):
            cross = self.kernel.forward(chunk, self.points)[0]
            means.append(matmul(cross, self._dual))
            variances.append(self._variance(chunk, cross)[0])
        return np.concatenate(means), np.concatenate(variances)

    def place(self, rows: Array) -> Array:
        """Return the most probable latent point (m, q) of each row, each found on its own."""
        return np.concatenate([self._place(chunk) for chunk in _chunks(rows)])

    def placement_loss(self, points: Array, rows: Array) -> tuple[Array, Array]:
        """Return -log N(row | mean(z), variance(z) I) N(z | 0, I) + constant, and its slope."""
        p = rows.shape[1]
        cross, pull = self.kernel.forward(points, self.points)
        residuals = rows - matmul(cross, self._dual)
        variance, whitened = self._variance(points, cross)
        misfit = np.sum(residuals**2, axis=1) / variance
        loss = 0.5 * (misfit + p * np.log(variance) + np.sum(points**2, axis=1))

        for_variance = 0.5 * (p - misfit) / variance
        solved = blas.dtrsm(1.0, self._cholesky, whitened, side=1, lower=1, overwrite_b=1)
        for_cross = matmul(residuals / -variance[:, None], self._dual.T)
        for_cross -= 2 * for_variance[:, None] * solved
        # k(z, z) varies with z unless the kernel is stationary.
        _, left, right = self.kernel.forward(points, points)[1](np.diag(for_variance), True)
        return loss, points + pull(for_cross, True)[1] + left + right

    def _variance(self, points: Array, cross: Array) -> tuple[Array, Array]:
        """Return k(z, z) - k^T C^-1 k + noise, and cross L^-T."""
        whitened = blas.dtrsm(1.0, self._cholesky, cross, side=1, lower=1, trans_a=1)
        unexplained = self.kernel.diagonal(points) - np.einsum("ij,ij->i", whitened, whitened)
        return np.maximum(unexplained, 0) + self.noise_variance, whitened

    def _place(self, rows: Array) -> Array:
        distances = cdist(rows, self.rows, "sqeuclidean")
        nearest = np.argsort(distances, axis=1, kind="stable")[:, :_STARTS]
        placed = self.points[nearest[:, 0]]
        # A training row has its place already, and a search would count it a second time.
        new = np.flatnonzero(distances.min(axis=1) > 0)
        if new.size:
            owners = np.repeat(new, nearest.shape[1])
            ends, losses = _descend_each(
                lambda points, which: self.placement_loss(points, rows[owners[which]]),
                self.points[nearest[new].ravel()],
            )
            best = losses.reshape(len(new), -1).argmin(axis=1)
            placed[new] = ends[np.arange(len(new)) * nearest.shape[1] + best]
        return placed


def _chunks(array: Array) -> list[Array]:
    return [array[start : start + _CHUNK_ROWS] for start in range(0, len(array), _CHUNK_ROWS)]


def _descend_each(
    objective: Callable[[Array, Indices], tuple[Array, Array]], points: Array
) -> tuple[Array, Array]:
    """Run BFGS on m separate problems at once; return the end points (m, q) and their losses.

    One search over their sum would make each row's answer depend on the other rows.
    """
    m, q = points.shape
    active = np.arange(m)
    losses, slopes = objective(points, active)
    inverse_hessians, radii = np.tile(np.eye(q), (m, 1, 1)), np.full(m, 0.05)
    for _ in range(_MAX_STEPS):
        steps = -np.einsum("ijk,ik->ij", inverse_hessians[active], slopes[active])
        lengths = np.linalg.norm(steps, axis=1)
        steps *= (radii[active] / np.maximum(lengths, radii[active]))[:, None]
        promising = -np.sum(steps * slopes[active], axis=1) > _LEAST_GAIN
        active, steps = active[promising], steps[promising]
        if not active.size:
            return points, losses
        new_losses, new_slopes = objective(points[active] + steps, active)
        inverse_hessians[active] = _bfgs_update(
            inverse_hessians[active], steps, new_slopes - slopes[active]
        )
        better, lengths = new_losses < losses[active], np.linalg.norm(steps, axis=1)
        radii[active] = np.where(better, np.maximum(radii[active], 2 * lengths), lengths / 4)
        moved = active[better]
        points[moved] += steps[better]
        losses[moved], slopes[moved] = new_losses[better], new_slopes[better]
    warn(
        f"GPLVM stopped at its cap of {_MAX_STEPS} steps while placing some rows, so their points "
        "are approximate. Check that they resemble the training rows.",
        ConvergenceWarning,
    )
    return points, losses


def _bfgs_update(inverse_hessians: Array, steps: Array, changes: Array) -> Array:
    """Return each updated inverse Hessian; doubled, for longer steps, where the loss is concave."""
    curvatures = np.sum(steps * changes, axis=1)[:, None, None]
    convex = curvatures > 0
    scaled = steps[:, :, None] / np.where(convex, curvatures, 1.0)
    projection = np.eye(steps.shape[1]) - scaled * changes[:, None, :]
    updated = np.einsum("nij,njk,nlk->nil", projection, inverse_hessians, projection)
    return np.where(convex, updated + scaled * steps[:, None, :], 2 * inverse_hessians)
