"""Which seasons a series may have: those of the calendar, or one that its values show."""

from dataclasses import dataclass

import numpy as np

from occamkit._types import Array, Indices

_DAYS_A_YEAR, _MONTHS = 365.2425, 12.0
# Dates that are at least this many days apart are counted in months, whose lengths differ.
_MONTHLY = 27.0
_MOST_HARMONICS, _HARMONICS_OF_A_WEEK, _HARMONICS_OF_A_YEAR = 12, 27, 16
# A season needs this many rounds, to be told from the trend.
_LEAST_ROUNDS = 1.5
_SEARCHED_ROWS, _FINENESS = 400, 8


@dataclass(frozen=True)
class Season:
    """A periodic kernel term, as the sines and cosines of these multiples of 1 / period."""

    period: float
    harmonics: tuple[int, ...]

    @classmethod
    def of(cls, period: float, step: float, most: int = _MOST_HARMONICS) -> "Season":
        """Take the harmonics that rows `step` apart can show."""
        return cls(period, tuple(range(1, min(int(period / step / 2 + 0.05), most) + 1)))

    @property
    def orders(self) -> Indices:
        """The harmonic of each column of `fourier_basis`."""
        return np.tile(self.harmonics, 2)

    def fourier_basis(self, times: Array) -> Array:
        angles = 2 * np.pi * (times / self.period % 1)[:, None] * self.harmonics
        return np.hstack([np.cos(angles), np.sin(angles)])


def usual_step(times: Array) -> float:
    """Return the median time from one distinct value to the next."""
    gaps = np.diff(np.unique(times))
    return float(np.median(gaps)) if len(gaps) else 1.0


def is_monthly(days: Array) -> bool:
    return usual_step(days) >= _MONTHLY


def as_months(days: Array) -> Array:
    """Count calendar months since 1970. Those of `days` may be fractions too."""
    months = np.floor(days).astype("datetime64[D]").astype("datetime64[M]")
    start, end = ((months + k).astype("datetime64[D]").astype(float) for k in (0, 1))
    return months.astype(float) + (days - start) / (end - start)


def calendar_seasons(times: Array, *, in_months: bool) -> tuple[Season, ...]:
    """Return those of the day, the week and the year that sorted dates can show."""
    step = usual_step(times)
    if in_months:
        seasons = [Season.of(_MONTHS, step)]
    else:
        # Every seventh harmonic of the week is one of the day's.
        week = tuple(k for k in Season.of(7.0, step, _HARMONICS_OF_A_WEEK).harmonics if k % 7)
        year = Season.of(_DAYS_A_YEAR, step, _HARMONICS_OF_A_YEAR if step >= 1 else 4)
        seasons = [Season.of(1.0, step), Season(7.0, week), year]
    return tuple(one for one in seasons if _is_shown(one, times))


def likely_seasons(times: Array, y: Array) -> list[Season]:
    """Return seasons to try for sorted times without a calendar.

    The periodogram's peak may be any of a season's first harmonics. Where it cannot be told from
    one unit of time or from a whole number of steps, it is taken for that.
    """
    step, times, y = usual_step(times), times[-_SEARCHED_ROWS:], y[-_SEARCHED_ROWS:]
    span, middles, changes = np.ptp(times), (times[1:] + times[:-1]) / 2, np.diff(y)
    count = min(int(span / step / 2 * _FINENESS), _SEARCHED_ROWS * _FINENESS)
    frequencies = np.linspace(0, 0.5 / step, count + 1)[int(2 * _FINENESS) :]
    periods = {1.0}
    if len(frequencies):
        phasors = np.exp(2j * np.pi * frequencies[:, None] * (middles - middles[0]))
        line = np.polynomial.Polynomial.fit(times, y, 2)(times)
        # Changes show a short season beneath a wandering trend, and levels a long one in noise.
        for values in (changes - changes.mean(), (y - line)[1:]):
            peak = frequencies[np.abs(phasors @ values).argmax()]
            for period in np.arange(1, 4) / peak:
                doubt = period / peak / span / _FINENESS
                rounded = [x for x in (1.0, step * round(period / step)) if abs(x - period) < doubt]
                periods.add(float([*rounded, period][0]))
    seasons = (Season.of(period, step) for period in sorted(periods))
    return [one for one in seasons if _is_shown(one, times)]


def _is_shown(season: Season, times: Array) -> bool:
    return bool(season.harmonics) and times[-1] - times[0] >= _LEAST_ROUNDS * season.period
