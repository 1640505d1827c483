"""The kernel of functions that repeat."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from occamkit._types import Array
from occamkit.kernels._base import Kernel, RawGradients, RawPullback, pooled
from occamkit.kernels._stationary import RBF


@dataclass(frozen=True, repr=False)
class Periodic(Kernel):
    """k = exp(-2 sum_d sin^2(pi (x_d - y_d) / period) / length_scale^2).

    `period` is in the inputs' units. `length_scale` has none: it is an angle on the circle of
    one period. Each is one number, or one for each input. The sum runs over inputs because the
    sine of a Euclidean distance is no valid kernel in two dimensions or more.
    """

    length_scale: ArrayLike = 1.0
    period: ArrayLike = 1.0
    hyperparameters = ("length_scale", "period")

    def __post_init__(self) -> None:
        self._store_positive("length_scale", per_input=True)
        self._store_positive("period", per_input=True)

    def forward(self, X: Array, Y: Array) -> tuple[Array, RawPullback]:
        n_inputs = X.shape[1]
        lengths = self._per_input("length_scale", n_inputs)
        periods = self._per_input("period", n_inputs)
        frequency = 2 * np.pi / periods
        x_angle, y_angle = (X - Y[0]) * frequency, (Y - Y[0]) * frequency
        # This is the RBF kernel of the points wrapped round a circle.
        x_circle, y_circle = (np.hstack([np.cos(a), np.sin(a)]) for a in (x_angle, y_angle))
        gram, pull_circle = RBF(np.resize(lengths, 2 * n_inputs)).forward(x_circle, y_circle)

        def for_angle(for_circle: Array | float, circle: Array) -> Array:
            for_cos, for_sin = np.hsplit(np.asarray(for_circle), 2)
            cos, sin = np.hsplit(circle, 2)
            return for_sin * cos - for_cos * sin

        def pull(cotangent: Array, inputs: bool) -> RawGradients:
            for_lengths, for_x, for_y = pull_circle(cotangent, True)
            for_lengths = for_lengths.reshape(2, n_inputs).sum(axis=0)
            for_x, for_y = for_angle(for_x, x_circle), for_angle(for_y, y_circle)
            for_periods = -(for_x * x_angle).sum(axis=0) - (for_y * y_angle).sum(axis=0)
            theta = np.append(pooled(for_lengths, lengths), pooled(for_periods, periods))
            return (theta, for_x * frequency, for_y * frequency) if inputs else (theta, 0.0, 0.0)

        return gram, pull

    def diagonal(self, X: Array) -> Array:
        return np.ones(len(X))
