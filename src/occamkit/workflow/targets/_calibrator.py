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
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.targets._bounds import Limits
from occamkit.workflow.targets._noise import (
    HEAVIEST_TAIL,
    LIGHTEST_TAIL,
    VaryingNoise,
    fit_student,
    independent_errors,
)

# Fewer degrees of freedom would give a warped target a wild standard deviation.
_HEAVIEST_WARPED_TAIL = 4.0
_ORDINARY_TAIL, _FEWEST_FREEDOMS = 12.0, 2.0
_COLDEST, _HOTTEST = 0.7, 30.0
_HEADROOM, _MOST_EXTENSIONS = 5, 30
# Fewer held-out rows than this can show that a model is too sure, but not that it is too cautious.
_ROWS_TO_NARROW = 15


@dataclass(frozen=True, eq=False)
class Link:
    """Turns a regressor's mean and standard deviation into a distribution of the target.

    That is a Student-t with `df` degrees of freedom, `scale` times as wide, for warp(y).

    bounds : cut off a warped target, so that it has a mean.
    noise : widens some rows and narrows others.
    least_width : in the target's units, for a target whose values tie.
    """

    warp: Warp | None = None
    bounds: tuple[float, float] | None = None
    scale: float = 1.0
    df: float = LIGHTEST_TAIL
    noise: VaryingNoise | None = None
    limits: Limits | None = None
    least_width: float = 0.0

    def __call__(self, outputs: Array, design: Design) -> Predictive:
        base = self._student(outputs, design)
        if self.limits is None:
            return self._unwarped(base, -np.inf, np.inf)
        limits, parts = self.limits, self.limits.on_ends(base, self.warp)
        inside = self._unwarped(base, *limits.inner) if self.warp else limits.between(base)
        parts.append(
            (inside, np.maximum(1 - sum(share for _, share in parts), np.zeros(len(base))))
        )
        if self.warp is None:
            free = StudentT(np.clip(base.loc, limits.low, limits.high), base.scale, base.df)
            parts.append((free, np.full(len(base), limits.escape)))
        shares = np.column_stack([share for _, share in parts])
        return Mixture([part for part, _ in parts], shares / shares.sum(axis=1, keepdims=True))

    def _student(self, outputs: Array, design: Design) -> StudentT:
        means, stds, doubts = outputs.T
        widths = np.maximum(self.scale * stds * self._noise(design, means), self._floor(means))
        if not doubts.any():
            return StudentT(means, widths, self.df)
        # What an unknown cell adds has its own size and light tails, whatever the errors have.
        total = np.hypot(widths, doubts)
        own = (widths / total) ** 2
        return StudentT(means, total, 1 / (own / self.df + (1 - own) / _ORDINARY_TAIL))

    def _noise(self, design: Design, means: Array) -> Array | float:
        if self.noise is None:
            return 1.0
        factors = self.noise(design.logged, means)
        if design.imputation_draws is not None:
            rows, guesses = design.imputation_draws
            each = self.noise(guesses.logged, np.repeat(means[rows], len(guesses) // len(rows)))
            factors[rows] = np.sqrt(np.mean(each.reshape(len(rows), -1) ** 2, axis=1))
        return factors

    def _floor(self, means: Array) -> Array | float:
        if not self.least_width or self.warp is None or self.bounds is None:
            return self.least_width
        values = self.warp.inverse(np.clip(means, *self.warp.forward([0.0, self.bounds[1]])))
        return self.warp.forward(values + self.least_width) - self.warp.forward(values)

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

    def calibrated(
        self, outputs: Array, y: Array, X: Array, owners: Indices | None, units: Indices | None
    ) -> "Link":
        """Return the link whose width and tails best fit the errors on these held-out rows.

        owners : the input behind each column of X; None for a width that ignores them.
        units : each row's group or period, if the rows of one may err together.
        """
        means, stds, doubts = outputs.T
        errors = ((y if self.warp is None else self.warp.forward(y)) - means) / np.hypot(
            stds, doubts
        )
        # Rows with an unknown cell mostly show how much that cell matters, which is known.
        clear = doubts <= stds
        rows = clear if np.count_nonzero(clear) >= _ROWS_TO_NARROW else np.ones_like(clear)
        X, means, errors = X[rows], means[rows], errors[rows]
        n_free = len(errors) if units is None else independent_errors(errors, units[rows])

        few = n_free < _ROWS_TO_NARROW
        noise = None if owners is None or few else VaryingNoise.fit(X, owners, means, errors)
        heaviest = HEAVIEST_TAIL if self.warp is None else _HEAVIEST_WARPED_TAIL
        scale, df = fit_student(errors if noise is None else errors / noise(X, means), heaviest)
        # Errors that go together say less of the scale than their number suggests.
        doubtful_df = max(1 / (1 / df + 1 / n_free - 1 / len(errors)), _FEWEST_FREEDOMS)
        df = max(doubtful_df, heaviest)
        scale *= special.stdtrit(doubtful_df, 0.975) / special.stdtrit(df, 0.975)
        return replace(self, scale=float(max(scale, 1.0) if few else scale), df=df, noise=noise)

    def with_light_tails(self) -> "Link":
        """Return the link with the same 90% interval, and tails that excuse no gross error."""
        df = max(self.df, _ORDINARY_TAIL)
        widening = special.stdtrit(self.df, 0.95) / special.stdtrit(df, 0.95)
        return replace(self, df=df, scale=self.scale * widening)

    def confined(self, outputs: Array, design: Design, targets: Array) -> "Link":
        """Return the link within the natural ends that `targets` show, if there are any."""
        return replace(self, limits=Limits.find(targets, self(outputs, design)))


AnyLink = Link | TemperatureScaling


def fit_temperature(probs: Array, y: Array, coldest: float = _COLDEST) -> TemperatureScaling:
    """Return what softens a classifier that was too sure on these held-out rows."""
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        fitted = TemperatureScaling.from_data(np.log(probs), y.astype(int))
    return TemperatureScaling(float(np.clip(fitted.temperature, coldest, _HOTTEST)))


def distribution(outputs: Array, design: Design, link: AnyLink) -> Predictive:
    """Return one member's prediction; a classifier's is of class indices."""
    if isinstance(link, Link):
        return link(outputs, design)
    return Categorical(link.probabilities(np.log(outputs)))
