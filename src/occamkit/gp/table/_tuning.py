"""The most probable hyperparameters, by Newton's method on the average information."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from occamkit._linalg import jittered_cholesky, matmul
from occamkit._types import Array, Indices
from occamkit.gp.table._evidence import Evidence

# The longest step of a log hyperparameter, and how its own limit follows a turn or none.
_LONGEST, _SHRINK, _GROW = 2.0, 0.8, 2.0
_MOMENTUM = 0.6
# In nats: a step that promises less ends the search. An extra one must promise more.
_TOLERANCE, _WORTH_MORE = 0.3, 0.5
_LEAST_LOG_NOISE, _FARTHEST = -23.0, 25.0


def tune(
    evidence: Evidence, theta: Array, blocks: Sequence[Indices], steps: int, extra: int = 0
) -> tuple[Array, float]:
    """Climb the sum of the blocks' evidence and the prior, from theta.

    Also return the hyperparameters' degrees of freedom: the sum, over the rows, of the share
    of a row's leave-one-out error that tuning on that very row has hidden.
    """
    prior, rng = evidence.prior, np.random.default_rng(0)
    limits, last = np.full(len(theta), _LONGEST), np.zeros(len(theta))
    for count in range(steps + extra):
        signs = rng.choice([-1.0, 1.0], evidence.Y.shape[1])
        parts = [evidence.slopes(theta, rows, signs) for rows in blocks]
        gradient = sum(part.gradient for part in parts) - matmul(
            prior.precision, theta - prior.center
        )
        curvature = prior.precision + sum(part.information for part in parts)
        root = _inverse_root(curvature)
        step = matmul(root.T, matmul(root, gradient))
        gain = (step * gradient).sum() / 2
        turned = np.minimum(limits, np.maximum(np.abs(last), 0.1)) * _SHRINK
        limits = np.where(step * last < 0, turned, np.minimum(_GROW * limits, _LONGEST))
        step = _within(limits, step, gradient, curvature, root)
        # The average information overstates the curvature along a ridge.
        if count > 1 and (step * matmul(curvature, last)).sum() > 0:
            step += _MOMENTUM * last * (step * last > 0)
        last = step.clip(-1.2 * limits, 1.2 * limits)
        theta = (theta + last).clip(-_FARTHEST, _FARTHEST)
        theta[-1] = max(theta[-1], _LEAST_LOG_NOISE)
        if count > 1 and gain < (_TOLERANCE if count < steps - 1 else _WORTH_MORE):
            break
    influence = np.vstack([part.influence for part in parts]).astype(np.float64)
    return theta, float(np.square(matmul(influence, root.T)).sum())


def _within(limits: Array, step: Array, gradient: Array, curvature: Array, root: Array) -> Array:
    """Stiffen the coordinates that overshoot, so that the others allow for their shorter steps."""
    for _ in range(3):
        excess = np.abs(step) / limits - 1
        if excess.max() < 0.2:
            break
        curvature = curvature + np.diag(excess.clip(0) / np.square(root).sum(axis=0))
        root = _inverse_root(curvature)
        step = matmul(root.T, matmul(root, gradient))
    return step


def _inverse_root(matrix: Array) -> Array:
    """Return R, with R^T R the inverse."""
    factor, _ = jittered_cholesky(lambda: matrix.copy(order="F"), clean=True)
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
