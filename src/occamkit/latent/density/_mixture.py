"""A mixture of Gaussians for standardised rows with missing values: its fit and conditionals."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from occamkit._types import Array, Indices
from occamkit.inference._k_means import k_means, lloyd

_EM_STEPS, _K_MEANS_STEPS, _WIDE_K_MEANS_STEPS = 8, 3, 10
# A cluster of fewer rows would amount to a copy of them.
_LEAST_ROWS = 4
# Each cluster has seen a few imaginary rows with this share of the whole table's covariance.
_PRIOR_SHARE = 0.1
_SHRINKAGES = (1.0, 0.6, 0.3, 0.1, 0.02, 0.0)
_RANKS = (0, 1, 2, 4, 8, 16, 32)
_MOST_DENSE_COLUMNS = 200
_NEGLIGIBLE_SHARE = 1e-3


class Gaussian(NamedTuple):
    """N(mean, S), with S^-1 = (I - F F^T) / noise and F = `factor`, of shape (d, q)."""

    mean: Array
    factor: Array
    noise: float
    log_det: float

    @classmethod
    def from_axes(cls, mean: Array, axes: Array, variances: Array, noise: float) -> "Gaussian":
        """`noise` is the variance across the axes, and no more than that along any."""
        variances = np.maximum(variances, noise)
        log_det = np.log(variances).sum() + (len(mean) - len(variances)) * np.log(noise)
        return cls(mean, axes * np.sqrt(1 - noise / variances), float(noise), float(log_det))

    @classmethod
    def from_covariance(cls, mean: Array, cov: Array) -> "Gaussian":
        variances, axes = np.linalg.eigh(cov)
        return cls.from_axes(mean, axes, variances, variances[0])

    def solve(self, offsets: Array) -> Array:
        """Return S^-1 r for each row r."""
        return (offsets - offsets @ self.factor @ self.factor.T) / self.noise

    def condition(self, X: Array, patterns: "MissingPatterns") -> tuple[Array, Array]:
        """Return the offsets from the mean, with missing values at their expectation, and the
        log determinant of their covariance in each row."""
        offsets, log_det = X - self.mean, np.zeros(len(X))
        for rows, columns in patterns:
            offsets[rows[:, None], columns] = 0
            F = self.factor[columns]
            fill = F @ (offsets[rows] @ self.factor)[..., None]
            m, q = F.shape[1:]
            system = np.eye(min(m, q)) - (F @ F.mT if m <= q else F.mT @ F)
            if m <= q:
                fill[:] = np.linalg.solve(system, fill)
            else:  # Woodbury's identity keeps the system small.
                fill += F @ np.linalg.solve(system, F.mT @ fill)
            offsets[rows[:, None], columns] = fill[..., 0]
            log_det[rows] = m * np.log(self.noise) - np.linalg.slogdet(system)[1]
        return offsets, log_det

    def variances(self, columns: Indices) -> Array:
        """Return the variances (r, m) of the missing values, given the rest of their rows."""
        F = self.factor[columns]
        m, q = F.shape[1:]
        if m <= q:
            return self.noise * np.einsum("rii->ri", np.linalg.inv(np.eye(m) - F @ F.mT))
        return self.noise * (1 + np.vecdot(F @ np.linalg.inv(np.eye(q) - F.mT @ F), F))

    def draw_offsets(self, columns: Indices, normals: Array) -> Array:
        """Turn standard normals (m, s) into centred draws (r, m, s) of the missing values."""
        F = self.factor[columns]
        m, q = F.shape[1:]
        if m <= q:
            root = np.linalg.cholesky(np.eye(m) - F @ F.mT)
            return np.sqrt(self.noise) * np.linalg.inv(root).mT @ normals
        # (I - F F^T)^-1/2 = I + F V diag(1 / (s + s^2)) V^T F^T, where I - F^T F = V s^2 V^T.
        squares, V = np.linalg.eigh(np.eye(q) - F.mT @ F)
        FV = F @ V
        scaled = FV / (np.sqrt(squares) + squares)[:, None]
        return np.sqrt(self.noise) * (normals + scaled @ (FV.mT @ normals))


class Mixture(NamedTuple):
    weights: Array
    parts: list[Gaussian]

    def condition(self, X: Array) -> "Conditionals":
        patterns = list(_missing_patterns(X))
        given = [part.condition(X, patterns) for part in self.parts]
        log_peaks = np.log(self.weights) - np.array([part.log_det for part in self.parts]) / 2
        distances = [
            np.einsum("nd,nd->n", offsets, part.solve(offsets))
            for part, (offsets, _) in zip(self.parts, given, strict=True)
        ]
        log_filled = log_peaks[:, None] - np.array(distances) / 2
        log_known = log_filled + np.array([log_det for _, log_det in given]) / 2
        return Conditionals(
            self, patterns, [offsets for offsets, _ in given], log_filled, log_known
        )


class Conditionals(NamedTuple):
    """Rows, conditioned on their known cells within each cluster.

    log_filled, log_known : (k, n) log densities, weights included, of the rows as the cluster
        fills them, and of their known cells alone.
    """

    mixture: Mixture
    patterns: "MissingPatterns"
    offsets: list[Array]
    log_filled: Array
    log_known: Array

    def log_density(self) -> Array:
        return np.logaddexp.reduce(self.log_known, axis=0)

    def negative_log_density(self) -> Array:
        """Return minus the log density, with each missing value counted as an average cell."""
        total = -np.logaddexp.reduce(self.log_filled, axis=0)
        for rows, columns in self.patterns:
            total[rows] += columns.shape[1] / 2
        return total

    def contributions(self) -> Array:
        """Return how far each row's log density would rise if one cell could change, (n, d)."""
        best = np.full(self.offsets[0].shape, -np.inf)
        for part, offsets, level in zip(
            self.mixture.parts, self.offsets, self.log_filled, strict=True
        ):
            precision = (1 - np.sum(part.factor**2, axis=1)) / part.noise
            best = np.maximum(best, level[:, None] + part.solve(offsets) ** 2 / precision / 2)
        return best - self.log_filled.max(axis=0)[:, None]

    def responsibilities(self) -> Array:
        shares = np.exp(self.log_known - self.log_known.max(axis=0))
        return shares / shares.sum(axis=0)

    def expected(self) -> Array:
        """Return the rows, with each missing value at its conditional expectation."""
        each = zip(self.responsibilities(), self.mixture.parts, self.offsets, strict=True)
        return np.sum([share[:, None] * (part.mean + r) for share, part, r in each], axis=0)

    def variances(self) -> Array:
        """Return each cell's conditional variance (n, d), which is 0 where it is known."""
        expected, total = self.expected(), np.zeros(self.offsets[0].shape)
        for share, part, offsets in zip(
            self.responsibilities(), self.mixture.parts, self.offsets, strict=True
        ):
            own = (part.mean + offsets - expected) ** 2
            for rows, columns in self.patterns:
                if (some := share[rows] > _NEGLIGIBLE_SHARE).any():
                    own[rows[some, None], columns[some]] += part.variances(columns[some])
            total += share[:, None] * own
        return total

    def draws(self, count: int) -> Array:
        """Return `count` versions of each row, (n, d, count). Equal rows get equal versions."""
        draws = np.repeat(self.expected()[..., None], count, axis=2)
        edges = self.responsibilities().cumsum(axis=0)[:-1]
        cluster = np.sum(edges[..., None] < (np.arange(count) + 0.5) / count, axis=0)
        for rows, columns in self.patterns:
            normals = _balanced_normals(columns.shape[1], count)
            picked = np.empty((*columns.shape, count))
            for k, part in enumerate(self.mixture.parts):
                chosen = cluster[rows] == k
                some = np.flatnonzero(chosen.any(axis=1))
                centre = part.mean[columns[some]] + self.offsets[k][rows[some, None], columns[some]]
                own = centre[..., None] + part.draw_offsets(columns[some], normals)
                picked[some] = np.where(chosen[some, None], own, picked[some])
            draws[rows[:, None], columns] = picked
        return draws


