"""How much of a Laplace posterior's variance to believe.

On nearly separable classes the posterior is a cone, and a Gaussian fitted at its mode spills far
over the boundary. Averaging over it then makes every probability too timid.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import brentq

from occamkit._types import Array, Indices
from occamkit.inference._likelihoods import Likelihood

# The full variance stands unless the left-out rows prefer less by this many nats in all.
_TOLERATED_LOSS = 1.0
_SCALES = (1.0, 0.5, 0.25, 0.1, 0.03, 0.01, 0.001, 0.0)


def leave_one_out(
    likelihood: Likelihood, mean: Array, covariance: Array, codes: Indices, sample_weight: Array
) -> tuple[Array, Array]:
    """Return each row's latent mean (n, m) and covariance (n, m, m) with its own label removed.

        S' = (I - S W)^-1 S,  mean' = mean - S' g

    g and W are the row's gradient and curvature. Of a row that counts k times, one copy goes.
    """
    _, gradient, curvature = likelihood.expand(mean, codes)
    removed = np.minimum(sample_weight, 1.0)[:, None, None]
    # The margin keeps the system regular for a row that alone determines a weight.
    kept = (1 + 1e-9) * np.eye(likelihood.n_latent) - removed * covariance @ curvature.dense()
    widened = np.asarray(np.linalg.solve(kept, covariance), dtype=np.float64)
    return mean - (removed * widened @ gradient[:, :, None])[:, :, 0], widened


def left_out_scores(
    likelihood: Likelihood,
    mean: Array,
    covariance: Array,
    codes: Indices,
    sample_weight: Array,
    scales: tuple[float, ...],
) -> Array:
    """Return the leave-one-out log score at each scale. Scores add up over sets of rows.

    `mean` and `covariance` are the Laplace posterior of the latent values of training rows.
    """
    mean, covariance = leave_one_out(likelihood, mean, covariance, codes, sample_weight)
    rows = np.arange(len(codes))
    log_probs = (likelihood.log_probabilities(mean, scale * covariance) for scale in scales)
    return np.array([np.sum(sample_weight * each[rows, codes]) for each in log_probs])


def largest_supported_scale(scores_at: Callable[[tuple[float, ...]], Array]) -> float:
    """Return the largest scale up to 1 whose score is within a nat of the best."""
    scores = scores_at(_SCALES)
    needed = scores.max() - _TOLERATED_LOSS
    first = int(np.argmax(scores >= needed))
    if first == 0:
        return 1.0
    bracket = _SCALES[first], _SCALES[first - 1]
    return float(brentq(lambda scale: scores_at((scale,))[0] - needed, *bracket, rtol=1e-9))


def choose_variance_scale(
    likelihood: Likelihood, mean: Array, covariance: Array, codes: Indices, sample_weight: Array
) -> float:
    """Return the largest scale up to 1 whose `left_out_scores` is within a nat of the best."""
    return largest_supported_scale(
        partial(left_out_scores, likelihood, mean, covariance, codes, sample_weight)
    )
