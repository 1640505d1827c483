"""A Gaussian process prior times one Gaussian factor, or site, for each row.

Every approximation here has this form, and differs only in the sites' precisions d. A row's
precision W is d for two classes. For k classes it is diag(d) - d d^T / sum(d) in their scores:
k independent sites that share an unknown offset. That keeps the work at k n^3, not (k n)^3.

    E_c = (K + diag(1 / d_c))^-1,  M = sum_c E_c
    R   = (K + W^-1)^-1, whose block (c, c') is [c = c'] E_c - E_c M^-1 E_c'

Two classes have one E and no M. Arguments and results are in log odds.
"""

import numpy as np
from scipy.linalg import blas, lapack

from occamkit._types import Array
from occamkit.errors import NumericalError
from occamkit.gp.classification._gram import Gram, mirror
from occamkit.gp.classification._labels import class_scores


class BinarySites:
    """The factorisation for precisions (n, 1)."""

    def __init__(self, gram: Gram, precisions: Array) -> None:
        self.precisions = precisions
        self._root, self.log_det = _inverse_root(gram, precisions[:, 0])

    def times(self, values: Array) -> Array:
        """Return R v for v of shape (n, ..., m)."""
        return _apply(self._root, values.reshape(len(values), -1)).reshape(values.shape)

    def diagonal(self) -> Array:
        """Return R's diagonal, one entry a site."""
        return np.einsum("ij,ij->j", self._root, self._root)[:, None]

    def training_terms(self, gram: Gram) -> tuple[Array, Array]:
        """Return the rows' posterior covariances (n, m, m), and d log_det / dK (n, n).

        Only the lower triangle of the second is meant.
        """
        inverse = _square(self._root)
        return _variances(inverse, gram, self.precisions[:, 0])[:, None, None], inverse

    def covariance(self, cross: Array, prior_variance: Array) -> Array:
        """Return the posterior covariances (q, m, m) at q new rows, given k(X, new) (n, q)."""
        whitened = blas.dtrmm(1.0, self._root, cross, lower=True)
        explained = np.einsum("ij,ij->j", whitened, whitened)
        return np.maximum(prior_variance - explained, 0)[:, None, None]


class SoftmaxSites:
    """The factorisation for precisions (n, k), with the methods of `BinarySites`."""

    def __init__(self, gram: Gram, precisions: Array) -> None:
        self.precisions = precisions
        self._roots, log_dets = zip(*(_inverse_root(gram, d) for d in precisions.T), strict=True)
        total = np.zeros_like(gram.matrix)
        for root in self._roots:
            total += lapack.dlauum(root, lower=True)[0]
        self._offset_root, log_det = _invert_cholesky(total)
        self.log_det = sum(log_dets) + log_det - float(np.log(precisions.sum(axis=1)).sum())

    def times(self, values: Array) -> Array:
        scores = class_scores(values).reshape(len(values), -1, len(self._roots))
        own = [_apply(root, scores[:, :, c]) for c, root in enumerate(self._roots)]
        offset = _apply(self._offset_root, np.sum(own, axis=0))
        parts = [part - _apply(root, offset) for part, root in zip(own, self._roots, strict=True)]
        return np.stack(parts[1:], axis=-1).reshape(values.shape)

    def diagonal(self) -> Array:
        columns = []
        for root in self._roots:
            inverse = _square(root)
            own = inverse.diagonal().copy()
            shared = self._through_offset(inverse)
            columns.append(own - np.einsum("ij,ij->j", shared, shared))
        return np.column_stack(columns)

    def training_terms(self, gram: Gram) -> tuple[Array, Array]:
        total, variances, shared = np.zeros_like(gram.matrix), [], []
        for root, precision in zip(self._roots, self.precisions.T, strict=True):
            inverse = _square(root)
            variances.append(_variances(inverse, gram, precision))
            total += inverse
            part = self._through_offset(inverse)
            total = blas.dsyrk(-1.0, part, 1.0, total, trans=True, lower=True, overwrite_c=True)
            # E K = I - E / d, and the I, being common to all classes, leaves the log odds.
            part /= precision
            shared.append(part)
        return _log_odds_covariance(variances, shared), total

    def covariance(self, cross: Array, prior_variance: Array) -> Array:
        variances, shared = [], []
        for root in self._roots:
            whitened = blas.dtrmm(1.0, root, cross, lower=True)
            explained = np.einsum("ij,ij->j", whitened, whitened)
            variances.append(np.maximum(prior_variance - explained, 0))
            solved = blas.dtrmm(1.0, root, whitened, lower=True, trans_a=True, overwrite_b=True)
            shared.append(self._through_offset(solved))
        return _log_odds_covariance(variances, shared)

    def _through_offset(self, columns: Array) -> Array:
        return blas.dtrmm(1.0, self._offset_root, columns, lower=True, overwrite_b=True)


