"""A regression GP's prior, put on the scale of its training data."""

from dataclasses import dataclass

import numpy as np

from occamkit._estimator._kernel_inputs import Points, mean_and_spread
from occamkit._linalg import column_mean_and_spread
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.gp._tuning import kernel_scale
from occamkit.kernels import Kernel


@dataclass(frozen=True, eq=False)
class ScaledPrior:
    """The kernel with what the user left open filled in, and the scales that did so.

    mean, variance : the prior mean, and the mean square of the target about it.
    is_centered : whether that mean is the target's own.
    spread : each input's standard deviation.
    has_given_values : whether the user left no length scale open.
    """

    kernel: Kernel
    mean: float
    variance: float
    is_centered: bool
    spread: Array
    target_varies: bool
    has_given_values: bool

    @classmethod
    def of(
        cls, given: Kernel, X: Points, y: Array, *, normalize: bool, optimize: bool
    ) -> "ScaledPrior":
        x_mean, spread = mean_and_spread(given, X)
        mean, scale = _target_location(y, center=normalize)
        # A target without variation gives no scale, and the evidence has no maximum.
        variance = scale**2 or (1e-12 * (abs(mean) or 1.0)) ** 2
        kernel, has_given_values = given, True
        if normalize or optimize:
            kernel = given.for_data(x_mean, spread, standardize=normalize)
            kernel = kernel.with_amplitude(variance / kernel_scale(kernel, X))
            has_given_values = given.for_data(x_mean, spread, standardize=False) == given
        return cls(kernel, mean, variance, normalize, spread, bool(scale), has_given_values)


def _target_location(y: Array, *, center: bool) -> tuple[float, float]:
    """Return the prior mean, and the root mean square of y about it."""
    (mean,), (spread,) = column_mean_and_spread(y[:, None])
    prior_mean, scale = (mean, spread) if center else (0.0, np.hypot(mean, spread))
    if scale and not 1e-100 < scale < 1e100:
        raise InputError(
            f"y varies by about {scale:.3g}, so its variance is beyond the range of floating "
            "point. Express y in other units."
        )
    return float(prior_mean), float(scale)
