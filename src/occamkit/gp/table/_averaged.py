"""A Gaussian process for a few rows, averaged over draws of its hyperparameters.

    k = s (k_0 + q(x) q(x') + sum_j a_j Matern32(w_j D_j) + b Matern52(R) + c exp(-R / 2))
    R = sum_j w_j D_j

D_j is the squared distance along input j, whose range is about 1, or a constant where two levels
differ. So a level that was never seen has an effect of its own, as large as the others' seem to be.
q grows with the squared distance from the centre of the space. It lets a few poor results at the
edges count against all the other edges, which a short campaign has no runs to visit.

A row's noise variance is s (v / weight + known). theta = log(w, a, b, c, v) has a normal prior,
and the scale s an inverse gamma one, which is integrated out. There are K draws of p entries.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from occamkit._types import Array, Mask

# Two levels are as far apart as numbers that differ by 0.7 of their range.
_LEVEL_DISTANCE = 0.5
# Prior medians, for a target of variance 1: the sums of w and of a, then b and c, and v.
_RELEVANCE, _EFFECTS, _JOINT, _NOISE = 6.0, 0.5, 0.22, 0.03
# Prior standard deviations of the logs: each w's or a's, what they share, b's or c's, and v's.
_OWN_SD, _SHARED_SD, _JOINT_SD, _NOISE_SD = 1.0, 1.0, 1.5, 2.0
# Prior variances, over s: k_0, and that of q's term within the space.
_CONSTANT, _CURVATURE = 0.3, 0.016
# How many rows the prior on s is worth.
_SCALE_ROWS = 4.0
_STEP_SIZE, _LONGEST_STEP = 0.6, 2.0
# In nats: a step that loses more has diverged.
_WORST_FALL = 3.0
# Shares of the prior variance.
_JITTER = 1e-12
_CELLS = 200_000


class Observations(NamedTuple):
    """X : (n, d) numbers, or codes where `is_level`; NaN is a level unlike any other.

    shares : (d,) how much of an input each column is. Columns that describe one thing share 1.
    targets : (n, m) the target under m warps, each with variance 1, less its prior mean.
    log_odds : (m,) each warp's log Jacobian and log prior.
    weights, known : (n,) divide each row's noise variance, and add to it.
    """

    X: Array
    is_level: Mask
    shares: Array
    targets: Array
    log_odds: Array
    weights: Array
    known: Array


def squared_distances(X: Array, Y: Array, is_level: Mask) -> Array:
    """Return D, (d, n, m)."""
    distances = np.square(X.T[:, :, None] - Y.T[:, None, :], order="C")
    distances[is_level] = _LEVEL_DISTANCE * (distances[is_level] != 0)
    return distances


def _parts(theta: Array, distances: Array) -> tuple[Array, Array, Array]:
    """Return k / s without q and sqrt(5 R), (K, n, m), and each input's kernel (K, d, n, m)."""
    d, values = len(distances), np.exp(theta)
    w, a, (b, c) = values[:, :d], values[:, d:-3], values.T[-3:-1, :, None, None]
    scaled = np.sqrt(3 * w)[:, :, None, None] * np.sqrt(distances)
    effects = np.exp(-scaled)
    effects *= np.add(scaled, 1, out=scaled)
    squares = np.tensordot(5 * w, distances, 1)
    r = np.sqrt(squares)
    joint = b * (1 + r + squares / 3) * np.exp(-r) + c * np.exp(-0.1 * squares)
    return _CONSTANT + joint + np.einsum("kd,kdnm->knm", a, effects), r, effects


