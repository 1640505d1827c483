"""Posteriors of weights u with the prior N(0, I), to which any Gaussian prior reduces."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr, solve_triangular

from occamkit._checks import warn_iteration_cap
from occamkit._types import Array, Indices
from occamkit.inference import BernoulliLogit, find_mode

_MAX_NEWTON_STEPS = 200


@dataclass(frozen=True, eq=False)
class Whitened:
    """The posterior N(mean, root root^T) of u, and the log evidence."""

    mean: Array
    root: Array
    log_evidence: float


def _triangle(rows: Array) -> Array:
    """Return R with R^T R = I + rows^T rows, without squaring their condition number."""
    d = rows.shape[1]
    return qr(np.vstack([rows, np.eye(d)]), mode="r", overwrite_a=True)[0][:d]


def _inverse_and_log_det(triangle: Array) -> tuple[Array, float]:
    inverse = solve_triangular(triangle, np.eye(len(triangle)))
    return inverse, 2 * float(np.log(np.abs(triangle.diagonal())).sum())


def whitened_regression(design: Array, y: Array, noise_precision: float) -> Whitened:
    """Return the exact posterior for y = design u + noise."""
    triangle = _triangle(np.sqrt(noise_precision) * np.column_stack([design, y]))
    root, log_det = _inverse_and_log_det(triangle[:-1, :-1])
    mean = root @ triangle[:-1, -1]
    misfit = noise_precision * np.sum((y - design @ mean) ** 2) + mean @ mean
    log_evidence = (len(y) * np.log(noise_precision / (2 * np.pi)) - misfit - log_det) / 2
    return Whitened(mean, root, float(log_evidence))


def whitened_logistic(design: Array, offset: Array, codes: Indices) -> Whitened:
    """Return Laplace's posterior for p(code 1) = sigmoid(offset + design u)."""
    problem = _Logistic(design, offset, codes)
    mode = find_mode(problem, np.zeros(design.shape[1]), max_iter=_MAX_NEWTON_STEPS, tol=1e-6)
    if not mode.converged:
        warn_iteration_cap("The Laplace approximation", _MAX_NEWTON_STEPS)
    root, log_det = problem.posterior_root(mode.state[1])
    return Whitened(mode.point, root, mode.log_evidence(log_det))


@dataclass(frozen=True, eq=False)
class _Logistic:
    """A `NewtonProblem` whose state is the gradient, and each row's curvature."""

    design: Array
    offset: Array
    codes: Indices

    def evaluate(self, point: Array) -> tuple[float, tuple[Array, Array]]:
        latent = self.offset + self.design @ point
        log_density, slopes, curvature = BernoulliLogit().expand(latent[:, None], self.codes)
        gradient = slopes[:, 0] @ self.design - point
        return float(log_density.sum() - point @ point / 2), (gradient, curvature.diagonal)

    def newton_step(self, state: tuple[Array, Array]) -> tuple[Array, float]:
        root = self.posterior_root(state[1])[0]
        half = state[0] @ root
        return root @ half, float(half @ half)

    def posterior_root(self, curvature: Array) -> tuple[Array, float]:
        return _inverse_and_log_det(_triangle(np.sqrt(curvature) * self.design))
