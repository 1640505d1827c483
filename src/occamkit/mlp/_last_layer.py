"""Laplace's approximation over the last layer's weights, calibrated on held-out rows.

The hidden layers are taken as fixed features, and the trained weights as the mode.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize_scalar

from occamkit._linalg import matmul
from occamkit._quiet import quiet
from occamkit._types import Array, Indices
from occamkit.calibration import TemperatureScaling
from occamkit.errors import DataWarning
from occamkit.inference import Softmax, WeightSpace
from occamkit.inference._likelihoods import class_likelihood
from occamkit.inference._moderation import largest_supported_scale
from occamkit.inference._weight_space import Expansion, latent_covariance
from occamkit.mlp._losses import cross_entropy
from occamkit.mlp._network import Floats
from occamkit.mlp._sensitivity import variance_beyond

_WIDENINGS = 2.0 ** np.arange(8)
_CHOICES = 2
_FEW_HELD_OUT = 50
# In the target's standard deviations: float32 resolves no less.
_LEAST_NOISE = 1e-7
_MAX_AXES, _MAX_CLASS_WEIGHTS, _MAX_CLASSES, _HESSIAN_ROWS = 32, 96, 30, 3000


def _principal_axes(features: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Return the mean, and the eigenvalues (ascending) and eigenvectors of the scatter."""
    centre = np.einsum("n,nh->h", weights, features) / weights.sum()
    centred = (features - centre) * np.sqrt(weights)[:, None]
    scatter, axes = eigh(matmul(centred.T, centred))
    return centre, np.maximum(scatter, 0.0), axes


def _prior_precision(last_weights: Floats) -> float:
    """Return the precision under which the trained weights are typical, at most that of a start."""
    return 1 / max(float(np.mean(last_weights**2)), 1 / len(last_weights))


@dataclass(frozen=True, eq=False)
class RegressionLayer:
    """The variance of the output at features h: |(h - centre) root|^2 + at_centre.

    input_range : for `variance_beyond`.
    """

    centre: Array
    root: Array
    at_centre: float
    input_range: Array | None = None

    @classmethod
    def fit(cls, features: Array, precisions: Array, last_weights: Floats) -> Self:
        """Return the posterior, given each training row's weight over its noise variance."""
        centre, scatter, axes = _principal_axes(features, precisions)
        root = axes / np.sqrt(scatter + _prior_precision(last_weights))
        return cls(centre, root, float(1 / precisions.sum()))

    def widened(self, factor: float, disagreement: Array | None) -> Self:
        """Return the posterior with `factor` times the variance, plus that of an ensemble."""
        root = np.sqrt(factor) * self.root
        if disagreement is not None:
            root = np.hstack([root, disagreement])
        return replace(self, root=root, at_centre=factor * self.at_centre)

    def variance(self, features: Array) -> Array:
        """Return the variance (n,) of the regression function."""
        whitened = matmul(features - self.centre, self.root)
        return np.einsum("nh,nh->n", whitened, whitened) + self.at_centre


def mean_square(errors: Array, variances: Array, weights: Array) -> float:
    """Return the factor on `variances` under which the errors are likeliest."""
    return max(float(np.average(errors**2 / variances, weights=weights)), _LEAST_NOISE**2)


def calibrate_variances(
    errors: Array, noise: Array, latent: Array, weights: Array
) -> tuple[float, float]:
    """Return a and b such that held-out errors have the variance a noise + b latent.

    The hidden layers are uncertain too, so b / a may exceed 1: it is the least that scores within
    a nat of the best.
    """
    variances = noise + _WIDENINGS[:, None] * latent
    factors = np.array([mean_square(errors, each, weights) for each in variances])
    log_variances = np.average(np.log(factors[:, None] * variances), axis=1, weights=weights)
    chosen = np.argmax(len(errors) / 2 * (log_variances - log_variances.min()) <= 1)
    # The same rows chose the epoch and the shrinkage, which flatters them: hence Akaike's term
    # above. The one below allows for the factor's own error, as a Student-t's variance does.
    factor = factors[chosen] * (len(errors) + 2 * _CHOICES) / max(len(errors) - 2, 1)
    return float(factor), float(factor * _WIDENINGS[chosen])


