"""The methods and argument checks that the exact and the sparse regressor share."""

from typing import Any

from sklearn.base import BaseEstimator

from occamkit import _checks
from occamkit._estimator._kernel_inputs import check_new_points, with_kernel_tags
from occamkit._estimator._outputs import per_output
from occamkit._scoring import Regressor
from occamkit._types import Array, Seed
from occamkit.distributions import Mixture, MultivariateNormal, Normal, StudentT
from occamkit.errors import InputError, InputTypeError
from occamkit.gp._averaging import AveragedPosterior
from occamkit.gp._predictions import GaussianPosterior
from occamkit.gp._student import StudentProcess
from occamkit.inference._tuning_uncertainty import TuningUncertainty
from occamkit.kernels import Kernel, Matern, Precomputed
from occamkit.kernels._parameters import KernelParametersMixin


class BaseGPRegressor(Regressor, KernelParametersMixin, BaseEstimator):
    """Predicts from the `posterior_` that a subclass's `fit` sets."""

    posterior_: GaussianPosterior | AveragedPosterior
    uncertainty_: TuningUncertainty | None = None

    @property
    def _process(self) -> GaussianPosterior | AveragedPosterior | StudentProcess:
        if self.uncertainty_ is None or isinstance(self.posterior_, AveragedPosterior):
            return self.posterior_
        return StudentProcess(self.posterior_, self.uncertainty_)

    @per_output
    def predict(
        self, X: Any, return_std: bool = False, return_cov: bool = False
    ) -> Array | tuple[Array, Array]:
        """Return the mean and, on request, the std or covariance of new observations."""
        if return_std and return_cov:
            raise InputError("Ask for return_std or for return_cov, not for both.")
        if return_std:
            dist = self.predict_dist(X)
            return dist.mean(), dist.std()
        X = check_new_points(self, X)
        return self._process.joint(X, noise=True) if return_cov else self.posterior_.mean(X)

    @per_output
    def predict_dist(self, X: Any) -> StudentT | Normal | Mixture:
        """Return the distribution of a new observation at each row, noise included."""
        X = check_new_points(self, X)
        return self._process.marginals(X, noise=True)

    @per_output
    def predict_latent(self, X: Any) -> StudentT | Normal | Mixture:
        """Return the distribution of the underlying function at each row, without noise."""
        X = check_new_points(self, X)
        return self._process.marginals(X, noise=False)

    @per_output
    def predict_joint(self, X: Any, *, noise: bool = False) -> MultivariateNormal:
        """Return the joint distribution of the function at all rows, or of observations.

        It is the normal with the same mean and covariance as the true joint distribution.
        """
        X = check_new_points(self, X)
        return MultivariateNormal(*self._process.joint(X, noise=noise))

    @per_output
    def sample(
        self, X: Any, size: int = 1, random_state: Seed = None, *, noise: bool = False
    ) -> Array:
        """Draw whole functions from the posterior, shape (size, n); with `noise`, observations."""
        X = check_new_points(self, X)
        return self._process.sample(X, size, random_state, noise=noise)

    def __sklearn_tags__(self) -> Any:
        return with_kernel_tags(super().__sklearn_tags__(), self.kernel)

    def _given_kernel(self) -> Kernel:
        if self.kernel is None or isinstance(self.kernel, Kernel):
            return self.kernel or Matern()
        if isinstance(self.kernel, str) and self.kernel == "precomputed":
            return Precomputed()
        raise InputTypeError(
            f"kernel must come from occamkit.kernels, or be 'precomputed', not {self.kernel!r}. "
            "Wrap a function of your own in FunctionKernel."
        )

    def _check_parameters(self) -> Kernel:
        """Check every argument, and return the kernel that `kernel` stands for."""
        if self.noise_variance is not None:
            _checks.check_non_negative(noise_variance=self.noise_variance)
        if self.max_tuning_rows is not None:
            _checks.check_count(max_tuning_rows=self.max_tuning_rows, minimum=2)
        _checks.check_count(max_iter=self.max_iter)
        _checks.check_positive(tol=self.tol)
        _checks.check_choice("normalize", self.normalize, (True, False))
        _checks.check_choice("optimize", self.optimize, (True, False))
        self._check_own_parameters()
        return self._given_kernel()

    def _check_own_parameters(self) -> None:
        raise NotImplementedError
