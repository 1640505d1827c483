"""The shape of standardised errors: one Student-t, or two, which can be skewed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from occamkit._types import Array
from occamkit.distributions import Mixture, Predictive, StudentT
from occamkit.smoothing._noise import LIGHTEST_TAIL, fit_student

_FEWEST_ROWS, _MOST_ROWS, _EM_STEPS = 80, 4000, 25
# In nats: what a second part must gain.
_LEAST_GAIN = 4.0
_PART_TAIL, _PRIOR_ROWS = 6.0, 3.0


@dataclass(frozen=True)
class ErrorShape:
    """A mixture whose mean is 0: each part's share, centre and scale."""

    shares: tuple[float, ...] = (1.0,)
    centers: tuple[float, ...] = (0.0,)
    scales: tuple[float, ...] = (1.0,)

    @classmethod
    def fit(cls, errors: Array, n_independent: float, *, light: bool) -> tuple[Self, float, float]:
        """Return the shape, its scale and its parts' degrees of freedom.

        light : the parts will be nearly normal, so heavy tails need a second one.
        """
        scale, df = fit_student(errors)
        if n_independent < _FEWEST_ROWS:
            return cls(), scale, df
        z = (errors[:: len(errors) // _MOST_ROWS + 1] / scale).clip(-1e6, 1e6)
        tail = LIGHTEST_TAIL if light else _PART_TAIL
        shares, centers, scales = np.array([[0.8, 0.2], [0.0, 0.0], [0.8, 2.0]])[..., None]
        for _ in range(_EM_STEPS):
            squares = ((z - centers) / scales) ** 2
            joint = shares / scales * (1 + squares / tail) ** (-(tail + 1) / 2) + 1e-300
            belongs = joint / joint.sum(axis=0)
            counts, pulls = (
                belongs.sum(axis=1, keepdims=True),
                belongs * (tail + 1) / (tail + squares),
            )
            shares = (counts + 1) / (len(z) + 2)
            precisions = pulls.sum(axis=1, keepdims=True) + _PRIOR_ROWS
            centers = (pulls * z).sum(axis=1, keepdims=True) / precisions
            # The likeliest centres whose mean is 0.
            slack = shares * scales**2 / precisions
            centers = centers - slack * (shares * centers).sum() / (shares * slack).sum()
            sums = (pulls * (z - centers) ** 2).sum(axis=1, keepdims=True)
            scales = np.sqrt((sums + _PRIOR_ROWS) / (counts + _PRIOR_ROWS))
        two = cls(*(tuple(part.ravel().tolist()) for part in (shares, centers, scales)))
        zeros, ones = np.zeros(len(z)), np.ones(len(z))
        gain = np.mean(
            two.around(zeros, ones, tail).logpdf(z) - cls().around(zeros, ones, df).logpdf(z)
        )
        if gain * n_independent > _LEAST_GAIN:
            return two, scale, tail
        return cls(), scale, df

    def around(self, means: Array, widths: Array, df: Array | float) -> Predictive:
        parts = [
            StudentT(means + center * widths, scale * widths, df)
            for center, scale in zip(self.centers, self.scales, strict=True)
        ]
        return parts[0] if len(parts) == 1 else Mixture(parts, self.shares)

    def half_width(self, df: float, level: float) -> float:
        lower, upper = self.around(np.zeros(1), np.ones(1), df).interval(level)
        return float(upper[0] - lower[0]) / 2

    @property
    def widest_log(self) -> float:
        """The greatest width at which the mean of exp(error) is still that of normal parts."""
        return 2.0 / max(self.scales)

    def log_mean_exp(self, widths: Array) -> Array:
        """Return log E[exp(width * error)], for normal parts."""
        shares, centers, scales = np.array([self.shares, self.centers, self.scales])[..., None]
        return special.logsumexp(centers * widths + (scales * widths) ** 2 / 2, axis=0, b=shares)
