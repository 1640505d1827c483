"""Exact Gaussian process regression."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from occamkit import _checks
from occamkit._linalg import column_mean_and_spread
from occamkit._memory import check_memory
from occamkit._types import Array, Seed
from occamkit.distributions import MultivariateNormal, Normal
from occamkit.errors import InputError, InputTypeError
from occamkit.gp._posterior import GPPosterior
from occamkit.gp._tuning import HyperparameterSearch
from occamkit.inference.repeats import copy_groups
from occamkit.kernels import Kernel, Matern

# Up to this many rows the evidence often has several summits, and extra starts cost little.
_FEW_ROWS = 300


class GPRegressor(RegressorMixin, BaseEstimator):
    """Gaussian process regression whose kernel and noise are set by the evidence.

    Every argument and attribute is in the units of the raw data.

    Parameters
    ----------
    kernel : Kernel, optional
        By default Matern 5/2, with one length scale for each input.
    noise_variance : float, optional
        The start when optimising. Otherwise the value itself, by default 0.
    normalize : bool
        Use the target's mean as the prior mean, give the target's variance to any term of the
        kernel that has no amplitude, and show `Linear` and `Polynomial` standardised inputs.
    optimize : bool
        Tune the kernel and the noise. Without this and `normalize`, the model is the textbook
        zero-mean GP with exactly the kernel given.
    n_starts : int, optional
        How many starts to climb from; by default 3 up to 300 rows, and 1 beyond.
    max_iter : int
        The cap on L-BFGS steps from each start.
    tol : float
        Stop when three steps gain less than this many nats.
    max_tuning_rows : int, optional
        Tune on a random subset of this size. Predictions still use every row.
    random_state : int or numpy generator, optional
        Draws that subset; nothing else in `fit` is random.

    Attributes
    ----------
    kernel_ : Kernel
        The fitted kernel, amplitude included. It takes raw inputs.
    noise_variance_ : float
    jitter_ : float
        What had to be added to the noise for the factorisation to succeed; usually 0.
    log_evidence_ : float
        log p(y | X) at the fitted hyperparameters, without their prior.
    n_iter_ : int
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        noise_variance: float | None = None,
        normalize: bool = True,
        optimize: bool = True,
        *,
        n_starts: int | None = None,
        max_iter: int = 500,
        tol: float = 1e-3,
        max_tuning_rows: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.kernel = kernel
        self.noise_variance = noise_variance
        self.normalize = normalize
        self.optimize = optimize
        self.n_starts = n_starts
        self.max_iter = max_iter
        self.tol = tol
        self.max_tuning_rows = max_tuning_rows
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Tune the hyperparameters, then condition on X (n, d) and y (n,)."""
        self._check_parameters()
        X, y = _checks.check_regression_data(self, X, y)
        self._check_size(len(y))
        x_mean, x_spread = column_mean_and_spread(X)
        prior_mean, scale = _target_location(y, center=self.normalize)
        # A target without variation gives no scale, and the evidence has no maximum.
        variance = scale**2 or (1e-12 * (abs(prior_mean) or 1.0)) ** 2

        given = Matern() if self.kernel is None else self.kernel
        kernel, noise_variance, n_iter = given, self.noise_variance or 0.0, 0
        if self.normalize or self.optimize:
            kernel = given.for_data(x_mean, x_spread, standardize=self.normalize)
            kernel = kernel.with_amplitude(variance)
        if self.optimize and scale:
            rows = self._tuning_rows(X, y)
            search = HyperparameterSearch(kernel, X[rows], y[rows] - prior_mean, x_spread, variance)
            tuned = search.run(
                self.noise_variance,
                given=given.for_data(x_mean, x_spread, standardize=False) == given,
                n_starts=self.n_starts or (3 if len(rows) <= _FEW_ROWS else 1),
                max_iter=self.max_iter,
                tol=self.tol,
            )
            del search  # Frees an n x n array before the posterior takes its own.
            if not tuned.converged:
                _checks.warn_iteration_cap("GPRegressor", self.max_iter)
            kernel, noise_variance, n_iter = tuned.kernel, tuned.noise_variance, tuned.n_iter
        elif self.optimize:
            noise_variance = variance

        self.posterior_ = GPPosterior.condition(kernel, float(noise_variance), prior_mean, X, y)
        self.kernel_, self.noise_variance_ = kernel, self.posterior_.noise_variance
        self.jitter_, self.log_evidence_ = self.posterior_.jitter, self.posterior_.log_evidence
        self.n_iter_ = max(n_iter, int(self.optimize))
        return self

    def predict(
        self, X: ArrayLike, return_std: bool = False, return_cov: bool = False
    ) -> Array | tuple[Array, Array]:
        """Return the mean and, on request, the std or covariance of new observations."""
        if return_std and return_cov:
            raise InputError("Ask for return_std or for return_cov, not for both.")
        if return_std:
            dist = self.predict_dist(X)
            return dist.mean(), dist.std()
        X = _checks.check_new_inputs(self, X)
        return self._joint(X, noise=True) if return_cov else self.posterior_.mean(X)

    def predict_dist(self, X: ArrayLike) -> Normal:
        """Return the distribution of a new observation at each row, noise included."""
        X = _checks.check_new_inputs(self, X)
        mean, variance = self.posterior_.mean_and_variance(X)
        return Normal(mean, np.sqrt(variance + self.noise_variance_))

    def predict_latent(self, X: ArrayLike) -> Normal:
        """Return the distribution of the underlying function at each row, without noise."""
        X = _checks.check_new_inputs(self, X)
        mean, variance = self.posterior_.mean_and_variance(X)
        return Normal(mean, np.sqrt(variance))

    def predict_joint(self, X: ArrayLike, *, noise: bool = False) -> MultivariateNormal:
        """Return the joint distribution of the function at all rows, or of observations."""
        return MultivariateNormal(*self._joint(_checks.check_new_inputs(self, X), noise=noise))

    def sample(
        self, X: ArrayLike, size: int = 1, random_state: Seed = None, *, noise: bool = False
    ) -> Array:
        """Draw whole functions from the posterior, shape (size, n); with `noise`, observations."""
        return self.predict_joint(X, noise=noise).sample(size, random_state)

    def leave_one_out(self) -> Normal:
        """Return each training target's distribution given all the others, in closed form.

        The hyperparameters and the prior mean stay as fitted on all rows.
        """
        _checks.check_fitted(self)
        mean, variance = self.posterior_.leave_one_out()
        return Normal(mean, np.sqrt(variance))

    def _joint(self, X: Array, *, noise: bool) -> tuple[Array, Array]:
        mean, cov = self.posterior_.mean_and_covariance(X)
        np.fill_diagonal(cov, cov.diagonal() + noise * self.noise_variance_)
        return mean, cov

    def _check_parameters(self) -> None:
        if not (self.kernel is None or isinstance(self.kernel, Kernel)):
            raise InputTypeError(f"kernel must come from occamkit.kernels, not {self.kernel!r}.")
        if self.noise_variance is not None:
            _checks.check_non_negative(noise_variance=self.noise_variance)
        if self.n_starts is not None:
            _checks.check_count(n_starts=self.n_starts)
        if self.max_tuning_rows is not None:
            _checks.check_count(max_tuning_rows=self.max_tuning_rows, minimum=2)
        _checks.check_count(max_iter=self.max_iter)
        _checks.check_positive(tol=self.tol)
        _checks.check_choice("normalize", self.normalize, (True, False))
        _checks.check_choice("optimize", self.optimize, (True, False))

    def _check_size(self, n: int) -> None:
        n_tuning = min(n, self.max_tuning_rows or n) if self.optimize else 0
        check_memory(
            max(n * n, 3 * n_tuning**2),
            f"An exact Gaussian process on {n:,} rows",
            "Use occamkit.TableModel, which picks models that suit the size, "
            "or BayesianLinearRegression.",
        )

    def _tuning_rows(self, X: Array, y: Array) -> np.ndarray:
        """Return the rows to tune on. Copies would prove that there is no noise, so count once."""
        rows = np.arange(len(y))
        if (groups := copy_groups(X, y)) is not None:
            rows = np.sort(np.unique(groups, return_index=True)[1])
        if self.max_tuning_rows is not None and len(rows) > self.max_tuning_rows:
            rng = _checks.check_random_state(self.random_state)
            rows = rng.choice(rows, self.max_tuning_rows, replace=False)
        return rows


def _target_location(y: Array, *, center: bool) -> tuple[float, float]:
    """Return the prior mean, and the root mean square of y about it."""
    (mean,), (spread,) = column_mean_and_spread(y[:, None])
    prior_mean, scale = (mean, spread) if center else (0.0, np.hypot(mean, spread))
    if scale and not 1e-100 < scale < 1e100:
        raise InputError(f"y varies by {scale:.3g}, whose square is out of range. Rescale it.")
    return float(prior_mean), float(scale)
