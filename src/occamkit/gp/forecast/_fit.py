"""Tune the variances of a `Forecaster`'s terms by their evidence, and filter all rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, optimize

from occamkit._types import Array, Indices, Mask
from occamkit.gp.forecast._model import Forecaster, States
from occamkit.gp.forecast._seasons import Season, usual_step
from occamkit.gp.forecast._trend import Trend

# One slope passes, and the other lasts.
_TREND = Trend(slopes=(10.0, 3000.0), departures=(4.0, 40.0))
# The priors' medians, as shares of the variance of the change from one row to the next.
_NOISE, _LEVEL, _SLOPE, _DEPARTURE, _EFFECT = 0.1, 0.3, 1e-3, 0.05, 0.1
# A season's are of its first harmonic, of the others, and of their drift in one round.
_SHAPE, _DETAIL, _DRIFT = 1.0, 0.3, 1e-3
# Standard deviations of the log variances: of the noise and the trend, and of the rest.
_TREND_SD, _OTHER_SD = 2.0, 3.0
_ROWS_A_SEASON = 12
# In standard deviations.
_OUTLIER = 4.5
_FREE_LEVEL, _FARTHEST = 1e2, 16.0
# The latest rows tune: as many as this work allows, with a row costing its states squared.
_TUNING_WORK, _LEAST_TUNING_ROWS, _MOST_STEPS, _FEW_STEPS = 2e6, 500, 20, 8


@dataclass(frozen=True, eq=False)
class Series:
    """Rows in the order of time.

    features : (n, p) of the other inputs. groups : (p,) which prior variance each has.
    """

    times: Array
    features: Array
    groups: Indices
    y: Array
    weights: Array

    def take(self, rows: Mask) -> "Series":
        times, features, y = self.times[rows], self.features[rows], self.y[rows]
        return Series(times, features, self.groups, y, self.weights[rows])


class Evidence:
    """theta holds the log variances of the noise, of the trend's m terms, of three parts of each
    season (its broad shape, its detail, and their drift), and of each group of features."""

    def __init__(self, series: Series, states: States, rows: slice) -> None:
        times, y, trend = series.times[rows], series.y[rows], states.trend
        self.states, self.weights, self.last = states, series.weights[rows], float(times[-1])
        self.H = states.loadings(times, series.features[rows])
        self.center = float(series.y.mean())
        self.spread = float(np.diff(series.y).std()) or float(series.y.std())
        self.y = (y - self.center) / self.spread
        lengths = np.diff(times, prepend=times[0]) / states.step
        self.lengths, self.gap = np.unique(lengths.round(6), return_inverse=True)
        self.A, self.Q = trend.over(self.lengths)

        m, d = len(trend.loadings), self.H.shape[1]
        # Where a season has many rows, the same trend is a smaller part of each change.
        longest = max((one.period / states.step for one in states.seasons), default=1.0)
        slope = _SLOPE / max(longest / _ROWS_A_SEASON, 1) ** 2
        usual = [_NOISE, _LEVEL, *[slope] * len(trend.slopes)]
        usual += [_DEPARTURE] * len(trend.departures)
        n_trend = len(usual)
        # Each state's first variance, and its drift, as a multiple of each of the variances.
        size = len(usual) + 3 * len(states.seasons) + series.groups.max(initial=-1) + 1
        self.starts, self.drifts = np.zeros((2, d, size))
        self.starts[np.arange(1, m), np.arange(2, m + 1)] = 1
        self.free = _FREE_LEVEL * np.mean(self.y**2) * (np.arange(d) == 0)
        place = m
        for season in states.seasons:
            orders, k = season.orders.astype(float), len(usual)
            own = place + np.arange(len(orders))
            self.starts[own, k + (orders > 1)] = 1 / orders**2
            self.drifts[own, k + 2] = 1 / orders
            usual += [_SHAPE, _DETAIL, _DRIFT * states.step / season.period]
            place += len(orders)
        self.starts[np.arange(place, d), len(usual) + series.groups] = 1
        usual += [_EFFECT] * (size - len(usual))
        self.prior_mean = np.log(usual)
        self.prior_sd = np.where(np.arange(size) < n_trend, _TREND_SD, _OTHER_SD)

    def __call__(self, theta: Array) -> tuple[float, Array]:
        """Return the log evidence, without its constant, and its gradient."""
        # Imported late, so that a fit with no forecast need not load numba.
        from occamkit.gp.forecast._filter import run_back

        variances = np.exp(theta)
        errors, spreads, gains = self._filter(variances)[2:]
        dual, precisions, of_Q, of_start, of_drift = run_back(
            self.H, self.gap, self.lengths, self.A, errors, spreads, gains
        )
        slopes = of_start @ self.starts + of_drift @ self.drifts
        slopes[0] += np.sum((dual**2 - precisions) / self.weights)
        slopes[1 : len(self.Q) + 1] += np.einsum("kgij,gij->k", self.Q, of_Q)
        return -0.5 * float(np.sum(errors**2 / spreads + np.log(spreads))), variances * slopes / 2

    def tune(self, steps: int, start: Array | None = None) -> tuple[Array, float]:
        """Return the most probable theta, and its log posterior density."""

        def loss(z: Array) -> tuple[float, Array]:
            value, gradient = self(self.prior_mean + z)
            return np.sum((z / self.prior_sd) ** 2) / 2 - value, z / self.prior_sd**2 - gradient

        found = optimize.minimize(
            loss,
            0 * self.prior_mean if start is None else start - self.prior_mean,
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(-_FARTHEST, _FARTHEST),
            options={"maxiter": steps, "gtol": 0.1},
        )
        return self.prior_mean + found.x, -float(found.fun)

    def outliers(self, theta: Array) -> Mask:
        """Mark each row that is far from what all the others predict. Its neighbours are far too,
        but less so, and get no mark."""
        from occamkit.gp.forecast._filter import run_back

        found = self._filter(np.exp(theta))[2:]
        dual, precisions = run_back(self.H, self.gap, self.lengths, self.A, *found)[:2]
        sizes = np.abs(dual) / np.sqrt(precisions)
        return (sizes > _OUTLIER) & (sizes == ndimage.maximum_filter1d(sizes, 5))

    def forecaster(self, theta: Array) -> Forecaster:
        variances = np.exp(theta)
        mean, covariance = self._filter(variances)[:2]
        noise, shocks = float(variances[0]), variances[1 : len(self.Q) + 1]
        rest = shocks, self.drifts @ variances, noise, self.center, self.spread
        return Forecaster(self.states, self.last, mean, covariance, *rest)

    def _filter(self, variances: Array) -> tuple[Array, ...]:
        from occamkit.gp.forecast._filter import run_filter

        Q = np.einsum("k,kgij->gij", variances[1 : len(self.Q) + 1], self.Q)
        start, drift = self.free + self.starts @ variances, self.drifts @ variances
        noise = variances[0] / self.weights
        return run_filter(self.H, self.y, noise, self.gap, self.lengths, self.A, Q, start, drift)


@dataclass(frozen=True, eq=False)
class Tuned:
    """evidence : of all rows. score : the log posterior density of theta and of the rows `rows`."""

    evidence: Evidence
    theta: Array
    score: float
    rows: slice


def choose_states(series: Series, choices: Sequence[tuple[Season, ...]]) -> States:
    """choices : sets of seasons, of which the evidence picks one."""
    options = [States(_TREND, seasons, usual_step(series.times)) for seasons in choices]
    if len(options) == 1:
        return options[0]
    rows = slice(-_LEAST_TUNING_ROWS, None)
    return max(options, key=lambda one: Evidence(series, one, rows).tune(_FEW_STEPS)[1])


def tune_series(series: Series, states: States, start: Array | None) -> Tuned:
    """start : theta for a series that is much like this one."""
    whole = Evidence(series, states, slice(None))
    latest = slice(-max(int(_TUNING_WORK / whole.H.shape[1] ** 2), _LEAST_TUNING_ROWS), None)
    tuning = Evidence(series, states, latest)
    theta, score = tuning.tune(_MOST_STEPS if start is None else _FEW_STEPS, start)
    return Tuned(whole, theta, score - len(tuning.y) * np.log(tuning.spread), latest)
