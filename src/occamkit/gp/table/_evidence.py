"""The evidence of one block of rows: its gradient, its average information, and its sites."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from occamkit._types import Array, Indices
from occamkit.errors import NumericalError
from occamkit.gp.table._prior import Prior
from occamkit.gp.table._sites import GaussianNoise
from occamkit.inference._family_sites import cavity_of_one_copy

# Each precision, with the least noise that it can resolve as a share of the kernel's variance.
_PRECISIONS = ((np.float32, 2e-5), (np.float64, 0.0))
LEAST_NOISE = 1e-12


@dataclass(frozen=True, eq=False)
class Slopes:
    """The log evidence's gradient (p,) and average information (p, p) in theta.

    influence : (n, p), how each row's leave-one-out mean moves with theta, in its own spreads.
    """

    gradient: Array
    information: Array
    influence: Array


class Evidence:
    """Holds the rows and their sites, which every pass over a block improves.

    X : (n, 2 d) views of the inputs. Y : (n, k) targets. features : (n, slopes) of the noise.
    known : (n,) noise variance that is given, beside what is learned.
    """

    def __init__(
        self,
        prior: Prior,
        likelihood: GaussianNoise,
        X: Array,
        Y: Array,
        features: Array,
        weights: Array,
        known: Array | None = None,
    ) -> None:
        self.prior, self.likelihood, self.X, self.Y = prior, likelihood, X, Y
        self.features, self.weights = features, weights
        self.known = np.zeros(len(X)) if known is None else known
        self.values, self.factors = likelihood.start(Y)

    def noise(self, theta: Array, rows: Indices) -> Array:
        """Return the rows' noise variance, before their sites' factors."""
        return (self._learned_noise(theta, rows) + self.known[rows]) / self.weights[rows]

    def _learned_noise(self, theta: Array, rows: Indices) -> Array:
        level = theta[-1] if self.likelihood.has_scale else 0.0
        slopes = np.einsum("ij,j->i", self.features[rows], theta[self.prior.slopes])
        return np.exp(level + slopes)

    def refine(self, theta: Array, rows: Indices) -> None:
        """Improve the sites of these rows."""
        self._solve(theta, rows)

    def slopes(self, theta: Array, rows: Indices, signs: Array) -> Slopes:
        """Differentiate, and improve the sites. With P = C^-1, a = P y and D_j = dC/dtheta_j:

            gradient_j     = (a^T D_j a - tr(P D_j)) / 2
            information_jk = a^T D_j P D_k a / 2

        signs : (k,) random. They sum the columns into one whose information is that of all, on
            average, so that many classes cost no more than two.
        """
        P, dual, noise, terms = self._solve(theta, rows)
        symm, gemm = get_blas_funcs(("symm", "gemm"), (P,))
        mixed, G = np.einsum("ik,k->i", dual, signs).astype(P.dtype), P
        if len(signs) > 1:
            left, right = np.column_stack([dual, mixed]), np.column_stack([-dual, mixed])
            G = gemm(1.0, left, right, len(signs), P.T, trans_b=True).T
        # Imported late, so that a fit with no GP need not load numba.
        from occamkit.kernels import _column_loops as loops

        traces, products = [], []
        for form, points, caps, filled, weights, variance in terms:
            trace, product = loops.contract(form, points, caps, filled, G, mixed)
            chain = variance * np.append(weights, 1)
            # Columns that share a weight add up.
            starts = np.append(np.arange(self.prior.n_weights), len(weights))
            traces.append(np.add.reduceat(chain * trace, starts))
            products.append(np.add.reduceat(chain[:, None] * product, starts))
        level = np.full(len(rows), float(self.likelihood.has_scale))
        learned = noise / (1 + self.known[rows] / self._learned_noise(theta, rows))
        diagonals = learned * np.vstack([self.features[rows].T, level])
        V = np.vstack([*products, diagonals * mixed])
        trace = np.concatenate([*traces, (diagonals * G.diagonal()).sum(axis=1)])
        PV = symm(1.0, P.T, V.T)
        information = gemm(0.5, V.T, PV, trans_a=True).astype(np.float64)
        # A row's own noise does not move its prediction from the others.
        PV[:, -len(diagonals) : -1] -= (V[-len(diagonals) : -1] * P.diagonal()).T
        influence = PV / np.sqrt(len(signs) * P.diagonal())[:, None]
        return Slopes(((V * mixed).sum(axis=1) - trace) / 2, information, influence)

    def _solve(self, theta: Array, rows: Indices) -> tuple[Array, Array, Array, list[tuple]]:
        """Return P's lower triangle, P y, the sites' noise, and what each term has computed."""
        X, usual = self.X[rows], self.noise(theta, rows)
        noise = usual * self.factors[rows]
        size = 1 + sum(variance for _, variance in self.prior.unpack(theta))
        for dtype, least in _PRECISIONS:
            if noise.min() < least * size:
                continue
            C, terms = self._covariance(theta, X, dtype)
            np.einsum("ii->i", C)[:] += noise + LEAST_NOISE * C[0, 0]
            potrf, potri = get_lapack_funcs(("potrf", "potri"), (C,))
            factor, failed = potrf(C.T, overwrite_a=True, clean=False)
            if not failed:
                break
        else:
            raise NumericalError("The covariance matrix is not positive definite.")
        P = potri(factor, overwrite_c=True)[0].T
        sites, precision = (self.values[rows], self.factors[rows]), P.diagonal().astype(np.float64)
        dual = get_blas_funcs("symm", (P,))(1.0, P.T, sites[0])
        cavity = (
            sites[0] - dual / precision[:, None],
            np.maximum(1 / precision - noise, 1e-6 * noise),
        )
        if not self.likelihood.has_scale and np.any(self.weights[rows] > 1):
            # The site is that of one copy of the row, which has seen the other copies.
            natural = np.array([np.ones_like(sites[0]), sites[0]]) / sites[1][:, None]
            counts = self.weights[rows, None]
            means, variances = cavity_of_one_copy(cavity[0], cavity[1][:, None], natural, counts)
            cavity = means, variances[:, 0]
        improved = self.likelihood.update(self.Y[rows], sites, cavity, usual)
        self.values[rows], self.factors[rows] = improved
        return P, dual, noise, terms

    def _covariance(self, theta: Array, X: Array, dtype: type) -> tuple[Array, list[tuple]]:
        prior, n, terms = self.prior, len(X), []
        C: Array = np.ones((n, n), dtype)
        from occamkit.kernels import _column_loops as loops

        axpy = get_blas_funcs("axpy", (C,))
        for kernel, columns, (weights, variance) in zip(
            prior.kernels, prior.columns, prior.unpack(theta), strict=True
        ):
            points, caps = kernel.arranged(X[:, columns], dtype)
            filled: Array = np.zeros((2, n, n), dtype)
            loops.fill(kernel.form, points, points, weights.astype(dtype), caps, True, filled)
            axpy(filled[0].ravel(), C.ravel(), a=variance)
            terms.append((kernel.form, points, caps, filled, weights, variance))
        return C, terms
