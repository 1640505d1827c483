"""The predictions of a regressor that is linear in weights with a tuned Gaussian prior."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from occamkit._checks import check_new_inputs
from occamkit._estimator._outputs import per_output
from occamkit._estimator._overflow import refuses_overflow
from occamkit._types import Array
from occamkit.distributions import Normal, StudentT
from occamkit.inference._tuning_uncertainty import TuningUncertainty


class TunedRegressor(ABC):
    """Predicts a Student's t that allows for the tuning, or a normal if `uncertainty_` is None."""

    uncertainty_: TuningUncertainty | None = None

    def _new_rows(self, X: Any) -> Any:
        return check_new_inputs(self, X)

    @abstractmethod
    def _mean(self, X: Any) -> Array: ...

    @abstractmethod
    def _plug_in_variance(self, X: Any, *, noise: bool) -> Array: ...

    def _latent_variance(self, X: Any, uncertainty: TuningUncertainty) -> Array:
        if uncertainty.errors is None:
            return self._plug_in_variance(X, noise=False)
        return uncertainty.errors.mean_square(X)

    @per_output
    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Return the mean and, on request, the standard deviation of new observations."""
        if return_std:
            dist = self.predict_dist(X)
            return dist.loc, dist.std()
        return self._mean(self._new_rows(X))

    @per_output
    def predict_dist(self, X: Any) -> StudentT | Normal:
        """Return the distribution of a new observation at each row, noise included."""
        return self._distribution(X, noise=True)

    @per_output
    def predict_latent(self, X: Any) -> StudentT | Normal:
        """Return the distribution of the underlying function at each row, without noise."""
        return self._distribution(X, noise=False)

    def _distribution(self, X: Any, *, noise: bool) -> StudentT | Normal:
        mean, variance = self._moments(self._new_rows(X), noise)
        if self.uncertainty_ is None:
            return Normal(mean, np.sqrt(variance))
        return self.uncertainty_.predictive(mean, variance)

    @refuses_overflow
    def _moments(self, X: Any, noise: bool) -> tuple[Array, Array]:
        if (tuning := self.uncertainty_) is None:
            return self._mean(X), self._plug_in_variance(X, noise=noise)
        return self._mean(X), self._latent_variance(X, tuning) + noise * tuning.noise_variance
