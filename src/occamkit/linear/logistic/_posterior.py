"""The Laplace posterior of a logistic model, and predictions from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from occamkit._estimator._overflow import check_no_overflow
from occamkit._linalg import matmul, reciprocal, squared_distances
from occamkit._memory import check_memory
from occamkit._types import Array, Indices
from occamkit.errors import NumericalError
from occamkit.inference import Likelihood
from occamkit.inference._likelihoods import class_likelihood
from occamkit.inference._moderation import (
    choose_variance_scale,
    largest_supported_scale,
    left_out_scores,
)
from occamkit.inference._weight_space import latent_covariance
from occamkit.linear.logistic._chunks import Rows
from occamkit.linear.logistic._encoding import Encoding, class_coefficients
from occamkit.linear.logistic._evidence import Laplace
from occamkit.linear.logistic._labelled_rows import LabelledRows

_BLOCK_DOUBLES = 2**21
# Enough rows to choose one number.
_MAX_LEFT_OUT_ROWS = 2000


@dataclass(frozen=True, eq=False)
class LogisticPosterior:
    """A Gaussian over the weights of the log odds against class 0, on standardised columns.

    center, spread : (d,) the standardisation. A column of spread 0 is left out.
    weights : (m, p) the mode; p = d + 1 with an intercept, which comes last.
    covariance : (m p, m p) of the flattened weights.
    basis, prior_variance : for wide data, the weights are on the r orthonormal columns of basis
        (d, r), and across those each class's weights keep their prior variance.
    """

    center: Array
    spread: Array
    weights: Array
    covariance: Array
    basis: Array | None = None
    prior_variance: float = 0.0

    @classmethod
    def from_laplace(cls, encoding: Encoding, laplace: Laplace) -> "LogisticPosterior":
        if laplace.hessian.jitter:
            raise NumericalError(
                "The posterior is singular in double precision: the prior is too weak for columns "
                "this large and collinear. Standardise them, or raise weight_precision."
            )
        return cls(encoding.center, encoding.spread, laplace.mode.point, laplace.hessian.inverse())

    def latent_blocks(self, X: Any) -> Iterator[tuple[Array, Array]]:
        """Yield the mean (b, m) and covariance (b, m, m) of the log odds, for blocks of rows."""
        (m, p), d = self.weights.shape, len(self.center)
        size, unscale = 1 + _BLOCK_DOUBLES // (max(p, d) + m * m), reciprocal(self.spread)
        for start in range(0, X.shape[0], size):
            block = X[start : start + size]
            block = block.toarray() if sparse.issparse(block) else block
            design = np.ones((len(block), p))
            with np.errstate(over="ignore", invalid="ignore"):
                scaled = block - self.center
                scaled *= unscale
                along = scaled if self.basis is None else matmul(scaled, self.basis)
                design[:, : along.shape[1]] = along
                mean, covariance = self._latent(design)
                if self.basis is not None:
                    distances = squared_distances(scaled, along, self.basis)
                    covariance += np.multiply.outer(distances, self._prior_covariance())
                # A difference of two log odds has up to four times their variance.
                check_no_overflow(mean, 4 * covariance, first_row=start)
            yield mean, covariance

    def _latent(self, design: Array) -> tuple[Array, Array]:
        return matmul(design, self.weights.T), latent_covariance(design, self.covariance)

    def _prior_covariance(self) -> Array:
        """Return the prior covariance (m, m) of the log odds' weights along one direction."""
        coupling = class_likelihood(len(self.weights) + 1).prior_coupling()
        return self.prior_variance * np.linalg.inv(coupling)

    def coef_covariance(self, prior_variances: Array) -> Array:
        """Return the covariance of the flattened `coef_`, given each column's prior variance."""
        (m, p), d = self.weights.shape, len(self.center)
        k = 1 if m == 1 else m + 1
        check_memory(4 * (k * d) ** 2, f"The covariance of {k * d:,} weights", "Use fewer columns.")
        unscale = reciprocal(self.spread)
        r = d if self.basis is None else self.basis.shape[1]
        blocks = self.covariance.reshape(m, p, m, p)[:, :r, :, :r].transpose(0, 2, 1, 3)
        if self.basis is not None:
            across = np.eye(d) - self.basis @ self.basis.T
            blocks = self.basis @ blocks @ self.basis.T
            blocks += np.multiply.outer(self._prior_covariance(), across)
        blocks = class_coefficients(class_coefficients(blocks).swapaxes(0, 1)).swapaxes(0, 1)
        # The data says nothing about a constant column, nor about a shift common to all classes.
        constant = np.diag(prior_variances * (self.spread == 0))
        blocks = blocks * np.outer(unscale, unscale) + np.multiply.outer(np.eye(k), constant)
        if k > 1:
            blocks += (np.diag(prior_variances) - constant) / k
        return blocks.transpose(0, 2, 1, 3).reshape(k * d, k * d)

    def effective_parameters(self, precision: Array) -> float:
        """Return how many weights the data determines, given the prior precision (p,)."""
        m, p = self.weights.shape
        coupling = class_likelihood(m + 1).prior_coupling()
        from_prior = np.einsum("jk,jiki->i", coupling, self.covariance.reshape(m, p, m, p))
        return float(np.sum((m - precision * from_prior)[precision > 0]))

    def variance_scale(self, rows: Rows) -> float:
        """Return the share of the variance that leave-one-out prediction of `rows` supports."""
        if (n := rows.n_samples) > _MAX_LEFT_OUT_ROWS:
            chosen = np.random.default_rng(0).choice(n, _MAX_LEFT_OUT_ROWS, replace=False)
            rows = rows.select(np.sort(chosen))
        if isinstance(rows, LabelledRows):
            return choose_variance_scale(*self._latent_posterior(rows))
        return largest_supported_scale(lambda scales: rows.reduce(self._left_out_scores, scales))

    def _left_out_scores(self, rows: LabelledRows, scales: tuple[float, ...]) -> Array:
        return left_out_scores(*self._latent_posterior(rows), scales)

    def _latent_posterior(
        self, rows: LabelledRows
    ) -> tuple[Likelihood, Array, Array, Indices, Array]:
        mean, covariance = self._latent(rows.design.dense(slice(None)))
        return rows.encoding.likelihood, mean, covariance, rows.codes, rows.weights
