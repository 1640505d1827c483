"""From a candidate's outputs to a calibrated distribution, as held-out rows dictate."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from occamkit._types import Array, Indices
from occamkit.calibration import TemperatureScaling
from occamkit.distributions import (
    Categorical,
    IdentityWarp,
    Mixture,
    Predictive,
    StudentT,
    Transformed,
    Warp,
)
from occamkit.errors import DataWarning
from occamkit.workflow._noise import HEAVIEST_TAIL, LIGHTEST_TAIL, VaryingNoise, fit_student

# Fewer degrees of freedom would give a warped target a wild standard deviation.
_HEAVIEST_WARPED_TAIL = 4.0
_TEMPERATURES = (0.7, 30.0)
_HEADROOM, _MOST_EXTENSIONS = 5, 30
# Fewer held-out rows than this can show that a model is too sure, but not that it is too cautious.
_ROWS_TO_NARROW = 15
# The ends of amounts, and of shares and percentages.
_FLOOR, _CEILINGS = 0.0, (1.0, 100.0)
# An end is real if no row passed it, although the model expected this many to.
_ROWS_TO_BOUND = 1.0


@dataclass(frozen=True, eq=False)
class Link:
    """Turns a regressor's mean and standard deviation into a distribution of the target.

    That is a Student-t with `df` degrees of freedom, `scale` times as wide, for warp(y).

    bounds : confine y. Without a warp, a share `escape` of the probability ignores them.
    noise : widens some rows and narrows others.
    """

    warp: Warp | None = None
    bounds: tuple[float, float] | None = None
    scale: float = 1.0
    df: float = LIGHTEST_TAIL
    noise: VaryingNoise | None = None
    escape: float = 0.0

    def __call__(self, outputs: Array, X: Array) -> Predictive:
        means, stds = outputs.T
        widths = stds if self.noise is None else stds * self.noise(X, means)
        base = StudentT(means, self.scale * widths, self.df)
        if self.bounds is None:
            return base
        if self.warp is None:
            confined = Transformed(base, IdentityWarp(), self.bounds)
            return Mixture([confined, base], [1 - self.escape, self.escape])
        # A row whose median nears the upper bound gets one that is some powers of ten higher.
        low, high = self.bounds
        limits = high * 10.0 ** np.arange(_MOST_EXTENSIONS + 1)
        steps = np.searchsorted(self.warp.forward(limits[:-1] / _HEADROOM), means)
        used = np.unique(steps)
        parts = [Transformed(base, self.warp, (low, limits[step])) for step in used]
        return parts[0] if len(parts) == 1 else Mixture(parts, 1.0 * (steps[:, None] == used))

    def calibrated(self, outputs: Array, y: Array, X: Array, owners: Indices | None) -> "Link":
        """Return the link whose width and tails best fit the errors on these held-out rows.

        owners : the input behind each column of X; None for a width that ignores them.
        """
        means, stds = outputs.T
        errors = ((y if self.warp is None else self.warp.forward(y)) - means) / stds
        noise = None if owners is None else VaryingNoise.fit(X, owners, means, errors)
        scale, df = fit_student(
            errors if noise is None else errors / noise(X, means),
            HEAVIEST_TAIL if self.warp is None else _HEAVIEST_WARPED_TAIL,
        )
        scale = scale if len(y) >= _ROWS_TO_NARROW else max(scale, 1.0)
        return replace(self, scale=scale, df=df, noise=noise)

    def confined(self, outputs: Array, X: Array, targets: Array) -> "Link":
        """Return the link cut off at 0, 1 or 100, where all `targets` show that to be an end."""
        if self.warp is not None or targets.min() < _FLOOR:
            return self
        dist, needed = self(outputs, X), _ROWS_TO_BOUND / len(targets)
        ceiling = next((end for end in _CEILINGS if targets.max() <= end), np.inf)
        low = _FLOOR if dist.cdf(_FLOOR).mean() > needed else -np.inf
        high = ceiling if 1 - dist.cdf(ceiling).mean() > needed else np.inf
        if np.isinf(low) and np.isinf(high):
            return self
        return replace(self, bounds=(low, high), escape=1 / (len(targets) + 2))


AnyLink = Link | TemperatureScaling


def fit_temperature(probs: Array, y: Array) -> TemperatureScaling:
    """Return what softens a classifier that was too sure on these held-out rows."""
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        fitted = TemperatureScaling.from_data(np.log(probs), y.astype(int))
    return TemperatureScaling(float(np.clip(fitted.temperature, *_TEMPERATURES)))


def distribution(outputs: Array, X: Array, link: AnyLink) -> Predictive:
    """Return one member's prediction; a classifier's is of class indices."""
    if isinstance(link, Link):
        return link(outputs, X)
    return Categorical(link.probabilities(np.log(outputs)))
