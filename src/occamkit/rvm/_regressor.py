"""The relevance vector machine for regression."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from occamkit._caller import warn
from occamkit._checks import check_choice, forget_fit
from occamkit._estimator._fitting import threads_by_size
from occamkit._estimator._kernel_blocks import spread_rows
from occamkit._estimator._kernel_inputs import Points, check_new_points, check_regression_points
from occamkit._estimator._outputs import SeveralOutputs, several_columns
from occamkit._estimator._overflow import refuses_overflow
from occamkit._estimator._tuned_regressor import TunedRegressor
from occamkit._linalg import column_mean_and_spread
from occamkit._scoring import Regressor
from occamkit._types import Array
from occamkit.errors import DataWarning, InputError
from occamkit.inference._linear_evidence import Spectrum
from occamkit.inference._tuning_uncertainty import TuningUncertainty, average_over_precisions
from occamkit.rvm._design import basis_values, blocks
from occamkit.rvm._gaussian_model import fit_targets
from occamkit.rvm._machine import RelevanceMachine
from occamkit.rvm._posterior import stored_points
from occamkit.rvm._width import has_open_width

# Nats a row. At this much, rows left out miss by ten times the noise's standard deviation.
_MEMORISED = 2.0
# Below this share of the target's spread, the errors are those of interpolating noiseless data.
_NEGLIGIBLE_ERROR = 0.03
# The model that judges the error has kernels on this many rows, or on this many for each vector.
_JUDGING_ROWS, _ROWS_PER_VECTOR = 300, 4
_LEAST_NOISE = 1e-8
# Kernels can fit any rows, so an exact fit says less than it does of a line.
_NOISINESS = 0.75


class RVMRegressor(SeveralOutputs, TunedRegressor, Regressor, RelevanceMachine):
    """The relevance vector machine: kernel regression with error bars, which keeps few rows.

    y = mean(y) + b + sum of w_i k(x, x_i) + noise. Each weight has a normal prior with a precision
    of its own, and maximising the evidence sets most weights to zero. Every argument and attribute
    is in the units of the raw data.

    Parameters
    ----------
    kernel : a kernel of `occamkit.kernels`, a function f(X, Y) that returns a matrix, or "rbf",
        "linear", "poly", "sigmoid" or "precomputed". It need not be positive definite. Length
        scales that you leave out are the columns' standard deviations times one factor, which the
        evidence chooses.
    gamma, degree, coef0 : the parameters of the named kernels, as in scikit-learn. With "rbf" and
        no gamma, the width is chosen for you.
    max_iter : the limit on the solver's rounds, each of which takes many steps.
    tol : stop when no change of one precision raises the log evidence by this much.
    augment : let the error bars grow away from the data, for which the model keeps every training
        row. If False they are the textbook's, which shrink there, whatever `plug_in` says.
    plug_in : treat the tuned precisions and noise as known, as the textbook does. Predictions are
        then normal, and too narrow on few rows. By default they are Student's t.

    Attributes
    ----------
    relevance_, relevance_vectors_ : the sorted numbers (r,) of the rows kept, and those rows.
    dual_coef_, intercept_ : the posterior mean of w (r,), and of mean(y) + b.
    weight_precisions_, intercept_precision_ : of the priors; infinite if b was pruned.
    noise_variance_ : the estimated variance of the noise; at least 1e-8 of the variance of y.
    log_evidence_ : log p(y | X) at the fitted kernel and precisions.
    target_mean_, target_scale_ : the standardisation of y, in which the solver works.
    kernel_ : the kernel in use. It takes raw inputs.
    posterior_, augmentation_, points_, n_iter_ : what predictions use, and the rounds taken.
    uncertainty_ : what the intervals allow for the tuning; None if they are normal.
    estimators_ : for y (n, k), each output's own model, with its own relevance vectors.
        `intercept_` and `noise_variance_` are then (k,), and the evidence is a sum.

    Examples
    --------
    >>> import numpy as np
    >>> from occamkit.rvm import RVMRegressor
    >>> X = np.linspace(0, 6, 40)[:, None]
    >>> model = RVMRegressor(gamma=0.5).fit(X, np.sin(X[:, 0]))
    >>> model.predict([[1.5], [4.5]]).round(1).tolist()
    [1.0, -1.0]
    """

    _stacked = ("intercept_", "noise_variance_")

    def __init__(
        self,
        kernel: Any = "rbf",
        gamma: float | str | None = None,
        *,
        degree: int = 3,
        coef0: float = 0.0,
        augment: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-3,
        plug_in: bool = False,
    ) -> None:
        super().__init__(
            kernel, gamma, degree=degree, coef0=coef0, augment=augment, max_iter=max_iter, tol=tol
        )
        self.plug_in = plug_in

    @threads_by_size
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Choose the relevance vectors, their precisions, the noise and any open kernel width."""
        self._check_arguments()
        check_choice("plug_in", self.plug_in, (True, False))
        forget_fit(self)
        if (Y := several_columns(y)) is not None:
            return self._fit_each(X, Y)
        X, y = check_regression_points(self, self.kernel, X, y)
        kernel, rows = self._distinct(X, y)
        X, y = X[rows], y[rows]
        self._check_size(len(y), 1.5 * len(y), "SparseGPRegressor")
        standardized, center, scale = _standardize(y)
        fit = partial(fit_targets, max_iter=self.max_iter, tol=self.tol)
        n_tuned = int(has_open_width(kernel, X))
        kernel, summit = self._search(kernel, X, standardized, fit)

        noise_precision = summit.state.noise_precision
        (weights,), (precisions,) = self._store(
            kernel, X, summit, np.full((1, 1), scale), noise_precision
        )
        self.relevance_ = rows[self.relevance_]
        self.target_mean_, self.target_scale_ = center, scale
        self.dual_coef_, self.intercept_ = scale * weights[:-1], float(center + scale * weights[-1])
        self.weight_precisions_ = precisions[:-1] / scale**2
        self.intercept_precision_ = float(precisions[-1] / scale**2)
        self.noise_variance_ = scale**2 / noise_precision
        self.log_evidence_ = float(summit.state.log_evidence - len(y) * np.log(scale))
        self.uncertainty_ = None
        if self.augment and not self.plug_in:
            self.uncertainty_ = self._uncertainty(X, y, n_tuned)
        if self.uncertainty_ is None or self.uncertainty_.errors is None:
            _warn_if_memorised(summit.overfit / len(y), noise_precision)
        return self

    def _uncertainty(self, X: Points, y: Array, n_tuned: int) -> TuningUncertainty:
        """Chosen kernels can fit the noise, so a model with many unchosen ones judges the error."""
        n = len(y)
        if n == 1:
            return TuningUncertainty(0, self.noise_variance_, n_tuned)
        m = min(n, max(_JUDGING_ROWS, _ROWS_PER_VECTOR * len(self.relevance_)))
        self._check_size(n, m + 8 * m * m / n, "SparseGPRegressor")
        self.points_ = stored_points(self.kernel_, X, spread_rows(n, m))
        table = basis_values(self.kernel_, X, self.points_)
        center = table[:, :-1].mean(axis=0)
        table[:, :-1] -= center
        table[:, -1] = y - self.target_mean_
        if n > m:
            table = linalg.qr(table, overwrite_a=True, mode="raw", check_finite=False)[1]
        spectrum = Spectrum.from_root(table[:, :-1], table[:, -1], n - 1)
        averaged = average_over_precisions(
            spectrum, _LEAST_NOISE * self.target_scale_**2, _NOISINESS
        )
        return averaged.about(np.zeros(m), center, np.ones(m), 1 / n, n_tuned)

    def _new_rows(self, X: Any) -> Points:
        return check_new_points(self, X)

    @refuses_overflow
    def _mean(self, X: Points) -> Array:
        return self.target_mean_ + self.posterior_.mean(X)[:, 0]

    def _plug_in_variance(self, X: Points, *, noise: bool) -> Array:
        variance = self.posterior_.covariance(X)[:, 0, 0] + noise * self.noise_variance_
        return variance + self.target_scale_**2 * self._added_variance(X)

    def _latent_variance(self, X: Points, uncertainty: TuningUncertainty) -> Array:
        own, errors = self._plug_in_variance(X, noise=False), uncertainty.errors
        if errors is None:
            return own
        parts = []
        for part in blocks(len(X), len(self.points_)):
            design = basis_values(self.kernel_, X[part], self.points_)[:, :-1]
            apart = errors.mean(design) - self.posterior_.mean(X[part])[:, 0]
            parts.append(errors.variance(design) + apart**2)
        return np.maximum(own, np.concatenate(parts))


def _standardize(y: Array) -> tuple[Array, float, float]:
    """Return (y - center) / scale, the center and the scale."""
    (center,), (spread,) = column_mean_and_spread(y[:, None])
    # A target without variation gives no scale, so its rounding error stands in.
    scale = spread or 1e-12 * (abs(center) or 1.0)
    if not 1e-100 < scale < 1e100:
        raise InputError(
            f"The standard deviation of y is {scale:.3g}, whose square is outside the range of "
            "double precision. Rescale y."
        )
    return (y - center) / scale if spread else np.zeros(len(y)), float(center), float(scale)


def _warn_if_memorised(overfit_per_row: float, noise_precision: float) -> None:
    left_out_error = np.exp(overfit_per_row) / np.sqrt(noise_precision)
    if overfit_per_row > _MEMORISED and left_out_error > _NEGLIGIBLE_ERROR:
        warn(
            "The model has memorised its training rows: it predicts a row that is left out "
            "far worse than one that it has seen. So noise_variance_ and the error bars are "
            "too small. Use a wider kernel (a smaller gamma), more rows, or GPRegressor.",
            DataWarning,
        )
