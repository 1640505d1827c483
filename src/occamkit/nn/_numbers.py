"""What the networks that give real numbers share: their loss, and calibrating their intervals."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import optimize, stats
from torch import Tensor
from torch.nn import functional

from occamkit._arrays import as_array
from occamkit._linalg import column_mean_and_spread
from occamkit._types import Array, Indices
from occamkit.distributions import StudentT
from occamkit.errors import InputError, InputTypeError
from occamkit.nn._held_out import CalibratedNetwork
from occamkit.nn._rows import Column

_FEWEST_ROWS = 5
_MOST_ERRORS = 5000
# Fewer than 4 degrees of freedom would give the variance no useful estimate.
_DF_RANGE = (4.0, 100.0)
# In standard deviations of the target. float32 cannot be more exact.
_LEAST_ERROR = 1e-7


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """Each of k outputs errs by Student's t, with the scale `floor + slope * spread`.

    The spread is the network's own guess at its absolute error. It learns that on rows that it has
    seen, so held-out errors decide how far it is believed. All fields are (k,).
    """

    floor: Array
    slope: Array
    df: Array

    @classmethod
    def from_errors(cls, errors: Array, spreads: Array) -> Self:
        """Fit by maximum likelihood to errors (n, k)."""
        step = math.ceil(len(errors) / _MOST_ERRORS)
        return cls(*np.transpose([*map(_fit_errors, errors[::step].T, spreads[::step].T)]))

    def scale(self, spreads: Array) -> Array:
        return self.floor + self.slope * spreads


def _fit_errors(errors: Array, spreads: Array) -> tuple[float, float, float]:
    size, usual = max(np.abs(errors).mean(), _LEAST_ERROR), max(spreads.mean(), _LEAST_ERROR)

    def unpack(point: Array) -> tuple[float, float, float]:
        log_scale, share, log_df = point
        scale = size * math.exp(log_scale)
        return scale * (1 - share), scale * share / usual, math.exp(log_df)

    def cost(point: Array) -> float:
        floor, slope, df = unpack(point)
        return -stats.t.logpdf(errors, df, scale=floor + slope * spreads).mean()

    # A share below 1 leaves some doubt in a row of which the network is sure.
    bounds = [(-3, 3), (0, 0.95), np.log(_DF_RANGE)]
    floor, slope, df = unpack(optimize.minimize(cost, [0, 0.3, 2.5], bounds=bounds).x)
    # The scale is itself estimated from these errors, which fattens the tails.
    return floor, slope, max(1 / (1 / df + 2 / len(errors)), 2.5)


class RegressionNetwork(CalibratedNetwork):
    """An estimator whose module gives, for each row or step, k means and then k spreads."""

    _labels_to_calibrate = (100, 200)

    def _learn_targets(self, values: Array) -> Array:
        """Note the scale of targets (n, k), and return them standardised."""
        if len(values) < _FEWEST_ROWS:
            raise InputError(
                f"There are {len(values)} targets, too few to estimate the prediction error. Give "
                f"at least {_FEWEST_ROWS}."
            )
        self.target_mean_, self.target_std_ = column_mean_and_spread(values)
        unit = np.where(self.target_std_ > 0, self.target_std_, 1)
        return ((values - self.target_mean_) / unit).astype(np.float32)

    def _regression_loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The squared errors of both guesses. A likelihood would neglect the rows that are hard."""
        means, spreads = outputs.chunk(2, dim=-1)
        errors = means - targets
        misjudged = functional.softplus(spreads - 1) - errors.detach().abs()
        return (errors.square() + misjudged.square()).mean()

    def _calibrate(
        self, inputs: Column, targets: Any, held_out: Indices, lengths: Indices | None = None
    ) -> None:
        rows, outputs = self._held_out_outputs(inputs, targets, held_out, lengths)
        means, spreads = _split(outputs)
        errors = np.vstack([targets[row] for row in rows]) - means
        self.error_model_ = ErrorModel.from_errors(errors, spreads)

    def _distributions(self, inputs: Column) -> tuple[Array, Array, Array]:
        """Return the locations, scales and degrees of freedom (n, k), in the target's units."""
        (means, spreads), errors = _split(self._outputs(inputs)), self.error_model_
        scales = self.target_std_ * errors.scale(spreads)
        locations = self.target_mean_ + self.target_std_ * means
        return locations, scales, np.broadcast_to(errors.df, means.shape)


def _split(outputs: Array) -> tuple[Array, Array]:
    means, spreads = np.split(outputs, 2, axis=1)
    return means, np.logaddexp(0, spreads - 1)


def as_students(locations: Array, scales: Array, df: Array) -> Any:
    """Return a `StudentT` for arrays (n,), and a tuple of k for arrays (n, k)."""
    if locations.ndim == 1:
        return StudentT(locations, scales, df)
    return tuple(map(as_students, *(np.moveaxis(x, 1, 0) for x in (locations, scales, df))))


def check_numbers(y: Any, n_rows: int, name: str = "y") -> Array:
    """Return finite targets (n, ...)."""
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None.")
    try:
        values = as_array(y.numpy(force=True) if isinstance(y, Tensor) else y)
        values = values.astype(float, casting="unsafe" if values.dtype == object else "same_kind")
    except (TypeError, ValueError) as error:
        raise InputTypeError(f"{name} must hold real numbers, as many for every row.") from error
    if not values.ndim or len(values) != n_rows or not values.size:
        raise InputError(f"X has {n_rows} items, but {name} has shape {values.shape}.")
    if not np.isfinite(values).all():
        row = np.argwhere(~np.isfinite(values))[0, 0]
        raise InputError(f"{name} has a missing or infinite value in row {row}. Leave the row out.")
    return values
