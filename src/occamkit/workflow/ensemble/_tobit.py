"""A target whose rows pile up on a bound, as a latent value that is clipped there."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from occamkit._types import Array
from occamkit.distributions import StudentT
from occamkit.workflow.ensemble._bounds import Bounds

# A clipped logistic's mean can be inverted in closed form, and this Student-t is very like one.
_DF, _LOGISTIC_SCALE = 7.0, 0.652
_SOFTNESS = (0.01, 0.1)


@dataclass(frozen=True)
class Tobit:
    """y = clip(location + width * error), with the location at which y has the predicted mean.

    Clipping a distribution that is centred on that mean would move the mean away from the bound,
    and leave too little probability on it.

    width, usual, power : a row whose errors have the scale s gets width * (s / usual)^power.
    softness : in logistic scales, how gently a mean beyond a bound is brought inside.
    """

    width: float
    usual: float
    power: float
    softness: float

    @classmethod
    def fit(
        cls,
        means: Array,
        scales: Array,
        errors: Array | None,
        y: Array,
        weights: Array,
        bounds: Bounds,
    ) -> Self:
        """Maximise the censored likelihood of held-out rows."""
        (low, high), usual = bounds.inner, float(np.median(scales))
        start = cls(float(np.sqrt(np.average((y - means) ** 2, weights=weights))), usual, 0, 0)

        def unpack(x: Array) -> Any:
            width, softness = np.exp(x[::2]).tolist()
            return replace(start, width=start.width * width, power=float(x[1]), softness=softness)

        def loss(x: Array) -> float:
            one = unpack(x)
            widths = one.widths(scales, errors)
            spreads = _LOGISTIC_SCALE * widths
            z = (y.clip(low, high) - one.around(means, widths, bounds).loc) / spreads
            below, above = np.logaddexp(0, -z), np.logaddexp(0, z)
            inside = below + above + np.log(spreads / start.width)
            losses = np.select([y < low, y > high], [below, above], inside)
            return float(np.average(losses, weights=weights))

        limits = [(-5, 5), (0, 1), np.log(_SOFTNESS)]
        best: Self = unpack(minimize(loss, [0, 0.5, -3], method="SLSQP", bounds=limits, tol=1e-4).x)
        return best

    def widths(self, scales: Array, errors: Array | None) -> Array:
        """errors : the known standard deviations of measurements, which are clipped too."""
        widths = self.width * (scales / self.usual) ** self.power
        return widths if errors is None else np.hypot(widths, errors * (1 - 2 / _DF) ** 0.5)

    def around(self, means: Array, widths: Array, bounds: Bounds) -> StudentT:
        """Return the latent distribution. The shifts for two bounds add up."""
        spreads, locations = _LOGISTIC_SCALE * widths, means
        ends = (bounds.low, bounds.low_step, 1), (bounds.high, bounds.high_step, -1)
        for end, step, sign in ends:
            if step:
                distances = sign * (means - end) / spreads
                shifts = self._location(distances, step / 2 / spreads) - distances
                locations = locations + sign * spreads * shifts
        return StudentT(locations, widths, _DF)

    def _location(self, means: Array, rounded: Array) -> Array:
        """Return the location z of a standard logistic that has these means when clipped at 0.

        Its mean is a = log(1 + e^z), so z = a + log(1 - e^-a). Values up to `rounded` count as 0
        too, which one correction allows for.
        """
        means = ((means + np.hypot(means, self.softness)) / 2).clip(1e-12)
        z = means + np.log(-np.expm1(-means)) - rounded
        means = 2 * means - np.logaddexp(0, z) - rounded * expit(z)
        return means + np.log(-np.expm1(-means))
