"""The posterior of the log odds at new rows, as a Gaussian or as Monte Carlo draws."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from occamkit._estimator._kernel_inputs import Points
from occamkit._linalg import matmul
from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.gp.classification._averaging import average_log_probabilities
from occamkit.gp.classification._evidence import Approximation
from occamkit.gp.classification._gram import Gram
from occamkit.gp.classification._labels import coupled
from occamkit.gp.classification._sites import Sites, factor_sites
from occamkit.inference._likelihoods import class_likelihood
from occamkit.kernels import Kernel

# New rows go through in chunks of about this many values, so memory stays bounded.
_CHUNK_VALUES = 2**21
# Directions with less than this share of K's largest eigenvalue are rounding error.
_LEAST_EIGENVALUE = 1e-12


@dataclass(frozen=True, eq=False)
class GaussianClassPosterior:
    """Log odds with mean prior_mean + k^T dual, and the covariance that the sites leave.

    prior_mean : (m,).
    dual : (n, m).
    precisions : (n, 1) for two classes, else (n, m + 1).
    closed_form : whether probabilities are the likelihood's own approximate average, for which
        a leave-one-out variance scale is chosen, or come from numerical integration.
    """

    kernel: Kernel
    prior_mean: Array
    X: Points
    dual: Array
    precisions: Array
    closed_form: bool

    @classmethod
    def of(
        cls, kernel: Kernel, prior_mean: Array, X: Points, fit: Approximation, *, closed_form: bool
    ) -> "GaussianClassPosterior":
        posterior = cls(kernel, prior_mean, X, fit.dual, fit.sites.precisions, closed_form)
        vars(posterior)["sites"] = fit.sites
        return posterior

    @cached_property
    def sites(self) -> Sites:
        """Not a field: a model file is n times smaller for rebuilding it."""
        n, k = self.precisions.shape
        _check_memory(n, k + 3)
        return factor_sites(Gram(self.kernel, self.X), self.precisions)

    def moments(self, X: Points) -> Iterator[tuple[Array, Array]]:
        """Yield the mean (q, m) and covariance (q, m, m) for each chunk of rows."""
        for chunk, cross in self._chunks(X):
            yield self._mean(cross), self.sites.covariance(cross, self.kernel.diagonal(chunk))

    def log_probabilities(self, X: Points, variance_scale: float) -> Array:
        """Return log p(class) (q, m + 1), with the latent covariance multiplied by the scale."""
        average = class_likelihood(len(self.prior_mean) + 1).log_probabilities
        if not variance_scale:
            return np.vstack([average(self._mean(cross)) for _, cross in self._chunks(X)])
        moments = ((mean, variance_scale * covariance) for mean, covariance in self.moments(X))
        if self.closed_form:
            return np.vstack([average(mean, covariance) for mean, covariance in moments])
        return np.vstack([average_log_probabilities(mean[:, None], cov) for mean, cov in moments])

    def _chunks(self, X: Points) -> Iterator[tuple[Points, Array]]:
        k = self.precisions.shape[1]
        return _chunks(self.kernel, self.X, X, k * (len(self.X) + 4 * k))

    def _mean(self, cross: Array) -> Array:
        return self.prior_mean + matmul(cross.T, coupled(self.dual))


@dataclass(frozen=True, eq=False)
class SampledClassPosterior:
    """A mixture of Gaussian processes, each conditioned on one draw of the training log odds.

    coefficients : (n, draws, m). A draw's log odds have the mean prior_mean + k^T coefficients.
    """

    kernel: Kernel
    prior_mean: Array
    X: Points
    coefficients: Array

    @cached_property
    def whitener(self) -> Array:
        """P (n, r) with P P^T the pseudo-inverse of K."""
        _check_memory(len(self.X), 5)
        vectors, roots = principal_axes(Gram(self.kernel, self.X))
        return vectors / roots

    def moments(self, X: Points) -> Iterator[tuple[Array, Array]]:
        """Yield the mean (q, m) and covariance (q, m, m) for each chunk of rows."""
        for means, covariance in self._conditionals(X):
            mean = means.mean(axis=1)
            gaps = means - mean[:, None]
            yield mean, covariance + np.einsum("qsj,qsk->qjk", gaps, gaps) / gaps.shape[1]

    def log_probabilities(self, X: Points, variance_scale: float) -> Array:
        """Return log p(class) (q, m + 1), with the latent covariance multiplied by the scale."""
        chunks = []
        for means, covariance in self._conditionals(X):
            center = means.mean(axis=1, keepdims=True)
            means = center + np.sqrt(variance_scale) * (means - center)
            chunks.append(average_log_probabilities(means, variance_scale * covariance))
        return np.vstack(chunks)

    def _conditionals(self, X: Points) -> Iterator[tuple[Array, Array]]:
        """Yield each draw's mean (q, draws, m), and the covariance (q, m, m) that all share."""
        n, draws, m = self.coefficients.shape
        for chunk, cross in _chunks(self.kernel, self.X, X, n + 4 * m * (draws + m)):
            means = matmul(cross.T, self.coefficients.reshape(n, -1)).reshape(-1, draws, m)
            explained = np.square(matmul(cross.T, self.whitener)).sum(axis=1)
            variance = np.maximum(self.kernel.diagonal(chunk) - explained, 0)
            yield self.prior_mean + means, variance[:, None, None] * coupled(np.eye(m))


def principal_axes(gram: Gram) -> tuple[Array, Array]:
    """Return K's eigenvectors (n, r) and the roots (r,) of their eigenvalues, without the null."""
    values, vectors = linalg.eigh(gram.matrix, driver="evd")
    kept = values > _LEAST_EIGENVALUE * values[-1]
    return np.asfortranarray(vectors[:, kept]), np.sqrt(values[kept])


def _chunks(
    kernel: Kernel, training: Points, X: Points, row_values: int
) -> Iterator[tuple[Points, Array]]:
    """Yield chunks of X, each with k(training, chunk)."""
    size = max(_CHUNK_VALUES // row_values, 1)
    for start in range(0, len(X), size):
        chunk = X[start : start + size]
        yield chunk, np.asfortranarray(kernel.forward(chunk, training)[0].T)


def _check_memory(n: int, n_matrices: int) -> None:
    check_memory(n_matrices * n * n, f"A Gaussian process on {n:,} rows", "Use a larger machine.")
