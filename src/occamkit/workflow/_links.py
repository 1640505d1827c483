"""From a candidate's outputs to a calibrated distribution, as held-out rows dictate."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from occamkit._types import Array, Indices
from occamkit.calibration import TemperatureScaling
from occamkit.distributions import (
    Categorical,
    Mixture,
    Predictive,
    StudentT,
    Transformed,
    Warp,
)
from occamkit.errors import DataWarning
from occamkit.workflow._limits import Limits
from occamkit.workflow._noise import HEAVIEST_TAIL, LIGHTEST_TAIL, VaryingNoise, fit_student

# Fewer degrees of freedom would give a warped target a wild standard deviation.
_HEAVIEST_WARPED_TAIL = 4.0
_ORDINARY_TAIL = 12.0
_TEMPERATURES = (0.7, 30.0)
_HEADROOM, _MOST_EXTENSIONS = 5, 30
# Fewer held-out rows than this can show that a model is too sure, but not that it is too cautious.
_ROWS_TO_NARROW = 15


@dataclass(frozen=True, eq=False)
class Link:
    """Turns a regressor's mean and standard deviation into a distribution of the target.

    That is a Student-t with `df` degrees of freedom, `scale` times as wide, for warp(y).

    bounds : cut off a warped target, so that it has a mean.
    noise : widens some rows and narrows others.
    """

    warp: Warp | None = None
    bounds: tuple[float, float] | None = None
    scale: float = 1.0
    df: float = LIGHTEST_TAIL
    noise: VaryingNoise | None = None
    limits: Limits | None = None

    def __call__(self, outputs: Array, X: Array) -> Predictive:
        means, stds = outputs.T
        widths = stds if self.noise is None else stds * self.noise(X, means)
        base = StudentT(means, self.scale * widths, self.df)
        if self.limits is None:
            return self._unwarped(base, -np.inf, np.inf)
        limits, parts = self.limits, self.limits.on_ends(base, self.warp)
        inside = self._unwarped(base, *limits.inner) if self.warp else limits.between(base)
        parts.append(
            (inside, np.maximum(1 - sum(share for _, share in parts), np.zeros(len(base))))
        )
        if self.warp is None:
            free = StudentT(np.clip(means, limits.low, limits.high), base.scale, self.df)
            parts.append((free, np.full(len(base), limits.escape)))
        shares = np.column_stack([share for _, share in parts])
        return Mixture([part for part, _ in parts], shares / shares.sum(axis=1, keepdims=True))

    def _unwarped(self, base: StudentT, least: float, most: float) -> Predictive:
        if self.warp is None or self.bounds is None:
            return base
        # A row whose median nears the upper bound gets one that is some powers of ten higher.
        low, high = self.bounds
        tops = high * 10.0 ** np.arange(_MOST_EXTENSIONS + 1)
        steps = np.searchsorted(self.warp.forward(tops[:-1] / _HEADROOM), base.loc)
        used = np.unique(steps)
        parts = [Transformed(base, self.warp, (max(low, least), min(tops[k], most))) for k in used]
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

    def with_light_tails(self) -> "Link":
        """Return the link with the same 90% interval, and tails that excuse no gross error."""
        df = max(self.df, _ORDINARY_TAIL)
        widening = special.stdtrit(self.df, 0.95) / special.stdtrit(df, 0.95)
        return replace(self, df=df, scale=self.scale * widening)

    def confined(self, outputs: Array, X: Array, targets: Array) -> "Link":
        """Return the link within the natural ends that `targets` show, if there are any."""
        return replace(self, limits=Limits.find(targets, self(outputs, X)))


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
