"""A Gaussian density for each class, fitted to the class's moments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigh, qr

from occamkit._linalg import matmul, reciprocal, row_gram
from occamkit._memory import check_memory
from occamkit._types import Array, Mask
from occamkit.linear.discriminants._class_geometry import (
    ClassGeometry,
    centered_product,
    principal_axes,
    within_class_scale,
)
from occamkit.linear.discriminants._class_moments import ClassMoments, ColumnMoments
from occamkit.linear.discriminants._shrinkage import (
    SMALLEST_VARIANCE,
    Shrinkage,
    always_shrinks,
    shrink,
)


@dataclass(frozen=True, eq=False)
class ClassGaussians:
    """Gaussians in the coordinates z = ((x - center) / scale) @ basis.

    There are c covariances: one that the k classes share, or one each.

    center, scale : (d,) the scale is 0 for a constant column, which is left out.
    basis : (d, r) orthonormal columns; None for diagonal covariances, where z is every column.
    means : (k, r).
    axes, variances : (c, r, r) and (c, r), the covariances' eigenvectors (None if diagonal) and
        eigenvalues.
    residual_variance : every class's variance across the directions that the basis lacks. No row
        varied along them, so they tell of novelty but not of the class.
    shrinkage : (c,) the amounts applied.
    """

    center: Array
    scale: Array
    basis: Array | None
    means: Array
    axes: Array | None
    variances: Array
    residual_variance: float
    shrinkage: Array

    @property
    def is_shared(self) -> bool:
        return len(self.variances) < len(self.means)

    @property
    def n_varying(self) -> int:
        return int(np.count_nonzero(self.scale))

    def n_parameters(self, n_classes: int) -> int:
        """Count the free means and covariances of this many classes."""
        if self.basis is None:
            return 2 * n_classes * self.n_varying
        r = self.basis.shape[1]
        return n_classes * r + (1 if self.is_shared else n_classes) * r * (r + 1) // 2

    def log_normalizers(self) -> Array:
        """Return each covariance's log density (c,) at its mean, in the user's units."""
        log_det = np.log(self.variances).sum(axis=1) + 2 * np.log(self.scale[self.scale > 0]).sum()
        if self.basis is not None:
            log_det += (self.n_varying - self.basis.shape[1]) * np.log(self.residual_variance)
        return -0.5 * (log_det + self.n_varying * np.log(2 * np.pi))

    def whitener(self) -> Array:
        """Return W (r, r) such that z @ W has the identity for its shared covariance."""
        assert self.axes is not None
        return self.axes[0] / np.sqrt(self.variances[0])

    def to_inputs(self, directions: Array) -> Array:
        """Turn weights (r, m) on z into weights (d, m) on x - center."""
        assert self.basis is not None
        return matmul(self.basis, directions) * reciprocal(self.scale)[:, None]

    @cached_property
    def linear_terms(self) -> tuple[Array, Array]:
        """The weights (k, d) on x - center and the biases (k,), for a shared covariance."""
        whitener = self.whitener()
        means = matmul(self.means, whitener)
        return self.to_inputs(matmul(whitener, means.T)).T, -0.5 * np.square(means).sum(axis=1)

    def class_scores(self, X: Array) -> Array:
        """Return log p(x | class), shape (n, k), up to a term common to the classes."""
        if self.is_shared:
            # The quadratic term is left out because, far from the data, it would swamp the rest.
            weights, biases = self.linear_terms
            return centered_product(X, self.center, weights.T) + biases
        z = self._standardized(X)
        z = z if self.basis is None else matmul(z, self.basis)
        distances = np.empty((len(X), len(self.means)), order="F")
        buffer = np.empty_like(z)
        for i, mean in enumerate(self.means):
            np.subtract(z, mean, out=buffer)
            deviations = buffer if self.axes is None else matmul(buffer, self.axes[i])
            distances[:, i] = np.square(deviations, out=deviations) @ (1 / self.variances[i])
        return self.log_normalizers() - 0.5 * distances

    def common_score(self, X: Array) -> Array:
        """Return what `class_scores` lacks of log p(x | class), shape (n,)."""
        score = np.where(self._leaves_a_constant(X), -np.inf, 0.0)
        if self.basis is None:
            return score
        standardized = self._standardized(X)
        z = matmul(standardized, self.basis)
        if self.basis.shape[1] < self.n_varying:
            residuals = standardized - matmul(z, self.basis.T)
            score -= 0.5 * np.square(residuals).sum(axis=1) / self.residual_variance
        if self.is_shared:
            score += self.log_normalizers() - 0.5 * np.square(z @ self.whitener()).sum(axis=1)
        return score

    def covariances(self) -> Array:
        """Return the covariances (c, d, d) in the user's units, or their diagonals (k, d)."""
        if self.basis is None or self.axes is None:
            return self.variances * self.scale**2
        d = len(self.scale)
        check_memory(
            3 * len(self.axes) * d**2,
            f"Writing out covariances of {d:,} columns",
            "Use fewer columns; predictions do not need these matrices.",
        )
        axes = self.basis @ self.axes
        result = (axes * self.variances[:, None]) @ axes.transpose(0, 2, 1)
        result += self.residual_variance * (np.eye(d) - self.basis @ self.basis.T)
        return result * self.scale * self.scale[:, None]

    def _standardized(self, X: Array) -> Array:
        standardized = X - self.center
        standardized *= reciprocal(self.scale)
        return standardized

    def _leaves_a_constant(self, X: Array) -> Mask:
        constant = self.scale == 0
        return ~np.isclose(X[:, constant], self.center[constant], rtol=1e-6, atol=0).all(axis=1)


