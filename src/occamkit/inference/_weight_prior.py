"""A Gaussian prior on weights, and the factorised Hessian that includes it."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from occamkit._linalg import jittered_cholesky, matmul, mirrored
from occamkit._types import Array
from occamkit.inference._likelihoods import Likelihood


@dataclass(frozen=True, eq=False)
class HessianFactor:
    """H = D L L^T D over the flattened weights, where the diagonal D makes H's own diagonal one.

    `jitter` is what that unit diagonal needed; above zero, H is singular to rounding.
    """

    lower: Array
    scale: Array
    jitter: float

    def solve(self, vector: Array) -> Array:
        """Return H^-1 vector, in the vector's shape."""
        half = blas.dtrsv(self.lower, vector.ravel() / self.scale, lower=True)
        return (blas.dtrsv(self.lower, half, lower=True, trans=1) / self.scale).reshape(
            vector.shape
        )

    def log_det(self) -> float:
        """Return log |H|."""
        return 2 * float(np.log(self.lower.diagonal() * self.scale).sum())

    def inverse(self) -> Array:
        """Return H^-1."""
        inverse = mirrored(lapack.dpotri(self.lower, lower=True)[0])
        inverse /= self.scale
        inverse /= self.scale[:, None]
        return inverse


class WeightPrior:
    """N(0, 1 / precision[j]) on each class's weight for column j; flat where the precision is 0."""

    def __init__(self, likelihood: Likelihood, precision: Array) -> None:
        self.likelihood = likelihood
        self.precision = precision
        self.coupling = likelihood.prior_coupling()

    def prior_times(self, weights: Array) -> Array:
        """Return the prior's precision times the weights (m, p)."""
        return matmul(self.coupling, weights) * self.precision

    def log_prior(self, weights: Array) -> float:
        """Return the exponent of the prior's density."""
        return -0.5 * float(np.sum(weights * self.prior_times(weights)))

    def log_det_prior(self, precision: Array) -> float:
        """Return the log determinant of the prior's precision over all the weights."""
        m, p = self.likelihood.n_latent, len(precision)
        return float(m * np.log(precision).sum() + p * np.linalg.slogdet(self.coupling)[1])

    def factor_with_prior(self, data_hessian: Array) -> HessianFactor:
        """Add the prior, in place, to the blocks of `WeightSpace.data_hessian`, and factorise."""
        m, p = self.likelihood.n_latent, len(self.precision)
        rows, columns = np.tril_indices(m) if m > 1 else np.zeros((2, 1), dtype=np.intp)
        diagonals = np.einsum("bii->bi", data_hessian)
        diagonals += self.coupling[rows, columns, None] * self.precision
        scales = np.sqrt(diagonals[rows == columns])
        scales[scales == 0] = 1.0

        def assemble() -> Array:
            # Laid out as the transpose, whose upper triangle is the Hessian's lower one.
            hessian, unit = np.zeros((m, p, m, p)), 1 / scales.ravel()
            for j in range(m):
                blocks = data_hessian[j * (j + 1) // 2 :][: j + 1]
                hessian[j, :, j] = blocks[j]
                if j:
                    whole = np.where(np.tri(p, dtype=bool), blocks[:j].swapaxes(1, 2), blocks[:j])
                    hessian[:j, :, j] = whole
            flat = hessian.reshape(m * p, m * p)
            flat *= unit
            flat *= unit[:, None]
            np.fill_diagonal(flat, 1.0)
            return flat.T

        lower, jitter = jittered_cholesky(assemble)
        return HessianFactor(lower, scales.ravel(), jitter)


def named_blocks(stacked: Array, m: int) -> dict[tuple[int, int], Array]:
    """Return a Fortran-ordered view of the block of each pair of latent values j >= k."""
    pairs = ((j, k) for j in range(m) for k in range(j + 1))
    return {pair: block.T for pair, block in zip(pairs, stacked, strict=True)}
