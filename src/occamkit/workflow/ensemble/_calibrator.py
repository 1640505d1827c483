"""From a mean and a standard deviation to a distribution, as held-out errors dictate."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from occamkit._types import Array
from occamkit.distributions import LogWarp, Mixture, Predictive, StudentT, Transformed, Warp
from occamkit.smoothing._error_shape import ErrorShape
from occamkit.smoothing._noise import (
    HEAVIEST_TAIL,
    LIGHTEST_TAIL,
    VaryingNoise,
    fit_student,
    independent_errors,
    least_width,
)
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.ensemble._bounds import Bounds
from occamkit.workflow.ensemble._extrapolation import Extrapolation
from occamkit.workflow.ensemble._stack import HeldOutRows

_ORDINARY_TAIL, _FEWEST_FREEDOMS = 12.0, 2.0
_HEADROOM, _MOST_EXTENSIONS, _LOG_REACH = 5, 30, 1000
# Fewer held-out rows than this can show that a model is too sure, but not that it is too cautious.
_ROWS_TO_NARROW = 15
# In nats: how much better the errors must fit as ratios, before a value below 0 is doubted.
_GAIN_OF_LOGS = 5.0
_LARGEST_RATIO = 5.0


@dataclass(frozen=True, eq=False)
class Calibrator:
    """warp(y) is the mean plus errors of some `shape`, with Student-t parts, `scale` stds wide.

    cutoffs : confine a warped target, so that it has a mean.
    noise : widens some rows and narrows others.
    least_width : in the target's units, for a target whose values tie.
    shape : if it is None, as in an older file, the errors are one Student-t, and the mean and
        the std are those of warp(y) already.
    """

    warp: Warp | None = None
    cutoffs: tuple[float, float] | None = None
    scale: float = 1.0
    df: float = LIGHTEST_TAIL
    noise: VaryingNoise | None = None
    bounds: Bounds | None = None
    least_width: float = 0.0
    shape: ErrorShape | None = None
    extrapolation: Extrapolation | None = None

    @classmethod
    def fit(cls, moments: Array, rows: HeldOutRows, *, exact: bool) -> Self:
        """moments : (3, n) the held-out means, stds and imputation stds.
        exact : keep the means, which bounds and a warp would move a little.
        """
        found = cls(least_width=least_width(rows.seen), shape=ErrorShape())
        if not exact and rows.seen.min() > 0 and not found.least_width:
            logged = replace(found, warp=LogWarp(), cutoffs=(0.0, _LOG_REACH * rows.seen.max()))
            if (
                logged._log_score(moments, rows.y)
                > found._log_score(moments, rows.y) + _GAIN_OF_LOGS
            ):
                found = logged
        found = found._fitted(moments, rows)
        if exact:
            return found
        bounds = Bounds.find(rows.seen, found(moments, rows.design), positive=bool(found.warp))
        return replace(found, bounds=bounds)

    def __call__(self, moments: Array, design: Design) -> Predictive:
        if self.extrapolation is not None:
            moments = np.array(
                [*moments[:2], np.hypot(moments[2], self.extrapolation(design, moments[0]))]
            )
        base, bounds = self._base(self._warped(moments), design), self.bounds
        if bounds is None:
            return self._unwarped(base, -np.inf, np.inf)
        parts = bounds.on_ends(base, self.warp)
        inside = self._unwarped(base, *bounds.inner) if self.warp else bounds.between(base)
        rest = np.maximum(1 - sum(share for _, share in parts), np.zeros(len(design)))
        parts.append((inside, rest))
        if self.warp is None or self.shape is not None:
            _, widths, df = self._widths(moments, design, with_noise=self.warp is None)
            free = StudentT(np.clip(moments[0], bounds.low, bounds.high), widths, df)
            parts.append((free, np.full(len(design), bounds.escape)))
        shares = np.column_stack([share for _, share in parts])
        return Mixture([part for part, _ in parts], shares / shares.sum(axis=1, keepdims=True))

    def with_light_tails(self) -> Self:
        """Return the calibrator with the same 90% interval, and no excuse for a gross error."""
        df, shape = max(self.df, _ORDINARY_TAIL), self.shape or ErrorShape()
        widening = shape.half_width(self.df, 0.9) / special.stdtrit(df, 0.95)
        return replace(self, df=df, scale=self.scale * widening, shape=ErrorShape())

    def _warped(self, moments: Array) -> Array:
        """Return the moments on the scale of the errors: for a logarithm, as a log-normal's."""
        if self.warp is None or self.shape is None:
            return moments
        means = np.maximum(moments[0], np.hypot(moments[1], moments[2]) / _LARGEST_RATIO)
        return np.vstack([np.log(means), np.sqrt(np.log1p((moments[1:] / means) ** 2))])

    def _widths(
        self, moments: Array, design: Design, *, with_noise: bool = True
    ) -> tuple[Array, Array, Array | float]:
        """Return the means, the errors' scales, and their degrees of freedom."""
        means, stds, unknown = moments
        widths = self.scale * stds * (self._noise(design, means) if with_noise else 1.0)
        widths = np.maximum(widths, self._floor(means))
        if not unknown.any():
            return means, widths, self.df
        # What an unknown cell adds has its own size and light tails, whatever the errors have.
        total = np.hypot(widths, unknown)
        own = (widths / total) ** 2
        tail = LIGHTEST_TAIL if self.warp and self.shape else _ORDINARY_TAIL
        return means, total, 1 / (own / self.df + (1 - own) / tail)

    def _base(self, moments: Array, design: Design) -> Predictive:
        means, widths, df = self._widths(moments, design)
        shape = self.shape or ErrorShape()
        if self.warp and self.shape:
            widths = np.minimum(widths, shape.widest_log)
            means = means - shape.log_mean_exp(widths)
        return shape.around(means, widths, df)

    def _noise(self, design: Design, means: Array) -> Array | float:
        if self.noise is None:
            return 1.0
        factors = self.noise(design.logged, means)
        if design.imputation_draws is not None:
            rows, draws = design.imputation_draws
            each = self.noise(draws.logged, np.repeat(means[rows], len(draws) // len(rows)))
            factors[rows] = np.sqrt(np.mean(each.reshape(len(rows), -1) ** 2, axis=1))
        return factors

    def _floor(self, means: Array) -> Array | float:
        if not self.least_width or self.warp is None or self.cutoffs is None:
            return self.least_width
        values = self.warp.inverse(np.clip(means, *self.warp.forward([0.0, self.cutoffs[1]])))
        return self.warp.forward(values + self.least_width) - self.warp.forward(values)

    def _unwarped(self, base: Predictive, least: float, most: float) -> Predictive:
        if self.warp is None or self.cutoffs is None:
            return base
        # A row whose median nears the upper cutoff gets one that is some powers of ten higher.
        low, high = self.cutoffs
        tops = high * 10.0 ** np.arange(_MOST_EXTENSIONS + 1)
        steps = np.searchsorted(self.warp.forward(tops[:-1] / _HEADROOM), base.mean())
        used = np.unique(steps)
        parts = [Transformed(base, self.warp, (max(low, least), min(tops[k], most))) for k in used]
        return parts[0] if len(parts) == 1 else Mixture(parts, 1.0 * (steps[:, None] == used))

    def _errors(self, moments: Array, y: Array) -> tuple[Array, Array, Array]:
        """Return the means, the stds, and the errors in stds, all on the errors' scale."""
        means, *parts = self._warped(moments)
        stds = np.hypot(*parts)
        errors = y - means if self.warp is None else np.log(y) - means + stds**2 / 2
        return means, stds, errors / stds

    def _log_score(self, moments: Array, y: Array) -> float:
        _, stds, errors = self._errors(moments, y)
        scale, df = fit_student(errors)
        slopes = 0 if self.warp is None else np.log(y)
        return float(np.sum(StudentT(0 * y, scale, df).logpdf(errors) - np.log(stds) - slopes))

    def _fitted(self, moments: Array, rows: HeldOutRows) -> Self:
        means, _, errors = self._errors(moments, rows.y)
        # Rows with an unknown cell mostly show how much that cell matters, which is known.
        clear = moments[2] <= moments[1]
        used = clear if np.count_nonzero(clear) >= _ROWS_TO_NARROW else np.ones_like(clear)
        X, means, errors = rows.design.logged[used], means[used], errors[used]
        n = len(errors)
        n_free = n if rows.units is None else independent_errors(errors, rows.units[used])

        few = n_free < _ROWS_TO_NARROW
        noise = (
            None if few or not len(rows.owners) else VaryingNoise.fit(X, rows.owners, means, errors)
        )
        errors = errors if noise is None else errors / noise(X, means)
        shape, scale, df = ErrorShape.fit(errors, n_free, light=self.warp is not None)
        # Errors that go together say less of the scale than their number suggests.
        doubtful_df = max(1 / (1 / df + 1 / n_free - 1 / n), _FEWEST_FREEDOMS)
        df = LIGHTEST_TAIL if self.warp else max(doubtful_df, HEAVIEST_TAIL)
        scale *= special.stdtrit(doubtful_df, 0.975) / special.stdtrit(df, 0.975)
        scale = max(scale, 1.0) if few else scale
        return replace(self, scale=float(scale), df=float(df), noise=noise, shape=shape)
