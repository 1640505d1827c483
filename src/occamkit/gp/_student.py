"""A Gaussian process's predictions, widened for hyperparameters that were tuned on its rows."""

from dataclasses import dataclass

import numpy as np

from occamkit._checks import check_random_state
from occamkit._types import Array, Seed
from occamkit.distributions import StudentT
from occamkit.gp._predictions import GaussianPosterior
from occamkit.inference._tuning_uncertainty import TuningUncertainty


@dataclass(frozen=True, eq=False)
class StudentProcess:
    """Integrating out a common factor on kernel and noise turns a Gaussian process into this."""

    posterior: GaussianPosterior
    uncertainty: TuningUncertainty

    def marginals(self, X: Array, *, noise: bool) -> StudentT:
        mean, variance = self.posterior.mean_and_variance(X)
        return self.uncertainty.predictive(mean, variance + noise * self.posterior.noise_variance)

    def joint(self, X: Array, *, noise: bool) -> tuple[Array, Array]:
        mean, cov = self.posterior.joint(X, noise=noise)
        return mean, self.uncertainty.variance_factor * cov

    def sample(self, X: Array, size: int, random_state: Seed, *, noise: bool) -> Array:
        rng = check_random_state(random_state)
        mean, df = self.posterior.mean(X), self.uncertainty.df
        deviations = self.posterior.sample(X, size, rng, noise=noise) - mean
        factors = self.uncertainty.scale_factor * df / rng.chisquare(df, (size, 1))
        return mean + np.sqrt(factors) * deviations
