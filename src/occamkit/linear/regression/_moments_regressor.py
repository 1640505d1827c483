"""The base of every regression that is a function of Moments."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from occamkit._checks import check_choice, check_new_inputs, forget_fit
from occamkit._estimator._fitting import weighted_fit
from occamkit._estimator._overflow import refuses_overflow
from occamkit._scoring import Regressor
from occamkit._types import Array
from occamkit.errors import NumericalError
from occamkit.inference import Moments
from occamkit.linear._light_weights import warn_if_shares
from occamkit.linear.regression._summary import RegressionSummary, summarize


class MomentsRegressor(Regressor, BaseEstimator, ABC):
    """Gives `fit`, an exact `partial_fit` and Dask input to a subclass that fits one summary."""

    fit_intercept: bool
    moments_: Moments
    # For y (n, 1), scikit-learn's LinearRegression keeps that axis in `coef_` and in predictions.
    # Its Ridge and Lasso keep it only in `intercept_`.
    _keeps_lone_output = False

    @abstractmethod
    def _check_arguments(self) -> None: ...

    @abstractmethod
    def _fit_summary(self, summary: RegressionSummary) -> None:
        """Set the fitted attributes, and leave them all as they were on failure."""

    def _kept_values(self) -> int:
        """Return up to how many values of X and y the summary should hold the rows themselves."""
        return 0

    @weighted_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to these rows alone. A sample weight of k counts as k copies of the row.

        X may be a Dask array or dataframe, whose chunks are then summarised on the workers.
        """
        return self._fit_anew(X, y, sample_weight)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add rows. The result is that of `fit` on all the rows so far, tuning included."""
        warn_if_shares(sample_weight, self.moments_.weight if hasattr(self, "moments_") else 0.0)
        if not hasattr(self, "moments_"):
            return self._fit_anew(X, y, sample_weight)
        self._start(reset=False)
        y_is_vector = np.ndim(self.intercept_) == 0
        earlier = RegressionSummary(self.moments_, y_is_vector, getattr(self, "rows_", None))
        limit = 0 if earlier.rows is None else self._kept_values()
        return self._finish(earlier + summarize(self, X, y, sample_weight, reset=False, keep=limit))

    def _fit_anew(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Self:
        self._start(reset=True)
        limit = self._kept_values()
        return self._finish(summarize(self, X, y, sample_weight, reset=True, keep=limit))

    def _start(self, *, reset: bool) -> None:
        self._check_flags("fit_intercept")
        self._check_arguments()
        if reset:
            forget_fit(self)

    def _finish(self, summary: RegressionSummary) -> Self:
        self._fit_summary(summary)
        self.moments_ = summary.moments
        return self

    def _check_flags(self, *names: str) -> None:
        for name in names:
            check_choice(name, getattr(self, name), (True, False))

    def _set_coefficients(self, coef: Array, moments: Moments, y_is_vector: bool) -> None:
        """Store coef (k, d), and the intercept that puts the moments' mean on the fit."""
        d = moments.n_features
        with np.errstate(over="ignore", invalid="ignore"):
            intercept = moments.mean[d:] - coef @ moments.mean[:d]
        if not np.isfinite(intercept).all():
            raise NumericalError("The weights are too large for double precision. Rescale X or y.")
        is_lone = len(coef) == 1 and not self._keeps_lone_output
        self.coef_ = by_output(coef, y_is_vector or is_lone)
        self.intercept_ = by_output(intercept, y_is_vector)

    @refuses_overflow
    def predict(self, X: ArrayLike) -> Any:
        """Return the predictions (n,), or (n, k) for several outputs."""
        X = check_new_inputs(self, X)
        return X @ self.coef_.T + self.intercept_


def by_output(values: Array, y_is_vector: bool) -> Any:
    """Return values (k, ...) as they are, or without their first axis when y had none."""
    if not y_is_vector:
        return values
    return values[0] if values.ndim > 1 else values[0].item()
