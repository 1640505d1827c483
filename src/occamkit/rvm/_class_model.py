"""The sparse model for class labels, by Laplace's approximation.

Two classes have one score, their log odds. More have a score each, joined by the softmax, and
every score has its own weight and precision for every basis function. So a step still changes
one weight, while the curvature couples all the classes.
"""

from dataclasses import dataclass

import numpy as np

from occamkit._linalg import matmul
from occamkit._types import Array, Indices
from occamkit.inference import find_mode
from occamkit.inference._likelihoods import Curvature, class_likelihood
from occamkit.rvm._sequential import Expansion, Summit, maximize_evidence, posterior_factor, solve

_MAX_NEWTON_STEPS = 50
_NEWTON_TOL = 1e-2

# The gradient (m,) in the weights, and each row's gradient (n, k) and curvature.
_ModeState = tuple[Array, Array, Curvature]


def score_loadings(n_classes: int) -> Array:
    """Return the matrix (k, n_classes - 1) that turns k scores into log odds against class 0."""
    if n_classes == 2:
        return np.ones((1, 1))
    return np.vstack([-np.ones(n_classes - 1), np.eye(n_classes - 1)])


@dataclass(frozen=True, eq=False)
class ClassExpansion(Expansion):
    """Adds `bends` (k, k, n), each row's negative Hessian in its scores."""

    bends: Array


class ClassModel:
    """Labels (n,) from scores = design @ weights. Weight s p + j is score s's for column j.

    `design` (n, p) is in Fortran order, and its last column is the constant.
    """

    # The steps hold the curvature fixed, so their fixed point is near the evidence's summit but
    # not on it, and the way there may lead slightly down.
    tolerated_loss = 1.0

    def __init__(self, design: Array, codes: Indices, n_classes: int) -> None:
        self.design, self.codes = design, codes
        self.likelihood, self.loadings = class_likelihood(n_classes), score_loadings(n_classes)
        self.biases = design.shape[1] * np.arange(1, len(self.loadings) + 1) - 1
        self._squared = design**2

    def expand(
        self, active: Indices, precision: Array, previous: ClassExpansion | None
    ) -> ClassExpansion:
        """Return Laplace's posterior."""
        problem = _ModeProblem(self, active, precision)
        mode = find_mode(
            problem, problem.start(previous), max_iter=_MAX_NEWTON_STEPS, tol=_NEWTON_TOL
        )
        _, slopes, curvature = mode.state
        bends = self.bends(curvature)
        cross = np.vstack(
            [matmul(self.design.T, problem.columns * bend[problem.scores].T) for bend in bends]
        )
        factor, log_det_ratio = posterior_factor(cross[active], precision)
        return ClassExpansion(
            active=active,
            precision=precision,
            mean=mode.point,
            factor=factor,
            cross=cross,
            diagonal=matmul(self._squared.T, np.einsum("kkn->nk", bends)).ravel(order="F"),
            slope=matmul(self.design.T, slopes).ravel(order="F"),
            log_evidence=mode.log_evidence(log_det_ratio),
            settled=mode.converged,
            bends=bends,
        )

    def curvature(self, state: ClassExpansion, weights: Indices) -> Array:
        """Return the likelihood's curvature between these weights."""
        scores, bases = np.divmod(weights, self.design.shape[1])
        return _curvature(self.design[:, bases], scores, state.bends)

    def bends(self, curvature: Curvature) -> Array:
        """Return each row's curvature in its scores (k, k, n), given that in its log odds."""
        k = len(self.loadings)
        bends = np.empty((k, k, len(self.codes)))
        bends[-self.likelihood.n_latent :, -self.likelihood.n_latent :] = curvature.dense().T
        if k > 1:
            # A shift of all the scores changes nothing, so each row and column sums to zero.
            bends[0, 1:] = bends[1:, 0] = -bends[1:, 1:].sum(axis=0)
            bends[0, 0] = -bends[0, 1:].sum(axis=0)
        # Products that underflow take the processor many times longer, and add nothing.
        bends[np.abs(bends) < 1e-100] = 0.0
        return bends


def fit_labels(
    design: Array, codes: Indices, *, n_classes: int, max_iter: int, tol: float
) -> Summit[ClassExpansion]:
    """Return the precisions that are stationary under Laplace's approximation."""
    return maximize_evidence(ClassModel(design, codes, n_classes), max_iter=max_iter, tol=tol)


class _ModeProblem:
    """The `NewtonProblem` of the weights in use."""

    def __init__(self, model: ClassModel, active: Indices, precision: Array) -> None:
        self.model, self.active, self.precision = model, active, precision
        self.scores, bases = np.divmod(active, model.design.shape[1])
        self.columns = model.design[:, bases]

    def start(self, previous: ClassExpansion | None) -> Array:
        """Return the mode under the previous curvature, unless zero is better."""
        zero = np.zeros(len(self.active))
        if previous is None:
            return zero
        curvature = _curvature(self.columns, self.scores, previous.bends)
        pull = previous.slope[self.active] + matmul(previous.cross[self.active], previous.mean)
        guess = solve(posterior_factor(curvature, self.precision)[0], pull)
        return guess if self.evaluate(guess)[0] > self.evaluate(zero)[0] else zero

    def evaluate(self, point: Array) -> tuple[float, _ModeState]:
        loadings = self.model.loadings
        latent = matmul(self.columns, point[:, None] * loadings[self.scores])
        log_density, slopes, curvature = self.model.likelihood.expand(latent, self.model.codes)
        slopes = matmul(slopes, loadings.T)
        pull = self.precision * point
        gradient = matmul(self.columns.T, slopes)[np.arange(len(point)), self.scores] - pull
        return float(log_density.sum() - 0.5 * (point * pull).sum()), (gradient, slopes, curvature)

    def newton_step(self, state: _ModeState) -> tuple[Array, float]:
        gradient, _, curvature = state
        bends = self.model.bends(curvature)
        factor, _ = posterior_factor(_curvature(self.columns, self.scores, bends), self.precision)
        step = solve(factor, gradient)
        return step, float((step * gradient).sum())


def _curvature(columns: Array, scores: Indices, bends: Array) -> Array:
    """Return G (m, m), for weights with these basis functions (n, m) and scores (m,)."""
    result = np.empty((len(scores), len(scores)))
    for score, bend in enumerate(bends):
        own = scores == score
        result[own] = matmul(columns[:, own].T, columns * bend[scores].T)
    return result