# Rows with equally many missing values, (r,), and the columns of those, (r, m).
MissingPatterns = list[tuple[Indices, Indices]]


def _missing_patterns(X: Array) -> Iterator[tuple[Indices, Indices]]:
    missing = np.isnan(X)
    counts = missing.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        rows = np.flatnonzero(counts == count)
        yield rows, np.nonzero(missing[rows])[1].reshape(len(rows), count)


@cache
def _normal_block(index: int, count: int) -> Array:
    """Return count - 1 rows of normal scores with mean 0, variance 1 and no correlation."""
    scores = np.tile(ndtri((np.arange(count) + 0.5) / count), (count, 1))
    scores = np.random.default_rng(index).permuted(scores, axis=1)
    scores[0] = 1
    return np.sqrt(count) * np.linalg.qr(scores.T)[0].T[1:]


def _balanced_normals(m: int, count: int) -> Array:
    return np.vstack([_normal_block(i, count) for i in range(m // (count - 1) + 1)])[:m]


def is_dense(n: int, d: int) -> bool:
    """Say whether n rows can give a full covariance of d columns."""
    return d <= _MOST_DENSE_COLUMNS and n > 1.5 * d + 2


def fit_singles(X: Array, blur: Array, *, dense: bool) -> list[Callable[[], Mixture]]:
    """Return makers of single Gaussians, from independent columns to the closest fit.

    blur : (d,) variance added to each column.
    """
    (n, d), mean = X.shape, X.mean(axis=0)
    centred = X - mean
    if dense:
        cov = centred.T @ centred / n

        def shrunk(s: float) -> Mixture:
            part = Gaussian.from_covariance(mean, (1 - s) * cov + np.diag(s + blur))
            return Mixture(np.ones(1), [part])

        return [partial(shrunk, s) for s in _SHRINKAGES]
    squares, vectors = np.linalg.eigh(centred @ centred.T if n <= d else centred.T @ centred)
    top = min(_RANKS[-1], n // 4, d // 2)
    squares, vectors = np.maximum(squares[::-1], 1e-9), vectors[:, ::-1][:, :top]
    axes = centred.T @ vectors / np.sqrt(squares[:top]) if n <= d else vectors

    def of_rank(q: int) -> Mixture:
        noise = squares[q:].sum() / (max(n - q - 1, 1) * (d - q)) + blur.mean()
        return Mixture(np.ones(1), [Gaussian.from_axes(mean, axes[:, :q], squares[:q] / n, noise)])

    return [partial(of_rank, min(q, top)) for q in _RANKS]


def fit_low_rank_clusters(
    X: Array, blur: Array, k: int, rng: np.random.Generator
) -> list[Callable[[], Mixture]]:
    """Return makers of mixtures for wide rows: a Gaussian for each k-means cluster, by rank."""
    labels = k_means(X, k, None, _WIDE_K_MEANS_STEPS, rng).labels
    sizes = np.bincount(labels)
    kept = np.flatnonzero(sizes >= _LEAST_ROWS)
    makers = [fit_singles(X[labels == c], blur, dense=False) for c in kept]

    def joined(alike: tuple[Callable[[], Mixture], ...]) -> Mixture:
        return Mixture(sizes[kept] / sizes[kept].sum(), [make().parts[0] for make in alike])

    return [partial(joined, alike) for alike in zip(*makers, strict=True)]


def fit_clusters(X: Array, blur: Array, k: int, rng: np.random.Generator) -> Mixture:
    """Fit up to k Gaussians by a fixed number of EM steps, from a rough k-means."""
    n, d = X.shape
    nearest = lloyd(X, X[rng.choice(n, k, replace=False)], _K_MEANS_STEPS).labels
    shares = 1.0 * (nearest == np.unique(nearest)[:, None])
    # Both steps are linear in the triangles of x x^T for the rows (1, x), so each is one matmul.
    padded, (i, j) = np.vstack([np.ones(n), X.T]), np.triu_indices(d + 1)
    products, packed = padded[i] * padded[j], np.empty((d + 1, d + 1), dtype=np.intp)
    packed[i, j] = packed[j, i] = np.arange(len(i))
    prior_rows = d / 2 + 1
    prior = prior_rows * _PRIOR_SHARE * np.atleast_2d(np.cov(X.T))
    for _ in range(_EM_STEPS):
        sums = (shares @ products.T)[:, packed]
        sums = sums[sums[:, 0, 0] >= _LEAST_ROWS]
        counts = sums[:, :1, :1]
        centres = sums[:, 1:, :1] / counts
        scatter = sums[:, 1:, 1:] - counts * centres * centres.mT
        covs = (scatter + prior) / (counts + prior_rows) + np.diag(blur)
        shift = np.concatenate([-centres, np.broadcast_to(np.eye(d), covs.shape)], axis=2)
        forms = (shift.mT @ np.linalg.solve(covs, shift))[:, i, j] * np.where(i == j, 1, 2)
        log_peaks = np.log(counts.ravel()) - np.linalg.slogdet(covs)[1] / 2
        log_joint = log_peaks[:, None] - forms @ products / 2
        # The floor keeps clear of subnormal numbers, which are slow.
        shares = np.exp(np.maximum(log_joint - log_joint.max(axis=0), -50))
        shares /= shares.sum(axis=0)
    parts = list(map(Gaussian.from_covariance, centres[..., 0], covs))
    return Mixture(counts.ravel() / counts.sum(), parts)
