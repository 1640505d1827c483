"""From a mean and a standard deviation to a distribution, as held-out errors dictate."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from occamkit._types import Array, Indices
from occamkit.distributions import LogWarp, Mixture, Predictive, StudentT, Transformed, Warp
from occamkit.smoothing._gross_errors import TAIL, GrossErrors
from occamkit.smoothing._known_errors import fit_scale
from occamkit.smoothing._noise import (
    HEAVIEST_TAIL,
    LIGHTEST_TAIL,
    VaryingNoise,
    fit_student,
    independent_errors,
    least_width,
)
from occamkit.workflow._counts import copies
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.ensemble._bounds import Bounds, smaller_tail
from occamkit.workflow.ensemble._extrapolation import STRAY_SHARE, Extrapolation, NewLevel
from occamkit.workflow.ensemble._stack import HeldOutRows
from occamkit.workflow.ensemble._tobit import Tobit

_ORDINARY_TAIL, _FEWEST_FREEDOMS = 12.0, 2.0
_HEADROOM, _MOST_EXTENSIONS, _LOG_REACH = 5, 30, 1000
# Fewer held-out rows than this can show that a model is too sure, but not that it is too cautious.
_ROWS_TO_NARROW = 15
# In nats: how much better the errors must fit as ratios, or with gross ones among them.
_LEAST_GAIN = 5.0
_ROWS_FOR_GROSS_ERRORS, _HEAVY_TAIL = 60, 6.0
# The greatest std of a log-normal prediction, in means.
_LARGEST_RATIO = 5.0
# As a share of the rows.
_MORE_MISSES = 0.01


@dataclass(frozen=True, eq=False)
class Calibrator:
    """warp(y) is a Student-t with `df` degrees of freedom, `scale` stds wide.

    cutoffs : confine a warped target, so that it has a mean.
    noise : widens some rows and narrows others.
    least_width : in the target's units, for a target whose values tie.
    is_prewarped : the means and stds are of warp(y) already, as in a file of format 1 or 2.
    tobit : takes the place of `df` and `gross_errors` where many rows sit on a bound.
    """

    warp: Warp | None = None
    cutoffs: tuple[float, float] | None = None
    scale: float = 1.0
    df: float = LIGHTEST_TAIL
    noise: VaryingNoise | None = None
    bounds: Bounds | None = None
    least_width: float = 0.0
    gross_errors: GrossErrors | None = None
    extrapolations: tuple[Extrapolation, ...] = ()
    new_levels: tuple[NewLevel, ...] = ()
    is_prewarped: bool = False
    tobit: Tobit | None = None

    @classmethod
    def fit(
        cls,
        moments: Array,
        rows: HeldOutRows,
        *,
        exact: bool,
        ends: tuple[float, float] | None = None,
    ) -> Self:
        """moments : (4, n) held out, as in `NumberMember`.
        exact : keep the means, which bounds, a warp and lopsided errors would move.
        ends : bounds that the user has stated. They hold even so.
        """
        if (known := rows.design.context) is None:
            found = cls._from_errors(moments, rows, exact)
        else:
            misses, stds = rows.y - moments[0], np.hypot(*moments[1:3])
            n_free = _independent(misses / np.hypot(stds, known), rows.weights, rows.units)
            scale, df = fit_scale(misses, stds, known, rows.weights * n_free / rows.weights.sum())
            found = cls(scale=max(scale, 1.0) if n_free < _ROWS_TO_NARROW else scale, df=df)
        if ends is not None:
            found = found._within(ends, moments, rows) if np.isfinite(ends).any() else found
        elif not exact:
            bounds = Bounds.find(rows.seen, found(moments, rows.design), positive=bool(found.warp))
            found = replace(found, bounds=bounds)
        return found if exact else found._or_tobit(moments, rows)

    def _or_tobit(self, moments: Array, rows: HeldOutRows) -> Self:
        """Keep the means of a target that piles up on a bound, if the rows then score better."""
        if self.bounds is None or self.warp:
            return self
        low, high = self.bounds.inner
        n_inside = np.count_nonzero((low <= rows.y) & (rows.y <= high))
        if not 0 < n_inside < len(rows.y) - 1:
            return self
        scales = self._own_widths(moments, rows.design)
        known = rows.design.context
        tobit = Tobit.fit(moments[0], scales, known, rows.y, rows.weights, self.bounds)
        other = replace(self, tobit=tobit)
        return max(self, other, key=lambda x: rows.weights @ x(moments, rows.design).logpdf(rows.y))

    def _within(self, ends: tuple[float, float], moments: Array, rows: HeldOutRows) -> Self:
        """Cut the distribution off at the ends, unless intervals then miss the rows close by."""
        both = [
            replace(self, bounds=Bounds.stated(*ends, rows.seen, clip=x)) for x in (False, True)
        ]
        cut, clipped = (
            np.average(
                smaller_tail(one(moments, rows.design), rows.y) < 0.025, weights=rows.weights
            )
            for one in both
        )
        return both[int(cut > max(clipped, 0.05) + _MORE_MISSES)]

    @classmethod
    def _from_errors(cls, moments: Array, rows: HeldOutRows, exact: bool) -> Self:
        found, score = cls(least_width=least_width(rows.seen))._fitted(moments, rows, exact)
        if not exact and rows.seen.min() > 0 and not found.least_width:
            logged = cls(LogWarp(), (0.0, _LOG_REACH * float(rows.seen.max())))
            # Its noise takes a while to fit, and is seldom what decides.
            if (
                logged._fitted(moments, replace(rows, owners=rows.owners[:0]), exact)[1]
                > score + _LEAST_GAIN
            ):
                found = logged._fitted(moments, rows, exact)[0]
        return found

    def __call__(self, moments: Array, design: Design) -> Predictive:
        means, stds, unknown, levels = moments
        if self.new_levels:
            # A Gaussian process has this doubt already, and the other members have none of it.
            least = np.linalg.norm([one(design) for one in self.new_levels], axis=0)
            unknown = np.maximum(unknown, np.sqrt((least**2 - stds**2).clip(0)))
        dist = self._within_range(np.array([means, stds, unknown, levels]), design)
        sizes = (one(design, means if self.warp else None) for one in self.extrapolations)
        strays = np.linalg.norm([0 * means, *sizes], axis=0)
        if not strays.any():
            return dist
        wide = self._within_range(
            np.array([means, stds, np.hypot(unknown, strays), levels]), design
        )
        shares = STRAY_SHARE * (strays > 0)
        return Mixture([dist, wide], np.column_stack([1 - shares, shares]))

    def _within_range(self, moments: Array, design: Design) -> Predictive:
        base, bounds = self._base(self._warped(moments), design), self.bounds
        if bounds is None:
            return self._unwarped(base, -np.inf, np.inf)
        parts = bounds.on_ends(base, self.warp)
        inside = self._unwarped(base, *bounds.inner) if self.warp else bounds.between(base)
        rest = np.maximum(1 - sum(share for _, share in parts), np.zeros(len(design)))
        parts.append((inside, rest))
        if bounds.escape and not (self.warp and self.is_prewarped):
            _, widths, df = self._widths(moments, design, with_noise=self.warp is None)
            free = StudentT(np.clip(moments[0], bounds.low, bounds.high), widths, df)
            parts.append((free, np.full(len(design), bounds.escape)))
        shares = np.column_stack([share for _, share in parts])
        return Mixture([part for part, _ in parts], shares / shares.sum(axis=1, keepdims=True))

    def with_light_tails(self) -> Self:
        """Return the calibrator with the same 90% interval, and no excuse for a gross error."""
        if self.tobit:
            return self
        df = max(self.df, _ORDINARY_TAIL)
        widening = special.stdtrit(self.df, 0.95) / special.stdtrit(df, 0.95)
        # Gross errors that are common are part of the process.
        gross = self.gross_errors if self.gross_errors and self.gross_errors.share > 0.1 else None
        return replace(self, df=df, scale=self.scale * widening, gross_errors=gross)

    def _warped(self, moments: Array) -> Array:
        """Return the moments on the scale of the errors: for a logarithm, as a log-normal's."""
        if self.warp is None or self.is_prewarped:
            return moments
        means, levels = np.maximum(moments[::3], np.hypot(*moments[1:3]) / _LARGEST_RATIO)
        spreads = np.sqrt(np.log1p((moments[1:3] / levels) ** 2))
        return np.vstack([np.log(means), spreads, np.log(levels)])

    def _own_widths(self, moments: Array, design: Design, *, with_noise: bool = True) -> Array:
        """Return the errors' scales, for rows with no unknown cell."""
        means, stds, _, levels = moments
        widths = self.scale * stds * (self._noise(design, levels) if with_noise else 1.0)
        return np.maximum(widths, self._floor(means))

    def _widths(
        self, moments: Array, design: Design, *, with_noise: bool = True
    ) -> tuple[Array, Array, Array | float]:
        """Return the means, the errors' scales, and their degrees of freedom."""
        means, unknown = moments[::2]
        widths = self._own_widths(moments, design, with_noise=with_noise)
        df: Array | float = self.df
        if unknown.any():
            # What an unknown cell adds has its own size and light tails, whatever the errors have.
            total = np.hypot(widths, unknown)
            own = (widths / total) ** 2
            tail = LIGHTEST_TAIL if self.warp and not self.is_prewarped else _ORDINARY_TAIL
            widths, df = total, 1 / (own / df + (1 - own) / tail)
        if design.context is not None:
            # A measurement adds its known error. Only the rest is in doubt (Satterthwaite).
            total = np.hypot(widths, design.context)
            own = (widths / total) ** 4
            widths, df = total, 1 / (own / df + (1 - own) / LIGHTEST_TAIL)
        return means, widths, df

    def _base(self, moments: Array, design: Design) -> Predictive:
        if self.tobit and self.bounds:
            widths = self.tobit.widths(self._own_widths(moments, design), design.context)
            widths = widths.clip(self.least_width)
            return self.tobit.around(moments[0], np.hypot(widths, moments[2]), self.bounds)
        means, widths, df = self._widths(moments, design)
        if self.warp and not self.is_prewarped:
            widths = np.minimum(widths, np.sqrt(np.log1p(_LARGEST_RATIO**2)))
            means = means - widths**2 / 2
        return self._around(means, widths, df)

    def _around(self, means: Array, widths: Array, df: Array | float) -> Mixture | StudentT:
        return (self.gross_errors.around if self.gross_errors else StudentT)(means, widths, df)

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

    def _fitted(self, moments: Array, rows: HeldOutRows, exact: bool) -> tuple[Self, float]:
        """Return the calibrator that suits these rows' errors, and their log score in all."""
        # Rows with an unknown cell mostly show how much that cell matters, which is known.
        clear = moments[2] <= moments[1]
        used = clear if np.count_nonzero(clear) >= _ROWS_TO_NARROW else np.ones_like(clear)
        X, y = rows.design.logged[used], rows.y[used]
        means, *parts, levels = self._warped(moments[:, used])
        stds, n = np.hypot(*parts), len(y)
        errors = y - means if self.warp is None else np.log(y) - means + stds**2 / 2
        weights = rows.weights[used] / rows.weights[used].mean()
        units = None if rows.units is None else rows.units[used]
        n_free = _independent(errors / stds, weights, units)

        few, noise = n_free < _ROWS_TO_NARROW, None
        if len(rows.owners) and not few:
            noise = VaryingNoise.fit(X, rows.owners, levels, errors / stds, weights * n_free / n)
            stds = stds if noise is None else stds * noise(X, levels)
        scale, df = fit_student(errors / stds, weights=weights)
        found = replace(self, scale=scale, df=df, noise=noise)

        def log_score(one: Self) -> float:
            widths = np.maximum(one.scale * stds, one.least_width)
            dist = one._around(0 * y, widths, one.df)
            logs = dist.logpdf(errors) - (np.log(y) if self.warp else 0)
            return float(np.sum(weights * logs)) * n_free / n

        if self.warp is None and df < _HEAVY_TAIL and n_free >= _ROWS_FOR_GROSS_ERRORS:
            each = copies(weights, n)
            gross, factor = GrossErrors.fit(errors[each], scale * stds[each], centered=exact)
            other = replace(found, scale=scale * factor, df=TAIL, gross_errors=gross)
            found = other if log_score(other) > log_score(found) + _LEAST_GAIN else found
        # Errors that go together say less of the scale than their number suggests.
        doubtful_df = max(1 / (1 / found.df + 1 / n_free - 1 / n), _FEWEST_FREEDOMS)
        # Under a logarithm, heavy tails would make the mean.
        df = LIGHTEST_TAIL if self.warp else max(doubtful_df, HEAVIEST_TAIL)
        scale = found.scale * special.stdtrit(doubtful_df, 0.975) / special.stdtrit(df, 0.975)
        final = replace(found, scale=float(max(scale, 1.0) if few else scale), df=float(df))
        return final, log_score(found)


def _independent(errors: Array, weights: Array, units: Indices | None) -> float:
    """Return how many independent errors of equal weight these are worth."""
    n_free = len(errors) if units is None else independent_errors(errors, units)
    return float(min(n_free, weights.sum() ** 2 / np.sum(weights**2)))
