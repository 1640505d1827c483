"""The multivariate normal distribution and its algebra."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh, lapack, qr, solve_triangular

from occamkit._checks import check_count, check_random_state
from occamkit._types import Array, Indices, Seed
from occamkit.distributions._arguments import as_finite
from occamkit.distributions._normal import Normal
from occamkit.errors import InputError, InputTypeError, NumericalError

_EPS = np.finfo(np.float64).eps


@dataclass(init=False, eq=False)
class MultivariateNormal:
    """One normal distribution over d coordinates, with `mean` (d,) and `cov` (d, d).

    The covariance may be singular, except where a density is needed: in `logpdf`,
    `mahalanobis`, `entropy` and `kl_divergence`.

    >>> from occamkit.distributions import MultivariateNormal
    >>> first = MultivariateNormal([0, 0], [[1, 0.8], [0.8, 1]]).conditional([1], [2.0])
    >>> print(first.mean.round(2), first.cov.round(2))
    [1.6] [[0.36]]
    """

    mean: Array
    cov: Array

    def __init__(self, mean: ArrayLike, cov: ArrayLike) -> None:
        self.mean = np.atleast_1d(as_finite(mean, "mean"))
        if self.mean.ndim != 1:
            raise InputError(f"mean must be a vector, not of shape {self.mean.shape}.")
        self.cov = _check_covariance(cov, len(self.mean), "cov")

    @classmethod
    def from_root(cls, mean: ArrayLike, root: ArrayLike) -> "MultivariateNormal":
        """Return the normal with cov = B B^T, for B (d, k).

        It keeps B's digits for `root` and densities: a narrow direction beside a very wide one
        is lost to rounding in `cov` itself.
        """
        B = np.atleast_2d(as_finite(root, "root"))
        if B.ndim != 2:
            raise InputError(f"root must be a matrix, not of shape {B.shape}.")
        normal = cls(mean, B @ B.T)
        if 0 < len(B) <= B.shape[1]:
            factor = qr(B.T, mode="r")[0][: len(B)].T
            pivots = factor.diagonal()
            if (np.abs(pivots) > 100 * len(B) * _EPS * normal.marginals().scale).all():
                vars(normal)["_factor"] = factor * np.sign(pivots)
        return normal

    def logpdf(self, x: ArrayLike) -> Array:
        """Return the log density of one point (d,) or of each of many (..., d)."""
        return -0.5 * (
            self.mahalanobis(x) ** 2 + self._log_det + len(self.mean) * np.log(2 * np.pi)
        )

    def mahalanobis(self, x: ArrayLike) -> Array:
        """Return sqrt((x - mean)^T cov^-1 (x - mean)) for one point (d,) or for many (..., d)."""
        x, d = np.atleast_1d(as_finite(x, "x")), len(self.mean)
        if x.shape[-1] != d:
            raise InputError(f"x has shape {x.shape}, but its last axis needs {d} coordinates.")
        white = solve_triangular(self._cholesky, (x - self.mean).reshape(-1, d).T, lower=True)
        return np.sqrt((white**2).sum(axis=0).reshape(x.shape[:-1]))

    def sample(self, size: int = 1, random_state: Seed = None) -> Array:
        """Return `size` joint draws, shape (size, d)."""
        check_count(minimum=0, size=size)
        noise = check_random_state(random_state).standard_normal((size, len(self.mean)))
        return self.mean + noise @ self.root.T

    def entropy(self) -> float:
        """Return the differential entropy in nats."""
        return float(self._log_det + len(self.mean) * np.log(2 * math.pi * math.e)) / 2

    def marginals(self) -> Normal:
        """Return the d coordinates as a batch of normals, without their correlations."""
        return Normal(self.mean, np.sqrt(np.maximum(self.cov.diagonal(), 0.0)))

    def marginal(self, indices: Any) -> "MultivariateNormal":
        """Return the joint distribution of the coordinates `indices`, in that order."""
        kept = self._coordinates(indices)
        return MultivariateNormal(self.mean[kept], self.cov[np.ix_(kept, kept)])

    def conditional(self, indices: Any, values: ArrayLike) -> "MultivariateNormal":
        """Return the distribution of the other coordinates, in order, given x[indices] = values."""
        given = self._coordinates(indices)
        rest = np.setdiff1d(np.arange(len(self.mean)), given)
        values = _check_vector(values, len(given), "values")
        return self.linear_posterior(np.eye(len(self.mean))[given], 0.0, values).marginal(rest)

    def linear_marginal(
        self, matrix: ArrayLike, noise_cov: ArrayLike = 0.0, *, offset: ArrayLike = 0.0
    ) -> "MultivariateNormal":
        """Return the distribution of y = A x + b + e, which is N(A m + b, A S A^T + R).

        matrix : A, shape (k, d).
        noise_cov : R, the covariance of e: one variance, k variances, or (k, k).
        offset : b, one number or (k,).
        """
        matrix = self._check_matrix(matrix)
        noise, root = _noise(offset, noise_cov, len(matrix)), matrix @ self.root
        return MultivariateNormal(matrix @ self.mean + noise.mean, root @ root.T + noise.cov)

    def linear_posterior(
        self, matrix: ArrayLike, noise_cov: ArrayLike, y: ArrayLike, *, offset: ArrayLike = 0.0
    ) -> "MultivariateNormal":
        """Return the distribution of x given y (k,), for the model of `linear_marginal`."""
        matrix = self._check_matrix(matrix)
        observed = self.linear_marginal(matrix, noise_cov, offset=offset)
        innovation = _check_vector(y, len(matrix), "y") - observed.mean
        # A pseudo-inverse, so that exact observations may repeat each other.
        spread, variances, axes = observed._spectrum
        whiten = (axes / np.sqrt(variances)).T / spread
        gain = (whiten @ matrix @ self.cov).T @ whiten
        # Joseph's form (I - G A) S (I - G A)^T + G R G^T, from roots: no rounding can make it
        # indefinite, as it does S - G A S when the observations are nearly exact.
        noise_root = _noise(offset, noise_cov, len(matrix)).root
        root = np.hstack([self.root - gain @ (matrix @ self.root), gain @ noise_root])
        return MultivariateNormal(self.mean + gain @ innovation, root @ root.T)

    @cached_property
    def _spectrum(self) -> tuple[Array, Array, Array]:
        """Return s, v and U with cov = diag(s) U diag(v) U^T diag(s), and every v above rounding.

        Scaling by s keeps the rank from depending on the units of the coordinates.
        """
        spread = self.marginals().scale
        spread = np.where(spread > 0, spread, 1.0)
        variances, axes = eigh(self.cov / spread / spread[:, None])
        largest = variances.max(initial=0.0)
        if variances.min(initial=0.0) < -1e-6 * largest:
            # A variance that is all rounding error, as a posterior's is at an exact observation,
            # makes its correlations meaningless. Only the unscaled matrix can then be judged.
            spread = np.ones_like(spread)
            variances, axes = eigh(self.cov)
            largest = variances[-1]
            if variances[0] < -1e-3 * largest:
                raise NumericalError(
                    f"cov is not positive semidefinite: it has the eigenvalue {variances[0]:.3g}. "
                    "Check how it was computed, or add a small variance to its diagonal."
                )
        kept = variances > len(variances) * _EPS * largest
        return spread, variances[kept], axes[:, kept]

    @cached_property
    def _factor(self) -> Array | None:
        """The lower Cholesky factor, or None if the covariance is singular to within rounding."""
        if not self.cov.size:
            return self.cov
        factor, info = lapack.dpotrf(self.cov, lower=True)
        rounding = 4 * len(factor) * _EPS * self.cov.diagonal()
        return factor if info == 0 and (factor.diagonal() ** 2 > rounding).all() else None

    @property
    def _cholesky(self) -> Array:
        if self._factor is None:
            raise NumericalError(
                "cov is not positive definite, so the distribution has no density. "
                "Drop the redundant coordinates, or add a small variance to the diagonal."
            )
        return self._factor

    @property
    def _log_det(self) -> float:
        return 2 * float(np.log(self._cholesky.diagonal()).sum())

    @property
    def root(self) -> Array:
        """A matrix B (d, d) with B B^T = cov."""
        if self._factor is not None:
            return self._factor
        spread, variances, axes = self._spectrum
        # The symmetric root does not depend on the signs that LAPACK gives the eigenvectors.
        return (spread[:, None] * axes * np.sqrt(variances)) @ axes.T

    def _coordinates(self, indices: Any) -> Indices:
        try:
            return np.arange(len(self.mean))[indices].ravel()
        except (IndexError, TypeError) as error:
            raise InputError(
                f"Cannot select from {len(self.mean)} coordinates: {error}."
            ) from error

    def _check_matrix(self, matrix: ArrayLike) -> Array:
        matrix = np.atleast_2d(as_finite(matrix, "matrix"))
        if matrix.shape[1:] != self.mean.shape:
            raise InputError(f"matrix has shape {matrix.shape}, but needs (k, {len(self.mean)}).")
        return matrix


def kl_divergence(p: MultivariateNormal, q: MultivariateNormal) -> float:
    """Return KL(p ‖ q) = E_p[log p - log q] in nats."""
    if not (isinstance(p, MultivariateNormal) and isinstance(q, MultivariateNormal)):
        raise InputTypeError("kl_divergence needs two MultivariateNormal distributions.")
    d = len(p.mean)
    if len(q.mean) != d:
        raise InputError(f"p has {d} coordinates and q has {len(q.mean)}. They must agree.")
    white = solve_triangular(
        q._cholesky, np.column_stack([p._cholesky, p.mean - q.mean]), lower=True
    )
    return max(float((white**2).sum() - d + q._log_det - p._log_det) / 2, 0.0)


def _check_vector(values: ArrayLike, length: int, name: str) -> Array:
    vector = as_finite(values, name)
    if vector.shape not in ((), (length,)):
        raise InputError(f"{name} has shape {vector.shape}, but needs ({length},).")
    return np.broadcast_to(vector, (length,))


def _check_covariance(values: ArrayLike, d: int, name: str) -> Array:
    cov = np.atleast_2d(as_finite(values, name))
    if cov.shape != (d, d):
        raise InputError(f"{name} has shape {cov.shape}, but needs ({d}, {d}).")
    # Loose, because a posterior covariance carries the rounding of a much larger prior.
    allowed = 1e-4 * np.abs(cov.diagonal()).max(initial=0.0)
    if cov.diagonal().min(initial=0.0) < -allowed:
        raise InputError(f"{name} has a negative variance in row {cov.diagonal().argmin()}.")
    if np.array_equal(cov, cov.T):
        return cov
    if np.abs(cov - cov.T).max() > allowed:
        raise InputError(
            f"{name} is not symmetric. Give the whole covariance, not a Cholesky factor."
        )
    return (cov + cov.T) / 2


def _noise(offset: ArrayLike, noise_cov: ArrayLike, k: int) -> MultivariateNormal:
    cov = as_finite(noise_cov, "noise_cov")
    if cov.ndim < 2:
        cov = np.diag(_check_vector(cov, k, "noise_cov"))
    return MultivariateNormal(
        _check_vector(offset, k, "offset"), _check_covariance(cov, k, "noise_cov")
    )
