"""Seasons that add, that multiply, or that lie between: forecasts on several powers of a target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from occamkit._types import Array
from occamkit.distributions import Normal
from occamkit.gp.forecast._fit import Series, Tuned, choose_states, tune_series
from occamkit.gp.forecast._model import Forecaster, States
from occamkit.gp.forecast._seasons import Season

# Beyond these, a log-normal's moments are those of its far tail alone.
_LARGEST_LOG, _LARGEST_LOG_VARIANCE = 300.0, 1.0
_LEAST_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class ScaledForecasters:
    """A mixture of forecasters. powers : 1, 0.5, or 0 for the logarithm."""

    forecasters: tuple[Forecaster, ...]
    powers: tuple[float, ...]
    shares: Array

    @classmethod
    def fit(cls, series: Series, choices: Sequence[tuple[Season, ...]]) -> "ScaledForecasters":
        """choices : sets of seasons, of which the evidence picks one."""
        powers = (0.5, 1.0, 0.0) if series.y.min() > 0 else (1.0,)
        states = choose_states(series, choices)
        fits, scores = _on_scales(series, states, powers)
        best = fits[scores.argmax()]
        # A slip would move the level, and come back with every season.
        sound = series.take(~best.evidence.outliers(best.theta))
        if len(sound.y) < len(series.y) and np.ptp(sound.y):
            fits, scores = _on_scales(sound, states, powers)
        kept = np.flatnonzero(special.softmax(scores) >= _LEAST_SHARE)
        forecasters = tuple(fits[i].evidence.forecaster(fits[i].theta) for i in kept)
        return cls(forecasters, tuple(powers[i] for i in kept), special.softmax(scores[kept]))

    def forecast(self, times: Array, features: Array) -> Normal:
        """Return the mixture's mean and standard deviation."""
        pairs = zip(self.forecasters, self.powers, strict=True)
        parts = [_moments(one.forecast(times, features), power) for one, power in pairs]
        means, stds = np.transpose(parts, (1, 0, 2))
        mean = self.shares @ means
        spreads = np.sqrt(self.shares)[:, None] * np.hypot(stds, means - mean)
        return Normal(mean, np.hypot.reduce(spreads))


def _on_scales(
    series: Series, states: States, powers: Sequence[float]
) -> tuple[list[Tuned], Array]:
    """Tune on y^power / power, each from the first result. The scores are of y itself."""
    fits: list[Tuned] = []
    y, scores, start = series.y, [], None
    for power in powers:
        fit = tune_series(
            replace(series, y=y**power / power if power else np.log(y)), states, start
        )
        start = fits[0].theta if fits else fit.theta
        fits.append(fit)
        scores.append(fit.score + (0 if power == 1 else (power - 1) * np.log(y[fit.rows]).sum()))
    return fits, np.array(scores)


def _moments(dist: Normal, power: float) -> tuple[Array, Array]:
    """Return the mean and the standard deviation of y, given those on that scale."""
    mean, std = dist.mean(), dist.std()
    if power == 1:
        return mean, std
    if power:
        root, variance = np.maximum(mean / 2, 0), std**2 / 4
        return root**2 + variance, np.sqrt(4 * root**2 * variance + 2 * variance**2)
    variance = np.minimum(std**2, _LARGEST_LOG_VARIANCE)
    size = np.exp(np.clip(mean + variance / 2, -_LARGEST_LOG, _LARGEST_LOG))
    return size, size * np.sqrt(np.expm1(variance) + std**2 - variance)
