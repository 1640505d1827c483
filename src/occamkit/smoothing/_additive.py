"""Models that add up one smooth effect for each input."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from occamkit._linalg import column_mean_and_spread, matmul
from occamkit._types import Array, Indices
from occamkit.distributions import Categorical, Normal
from occamkit.smoothing._noise import row_variances
from occamkit.smoothing._terms import Terms, fit_terms

# As shares of the target's spread.
_LEAST_NOISE = 1e-5
_MOST_WAVES, _MOST_FEATURES = 16, 400
_CAUTION = 1.3


@dataclass(frozen=True, eq=False)
class AdditiveRegressor:
    """Noisy rows and outliers count for less. A category's levels are shrunk towards each other."""

    terms: Terms
    weights: Array
    root: Array
    noise_std: float

    @classmethod
    def fit(cls, X: Array, y: Array, *, owners: Indices) -> "AdditiveRegressor":
        (center,), (spread,) = column_mean_and_spread(y[:, None])
        spread = spread or 1.0
        targets, terms, n = (y - center) / spread, _terms_for(X, owners), len(y)
        noise_stds: list[float] = []

        def linearise(fitted: Array, freedom: float) -> tuple[Array, Array]:
            errors = (targets - fitted) * np.sqrt(n / max(n - freedom, 1))
            size = max(float(np.sqrt(np.mean(errors**2))), _LEAST_NOISE)
            noise_stds.append(size)
            # At first the errors are mostly signal, whose pattern is no guide to the noise.
            if len(noise_stds) < 3:
                return targets, np.full(n, (2.0 if len(noise_stds) == 1 else 1.0) / size**2)
            return targets, 1 / (size**2 * row_variances(X, owners, fitted, errors / size))

        weights, root = fit_terms(terms(X), terms.groups, linearise, rounds=6, caution=_CAUTION)
        weights *= spread
        weights[0] += center
        return cls(terms, weights, spread * root, float(spread * noise_stds[-1]))

    def predict(self, X: Array) -> Array:
        return matmul(self.terms(X), self.weights)

    def predict_dist(self, X: Array) -> Normal:
        means, variances = _latent(self.terms(X), self.weights, self.root)
        return Normal(means, np.sqrt(variances + self.noise_std**2))


@dataclass(frozen=True, eq=False)
class AdditiveClassifier:
    """The log odds of each class against the rest. Of two classes, only the second has any."""

    classes: Array
    terms: Terms
    weights: tuple[Array, ...]
    roots: tuple[Array, ...]

    @classmethod
    def fit(cls, X: Array, y: Array, *, owners: Indices) -> "AdditiveClassifier":
        classes, terms = np.unique(y), _terms_for(X, owners)
        features = terms(X)
        fits = [
            _fit_log_odds(features, terms.groups, y == label)
            for label in classes[len(classes) == 2 :]
        ]
        return cls(classes, terms, *map(tuple, zip(*fits, strict=True)))

    def predict_dist(self, X: Array) -> Categorical:
        features = self.terms(X)
        latents = [_latent(features, *fit) for fit in zip(self.weights, self.roots, strict=True)]
        odds = [mean / np.sqrt(1 + np.pi * variance / 8) for mean, variance in latents]
        logs = special.log_expit(np.column_stack([-odds[0], *odds] if len(odds) == 1 else odds))
        return Categorical(special.softmax(logs, axis=1), self.classes)


def _fit_log_odds(features: Array, groups: Indices, is_class: Array) -> tuple[Array, Array]:
    # One doubtful row in all keeps the weights finite when the classes are separable.
    targets = (is_class + 0.5 / len(is_class)) / (1 + 1 / len(is_class))

    def linearise(odds: Array, freedom: float) -> tuple[Array, Array]:
        probs = special.expit(odds)
        precisions = np.maximum(probs * (1 - probs), 1e-3)
        return odds + (targets - probs) / precisions, precisions

    return fit_terms(features, groups, linearise, rounds=7, caution=_CAUTION)


def _terms_for(X: Array, owners: Indices) -> Terms:
    affordable = min(len(X) // 2, _MOST_FEATURES) // len(np.unique(owners))
    return Terms.learn(X, owners, int(np.clip(affordable, 3, _MOST_WAVES)))


def _latent(features: Array, weights: Array, root: Array) -> tuple[Array, Array]:
    spread = matmul(features, root)
    return matmul(features, weights), np.einsum("ij,ij->i", spread, spread)
