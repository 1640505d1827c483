"""Exact Gaussian process regression."""

from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from occamkit import _checks
from occamkit._arrays import as_checked_array, as_float_array
from occamkit._estimator._fitting import threads_by_size
from occamkit._estimator._kernel_inputs import check_regression_points
from occamkit._estimator._outputs import SeveralOutputs, per_output, several_columns
from occamkit._estimator._repeats import rows_without_copies
from occamkit._memory import check_memory
from occamkit._types import Array, Indices, Seed
from occamkit.distributions import Mixture, Normal
from occamkit.errors import InputError
from occamkit.gp._averaging import AveragedPosterior
from occamkit.gp._base import BaseGPRegressor
from occamkit.gp._hyperparameter_draws import draw_hyperparameters
from occamkit.gp._posterior import GPPosterior
from occamkit.gp._prior import ScaledPrior
from occamkit.gp._tuning import HyperparameterSearch
from occamkit.kernels import Kernel


class GPRegressor(SeveralOutputs, BaseGPRegressor):
    """Gaussian process regression: a smooth function with error bars, for up to thousands of rows.

    The kernel's hyperparameters and the noise are tuned by maximising the evidence (the marginal
    likelihood). Every argument and attribute is in the units of the raw data.

    Parameters
    ----------
    kernel : a kernel from `occamkit.kernels`, or "precomputed". The default is Matern 5/2, with
        one length scale for each input. With a kernel for strings or sets, X is a list of them.
    noise_variance : the value from which tuning starts. With `optimize=False` it is the noise
        variance itself, and None means 0.
    normalize : whether to fit the prior to the data's scale. The prior mean is then the mean of
        y, a term of the kernel that has no amplitude gets the variance of y, and the `Linear` and
        `Polynomial` kernels see standardised inputs.
    optimize : whether to tune the kernel and the noise. With this and `normalize` both False, the
        model is the textbook zero-mean GP with exactly the kernel given.
    n_starts : the number of starting points for tuning. By default up to 5, but only 1 on a wide
        table or beyond 300 rows.
    max_iter : the most L-BFGS steps from each starting point.
    tol : tuning stops when three steps together raise the log evidence by less than this.
    max_tuning_rows : tune on a random subset of this many rows. Predictions still use every row.
    hyperparameter_draws : if above 0, predictions are averaged over this many draws from the
        posterior of the hyperparameters, and are mixtures of normals. The attributes still hold
        the most probable values.
    plug_in : whether to treat the tuned hyperparameters as known, as the textbook does. Predictive
        distributions are then normal, and too narrow on few rows. By default they are Student's t.
    random_state : the seed for the subset and the draws. Nothing else in `fit` is random.

    Attributes
    ----------
    kernel_ : the fitted kernel, with its amplitude. It takes raw inputs.
    noise_variance_ : the fitted variance of the noise.
    jitter_ : the variance that had to be added to the noise to factorise the matrix; usually 0.
    log_evidence_ : log p(y | X) at the fitted hyperparameters, without their prior.
    n_iter_ : the number of L-BFGS steps that led to the fitted values.
    uncertainty_ : how the intervals are widened to allow for tuning; None if they are not.
    estimators_ : for y (n, k) with k > 1, the model of each output, with its own `kernel_`.
        `noise_variance_` and `jitter_` then have shape (k,), and `log_evidence_` is a sum.

    Examples
    --------
    >>> import numpy as np
    >>> from occamkit.gp import GPRegressor
    >>> hours = np.arange(8.0)[:, None]
    >>> growth = [0.1, 1.9, 3.1, 4.2, 4.4, 4.9, 4.8, 5.1]
    >>> dist = GPRegressor().fit(hours, growth).predict_dist([[2.5]])
    >>> dist.mean().round(1)
    array([3.6])
    >>> np.round(dist.interval(0.95), 1).ravel()
    array([2.7, 4.5])
    """

    _stacked = ("noise_variance_", "jitter_")

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        noise_variance: float | None = None,
        normalize: bool = True,
        optimize: bool = True,
        *,
        n_starts: int | None = None,
        max_iter: int = 500,
        tol: float = 1e-3,
        max_tuning_rows: int | None = None,
        hyperparameter_draws: int = 0,
        plug_in: bool = False,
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
        self.hyperparameter_draws = hyperparameter_draws
        self.plug_in = plug_in
        self.random_state = random_state

    @threads_by_size
    def fit(self, X: Any, y: ArrayLike, *, noise_factors: ArrayLike | None = None) -> Self:
        """Tune the hyperparameters, then condition on X (n, d) and y (n,) or (n, k).

        noise_factors : (n,) the noise variance of each row, as a multiple of that of a new row.
            For example, give 0.25 for a row that is the mean of four measurements.
        """
        given = self._check_parameters()
        _checks.forget_fit(self)
        if (Y := several_columns(y)) is not None:
            self._check_size(len(Y), Y.shape[1] if self.optimize or self.normalize else 1)
            return self._fit_outputs(X, Y, noise_factors)
        X, y = check_regression_points(self, given, X, _without_column_axis(y))
        factors = _check_noise_factors(noise_factors, len(y))
        self._check_size(len(y))
        prior = ScaledPrior.of(given, X, y, normalize=self.normalize, optimize=self.optimize)
        kernel, noise_variance, n_iter, draws = prior.kernel, self.noise_variance or 0.0, 0, []
        uncertainty = None
        if self.optimize and prior.target_varies:
            rng = _checks.check_random_state(self.random_state)
            rows = self._tuning_rows(X, y, rng)
            search = HyperparameterSearch(
                kernel,
                X[rows],
                y[rows] - prior.mean,
                prior.spread,
                prior.variance,
                factors if isinstance(factors, float) else factors[rows],
            )
            tuned = search.run(
                self.noise_variance,
                given=prior.has_given_values,
                n_starts=self.n_starts,
                max_iter=self.max_iter,
                tol=self.tol,
            )
            if self.hyperparameter_draws:
                draws = draw_hyperparameters(search, tuned, self.hyperparameter_draws, rng)
            elif not self.plug_in:
                uncertainty = search.uncertainty(
                    tuned.kernel, tuned.noise_variance, centered=self.normalize
                )
            del search  # Frees an n x n array before the posterior takes its own.
            if not tuned.converged:
                _checks.warn_iteration_cap("GPRegressor", self.max_iter)
            kernel, noise_variance, n_iter = tuned.kernel, tuned.noise_variance, tuned.n_iter
        elif self.optimize:
            noise_variance = prior.variance

        X, y = np.array(X, order="C"), np.array(y)
        best = GPPosterior.condition(kernel, float(noise_variance), prior.mean, X, y, factors)
        self.posterior_: GPPosterior | AveragedPosterior = best
        if self.hyperparameter_draws:
            parts = tuple(GPPosterior.condition(*draw, prior.mean, X, y, factors) for draw in draws)
            self.posterior_ = AveragedPosterior(parts or (best,))
        self.kernel_, self.noise_variance_ = kernel, best.noise_variance
        self.jitter_, self.log_evidence_ = best.jitter, best.log_evidence
        self.uncertainty_ = uncertainty
        self.n_iter_ = max(n_iter, int(self.optimize))
        return self

    def _fit_outputs(self, X: Any, Y: Array, noise_factors: ArrayLike | None) -> Self:
        if self.optimize or self.normalize:
            return self._fit_each(X, Y, noise_factors=noise_factors)
        # The outputs have one covariance matrix, and so one factorisation.
        first = clone(self).fit(X, Y[:, 0], noise_factors=noise_factors)
        models = [first, *(copy(first) for _ in Y.T[1:])]
        for model, y in zip(models[1:], Y.T[1:], strict=True):
            model.posterior_ = first.posterior_.with_targets(np.array(y))
            model.log_evidence_ = model.posterior_.log_evidence
        return self._adopt(models)

    @per_output
    def leave_one_out(self) -> Normal | Mixture:
        """Return each training target's distribution given all the others, in closed form.

        The hyperparameters and the prior mean stay as fitted on all rows.
        """
        _checks.check_fitted(self)
        return self.posterior_.leave_one_out()

    def _check_own_parameters(self) -> None:
        _checks.check_choice("plug_in", self.plug_in, (True, False))
        if self.n_starts is not None:
            _checks.check_count(n_starts=self.n_starts)
        _checks.check_count(hyperparameter_draws=self.hyperparameter_draws, minimum=0)
        if self.hyperparameter_draws and not self.optimize:
            raise InputError(
                "optimize=False fixes the hyperparameters, which leaves none to average over. "
                "Set optimize=True, or hyperparameter_draws=0."
            )

    def _check_size(self, n: int, n_factors: int = 1) -> None:
        n_tuning = min(n, self.max_tuning_rows or n) if self.optimize else 0
        check_memory(
            (n_factors - 1) * n * n + max(n * n, 3 * n_tuning**2),
            f"An exact Gaussian process on {n:,} rows",
            "Use SparseGPRegressor, or occamkit.TableModel, which picks models that suit the size.",
        )
        if draws := self.hyperparameter_draws:
            check_memory(
                (draws + 1) * n_factors * n * n,
                f"An average of {draws:,} Gaussian processes on {n:,} rows",
                "Lower hyperparameter_draws. With this many rows, averaging changes little.",
            )

    def _tuning_rows(self, X: Array, y: Array, rng: np.random.Generator) -> Indices:
        rows = rows_without_copies(self._given_kernel(), X, y)
        if self.max_tuning_rows is not None and len(rows) > self.max_tuning_rows:
            rows = rng.choice(rows, self.max_tuning_rows, replace=False)
        return rows


def _without_column_axis(y: Any) -> Any:
    """Take y (n, 1) for y (n,) with no warning, since a single output is as valid as several."""
    if y is None or len(getattr(y, "shape", (0, 0))) != 2:
        return y
    return as_checked_array(y, "y", ensure_2d=False).ravel()


def _check_noise_factors(factors: ArrayLike | None, n: int) -> float | Array:
    if factors is None:
        return 1.0
    values = as_float_array(factors).copy()
    if values.shape != (n,) or not np.all(np.isfinite(values) & (values > 0)):
        raise InputError(
            f"noise_factors must hold one positive, finite number for each of the {n} rows. "
            "Give 1 for a row that has the usual noise variance."
        )
    return values
