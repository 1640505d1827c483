"""The parts of a regressor's expected squared error."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from occamkit._arrays import as_float_array, check_finite
from occamkit._checks import check_count, check_non_negative, check_random_state
from occamkit._types import Array, Indices, Seed
from occamkit.errors import InputError, InputTypeError
from occamkit.selection._data import as_table, check_outcomes, take_rows
from occamkit.selection._models import check_model, check_task


@dataclass(frozen=True, eq=False)
class BiasVariance:
    """error = squared_bias + variance + noise, averaged over the test rows.

    The estimates are unbiased, so a `squared_bias` near zero may come out slightly negative.
    mean_prediction, prediction_variance : (n,) at each test row, over the training sets.
    """

    error: float
    squared_bias: float
    variance: float
    noise: float
    mean_prediction: Array = field(repr=False)
    prediction_variance: Array = field(repr=False)


@dataclass(frozen=True)
class BootstrapBiasVariance:
    """error = squared_bias_plus_noise + variance, averaged over the n_rows that were scored.

    One data set does not show the true function, so it cannot tell bias from noise.
    """

    error: float
    squared_bias_plus_noise: float
    variance: float
    n_rows: int


def bias_variance(
    model: Any,
    function: Callable[[Any], ArrayLike],
    X: Any,
    *,
    noise_std: float,
    X_test: Any = None,
    n_repeats: int = 100,
    random_state: Seed = 0,
) -> BiasVariance:
    """Decompose the error by fitting to `n_repeats` sets of y = function(X) + Gaussian noise.

    function : takes inputs of n rows, and returns their n true values.
    X : the training inputs, or a function that draws new ones from a numpy generator.
    X_test : where the error is measured. None means X, which must then be fixed.
    """
    _check_arguments(model, n_repeats)
    check_non_negative(noise_std=noise_std)
    if not callable(function):
        raise InputTypeError(
            "function must be callable. If the true function is unknown, use "
            "bootstrap_bias_variance."
        )
    if X_test is None and callable(X):
        raise InputError(
            "X is drawn anew for each fit, so give X_test, the inputs at which to measure the "
            "error."
        )
    rng = check_random_state(random_state)
    X_test = as_table(X if X_test is None else X_test)
    truth = _one_a_row(function(X_test), X_test, "function")
    tally = _Tally(len(truth))
    for _ in range(n_repeats):
        inputs = as_table(X(rng) if callable(X) else X)
        y = rng.normal(_one_a_row(function(inputs), inputs, "function"), noise_std)
        predictions = clone(model).fit(inputs, y).predict(X_test)
        tally.add(np.arange(len(truth)), _one_a_row(predictions, X_test, "predict") - truth)
    bias, variance = tally.squared_mean_and_variance()
    noise = float(noise_std) ** 2
    spread = tally.scatter / (n_repeats - 1)
    return BiasVariance(bias + variance + noise, bias, variance, noise, truth + tally.mean, spread)


def bootstrap_bias_variance(
    model: Any, X: Any, y: ArrayLike, *, n_repeats: int = 100, random_state: Seed = 0
) -> BootstrapBiasVariance:
    """Decompose the error by fitting to resamples, and scoring the rows that each leaves out.

    A resample holds about 63% of the distinct rows, so the error is somewhat pessimistic. Rows
    must be independent. A row is scored if it was left out at least twice.
    """
    _check_arguments(model, n_repeats)
    X = as_table(X)
    targets = check_outcomes(model, X, y, classify=False)
    rng, n = check_random_state(random_state), len(targets)
    tally = _Tally(n)
    for _ in range(n_repeats):
        drawn = rng.integers(n, size=n)
        left_out = np.flatnonzero(np.bincount(drawn, minlength=n) == 0)
        if left_out.size:
            inputs = take_rows(X, left_out)
            predictions = clone(model).fit(take_rows(X, drawn), targets[drawn]).predict(inputs)
            tally.add(left_out, _one_a_row(predictions, inputs, "predict") - targets[left_out])
    if not (n_rows := int(np.count_nonzero(tally.count > 1))):
        raise InputError(
            "No row was left out of at least two resamples, so no variance can be estimated. "
            "Raise n_repeats, or give more rows."
        )
    rest, variance = tally.squared_mean_and_variance()
    return BootstrapBiasVariance(rest + variance, rest, variance, n_rows)


class _Tally:
    """The count, mean and scatter of each row's errors, by Welford's update."""

    def __init__(self, n_rows: int) -> None:
        self.count, self.mean, self.scatter = np.zeros((3, n_rows))

    def add(self, rows: Indices, errors: Array) -> None:
        self.count[rows] += 1
        change = errors - self.mean[rows]
        self.mean[rows] += change / self.count[rows]
        self.scatter[rows] += change * (errors - self.mean[rows])

    def squared_mean_and_variance(self) -> tuple[float, float]:
        rows = self.count > 1
        variance = self.scatter[rows] / (self.count[rows] - 1)
        # The square of a mean of few fits includes that mean's own variance.
        squared_mean = self.mean[rows] ** 2 - variance / self.count[rows]
        return float(squared_mean.mean()), float(variance.mean())


def _check_arguments(model: Any, n_repeats: int) -> None:
    check_model(model)
    check_task({type(model).__name__: model}, classify=False)
    check_count(minimum=2, n_repeats=n_repeats)


def _one_a_row(values: ArrayLike, X: Any, source: str) -> Array:
    array = as_float_array(values)
    if array.shape not in ((X.shape[0],), (X.shape[0], 1)):
        raise InputError(f"{source} returned shape {array.shape}, but must return ({X.shape[0]},).")
    check_finite(array, f"The result of {source}")
    return array.ravel()