def fit_gaussians(
    summary: ClassMoments, shrinkage: Shrinkage, *, shared: bool
) -> tuple[ClassGaussians, float]:
    """Return the densities, and the sum of log p(x | class) over the summarised rows."""
    geometry = ClassGeometry.from_moments(summary)
    r, n_columns = geometry.basis.shape[1], int(np.count_nonzero(geometry.scale))
    roots, weights = geometry.roots, summary.weights
    n_means = np.count_nonzero(weights) if shared else 1
    if shared:
        roots, weights = [np.vstack(roots)], weights.sum(keepdims=True)
    check_memory(
        (len(roots) + 4) * r**2,
        f"Fitting {len(roots):,} covariances in {r:,} dimensions",
        "Use covariance='diagonal'.",
    )
    axes = np.empty((len(roots), r, r))
    observed, variances = np.empty((2, len(roots), r))
    amounts = np.empty(len(roots))
    for i, (root, weight) in enumerate(zip(roots, weights, strict=True)):
        is_shrunk = always_shrinks(shrinkage, weight - n_means, r)
        scatter, axes[i] = _scatter_axes(root, is_shrunk=is_shrunk)
        observed[i] = scatter / (weight or 1.0)
        variances[i], amounts[i] = shrink(
            observed[i], shrinkage if weight else 1.0, weight - n_means, n_columns, diagonal=False
        )
    residual = max(float(np.average(amounts, weights=weights)), SMALLEST_VARIANCE)
    gaussians = ClassGaussians(
        geometry.center,
        geometry.scale,
        geometry.basis,
        geometry.means,
        axes,
        variances,
        residual,
        amounts,
    )
    return gaussians, _log_likelihood(gaussians, observed, weights)


def _scatter_axes(root: Array, *, is_shrunk: bool) -> tuple[Array, Array]:
    """Return all the eigenvalues, falling, and the eigenvectors of root^T root."""
    n, r = root.shape
    if is_shrunk and 2 * n > r:
        # Shrinkage hides the digits that the product loses from the small eigenvalues.
        scatter, axes = eigh(row_gram(root.T), driver="evd", check_finite=False)
        return np.maximum(scatter[::-1], 0.0), axes[:, ::-1]
    values, axes = principal_axes(root)
    if len(values) < r:
        # The class does not vary along the remaining axes.
        axes = np.hstack([axes, qr(axes, check_finite=False)[0][:, len(values) :]])
    return np.append(values**2, np.zeros(r - len(values))), axes


def fit_diagonal_gaussians(
    summary: ColumnMoments, shrinkage: Shrinkage
) -> tuple[ClassGaussians, float]:
    """Return densities with independent columns, and the sum of log p(x | class) over the rows."""
    center, offsets = summary.center_and_offsets()
    scale = within_class_scale(summary)
    factor, varying = reciprocal(scale), np.flatnonzero(scale)
    observed = np.square(summary.norms * factor) * reciprocal(summary.weights)[:, None]
    variances, amounts = np.ones_like(observed), np.empty(len(observed))
    for i, weight in enumerate(summary.weights):
        variances[i, varying], amounts[i] = shrink(
            observed[i, varying],
            shrinkage if weight else 1.0,
            weight - 1,
            len(varying),
            diagonal=True,
        )
    gaussians = ClassGaussians(center, scale, None, offsets * factor, None, variances, 1.0, amounts)
    return gaussians, _log_likelihood(gaussians, observed, summary.weights)


def _log_likelihood(gaussians: ClassGaussians, observed: Array, weights: Array) -> float:
    distances = (observed / gaussians.variances).sum(axis=1)
    return float(weights @ (gaussians.log_normalizers() - 0.5 * distances))