@dataclass(frozen=True, eq=False)
class ClassLayer:
    """Class probabilities from scores, averaged over the posterior of the last layer.

    The posterior spans the features' leading `axes` and a bias, which bounds its size.
    covariance : of the weights of the log odds; None where the mode alone is used.
    input_range : for `variance_beyond`.
    """

    temperature: float
    centre: Array
    axes: Array
    covariance: Array | None
    input_range: Array | None = None

    @classmethod
    def fit(
        cls,
        training: tuple[Array, Array, Indices, Array],
        held: tuple[Array, Array, Indices, Array] | None,
        last_weights: Floats,
    ) -> Self:
        """Fit to the features, scores, codes and weights of training and of any held-out rows."""
        features, scores, codes, weights = training
        temperature = _soften(*training[1:]) if held is None else _choose_temperature(*held[1:])
        likelihood = Softmax(scores.shape[1])
        centre, _, axes = _principal_axes(features, weights)
        axes = axes[:, -np.clip(_MAX_CLASS_WEIGHTS // likelihood.n_latent, 1, _MAX_AXES) :].copy()
        at_mode = cls(temperature, centre, axes, None)
        if likelihood.n_classes > _MAX_CLASSES:
            return at_mode

        design = at_mode._design(features)
        precision = np.full(design.shape[1], _prior_precision(last_weights / temperature))
        problem = WeightSpace(likelihood, design, codes, weights, precision)
        log_odds = at_mode._log_odds(scores)
        curvature = likelihood.expand(log_odds, codes)[2]
        state = Expansion(log_odds, np.empty(0), curvature, 0.0)
        covariance = problem.sampled_factor(state, _HESSIAN_ROWS).inverse()
        if held is None:
            return cls(temperature, centre, axes, covariance)

        held_features, held_scores, held_codes, held_weights = held
        held_weights = held_weights / held_weights.mean()
        mean = at_mode._log_odds(held_scores)
        spread = latent_covariance(at_mode._design(held_features), covariance)
        truth = np.arange(len(mean)), held_codes

        def scores_at(scales: tuple[float, ...]) -> Array:
            log_probs = (likelihood.log_probabilities(mean, scale * spread) for scale in scales)
            return np.array([np.sum(held_weights * each[truth]) for each in log_probs])

        return cls(temperature, centre, axes, largest_supported_scale(scores_at) * covariance)

    def _design(self, features: Array) -> Array:
        return np.column_stack([matmul(features - self.centre, self.axes), np.ones(len(features))])

    def _log_odds(self, scores: Array) -> Array:
        return (scores[:, 1:] - scores[:, :1]) / self.temperature

    def log_probabilities(self, X: Array, features: Array, scores: Array) -> Array:
        """Return log p(class), (n, k), at scaled inputs X."""
        # In the probit approximation, this adds that variance to every difference of scores.
        damping = 1 + np.pi / 8 / self.temperature**2 * variance_beyond(self.input_range, X)
        mean, spread = self._log_odds(scores) / np.sqrt(damping)[:, None], None
        if self.covariance is not None:
            spread = latent_covariance(self._design(features), self.covariance)
            spread /= damping[:, None, None]
        return class_likelihood(scores.shape[1]).log_probabilities(mean, spread)


def _soften(scores: Array, codes: Indices, weights: Array) -> float:
    """Return a divisor, from 1 up, that leaves N training rows about 1 / (N + 2) of doubt."""
    with quiet(DataWarning):
        return max(TemperatureScaling.from_data(scores, codes, weights).temperature, 1.0)


def _choose_temperature(scores: Array, codes: Indices, weights: Array) -> float:
    """Return the likeliest divisor of the scores, under a prior about 1.

    A few rows are easily all right by luck, and early stopping then lets the scores grow without
    limit. So N such labels are each doubted by 1 / (N + 2), and the prior is wide.
    """
    n = max(len(codes), weights.sum())
    doubt, prior_spread = (1 / (n + 2), 1.0) if n < _FEW_HELD_OUT else (0.0, 0.3)
    weights = weights / weights.mean()
    own = scores[np.arange(len(codes)), codes]
    lead = own - (scores.sum(axis=1) - own) / (scores.shape[1] - 1)

    def cost(log_temperature: float) -> float:
        coldness = np.exp(-log_temperature)
        losses = cross_entropy(scores * coldness, codes)[0] + doubt * coldness * lead
        return float(np.sum(weights * losses)) + 0.5 * (log_temperature / prior_spread) ** 2

    return float(np.exp(minimize_scalar(cost, bounds=(-3, 3), method="bounded").x))