Sites = BinarySites | SoftmaxSites


def factor_sites(gram: Gram, precisions: Array) -> Sites:
    """Return the factorisation; its `log_det` is log |I + W K|."""
    return (BinarySites if precisions.shape[1] == 1 else SoftmaxSites)(gram, precisions)


def solve(sites: Sites, gram: Gram, values: Array) -> Array:
    """Return (I + W K)^-1 v = v - R K v, (n, m)."""
    return values - sites.times(gram.times(values))


def _invert_cholesky(matrix: Array) -> tuple[Array, float]:
    """Return L^-1, in place, and log |L L^T|."""
    factor, info = lapack.dpotrf(matrix, lower=True, overwrite_a=True)
    if info or not np.isfinite(factor.diagonal()).all():
        raise NumericalError(
            "The posterior precision is not positive definite. Check that the kernel is valid "
            "for these inputs, or lower its amplitude."
        )
    log_det = 2 * float(np.log(factor.diagonal()).sum())
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0], log_det


def _inverse_root(gram: Gram, precision: Array) -> tuple[Array, float]:
    """Return a triangular F with E = F^T F, and log |B|.

    B = I + D^1/2 K D^1/2 has no eigenvalue below 1, however singular K is.
    """
    scale = np.sqrt(precision)
    matrix = gram.matrix * scale
    matrix *= scale[:, None]
    np.einsum("ii->i", matrix)[:] += 1
    root, log_det = _invert_cholesky(matrix)
    root *= scale
    return root, log_det


def _apply(root: Array, columns: Array) -> Array:
    """Return F^T F columns."""
    if columns.shape[1] == 1:
        half = blas.dtrmv(root, columns[:, 0], lower=True)
        return blas.dtrmv(root, half, lower=True, trans=True)[:, None]
    half = blas.dtrmm(1.0, root, columns, lower=True)
    return blas.dtrmm(1.0, root, half, lower=True, trans_a=True, overwrite_b=True)


def _square(root: Array) -> Array:
    return mirror(lapack.dlauum(root, lower=True)[0])


def _variances(inverse: Array, gram: Gram, precision: Array) -> Array:
    """Return the diagonal of K - K E K, which is E K / d: no product of matrices is needed."""
    return np.einsum("ij,ij->j", inverse, gram.matrix) / precision


def _log_odds_covariance(variances: list[Array], shared: list[Array]) -> Array:
    """Contrast with class 0 the scores' covariance [c = c'] variances_c + shared_c . shared_c'."""
    m = len(variances) - 1
    covariance = np.empty((len(variances[0]), m, m))
    for j, part in enumerate(shared[1:]):
        part -= shared[0]
        for k in range(j + 1):
            product = np.einsum("ij,ij->j", part, shared[k + 1])
            covariance[:, j, k] = covariance[:, k, j] = product + variances[0]
        covariance[:, j, j] += variances[j + 1]
    return covariance
