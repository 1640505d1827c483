"""Online linear regression by least mean squares."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from occamkit._checks import (
    check_choice,
    check_count,
    check_new_inputs,
    check_non_negative,
    check_positive,
    check_random_state,
    check_regression_data,
    forget_fit,
    warn_iteration_cap,
)
from occamkit._estimator._fitting import threads_by_size
from occamkit._estimator._overflow import refuses_overflow
from occamkit._linalg import reciprocal
from occamkit._scoring import Regressor
from occamkit._types import Array, Indices, Seed
from occamkit.errors import InputError, NumericalError
from occamkit.linear.logistic._design import ColumnSummary
from occamkit.linear.online._noise_probe import NoiseProbe

# One pass's error is noisy, so `fit` stops only after this many without progress.
_PATIENCE = 5
# A nearly square table can hide that it is precise. So `fit` looks up to this many updates further,
# for an error that is lower by this factor.
_FURTHER_UPDATES, _CLEARLY = 2000, 3.0
# Errors this many times the size of the targets are divergence, not noise.
_DIVERGED = 1e3
# With this many rows for each weight, fitting the noise adds about 5% to the squared error.
_AMPLE_ROWS = 20


class LMSRegressor(Regressor, BaseEstimator):
    """Linear regression on a stream of rows, by least mean squares (LMS).

    Each row updates the weights by coef += rate * error * x, in time and memory proportional to d.

    Parameters
    ----------
    learning_rate : a constant rate, for the textbook rule on the unscaled columns. None
        standardises the columns, lowers the rate as rows arrive, and predicts from an average of
        the recent weights. That cannot diverge.
    fit_intercept : whether to fit an intercept.
    max_iter, tol : `fit` makes up to `max_iter` passes, and stops once several in a row fail
        to lower the mean squared error by `tol` times the variance of y. Without a `learning_rate`,
        the best pass is kept, and few rows are judged by generalised cross-validation.
    shuffle, random_state : whether `fit` reorders the rows for each pass, and the seed for that.

    Attributes
    ----------
    coef_, intercept_ : (d,) and a number, in the user's units.
    n_updates_, n_iter_ : the updates behind `coef_`, one a row, and the last call's passes.
    running_ : without a `learning_rate`, the mean and spread (d + 1,) of [x, y], and the latest
        and the averaged standardised weights (d,). Otherwise None.

    Examples
    --------
    >>> from occamkit.linear import LMSRegressor
    >>> X, y = [[1], [2], [3], [4], [5], [6]], [2.1, 3.9, 6.2, 7.8, 10.1, 12.0]
    >>> LMSRegressor(random_state=0).fit(X, y).coef_.round(1)
    array([2.])
    """

    running_: tuple[Array, ...] | None
    coef_: Array
    intercept_: float
    n_updates_: int
    n_iter_: int

    def __init__(
        self,
        learning_rate: float | None = None,
        *,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-6,
        shuffle: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.learning_rate = learning_rate
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.random_state = random_state

    @threads_by_size
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Start from zero, and pass over the rows until the error stops falling."""
        X, y = self._prepare(X, y, reset=True)
        rng = check_random_state(self.random_state)
        columns = ColumnSummary.from_data(np.column_stack([X, y]), np.ones(len(y)))
        unit = float(columns.center_and_spread(True)[1][-1] or np.abs(y).max() or 1.0)
        n, d = X.shape
        probe, negligible, patience = None, 0.0, _PATIENCE
        if self.running_ is not None:
            mean, spread = columns.center_and_spread(self.fit_intercept)
            self.running_ = mean, spread, *self.running_[2:]
            # What d weights gain by fitting noise varies by a share of about sqrt(d) / n.
            negligible = 0.1 * np.sqrt(d) / n
            if n < _AMPLE_ROWS * d:
                probe = NoiseProbe(X, mean, spread, bool(self.fit_intercept))
            if n > d:
                patience += _FURTHER_UPDATES * d**2 // n**3
        lowest, stalled, order, best = np.inf, 0, np.arange(n), None
        for self.n_iter_ in range(1, self.max_iter + 1):  # noqa: B020
            if self.shuffle:
                rng.shuffle(order)
            self._learn(X, y, order, adapt=False)
            errors = (y - X @ self.coef_ - self.intercept_) / unit
            # Generalised cross-validation.
            optimism = 1.0 if probe is None else probe.unfitted_share(order) ** -2
            error = optimism * float(errors @ errors) / n
            enough = optimism * self.tol + negligible * error
            bar = lowest if stalled < _PATIENCE else lowest / _CLEARLY
            stalled = 0 if error < bar - enough else stalled + 1
            if error < bar:
                lowest, best = error, (self.coef_, self.intercept_, self.running_, self.n_updates_)
            if stalled == patience:
                break
        else:
            warn_iteration_cap("Least mean squares", self.max_iter)
        if best is not None and self.running_ is not None:
            self.coef_, self.intercept_, self.running_, self.n_updates_ = best
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from each row once, in order. How a stream is cut into chunks does not matter."""
        X, y = self._prepare(X, y, reset=not hasattr(self, "coef_"))
        if (self.running_ is None) != (self.learning_rate is not None):
            raise InputError(
                "learning_rate changed between None and a number, which are different rules. "
                "Change it back, or start again with fit."
            )
        self._learn(X, y, np.arange(len(y)), adapt=True)
        self.n_iter_ = 1
        return self

    @refuses_overflow
    def predict(self, X: ArrayLike) -> Array:
        """Return the predictions (n,)."""
        return check_new_inputs(self, X) @ self.coef_ + self.intercept_

    def _prepare(self, X: ArrayLike, y: ArrayLike, *, reset: bool) -> tuple[Array, Array]:
        if self.learning_rate is not None:
            check_positive(learning_rate=self.learning_rate)
        for name in ("fit_intercept", "shuffle"):
            check_choice(name, getattr(self, name), (True, False))
        check_count(max_iter=self.max_iter)
        check_non_negative(tol=self.tol)
        if reset:
            forget_fit(self)
        X, y = check_regression_data(self, X, y, reset=reset)
        if reset:
            d = X.shape[1]
            self.coef_, self.intercept_, self.n_updates_ = np.zeros(d), 0.0, 0
            zeros = tuple(np.zeros(size) for size in (d + 1, d + 1, d, d))
            self.running_ = zeros if self.learning_rate is None else None
        return np.ascontiguousarray(X), np.ascontiguousarray(y)

    def _learn(self, X: Array, y: Array, order: Indices, *, adapt: bool) -> None:
        from occamkit.linear.online._lms_steps import plain_steps, standardized_steps

        bias = bool(self.fit_intercept)
        if self.running_ is not None:
            mean, spread, _, average = running = tuple(a.copy() for a in self.running_)
            standardized_steps(X, y, order, self.n_updates_, *running, bias, adapt)
            coef = average * reciprocal(spread[:-1])
            intercept = mean[-1] - mean[:-1] @ coef
            self.running_ = running
        else:
            coef, rate = self.coef_.copy(), float(self.learning_rate or 0.0)
            intercept = plain_steps(X, y, order, coef, self.intercept_, rate, bias)
            _check_stable(X, y, coef, intercept, rate, bias)
        self.coef_, self.intercept_ = coef, float(intercept)
        self.n_updates_ += len(order)


def _check_stable(
    X: Array, y: Array, coef: Array, intercept: float, rate: float, bias: bool
) -> None:
    """Refuse weights that overshooting steps have blown up."""
    with np.errstate(over="ignore", invalid="ignore"):
        safe_rate = 2 * reciprocal(np.einsum("ij,ij->i", X, X).max(keepdims=True) + bias)[0]
        error = np.abs(X @ coef + intercept - y).max()
    if not np.isfinite(error) or (rate > safe_rate and error > _DIVERGED * np.abs(y).max()):
        raise NumericalError(
            f"Least mean squares diverged at learning_rate={rate:g}. Use one below "
            f"{safe_rate:.3g}, or None, which is stable in any units."
        )
