"""The search for a GP-LVM's latent points, kernel and noise."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from occamkit._types import Array
from occamkit.inference._gp_evidence import MultiOutputEvidence
from occamkit.inference._stopping import stop_when_flat
from occamkit.kernels import Kernel
from occamkit.latent.pca._pca import PCA

# Shares of the data's variance. A noisy start lets points pass each other before detail pins
# them. Without a floor, the likelihood of data that lies exactly on a surface has no maximum.
_FIRST_NOISE, _LEAST_NOISE, _MOST_NOISE = 0.3, 1e-6, 10.0
# How far a log hyperparameter may move, so that the covariance stays far from singular.
_THETA_RANGE = math.log(1e4)
# Single steps of L-BFGS gain too unevenly to judge convergence by.
_WINDOW = 10


class LatentFit(NamedTuple):
    """Where the search ended."""

    points: Array
    kernel: Kernel
    noise_variance: float
    log_likelihood: float
    n_iter: int
    converged: bool


def normalized(points: Array) -> tuple[Array, float]:
    """Return the points with mean 0 and mean square 1, and the divisor that gave it."""
    centred = points - points.mean(axis=0)
    size = math.sqrt(np.mean(centred**2))
    return centred / size, size


class LatentObjective:
    """-log p(Y | points, kernel, noise) as a function of one vector.

    Under a N(0, I) prior, points and length scale would shrink together for ever. So the points
    are normalised instead, which makes that prior a constant.
    """

    def __init__(self, Y: Array, kernel: Kernel) -> None:
        self._evidence, self._kernel, self._n = MultiOutputEvidence(Y), kernel, len(Y)
        # A hyperparameter acts on all n rows, so its curvature is many times a point's.
        self._stretch = math.sqrt(len(Y)) / 3

    def pack(self, points: Array, theta: Array, noise_variance: float) -> Array:
        """Return the vector for these values."""
        return np.append(self._stretch * np.append(theta, math.log(noise_variance)), points)

    def unpack(self, vector: Array) -> tuple[Array, Kernel, float]:
        """Return the points before they are normalised, the kernel and the noise variance."""
        logs, points = np.split(vector, [len(self._kernel.theta) + 1])
        logs = logs / self._stretch
        return points.reshape(self._n, -1), self._kernel.with_theta(logs[:-1]), math.exp(logs[-1])

    def __call__(self, vector: Array) -> tuple[float, Array]:
        """Return the loss and its gradient."""
        points, kernel, noise_variance = self.unpack(vector)
        points, size = normalized(points)
        value, for_logs, slope = self._evidence.value_and_gradients(kernel, noise_variance, points)
        # Shifting or stretching all the points together changes nothing.
        slope = (slope - slope.mean(axis=0) - points * np.mean(slope * points)) / size
        return -value, -np.append(for_logs / self._stretch, slope)


def fit_latent(Y: Array, q: int, kernel: Kernel, *, max_iter: int, tol: float) -> LatentFit:
    """Climb from q principal components. Y (n, p) has mean 0 and mean square 1."""
    start = np.asarray(PCA(q).fit_transform(Y))
    objective, theta = LatentObjective(Y, kernel), kernel.theta
    unbounded = np.full(start.shape, np.inf)
    result = minimize(
        objective,
        objective.pack(normalized(start)[0], theta, _FIRST_NOISE),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(
            objective.pack(-unbounded, theta - _THETA_RANGE, _LEAST_NOISE),
            objective.pack(unbounded, theta + _THETA_RANGE, _MOST_NOISE),
        ),
        callback=stop_when_flat(tol * Y.size, _WINDOW),
        options={"maxiter": max_iter, "maxfun": 25 * max_iter, "maxcor": 20},
    )
    points, kernel, noise_variance = objective.unpack(result.x)
    at_cap = result.status == 1
    return LatentFit(
        normalized(points)[0], kernel, noise_variance, -float(result.fun), result.nit, not at_cap
    )