def _prior_variances(theta: Array) -> Array:
    return _CONSTANT + np.exp(theta[:, (theta.shape[1] - 3) // 2 : -1]).sum(axis=1, keepdims=True)


def _curvature(rows: Observations, X: Array) -> Array:
    """Return q (n,). For a uniform x, (x - 1/2)^2 has mean 1/12 and variance 1/180."""
    shares = rows.shares[~rows.is_level]
    squares = (X[:, ~rows.is_level] - 0.5) ** 2 - 1 / 12
    return squares @ shares * np.sqrt(180 * _CURVATURE / (shares.sum() or 1))


def prior(shares: Array) -> tuple[Array, Array]:
    """Return theta's mean and covariance. The more inputs there are, the less each one does."""
    d, total = len(shares), shares.sum()
    medians = np.r_[_RELEVANCE * shares / total, [_EFFECTS / total] * d, _JOINT, _JOINT, _NOISE]
    covariance = np.diag(np.r_[[_OWN_SD] * 2 * d, _JOINT_SD, _JOINT_SD, _NOISE_SD] ** 2)
    covariance[:d, :d] += _SHARED_SD**2
    covariance[d:-3, d:-3] += _SHARED_SD**2
    return np.log(medians), covariance


@dataclass(frozen=True, eq=False)
class AveragedGP:
    """The posteriors of f under K values of theta.

    whiteners : (K, n, n), the inverse Cholesky factors of C, the targets' covariance over s.
    white, scales : (K, n) the whitened targets, and (K,) the estimates of s.
    warp : the column of `rows.targets` that the evidence favours, which f describes.
    """

    rows: Observations
    theta: Array
    whiteners: Array
    white: Array
    scales: Array
    warp: int

    @classmethod
    def fit(
        cls, rows: Observations, n_draws: int, n_steps: int, rng: np.random.Generator
    ) -> "AveragedGP":
        """Draw theta by Langevin steps that its information H scales:

            theta += h H^-1 gradient + sqrt(h (2 - h)) N(0, H^-1)

        They keep a normal posterior exactly, whatever the step size h, and find it as Newton's do.
        Where it is far from normal a step can diverge, and is then taken back.
        """
        mean, covariance = prior(rows.shares)
        precision = np.linalg.inv(covariance)
        theta = rng.multivariate_normal(mean, covariance / 4, n_draws, method="cholesky")

        def log_posterior(model: AveragedGP) -> Array:
            offsets = model.theta - mean
            return model.log_evidence() - np.sum(offsets @ precision * offsets, axis=1) / 2

        model = cls.at(rows, theta)
        for _ in range(n_steps):
            theta, (gradient, information) = model.theta, model.gradient_and_information()
            root = np.linalg.inv(np.linalg.cholesky(information + precision))
            gradient -= (theta - mean) @ precision
            drift = _STEP_SIZE * np.einsum(
                "kpq,kp->kq", root, np.einsum("kpq,kq->kp", root, gradient)
            )
            drift /= np.maximum(np.abs(drift).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
            diffusion = np.einsum("kpq,kp->kq", root, rng.normal(size=theta.shape))
            moved = cls.at(rows, theta + drift + np.sqrt(_STEP_SIZE * (2 - _STEP_SIZE)) * diffusion)
            diverged = log_posterior(moved) < log_posterior(model) - _WORST_FALL
            theta = np.where(diverged[:, None], theta, moved.theta)
            model = cls.at(rows, theta) if diverged.any() else moved
        return model

    @classmethod
    def at(cls, rows: Observations, theta: Array) -> "AveragedGP":
        n, total = len(rows.X), _parts(theta, _own_distances(rows))[0]
        total += np.outer(q := _curvature(rows, rows.X), q)
        noise = np.exp(theta[:, -1:]) / rows.weights + rows.known
        total[:, range(n), range(n)] += noise + _JITTER * n * _prior_variances(theta)
        whiteners = np.linalg.inv(np.linalg.cholesky(total))
        whites = whiteners @ rows.targets
        scales = (_SCALE_ROWS + np.sum(whites**2, axis=1)) / (_SCALE_ROWS + n)
        best = int(np.argmax(rows.log_odds - (_SCALE_ROWS + n) / 2 * np.log(scales).mean(axis=0)))
        return cls(rows, theta, whiteners, whites[..., best], scales[:, best], best)

    def log_evidence(self) -> Array:
        """Return -log|C| / 2 - (rows + n) / 2 log(rows + y^T C^-1 y), (K,), less a constant.

        The prior on s is worth `rows`.
        """
        half_log_det = -np.log(self.whiteners.diagonal(0, 1, 2)).sum(axis=1)
        fit = (_SCALE_ROWS + len(self.rows.X)) / 2 * np.log(self.scales)
        return self.rows.log_odds[self.warp] - half_log_det - fit

    def gradient_and_information(self) -> tuple[Array, Array]:
        """Return the log evidence's gradient (K, p) and its average information (K, p, p)."""
        rows, distances, values = (
            self.rows,
            _own_distances(self.rows),
            np.exp(self.theta)[..., None, None],
        )
        (d, n, _), (_, r, effects) = distances.shape, _parts(self.theta, distances)
        effects *= values[:, d:-3]
        r = r[:, None]
        decay, smooth = values[:, -3:-2] * np.exp(-r), values[:, -2:-1] * np.exp(-0.1 * r**2)
        squares = values[:, :d] * distances
        own_slopes = 1.5 * effects / (1 + np.sqrt(3 * squares))
        derivatives = [
            -squares * (5 / 6 * (1 + r) * decay + smooth / 2 + own_slopes),
            effects,
            (1 + r * (1 + r / 3)) * decay,
            smooth,
            values[:, -1:] * np.diag(1 / rows.weights),
        ]
        inverse = self.whiteners.mT @ self.whiteners
        alpha = np.einsum("knm,kn->km", self.whiteners, self.white / np.sqrt(self.scales)[:, None])
        moved = np.hstack([np.einsum("kpnm,km->kpn", own, alpha) for own in derivatives])
        traces = np.hstack([np.einsum("kpnm,knm->kp", own, inverse) for own in derivatives])
        along = np.einsum("kpn,kn->kp", moved, alpha)
        absorbed_by_s = along[:, :, None] * along[:, None] / (_SCALE_ROWS + n)
        return (along - traces) / 2, (moved @ inverse @ moved.mT - absorbed_by_s) / 2

    @property
    def noise_variances(self) -> Array:
        return self.scales * np.exp(self.theta[:, -1])

    def moments(self, X: Array, Y: Array) -> tuple[Array, Array, Array]:
        """Return f's means and variances at X, (K, n), and its covariances with Y, (K, n, m)."""
        own, theirs = (self.whiteners @ self._kernel(self.rows.X, rows) for rows in (X, Y))
        before = _prior_variances(self.theta) + _curvature(self.rows, X) ** 2
        s = self.scales[:, None]
        variances = np.maximum(before - np.einsum("knm,knm->km", own, own), _JITTER * before)
        covariances = self._kernel(Y, X).mT - own.mT @ theirs
        return np.einsum("kn,knm->km", self.white, own), s * variances, s[:, None] * covariances

    def _kernel(self, X: Array, Y: Array) -> Array:
        size = _CELLS // (len(self.theta) * X.size + 1) + 1
        chunks = (Y[start : start + size] for start in range(0, max(len(Y), 1), size))
        parts = [
            _parts(self.theta, squared_distances(X, own, self.rows.is_level))[0] for own in chunks
        ]
        curved = np.outer(_curvature(self.rows, X), _curvature(self.rows, Y))
        return np.concatenate(parts, axis=2) + curved


def _own_distances(rows: Observations) -> Array:
    distances = squared_distances(rows.X, rows.X, rows.is_level)
    return distances * (1 - np.eye(len(rows.X)))
